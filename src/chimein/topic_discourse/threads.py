"""The joint model's posts under the rules of events. It keeps their threads, and none of their text."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from chimein.events.importing import Held
from chimein.events.merging import OUTLINE
from chimein.events.removals import Removals
from chimein.events.schema import FOLLOWS, RECORDS, Events, before_links, conform, table_of, times_at
from chimein.events.threads import as_shown
from chimein.index import SHOWN, IndexWriter
from chimein.storage.arrays import Contents, checked_table

_SAVED = before_links(RECORDS)  # The other columns are content, and so are empty here.


class Changes(NamedTuple):
    gone: list[str]
    """The ids of the posts whose earlier versions no longer count."""
    posts: pl.DataFrame
    """New posts and versions. The text is empty unless it has come since the last load."""


class ThreadLog:
    def __init__(self, records: pl.DataFrame, removals: Removals) -> None:
        self._records, self._removals = _without_text(records), removals

    def observe(self, events: Events) -> Changes:
        before = self._writer.index
        self._writer.observe(events._replace(follows=()))
        after = self._writer.index
        retired = after.retired.array[len(before.retired) :]
        rows = np.setdiff1d(np.arange(len(before.rows), len(after.rows)), retired)
        rows = rows[after.posts["status"][rows] == SHOWN]
        names = [after.conversations[number] for number in after.posts["conversation"][rows].tolist()]
        placed = (
            pl.Series("conversation_id", names, pl.String),
            times_at(after.posts["micros"][rows]).alias("created_at"),
        )
        gone = [after.post(row).post_id for row in retired.tolist()]
        return Changes(gone, as_shown(table_of(map(after.post, rows.tolist())), *placed))

    @cached_property
    def _writer(self) -> IndexWriter:
        """Made at the first change, since most fitted models never see one."""
        return IndexWriter.holding(Held(self._records, FOLLOWS.to_frame(), self._removals, False))

    def to_contents(self) -> Contents:
        records = _without_text(self._writer.log.records()) if "_writer" in vars(self) else self._records
        return {"records": records.select(*_SAVED), "removals": self._removals.to_contents()}

    @classmethod
    def from_contents(cls, contents: Contents) -> "ThreadLog":
        records = checked_table(contents["records"], _SAVED, "post_id")
        return cls(records, Removals.from_contents(contents["removals"]))


def _without_text(records: pl.DataFrame) -> pl.DataFrame:
    """An empty text stands for the real one, so that an older copy does not pass for a missing field."""
    blank = pl.when(pl.col("text").is_not_null()).then(pl.lit("")).alias("text")
    return conform(records.select(*OUTLINE, "versions", blank), RECORDS)
