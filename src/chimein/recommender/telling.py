"""The words of a text that tell its subject, and that other posts share."""

import math
from typing import NamedTuple

import numpy as np

from chimein.kernels import EMPTY, Bytes, Doubles, Floats, Ints, Longs, Records, kernel, slot_of
from chimein.kernels.simd import dot
from chimein.recommender.post_vectors import PostVectors
from chimein.text import TokenKind, kind_of
from chimein.vectors import UNIT, TextEncoder, places_of

MOST = 3
COMMON, RARE = 1 / 3, 0.55
"""Shares of the greatest rarity. Common words, such as the community's own name, tell nothing, and only a
rare one tells enough alone. Among 10,000 posts, these are words in 7% and in 1% of them."""
ON_SUBJECT = 0.4
"""The least cosine of a telling word with its text. "Tuesday" is rare, but it is not what a post is about."""
_LENIENCE = 0.6  # Words that two conversations share need be less telling than those of a reason.


class Wording(NamedTuple):
    """One text, as an encoder has read it."""

    encoder: TextEncoder
    tokens: Ints
    terms: Records
    vector: Bytes

    @classmethod
    def of(cls, vectors: PostVectors, row: int) -> "Wording":
        tokens, vector = vectors.index.row_tokens[row], vectors.vectors.array[row : row + 1]
        return cls(vectors.encoder, tokens, vectors.terms[row], vector)

    def keywords(self, count: int) -> tuple[list[str], Floats]:
        """Its weightiest terms as it first writes them, and their weights."""
        best = np.argsort(-self.terms["weight"], kind="stable")[:count]
        written = _written(self.encoder.tokens.array, self.tokens, self.terms)[best]
        return [self.encoder.lexicon[token] for token in written.tolist()], self.terms["weight"][best]

    def vagueness(self) -> float:
        """In log odds. A match with "Thanks!" is no match, however close."""
        model, table = self.encoder.model, self.encoder.tokens.array
        rarities = model.tables[0][table["word"][_written(table, self.tokens, self.terms)]]
        return 3 * max(-math.log(float(np.linalg.norm(rarities)) / model.new_rarity + 1e-9), 0)

    def shared(self, vectors: PostVectors, rows: Ints) -> tuple[str, ...]:
        """Its weightiest words among those of the posts at `rows`."""
        return self._best(vectors, rows, 1e-9, _LENIENCE)[0]

    def telling(self, vectors: PostVectors, rows: Ints, least: float) -> tuple[str, ...]:
        """`shared`, for words that tell its subject and that weigh `least` in those posts together."""
        words, rare = self._best(vectors, rows, least, 1.0)
        return words if rare or len(words) > 1 else ()

    def _best(
        self, vectors: PostVectors, rows: Ints, least: float, strictness: float
    ) -> tuple[tuple[str, ...], bool]:
        """The words, and whether the first is rare."""
        model, table, theirs = self.encoder.model, self.encoder.tokens.array, vectors.view
        weights = _weights_in(self.terms, theirs.offsets, theirs.terms, rows, least)
        pull, common = strictness * ON_SUBJECT, strictness * COMMON * model.new_rarity
        best = _ranked(
            table, self.tokens, self.terms, self.vector, model.tables, weights, pull, common
        ).tolist()
        spelt = [(self.encoder.lexicon[token], token) for token in best]
        kept = [(word, token) for word, token in spelt if len(word) > 1 and kind_of(word) in _WORDS][:MOST]
        rare = bool(kept) and model.tables[0][table["word"][kept[0][1]]] >= RARE * model.new_rarity
        return tuple(word for word, _ in kept), rare


_WORDS = TokenKind.WORD, TokenKind.HASHTAG


@kernel
def _weights_in(terms: Records, offsets: Longs, others: Records, rows: Ints, least: float) -> Doubles:
    """Each term's weight in the posts at `rows` together, or 0 if that is under `least`."""
    (keys, places), weights = places_of(terms), np.zeros(len(terms))
    for row in rows:
        for item in range(offsets[row], offsets[row + 1]):
            slot = slot_of(keys, others[item].term)
            if keys[slot] != EMPTY:
                weights[places[slot]] += others[item].weight
    for i in range(len(terms)):
        weights[i] *= weights[i] >= least
    return weights


@kernel
def _written(table: Records, tokens: Ints, terms: Records) -> Ints:
    (keys, places), written = places_of(terms), np.zeros(len(terms), np.int32)
    for token in tokens[::-1]:
        slot = slot_of(keys, table[token].term)
        if keys[slot] != EMPTY:
            written[places[slot]] = token
    return written


@kernel
def _ranked(
    table: Records,
    tokens: Ints,
    terms: Records,
    vector: Bytes,
    model: tuple[Floats, Bytes, Floats],
    weights: Doubles,
    least_pull: float,
    least_rarity: float,
) -> Ints:
    """The tokens of the few best terms that have a weight. `weights` is overwritten."""
    written, (rarity, directions, _) = _written(table, tokens, terms), model
    for i in range(len(terms)):
        if weights[i] > 0:
            word = table[written[i]].word
            pull = dot(directions, word, vector, 0, 0) / (
                UNIT * math.sqrt(dot(directions, word, directions, word, 0) + 1)
            )
            tells = pull >= least_pull and rarity[word] >= least_rarity
            weights[i] = terms[i].weight * math.sqrt(weights[i]) * (1 + pull) * tells
    best, count = np.empty(2 * MOST, np.int32), 0
    while count < len(best) and len(weights) and weights.max() > 0:
        best[count], weights[weights.argmax()] = written[weights.argmax()], 0
        count += 1
    return best[:count]
