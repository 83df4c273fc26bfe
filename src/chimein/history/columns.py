"""Arrays that grow at an amortised constant cost per row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from chimein.kernels import Ints, Longs, kernel


class Column:
    """`array` holds the rows so far. Growing may move it, so do not keep it across a change."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self.array: NDArray[Any] = np.zeros((0, *row_shape), dtype)
        self._buffer = self.array

    def __len__(self) -> int:
        return len(self.array)

    def grow_to(self, size: int) -> None:
        """Add rows of zeros until there are `size`."""
        if size > len(self._buffer):  # The system commits no memory to spare rows until they are written.
            self._buffer = np.zeros((2 * size, *self.array.shape[1:]), self.array.dtype)
            self._buffer[: len(self.array)] = self.array
        if size > len(self.array):
            self.array = self._buffer[:size]

    def extend(self, rows: NDArray[Any] | list[Any]) -> None:
        start = len(self)
        self.grow_to(start + len(rows))
        self.array[start:] = rows

    def put(self, rows: Ints, values: ArrayLike) -> None:
        self.grow_to(int(rows.max(initial=-1)) + 1)
        self.array[rows] = values


class RaggedView(NamedTuple):
    """Row `i` is `items[spans[i, 0]:spans[i, 1]]`."""

    spans: Longs
    items: NDArray[Any]


class Ragged:
    """Rows of any length. Replacing one leaves its old items unused until the next fit or load."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._spans, self._items = Column(np.int64, 2), Column(dtype)

    @property
    def view(self) -> RaggedView:
        return RaggedView(self._spans.array, self._items.array)

    def __getitem__(self, row: int) -> NDArray[Any]:
        start, end = self._spans.array[row]
        return self._items.array[start:end]

    def put(self, rows: Ints, items: NDArray[Any], offsets: Longs) -> None:
        """Set `rows[i]` to `items[offsets[i]:offsets[i + 1]]`."""
        offsets = offsets + len(self._items)
        self._spans.put(rows, np.column_stack((offsets[:-1], offsets[1:])))
        self._items.extend(items)

    def take(self, rows: Ints) -> tuple[NDArray[Any], Longs]:
        """The items of `rows` end to end, and their offsets. Rows stored in a run are not copied."""
        spans = self._spans.array[rows]
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(spans[:, 1] - spans[:, 0], out=offsets[1:])
        if len(rows) and (spans[1:, 0] == spans[:-1, 1]).all():
            return self._items.array[spans[0, 0] : spans[-1, 1]], offsets
        return self._items.array[_covered(spans, offsets[-1])], offsets


@kernel
def _covered(spans: Longs, total: int) -> Longs:
    found, count = np.empty(total, np.int64), 0
    for row in range(len(spans)):
        for item in range(spans[row, 0], spans[row, 1]):
            found[count] = item
            count += 1
    return found
