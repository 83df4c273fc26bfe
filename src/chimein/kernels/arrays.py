"""The array types that kernels take."""

from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Bytes = NDArray[np.int8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]


def record(**fields: DTypeLike) -> np.dtype[Any]:
    """A structured type whose fields are attributes in a kernel, compiled or not.

    Other code reads them by name. Python can use attributes only on `np.record`, which is much slower.
    """
    plain = np.dtype(list(fields.items()), align=True)
    return np.dtype((np.record, plain)) if numba.config.DISABLE_JIT else plain
