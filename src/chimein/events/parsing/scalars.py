"""One id or one time, as an argument gives it, read as it would be in a post."""

from contextlib import suppress
from datetime import datetime

import polars as pl

from chimein.errors import InputError
from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.plain import NotPlainError, plain_id, plain_time
from chimein.events.parsing.times import as_times
from chimein.events.parsing.values import as_ids, by_type, column_of
from chimein.events.schema import TIME, micros, time_at

Time = datetime | str | float
"""A datetime (UTC if naive), text such as ISO 8601, or seconds, milli-, micro- or nanoseconds since 1970."""


def to_id(value: object, name: str = "the id") -> str:
    """An id as posts have it, so that 7, "7" and " 7" are one."""
    try:
        found = plain_id(value)
    except NotPlainError:
        found = by_type(column_of([value]), as_ids).item()
    if found is None:
        raise InputError(refusal(name, value, pl.String()))
    return found


def to_time(value: Time, name: str = "the time") -> datetime:
    """A time as posts have it, in UTC."""
    try:
        return plain_time(value)
    except NotPlainError:
        with suppress(InputError):
            times = by_type(column_of([value]), lambda part: as_times(part, TableOptions(), name))
            if times.count():
                return time_at(times.to_physical().item())
    raise InputError(refusal(name, value, TIME))


def to_seconds(value: Time, name: str = "the time") -> float:
    """A time as seconds since 1970."""
    return micros(to_time(value, name)) / 10**6


def refusal(name: str, value: object, kind: pl.DataType | None) -> str:
    """One line on a value that cannot be read as `kind`."""
    if kind == pl.String and (isinstance(value, str) or not column_of([value]).drop_nans().count()):
        return f"{name} is empty; give an id"
    wanted: dict[object, str] = {
        TIME: "a time such as 2024-03-01T12:00:00Z, or epoch seconds",
        pl.Int64(): "a whole number",
        pl.String(): "it as text",
    }
    shown = " ".join(f"{value!r:.60}".splitlines())
    return f"{name} is {shown}; give {wanted.get(kind, 'true or false')}"
