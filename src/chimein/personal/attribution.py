"""Authorship attribution by naive Bayes, weighted toward the terms that tell members apart."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Doubles, Longs
from chimein.personal.background import Background
from chimein.personal.fitting import most_probable
from chimein.personal.member import PostMixture
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.texts import Texts

PRIOR_TRUST = np.array([1.5, 4.5, 1.0, 1.0, 0.5, 2.5])

_CHANCE_GAP = 0.6
_STRANGERS_SHARE = 0.0005
_NAME_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+")
_SHORTEST_NAME = 3
_RARE = 0.00003  # The probability of a word that, as a name, is half believed.


class Guess(NamedTuple):
    author: str
    """The likeliest candidate; on a tie, the first given."""
    probabilities: dict[str, float]
    """Of every candidate, in the order given."""


class AuthorshipFeatures:
    """Computes six features of each text, which are higher the more it looks like a given member's.

    Three are sums of log(P'[u] / community) over the text's distinct terms: unweighted, weighted by
    specificity, and weighted by rarity. Each is divided by the root of the number of terms, since a text's
    words are far from independent. The others are what that ratio misses: the text's length, the handles of
    the member's friends, and their own name.
    """

    def __init__(self, texts: Texts, index: Index, background: Background) -> None:
        counts = texts.counts()
        counts.data *= background.counts[counts.indices] > 0
        self._words: Doubles = counts.sum(axis=1)
        counts.data.clip(max=1, out=counts.data)
        self._terms = np.unique(texts.terms)
        self._present = counts[:, self._terms]
        self._root = np.sqrt(self._present.sum(axis=1).clip(1))
        self._tokens = tokens = texts.tokens
        self._text_of = np.repeat(np.arange(len(tokens)), np.diff(tokens.offsets))
        distinct, place = np.unique(tokens.ids, return_inverse=True)
        handles = np.array([index.handles.find(tokens.lexicon[token]) for token in distinct.tolist()], int)[
            place
        ]
        self._handles, self._mentioned_in = handles[handles != NOBODY], self._text_of[handles != NOBODY]

    def evidence(self, mixture: PostMixture) -> Doubles:
        """The features of every text for the member whose model is `mixture`, as (texts, 6)."""
        near, terms = mixture.near, self._terms
        lift = np.log(mixture.mixed()[terms] / near.background.probability[terms])
        weights = 1, near.background.specificity[terms], 1 / near.background.counts[terms].clip(1)
        sums = [self._present @ (lift * weight) / self._root for weight in weights]
        return np.column_stack([*sums, self._length(near), self._friends(mixture), self._name(near)])

    def _length(self, near: Neighbourhood) -> Doubles:
        """How much nearer the member's usual length each text is than chance. More posts make that surer."""
        usual = np.log(near.words[: near.own] + 2).sum() / max(near.own, 1)
        nearer: Doubles = _CHANCE_GAP - np.abs(np.log(self._words + 2) - usual)
        return np.where(self._words > 0, nearer * near.own / (near.own + 2), 0)

    def _friends(self, mixture: PostMixture) -> Doubles:
        own = mixture.near.own
        handles, place = np.unique(
            np.concatenate([self._handles, mixture.near.posts["handle"][own:]]), return_inverse=True
        )
        shares = np.bincount(place[len(self._handles) :], mixture.shares[own:], len(handles))
        closeness = np.log1p(shares[place[: len(self._handles)]] / _STRANGERS_SHARE)
        return np.bincount(self._mentioned_in, closeness, len(self._root)).astype(np.float64)

    def _name(self, near: Neighbourhood) -> Doubles:
        """The rarity of the rarest part of the member's name that each text holds."""
        name = near.index.name_of(near.member) if near.member != NOBODY else ""
        parts = [part for part in _NAME_BREAK.split(name) if len(part) >= _SHORTEST_NAME]
        rarity, counts = np.zeros(len(self._root)), near.background.counts
        for part in map(str.lower, parts):
            term = near.documents.terms.find(near.documents.parameters.vocabulary.terms_of([part])[0])
            uses = counts[term] if 0 <= term < len(counts) else 0
            holding = self._text_of[self._tokens.ids == self._tokens.lexicon.find(part)]
            rarity[holding] = rarity[holding].clip(1 / (1 + uses / (_RARE * counts.sum() + 1)))
        return rarity


def fit_trust(trials: Sequence[tuple[Doubles, Longs]]) -> Doubles:
    """Learn each authorship feature's weight from pairs of evidence (texts, candidates, 6) and authors."""

    def likelihood(trust: Doubles) -> tuple[float, Doubles]:
        value, gradient = 0.0, np.zeros(len(trust))
        for evidence, authors in trials:
            logs, texts = scipy.special.log_softmax(evidence @ trust, axis=1), np.arange(len(authors))
            value += logs[texts, authors].sum()
            gradient += evidence[texts, authors].sum(axis=0) - np.einsum("tc,tce->e", np.exp(logs), evidence)
        return value, gradient

    texts = sum(len(authors) for _, authors in trials)
    return most_probable(likelihood, PRIOR_TRUST, max(texts, 1), [(0.01, None)] * len(PRIOR_TRUST))
