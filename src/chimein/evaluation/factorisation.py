"""OCCF and Adapted HFT: the joint model's preference loss and solver, with no text or with topics alone."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array

from chimein import parallel
from chimein.community import Community
from chimein.evaluation.scorers import Baseline, Content, joined, posters
from chimein.kernels import Doubles, Floats, Ints, Longs, vector_kernel
from chimein.kernels.simd import pad
from chimein.topic_discourse.preference import Objective, Preferences
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.solvers import block_step

_WARM_UP_STEPS = 60
_WORD_SMOOTHING, _TOPIC_SMOOTHING = 0.01, 0.05


@dataclass(kw_only=True, eq=False)
class Occf(Baseline):
    """One-class collaborative filtering (Pan et al. 2008), with as many factors as the joint model."""

    confidence: float = Hyperparameters.confidence
    ridge: float = 15.0
    text_weight: float = field(default=0.0, init=False)
    seed: int = 0

    def _learn(self, community: Community) -> None:
        sizes = (
            len(community.members),
            len(community.conversations),
            Hyperparameters.topics,
            Hyperparameters.modes,
        )
        fitted = Preferences.random(*sizes, Hyperparameters.topic_weight, self.seed)
        settings = Hyperparameters(confidence=self.confidence, ridge=self.ridge, text_weight=self.text_weight)
        objective = settings.objective(joined(community), posters(community), sizes[0] * sizes[1])
        with parallel.plain_blas():
            self._solve(community, objective, fitted)
        members = fitted.member_vectors(fitted.members.factors)
        self._member_vectors = np.vstack([members, members.mean(axis=0)])
        self._conversation_vectors = fitted.conversation_vectors(fitted.conversations.factors)

    def _solve(self, community: Community, objective: Objective, preferences: Preferences) -> None:
        for _ in range(Hyperparameters.rounds):
            block_step(objective, preferences)

    def _score(self, member: int, conversations: Ints) -> Doubles:
        return np.asarray(self._conversation_vectors[conversations] @ self._member_vectors[member])


@dataclass(kw_only=True, eq=False)
class AdaptedHft(Occf):
    """Hidden factors as topics (McAuley and Leskovec 2013): a topic for every word, and no modes."""

    text_weight: float = 1.0
    """μ. It multiplies words here, and posts in the joint model."""

    def topic_words(self, count: int) -> list[list[str]]:
        """Each topic's likeliest words."""
        return [[self._words[w] for w in np.argsort(-topic)[:count]] for topic in self._word_share.T]

    def _solve(self, community: Community, objective: Objective, preferences: Preferences) -> None:
        content, side = Content(community), preferences.conversations
        text, rng = (
            content.summed(community.conversation_of, len(side.factors)),
            np.random.default_rng(self.seed),
        )
        self._words = content.words
        self._word_share = np.ones((len(content.words), Hyperparameters.topics), np.float32)
        counts = rng.dirichlet(np.full(Hyperparameters.topics, 0.5), len(side.factors)).astype(np.float32)
        for _ in range(
            _WARM_UP_STEPS
        ):  # Like the joint model, it finds topics before it ties factors to them.
            counts = self._reassign(text, counts + np.float32(_TOPIC_SMOOTHING))
        side.align(counts)
        for _ in range(Hyperparameters.rounds):
            block_step(replace(objective, topic_counts=pad(counts)), preferences)
            counts = self._reassign(text, np.ascontiguousarray(side.shares()[:, : Hyperparameters.topics]))

    def _reassign(self, text: csr_array, topic_share: Floats) -> Floats:
        """Update φ, and give each conversation's expected words in each topic: [conversations, K]."""
        by_conversation, by_word = np.zeros_like(topic_share), np.full_like(self._word_share, _WORD_SMOOTHING)
        rows = text.indptr.astype(np.int64), text.indices.astype(np.int32, copy=False), text.data
        _expected_counts(*rows, topic_share, self._word_share, by_conversation, by_word)
        self._word_share = by_word / by_word.sum(axis=0)
        return by_conversation


@vector_kernel
def _expected_counts(
    offsets: Longs,
    words: Ints,
    uses: Floats,
    topic_share: Floats,
    word_share: Floats,
    by_conversation: Floats,
    by_word: Floats,
) -> None:
    for row in range(len(offsets) - 1):
        for item in range(offsets[row], offsets[row + 1]):
            word, total = words[item], np.float32(0)
            for topic in range(topic_share.shape[1]):
                total += topic_share[row, topic] * word_share[word, topic]
            scale = uses[item] / total
            for topic in range(topic_share.shape[1]):
                count = scale * topic_share[row, topic] * word_share[word, topic]
                by_conversation[row, topic] += count
                by_word[word, topic] += count
