"""The words of a text that tell its subject, and that other posts share."""

import math
from typing import NamedTuple

import numpy as np

from chimein.kernels import EMPTY, Bytes, Doubles, Floats, Ints, Longs, Records, kernel, slot_of
from chimein.kernels.simd import dot
from chimein.recommender.post_vectors import PostVectors
from chimein.text import TokenKind, kind_of
from chimein.vectors import DIMENSIONS, TextEncoder, add_bytes, length_of, places_of, product

MOST = 3
COMMON, RARE = 1 / 3, 0.55
"""Shares of the greatest rarity. Common words, such as the community's own name, tell nothing, and only a
rare one tells enough alone. Among 10,000 posts, these are words in 7% and in 1% of them."""
ON_SUBJECT = 0.3
"""The least cosine of a telling word with the rest of its text. "Tuesday" is not what a post is about."""
NAME = 0.85
"""From this share of the greatest rarity, a word is too new to be judged so, and is taken for a name."""
_LENIENCE, _TITLE_TERMS = 0.55, 5
"""Less is asked of a title's words, and of words that two conversations share."""


class Thresholds(NamedTuple):
    pull: float
    rarity: float
    name_rarity: float


class Wording(NamedTuple):
    """One text, as an encoder has read it."""

    encoder: TextEncoder
    tokens: Ints
    terms: Records

    @classmethod
    def of(cls, vectors: PostVectors, row: int) -> "Wording":
        return cls(vectors.encoder, vectors.index.row_tokens[row], vectors.terms[row])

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

    def shared(self, vectors: PostVectors, rows: Ints, least: float = 1e-9) -> tuple[str, ...]:
        """Its weightiest words among those of the posts at `rows`."""
        return self._best(vectors, rows, least, _LENIENCE)[0]

    def telling(self, vectors: PostVectors, rows: Ints, least: float) -> tuple[str, ...]:
        """`shared`, for words that tell its subject and that weigh `least` in those posts together."""
        words, rare = self._best(vectors, rows, least, 1.0)
        return words if rare or len(words) > 1 else ()

    def _best(
        self, vectors: PostVectors, rows: Ints, weight: float, strictness: float
    ) -> tuple[tuple[str, ...], bool]:
        """The words, and whether the first is rare."""
        model, table, theirs = self.encoder.model, self.encoder.tokens.array, vectors.view
        weights = _weights_in(self.terms, theirs.offsets, theirs.terms, rows, weight)
        rarities = strictness * COMMON * model.new_rarity, NAME * model.new_rarity
        least, written = (
            Thresholds(strictness * ON_SUBJECT, *rarities),
            _written(table, self.tokens, self.terms),
        )
        best = written[_ranked(table["word"][written], self.terms, model.tables, weights, least)].tolist()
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
    words: Ints, terms: Records, model: tuple[Floats, Bytes, Floats], weights: Doubles, least: Thresholds
) -> Ints:
    """The places of the few best terms that have a weight. `weights` is overwritten."""
    rarity, directions, scales = model
    whole = np.zeros((2, DIMENSIONS), np.float32)
    for i in range(len(terms)):
        add_bytes(whole, 0, terms[i].weight * scales[words[i]], directions, words[i])
    for i in range(len(terms)):
        if weights[i] > 0:
            word = words[i]
            whole[1] = whole[0]
            add_bytes(whole, 1, -terms[i].weight * scales[word], directions, word)
            lengths = length_of(whole, 1) * math.sqrt(dot(directions, word, directions, word, 0))
            pull = product(whole, 1, directions, word) / (lengths + 1e-3)
            fits = pull >= (least.pull if i >= _TITLE_TERMS else min(least.pull, _LENIENCE * ON_SUBJECT))
            tells = rarity[word] >= (least.rarity if fits else least.name_rarity)
            weights[i] = terms[i].weight * math.sqrt(weights[i]) * (1.5 + pull) * tells
    best, count = np.empty(2 * MOST, np.int32), 0
    while count < len(best) and len(weights) and weights.max() > 0:
        best[count], weights[weights.argmax()] = weights.argmax(), 0
        count += 1
    return best[:count]
