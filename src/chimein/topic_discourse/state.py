"""What a fitted joint model knows, and how posts that arrive later are folded into it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.ids import NOBODY, Ids, positions
from chimein.kernels import Floats, Ints
from chimein.modelfile import Contents
from chimein.text import tokenise, wording_of
from chimein.topic_discourse.preference import Interactions, Preferences, Side, tally
from chimein.topic_discourse.ranking import Catalogue
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.solvers import RowSolver
from chimein.topic_discourse.sweeps import Labels, Priors
from chimein.topic_discourse.training import mode_priors
from chimein.topic_discourse.words import WordModel

FOLD_IN_ROUNDS, FOLD_IN_STEPS = 3, 4


@dataclass(frozen=True)
class JointState:
    words: WordModel
    preferences: Preferences
    members: Ids
    conversations: Ids
    posts: pl.DataFrame
    """post_id, and the numbers of its member, conversation, topic and mode. Oldest first."""
    rounds: int
    simulated: bool

    @cached_property
    def member_vectors(self) -> Floats:
        """The last row, which `NOBODY` indexes, is the average member."""
        return self.preferences.member_vectors(_with_mean(self.preferences.members.factors))

    @cached_property
    def conversation_vectors(self) -> Floats:
        """The last row, which `NOBODY` indexes, is the average conversation."""
        return self.preferences.conversation_vectors(_with_mean(self.preferences.conversations.factors))

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.conversation_vectors[:-1])

    @cached_property
    def joined(self) -> Interactions:
        """The conversations that each member posted in, and an empty last row."""
        return Interactions.of(self.column("member"), self.column("conversation"), len(self.members) + 1)

    @cached_property
    def last_word(self) -> Interactions:
        """The conversations whose latest post is each member's, and an empty last row."""
        latest = self.posts.unique("conversation", keep="last")
        return Interactions.of(
            latest["member"].to_numpy(), latest["conversation"].to_numpy(), len(self.members) + 1
        )

    def column(self, name: str) -> Ints:
        return self.posts[name].to_numpy()

    def observing(self, community: Community, settings: Hyperparameters) -> "JointState":
        """This state with the posts that it lacks. Only their members and conversations move."""
        new = community.posts.join(self.posts, on="post_id", how="anti", maintain_order="left")
        if new.is_empty():
            return self
        members, conversations = Ids(self.members.names), Ids(self.conversations.names)
        # A reply read without its parent is filed under the parent's id; here the parent may be known.
        parent = positions(new["conversation_id"], self.posts["post_id"])
        conversation_of = conversations.find_all(new["conversation_id"])
        awaited = new.filter(pl.col("parent_id") == pl.col("conversation_id"))["parent_id"]
        orphaned = new["conversation_id"].is_in(awaited.implode()).to_numpy()
        adopted = (conversation_of == NOBODY) & (parent != NOBODY) & orphaned
        conversation_of[adopted] = self.column("conversation")[parent[adopted]]
        unknown = conversation_of == NOBODY
        conversation_of[unknown] = conversations.add_all(new["conversation_id"].filter(unknown))
        member_of = members.add_all(new["author"])
        preferences = replace(
            self.preferences,
            members=_grown(self.preferences.members, len(members)),
            conversations=_grown(self.preferences.conversations, len(conversations)),
        )

        bags = self.words.vocabulary.bags(tokenise(wording_of(new)))
        posted_in, in_place = np.unique(conversation_of, return_inverse=True)
        authors = np.unique(member_of[member_of != NOBODY])
        author_place = np.where(member_of == NOBODY, NOBODY, np.searchsorted(authors, member_of))
        topics, modes = self.words.posteriors(
            bags,
            Priors(preferences.conversations.shares(posted_in), in_place.astype(np.int32)),
            Priors(mode_priors(preferences.members, self.words, authors), author_place.astype(np.int32)),
        )
        labels = np.stack([topics.argmax(axis=1), modes.argmax(axis=1)], axis=1).astype(np.uint8)
        posts = pl.concat([self.posts, post_table(new["post_id"], member_of, conversation_of, labels)])
        state = replace(
            self, preferences=preferences, members=members, conversations=conversations, posts=posts
        )
        state._settle(authors, posted_in, settings)
        return state

    def to_contents(self) -> Contents:
        preferences = self.preferences
        return {
            "words": self.words.to_contents(),
            "members": _side_contents(self.members, preferences.members),
            "conversations": _side_contents(self.conversations, preferences.conversations),
            "offset": preferences.offset,
            "posts": self.posts,
            "rounds": self.rounds,
            "simulated": self.simulated,
        }

    @classmethod
    def from_contents(cls, contents: Contents, topic_weight: float) -> "JointState":
        words = WordModel.from_contents(contents["words"])
        members, conversations = contents["members"], contents["conversations"]
        preferences = Preferences(
            Side(members["factors"], slice(words.topics, words.topics + words.modes), members["peakiness"]),
            Side(conversations["factors"], slice(0, words.topics), conversations["peakiness"]),
            topic_weight,
            contents["offset"],
        )
        ids = Ids(members["ids"]["id"].to_list()), Ids(conversations["ids"]["id"].to_list())
        return cls(words, preferences, *ids, contents["posts"], contents["rounds"], contents["simulated"])

    def _settle(self, members: Ints, conversations: Ints, settings: Hyperparameters) -> None:
        """Solve the rows of these members and conversations in turn, with everything else held still."""
        by_member, by_conversation = self.preferences.members, self.preferences.conversations
        joined, modes = self._history(members, "member", "conversation", "mode", settings.modes)
        posters, topics = self._history(conversations, "conversation", "member", "topic", settings.topics)
        objective = settings.objective(joined, posters, len(self.members) * len(self.conversations))

        def solve(side: Side, rows: Ints, pairs: Interactions, counts: Floats, other: Side) -> None:
            solver = RowSolver(objective, self.preferences, other)
            moving = replace(side, factors=side.factors[rows])
            for _ in range(FOLD_IN_STEPS):
                solver.improve(moving, pairs, counts)
            side.factors[rows] = moving.factors

        for _ in range(FOLD_IN_ROUNDS):
            solve(by_member, members, joined, modes, by_conversation)
            solve(by_conversation, conversations, posters, topics, by_member)

    def _history(
        self, rows: Ints, own: str, other: str, label: str, width: int
    ) -> tuple[Interactions, Floats]:
        """The pairs and label counts of `rows`, which are in rising order."""
        posts = self.posts.select(own, other, label).filter(pl.col(own).is_in(rows))
        owners, others, labels = (column.to_numpy() for column in posts)
        at = np.searchsorted(rows, owners).astype(np.int32)
        return Interactions.of(at, others, len(rows)), tally(at, labels, len(rows), width)


def post_table(ids: pl.Series, member_of: Ints, conversation_of: Ints, labels: Labels) -> pl.DataFrame:
    columns = {
        "member": member_of,
        "conversation": conversation_of,
        "topic": labels[:, 0],
        "mode": labels[:, 1],
    }
    return pl.DataFrame({"post_id": ids, **columns})


def _side_contents(ids: Ids, side: Side) -> Contents:
    names = pl.DataFrame({"id": ids.names}, {"id": pl.String})
    return {"ids": names, "factors": side.factors, "peakiness": side.peakiness}


def _with_mean(factors: Floats, times: int = 1) -> Floats:
    mean = factors.sum(axis=0, dtype=np.float64) / max(len(factors), 1)
    return np.vstack([factors, np.tile(mean.astype(np.float32), (times, 1))])


def _grown(side: Side, rows: int) -> Side:
    return replace(side, factors=_with_mean(side.factors, rows - len(side.factors)))
