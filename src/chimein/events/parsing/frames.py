"""Data frames and lists of dicts as named columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from chimein.events.parsing.values import column_of


class NamedColumns(NamedTuple):
    names: Sequence[str]
    at: Callable[[int], pl.Series]
    """The column at a position. It is made only if it plays a role."""


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        hasattr(source, "iloc") and hasattr(source, "columns")
    )


def frame_columns(source: Any) -> NamedColumns:
    """The columns of a Polars or pandas frame."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return NamedColumns(source.columns, source.to_series)
    frame = source.reset_index() if source.index.name not in (None, *source.columns) else source
    return NamedColumns(list(map(str, frame.columns)), lambda at: _from_pandas(frame.iloc[:, at]))


def dict_columns(rows: Sequence[Mapping[str, Any]], known: Iterable[str] = ()) -> NamedColumns:
    """The columns of rows that may each leave out some keys, and all leave out those `known` already."""
    keys = list(dict.fromkeys(chain(known, *rows)))
    return NamedColumns(list(map(str, keys)), lambda at: column_of([row.get(keys[at]) for row in rows]))


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow, so it gets only the columns that pyarrow holds already."""
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if getattr(column.dtype, "tz", None) is not None:
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return pl.Series(column.to_numpy("datetime64[us]" if column.dtype.kind == "M" else None))
    return column_of(column.astype(object).where(column.notna(), None).tolist())
