"""Rows of text cells with a header somewhere near the top, as spreadsheets and people make them."""

from collections.abc import Iterable, Sequence
from operator import itemgetter

import polars as pl

from chimein.readers.base import BATCH_ROWS
from chimein.readers.intake import Intake
from chimein.readers.tables import from_columns
from chimein.readers.values import blanked
from chimein.writing import unguarded

HEADER_WITHIN = 50

Row = list[str]


def likeliest_header(rows: Sequence[Row], intake: Intake) -> tuple[int, int]:
    """How many roles the best of `rows` names, and its position."""
    scores = [intake.table.resemblance(row[:1000], intake.options.columns) for row in rows] or [0]
    return max(scores), scores.index(max(scores))


def from_grid(header: Row, rows: Iterable[Row], intake: Intake) -> pl.DataFrame:
    """The table under `header`. `rows` keeps `intake.at` up to date."""
    names = [name.strip() for name in header]
    roles = intake.table.match(names, intake.options.columns, intake.source)
    width, needed = len(header), 1 + max(roles[role] for role in intake.table.required)
    batches: list[pl.DataFrame] = []
    batch: list[Row] = []
    places: list[int] = []

    def flush() -> None:
        columns = (pl.Series(str(at), list(map(itemgetter(at), batch)), pl.String) for at in roles.values())
        batches.append(pl.DataFrame([*columns, pl.Series("place", places, pl.Int64)]))
        batch.clear()
        places.clear()

    for row in rows:
        if len(row) != width:
            if not "".join(row).strip():
                continue
            if len(row) < needed or "".join(row[width:]).strip():
                intake.bad(
                    f"it has {len(row)} cells and the header has {width}: check its quotes and separators"
                )
                continue
            row += [""] * (width - len(row))
        if row != header:  # Files that were joined end to end repeat it.
            batch.append(row)
            places.append(intake.at)
        if len(batch) == BATCH_ROWS:
            flush()
    flush()
    cell = pl.exclude("place")
    cells = (
        pl.concat(batches)
        .lazy()
        .with_columns(unguarded(cell.str.strip_chars()).replace("", None))
        .filter(pl.any_horizontal(cell.is_not_null()))
        .collect()
    )
    for role in intake.table.ids:
        if role in roles:
            cells = cells.with_columns(
                _ids(cells[str(roles[role])], nullable=role not in intake.table.filled)
            )
    return from_columns(names, lambda at: cells[str(at)], intake, cells["place"])


def _ids(cells: pl.Series, nullable: bool) -> pl.Series:
    """Undo what databases do to a missing id, and pandas to a column of numbers that has one."""
    cells = blanked(cells, ["NULL", "\\N"]) if nullable else cells
    return cells.str.strip_suffix(".0") if cells.str.contains(r"^-?\d{1,15}\.0$").all() else cells
