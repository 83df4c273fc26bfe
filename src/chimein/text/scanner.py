"""The kernels that find tokens in code points.

A regular expression would be shorter, but Polars takes a millisecond to start one on a single live
post, and Python's is too slow for a whole archive.
"""

import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

from chimein.kernels import Ints, Longs, kernel, step

Points = NDArray[np.uint32]
Classes = NDArray[np.uint8]

UNSEEN, SPACE, LETTER, UNSPACED, MARK, SYMBOL, FLAG, PUNCTUATION = range(8)
MAX_TOKEN_LENGTH = 48
JOINER = 0x200D

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR")
_HTTP, _HTTPS, _WWW, _USER = (tuple(map(ord, prefix)) for prefix in ("http://", "https://", "www.", "u/"))
_AT, _HASH, _APOSTROPHE, _DOT, _DASH = map(ord, "@#'.-")


def class_of(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "M" or name.startswith(("EMOJI MODIFIER", "ZERO WIDTH JOINER", "ZERO WIDTH NON")):
        return MARK
    if category[0] in "LN" or character == "_":
        return UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else LETTER
    if name.startswith("REGIONAL INDICATOR"):
        return FLAG
    if category in ("So", "Cn"):  # Unassigned points are mostly emoji newer than this Python.
        return SYMBOL
    return SPACE if category[0] in "ZC" else PUNCTUATION


# Filled as characters turn up: classifying all of Unicode would take a second at import.
_classes = np.zeros(sys.maxunicode + 1, np.uint8)


def classify(points: Points) -> Classes:
    classes = _classes.take(points)
    if not classes.all():
        for point in np.unique(points[classes == UNSEEN]).tolist():
            _classes[point] = class_of(chr(point))
        classes = _classes.take(points)
    return classes


@kernel
def find_spans(points: Points, classes: Classes, text_ends: Longs) -> tuple[Ints, Longs]:
    """Each token's (start, end), and each text's offset among the tokens. Every text ends in a space."""
    spans = np.empty((len(points), 2), np.int32)
    offsets = np.zeros(len(text_ends) + 1, np.int64)
    count = start = 0
    for text in range(len(text_ends)):
        while start < text_ends[text]:
            if classes[start] == SPACE or classes[start] == MARK:
                start += 1
                continue
            end, resume = _token_at(points, classes, start)
            spans[count, 0], spans[count, 1] = start, min(end, start + MAX_TOKEN_LENGTH)
            count += 1
            start = resume
        offsets[text + 1] = count
    return spans[:count], offsets


@step
def _token_at(points: Points, classes: Classes, start: int) -> tuple[int, int]:
    """Where the token at `start` ends, and where to look for the next."""
    first, end = points[start], start + 1
    if classes[start] == LETTER:
        host = _after(points, start, _HTTP) or _after(points, start, _HTTPS) or _after(points, start, _WWW)
        if host:  # Only a link's host is kept: the rest is nearly always unique.
            resume = end = _word_end(points, classes, host, _DOT, _DASH)
            while classes[resume] != SPACE and points[resume] < 0x2000:
                resume += 1
            return end, resume
        name = _after(points, start, _USER)
        if name and classes[name] == LETTER:
            end = _word_end(points, classes, name, _DASH, _DASH)
        else:
            end = _word_end(points, classes, start, _APOSTROPHE, _APOSTROPHE)
    elif classes[start] == UNSPACED:  # Overlapping pairs of characters stand in for words.
        second = end = _skip(classes, end, MARK)
        if classes[second] == UNSPACED:
            end = _skip(classes, second + 1, MARK)
            return end, second if classes[end] == UNSPACED else end
    elif classes[start] == SYMBOL:
        end = _skip(classes, end, MARK)
        while points[end - 1] == JOINER and classes[end] == SYMBOL:
            end = _skip(classes, end + 1, MARK)
    elif classes[start] == FLAG:
        end += classes[end] == FLAG
    elif (first == _AT or first == _HASH) and classes[end] == LETTER and classes[start - 1] != LETTER:  # noqa: SIM109
        end = _word_end(points, classes, end, _DOT, _DASH) if first == _AT else _skip_word(classes, end)
    else:  # A run of one punctuation mark is one token, of up to three.
        while points[end] == first:
            end += 1
        return min(end, start + 3), end
    return end, end


@step
def _after(points: Points, start: int, prefix: tuple[int, ...]) -> int:
    """The position after `prefix` if it stands at `start`, or else 0."""
    for i in range(len(prefix)):
        if points[start + i] != prefix[i]:
            return 0
    return start + len(prefix)


@step
def _skip(classes: Classes, at: int, skipped: int) -> int:
    while classes[at] == skipped:
        at += 1
    return at


@step
def _skip_word(classes: Classes, at: int) -> int:
    while classes[at] == LETTER or classes[at] == MARK:
        at += 1
    return at


@step
def _word_end(points: Points, classes: Classes, at: int, inner: int, other_inner: int) -> int:
    """The end of a word that may have either of two marks between its letters."""
    at = _skip_word(classes, at)
    while (points[at] == inner or points[at] == other_inner) and classes[at + 1] == LETTER:
        at = _skip_word(classes, at + 1)
    return at


@kernel
def number_spans(points: Points, spans: Ints) -> tuple[Ints, Ints]:
    """Number the distinct tokens in order of arrival: each span's number, and each number's first span."""
    size = 2
    while size < 2 * len(spans):
        size *= 2
    table = np.zeros(size, np.int32)  # A token's number plus one, so that 0 is a free slot.
    numbers, firsts = np.empty(len(spans), np.int32), np.empty_like(spans)
    distinct = 0
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        digest = np.uint64(0)
        for i in range(start, end):
            digest = (digest ^ np.uint64(points[i])) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest >> np.uint64(33)) & (size - 1)
        while table[slot] and not _same(points, start, end, firsts, table[slot] - 1):
            slot = (slot + 1) & (size - 1)
        if not table[slot]:
            firsts[distinct, 0], firsts[distinct, 1] = start, end
            distinct += 1
            table[slot] = distinct
        numbers[token] = table[slot] - 1
    return numbers, firsts[:distinct]


@step
def _same(points: Points, start: int, end: int, firsts: Ints, number: int) -> bool:
    other = firsts[number, 0]
    if firsts[number, 1] - other != end - start:
        return False
    for i in range(end - start):  # noqa: SIM110
        if points[start + i] != points[other + i]:
            return False
    return True
