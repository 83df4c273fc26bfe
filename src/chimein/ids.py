"""The edge where opaque strings become dense integers."""

from collections.abc import Iterable
from itertools import count, repeat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.storage.arrays import Contents, verify
from chimein.storage.strings import Strings

NOBODY = -1
"""The number of a null or unknown id."""


class Ids:
    """Distinct strings, numbered in order of arrival. One thread may add while others read.

    Those that came from a file stay in it, and only later ones are Python strings.
    """

    def __init__(self, names: Iterable[str] = (), stored: Strings | None = None) -> None:
        self._stored, self._start, self._added = stored, len(stored or ()), list(names)
        self._numbers: dict[str | None, int] = dict(zip(self._added, count(self._start), strict=False))

    @classmethod
    def of(cls, column: pl.Series) -> tuple["Ids", NDArray[np.int32]]:
        """Number a whole column: its distinct values, and each row's number."""
        distinct = column.drop_nulls().unique(maintain_order=True)
        return cls(distinct.to_list()), positions(column, distinct)

    @property
    def names(self) -> list[str]:
        return self._added if self._stored is None else self.since(0)

    def since(self, number: int) -> list[str]:
        """The names from `number` on."""
        stored = self._stored.series()[number:].to_list() if number < self._start and self._stored else []
        return stored + self._added[max(number - self._start, 0) :]

    def __len__(self) -> int:
        return self._start + len(self._added)

    def __getitem__(self, number: int) -> str:
        if self._stored is not None and number < self._start:
            return self._stored[number] or ""
        return self._added[number - self._start]

    def find(self, name: str | None) -> int:
        """The number of `name`, or `NOBODY`."""
        number = self._numbers.get(name, NOBODY)
        if (
            number == NOBODY
            and self._stored is not None
            and name is not None
            and (rows := self._stored.find(name))
        ):
            number = self._numbers[name] = rows[0]  # The same few names are asked for again and again.
        return number

    def find_all(self, names: Iterable[str | None]) -> NDArray[np.int32]:
        found = (
            map(self._numbers.get, names, repeat(NOBODY)) if self._stored is None else map(self.find, names)
        )
        return np.fromiter(found, np.int32)

    def add(self, name: str | None) -> int:
        """The number of `name`, a new one if need be. None stays `NOBODY`."""
        if (number := self.find(name)) == NOBODY and name is not None:
            number = len(self)
            self._added.append(name)  # First, so that a reader never finds a number with no name.
            self._numbers[name] = number
        return number

    def add_all(self, names: Iterable[str | None]) -> NDArray[np.int32]:
        return np.fromiter(map(self.add, names), np.int32)

    def to_contents(self) -> Contents:
        strings = None if self._added else self._stored
        return (strings or Strings.of(pl.Series(self.names, dtype=pl.String))).to_contents(findable=True)

    @classmethod
    def from_contents(cls, contents: Contents) -> "Ids":
        verify(not contents["null"].any(), "an id is missing")
        return cls(stored=Strings.from_contents(contents))


def positions(column: pl.Series, distinct: pl.Series) -> NDArray[np.int32]:
    """Where each value of `column` stands in `distinct`, or `NOBODY`."""
    numbered = distinct.to_frame("id").with_row_index()
    found = column.to_frame("id").join(numbered, on="id", how="left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(NOBODY).to_numpy(writable=True)
