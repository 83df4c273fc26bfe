"""A small hash table, and search in a sorted array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chimein.kernels.arrays import Ints, Longs, Records
from chimein.kernels.decorators import step

EMPTY = -1
"""Marks a free slot among a hash table's keys."""


@step
def slot_of(keys: Ints, key: int) -> int:
    """Where `key` is, or would go, in a hash table whose size is a power of two and which is never full.

    A table sized for one question keeps its cost apart from the number of members or words.
    """
    mask = len(keys) - 1
    slot = int(np.multiply(key, 0x9E3779B1) >> 15) & mask  # The ufunc wraps around without a warning.
    while keys[slot] != EMPTY and keys[slot] != key:
        slot = (slot + 1) & mask
    return slot


@step
def claim(keys: Ints, values: Records, key: int) -> int:
    """The slot of `key`. A new key's record is set to the last of `values`, which is kept blank."""
    slot = slot_of(keys, key)
    if keys[slot] == EMPTY:
        keys[slot] = key
        values[slot] = values[len(keys)]
    return slot


@step
def look_up(keys: Ints, key: int) -> int:
    """The slot of `key`, or that of the blank record if it was never claimed."""
    slot = slot_of(keys, key)
    return len(keys) if keys[slot] == EMPTY else slot


@step
def clear(keys: Ints) -> None:
    for slot in range(len(keys)):
        keys[slot] = EMPTY


def positions_in(ordered: NDArray[Any], values: NDArray[Any]) -> Ints:
    """Where each of `values` stands in a sorted array, or -1."""
    at = ordered.searchsorted(values).astype(np.int32)
    at[ordered.take(at, mode="clip") != values if len(ordered) else ...] = -1
    return at


@step
def contains(ordered: Longs, value: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < len(ordered) and bool(ordered[low] == value)
