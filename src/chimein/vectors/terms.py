"""A post as weighted terms: TF-IDF in which the author's own first words count most, and pasted text least.

A term is the hash of a stem. So it means the same in every model and index, and spells nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import (
    EMPTY,
    Doubles,
    Flags,
    Floats,
    Ints,
    Longs,
    Records,
    inlined,
    kernel,
    record,
    slot_of,
    step,
)
from chimein.text import Language, TokenKind, is_unspaced, kind_of

TOKEN = record(
    term=np.int32,  # NOBODY for stop words, punctuation, mentions and small numbers.
    word=np.int32,  # The term's row in a model.
    mark=np.uint32,  # A hash, for finding phrases. Its last two bits say how much it looks like code.
)
TERM = record(term=np.int32, weight=np.float32)

PAIR = 2**30
"""Set in the term of a pair of characters from a script without spaces."""
MOST_TERMS = 48
PHRASE_TOKENS = 8
PHRASE_POSTS = 8
"""A run of `PHRASE_TOKENS` that is in this many opening posts is a template, a signature or a log."""
PASTED_SHARE = 0.4
"""The most that code, logs and templates weigh together, against 1 for the rest of the post."""

_HALF_WEIGHT_AT = 30  # Distinct terms into the post, so that a long log above a question does not bury it.
_MOST_USES = 4
_LEAST_PROSE = 8.0  # About two rare words: "Help!" above a log must not silence it.
_CODE_REACH, _CODE_MARKS, _TITLE_TOKENS = 8, 9, 10
_SENTENCE_MARKS = frozenset(",?!'\"-*")


class WeightedTerms(NamedTuple):
    """Post `i` is `items[offsets[i]:offsets[i + 1]]`, by first appearance. Its weights have unit length."""

    items: Records
    words: Ints
    offsets: Longs


def described(tokens: Sequence[str], language: Language) -> Records:
    """A `TOKEN` for each, with no `word` yet."""
    rows = []
    for token, stem in zip(tokens, language.stems(tokens), strict=True):
        kind, term = kind_of(token), NOBODY
        if kind == TokenKind.WORD and token not in language.stop_words:
            term = _hashed(stem) | PAIR * is_unspaced(token)
        elif kind in (TokenKind.HASHTAG, TokenKind.LINK) or (kind == TokenKind.NUMBER and len(token) > 2):
            term = _hashed(token.removeprefix("#"))
        mark = _hashed("0" if kind == TokenKind.NUMBER else token)
        rows.append((term, NOBODY, (mark << 2 | _code_marks(token, kind)) & 0xFFFFFFFF))
    return np.array(rows, TOKEN)


def _hashed(text: str) -> int:
    return crc32(text.encode(errors="replace")) & (PAIR - 1)


def _code_marks(token: str, kind: TokenKind) -> int:
    if kind == TokenKind.PUNCTUATION:
        return 1 if token[0] == "." else 2 * (token.isascii() and token[0] not in _SENTENCE_MARKS)
    return 2 * (kind == TokenKind.NUMBER or (kind == TokenKind.WORD and "_" in token))


def stock_phrases(tokens: Records, ids: Ints, offsets: Longs) -> Ints:
    """The sorted hashes of the phrases that many of these posts have."""
    uses = np.sort(_phrase_uses(tokens, ids, offsets))
    phrases, posts = np.unique(uses[np.diff(uses, prepend=-1) != 0] >> 32, return_counts=True)
    return np.asarray(phrases[posts >= PHRASE_POSTS], np.int32)


@kernel
def hash_table(keys: Ints) -> Ints:
    size = 2
    while size < 4 * len(keys):
        size *= 2
    table = np.full(size, EMPTY, np.int32)
    for key in keys:
        table[slot_of(table, key)] = key
    return table


@kernel
def places_of(terms: Records) -> tuple[Ints, Ints]:
    """A hash table of one post's terms: its keys, and where each is in `terms`."""
    keys, places = np.full(512, EMPTY, np.int32), np.empty(512, np.int32)
    for i in range(len(terms)):
        slot = slot_of(keys, terms[i].term)
        keys[slot], places[slot] = terms[i].term, i
    return keys, places


@inlined
def _rolled(phrase: int, mark: int) -> int:
    """Each token pushes the others up by four bits, so the ninth from last has left the hash."""
    return ((phrase << 4) + int(mark)) & 0xFFFFFFFF


@kernel
def _phrase_uses(tokens: Records, ids: Ints, offsets: Longs) -> Longs:
    uses, count = np.empty(len(ids), np.int64), 0
    for post in range(len(offsets) - 1):
        phrase = 0
        for at in range(offsets[post], offsets[post + 1]):
            phrase = _rolled(phrase, tokens[ids[at]].mark)
            uses[count] = (phrase >> 1) << 32 | post
            count += at - offsets[post] + 1 >= PHRASE_TOKENS
    return uses[:count]


@kernel
def weighted(tokens: Records, ids: Ints, offsets: Longs, phrases: Ints, rarity: Floats) -> WeightedTerms:
    """`phrases` is a `hash_table` of stock phrases, and `rarity` each word's inverse document frequency."""
    posts, longest = len(offsets) - 1, 1
    for post in range(posts):
        longest = max(longest, offsets[post + 1] - offsets[post])
    room = min(len(ids), posts * MOST_TERMS)
    out = WeightedTerms(np.empty(room, TERM), np.empty(room, np.int32), np.zeros(posts + 1, np.int64))
    keys, places = np.empty(4 * longest, np.int32), np.empty(4 * longest, np.int32)
    pasted = np.empty(longest, np.bool_)
    distinct = np.empty(longest, np.int32)
    counts = np.empty((longest, 2))
    weights, end = np.empty(longest), 0
    for post in range(posts):
        text = ids[offsets[post] : offsets[post + 1]]
        _mark_pasted(tokens, text, phrases, pasted)
        count = _count(tokens, text, pasted, keys, places, distinct, counts)
        _weigh(tokens, distinct[:count], rarity, counts, weights)
        least = _nth_largest(weights[:count], MOST_TERMS, counts[:count, 0]) if count > MOST_TERMS else 0.0
        start, square = end, 1e-12
        for i in range(count):
            if weights[i] >= least and end - start < MOST_TERMS:
                token, item = tokens[distinct[i]], out.items[end]
                item.term, item.weight, out.words[end] = token.term, weights[i], token.word
                end, square = end + 1, square + weights[i] ** 2
        for i in range(start, end):
            out.items[i].weight /= math.sqrt(square)
        out.offsets[post + 1] = end
    return WeightedTerms(out.items[:end], out.words[:end], out.offsets)


@step
def _mark_pasted(tokens: Records, text: Ints, phrases: Ints, pasted: Flags) -> None:
    """Whether each token is among many signs and numbers, or in a stock phrase."""
    marks = phrase = 0
    for at in range(len(text) + _CODE_REACH):
        if at < len(text):
            mark = tokens[text[at]].mark
            marks, phrase, pasted[at] = marks + int(mark & 3), _rolled(phrase, mark), False
            if at + 1 >= PHRASE_TOKENS and phrases[slot_of(phrases, phrase >> 1)] != EMPTY:
                for back in range(PHRASE_TOKENS):
                    pasted[at - back] = True
        if at > 2 * _CODE_REACH:
            marks -= int(tokens[text[at - 2 * _CODE_REACH - 1]].mark & 3)
        if marks >= _CODE_MARKS and at - _CODE_REACH >= _TITLE_TOKENS:
            pasted[at - _CODE_REACH] = True


@step
def _count(
    tokens: Records, text: Ints, pasted: Flags, keys: Ints, places: Ints, distinct: Ints, counts: Doubles
) -> int:
    """List a token of each term, with its uses in prose and in pasted text. Later uses count for less."""
    size, count, in_prose, in_pasted = 2, 0, 0, 0
    while size < 2 * len(text):
        size *= 2
    for slot in range(size):
        keys[slot] = EMPTY
    for at in range(len(text)):
        term = tokens[text[at]].term
        if term != NOBODY:
            slot = slot_of(keys[:size], term)
            kind, earlier = (1, in_pasted) if pasted[at] else (0, in_prose)
            if keys[slot] == EMPTY:
                keys[slot], places[slot], distinct[count] = term, count, text[at]
                counts[count, 0] = counts[count, 1] = 0.0
                count, in_prose, in_pasted = count + 1, in_prose + 1 - kind, in_pasted + kind
            counts[places[slot], kind] += (_HALF_WEIGHT_AT / (_HALF_WEIGHT_AT + earlier)) ** 2
    return count


@step
def _weigh(tokens: Records, distinct: Ints, rarity: Floats, counts: Doubles, weights: Doubles) -> None:
    prose = pasted = 1e-12
    for i in range(len(distinct)):
        for kind in range(2):
            uses = math.sqrt(min(counts[i, kind], _MOST_USES))
            counts[i, kind] = (uses if uses <= 1 else 1 + math.log(uses)) * rarity[tokens[distinct[i]].word]
        prose, pasted = prose + counts[i, 0] ** 2, pasted + counts[i, 1] ** 2
    scale = min(PASTED_SHARE * max(math.sqrt(prose), _LEAST_PROSE) / math.sqrt(pasted), 0.5)
    for i in range(len(distinct)):
        weights[i] = math.sqrt(counts[i, 0] ** 2 + (scale * counts[i, 1]) ** 2)


@step
def _nth_largest(values: Doubles, n: int, kept: Doubles) -> float:
    """`kept` is room for the `n` largest so far, in order."""
    for i in range(len(values)):
        at = min(i, n)
        while at > 0 and kept[at - 1] < values[i]:
            kept[at] = kept[at - 1]
            at -= 1
        kept[at] = values[i]
    return float(kept[n - 1])
