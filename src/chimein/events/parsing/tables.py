"""The parser: named columns of any type become a table of posts or of follows."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import polars as pl

from chimein.errors import InputError
from chimein.events.parsing import values
from chimein.events.parsing.columns import CellError, Layout, plain_name
from chimein.events.parsing.frames import NamedColumns
from chimein.events.parsing.lenient import LENIENT, read_leniently
from chimein.events.parsing.markup import text_of
from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.privacy import privacy_of
from chimein.events.parsing.times import as_times
from chimein.events.parsing.values import as_flags, as_text, by_type
from chimein.events.schema import TIME, conform

Cells = dict[str, pl.Series]
"""A column for each role, with values as the source spells them."""


class TypedTable(NamedTuple):
    table: pl.DataFrame
    """Every row, in the layout's schema."""
    unread: dict[str, pl.Series]
    """For each role that has any, the rows whose value could not be read and is null."""


def cells_by_role(
    columns: NamedColumns, roles: Mapping[str, int], options: TableOptions, source: str
) -> Cells:
    """The columns that play `roles`. Privacy columns become "public", and the "reason" why a row is not."""
    cells = {role: _flat(columns.at(at), role, columns.names[at], source) for role, at in roles.items()}
    played_by = {role: plain_name(columns.names[at]) for role, at in roles.items()}
    if "time_of_day" in cells and (played_by.get("created_at") == "date" or "time_of_day" in options.columns):
        day = by_type(cells["created_at"], as_text).str.replace(r" 00:00:00(?:\.0+)?$", "")
        both = pl.concat_str(day, by_type(cells["time_of_day"], as_text), separator=" ", ignore_nulls=True)
        cells["created_at"] = pl.select(both).to_series()
    if played_by.get("text") == "cooked":  # Discourse's name for a post as HTML.
        cells["text"] = values.series_of([html and text_of(html) for html in by_type(cells["text"], as_text)])
    if privacy := privacy_of(cells, options, discourse=played_by.get("conversation_id") == "topicid"):
        cells["public"], cells["reason"] = privacy
    return cells


def typed(cells: Cells, layout: Layout, options: TableOptions, source: str) -> TypedTable:
    """Give each column its type. A marked row needs only its id, so its other values may be anything."""
    height = len(next(iter(cells.values())))
    marked = cells["public"].cast(pl.Boolean).eq_missing(False) if "public" in cells else None
    columns, unread = [], dict[str, pl.Series]()
    for role, column in cells.items():
        if role not in layout.schema or not column.count():
            continue
        if role in LENIENT:
            converted, lost = read_leniently(column, role)
            columns.append(converted.alias(role))
            unread |= {role: lost} if len(lost) else {}
            continue
        convert = partial(_converted, role=role, layout=layout, options=options, source=source)
        spared = marked if marked is not None and role != "post_id" and marked.any() else None
        try:
            converted = by_type(column, convert)
        except CellError:
            if spared is None:
                raise
            converted = by_type(column.clear(height) if spared.all() else _without(column, spared), convert)
        columns.append(converted.alias(role))
        if converted.null_count() > column.null_count():
            lost = converted.is_null() & by_type(column, partial(_says_something, role=role, layout=layout))
            if (lost := lost if spared is None else lost & ~spared).any():
                unread[role] = lost.arg_true()
    return TypedTable(conform(pl.DataFrame(columns, height=height), layout.schema), unread)


def _converted(column: pl.Series, role: str, layout: Layout, options: TableOptions, source: str) -> pl.Series:
    kind = layout.schema[role]
    try:
        if role in layout.ids or role in layout.names:
            return values.as_ids(column)
        if kind == TIME:
            return as_times(column, options, source)
        if kind == pl.Int64:
            return values.as_counts(column)
        return as_flags(column) if kind == pl.Boolean else as_text(column)
    except CellError as error:
        error.role = role
        raise
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{source}: {role} cannot be read from {column.dtype} values: save it as text"
        ) from error


def _says_something(column: pl.Series, role: str, layout: Layout) -> pl.Series:
    """Exports write "n/a" or false for a count or an edit that there is not."""
    if layout.schema[role] == pl.String and not column.dtype.is_float():
        return pl.repeat(False, len(column), eager=True)
    if column.dtype.is_temporal():
        return column.is_not_null()
    flags = as_flags(column)
    return flags.is_not_null() if role == "created_at" else flags.fill_null(False)


def _without(column: pl.Series, rows: pl.Series) -> pl.Series:
    return values.column_of([None if out else cell for cell, out in zip(column, rows, strict=True)])


def _flat(column: pl.Series, role: str, name: str, source: str) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if role not in LENIENT and (column.dtype == pl.Object or column.dtype.is_nested()):
        column = values.column_of(cells := column.to_list())
        if (nested := next((cell for cell in cells if isinstance(cell, values.NESTED)), None)) is not None:
            raise CellError(
                f"{source}: the column {name!r} holds lists or objects: flatten it, "
                f"or give {role} another with --column {role}=NAME",
                next(row for row, cell in enumerate(cells) if cell is nested),
                role,
            )
    return column
