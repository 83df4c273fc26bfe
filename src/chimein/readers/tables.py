"""Tables with named columns, through the parser: rows that it cannot read are skipped and counted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from chimein.errors import InputError, require
from chimein.events.parsing.columns import PRIVACY_COLUMNS, plain_name
from chimein.events.parsing.frames import NamedColumns, dict_columns, frame_columns, is_frame
from chimein.events.parsing.tables import Cells, cells_by_role, typed
from chimein.events.parsing.values import as_text, by_type, column_of
from chimein.events.schema import conform
from chimein.readers.state import PROVENANCE, ReadState
from chimein.readers.tally import ReadTally

DATA_EXPLORER_ROWS = 10_000

_ROUNDED = r"^-?\d(?:[.,]\d+)?[eE]\+\d+$|^\d{16,}\.0$"
_ZERO_TIME = -62_135_510_400_000_000  # The day after 0001-01-01, which Go and .NET write for no time.


def roles_of(names: Sequence[str], state: ReadState) -> dict[str, int]:
    """The position of each role. A table that may be of marks or edits needs only ids, until it is read."""
    layout, chosen, source = state.layout, state.options.columns, state.tally.source
    roles = layout.match(names, chosen, source, required=())
    if "post_id" in roles and roles.keys() & {"edited_at", *PRIVACY_COLUMNS}:
        return roles
    return layout.match(names, chosen, source)


def from_columns(columns: NamedColumns, state: ReadState, places: pl.Series | None = None) -> pl.DataFrame:
    """The good rows of a table. `places` has the line or row that each is from."""
    source, roles = state.tally.source, roles_of(columns.names, state)
    cells = cells_by_role(columns, roles, state.options, source)
    if not roles.keys() >= set(state.layout.required) and not _only_changes(cells):
        state.layout.match(columns.names, state.options.columns, source)  # It says what is missing.
    cooked = "text" in roles and plain_name(columns.names[roles["text"]]) == "cooked"
    if cooked and len(cells["text"]) == DATA_EXPLORER_ROWS:
        state.tally.note(
            f"{source} has 10,000 rows, which is where Data Explorer stops: is there a next page?"
        )
    return good_rows(cells, state, places)


def from_memory(source: Any, state: ReadState) -> pl.DataFrame:
    """A Polars or pandas frame, a list of dicts, or a dict of columns."""
    state.tally.unit = "row"
    if is_frame(source):
        return from_columns(frame_columns(source), state)
    if isinstance(source, Mapping):
        columns = list(source.values())
        lengths = {
            len(each) if isinstance(each, list | tuple | np.ndarray | pl.Series) else -1 for each in columns
        }
        require(
            len(lengths) == 1 and -1 not in lengths,
            "a dict needs columns of one length; put one row in a list",
        )
        return from_columns(
            NamedColumns(list(map(str, source)), lambda at: column_of(list(columns[at]))), state
        )
    require(
        isinstance(source, list) and all(isinstance(row, Mapping) for row in source),
        f"{state.layout.rows} come from paths, data frames or lists of dicts, not {type(source).__name__}",
    )
    return from_columns(dict_columns(source), state) if source else state.joined([])


def good_rows(cells: Cells, state: ReadState, places: pl.Series | None = None) -> pl.DataFrame:
    """The rows of `cells` that can be read, in the layout's schema and with their `PROVENANCE`."""
    layout, tally = state.layout, state.tally
    for role in layout.ids:
        if role in cells:
            _refuse_rounded(cells[role], role, tally.source)
    table, unread = typed(cells, layout, state.options, tally.source)
    places = pl.int_range(1, len(table) + 1, eager=True) if places is None else places
    about = {role: cells[role] for role in PROVENANCE if role in cells} | {"place": places}
    table = table.hstack(conform(pl.DataFrame(about), PROVENANCE))

    bad = np.zeros(len(table), bool)
    for role in layout.keys:
        for row in table[role].is_null().arg_true():
            if not bad[row] and (reason := table["reason"][row]):
                tally.skip(reason, at=places[row])
            elif not bad[row]:
                tally.bad(f"{role} is empty", places[row])
            bad[row] = True
    if "created_at" in table and "created_at" in cells:
        untimed = (table["created_at"].to_physical() < _ZERO_TIME) & table["reason"].is_null()
        rows = np.union1d(untimed.arg_true(), unread.pop("created_at", np.zeros(0, np.uint32)))
        _report_times(cells["created_at"], rows[~bad[rows]].tolist(), places, tally)
        bad[rows] = True
    for role, lost in unread.items():
        cell = _shown(cells[role], lost[0])
        tally.note(f"{tally.source}: {role} such as {cell!r} could not be read and is empty")
    table = table.filter(~bad) if bad.any() else table
    return table.with_columns(origin=pl.lit(tally.keep(len(table)), pl.UInt32))


def _only_changes(cells: Cells) -> bool:
    """Whether every row is a mark or, in a table with no time of posting, an edit."""
    changes = pl.repeat(False, len(cells["post_id"]), eager=True)
    if "reason" in cells:
        changes |= cells["reason"].is_not_null()
    if "edited_at" in cells and "created_at" not in cells:
        changes |= cells["edited_at"].is_not_null()
    return len(changes) > 0 and changes.all()


def _refuse_rounded(column: pl.Series, role: str, source: str) -> None:
    """Ids that have been through a float are refused, since different ones now look alike."""
    if column.dtype.is_integer() or not column.count():
        return
    ids = by_type(column, as_text)
    if not (ids.str.contains("+", literal=True).any() or ids.str.ends_with(".0").any()):  # Much quicker.
        return
    if (rounded := ids.str.contains(_ROUNDED)).any():
        raise InputError(
            f"{source}: {role} {ids.filter(rounded)[0]} was rounded by a spreadsheet or a float column, "
            "and its digits are lost: export it again with ids as text"
        )


def _report_times(cells: pl.Series, rows: list[int], places: pl.Series, tally: ReadTally) -> None:
    advice = "write it like 2024-01-31 12:00 or give its pattern with --dates"
    for number, row in enumerate(rows[:3], 1):  # The last that is shown stands for the rest.
        count = len(rows) - 2 if number == 3 else 1
        tally.bad(f"created_at {_shown(cells, row)!r} is not a time: {advice}", places[row], count)


def _shown(cells: pl.Series, row: int) -> str:
    cell = cells.slice(row, 1)
    timed = cell.dtype.is_temporal() or cell.dtype.is_nested()  # Python does not have every year.
    return str((cell.to_physical() if timed else cell).to_list()[0])[:40]
