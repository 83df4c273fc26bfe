"""The model's view of tokens: a bounded vocabulary, and posts as bags of its words."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chimein.ids import Ids
from chimein.kernels import Ints, Longs, step
from chimein.storage.arrays import take_rows
from chimein.text import Language, TokenKind, Tokens, kind_of

PLACEHOLDERS = {TokenKind.LINK: "URL", TokenKind.MENTION: "MENTION", TokenKind.NUMBER: "NUMBER"}
"""Tokens are lower-case, so these clash with none."""


class BagsOfWords(NamedTuple):
    """Post `i` is `words[bounds[2i] : bounds[2i + 2]]`; those before `bounds[2i + 1]` may be topic words."""

    words: Ints
    bounds: Longs

    @classmethod
    def of(cls, tokens: Tokens, word_of: Ints, topical: int) -> "BagsOfWords":
        """`word_of` gives each token of the lexicon its word, or `NOBODY` to leave it out."""
        words, bounds = np.empty(len(tokens.ids) + 1, np.int32), np.zeros(2 * len(tokens) + 1, np.int64)
        _fill_bags(tokens.ids, tokens.offsets, word_of, topical, words, bounds)
        return cls(words[: bounds[-1]], bounds)

    def take(self, posts: Longs) -> "BagsOfWords":
        bounds, items = take_rows(self.bounds, np.add.outer(2 * posts, [0, 1]).ravel())
        return BagsOfWords(self.words[items], bounds)


@dataclass(frozen=True)
class TopicVocabulary:
    words: Ids
    topical: int
    """Words numbered below this may be topic words. The rest are stop words, punctuation and the like."""

    @classmethod
    def of(cls, uses: Counter[str], size: int) -> "TopicVocabulary":
        """The `size` commonest words. Ties go by spelling, so the order of the posts plays no part."""
        words = heapq.nsmallest(size, uses, key=lambda word: (-uses[word], word))
        stop_words = Language.of(words, np.array([uses[word] for word in words], np.int64)).stop_words
        plain = stop_words.union(PLACEHOLDERS.values())
        topical = [w for w in words if w not in plain and kind_of(w) in (TokenKind.WORD, TokenKind.HASHTAG)]
        return cls(Ids(dict.fromkeys(topical + words)), len(topical))

    def __len__(self) -> int:
        return len(self.words)

    def numbers(self, tokens: Iterable[str]) -> Ints:
        """Each token's word, or `NOBODY`."""
        return self.words.find_all(map(word_for, tokens))

    def bags(self, tokens: Tokens) -> BagsOfWords:
        return BagsOfWords.of(tokens, self.numbers(tokens.lexicon.names), self.topical)


def word_for(token: str) -> str:
    return token if token.isalpha() else PLACEHOLDERS.get(kind_of(token), token)


def word_uses(tokens: Tokens) -> Counter[str]:
    """How often each word occurs."""
    counts = tokens.counts()
    used = np.flatnonzero(counts)
    uses: Counter[str] = Counter()
    for token, count in zip(used.tolist(), counts[used].tolist(), strict=True):
        uses[word_for(tokens.lexicon.names[token])] += count
    return uses


@step
def _fill_bags(ids: Ints, offsets: Longs, word_of: Ints, topical: int, words: Ints, bounds: Longs) -> None:
    end = 0
    for half in range(len(bounds) - 1):
        for token in range(offsets[half // 2], offsets[half // 2 + 1]):
            word = words[end] = word_of[ids[token]]
            end += (word >= 0) & ((word >= topical) == half % 2)  # A branch here would be a coin toss.
        bounds[half + 1] = end
