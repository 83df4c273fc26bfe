"""Rows of text cells with a header somewhere near the top, as spreadsheets and people make them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter

import polars as pl

from chimein.events.parsing.frames import NamedColumns
from chimein.events.parsing.lenient import LENIENT
from chimein.events.parsing.values import blanked
from chimein.readers.base import BATCH_ROWS
from chimein.readers.state import ReadState
from chimein.readers.tables import from_columns, roles_of
from chimein.writing import unguarded

HEADER_WITHIN = 50

Row = list[str]


def likeliest_header(rows: Sequence[Row], state: ReadState) -> tuple[int, int]:
    """How many roles the best of `rows` names, and its position."""
    scores = [state.layout.resemblance(row[:1000], state.options.columns) for row in rows] or [0]
    return max(scores), scores.index(max(scores))


def roles_in(header: Row, state: ReadState) -> dict[str, int]:
    return roles_of([name.strip() for name in header], state)


def cells_of(header: Row, rows: Iterable[Row], state: ReadState) -> pl.DataFrame:
    """A column for each role, and each row's "place", which `rows` keeps in `tally.at`."""
    roles = roles_in(header, state)
    width, needed = len(header), 1 + max(roles.get(role, 0) for role in state.layout.required)

    def placed() -> Iterator[tuple[int, Row]]:
        for row in rows:
            if len(row) == width:
                yield state.tally.at, row
            elif len(row) >= needed and not "".join(row[width:]).strip():
                yield state.tally.at, row + [""] * (width - len(row))
            elif "".join(row).strip():
                state.tally.bad(
                    f"it has {len(row)} cells and the header {width}: check its quotes and separators"
                )

    schema = dict.fromkeys(roles, pl.String) | {"place": pl.Int64}
    pick = itemgetter(*roles.values())  # There are two roles or more, so it gives a tuple.
    picked = ((*pick(row), place) for place, row in placed())
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(picked, BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(batches)


def from_cells(header: Row, cells: pl.DataFrame, state: ReadState) -> pl.DataFrame:
    """The good rows of what `cells_of` gives."""
    roles = roles_in(header, state)
    cells = cells.with_columns(_tidy(cells[role]) for role in roles)
    empty = pl.all_horizontal(pl.col(role).is_null() for role in roles if role not in LENIENT)
    # Files that were joined end to end repeat their header.
    repeat = pl.all_horizontal(pl.col(role).eq_missing(header[at].strip()) for role, at in roles.items())
    cells = cells.filter(~empty & ~repeat)
    ids = [role for role in (*state.layout.ids, "links") if role in roles]
    cells = cells.with_columns(_ids(cells[role], nullable=role not in state.layout.keys) for role in ids)
    role_at = {at: role for role, at in roles.items()}
    return from_columns(
        NamedColumns([name.strip() for name in header], lambda at: cells[role_at[at]]), state, cells["place"]
    )


def _tidy(cells: pl.Series) -> pl.Series:
    """Few cells need it, and working on all would copy every text."""
    cells = cells.rechunk()
    rough = cells.str.contains(r"^[\s']") | cells.str.contains(r"\s$")
    if rough.any():
        cells = cells.scatter(rough.arg_true(), unguarded(cells.filter(rough).str.strip_chars()))
    return blanked(cells, [""])


def _ids(cells: pl.Series, nullable: bool) -> pl.Series:
    """Undo what databases do to a missing id, and pandas to a column of numbers that has one."""
    cells = blanked(cells, ["NULL", "\\N"]) if nullable else cells
    return cells.str.strip_suffix(".0") if cells.str.contains(r"^-?\d{1,15}\.0$").all() else cells
