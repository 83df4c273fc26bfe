"""Arrays that grow while readers keep the version that they have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

Contents = dict[str, Any]
"""JSON values, arrays, columns and data frames, nested in dictionaries and lists."""

WEIGHTS = range(-(10**9), 10**9)
"""Wider than anything that a fit learns, and too narrow to overflow in a product."""
COUNTS = range(2**53)
_MICROS = range(-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)  # The years that Python has.
_CACHED_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Column:
    """The first rows of a buffer. Later versions write past them, so `array` never changes."""

    array: NDArray[Any]
    buffer: NDArray[Any] | None = None
    _longest: list[int] = field(default_factory=list)  # Shared: the rows of the buffer that are taken.

    @classmethod
    def empty(cls, dtype: DTypeLike, *row_shape: int) -> "Column":
        return cls(np.zeros((0, *row_shape), dtype))

    def __len__(self) -> int:
        return len(self.array)

    def __reduce__(self) -> tuple[type, tuple[NDArray[Any]]]:
        return Column, (self.array,)

    def extended(self, rows: NDArray[Any]) -> "Column":
        """A version with `rows` at the end, at an amortised constant cost for each."""
        taken = len(self.array)
        if not len(rows):
            return self
        if not taken:
            return Column(np.ascontiguousarray(rows, self.array.dtype))
        buffer, longest, size = self.buffer, self._longest, taken + len(rows)
        if buffer is None or size > len(buffer) or longest not in ([], [taken]):
            # The system commits no memory to spare rows until they are written.
            buffer, longest = np.zeros((2 * size, *self.array.shape[1:]), self.array.dtype), []
            buffer[:taken] = self.array
        buffer[taken:size], longest[:] = rows, [size]
        return Column(buffer[:size], buffer, longest)

    def checked(self, dtype: DTypeLike, *shape: int | None, within: range | None = None) -> "Column":
        """This column from a file, if its rows pass `checked`."""
        array = checked(self.array, dtype, *shape, within=within)
        return Column(array, None if self.buffer is None else self.buffer.view(dtype), self._longest)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of any length: row `i` is `items[offsets[i]:offsets[i + 1]]`."""

    offsets: Column
    items: Column

    @classmethod
    def empty(cls, dtype: DTypeLike, rows: int = 0) -> "Ragged":
        """Some rows with no items. They take no memory, and neither does the room for more."""
        buffer = np.zeros(2 * rows + 1, np.int64)
        return cls(Column(buffer[: rows + 1], buffer), Column.empty(dtype))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.items.array[self.offsets.array[row] : self.offsets.array[row + 1]]

    def extended(self, items: NDArray[Any], offsets: NDArray[np.int64]) -> "Ragged":
        return Ragged(self.offsets.extended(offsets[1:] + len(self.items)), self.items.extended(items))

    def take(self, rows: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """The items of `rows` end to end, and their offsets. Those stored in a run are not copied."""
        if len(rows) == 1:
            return (items := self[rows[0]]), np.array([0, len(items)])
        starts, ends = self.offsets.array[rows], self.offsets.array[rows + 1]
        if len(rows) and (starts[1:] == ends[:-1]).all():
            return self.items.array[starts[0] : ends[-1]], np.append(0, ends - starts[0])
        offsets, places = take_rows(self.offsets.array, rows)
        return self.items.array[places], offsets

    def checked(self, dtype: DTypeLike, rows: int, within: range | None = None) -> "Ragged":
        items = self.items.checked(dtype, None, within=within)
        checked_offsets(self.offsets.array, len(items), rows)
        return Ragged(self.offsets, items)


def take_rows(offsets: NDArray[np.int64], rows: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Of ragged data cut at `offsets`, keep `rows`: their new offsets, and where their items are."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    kept = np.append(0, lengths.cumsum())
    return kept, np.repeat(starts - kept[:-1], lengths) + np.arange(kept[-1])


def first_places(values: NDArray[Any]) -> NDArray[np.int64]:
    """Where each distinct value first stands, in that order."""
    return np.sort(np.unique(values, return_index=True)[1])


def checked(array: Any, dtype: DTypeLike, *shape: int | None, within: range | None = None) -> NDArray[Any]:
    """An array from a file, or a `ValueError` if its type, shape or values are not as kernels assume.

    Kernels check no bounds, so a wrong number would crash the process. None stands for any length.
    """
    verify(array.dtype == dtype and array.ndim == len(shape), "an array is of the wrong type")
    verify(all(size in (None, has) for size, has in zip(shape, array.shape, strict=True)), "an array is cut")
    if within is not None and array.size:
        verify(within.start <= array.min() and array.max() < within.stop, "a number is out of range")
    return np.asarray(array.view(dtype))


def verify_fields(records: NDArray[Any], **within: range) -> None:
    """Check some fields of a file's records, a few rows at a time so that memory is read only once."""
    for start in range(0, len(records), _CACHED_ROWS):
        for name, numbers in within.items():
            values = records[name][start : start + _CACHED_ROWS].copy()
            checked(values, values.dtype, None, within=numbers)


def verify_times(micros: NDArray[np.int64], null: int) -> None:
    checked(micros[micros != null], np.int64, None, within=_MICROS)


def checked_table(table: pl.DataFrame, schema: Mapping[str, Any], key: str | None = None) -> pl.DataFrame:
    """A table from a file, if it has these columns, real times, and a different `key` in every row."""
    verify(list(table.schema.items()) == list(schema.items()), "a table has the wrong columns")
    verify(key is None or table[key].drop_nulls().n_unique() == len(table), "a row has no id of its own")
    for column in table:
        if column.dtype == pl.Datetime:
            verify_times(column.to_physical().fill_null(0).to_numpy(), 0)
    return table


def checked_weight(value: Any) -> float:
    verify(WEIGHTS.start <= value < WEIGHTS.stop, "a number is out of range")
    return float(value)


def checked_offsets(offsets: Any, items: int, rows: int | None = None) -> NDArray[np.int64]:
    """The offsets of ragged data from a file, if they cut `items` items into `rows` rows."""
    cuts = checked(offsets, np.int64, None if rows is None else rows + 1)
    verify(len(cuts) > 0 and cuts[0] == 0 and cuts[-1] == items, "an array is cut")
    verify(not (cuts[1:] < cuts[:-1]).any(), "a number is out of range")
    return cuts


def verify(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
