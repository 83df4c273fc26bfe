"""How much of their wording two posts share, for telling copies from posts that only look alike."""

import numpy as np

from chimein.kernels import EMPTY, Longs, Records, inlined, kernel, slot_of

SKETCH = 8
"""A sketch has a bit for each of a post's terms, in this many 32-bit words."""
MOST_CHANGED = 40
"""Copies never differ in more terms than this, both sides counted."""
PASSAGE = 7
"""Two posts say different things if each has a passage of its own, and these add up to so many terms."""


@inlined
def draw_sketch(terms: Records, sketches: Longs, place: int) -> None:
    for word in range(SKETCH):
        sketches[place, word] = 0
    for i in range(len(terms)):
        term = np.int64(terms[i].term)
        sketches[place, (term >> 5) & (SKETCH - 1)] |= 1 << (term & 31)


@inlined
def may_be_copies(sketches: Longs, one: int, other: int, terms: int, least: float) -> bool:
    """False only if two posts with so many `terms` between them cannot have a `likeness` of `least`."""
    changed = 0
    for word in range(SKETCH):  # Each bit that differs stands for one term or more that does.
        bits = sketches[one, word] ^ sketches[other, word]
        bits -= (bits >> 1) & 0x55555555
        bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
        changed += (((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF
    return bool(changed <= MOST_CHANGED and terms - changed >= least * (terms + changed))


@kernel
def likeness(one: Records, other: Records, passage: int) -> float:
    """The share of their terms that both posts have, or 0 if each says something of its own.

    A spammer changes a word here and there. People who fill in one template, or paste one log, each add a
    title or a sentence.
    """
    (shared, first), (_, second) = _against(one, other), _against(other, one)
    distinct = len(one) + len(other) - shared
    if distinct - shared > MOST_CHANGED or (min(first, second) > 1 and first + second >= passage):
        return 0.0
    return shared / max(distinct, 1)


@kernel
def _against(one: Records, other: Records) -> tuple[int, int]:
    """How many terms of `one` are in `other`, and the most by which the rest outnumber those in a stretch."""
    size = 2
    while size < 2 * len(other):
        size *= 2
    keys = np.full(size, EMPTY, np.int32)
    for i in range(len(other)):
        keys[slot_of(keys, other[i].term)] = other[i].term
    shared, longest, run = 0, 0, 1  # The first words count for one more: they are the title.
    for i in range(len(one)):
        if keys[slot_of(keys, one[i].term)] == EMPTY:
            run += 1
            longest = max(longest, run)
        else:
            shared, run = shared + 1, max(run - 1, 0)
    return shared, longest
