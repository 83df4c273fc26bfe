"""The edge where opaque strings become dense integers."""

from collections.abc import Iterable
from functools import cached_property
from itertools import count, repeat

import numpy as np
import polars as pl
from numpy.typing import NDArray

NOBODY = -1
"""The number of a null or unknown id."""


class Ids:
    """Distinct strings, numbered in order of arrival."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)

    @classmethod
    def of(cls, column: pl.Series) -> tuple["Ids", NDArray[np.int32]]:
        """Number a whole column: its distinct values, and each row's number."""
        distinct = column.drop_nulls().unique(maintain_order=True)
        return cls(distinct.to_list()), positions(column, distinct)

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, number: int) -> str:
        return self.names[number]

    def find(self, name: str | None) -> int:
        """The number of `name`, or `NOBODY`."""
        return self._numbers.get(name, NOBODY)

    def find_all(self, names: Iterable[str | None]) -> NDArray[np.int32]:
        return np.fromiter(map(self._numbers.get, names, repeat(NOBODY)), np.int32)

    def add(self, name: str | None) -> int:
        """The number of `name`, a new one if need be. None stays `NOBODY`."""
        if name is None:
            return NOBODY
        number = self._numbers.setdefault(name, len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number

    def add_all(self, names: Iterable[str | None]) -> NDArray[np.int32]:
        listed, numbers = list(names), self._numbers
        new = [name for name in dict.fromkeys(listed) if name not in numbers and name is not None]
        numbers.update(zip(new, count(len(self.names)), strict=False))
        self.names += new
        return self.find_all(listed)


def positions(column: pl.Series, distinct: pl.Series) -> NDArray[np.int32]:
    """Where each value of `column` stands in `distinct`, or `NOBODY`."""
    numbered = distinct.to_frame("id").with_row_index()
    found = column.to_frame("id").join(numbered, on="id", how="left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(NOBODY).to_numpy(writable=True)
