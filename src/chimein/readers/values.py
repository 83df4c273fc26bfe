"""Columns of any type as ids, counts, flags and text."""

import math
from collections.abc import Sequence
from contextlib import suppress
from types import NoneType

import numpy as np
import polars as pl

from chimein.errors import InputError
from chimein.events.schema import DELETED_AUTHOR

EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits of a number, and a float little more."""

_ROUNDED = r"^-?\d(?:[.,]\d+)?[eE]\+\d+$|^\d{16,}\.0$"
_NATIVE = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
_NO = ["", "0", "0.0", "false", "f", "no", "n", "null", "none", "na", "n/a", "nan", "\\n"]


def series_of(values: Sequence[object]) -> pl.Series:
    """Python values as one column: in their own type if they share a simple one, and otherwise as text."""
    if not values or (values[0] is None and values.count(None) == len(values)):
        return pl.Series().clear(len(values))
    kind = type(next(value for value in values if value is not None))
    if kind is str or (kind in _NATIVE and set(map(type, values)) <= {kind, NoneType}):
        with suppress(OverflowError, TypeError, UnicodeError):  # Past 64 bits, not all text, half an emoji.
            return pl.Series(values, dtype=_NATIVE[kind])
    return pl.Series([spelled(value) for value in values], dtype=pl.String)


def spelled(value: object) -> str | None:
    """A value as text. A float too large to be exact shows it by its exponent; a nested value is null."""
    if value is None or isinstance(value, dict | list):
        return None
    if isinstance(value, float):
        if math.isnan(value):
            return None
        if abs(value) >= EXACT_BELOW:
            return np.format_float_scientific(value)
        return str(value).removesuffix(".0")
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return pl.Series([spelled(value) for value in column], dtype=pl.String)
    return column.cast(pl.String)


def as_ids(column: pl.Series, role: str, source: str) -> pl.Series:
    """Opaque strings. Ids that have been through a float are refused, since different ones now look alike."""
    ids = as_text(column)
    rounded = ids.str.contains(_ROUNDED)
    if rounded.any():
        raise InputError(
            f"{source}: {role} {ids.filter(rounded)[0]} was rounded by a spreadsheet or a float column, "
            "and its digits are lost: export it again with ids as text"
        )
    return blanked(ids, ["", DELETED_AUTHOR] if role == "author" else [""])


def blanked(column: pl.Series, blanks: list[str]) -> pl.Series:
    """`column` with a null for each of `blanks`."""
    blank = column.is_in(blanks)
    return column.set(blank.fill_null(False), None) if blank.any() else column


def as_counts(column: pl.Series) -> pl.Series:
    """Whole numbers, with or without marks between the thousands; null for anything else."""
    if column.dtype == pl.String:
        cell = pl.first().str.normalize("NFKC").str.strip_chars()
        grouped = cell.str.contains(r"^-?\d{1,3}(?:[,.' ]\d{3})+$")
        digits = pl.when(grouped).then(cell.str.replace_all("[,.' ]", "")).otherwise(cell)
        column = column.to_frame().select(digits.cast(pl.Float64, strict=False)).to_series()
    return column.cast(pl.Int64, strict=False)


def as_flags(column: pl.Series) -> pl.Series:
    """True for anything but a way of saying no, so a time of deletion counts as "deleted"."""
    if column.dtype == pl.Boolean:
        return column
    return ~column.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_NO)
