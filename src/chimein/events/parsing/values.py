"""Columns of any type as ids, counts, flags and text. What cannot be read is null."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from numbers import Integral, Real
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from chimein.events.schema import TIME, micros

EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits of a number, and a float little more."""

NESTED = (dict, list, tuple, set, frozenset, np.ndarray)

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # Polars alone would leave \x1c to \x1f.
_SURROGATE = re.compile("[\ud800-\udfff]")
_NATIVE = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
NULL_WORDS = ["", "null", "none", "na", "n/a", "nan", "\\n"]
NO_WORDS = ["0", "0.0", "false", "f", "no", "n"]


def series_of(values: Sequence[object]) -> pl.Series:
    """Python values as one column: in their own type if they share a simple one, and otherwise as text."""
    native = _native(values)
    return pl.Series([spelled(value) for value in values], dtype=pl.String) if native is None else native


def column_of(values: Sequence[object]) -> pl.Series:
    """Like `series_of`, but values of several types stay as they are, for `by_type`."""
    native = _native(values)
    if native is None:
        values = list(map(simple, values))
        native = _native(values)
    return pl.Series(values, dtype=pl.Object) if native is None else native


def by_type(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert the values of each type apart, so that none is read differently for its neighbours."""
    if column.dtype != pl.Object:
        return convert(column)
    values, rows_of = column.to_list(), dict[object, list[int]]()
    for row, value in enumerate(values):
        kind = type(value)
        apart = value.utcoffset() is None if kind is datetime else kind is int and abs(value) >= 2**63
        rows_of.setdefault((kind, apart), []).append(row)
    parts = [convert(_of_one_type([values[row] for row in rows])) for rows in rows_of.values()]
    if not parts:
        return convert(pl.Series(dtype=pl.String))
    return pl.concat(parts).gather(np.argsort(np.concatenate(list(rows_of.values()))))


def simple(value: Any) -> object:
    """`value` as None, a bool, an int, a float, a datetime or text, unless it is nested."""
    if isinstance(value, np.ndarray):  # It may have no dimension, and then cannot be iterated.
        return simple(value.tolist())
    if value is None or isinstance(value, NESTED):
        return value
    if isinstance(value, str):
        return encodable(str.__str__(value))  # An enum of strings would give its name.
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, pl.Series | range) or getattr(value, "ndim", 0) == 1:  # pandas' arrays too.
        return list(value)
    if (value != value) is not False and (value == value) is not np.True_:  # NaN, NaT and pandas' NA.
        return None
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return encodable(str(value))


def encodable(text: str) -> str:
    """`text` without the half of an emoji that is left when a text is cut, and which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def clean_id(text: str) -> str:
    """The rule of ids for one string. `as_ids` has it for a column."""
    return encodable(text).replace("\0", "\ufffd").strip()


def spelled(value: object) -> str | None:
    """A value as text. A float too large to be exact shows it by its exponent; a nested value is null."""
    if value is None or isinstance(value, NESTED):
        return None
    if isinstance(value, float):
        if math.isnan(value):
            return None
        if abs(value) >= EXACT_BELOW:
            return np.format_float_scientific(value)
        return str(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else encodable(str(value))


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return pl.Series([spelled(value) for value in column], dtype=pl.String)
    return column.cast(pl.String)


def as_words(column: pl.Series) -> pl.Series:
    """Text to compare with known words."""
    return as_text(column).str.strip_chars().str.to_lowercase()


def as_ids(column: pl.Series) -> pl.Series:
    """Opaque strings with no space around them and no NUL. An empty one is null, as is an inexact float."""
    if column.dtype.is_float():
        column = nulled(column, column.abs() >= EXACT_BELOW)
    if column.dtype.is_numeric():
        return as_text(column)
    ids = as_text(column)
    # Most ids are visible ASCII, which is quicker to see than to strip. Bytes past ASCII are negative.
    if np.frombuffer(ids.str.join("").item().encode(), np.int8).min(initial=127) <= ord(" "):
        ids = ids.str.strip_chars(SPACES)
        if ids.str.contains("\0", literal=True).any():
            ids = ids.str.replace_all("\0", "\ufffd", literal=True)
    return nulled(ids, ids.str.len_bytes() == 0)


def nulled(column: pl.Series, where: pl.Series) -> pl.Series:
    """`column` with a null wherever `where` is true."""
    return column.set(where.fill_null(False), None) if where.any() else column


def blanked(column: pl.Series, blanks: list[str]) -> pl.Series:
    """`column` with a null for each of `blanks`."""
    return nulled(column, column.is_in(blanks))


def as_counts(column: pl.Series) -> pl.Series:
    """Whole numbers, with or without marks between the thousands."""
    if column.dtype.is_temporal():
        return pl.Series(dtype=pl.Int64).clear(len(column))
    counts = column.cast(pl.Int64, strict=False)
    if column.dtype != pl.String or counts.null_count() == column.null_count():
        return counts
    cell = pl.first().str.normalize("NFKC").str.strip_chars()
    grouped = cell.str.contains(r"^-?\d{1,3}(?:[,.' ]\d{3})+$")
    digits = pl.when(grouped).then(cell.str.replace_all("[,.' ]", "")).otherwise(cell)
    whole = pl.coalesce(
        digits.cast(pl.Int64, strict=False),
        digits.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False),
    )
    counts = column.to_frame().select(whole).to_series()
    rest = (counts.is_null() & column.is_not_null()).arg_true()
    return counts.scatter(rest, pl.Series(map(_count, column.gather(rest)), dtype=pl.Int64))


def as_flags(column: pl.Series) -> pl.Series:
    """True for anything but a way of saying no or nothing, so a time of deletion counts as "deleted"."""
    if column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None) != 0
    return ~blanked(as_words(column), NULL_WORDS).is_in(NO_WORDS)


def _count(text: str) -> int | None:
    """Python also reads the digits of other scripts, and 1_000."""
    with suppress(ValueError):
        if abs(count := int(text)) < 2**63:
            return count
    return None


def _native(values: Sequence[object]) -> pl.Series | None:
    if not values or (values[0] is None and set(map(type, values)) == {NoneType}):
        return pl.Series().clear(len(values))
    kind = type(next(value for value in values if value is not None))
    if kind is str or (kind in _NATIVE and set(map(type, values)) <= {kind, NoneType}):
        with suppress(OverflowError, TypeError, ValueError):  # Past 64 bits, not all text, half an emoji.
            return pl.Series(values, dtype=_NATIVE[kind])
    return None


def _of_one_type(values: list[Any]) -> pl.Series:
    if not isinstance(values[0], datetime):
        return series_of(values)
    if values[0].utcoffset() is None:
        return pl.Series([time.replace(tzinfo=None) for time in values], dtype=pl.Datetime("us"))
    return pl.Series([micros(time) for time in values]).cast(TIME)
