"""What a fit learns. It holds nothing about any one member or post."""

from dataclasses import dataclass, replace

from chimein.history import History
from chimein.kernels import Doubles
from chimein.modelfile import Contents
from chimein.personal.vocabulary import TermVocabulary

MIN_COUNT = 2


@dataclass(frozen=True, eq=False)
class Parameters:
    vocabulary: TermVocabulary
    weights: Doubles
    """The weights of own and of friends' posts, (2, features + 3), as `mixing` lays them out."""

    def recounted(self, history: History) -> "Parameters":
        """The same weights, with the word frequencies of all of `history`."""
        return replace(self, vocabulary=TermVocabulary.of(history.tokens(history.rows), MIN_COUNT))

    def to_contents(self) -> Contents:
        return {"vocabulary": self.vocabulary.to_contents(), "weights": self.weights}

    @classmethod
    def from_contents(cls, contents: Contents) -> "Parameters":
        return cls(TermVocabulary.from_contents(contents["vocabulary"]), contents["weights"])
