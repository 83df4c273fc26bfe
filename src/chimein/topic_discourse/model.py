"""The joint model's public face: strings in, strings and arrays out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from chimein import parallel
from chimein.cluster import connected
from chimein.community import Community, events_in
from chimein.errors import InputError, require
from chimein.events.parsing import clean_id
from chimein.events.removals import Removals
from chimein.files import PathLike
from chimein.ids import NOBODY, Ids
from chimein.kernels import Floats, Ints
from chimein.model import Model
from chimein.progress import stage
from chimein.storage.arrays import Contents
from chimein.text import Tokens
from chimein.topic_discourse import ranking
from chimein.topic_discourse.loading import Loaded, load_here, load_on
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.state import JointState, post_table
from chimein.topic_discourse.threads import ThreadLog
from chimein.topic_discourse.training import train
from chimein.topic_discourse.words import WordModel

if TYPE_CHECKING:
    from distributed import Client


class Scored(NamedTuple):
    conversation_id: str
    score: float


class Proportions(NamedTuple):
    """Shares that each sum to 1: [K] and [D]."""

    topics: Floats
    modes: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class TopicDiscourseModel(Hyperparameters, Model[JointState]):
    """Who joins which conversation, by what they talk about and how (Zeng et al. 2018)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check()

    def fit(
        self,
        community: Community | PathLike,
        *,
        tokens: Tokens | None = None,
        start: WordModel | None = None,
        cluster: "Client | str | None" = None,
    ) -> Self:
        """Learn from `community` and return this model.

        Args:
            community: With `cluster`, a folder of Parquet files that every worker can read.
            tokens: The community's posts, if they are already tokenised.
            start: The `words` of a model of an earlier part of the history. The fit is then shorter, and
                each topic and mode keeps its meaning.
            cluster: A Dask client or a scheduler's address. Its workers tokenise and sweep the text.
        """
        start = start or WordModel.blank(self.topics, self.modes)
        require(
            (start.topics, start.modes) == (self.topics, self.modes),
            f"start must have {self.topics} topics and {self.modes} modes, as this model does",
        )
        if isinstance(community, Community):
            require(cluster is None, "a cluster's workers read the posts: give a folder of Parquet files")
            with stage("Reading the words"):
                loaded = load_here(community, tokens, self.vocabulary)
            return self._learn(loaded, start)
        if cluster is None or not isinstance(community, str | os.PathLike):
            raise InputError("fit takes what chimein.read gives, or a folder of Parquet files and a cluster")
        with connected(cluster) as workers:
            return self._learn(load_on(workers, community, self.vocabulary), start)

    def observe(self, posts: Any) -> None:
        """Fold in new, edited and withdrawn posts. The topics and modes stay as they are."""
        events = events_in(posts)
        with parallel.plain_blas():
            self._adopt(self._state.observing(events, self))

    def score(self, user: str, conversations: Iterable[str]) -> Floats:
        """Equation 4 for each conversation. An unknown member or conversation scores as the average one."""
        require(not isinstance(conversations, str), "conversations must be a list of ids, not one string")
        state = self._state
        vectors = state.conversation_vectors[_numbers(state.conversations, conversations)]
        return np.asarray(vectors @ state.member_vectors[_numbers(state.members, [user])[0]])

    def recommend(self, user: str, k: int = 10, joined: bool = True) -> list[Scored]:
        """The member's `k` best conversations. `joined=False` leaves out those they have posted in."""
        (found,), (scores,) = self._top(_numbers(self._state.members, [user]), k, joined)
        names = self._state.conversations
        return [
            Scored(names[c], score)
            for c, score in zip(found.tolist(), scores.tolist(), strict=True)
            if c != NOBODY
        ]

    def recommend_all(self, k: int = 10, joined: bool = True) -> pl.DataFrame:
        """`recommend` for every member, as rows of user, rank, conversation_id and score."""
        state = self._state
        found, scores = self._top(np.arange(len(state.members), dtype=np.int32), k, joined)
        member, rank = np.nonzero(found != NOBODY)
        return pl.DataFrame(
            {
                "user": pl.Series(state.members.names, dtype=pl.String).gather(member),
                "rank": rank + 1,
                "conversation_id": pl.Series(state.conversations.names, dtype=pl.String).gather(
                    found[member, rank]
                ),
                "score": scores[member, rank],
            }
        )

    @property
    def words(self) -> WordModel:
        """The topics and modes themselves."""
        return self._state.words

    @property
    def simulated(self) -> bool:
        return self._state.simulated

    @property
    def labels(self) -> pl.DataFrame:
        """Each post's topic z and mode d, as rows of post_id, topic and mode."""
        return self._state.posts.select("post_id", "topic", "mode")

    def member_factors(self) -> tuple[Ids, Floats]:
        """The members, and a row of γ and δ for each."""
        return self._state.members, self._state.preferences.members.factors[:, :-1]

    def member_mixture(self, user: str) -> Proportions:
        """The topics of the member's posts, and their modes π (equation 7)."""
        state, (member,) = self._state, _numbers(self._state.members, [user])
        if member == NOBODY:
            return Proportions(self.words.topic_share, self.words.mode_share)
        modes = state.preferences.members.shares(slice(member, member + 1))[0, : self.modes]
        return Proportions(self._label_share("member", member, "topic", self.words.topic_share), modes)

    def conversation_mixture(self, conversation_id: str) -> Proportions:
        """The conversation's topics θ (equation 6), and the modes of its posts."""
        state, (row,) = self._state, _numbers(self._state.conversations, [conversation_id])
        if row == NOBODY:
            return Proportions(self.words.topic_share, self.words.mode_share)
        topics = state.preferences.conversations.shares(slice(row, row + 1))[0, : self.topics]
        return Proportions(topics, self._label_share("conversation", row, "mode", self.words.mode_share))

    def _learn(self, loaded: Loaded, start: WordModel) -> Self:
        community, vocabulary = loaded.community, loaded.vocabulary
        words = start.carried_to(
            vocabulary, np.array([loaded.uses[word] for word in vocabulary.words.names], np.int64)
        )
        with parallel.plain_blas():
            fit = train(self, self.seed, loaded.corpus, words, continuing=bool(start.word_counts.any()))
        posts = post_table(community.posts, community.author_of, community.conversation_of, fit.labels)
        log = ThreadLog(community.records, Removals(marks=set(community.marks)))
        ids = community.members, community.conversations
        return self._adopt(
            JointState(fit.words, fit.preferences, *ids, posts, log, fit.rounds, community.simulated)
        )

    def _label_share(self, owner: str, row: int, label: str, prior: Floats) -> Floats:
        labels = self._state.column(label)[self._state.column(owner) == row]
        return ((np.bincount(labels, minlength=len(prior)) + prior) / (len(labels) + 1)).astype(np.float32)

    def _top(self, members: Ints, k: int, joined: bool) -> tuple[Ints, Floats]:
        require(k >= 0, f"k must be 0 or more, not {k}")
        state = self._state
        excluded = (state.last_word if joined else state.joined).take(members)
        return ranking.top(state.member_vectors[members], state.catalogue, k, excluded)

    def _dump(self, state: JointState) -> Contents:
        return state.to_contents()

    def _restore(self, contents: Contents) -> JointState:
        return JointState.from_contents(contents, self)


def _numbers(ids: Ids, names: Iterable[str]) -> Ints:
    """An id that is not found as it is given may have spaces around it, or be a number."""
    given = list(names)
    numbers = ids.find_all(given)
    for at in np.flatnonzero(numbers == NOBODY).tolist():
        numbers[at] = ids.find(clean_id(str(given[at])))
    return numbers
