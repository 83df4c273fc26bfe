"""Learning word vectors. Posts of one conversation share a subject, which is a label in any language.

Each step draws two posts from each of many conversations, drops some of their terms, and lowers the
cross-entropy of matching each post with its partner, by AdaGrad.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Flags, Floats, Ints, Longs, kernel, step, stream, uniform
from chimein.kernels.simd import WIDTH, load, pad, repeat, store
from chimein.progress import track
from chimein.text import Language, Tokens
from chimein.vectors.model import DIMENSIONS, UNIT, TextEncoder, WordVectors, length_of
from chimein.vectors.terms import WeightedTerms, described, stock_phrases

BATCH = 256
SHARPNESS = 6.0
"""Cosines times this are the logits."""
DROPPED = 0.4
RATE = 0.3
DAMPING = 500.0
"""AdaGrad's first sum of squares. A rare word moves little, or it would memorise its conversation."""
PAIRS_PER_POST, PAIRS_PER_CONVERSATION = 3, 15
AMPLE = 100_000
"""Past this many pairs, each further post adds only one."""
MOST_POSTS = 250_000
"""Beyond this, a sample of the conversations is read."""
MOST_WORDS = 100_000
_PHRASE_OPENINGS = 10_000


class _Table(NamedTuple):
    vectors: Floats
    gradients: Floats
    squares: Floats
    touched: Flags


class Trainer:
    """Learns from more and more of a history. Each model carries on from the one before."""

    def __init__(self, index: Index, seed: int) -> None:
        self._index, self._seed = index, seed
        lexicon, counts = index.lexicon.names, index.tokens(index.everything.latest(0, MOST_POSTS)).counts()
        language, none = Language.of(lexicon, counts), np.empty(0, np.float32)
        terms, directions = np.empty(0, np.int32), np.empty((0, DIMENSIONS), np.int8)
        blank = WordVectors(language, terms, none, 1.0, directions, none, np.zeros(DIMENSIONS, "f4"), terms)
        self._encoder, self._squares = blank.encoder(index.lexicon, described(lexicon, language)), none

    def learn(self, rows: Ints, rounds: float = 1) -> TextEncoder:
        """From the posts at `rows`, which are oldest first."""
        rng = np.random.default_rng([self._seed, len(rows)])
        rows, starts = _by_conversation(self._index.posts["conversation"][rows], rows, rng)
        tokens, openings = self._index.tokens(rows), starts[:-1]
        earlier, encoder = self._encoder.model, self._counted(tokens, openings)
        model, terms = encoder.model, encoder.terms(tokens)
        carried = earlier.words_of(model.terms)
        vectors = pad(earlier.vectors_of(carried))
        squares = np.append(self._squares, np.float32(DAMPING)).take(carried, mode="clip")
        table = _Table(vectors, np.zeros_like(vectors), squares, np.zeros(len(vectors), bool))
        pairs = min(PAIRS_PER_POST * len(rows), PAIRS_PER_CONVERSATION * len(openings), AMPLE + len(rows))
        size = min(BATCH, len(openings))
        with parallel.plain_blas():
            for number in track(range(math.ceil(rounds * pairs / max(size, 1))), "Learning word vectors"):
                _step(table, terms, *_drawn(starts, size, rng), stream(self._seed, len(rows), number))
        scales = np.abs(vectors).max(axis=1, initial=1e-9) / 127
        model = replace(model, directions=np.rint(vectors / scales[:, None]).astype(np.int8), scales=scales)
        opened = replace(encoder, model=model).encode(tokens.take(openings)).vectors
        # One more than their number, so that the only conversation is not its own average.
        average = opened.sum(axis=0) / (UNIT * (len(opened) + 1))
        self._encoder = replace(encoder, model=replace(model, average=average.astype(np.float32)))
        self._squares = squares
        return self._encoder

    def _counted(self, tokens: Tokens, openings: Longs) -> TextEncoder:
        """The vocabulary, rarities and stock phrases of some posts, with no vectors yet."""
        table = self._encoder.tokens.array
        terms, numbers = np.unique(table["term"], return_inverse=True)
        posts = _posts_with(numbers, tokens.ids, tokens.offsets, len(terms)) * (terms != NOBODY)
        kept = np.argsort(-posts, kind="stable")[:MOST_WORDS]
        kept = np.sort(kept[posts[kept] >= 2])
        rarity = np.log((len(tokens) + 3) / (np.append(posts[kept], 2) + 1)).astype(np.float32) + 0.1
        opened = tokens.take(openings[-_PHRASE_OPENINGS:])
        model = WordVectors(
            self._encoder.model.language,
            terms[kept],
            rarity[:-1],
            float(rarity[-1]),
            np.zeros((len(kept), DIMENSIONS), np.int8),
            np.zeros(len(kept), np.float32),
            np.zeros(DIMENSIONS, np.float32),
            stock_phrases(table, opened.ids, opened.offsets),
        )
        return model.encoder(self._index.lexicon, table)


def _by_conversation(conversations: Ints, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Longs]:
    """At most about `MOST_POSTS` of `rows`, by conversation, oldest first, and where each one starts."""
    _, firsts, numbers = np.unique(conversations, return_index=True, return_inverse=True)
    chosen = rng.random(len(firsts)) * len(rows) < MOST_POSTS
    chosen[numbers[-1:]] = True
    rows, opened = rows[chosen[numbers]], firsts[numbers[chosen[numbers]]]
    order = np.argsort(opened, kind="stable")
    return rows[order], np.append(np.flatnonzero(np.diff(opened[order], prepend=-1)), len(rows))


def _drawn(starts: Longs, size: int, rng: np.random.Generator) -> tuple[Longs, Longs]:
    """Conversations, later ones more often, and [2 * size] posts: one of each, and then another of each."""
    conversations = (rng.random(size) ** (2 / 3) * (len(starts) - 1)).astype(np.int64)
    first, lengths = starts[conversations], starts[conversations + 1] - starts[conversations]
    one = rng.integers(lengths) * (rng.random(size) < 0.5)
    other = (one + 1 + rng.integers(np.maximum(lengths - 1, 1))) % lengths  # A lone post is its own partner.
    return conversations, np.concatenate([first + one, first + other])


def _step(table: _Table, terms: WeightedTerms, conversations: Longs, posts: Longs, seed: int) -> None:
    units, lengths = _forward(table.vectors, terms, posts, seed)
    left, right = np.split(units, 2)
    odds = np.exp(SHARPNESS * left @ right.T)
    _to_errors(odds, conversations)
    _backward(table, terms, posts, seed, units, lengths, np.vstack([odds @ right, odds.T @ left]))


@kernel
def _posts_with(numbers: Longs, ids: Ints, offsets: Longs, terms: int) -> Longs:
    posts, last = np.zeros(terms, np.int64), np.full(terms, NOBODY, np.int64)
    for post in range(len(offsets) - 1):
        for at in range(offsets[post], offsets[post + 1]):
            term = numbers[ids[at]]
            posts[term] += last[term] != post
            last[term] = post
    return posts


@step
def _is_kept(terms: WeightedTerms, item: int, words: int, seed: int, place: int) -> bool:
    return bool(terms.words[item] < words and uniform(seed, place << 40 | item) >= DROPPED)


@step
def _add(target: Floats, row: int, factor: float, source: Floats, other: int) -> None:
    for column in range(0, DIMENSIONS, WIDTH):
        store(target, row, column, load(target, row, column) + repeat(factor) * load(source, other, column))


@kernel
def _forward(vectors: Floats, terms: WeightedTerms, posts: Longs, seed: int) -> tuple[Floats, Floats]:
    units, lengths = np.zeros((len(posts), DIMENSIONS), np.float32), np.empty(len(posts), np.float32)
    for i in range(len(posts)):
        for item in range(terms.offsets[posts[i]], terms.offsets[posts[i] + 1]):
            if _is_kept(terms, item, len(vectors), seed, i):
                _add(units, i, terms.items[item].weight, vectors, terms.words[item])
        lengths[i] = max(length_of(units, i), 0.05)
        _add(units, i, 1 / lengths[i] - 1, units, i)
    return units, lengths


@kernel
def _to_errors(odds: Floats, conversations: Longs) -> None:
    """From exp(logits) to the gradient of both sides' cross-entropies. No thread is its own rival."""
    by_row, by_column = np.zeros(len(odds), np.float32), np.zeros(len(odds), np.float32)
    for i in range(len(odds)):
        own = odds[i, i]
        for j in range(len(odds)):
            odds[i, j] *= np.float32(conversations[i] != conversations[j])
        odds[i, i], by_row[i] = own, own + odds[i].sum()
        by_column += odds[i]
    for i in range(len(odds)):
        for j in range(len(odds)):
            odds[i, j] = odds[i, j] / by_row[i] + odds[i, j] / by_column[j]
        odds[i, i] -= 2


@kernel
def _backward(
    table: _Table,
    terms: WeightedTerms,
    posts: Longs,
    seed: int,
    units: Floats,
    lengths: Floats,
    by_unit: Floats,
) -> None:
    vectors, gradients, squares, touched = table
    words = []
    for i in range(len(posts)):
        _add(by_unit, i, -(by_unit[i] * units[i]).sum(), units, i)  # A change of length changes no cosine.
        for item in range(terms.offsets[posts[i]], terms.offsets[posts[i] + 1]):
            if _is_kept(terms, item, len(vectors), seed, i):
                word = terms.words[item]
                _add(gradients, word, terms.items[item].weight / lengths[i], by_unit, i)
                if not touched[word]:
                    touched[word] = True
                    words.append(word)
    for word in words:
        squares[word] += length_of(gradients, word) ** 2
        _add(vectors, word, -RATE / math.sqrt(squares[word]), gradients, word)
        gradients[word], touched[word] = 0, False
