"""What a fitted joint model knows, and how posts that arrive later are folded into it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from chimein.events.removals import Removals
from chimein.events.schema import RECORDS, Events, conform
from chimein.ids import NOBODY, Ids
from chimein.kernels import Floats, Ints
from chimein.storage.arrays import WEIGHTS, Contents, checked, checked_table, checked_weight, verify
from chimein.text import tokenise, wording_of
from chimein.topic_discourse.preference import Interactions, Preferences, Side, tally
from chimein.topic_discourse.ranking import Catalogue
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.solvers import RowSolver
from chimein.topic_discourse.sweeps import Labels, Priors
from chimein.topic_discourse.threads import ThreadLog
from chimein.topic_discourse.training import mode_priors
from chimein.topic_discourse.words import WordModel

FOLD_IN_ROUNDS, FOLD_IN_STEPS = 3, 4
_POSTS = {
    "post_id": pl.String,
    "member": pl.Int32,
    "conversation": pl.Int32,
    "topic": pl.UInt8,
    "mode": pl.UInt8,
    "time": pl.Int64,
    "wording": pl.UInt64,
}
_OF_TEXT = "topic", "mode", "wording"


@dataclass(frozen=True)
class JointState:
    words: WordModel
    preferences: Preferences
    members: Ids
    conversations: Ids
    posts: pl.DataFrame
    """Oldest first: post_id, member, conversation, topic, mode, time, and a hash of the text as wording."""
    log: ThreadLog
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

    def observing(self, events: Events, settings: Hyperparameters) -> "JointState":
        """This state after some events. Only the members and conversations of changed posts move."""
        gone, new = self.log.observe(events)
        if not gone and new.is_empty():
            return self
        members, conversations = Ids(self.members.names), Ids(self.conversations.names)
        member_of, conversation_of = (
            members.add_all(new["author"]),
            conversations.add_all(new["conversation_id"]),
        )
        preferences = replace(
            self.preferences,
            members=_grown(self.preferences.members, len(members)),
            conversations=_grown(self.preferences.conversations, len(conversations)),
        )
        added = post_table(
            new, member_of, conversation_of, self._labels(new, member_of, conversation_of, preferences)
        )
        old = self.posts.filter(pl.col("post_id").is_in(gone))
        if len(old):  # A post keeps its labels unless it has come with another text.
            same = (pl.col("wording") == pl.col("wording_old").fill_null(pl.col("wording"))) | (
                new["text"] == ""
            )
            added = added.join(old, on="post_id", how="left", suffix="_old", maintain_order="left")
            kept = (
                pl.when(same).then(f"{name}_old").fill_null(pl.col(name)).alias(name) for name in _OF_TEXT
            )
            added = added.with_columns(kept).select(self.posts.columns)
        posts = pl.concat([self.posts.remove(pl.col("post_id").is_in(gone)), added])
        state = replace(
            self,
            preferences=preferences,
            members=members,
            conversations=conversations,
            posts=posts if posts["time"].is_sorted() else posts.sort("time", maintain_order=True),
        )
        moved = pl.concat([old, added]).drop("time", "wording").filter(pl.struct(pl.all()).is_unique())
        if len(moved):
            authors = np.setdiff1d(moved["member"].to_numpy(), NOBODY).astype(np.int32)
            state._settle(authors, np.unique(moved["conversation"].to_numpy()), settings)
        return state._without_empty_rows() if gone else state

    def to_contents(self) -> Contents:
        preferences = self.preferences
        return {
            "words": self.words.to_contents(),
            "members": _side_contents(self.members, preferences.members),
            "conversations": _side_contents(self.conversations, preferences.conversations),
            "offset": preferences.offset,
            "posts": self.posts,
            "log": self.log.to_contents(),
            "rounds": self.rounds,
            "simulated": self.simulated,
        }

    @classmethod
    def from_contents(cls, contents: Contents, settings: Hyperparameters) -> "JointState":
        words, posts = WordModel.from_contents(contents["words"]), contents["posts"]
        verify(
            (words.topics, words.modes) == (settings.topics, settings.modes), "its settings are not its own"
        )
        width = words.topics + words.modes
        members, by_member = _side(contents["members"], width, slice(words.topics, width))
        conversations, by_conversation = _side(contents["conversations"], width, slice(0, words.topics))
        checked(posts["member"].to_numpy(), np.int32, None, within=range(NOBODY, len(members)))
        checked(posts["conversation"].to_numpy(), np.int32, None, within=range(len(conversations)))
        checked(posts["topic"].to_numpy(), np.uint8, None, within=range(words.topics))
        checked(posts["mode"].to_numpy(), np.uint8, None, within=range(words.modes))
        if "log" in contents:
            log = ThreadLog.from_contents(contents["log"])
        else:
            posts, log = _from_first_format(posts, members, conversations)
        checked_table(posts, _POSTS, "post_id")
        preferences = Preferences(
            by_member, by_conversation, settings.topic_weight, checked_weight(contents["offset"])
        )
        return cls(
            words, preferences, members, conversations, posts, log, contents["rounds"], contents["simulated"]
        )

    def _labels(
        self, posts: pl.DataFrame, member_of: Ints, conversation_of: Ints, preferences: Preferences
    ) -> Labels:
        """Each post's likeliest topic and mode, given its author and its conversation."""
        posted_in, in_place = np.unique(conversation_of, return_inverse=True)
        authors = np.unique(member_of[member_of != NOBODY])
        author_place = np.where(member_of == NOBODY, NOBODY, np.searchsorted(authors, member_of))
        topics, modes = self.words.posteriors(
            self.words.vocabulary.bags(tokenise(wording_of(posts))),
            Priors(preferences.conversations.shares(posted_in), in_place.astype(np.int32)),
            Priors(mode_priors(preferences.members, self.words, authors), author_place.astype(np.int32)),
        )
        return np.stack([topics.argmax(axis=1), modes.argmax(axis=1)], axis=1).astype(np.uint8)

    def _without_empty_rows(self) -> "JointState":
        """Without the members and conversations that have no post left."""
        state = self
        for column, name in ("member", "members"), ("conversation", "conversations"):
            ids, side, numbers = getattr(state, name), getattr(state.preferences, name), state.column(column)
            if len(used := np.setdiff1d(numbers, NOBODY)) < len(ids):
                renumbered = np.where(numbers == NOBODY, NOBODY, used.searchsorted(numbers)).astype(np.int32)
                rows: Any = {name: Ids(ids[number] for number in used.tolist())}
                sides: Any = {name: replace(side, factors=side.factors[used])}
                posts = state.posts.with_columns(pl.Series(column, renumbered))
                state = replace(state, preferences=replace(state.preferences, **sides), posts=posts, **rows)
        return state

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


def post_table(posts: pl.DataFrame, member_of: Ints, conversation_of: Ints, labels: Labels) -> pl.DataFrame:
    return posts.select(
        "post_id",
        member=member_of,
        conversation=conversation_of,
        topic=labels[:, 0],
        mode=labels[:, 1],
        time=pl.col("created_at").to_physical(),
        wording=pl.col("text").hash(),
    )


def _from_first_format(
    posts: pl.DataFrame, members: Ids, conversations: Ids
) -> tuple[pl.DataFrame, ThreadLog]:
    """Format 1 held no times, so the posts' order stands in."""
    posts = posts.with_columns(time=pl.int_range(pl.len()), wording=pl.lit(None, pl.UInt64))
    records = posts.select(
        "post_id",
        conversation_id=pl.Series(conversations.names, dtype=pl.String).gather(posts["conversation"]),
        author=pl.Series([*members.names, None], dtype=pl.String).gather(posts["member"]),
        created_at="time",
    )
    return posts, ThreadLog(conform(records, RECORDS), Removals())


def _side(contents: Contents, width: int, linked: slice) -> tuple[Ids, Side]:
    ids = Ids(checked_table(contents["ids"], {"id": pl.String}, "id")["id"].to_list())
    factors = checked(contents["factors"], np.float32, len(ids), width + 1, within=WEIGHTS)
    return ids, Side(factors, linked, checked_weight(contents["peakiness"]))


def _side_contents(ids: Ids, side: Side) -> Contents:
    names = pl.DataFrame({"id": ids.names}, {"id": pl.String})
    return {"ids": names, "factors": side.factors, "peakiness": side.peakiness}


def _with_mean(factors: Floats, times: int = 1) -> Floats:
    mean = factors.sum(axis=0, dtype=np.float64) / max(len(factors), 1)
    return np.vstack([factors, np.tile(mean.astype(np.float32), (times, 1))])


def _grown(side: Side, rows: int) -> Side:
    return replace(side, factors=_with_mean(side.factors, rows - len(side.factors)))
