"""Word order, as a layer of pair counts over a model that knows nothing of it."""

from typing import NamedTuple

import numpy as np

from chimein.kernels import Doubles, Longs
from chimein.personal.texts import Texts

_SHIFT = 32
_DISCOUNT = 0.8


class Pairs(NamedTuple):
    """How often one term follows another. `keys` are the first term's number and then the second's, sorted."""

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
        kept = (self.counts - _DISCOUNT).clip(0)
        contexts = self.keys >> _SHIFT
        size = int(max(contexts[-1], previous.max(initial=0))) + 2  # The last entry serves "no previous".
        seen, explained = (np.bincount(contexts, each, size)[previous] for each in (self.counts, kept))
        wanted = previous << _SHIFT | terms
        at = self.keys.searchsorted(wanted).clip(max=len(self.keys) - 1)
        mixed: Doubles = kept[at] * (self.keys[at] == wanted) + (seen - explained + prior) * lower
        return mixed / (seen + prior)
