"""What only all the rows of a `read` together can tell: which are wanted, which are bad, which repeat."""

import polars as pl

from chimein.events.merging import merge_table
from chimein.events.parsing.values import clean_id
from chimein.events.schema import RECORDS, conform, links_of
from chimein.readers.marks import MARKED, standing_marks
from chimein.readers.state import ReadState
from chimein.readers.tally import OTHER_CHANNEL, ReadTally, counted

_ID = pl.col("post_id")


def completed(rows: pl.DataFrame, state: ReadState) -> pl.DataFrame:
    """The rows in the wanted channels, with what is known of their authors and conversations."""
    if state.options.channels:
        rows = _in_channels(rows, [clean_id(name).lower() for name in state.options.channels], state.tally)
    if closed := [clean_id(name) for name in state.closed]:
        rows = rows.with_columns(pl.col("closed") | pl.col("conversation_id").is_in(closed))
    if bots := [clean_id(str(name)) for name in state.options.bots]:
        rows = rows.with_columns(
            pl.col("bot") | pl.col("author").is_in(bots) | pl.col("author_name").is_in(bots)
        )
    return state.marks.applied(rows)


def without_undated(rows: pl.DataFrame, tally: ReadTally) -> pl.DataFrame:
    """Skip the rows that have no time and are neither a mark nor an edit."""
    if not rows["created_at"].has_nulls():
        return rows
    dated = pl.col("created_at").is_not_null()
    alone = rows.select(~dated & ~MARKED & ~_ID.is_in(_ID.filter(dated).implode())).to_series()
    bad = alone & rows["edited_at"].is_null()
    for origin, at in rows.select("origin", "place").filter(bad).iter_rows():
        tally.reject("created_at is empty", origin, at)
    if len(edits := rows.select("origin", "place").filter(alone & ~bad)):
        tally.note(
            f"Found {counted(len(edits), 'edit')} whose post is not here, and so is not shown "
            f"(first: {tally.place(*edits.row(0))})"
        )
    return rows.filter(~bad) if bad.any() else rows


def merged_records(rows: pl.DataFrame, tally: ReadTally) -> pl.DataFrame:
    """One of `RECORDS` for each id. The tally hears of the rows that clash, are marked or repeat."""
    clashes: list[int] = []

    def clash(row: int, problem: str) -> None:
        clashes.append(row)
        tally.reject(problem, rows["origin"][row], rows["place"][row])

    copies = conform(rows, RECORDS)
    if len(standing := standing_marks(rows)):
        copies = pl.concat([copies, conform(standing, RECORDS)])
    records = merge_table(copies, clash)

    given = rows.select("post_id", "origin", "place", "reason", "notice")
    if clashes:
        given = given.filter(~pl.int_range(pl.len()).is_in(clashes))
    withdrawn = records["post_id"].filter(~records["public"])
    if len(withdrawn):
        out = given["post_id"].is_in(withdrawn.implode())
        left = given.filter(out).with_columns(
            pl.col("reason").fill_null(pl.col("reason").drop_nulls().last().over("post_id"))
        )
        _leave_out(left.filter(pl.col("notice").is_null()), tally)
        given = given.filter(~out)
    if (count := given["notice"].null_count()) > (posts := len(records) - len(withdrawn)):
        tally.note(f"Kept the newest version of repeated posts: {count:,} rows became {posts:,}")
    return records


def note_stray_links(records: pl.DataFrame, tally: ReadTally) -> None:
    """A count or an address looks like an id, until it is seen to name nothing."""
    _, links = links_of(records)
    if links.is_empty():
        return
    known = pl.concat(records[name] for name in ("conversation_id", "parent_id", "post_id"))
    stray = links.filter(~links.is_in(known.implode()))
    if 2 * len(stray) > len(links):
        tally.note(
            f"Most links, such as {stray[0][:40]!r}, name no conversation that is here: "
            "if the column holds something else, ignore it with --column links="
        )


def _in_channels(rows: pl.DataFrame, channels: list[str], tally: ReadTally) -> pl.DataFrame:
    """An edit or a mark goes with its post. So that a bare mark can be observed, it is always kept."""
    named = pl.col("channel").is_not_null()
    wanted = pl.col("channel").str.to_lowercase().is_in(channels).fill_null(False)
    follows_its_post = (MARKED | ~named) & _ID.is_in(_ID.filter(wanted).implode())
    bare = MARKED & ~_ID.is_in(_ID.filter(named | ~MARKED).implode())
    keep = rows.select(wanted | follows_its_post | bare).to_series()
    others = rows.select("origin", "place", reason=pl.lit(OTHER_CHANNEL))
    _leave_out(others.filter(~keep & rows["notice"].is_null()), tally)
    return rows.filter(keep)


def _leave_out(rows: pl.DataFrame, tally: ReadTally) -> None:
    reasons = rows.group_by("reason", maintain_order=True).agg(pl.len(), pl.col("origin", "place").first())
    for reason, count, origin, at in reasons.iter_rows():
        tally.leave_out(reason, count, origin, at)
