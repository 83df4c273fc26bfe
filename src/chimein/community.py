"""A community's posts and follows, validated, threaded and in time order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.errors import InputError
from chimein.files import PathLike
from chimein.ids import NOBODY, Ids, positions
from chimein.writing import check_extension, write_table

TIME = pl.Datetime("us", "UTC")

DELETED_AUTHOR = "[deleted]"
"""What exports write for an account that is gone. It is nobody, not one busy member."""

NO_PARENT = ["null", "NULL", "None", "none", "nan", "NaN", "NA", "N/A", "n/a", "-", "0", "-1"]
"""Unless a post has such an id, it means no parent. As an id, it would join all openings into one thread."""

POSTS = pl.Schema(
    {
        "post_id": pl.String(),
        "conversation_id": pl.String(),
        "parent_id": pl.String(),
        "author": pl.String(),
        "created_at": TIME,
        "text": pl.String(),
        "author_name": pl.String(),
        "channel": pl.String(),
        "title": pl.String(),
        "url": pl.String(),
        "likes": pl.Int64(),
        "shares": pl.Int64(),
        "edited_at": TIME,
        "bot": pl.Boolean(),  # The author is a program: it gets no recommendations or invitations.
        "closed": pl.Boolean(),  # The post's conversation accepts no more replies.
    }
)
FOLLOWS = pl.Schema({"follower": pl.String(), "followee": pl.String(), "followed_at": TIME})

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

    @classmethod
    def of(
        cls,
        posts: pl.DataFrame,
        follows: pl.DataFrame | None = None,
        notes: Iterable[str] = (),
        simulated: bool = False,
    ) -> "Community":
        """Merge repeats, thread and order tables whose columns already have the right names and types."""
        given = len(posts)
        posts = _latest_versions(conform(posts, POSTS))
        if len(posts) < given:
            notes = (
                *notes,
                f"Kept the newest version of repeated posts: {given:,} rows became {len(posts):,}",
            )
        if not posts["created_at"].is_sorted():
            posts = _oldest_first(posts)
        follows = conform(pl.DataFrame() if follows is None else follows, FOLLOWS)
        follows = (
            follows.filter(pl.col("follower") != pl.col("followee"))
            .group_by("follower", "followee", maintain_order=True)
            .agg(pl.col("followed_at").min())
        )
        parent = positions(posts["parent_id"], posts["post_id"])
        posts = _threaded(posts.with_columns(pl.col("text").fill_null("")), parent)
        community = cls(posts, follows, tuple(notes), simulated)
        vars(community)["parent_of"] = parent  # The slowest step of reading, so it is not done again.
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
        write_table(self.posts, path, {key: "true" for key, holds in marks.items() if holds})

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


def follows_path(posts: PathLike) -> Path:
    """Where the follows of "forum.parquet" are saved: "forum.follows.parquet"."""
    path = Path(posts)
    return path.with_suffix(".follows" + path.suffix)


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the columns of `schema`, with nulls for those that `table` lacks."""
    return pl.DataFrame(
        table[name].cast(kind) if name in table else pl.Series(name, dtype=kind).clear(len(table))
        for name, kind in schema.items()
    )


def seconds_of(times: pl.Series) -> NDArray[np.float64]:
    """Seconds since 1970; NaN for a null."""
    return np.asarray(times.dt.epoch("us").to_numpy() / 1e6, np.float64)


def _latest_versions(posts: pl.DataFrame) -> pl.DataFrame:
    """One row per id, in its first place: the newest edit, or else the last copy."""
    if posts["post_id"].hash().n_unique() == len(posts):  # Quicker than comparing the strings.
        return posts
    newest = pl.col("row").sort_by("edited_at", "row").last()
    latest = (
        posts.with_row_index("row")
        .group_by("post_id", maintain_order=True)
        .agg(
            newest,
            # A moderator may give a post another author, but that is an edit.
            clash=(pl.col("author").drop_nulls().n_unique() > 1) & (pl.col("edited_at").n_unique() == 1),
            nobody=pl.col("author").has_nulls(),
        )
    )
    if latest["clash"].any():
        raise InputError(
            f"post_id {latest.filter('clash')['post_id'][0]!r} is used by different authors: "
            "read one site at a time, or name the column of each post's own id with --column post_id=NAME"
        )
    merged = posts[latest["row"]]
    # An account that one copy shows as deleted stays deleted.
    deleted = latest["nobody"] & merged["author"].is_not_null()
    return merged.with_columns(merged[name].set(deleted, None) for name in ("author", "author_name"))


def _oldest_first(posts: pl.DataFrame) -> pl.DataFrame:
    """A stable sort that copies no text, as `DataFrame.sort` does when a table is in several chunks."""
    order = posts.select(pl.arg_sort_by("created_at", maintain_order=True)).to_series()
    return pl.DataFrame(column.rechunk().gather(order) if column.count() else column for column in posts)


def _threaded(posts: pl.DataFrame, parent: NDArray[np.int32]) -> pl.DataFrame:
    """Cut each cycle at its oldest post, in `parent` too, and give posts their ancestors' conversations."""
    rows = np.arange(len(posts), dtype=np.int32)
    if (parent >= rows).any():  # A cycle needs a link that points forward in time.
        end, oldest = _climb(parent)
        cut = np.unique(oldest[end[parent[end] != NOBODY]])
        parent[cut] = NOBODY
        posts = posts.with_columns(posts["parent_id"].clone().scatter(cut, None))
    if not posts["conversation_id"].has_nulls():
        return posts
    root, _ = _climb(np.where(posts["conversation_id"].is_null().to_numpy(), parent, NOBODY))
    # Orphans of one missing post stay together, under its id.
    declared = posts.select(pl.coalesce("conversation_id", "parent_id", "post_id")).to_series()
    return posts.with_columns(declared.gather(root))


def _climb(parent: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """By pointer doubling: each post's root (or a post on its cycle), and the lowest row on the way."""
    lowest = np.arange(len(parent), dtype=np.int32)
    ancestor = np.where(parent == NOBODY, lowest, parent)
    for _ in range(len(parent).bit_length()):
        lowest = np.minimum(lowest, lowest[ancestor])
        ancestor = ancestor[ancestor]
        if (parent[ancestor] == NOBODY).all():
            break
    return ancestor, lowest
