"""The site's marks on what may not be shown, over all the sources of one `read`."""

from contextlib import suppress

import polars as pl

from chimein.events.merging import ClashError, merged
from chimein.events.parsing.values import clean_id
from chimein.events.schema import COPIES, Mark, Post, conform, posts_in, table_of

MARKED = pl.col("public").eq_missing(False)


class GroupMarks:
    """Marks on a whole author, conversation or parent, each with its reason."""

    def __init__(self) -> None:
        self.reasons: dict[Mark, str] = {}

    def add(self, reason: str, column: str, value: object) -> None:
        """Mark each post that has `value` in `column`, whichever file it comes from."""
        self.reasons[column, clean_id(str(value))] = reason

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows` with every copy of a covered post as an undated mark, which no edit outdates."""
        by_column: dict[str, dict[str, str]] = {}
        for (column, value), reason in self.reasons.items():
            by_column.setdefault(column, {})[value] = reason
        if not by_column or rows.is_empty():
            return rows
        own = pl.coalesce(pl.col(c).replace_strict(known, default=None) for c, known in by_column.items())
        covered = rows.select("post_id", reason=own).drop_nulls().unique("post_id", keep="first")
        if covered.is_empty():
            return rows
        reason_of = rows["post_id"].replace_strict(covered["post_id"], covered["reason"], default=None)
        return rows.with_columns(
            rows["public"].set(reason_of.is_not_null(), False),
            rows["edited_at"].set(reason_of.is_not_null(), None),
            rows["reason"].fill_null(reason_of),
        )


def standing_marks(rows: pl.DataFrame) -> pl.DataFrame:
    """The marks that stand at the end of a source, of posts that some row calls public.

    Files have no order in time, so these go after all rows. Every other mark stands as it is.
    """
    marked = rows["post_id"].filter(~rows["public"])
    disputed = rows["post_id"].filter(rows["public"])
    disputed = disputed.filter(disputed.is_in(marked.implode()))
    if disputed.is_empty():
        return COPIES.to_frame()
    rows = rows.filter(pl.col("post_id").is_in(disputed.implode()))
    last: dict[tuple[int, str], Post] = {}
    for origin, copy in zip(rows["origin"], posts_in(rows.select(*COPIES)), strict=True):
        with suppress(ClashError):  # It is reported when all rows are merged.
            last[origin, copy.post_id] = merged(last.get((origin, copy.post_id)), copy)
    marks = (Post(p.post_id, edited_at=p.edited_at, public=False) for p in last.values() if p.public is False)
    return conform(table_of(marks), COPIES)
