"""A whole export under the removals that are in force: what a fit starts from."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from chimein.events import clock
from chimein.events.follows import distinct_follows
from chimein.events.forgetting import forgetting
from chimein.events.merging import merge_table, merged, owner_of, owners_in, tombstone, tombstones, under
from chimein.events.removals import Removals
from chimein.events.schema import Follow, Mark, posts_in, with_rows
from chimein.events.threads import place
from chimein.ids import NOBODY, positions


class Held(NamedTuple):
    """All that is known of a community, apart from any model or index."""

    records: pl.DataFrame
    follows: pl.DataFrame
    removals: Removals
    simulated: bool


def imported(given: Held, marks: Iterable[Mark] = ()) -> Held:
    """`given` once its removals have been carried out. They gain the export's `marks`."""
    removals = given.removals
    records, follows = _posts(given.records, removals), _follows(given.follows, removals)
    removals.marks |= {mark for mark in marks if not removals.is_forgotten(mark[1])}
    removals.outline = removals.outline.clear()
    return Held(records, follows, removals, given.simulated)


def _posts(records: pl.DataFrame, removals: Removals) -> pl.DataFrame:
    """`records` with a tombstone for each post that is deleted, marked or a forgotten member's."""
    records = clock.settle(records)
    records = with_rows(records, forgetting(records, removals))
    records = _with_outline(records, removals)
    if removals.marks:
        public = records.filter("public")
        for column in {column for column, _ in removals.marks}:
            removals.marks -= {(column, value) for value in public[column].unique()}
        marked = under(removals.marks) & pl.col("erased").is_null()
        records = merge_table(records.with_columns(public=pl.when(marked).then(False).otherwise("public")))
    deleted = records["post_id"].is_in(list(removals.deleted)) & records["erased"].is_null()
    return with_rows(
        records, dict(zip(deleted.arg_true(), map(tombstone, posts_in(records.filter(deleted))), strict=True))
    )


def _follows(follows: pl.DataFrame, removals: Removals) -> pl.DataFrame:
    """The rows of `follows` that `removals` admits."""
    members = pl.concat([follows["follower"], follows["followee"]]).unique() if removals.forgotten else ()
    doubtful = [*filter(removals.is_forgotten, members), *(follower for follower, _ in removals.unfollowed)]
    rows = follows.with_row_index().filter(pl.any_horizontal(pl.col("follower", "followee").is_in(doubtful)))
    refused = [row for row, *fields in rows.iter_rows() if not removals.admits(Follow(*fields))]
    return distinct_follows(follows.filter(~pl.int_range(pl.len()).is_in(refused)))


def _with_outline(records: pl.DataFrame, removals: Removals) -> pl.DataFrame:
    """Add what the removals depend on and an export may lack: marks, authors, and the links of threads."""
    outline = removals.outline
    if outline.is_empty():
        return records
    if removals.reopened:  # The site has closed one again if a post says so that did not before.
        closing = records["closed"] & ~records["post_id"].is_in(outline.filter("closed")["post_id"].implode())
        removals.reopened -= set(place(records, removals.hidden).conversation_id.filter(closing))
    needed = (
        outline["erased"].is_not_null()
        | outline["past_titles"].is_not_null()
        | outline["post_id"].is_in(list(removals.deleted))
    )
    if named := [*removals.hidden, *removals.closed, *{name for _, name in removals.dismissed}]:
        needed |= place(outline, removals.hidden).conversation_id.is_in(named)
    anonymous = records["post_id"].filter(owners_in(records).is_null()).implode()
    outline = outline.filter(
        needed | (outline["post_id"].is_in(anonymous) & owners_in(outline).is_not_null())
    )
    outline = tombstones(outline)
    rows = pl.Series(positions(outline["post_id"], records["post_id"]))
    both = rows != NOBODY
    copies = zip(
        rows.filter(both), posts_in(outline.filter(both)), posts_in(records[rows.filter(both)]), strict=True
    )
    # The export says who is shown as the author, and whether a conversation is closed now.
    changed = {
        row: merged(
            replace(known, author=None, owner=None if owner_of(copy) else owner_of(known), closed=None), copy
        )
        for row, known, copy in copies
    }
    records = pl.concat([with_rows(records, changed), outline.filter(~both)])
    return with_rows(records, forgetting(records, removals))
