"""A table of strings, lists of ids, whole numbers, flags and times as flat arrays."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from chimein.storage.arrays import Contents, checked, verify_times
from chimein.storage.strings import LIST, StringLists, Strings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OF_TEXT: dict[pl.DataType, type[Strings | StringLists]] = {pl.String(): Strings, LIST: StringLists}


class Numbers:
    """A column of flags, whole numbers or times. The least number of its type stands for null."""

    def __init__(self, values: Any, kind: pl.DataType, rows: int | None = None) -> None:
        self.values, self._kind = checked(values, np.int8 if kind == pl.Boolean else np.int64, rows), kind
        self._cells, self._null = self.values.data, np.iinfo(self.values.dtype).min
        self._typed = bool if kind == pl.Boolean else int if kind == pl.Int64 else time_at

    @classmethod
    def of(cls, column: pl.Series) -> "Numbers":
        plain, null = (pl.Int8, -(2**7)) if column.dtype == pl.Boolean else (pl.Int64, -(2**63))
        return cls(column.cast(plain).fill_null(null).to_numpy(), column.dtype)

    def __getitem__(self, row: int) -> object:
        return None if (cell := self._cells[row]) == self._null else self._typed(cell)

    def series(self) -> pl.Series:
        return pl.Series(self.values.copy()).replace(self._null, None).cast(self._kind)


@dataclass(frozen=True, eq=False)
class FlatTable:
    schema: pl.Schema
    height: int
    columns: dict[str, Any]
    """`Strings`, `StringLists` or `Numbers`, for each column that has a value in some row."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> "FlatTable":
        columns = {c.name: _OF_TEXT.get(c.dtype, Numbers).of(c) for c in table if c.count()}
        return cls(table.schema, len(table), columns)

    def row(self, row: int) -> dict[str, Any]:
        return {name: column[row] for name, column in self.columns.items()}

    def cell(self, row: int, name: str) -> Any:
        return self.columns[name][row] if name in self.columns else None

    def find(self, name: str, text: str) -> list[int]:
        return self.columns[name].find(text) if name in self.columns else []

    def frame(self, names: Collection[str] | None = None) -> pl.DataFrame:
        """The table, with nulls in any column that is not among `names`."""
        return pl.DataFrame(
            self.columns[name].series().alias(name)
            if name in self.columns and (names is None or name in names)
            else pl.Series(name, dtype=kind).clear(self.height)
            for name, kind in self.schema.items()
        )

    def to_contents(self, findable: Collection[str]) -> Contents:
        columns = {
            name: column.values
            if isinstance(column, Numbers)
            else column.to_contents(findable=name in findable)
            for name, column in self.columns.items()
        }
        return {"height": self.height, "columns": columns}

    @classmethod
    def from_contents(cls, contents: Contents, schema: pl.Schema) -> "FlatTable":
        height = int(contents["height"])
        columns = {
            name: _OF_TEXT[schema[name]].from_contents(column, height)
            if schema[name] in _OF_TEXT
            else Numbers(column, schema[name], height)
            for name, column in contents["columns"].items()
        }
        for name in columns:
            if schema[name] == pl.Datetime:
                verify_times(contents["columns"][name], np.iinfo(np.int64).min)
        return cls(schema, height, columns)


def time_at(microseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=microseconds)
