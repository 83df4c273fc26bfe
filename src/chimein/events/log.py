"""The table of posts, which depends on no model: a flat table, and the records written since."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.events.merging import OUTLINE
from chimein.events.schema import RECORDS, Post, conform, gathered, table_of, with_rows
from chimein.ids import NOBODY
from chimein.storage.arrays import Contents, verify
from chimein.storage.tables import FlatTable


class Log:
    """A post has one number for good, in order of arrival. Each version of it is an entry.

    Entries never change, so any thread may read them. All else is for the one thread that writes.
    """

    def __init__(self, table: FlatTable) -> None:
        self._table, self._size = table, table.height
        self._tail: list[Post] = []
        self._entries: dict[int, int] = {}
        self._numbers: dict[str, int] = {}
        self._replies: defaultdict[str, set[int]] = defaultdict(set)

    @classmethod
    def of(cls, records: pl.DataFrame) -> "Log":
        return cls(FlatTable.of(records))

    def __len__(self) -> int:
        return self._size

    def read(self, entry: int) -> Post:
        height = self._table.height
        return Post(**self._table.row(entry)) if entry < height else self._tail[entry - height]

    def field(self, entry: int, name: str) -> Any:
        height = self._table.height
        return self._table.cell(entry, name) if entry < height else getattr(self._tail[entry - height], name)

    def take(self, entries: NDArray[np.int32], names: Collection[str] | None = None) -> pl.DataFrame:
        return gathered(pl.concat([self._table.frame(names), table_of(self._tail[:])]), entries)

    def entry_of(self, number: int) -> int:
        """The post's latest entry."""
        return self._entries.get(number, number)

    def __getitem__(self, number: int) -> Post:
        return self.read(self.entry_of(number))

    def find(self, post_id: str | None) -> int:
        """The post's number, or `NOBODY`."""
        if post_id is None:
            return NOBODY
        if post_id in self._numbers:
            return self._numbers[post_id]
        return next((n for n in self._table.find("post_id", post_id) if n not in self._entries), NOBODY)

    def replies_to(self, post_id: str) -> list[int]:
        """The numbers of the posts that name `post_id` as their parent, whether or not it is known."""
        unchanged = [n for n in self._table.find("parent_id", post_id) if n not in self._entries]
        return [*unchanged, *self._replies.get(post_id, ())]

    def write(self, number: int, post: Post) -> None:
        """Make `post` the latest version of a number. That of a new post is `len(self)`."""
        if number in self._entries:
            old = self[number]
            self._replies[old.parent_id or ""].discard(number)
            if old.post_id != post.post_id:
                del self._numbers[old.post_id]
        self._tail.append(post)
        self._entries[number] = self._table.height + len(self._tail) - 1
        self._numbers[post.post_id], self._size = number, max(self._size, number + 1)
        if post.parent_id is not None:
            self._replies[post.parent_id].add(number)

    def records(self, names: Collection[str] | None = None) -> pl.DataFrame:
        """Every post's latest version, by number. Columns that are not among `names` may be empty."""
        return with_rows(self._table.frame(names), {number: self[number] for number in self._entries})

    def outline(self) -> pl.DataFrame:
        """`records` without any content."""
        return conform(self.records(OUTLINE).select(OUTLINE), RECORDS)

    def to_contents(self) -> Contents:
        table = FlatTable.of(self.records()) if self._tail else self._table
        return table.to_contents(findable=("post_id", "parent_id"))

    @classmethod
    def from_contents(cls, contents: Contents) -> "Log":
        table = FlatTable.from_contents(contents, RECORDS)
        verify(not table.height or not contents["columns"]["post_id"]["null"].any(), "a post has no id")
        return cls(table)
