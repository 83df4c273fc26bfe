"""Times as people and programs write them, in UTC. What cannot be read is null, never a guess."""

from contextlib import suppress
from datetime import datetime
from math import inf

import polars as pl

from chimein.errors import InputError
from chimein.events.parsing.columns import CellError
from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.values import SPACES, by_type, column_of, nulled
from chimein.events.schema import TIME

UNITS = ((1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (inf, 1e-3))
"""Below each size, the microseconds in one unit of a number since 1970. After 1973, only one unit fits."""

_EARLIEST, _LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999  # What Python's datetime holds, in µs.
_SPREADSHEET_1970 = 25_569
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
# RFC 5322's names, and others that mean one thing only.
_ZONE_HOURS = {
    **dict.fromkeys(("z", "ut", "utc", "gmt", "wet"), 0),
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
    "cet": 1,
    "met": 1,
    "cest": 2,
    "mest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "aest": 10,
    "aedt": 11,
}
_NOISE = r"\(.*\)|\[.*\]|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|\bat\b|\bof\b"
_CLOCK = (
    r"(?:t|\b)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\b\.?)?\s*(?<zone>[a-z]{1,4}\b)?"
    r"\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?\b)?"
)
_DATE = r"^\W*(?<a>\d+|[a-z]+)(?:st|nd|rd|th)?(?<mark>\W)\W*(?<b>\d+|[a-z]+)(?:st|nd|rd|th)?\W+(?<c>\d+)\W*$"


def as_times(column: pl.Series, options: TableOptions, source: str) -> pl.Series:
    kind = column.dtype
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        times = column.dt.convert_time_zone("UTC").cast(TIME)
    elif kind in (pl.Datetime, pl.Date):
        times = _from_local(column, options)
    elif kind.is_numeric():
        times = _from_numbers(column, options)
    else:
        times = _from_text(column.cast(pl.String).str.strip_chars(SPACES), options, source)
    return nulled(times, ~times.to_physical().is_between(_EARLIEST, _LATEST))


def _from_local(times: pl.Series, options: TableOptions) -> pl.Series:
    zoned = times.cast(pl.Datetime("us")).dt.replace_time_zone(
        options.timezone or "UTC", ambiguous="earliest", non_existent="null"
    )
    return zoned.dt.convert_time_zone("UTC")


def _from_numbers(numbers: pl.Series, options: TableOptions) -> pl.Series:
    """Seconds since 1970, or milli-, micro- or nanoseconds."""
    value = numbers.cast(pl.Float64)
    if options.dates == "spreadsheet":
        seconds = ((value - _SPREADSHEET_1970) * 86_400).round()
        return _from_local((seconds * 1e6).cast(pl.Int64, strict=False), options)
    scale = pl.coalesce(pl.when(pl.first().abs() < below).then(unit) for below, unit in UNITS)
    micros = value.to_frame().select((pl.first() * scale).round().cast(pl.Int64, strict=False))
    return micros.to_series().cast(TIME)


def _from_text(cells: pl.Series, options: TableOptions, source: str) -> pl.Series:
    if options.dates and "%" in options.dates:
        try:
            times = cells.str.to_datetime(options.dates, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--dates {options.dates}: {str(error).splitlines()[0]}") from None
        return as_times(times, options, source)
    times = cells.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    for parse in (_from_digits, _from_iso, _from_words, _from_rare_iso):
        unread = (times.is_null() & cells.is_not_null()).arg_true()
        if len(unread):
            times = times.scatter(unread, parse(cells.gather(unread), options, source))
    return times


def _from_digits(cells: pl.Series, options: TableOptions, source: str) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    times = _from_numbers(numbers, options)
    if options.dates is not None or not numbers.count():
        return times
    if numbers.is_between(30_000, 60_000).all():
        cell = cells.filter(numbers.is_not_null())[0]
        raise CellError(
            f"{source}: the time {cell} could be a spreadsheet's count of days, or seconds: "
            "give --dates spreadsheet or --dates seconds",
            cell,
        )
    for pattern, scale in (("%Y%m%d", 1e4), ("%Y%m%d%H%M%S", 1e10)):
        dates = numbers.is_between(1900 * scale, 2100 * scale) & ~cells.str.contains(".", literal=True)
        # A count of seconds that starts at 0 passes through numbers that look like days.
        if dates.any() and (scale > 1e4 or dates.filter(numbers < 1e8).all()):
            spelled = cells.filter(dates).str.to_datetime(pattern, strict=False)
            times = times.scatter(dates.arg_true(), _from_local(spelled, options))
    return times


def _from_iso(cells: pl.Series, options: TableOptions, _source: str) -> pl.Series:
    """The commonest spelling without a zone. `_from_words` reads it too, many times slower."""
    spaced = cells.str.replace("T", " ", literal=True).set(cells.str.slice(4, 1) != "-", None)
    return _from_local(spaced.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False), options)


def _from_words(cells: pl.Series, options: TableOptions, source: str) -> pl.Series:
    """A date in three parts, with a time of day and a zone anywhere around it."""
    cell = pl.col("cell").str.normalize("NFKC").str.to_lowercase().str.replace_all(_NOISE, " ")
    parts = cells.to_frame("cell").select(
        "cell",
        cell.str.extract_groups(_CLOCK).struct.unnest(),
        cell.str.replace(_CLOCK, " ").str.extract_groups(_DATE).struct.unnest(),
    )
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains(r"^\d{4}$")
    month_first = _month(a).is_not_null()
    if not _day_comes_first(parts.filter(~year_first), options, source):
        month_first |= _month(b).is_null()
    year = pl.when(year_first).then(a).when(c.str.len_chars().is_in([2, 4])).then(c).cast(int, strict=False)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    hour = pl.col("hour").cast(int, strict=False).fill_null(0)
    century = pl.when(year_first | (year >= 100)).then(0).when(year < 69).then(2000).otherwise(1900)
    spelled = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        (year + century).cast(pl.String).str.zfill(4),
        pl.coalesce(_month(month), month),
        pl.when(year_first).then(c).when(month_first).then(b).otherwise(a),
        pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p")),
        *(pl.col(name).fill_null("00") for name in ("minute", "second", "fraction")),
    )
    local = parts.select(spelled.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False))
    hours, minutes = (pl.col(name).cast(int, strict=False) for name in ("hours", "minutes"))
    east = pl.coalesce(
        pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * hours + minutes.fill_null(0)),
        60 * pl.col("zone").replace_strict(_ZONE_HOURS, default=None),
    )
    zoned = pl.lit(local.to_series().cast(TIME)) - pl.duration(minutes=east)
    zoneless = pl.col("zone").is_null() & pl.col("sign").is_null()
    return parts.select(pl.when(zoneless).then(_from_local(local.to_series(), options)).otherwise(zoned))[
        :, 0
    ]


def _from_rare_iso(cells: pl.Series, options: TableOptions, source: str) -> pl.Series:
    """The rest of ISO 8601, such as 20240315T1305 and 2024-W11-5."""

    def parsed(cell: str) -> datetime | None:
        with suppress(ValueError):
            return None if cell.isdigit() else datetime.fromisoformat(cell)
        return None

    times = column_of(list(map(parsed, cells)))
    return by_type(times, lambda part: as_times(part, options, source))


def _month(word: pl.Expr) -> pl.Expr:
    numbers = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    return word.str.head(3).replace_strict(numbers, default=None)


def _day_comes_first(parts: pl.DataFrame, options: TableOptions, source: str) -> bool:
    """The order of dates such as 03/04/2024, which any day above 12 in the column gives away."""
    if options.dates in ("day-first", "month-first"):
        return options.dates == "day-first"
    dates = parts.select("cell", "mark", pl.col("a", "b").cast(int, strict=False)).drop_nulls()
    day_first, month_first = (dates["a"] > 12).any(), (dates["b"] > 12).any()
    if day_first != month_first:
        return day_first
    unclear = dates.filter(pl.col("a") != pl.col("b"), pl.col("mark") != ".")  # Dots mean day first.
    if len(unclear):
        raise CellError(
            f"{source}: the date {unclear['cell'][0]!r} could have its day or its month first: "
            "give --dates day-first or --dates month-first",
            unclear["cell"][0],
        )
    return True
