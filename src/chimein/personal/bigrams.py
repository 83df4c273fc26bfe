"""Bigram counts, which add word order to a unigram model by absolute discounting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chimein.kernels import Doubles, Longs
from chimein.personal.texts import Texts
from chimein.personal.vocabulary import MOST_TERMS

_SHIFT = 32
_DISCOUNT = 0.8
"""Taken from each pair's count, and handed to the lower model."""


@dataclass(frozen=True, eq=False)
class BigramCounts:
    """How often one term follows another. `keys` hold both terms' numbers, and are sorted."""

    keys: Longs
    counts: Doubles

    @classmethod
    def of(cls, texts: Texts, weights: Doubles) -> "BigramCounts":
        """Count the bigrams in `texts`, each with the weight of its text."""
        previous = texts.previous()
        paired = previous >= 0
        keys, place = np.unique((previous << _SHIFT | texts.terms)[paired], return_inverse=True)
        return cls(keys, np.bincount(place, weights[texts.text_of][paired]).astype(np.float64))

    def over(self, lower: Doubles, previous: Longs, terms: Longs, prior: float) -> Doubles:
        """P(term | previous), interpolated with the `lower` model, which gets the discounts plus `prior`."""
        if not len(self.keys):
            return lower
        wanted = previous << _SHIFT | terms
        at = self.keys.searchsorted(wanted).clip(max=len(self.keys) - 1)
        kept = (self.counts[at] - _DISCOUNT).clip(0) * (self.keys[at] == wanted)
        seen, freed = (sums[previous] for sums in self._by_previous)
        mixed: Doubles = (kept + (freed + prior) * lower) / (seen + prior)
        return mixed

    @cached_property
    def _by_previous(self) -> list[Doubles]:
        """The counts after each term, and what discounting frees. The spare last entry serves for -1."""
        parts = self.counts, self.counts.clip(max=_DISCOUNT)
        return [np.bincount(self.keys >> _SHIFT, part, MOST_TERMS + 1).astype(np.float64) for part in parts]
