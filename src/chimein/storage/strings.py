"""A column of strings as bytes and offsets, of which any one is read or found without decoding the rest."""

from bisect import bisect_left
from functools import cached_property
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.storage.arrays import Contents, checked, checked_offsets

_SHARD_ROWS = 16_384  # Polars holds at most 4 GiB in one string.

LIST = pl.List(pl.String)
SEPARATOR = "\0"
"""Between the ids of a list that is kept as one string. No id holds it, and none is empty."""


class Strings:
    def __init__(self, data: NDArray[np.uint8], offsets: NDArray[np.int64], null: NDArray[np.bool_]) -> None:
        self._arrays: Contents = {"data": data, "offsets": offsets, "null": null}
        self._data, self._offsets, self._null = data.data, offsets.data, null.data  # Quicker than NumPy.

    @classmethod
    def of(cls, column: pl.Series) -> "Strings":
        offsets = np.append(0, column.str.len_bytes().fill_null(0).to_numpy().cumsum(dtype=np.int64))
        data = np.empty(offsets[-1], np.uint8)
        for start in range(0, len(column), _SHARD_ROWS):
            joined = column[start : start + _SHARD_ROWS].str.join("").cast(pl.Binary).item()
            data.data[offsets[start] : offsets[start] + len(joined)] = joined
        return cls(data, offsets, column.is_null().to_numpy())

    def __len__(self) -> int:
        return len(self._null)

    def __getitem__(self, row: int) -> str | None:
        if self._null[row]:
            return None
        return str(self._data[self._offsets[row] : self._offsets[row + 1]], "utf-8", "replace")

    def series(self) -> pl.Series:
        shards = [pl.Series(dtype=pl.String)]
        for start in range(0, len(self), _SHARD_ROWS):
            cuts = self._arrays["offsets"][start : start + _SHARD_ROWS + 1]
            joined = pl.lit(pl.Series([bytes(self._data[cuts[0] : cuts[-1]])])).first()
            spans = pl.DataFrame({"start": cuts[:-1] - cuts[0], "size": np.diff(cuts)})
            try:
                shards.append(spans.select(joined.bin.slice("start", "size").cast(pl.String)).to_series())
            except pl.exceptions.ComputeError:  # Not UTF-8. To check that at each load would take too long.
                shards.append(pl.Series([self[start + row] for row in range(len(spans))], dtype=pl.String))
        return pl.concat(shards, rechunk=True).set(pl.Series(self._arrays["null"]), None)

    def find(self, text: str) -> list[int]:
        """The rows that hold `text`."""
        (hashes, rows), wanted, found = self._lookup, text.encode(errors="replace"), []
        at = bisect_left(hashes, code := crc32(wanted))
        while at < len(hashes) and hashes[at] == code:
            if self._data[self._offsets[rows[at]] : self._offsets[rows[at] + 1]] == wanted:
                found.append(rows[at])
            at += 1
        return found

    @cached_property
    def _lookup(self) -> tuple[memoryview, memoryview]:
        """Each string's hash, sorted, and its row. Polars' own hashes change between its releases."""
        rows, offsets = np.flatnonzero(~self._arrays["null"]).astype(np.int32), self._arrays["offsets"]
        spans = map(slice, offsets[rows].data, offsets[rows + 1].data)
        hashes = np.fromiter(map(crc32, map(self._data.__getitem__, spans)), np.uint32, len(rows))
        order = np.argsort(hashes, kind="stable")
        return hashes[order].data, rows[order].data

    def to_contents(self, *, findable: bool = False) -> Contents:
        """With `findable`, the first `find` after a load is as quick as any other."""
        return self._arrays | ({"lookup": list(map(np.asarray, self._lookup))} if findable else {})

    @classmethod
    def from_contents(cls, contents: Contents, rows: int | None = None) -> "Strings":
        data, null = checked(contents["data"], np.uint8, None), checked(contents["null"], bool, rows)
        strings = cls(data, checked_offsets(contents["offsets"], len(data), len(null)), null)
        if "lookup" in contents:
            hashes, places = contents["lookup"]
            places = checked(places, np.int32, None, within=range(len(null)))
            strings._lookup = checked(hashes, np.uint32, len(places)).data, places.data
        return strings


class StringLists:
    """A column of lists of ids, each kept as one string."""

    def __init__(self, joined: Strings) -> None:
        self._joined = joined

    @classmethod
    def of(cls, column: pl.Series) -> "StringLists":
        return cls(Strings.of(column.list.join(SEPARATOR)))

    def __getitem__(self, row: int) -> list[str] | None:
        text = self._joined[row]
        return None if text is None else list(filter(None, text.split(SEPARATOR)))

    def series(self) -> pl.Series:
        return split_lists(self._joined.series())

    def to_contents(self, *, findable: bool = False) -> Contents:
        return self._joined.to_contents(findable=findable)

    @classmethod
    def from_contents(cls, contents: Contents, rows: int) -> "StringLists":
        return cls(Strings.from_contents(contents, rows))


def split_lists(joined: pl.Series) -> pl.Series:
    return joined.str.split(SEPARATOR).list.filter(pl.element() != "")
