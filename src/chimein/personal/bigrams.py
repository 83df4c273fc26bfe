"""Word order, as a layer of pair counts over a model that knows nothing of it."""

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
class Pairs:
    """How often one term follows another. `keys` hold both terms' numbers, and are sorted."""

    keys: Longs
    counts: Doubles

    @classmethod
    def of(cls, texts: Texts, weights: Doubles) -> "Pairs":
        """Each text's pairs count as much as its weight."""
        previous = texts.previous()
        paired = previous >= 0
        keys, place = np.unique((previous << _SHIFT | texts.terms)[paired], return_inverse=True)
        return cls(keys, np.bincount(place, weights[texts.text_of][paired]).astype(np.float64))

    def over(self, lower: Doubles, previous: Longs, terms: Longs, prior: float) -> Doubles:
        """P(term | previous), where discounted counts and `prior` more go to the `lower` model's guess."""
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
