"""The array types that kernels take."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]


def record(**fields: DTypeLike) -> np.dtype[Any]:
    """A structured type whose fields are attributes, in compiled and in plain Python code alike."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def take_rows(offsets: Longs, rows: Ints | Longs) -> tuple[Longs, Longs]:
    """Of ragged data cut at `offsets`, keep `rows`: their new offsets, and where their items are."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    kept = np.append(0, lengths.cumsum())
    return kept, np.repeat(starts - kept[:-1], lengths) + np.arange(kept[-1])
