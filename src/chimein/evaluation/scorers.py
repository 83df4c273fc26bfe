"""The baselines of Zeng et al. that learn nothing, and what the others share."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from chimein.community import Community
from chimein.kernels import Doubles, Ints
from chimein.text import tokenise, wording_of
from chimein.topic_discourse.preference import Interactions
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.vocabulary import TopicVocabulary, word_uses


class Baseline(ABC):
    """A `Scorer` that works on numbers. Member -1 is one with no training posts."""

    def fit(self, community: Community) -> Self:
        self._members, self._conversations = community.members, community.conversations
        self._learn(community)
        return self

    def score(self, user: str, conversations: list[str]) -> Doubles:
        return self._score(self._members.find(user), self._conversations.find_all(conversations))

    @abstractmethod
    def _learn(self, community: Community) -> None: ...

    @abstractmethod
    def _score(self, member: int, conversations: Ints) -> Doubles: ...


class Random(Baseline):
    """Every score ties, and pools come shuffled."""

    def _learn(self, community: Community) -> None:
        self._scores: Doubles = np.zeros(len(community.conversations))

    def _score(self, member: int, conversations: Ints) -> Doubles:
        return self._scores[conversations]


class Length(Random):
    """Most words first."""

    def _learn(self, community: Community) -> None:
        texts = Content(community).summed(community.conversation_of, len(community.conversations))
        self._scores = texts.sum(axis=1)


class Popularity(Random):
    """Most members first."""

    def _learn(self, community: Community) -> None:
        self._scores = np.diff(posters(community).offsets).astype(np.float64)


class PostedBefore(Popularity):
    """The member's own conversations, then the most popular."""

    def _learn(self, community: Community) -> None:
        super()._learn(community)
        self._joined = joined(community, spare_rows=1)

    def _score(self, member: int, conversations: Ints) -> Doubles:
        own = self._joined.columns[self._joined.offsets[:-1][member] : self._joined.offsets[1:][member]]
        return self._scores[conversations] + len(self._members) * np.isin(conversations, own)


class Content:
    """Counts of the joint model's words, without stop words and punctuation."""

    def __init__(self, community: Community) -> None:
        tokens = tokenise(wording_of(community.posts))
        vocabulary = TopicVocabulary.of(word_uses(tokens), Hyperparameters.vocabulary)
        word_of = vocabulary.numbers(tokens.lexicon.names)[tokens.ids]
        post_of = np.repeat(np.arange(len(tokens)), np.diff(tokens.offsets))
        kept = (word_of >= 0) & (word_of < vocabulary.topical)
        self.words = vocabulary.words.names[: vocabulary.topical]
        self.posts = csr_array(
            (np.ones(kept.sum(), np.float32), (post_of[kept], word_of[kept])), (len(tokens), len(self.words))
        )
        """[posts, words]."""

    def summed(self, owner_of: Ints, owners: int) -> csr_array:
        """[owners, words]: the counts of each conversation's posts, or of each member's."""
        posts = np.flatnonzero(owner_of >= 0)
        owned = csr_array(
            (np.ones(len(posts), np.float32), (owner_of[posts], posts)), (owners, len(owner_of))
        )
        return (owned @ self.posts).sorted_indices()


def joined(community: Community, spare_rows: int = 0) -> Interactions:
    return Interactions.of(
        community.author_of, community.conversation_of, len(community.members) + spare_rows
    )


def posters(community: Community) -> Interactions:
    return Interactions.of(community.conversation_of, community.author_of, len(community.conversations))
