"""From files and data frames to a `Community`."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from chimein.community import Community
from chimein.errors import InputError, require
from chimein.events.parsing.columns import FOLLOWS_LAYOUT, POSTS_LAYOUT
from chimein.events.schema import COPIES, FOLLOWS, RECORDS
from chimein.events.threads import whole_in
from chimein.readers.combining import completed, merged_records, note_stray_links, without_undated
from chimein.readers.gathering import gather
from chimein.readers.options import Options
from chimein.readers.state import ReadState
from chimein.readers.tables import from_memory
from chimein.readers.tally import counted

Source = Any
"""A file, folder or glob, a Polars or pandas frame, a list of any of these, or a list of dicts."""


class BadRecordsWarning(UserWarning):
    """Some records could not be read. `Community.notes` says so too."""


def read(
    source: Source,
    follows: Source | None = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    timezone: str | None = None,
    channels: Collection[str] | None = None,
    include: Collection[str] | None = None,
    bots: Collection[str] | None = None,
    strict: bool = False,
) -> Community:
    """Read posts, and follows if there are any, leaving out what is private, hidden or deleted.

    Such posts stay in `Community.records` as tombstones, so that `observe` can withdraw them too.

    Args:
        source: Tables or a platform's export. A `Community` is passed through.
        follows: A table of `follower`, `followee` and, if known, `followed_at`.
        format: The files' format, where it is not recognised from their content.
        columns: The table's name for any of ours, as in `{"author": "login"}`; "" ignores a column.
        encoding: Of text files that are not UTF-8.
        dates: "day-first", "month-first", "seconds", "spreadsheet" or a strptime pattern.
        timezone: Of times that name none, if it is not UTC.
        channels: Keep only these subreddits, categories or lists.
        include: Public posts that are left out by default: "unlisted", "adult", "off-list".
        bots: Ids or names of authors that are programs.
        strict: Stop at a file's first bad record. A bad row in a data frame is always an error.
    """
    options = Options(
        format=format,
        columns=columns or {},
        encoding=encoding,
        dates=dates,
        timezone=timezone,
        channels=channels or (),
        include=include or (),
        bots=bots or (),
        strict=strict,
    )
    roles = [*POSTS_LAYOUT.synonyms, *FOLLOWS_LAYOUT.synonyms]
    for role in options.columns:
        require(
            role in roles, f"--column takes OURS=YOURS, and {role!r} is not one of ours: {', '.join(roles)}"
        )
    state = ReadState(POSTS_LAYOUT, options)
    if not isinstance(source, Community):
        return _community(_records(gather(source, state), state), follows, state)
    if follows is None and options == Options():
        return source
    state.follows += [source.follows] if follows is None else []
    state.simulated = source.simulated
    return _community(_reread(source.records, state), follows, state, source)


def posts_table(source: Source) -> pl.DataFrame:
    """The rows of `source` with the columns of `COPIES`, marks included: not threaded, merged or sorted."""
    state = ReadState(POSTS_LAYOUT, Options())
    rows = completed(gather(source, state), state)
    _warn(state.tally.losses(), stacklevel=3)
    return rows.select(*COPIES)


def read_tables(tables: Mapping[str, pl.DataFrame]) -> Community:
    """What `read` gives for some files, from the `posts_table` of each under its name."""
    state, frames = ReadState(POSTS_LAYOUT, Options()), []
    for name, table in tables.items():
        with state.tally.reading(name):
            frames.append(from_memory(table, state))
    return _community(_records(state.joined(frames), state), None, state)


def follows_table(source: Source) -> pl.DataFrame:
    """The rows of `source` with the columns of `FOLLOWS`."""
    return gather(source, ReadState(FOLLOWS_LAYOUT, Options(strict=True))).select(*FOLLOWS)


def no_posts(source: str, reasons: Sequence[str]) -> InputError:
    return InputError(
        f"{source or 'the source'} has no posts to read: {'; '.join(reasons) or 'there are no rows'}"
    )


def _records(rows: pl.DataFrame, state: ReadState) -> pl.DataFrame:
    records = merged_records(completed(without_undated(rows, state.tally), state), state.tally)
    note_stray_links(records, state.tally)
    return records


def _reread(records: pl.DataFrame, state: ReadState) -> pl.DataFrame:
    """A community's records under other options. Those that are not whole posts stay as they are."""
    whole = pl.Series(whole_in(records))
    posts = records.filter(whole)
    rows = completed(gather(posts.select(*COPIES), state), state)
    by_the_rules = posts.drop(*COPIES)[rows["place"] - 1]
    return pl.concat([rows.hstack(by_the_rules).select(*RECORDS), records.filter(~whole)])


def _community(
    records: pl.DataFrame, follows: Source | None, state: ReadState, earlier: Community | None = None
) -> Community:
    tally, of_follows = state.tally, ReadState(FOLLOWS_LAYOUT, state.options)
    losses, marks = tally.losses(), {*state.marks.reasons, *(earlier.marks if earlier is not None else ())}
    if records.is_empty() and not marks:
        raise no_posts(tally.source, tally.left_out())
    if follows is not None:
        state.follows.append(given := gather(follows, of_follows).select(*FOLLOWS))
        if len(given) and not records["author"].is_in(given["follower"].implode()).any():
            tally.note("No follower has posted: follows must use the same ids as the column author")
    losses += of_follows.tally.losses()
    _warn(losses, stacklevel=4)
    notes = [*losses, *tally.left_out(), *tally.notes, *of_follows.tally.notes]
    if state.formats.keys() - {"parquet", "csv", "json", "xlsx"}:
        kinds = (counted(count, f"{name} file") for name, count in state.formats.items())
        notes.insert(0, f"Recognised {', '.join(kinds)}")
    notes[:0] = earlier.notes if earlier is not None else ()
    all_follows = pl.concat(state.follows) if state.follows else None
    return Community.threaded(records, all_follows, notes, state.simulated, marks)


def _warn(losses: list[str], stacklevel: int) -> None:
    if losses:
        warnings.warn("\n".join(losses), BadRecordsWarning, stacklevel=stacklevel)
