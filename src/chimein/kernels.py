"""What every hot loop shares: how it is compiled, its array types, random numbers and a small hash table."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]


def record(**fields: DTypeLike) -> np.dtype[Any]:
    """A structured type whose fields are attributes, in compiled and in plain Python code alike."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def _compiled(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    # Numba would compile a callee again for each integer width, and for each constant that it is passed.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: resolve(tuple(map(_plain, arguments)), keywords)
    return cast(Function, compiled)


def _plain(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind.signed else kind


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and release the GIL."""
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they fill the processor's vector lanes."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def step(function: Function) -> Function:
    """A `kernel` that allocates nothing and returns no array, for use inside other kernels.

    It skips Numba's reference counting, whose atomic operations on every array argument would cost
    more than a short function's own work, and would make threads wait for one another.
    """
    return _compiled(function, _nrt=False)


def inner(function: Function) -> Function:
    """A `step` that only kernels may call. An entry from Python takes longer to compile than its body."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """An `inner` step that is copied into its callers: passing its arrays would outweigh its work."""
    return _compiled(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


@step
def uniform(seed: int, counter: int) -> float:
    """The `counter`-th number in [0, 1) of the stream `seed` (SplitMix64), whichever thread asks."""
    state = np.uint64(seed) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((state ^ (state >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def stream(*path: int) -> int:
    """A seed for `uniform` that is unrelated to that of any other `path`, such as (seed, sweep)."""
    return int(np.random.SeedSequence(path).generate_state(1, np.uint64)[0] >> np.uint64(1))


def take_rows(offsets: Longs, rows: Ints | Longs) -> tuple[Longs, Longs]:
    """Of ragged data cut at `offsets`, keep `rows`: their new offsets, and where their items are."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    kept = np.append(0, lengths.cumsum())
    return kept, np.repeat(starts - kept[:-1], lengths) + np.arange(kept[-1])


EMPTY = -1
"""Marks a free slot among a hash table's keys."""


@step
def slot_of(keys: Ints, key: int) -> int:
    """Where `key` is, or would go, in a hash table whose size is a power of two and which is never full.

    A table sized for one question keeps its cost apart from the number of members or words.
    """
    mask = len(keys) - 1
    slot = ((key * 0x9E3779B1) >> 15) & mask
    while keys[slot] != EMPTY and keys[slot] != key:
        slot = (slot + 1) & mask
    return slot


@inner
def claim(keys: Ints, values: Records, key: int) -> int:
    """The slot of `key`. A new key's record is set to the last of `values`, which is kept blank."""
    slot = slot_of(keys, key)
    if keys[slot] == EMPTY:
        keys[slot] = key
        values[slot] = values[len(keys)]
    return slot


@inner
def look_up(keys: Ints, key: int) -> int:
    """The slot of `key`, or that of the blank record if it was never claimed."""
    slot = slot_of(keys, key)
    return len(keys) if keys[slot] == EMPTY else slot


@inner
def clear(keys: Ints) -> None:
    for slot in range(len(keys)):
        keys[slot] = EMPTY


@inner
def contains(ordered: Longs, value: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < len(ordered) and bool(ordered[low] == value)
