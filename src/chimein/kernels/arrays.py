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
