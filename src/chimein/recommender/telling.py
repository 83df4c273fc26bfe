"""The words of a text that tell its subject."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chimein.kernels import Bytes, Doubles, Ints, Records
from chimein.recommender.post_vectors import PostVectors
from chimein.text import TokenKind, kind_of
from chimein.vectors import UNIT, TextEncoder

MOST = 3
COMMON = 2.0
"""A word of less rarity than this is in a seventh of all posts, as the community's own name is."""
ON_SUBJECT = 0.4
"""The least cosine of a telling word with its text. "Tuesday" is rare, but it is not what a post is about."""


@dataclass(eq=False)
class Wording:
    encoder: TextEncoder
    tokens: Ints
    terms: Records
    vector: Bytes

    @classmethod
    def of(cls, vectors: PostVectors, row: int) -> "Wording":
        return cls(
            vectors.encoder, vectors.index.row_tokens[row], vectors.terms[row], vectors.vectors.array[[row]]
        )

    def spelt(self, terms: Ints) -> list[str]:
        """Some of its terms, as it first writes them."""
        return [self.encoder.lexicon[token] for token in self._tokens_of(terms).tolist()]

    def shared(self, others: Records) -> tuple[str, ...]:
        """Its weightiest words among other texts' terms."""
        return self._best(self.terms["weight"] * self._weights_in(others))

    def telling(self, others: Records, least: float) -> tuple[str, ...]:
        """`shared`, for words that tell its subject and that weigh `least` in the others together."""
        weights = self._weights_in(others)
        if not (weights >= least).any():
            return ()
        return self._best(self._worth * np.sqrt(weights) * (weights >= least))

    @cached_property
    def _worth(self) -> Doubles:
        model, words = (
            self.encoder.model,
            self.encoder.tokens.array["word"][self._tokens_of(self.terms["term"])],
        )
        vectors = model.vectors_of(words)
        pull = vectors @ self.vector[0] / UNIT
        telling = (pull >= ON_SUBJECT * np.linalg.norm(vectors, axis=1)) & (model.tables[0][words] >= COMMON)
        return np.asarray(self.terms["weight"] * pull * telling, np.float64)

    def _weights_in(self, others: Records) -> Doubles:
        return np.asarray((self.terms["term"][:, None] == others["term"]) @ others["weight"], np.float64)

    def _tokens_of(self, terms: Ints) -> Ints:
        written = self.encoder.tokens.array["term"][self.tokens]
        return (
            np.asarray(self.tokens[(terms[:, None] == written).argmax(axis=1)]) if len(written) else terms[:0]
        )

    def _best(self, worth: Doubles) -> tuple[str, ...]:
        best = np.argsort(-worth, kind="stable")[: min(2 * MOST, np.count_nonzero(worth > 0))]
        words = self.spelt(self.terms["term"][best])
        return tuple(w for w in words if len(w) > 1 and kind_of(w) in (TokenKind.WORD, TokenKind.HASHTAG))[
            :MOST
        ]
