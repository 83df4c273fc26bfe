"""A topic's name: a few of its words that no other topic has as much of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chimein.kernels import Flags, Floats
from chimein.text import Language, is_unspaced

NAME_WORDS = 3
_CANDIDATES = 40
_COMMONEST = 25
_WIDESPREAD = 1 / 3
"""A word among the commonest of this share of the topics names the community, and none of its topics."""

_VAGUE, _CRYPTIC = 0.4, 0.15
_UNREADABLE = re.compile(r"[\d_]|^.{1,2}$|^[^#].{17}|^[b-df-hj-np-tv-xz]{5,}$")
_JAPANESE_ENDING = re.compile("[ぁ-ん]")


class Candidate(NamedTuple):
    numbers: tuple[int, ...]
    """The words that spell it: several, in a script whose tokens are pairs of characters."""
    spelling: str
    stem: str


@dataclass(frozen=True)
class TopicNamer:
    """Holds more words than the names need, so that one whose posts are removed is cheap to replace."""

    candidates: list[list[Candidate]]
    """For each topic, best first."""
    largest_first: list[int]

    @classmethod
    def of(
        cls, words: Sequence[str], counts: Floats, topic_share: Floats, language: Language
    ) -> "TopicNamer":
        """`counts` is [words, K + D + 1], as in `WordModel`."""
        topics = len(topic_share)
        uses = counts[:, :topics]
        shares = uses / np.maximum(uses.sum(axis=0), 1)
        # Topics weigh by their posts, or a few pasted logs would set what is usual.
        lift = shares / (shares @ topic_share + 1e-9)[:, None]
        owned = uses / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        scores = shares * np.log1p(lift) * np.sqrt(owned) * (uses >= 1)
        everywhere = set(_stems([words[word] for word in _widespread(uses)], language))

        def ranked(topic: int) -> list[Candidate]:
            best = np.argsort(-scores[:, topic], kind="stable")[:_CANDIDATES]
            found = {word: words[word] for word in best[scores[best, topic] > 0].tolist()}
            order = sorted(found, key=lambda word: -scores[word, topic] * _clarity(found[word], language))
            return [
                _joined(Candidate((word,), found[word], stem), found, uses[:, topic])
                for word, stem in zip(order, _stems([found[word] for word in order], language), strict=True)
                if stem not in everywhere and _clarity(found[word], language)
            ]

        return cls(list(map(ranked, range(topics))), np.argsort(-topic_share, kind="stable").tolist())

    def chosen(self, quotable: Flags) -> list[list[Candidate]]:
        """Each topic's name in words. No two have the same ones, though a topic may be left with none."""
        names: list[list[Candidate]] = [[] for _ in self.candidates]
        taken: set[frozenset[str]] = set()
        for topic in self.largest_first:
            chosen: list[Candidate] = []
            for candidate in self.candidates[topic]:
                if all(quotable[n] for n in candidate.numbers) and not any(
                    _alike(candidate, one) for one in chosen
                ):
                    chosen.append(candidate)
                    if len(chosen) >= NAME_WORDS and _key(chosen) not in taken:
                        break
            if _key(chosen) not in taken:
                taken.add(_key(chosen))
                names[topic] = chosen
        return names


def spelt(name: Sequence[Candidate]) -> str:
    return ", ".join(candidate.spelling for candidate in name)


def _widespread(uses: Floats) -> Iterator[int]:
    commonest = np.argsort(-uses, axis=0, kind="stable")[:_COMMONEST]
    used = commonest[np.take_along_axis(uses, commonest, axis=0) >= 1]
    topics = np.bincount(used, minlength=len(uses))
    # A word that one topic has most of is still that topic's.
    shared = uses.max(axis=1) < uses.sum(axis=1) / 2
    yield from np.flatnonzero(shared & (topics >= _WIDESPREAD * uses.shape[1])).tolist()


def _stems(words: Sequence[str], language: Language) -> list[str]:
    """Without what follows a digit, so that "python3" and "python" are one word."""
    return language.stems([re.sub(r"(?<=\D{3})\d.*", "", word.lstrip("#")) for word in words])


def _clarity(word: str, language: Language) -> float:
    """How much a word tells a reader, from 0 to 1."""
    if is_unspaced(word):
        return _CRYPTIC if _JAPANESE_ENDING.search(word) else 1
    if len(word) == 1 or word in language.stop_words or re.search(r"(\D)\1{3}", word):
        return 0
    if _UNREADABLE.search(word):
        return _VAGUE if word.isalpha() and len(word) == 2 else _CRYPTIC
    return _VAGUE if word in language.common_words else 1


def _joined(start: Candidate, found: dict[int, str], uses: Floats) -> Candidate:
    """A pair of characters with those that overlap it and are about as common: they are one longer word."""
    if not is_unspaced(start.spelling):
        return start
    numbers, spelling, own = list(start.numbers), start.spelling, uses[start.numbers[0]]
    pairs = {n: pair for n, pair in found.items() if len(pair) == 2 and 0.7 < uses[n] / own < 1.4}
    for _ in range(3):
        for number, pair in pairs.items():
            if (
                number not in numbers
                and len(spelling) < 8
                and (pair[0] == spelling[-1] or pair[1] == spelling[0])
            ):
                spelling = spelling + pair[1] if pair[0] == spelling[-1] else pair[0] + spelling
                numbers.append(number)
    return Candidate(tuple(numbers), spelling, spelling)


def _alike(one: Candidate, other: Candidate) -> bool:
    short, long = sorted((one.stem, other.stem), key=len)
    return (
        short == long or (len(short) >= 4 and short in long) or not set(one.numbers).isdisjoint(other.numbers)
    )


def _key(chosen: Sequence[Candidate]) -> frozenset[str]:
    return frozenset(one.stem for one in chosen)
