"""One member's enriched model, and the questions that it answers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from chimein.errors import require
from chimein.kernels import Doubles, Longs
from chimein.personal.bigrams import BigramCounts
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.profile import LanguageProfile
from chimein.personal.texts import Texts

_COMMUNITY_PRIOR, _MEMBER_PRIOR = 1.0, 30.0


@dataclass(frozen=True, eq=False)
class PostMixture:
    """A member's model as a mixture of posts' models, a smoothed base and the community's (equation 2)."""

    near: Neighbourhood
    shares: Doubles
    """The weight λ of each post. With a `base`, the weight of the member's own posts goes to that."""
    base: Callable[[Neighbourhood], Doubles] | None = None
    boldness: float = 1.0
    """How much of its difference from the community's model a term keeps if it is not specific."""

    def probabilities(self) -> Doubles:
        """The probability of each term of the vocabulary."""
        mixed, background = self.mixed(), self.near.background
        if self.boldness < 1:
            mixed -= (1 - self.boldness) * (mixed - background.probability) * ~background.specific
            mixed /= mixed.sum()
        return mixed

    def mixed(self) -> Doubles:
        """The probability of each term before `boldness` shrinks any toward the community's model."""
        own, shares = self.near.own, self.shares
        mixed = max(1 - float(shares.sum()), 0) * self.near.background.probability
        if self.base is not None and own:
            mixed += shares[:own].sum() * self.base(self.near)
            shares = np.concatenate([np.zeros(own), shares[own:]])
        mixed += self.near.matrix.T @ shares
        return mixed


@dataclass(frozen=True, eq=False)
class MemberModel:
    """What `PersonalLanguageModel.member` gives. Later posts and follows do not change it."""

    user: str
    alpha: dict[str, float]
    """The weight of each local feature."""
    beta: dict[str, float]
    edges: int
    _mixture: PostMixture = field(repr=False)
    _documents: DocumentTerms = field(repr=False)
    _community_pairs: BigramCounts | None = field(repr=False)

    @property
    def own_share(self) -> float:
        """The weight of the member's own posts in their model (λu)."""
        return float(self._mixture.shares[: self._mixture.near.own].sum())

    @property
    def friends_share(self) -> float:
        """The weight of others' posts (Σ λd). What this and `own_share` leave goes to the community."""
        return float(self._mixture.shares[self._mixture.near.own :].sum())

    @property
    def variables(self) -> int:
        """The number of relevant posts."""
        return len(self._mixture.near) - self._mixture.near.own

    def distribution(self, after: str | None = None) -> Doubles:
        """The probability of each term of `PersonalLanguageModel.vocabulary`; for bigrams, `after` a text."""
        terms, context = (
            np.arange(len(self._documents.parameters.vocabulary)),
            Texts.read(self._documents, [after or ""]),
        )
        return self._conditional(np.full(len(terms), context.terms[-1] if len(context.terms) else -1), terms)

    def log_probabilities(self, texts: Sequence[str]) -> Doubles:
        """The natural log of each text's probability. Words outside the vocabulary are skipped."""
        return self.score(Texts.read(self._documents, texts))

    def perplexity(self, texts: Sequence[str]) -> float:
        """Perplexity per word over all the texts (equation 11); with no known word, the vocabulary size."""
        read = Texts.read(self._documents, texts)
        if not len(read.terms):
            return float(max(read.shape[1], 1))
        return math.exp(-self.score(read).sum() / len(read.terms))

    def profile(self, k: int = 10) -> LanguageProfile:
        """The `k` words that most set the member apart, and the `k` friends and posts that weigh most."""
        require(k >= 1, f"k must be at least 1, not {k}")
        near = self._mixture.near
        return LanguageProfile.of(self._documents, near.member, near.rows, self._mixture.shares, k)

    def score(self, texts: Texts) -> Doubles:
        """`log_probabilities` of texts that have been read already."""
        logs = np.log(self._conditional(texts.previous(), texts.terms))
        return np.bincount(texts.text_of, logs, texts.shape[0]).astype(np.float64)

    def _conditional(self, previous: Longs, terms: Longs) -> Doubles:
        probabilities = self._mixture.probabilities()[terms]
        if self._community_pairs is None:
            return probabilities
        probabilities = self._community_pairs.over(probabilities, previous, terms, _COMMUNITY_PRIOR)
        return self._pairs.over(probabilities, previous, terms, _MEMBER_PRIOR)

    @cached_property
    def _pairs(self) -> BigramCounts:
        """The bigrams of the posts drawn on, weighted so that those of the heaviest post count once."""
        near = self._mixture.near
        weights = self._mixture.shares / near.words
        return BigramCounts.of(
            Texts.posted(self._documents, near.rows), weights / (weights.max(initial=0) or 1)
        )
