"""A community's posts and follows, validated, threaded and in time order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.events import clock
from chimein.events.follows import distinct_follows
from chimein.events.merging import merge_table
from chimein.events.parsing import parse_events
from chimein.events.schema import (
    FOLLOWS,
    RECORDS,
    Events,
    Follow,
    Mark,
    conform,
    gathered,
    posts_in,
    seconds_of,
    times_at,
)
from chimein.events.threads import as_shown, place, whole_in
from chimein.files import PathLike
from chimein.ids import NOBODY, Ids, positions
from chimein.writing import check_extension, write_table

# Keys in the metadata of a saved community's Parquet file.
SIMULATED = "chimein.simulated"
HAS_FOLLOWS = "chimein.has_follows"


@dataclass(frozen=True, eq=False, repr=False)
class Community:
    """What `chimein.read` gives and every model's `fit` takes.

    `posts` has every column of `POSTS`, oldest first, with distinct ids, a conversation for each post,
    no null text and no reply cycles. `follows` has those of `FOLLOWS`, and is empty if none are known.
    """

    posts: pl.DataFrame
    follows: pl.DataFrame
    notes: tuple[str, ...] = ()
    """What a person should know about how these tables were made."""
    simulated: bool = False
    marks: frozenset[Mark] = frozenset()
    """The authors and conversations that the source withdraws as a whole."""

    @classmethod
    def of(cls, copies: pl.DataFrame, follows: pl.DataFrame | None = None) -> "Community":
        """Merge, thread and order tables that have columns of `COPIES` and `FOLLOWS`, in the right types."""
        return cls.threaded(merge_table(copies), follows)

    @classmethod
    def threaded(
        cls,
        records: pl.DataFrame,
        follows: pl.DataFrame | None = None,
        notes: Iterable[str] = (),
        simulated: bool = False,
        marks: Iterable[Mark] = (),
    ) -> "Community":
        """`of`, for records that `merge_table` has made."""
        records = clock.settle(records)
        placed, rows = place(records), np.flatnonzero(whole_in(records))
        rows = rows[np.argsort(placed.time[rows], kind="stable")]
        posts = as_shown(
            records,
            placed.conversation_id.alias("conversation_id"),
            placed.parent_id,
            times_at(placed.time).alias("created_at"),
        )
        if len(rows) < len(posts) or (np.diff(rows) < 0).any():
            posts = gathered(posts, rows)
        follows = conform(pl.DataFrame() if follows is None else follows, FOLLOWS)
        community = cls(posts, distinct_follows(follows), tuple(notes), simulated, frozenset(marks))
        row_of = np.full(len(records) + 1, NOBODY, np.int32)
        row_of[rows] = np.arange(len(rows))
        vars(community).update(records=records, told_follows=follows, parent_of=row_of[placed.parent[rows]])
        return community

    def __len__(self) -> int:
        return len(self.posts)

    def __repr__(self) -> str:
        return (
            f"<{'Simulated community' if self.simulated else 'Community'}: {len(self):,} posts, "
            f"{len(self.conversations):,} conversations, {len(self.members):,} members, "
            f"{len(self.follows):,} follows>"
        )

    def subset(self, keep: NDArray[np.bool_] | pl.Series | pl.Expr) -> "Community":
        """The same community with only the posts where `keep` holds."""
        return replace(self, posts=self.posts.filter(keep))

    def save(self, path: PathLike) -> None:
        """Write the posts as a table, and any follows at `follows_path(path)`.

        From Parquet, `chimein.read(path)` gives the same community again, follows included.
        """
        check_extension(path)
        if len(self.follows):
            write_table(self.follows, follows_path(path))
        marks = {SIMULATED: self.simulated, HAS_FOLLOWS: len(self.follows) > 0}
        write_table(self.posts, path, {key: "true" for key, holds in marks.items() if holds}, exact=True)

    @property
    def members(self) -> Ids:
        """Everyone who has posted."""
        return self._authorship[0]

    @property
    def author_of(self) -> NDArray[np.int32]:
        """Each post's number in `members`; `NOBODY` for a deleted account."""
        return self._authorship[1]

    @property
    def conversations(self) -> Ids:
        return self._threads[0]

    @property
    def conversation_of(self) -> NDArray[np.int32]:
        """Each post's number in `conversations`."""
        return self._threads[1]

    @cached_property
    def records(self) -> pl.DataFrame:
        """The posts as their source told them, before threading, with the tombstones of withdrawn ones."""
        return conform(self.posts, RECORDS)

    @cached_property
    def told_follows(self) -> pl.DataFrame:
        """The follows with their repeats, of which a later one may outlast an `unfollow`."""
        return self.follows

    @cached_property
    def parent_of(self) -> NDArray[np.int32]:
        """The row of each post's parent; `NOBODY` if it has none or the parent is missing."""
        return positions(self.posts["parent_id"], self.posts["post_id"])

    @cached_property
    def seconds(self) -> NDArray[np.float64]:
        """Each post's time since 1970."""
        return seconds_of(self.posts["created_at"])

    @cached_property
    def _authorship(self) -> tuple[Ids, NDArray[np.int32]]:
        return Ids.of(self.posts["author"])

    @cached_property
    def _threads(self) -> tuple[Ids, NDArray[np.int32]]:
        return Ids.of(self.posts["conversation_id"])


def events_in(posts: Any = (), follows: Any = ()) -> Events:
    """What `observe` was given, all checked. A `Community` brings its own follows and the site's marks."""
    if not isinstance(posts, Community):
        return parse_events(posts, follows)
    own = [Follow(*row) for row in posts.told_follows.iter_rows()]
    return Events(posts_in(posts.records), [*own, *parse_events(follows=follows).follows], posts.marks)


def follows_path(posts: PathLike) -> Path:
    """Where the follows of "forum.parquet" are saved: "forum.follows.parquet"."""
    path = Path(posts)
    return path.with_suffix(".follows" + path.suffix)
