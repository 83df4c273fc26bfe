"""The kernels that find tokens in code points.

A regular expression would be shorter, but Polars takes a millisecond to start one on a single live
post, and Python's is too slow for a whole archive.
"""

import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

from chimein.kernels import Ints, Longs, inlined, step

Points = NDArray[np.uint32]
Classes = NDArray[np.uint8]

UNSEEN, SPACE, LETTER, UNSPACED, MARK, SYMBOL, FLAG, PUNCTUATION = range(8)
MAX_TOKEN_LENGTH = 48
JOINER = 0x200D

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR")
_LINK_STARTS = np.frombuffer("http:// https:// www. ".encode("utf-32-le"), np.uint32)
_GAP, _AT, _HASH, _APOSTROPHE, _DOT, _DASH, _SLASH, _H, _U, _W = map(ord, " @#'.-/huw")
_MEETS_UNSEEN, _TABLE_FULL = -1, -2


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


def scan(texts: list[str]) -> tuple[list[str], Ints, Longs]:
    """The distinct tokens in order of arrival, each token's number among them, and each text's offset."""
    points = np.frombuffer(" ".join([*texts, ""]).encode("utf-32-le", "replace"), np.uint32)
    lengths, offsets = np.array(list(map(len, texts)), np.int64), np.zeros(len(texts) + 1, np.int64)
    classes, numbers = np.empty(len(points), np.uint8), np.empty(len(points), np.int32)
    spellings = np.empty(3 * len(points), np.uint32)  # Pairs of characters overlap, and a gap follows each.
    slots = max(256, 1 << (len(points) // 16).bit_length())  # Usually ample, and small enough for the cache.
    while True:
        table = np.zeros((slots, 2), np.int32)
        used = _scan(points, lengths, _classes, classes, table, spellings, numbers, offsets)
        if used == _TABLE_FULL:
            slots *= 4
        elif used == _MEETS_UNSEEN:
            for point in np.unique(points[classes == UNSEEN]).tolist():
                _classes[point] = class_of(chr(point))
        else:
            distinct = spellings[:used].tobytes().decode("utf-32-le").split(" ")[:-1]
            return distinct, numbers[: offsets[-1]], offsets


@step
def _scan(
    points: Points,
    lengths: Longs,
    known: Classes,
    classes: Classes,
    table: Ints,
    spellings: Points,
    numbers: Ints,
    offsets: Longs,
) -> int:
    """Number the tokens of texts that each have a space after them; return how much of `spellings` is used.

    A slot of the hash `table` holds a token's number plus one, and where its spelling starts.
    """
    lowest = np.uint8(SPACE)
    for at in range(len(points)):
        classes[at] = known[points[at]]
        lowest = min(lowest, classes[at])
    if lowest == UNSEEN:
        return _MEETS_UNSEEN
    count = distinct = used = start = text_end = 0
    for text in range(len(lengths)):
        text_end += lengths[text] + 1
        while start < text_end:
            if classes[start] == SPACE or classes[start] == MARK:
                start += 1
                continue
            end, resume = _token_at(points, classes, start)
            length = min(end - start, MAX_TOKEN_LENGTH)
            slot = _slot(points, start, length, table, spellings)
            if not table[slot, 0]:
                distinct += 1
                if 2 * distinct > len(table):
                    return _TABLE_FULL
                table[slot, 0], table[slot, 1] = distinct, used
                for i in range(length):
                    spellings[used + i] = points[start + i]
                spellings[used + length] = _GAP
                used += length + 1
            numbers[count] = table[slot, 0] - 1
            count += 1
            start = resume
        offsets[text + 1] = count
    return used


@inlined
def _slot(points: Points, start: int, length: int, table: Ints, spellings: Points) -> int:
    """Where a token is, or would go, in `table`."""
    digest = np.uint64(0)
    for i in range(length):  # The ufunc wraps around without a warning.
        digest = np.multiply(digest ^ points[np.uint64(start + i)], np.uint64(0x9E3779B97F4A7C15))
    slot = int(digest >> np.uint64(33)) & (len(table) - 1)
    while table[slot, 0]:
        other, same = table[slot, 1], 0
        while same < length and spellings[np.uint64(other + same)] == points[np.uint64(start + same)]:
            same += 1
        if same == length and spellings[other + length] == _GAP:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inlined
def _token_at(points: Points, classes: Classes, start: int) -> tuple[int, int]:
    """Where the token at `start` ends, and where to look for the next."""
    first, kind, end = points[start], classes[start], start + 1
    name, inner, other_inner, is_link = start, _APOSTROPHE, _APOSTROPHE, False
    if kind == LETTER:
        host = _after_link_start(points, start) if (first == _H) | (first == _W) else 0
        if host:
            name, inner, other_inner, is_link = host, _DOT, _DASH, True
        elif first == _U and points[end] == _SLASH and classes[end + 1] == LETTER:
            name, inner, other_inner = end + 1, _DASH, _DASH
    elif (first == _AT) | (first == _HASH) and classes[end] == LETTER and classes[start - 1] != LETTER:
        name = end
        inner, other_inner = (_DOT, _DASH) if first == _AT else (-1, -1)
    else:
        return _sign_at(points, classes, start)
    end = name
    while True:  # A word may have either of two marks between its letters.
        while (classes[np.uint64(end)] == LETTER) | (classes[np.uint64(end)] == MARK):
            end += 1
        if not ((points[end] == inner) | (points[end] == other_inner) and classes[end + 1] == LETTER):
            break
        end += 1
    resume = end
    while is_link and classes[resume] != SPACE and points[resume] < 0x2000:
        resume += 1  # Only a link's host is kept: the rest is nearly always unique.
    return end, resume


@inlined
def _sign_at(points: Points, classes: Classes, start: int) -> tuple[int, int]:
    """`_token_at` for all but words."""
    end = start + 1
    if classes[start] == UNSPACED:  # Overlapping pairs of characters stand in for words.
        second = end = _after_marks(classes, end)
        if classes[second] == UNSPACED:
            end = _after_marks(classes, second + 1)
            return end, second if classes[end] == UNSPACED else end
    elif classes[start] == SYMBOL:
        end = _after_marks(classes, end)
        while points[end - 1] == JOINER and classes[end] == SYMBOL:
            end = _after_marks(classes, end + 1)
    elif classes[start] == FLAG:
        end += classes[end] == FLAG
    else:  # A run of one punctuation mark is one token, of up to three.
        while points[end] == points[start]:
            end += 1
        return min(end, start + 3), end
    return end, end


@inlined
def _after_link_start(points: Points, start: int) -> int:
    """The position after whichever of `_LINK_STARTS` stands at `start`, or else 0."""
    at, matching = start, True
    for i in range(len(_LINK_STARTS)):
        if _LINK_STARTS[i] == _GAP:
            if matching:
                return at
            at, matching = start, True
        elif matching:
            matching = points[at] == _LINK_STARTS[i]
            at += 1
    return 0


@inlined
def _after_marks(classes: Classes, at: int) -> int:
    while classes[at] == MARK:
        at += 1
    return at
