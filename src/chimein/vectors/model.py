"""A text's vector is the sum of its terms' vectors, less the community's average, at unit length."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein.ids import Ids
from chimein.kernels import Bytes, Floats, Ints, Longs, Records, inlined, kernel, positions_in
from chimein.kernels.simd import DOT_WIDTH, WIDTH, dot, load, load_bytes, repeat, store, total
from chimein.storage.arrays import Column, Contents, checked, checked_weight, verify
from chimein.text import Language, Tokens, tokenise
from chimein.vectors.terms import PAIR, TOKEN, WeightedTerms, described, hash_table, weighted

DIMENSIONS = DOT_WIDTH
UNIT = 256
"""The length of a text's vector, which has a byte for each dimension."""

SPARE_WORDS = 1024
"""A term that a model lacks takes one of these random vectors, so that posts with a new word still match."""
SPARE_LENGTH = 0.2
RARE_PAIR, NEW_PAIR = 0.5, 0.25
"""The most of the greatest rarity that a pair of characters gets: a rare one is seldom a word."""


class Encoded(NamedTuple):
    terms: Records
    offsets: Longs
    """Text `i` has `terms[offsets[i]:offsets[i + 1]]`."""
    vectors: Bytes
    """[texts, DIMENSIONS]. Zeros for a text with no terms."""


@dataclass(frozen=True, eq=False)
class WordVectors:
    language: Language
    terms: Ints
    """Sorted."""
    rarity: Floats
    """[terms]: inverse document frequency."""
    new_rarity: float
    """That of any other term."""
    directions: Bytes
    scales: Floats
    """A term's vector is its direction times its scale."""
    average: Floats
    phrases: Ints
    """The hashes of stock phrases."""

    def words_of(self, terms: Ints) -> Ints:
        """Each term's row in `tables`."""
        at = positions_in(self.terms, terms)
        spare = len(self.terms) + terms % SPARE_WORDS + SPARE_WORDS * (terms >= PAIR)
        return np.where(at >= 0, at, spare).astype(np.int32)

    @property
    def words(self) -> int:
        """The rows of `tables`."""
        return len(self.terms) + 2 * SPARE_WORDS

    @cached_property
    def tables(self) -> tuple[Floats, Bytes, Floats]:
        """`rarity`, `directions` and `scales`, then the spare words, and then those again for pairs."""
        known = np.minimum(self.rarity, np.where(self.terms & PAIR, RARE_PAIR * self.new_rarity, np.inf))
        spare = np.repeat([self.new_rarity, NEW_PAIR * self.new_rarity], SPARE_WORDS)
        scales = np.append(self.scales, np.full(2 * SPARE_WORDS, SPARE_LENGTH / DIMENSIONS**0.5, np.float32))
        return (
            np.append(known, spare).astype(np.float32),
            np.vstack([self.directions, *[_spares()] * 2]),
            scales,
        )

    def vectors_of(self, words: Ints) -> Floats:
        _, directions, scales = self.tables
        return np.asarray(directions[words] * scales[words, None])

    @cached_property
    def phrase_table(self) -> Ints:
        return hash_table(self.phrases)

    def encoder(self, lexicon: Ids, tokens: Records | None = None) -> "TextEncoder":
        """For texts that were tokenised with `lexicon`. `tokens` saves describing the start of it again."""
        known = np.zeros(0, TOKEN) if tokens is None else tokens.copy()
        known["word"] = self.words_of(known["term"])
        return TextEncoder(self, lexicon, Column(known)).caught_up()

    def encode(self, texts: list[str]) -> Encoded:
        tokens = tokenise(texts)
        return self.encoder(tokens.lexicon).encode(tokens)

    def to_contents(self) -> Contents:
        names = "terms", "rarity", "new_rarity", "directions", "scales", "average", "phrases"
        return {"language": self.language.code, **{name: getattr(self, name) for name in names}}

    @classmethod
    def from_contents(cls, contents: Contents) -> "WordVectors":
        terms, sizes = checked(contents["terms"], np.int32, None), range(1000)
        phrases = checked(contents["phrases"], np.int32, None, within=range(2**31))
        verify((terms[1:] > terms[:-1]).all() and contents["new_rarity"] > 0, "a number is out of range")
        return cls(
            Language(str(contents["language"])),
            terms,
            checked(contents["rarity"], np.float32, len(terms), within=sizes),
            checked_weight(contents["new_rarity"]),
            checked(contents["directions"], np.int8, len(terms), DIMENSIONS),
            checked(contents["scales"], np.float32, len(terms), within=sizes),
            checked(contents["average"], np.float32, DIMENSIONS, within=range(-2, 2)),
            phrases,
        )


@dataclass(frozen=True, eq=False)
class TextEncoder:
    """Word vectors, with each token of one lexicon looked up."""

    model: WordVectors
    lexicon: Ids
    tokens: Column

    def caught_up(self) -> "TextEncoder":
        """One that has looked up the tokens that the lexicon has gained."""
        if not (unseen := self.lexicon.since(len(self.tokens))):
            return self
        tokens = described(unseen, self.model.language)
        tokens["word"] = self.model.words_of(tokens["term"])
        return replace(self, tokens=self.tokens.extended(tokens))

    def terms(self, tokens: Tokens) -> WeightedTerms:
        model = self.model
        return weighted(self.tokens.array, tokens.ids, tokens.offsets, model.phrase_table, model.tables[0])

    def encode(self, tokens: Tokens) -> Encoded:
        terms, (_, directions, scales) = self.terms(tokens), self.model.tables
        return Encoded(terms.items, terms.offsets, _summed(terms, directions, scales, self.model.average))


@inlined
def cosine(left: Bytes, i: int, right: Bytes, j: int) -> float:
    """Of two rows of `quantised` vectors."""
    product = 0
    for column in range(0, left.shape[1], DOT_WIDTH):
        product += dot(left, i, right, j, column)
    return product / UNIT**2


def quantised(vectors: NDArray[Any]) -> Bytes:
    """Rows at unit length, in bytes, padded with zeros to a width that `cosine` takes."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    rows = np.clip(np.rint(vectors * (UNIT / lengths)), -127, 127).astype(np.int8)
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % DOT_WIDTH)))


@cache
def _spares() -> Bytes:
    bits = np.random.PCG64(0).random_raw(SPARE_WORDS * DIMENSIONS // 64).astype("<u8").view(np.uint8)
    return np.asarray(2 * np.unpackbits(bits).astype(np.int8).reshape(SPARE_WORDS, DIMENSIONS) - 1)


@inlined
def add_bytes(target: Floats, row: int, factor: float, table: Bytes, other: int) -> None:
    for column in range(0, table.shape[1], WIDTH):
        added = repeat(factor) * load_bytes(table, other, column)
        store(target, row, column, load(target, row, column) + added)


@inlined
def product(left: Floats, row: int, table: Bytes, other: int) -> float:
    products = repeat(0)
    for column in range(0, table.shape[1], WIDTH):
        products += load(left, row, column) * load_bytes(table, other, column)
    return float(total(products))


@inlined
def length_of(table: Floats, row: int) -> float:
    squares = repeat(0)
    for column in range(0, DIMENSIONS, WIDTH):
        squares += load(table, row, column) * load(table, row, column)
    return math.sqrt(total(squares))


@kernel
def _summed(terms: WeightedTerms, directions: Bytes, scales: Floats, average: Floats) -> Bytes:
    vectors = np.zeros((len(terms.offsets) - 1, DIMENSIONS), np.int8)
    one = np.empty((1, DIMENSIONS), np.float32)
    for post in range(len(vectors)):
        for column in range(0, DIMENSIONS, WIDTH):
            part = repeat(0)
            for item in range(terms.offsets[post], terms.offsets[post + 1]):
                word = terms.words[item]
                part += repeat(terms.items[item].weight * scales[word]) * load_bytes(directions, word, column)
            store(one, 0, column, part)
        length = np.float32(length_of(one, 0))
        if length > 0:
            for column in range(DIMENSIONS):
                one[0, column] -= length * average[column]
            scale = np.float32(UNIT / max(length_of(one, 0), 1e-9))
            for column in range(DIMENSIONS):
                vectors[post, column] = np.int8(min(max(np.rint(one[0, column] * scale), -127.0), 127.0))
    return vectors
