"""Tables with named columns: data frames, lists of dicts, and what the files of tables share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from chimein.errors import InputError, require
from chimein.events.parsing.columns import PRIVACY_COLUMNS, plain_name
from chimein.events.parsing.markup import text_of
from chimein.events.parsing.values import as_flags, as_text, series_of
from chimein.readers.intake import DELETED, HIDDEN, PRIVATE, UNLISTED, Intake

DATA_EXPLORER_ROWS = 10_000

_MARKED_BY = {
    DELETED: ("deleted", "deleted_at", "user_deleted", "removed"),
    HIDDEN: ("hidden",),
    PRIVATE: ("private", "protected", "whisper", "read_restricted"),
}


def from_columns(
    names: Sequence[str], column: Callable[[int], pl.Series], intake: Intake, places: pl.Series | None = None
) -> pl.DataFrame:
    """The typed, public rows of a table. `column` is asked only for the positions that play a role."""
    roles = intake.table.match(names, intake.options.columns, intake.source)
    cells = pl.DataFrame({role: column(at) for role, at in roles.items()})
    for role, kind in cells.schema.items():
        if kind in (pl.Categorical, pl.Enum):
            cells = cells.with_columns(cells[role].cast(pl.String))
        elif kind.is_nested() or kind == pl.Object:
            raise InputError(
                f"{intake.source}: the column {names[roles[role]]!r} holds lists or objects: flatten it, "
                f"or give {role} another with --column {role}=NAME"
            )
    played_by = {role: plain_name(names[at]) for role, at in roles.items()}
    if "time_of_day" in cells and (
        played_by["created_at"] == "date" or "time_of_day" in intake.options.columns
    ):
        day = pl.col("created_at").cast(pl.String).str.strip_suffix(" 00:00:00")
        cells = cells.with_columns(pl.concat_str(day, "time_of_day", separator=" ", ignore_nulls=True))
    if played_by.get("text") == "cooked":  # Discourse's name for a post as HTML.
        cells = cells.with_columns(text=series_of([text_of(html or "") for html in as_text(cells["text"])]))
        if len(cells) == DATA_EXPLORER_ROWS:
            intake.note(
                f"{intake.source} has 10,000 rows, which is where Data Explorer stops: is there a next page?"
            )
    if PRIVACY_COLUMNS.keys() & roles.keys():
        places = pl.int_range(1, len(cells) + 1, eager=True) if places is None else places
        cells, places = _public(
            cells, places, intake, discourse=played_by.get("conversation_id") == "topicid"
        )
    return intake.typed(cells, places)


def from_memory(source: Any, intake: Intake) -> pl.DataFrame:
    """A Polars or pandas frame, a list of dicts, or a dict of columns."""
    intake.unit = "row"
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return from_columns(source.columns, source.to_series, intake)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = source.reset_index() if source.index.name not in (None, *source.columns) else source
        return from_columns(list(map(str, frame.columns)), lambda at: _from_pandas(frame.iloc[:, at]), intake)
    if isinstance(source, Mapping):
        columns = list(source.values())
        lengths = {
            len(each) if isinstance(each, list | tuple | np.ndarray | pl.Series) else -1 for each in columns
        }
        require(
            len(lengths) == 1 and -1 not in lengths,
            "a dict needs columns of one length; put one row in a list",
        )
        return from_columns(list(map(str, source)), lambda at: _column(list(columns[at])), intake)
    require(
        isinstance(source, list) and all(isinstance(row, Mapping) for row in source),
        f"{intake.table.rows} come from paths, data frames or lists of dicts, not {type(source).__name__}",
    )
    return from_dicts(source, intake)


def from_dicts(
    rows: Sequence[Mapping[str, Any]],
    intake: Intake,
    places: pl.Series | None = None,
    known: Iterable[str] = (),
) -> pl.DataFrame:
    """Rows that may each leave out some keys, and all leave out those `known` from earlier rows."""
    if not rows:
        return intake.table.schema.to_frame()
    keys = list(dict.fromkeys(chain(known, *rows)))
    return from_columns(
        list(map(str, keys)), lambda at: _column([row.get(keys[at]) for row in rows]), intake, places
    )


def _column(values: list[Any]) -> pl.Series:
    nested = {dict, list} & set(map(type, values))
    return pl.Series(values, dtype=pl.Object) if nested else series_of(values)


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow, so it gets only the columns that pyarrow holds already."""
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if getattr(column.dtype, "tz", None) is not None:
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return pl.Series(column.to_numpy("datetime64[us]" if column.dtype.kind == "M" else None))
    return _column(column.astype(object).where(column.notna(), None).tolist())


def _public(
    cells: pl.DataFrame, places: pl.Series, intake: Intake, discourse: bool
) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that no column marks as deleted, hidden or private."""

    def word(role: str) -> pl.Series:
        return as_text(cells[role]).str.strip_chars().str.to_lowercase()

    marks = [
        (reason, as_flags(cells[role]))
        for reason, roles in _MARKED_BY.items()
        for role in roles
        if role in cells
    ]
    marks += [(PRIVATE, ~as_flags(cells[role])) for role in ("public", "visible") if role in cells]
    if "visibility" in cells:
        marks.append((PRIVATE, ~word("visibility").is_in(["public", "unlisted"])))
        if "unlisted" not in intake.options.include:
            marks.append((UNLISTED, word("visibility") == "unlisted"))
    if "archetype" in cells:
        marks.append((PRIVATE, word("archetype") == "private_message"))
    if "post_type" in cells:
        marks.append((PRIVATE, word("post_type").is_in(["whisper", "4"] if discourse else ["whisper"])))
    keep = pl.repeat(True, len(cells), eager=True)
    for reason, marked in marks:
        if (out := marked.fill_null(False) & keep).any():
            intake.skip(reason, int(out.sum()), places.filter(out)[0])
            for post_id in as_text(cells["post_id"].filter(out)).drop_nulls():
                intake.bar(reason, "post_id", post_id)
            keep &= ~out
    return cells.filter(keep), places.filter(keep)
