"""Naive Bayes that listens most to the terms which tell members apart, and knows how sure to be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from chimein.kernels import Doubles, Longs
from chimein.personal.background import Background
from chimein.personal.fitting import most_probable
from chimein.personal.texts import Texts

PRIOR_TRUST = np.array([1.5, 2.0])


class Guess(NamedTuple):
    author: str
    """The likeliest candidate; on a tie, the first given."""
    probabilities: dict[str, float]
    """Of every candidate, in the order given."""


class Witness:
    """Turns a model into two sums of log(P'[u] / community) over each text's distinct terms.

    One sum is plain, and one weighted by clannishness. Both are divided by the root of the number of terms,
    since the words of one text are far from independent.
    """

    def __init__(self, texts: Texts, background: Background) -> None:
        counts = texts.counts()
        counts.data[:] = background.counts[counts.indices] > 0
        self._terms = np.unique(texts.terms)
        self._present = counts[:, self._terms]
        self._root = np.sqrt(self._present.sum(axis=1).clip(1))[:, None]
        self._usual, self._clannishness = (
            background.probability[self._terms],
            background.clannishness[self._terms],
        )

    def evidence(self, probabilities: Doubles) -> Doubles:
        """(texts, 2), from a member's model (vocabulary,)."""
        lift = np.log(probabilities[self._terms] / self._usual)
        sums: Doubles = self._present @ np.column_stack([lift, lift * self._clannishness])
        return sums / self._root


def fit_trust(trials: Sequence[tuple[Doubles, Longs]]) -> Doubles:
    """How far to trust each sum, from trials of evidence (texts, candidates, 2) and each text's author."""

    def likelihood(trust: Doubles) -> tuple[float, Doubles]:
        value, gradient = 0.0, np.zeros(len(trust))
        for evidence, authors in trials:
            logs, texts = log_softmax(evidence @ trust, axis=1), np.arange(len(authors))
            value += logs[texts, authors].sum()
            gradient += evidence[texts, authors].sum(axis=0) - np.einsum("tc,tce->e", np.exp(logs), evidence)
        return value, gradient

    texts = sum(len(authors) for _, authors in trials)
    return most_probable(likelihood, PRIOR_TRUST, max(texts, 1), [(0.01, None)] * len(PRIOR_TRUST))
