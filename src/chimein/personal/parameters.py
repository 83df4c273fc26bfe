"""What a fit learns. It holds nothing about any one member or post."""

from dataclasses import dataclass, replace

import numpy as np

from chimein.index import Index
from chimein.kernels import Doubles, Ints
from chimein.personal.mixing import prior_weights
from chimein.personal.vocabulary import TermVocabulary
from chimein.storage.arrays import Contents, checked

MIN_COUNT = 2
LIVE_FEATURES = 5
"""The number of features by which `enrich` weighs a post."""


@dataclass(frozen=True, eq=False)
class Parameters:
    vocabulary: TermVocabulary
    weights: Doubles
    """The weights of own and of friends' posts, (2, features + 3), as `mixing` lays them out."""

    def recounted(self, index: Index, rows: Ints) -> "Parameters":
        """The same weights, with the word frequencies of the posts at `rows`."""
        return replace(self, vocabulary=TermVocabulary.of(index.tokens(rows), MIN_COUNT))

    def to_contents(self) -> Contents:
        return {"vocabulary": self.vocabulary.to_contents(), "weights": self.weights}

    @classmethod
    def from_contents(cls, contents: Contents) -> "Parameters":
        weights = checked(contents["weights"], np.float64, *prior_weights(LIVE_FEATURES).shape)
        return cls(TermVocabulary.from_contents(contents["vocabulary"]), weights)
