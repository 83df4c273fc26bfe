"""Threading: the conversation that each post is in, and the time at which it is placed."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.events.schema import DELETED_AUTHOR, POSTS, Post, micros_of
from chimein.ids import NOBODY, positions

NO_PARENT = ("null", "NULL", "None", "none", "nan", "NaN", "NA", "N/A", "n/a", "-", "0", "-1")
"""Unless a post has such an id, it means no parent. As an id, it would join all openings into one thread."""
COUNTER = re.compile("^[0-9]{1,9}$")


class Links(NamedTuple):
    """Posts in order of arrival. Ids are hashes, with 0 for none."""

    parent: NDArray[np.int32]  # A position in these arrays, or NOBODY.
    parent_id: NDArray[np.integer]
    counted: NDArray[
        np.bool_
    ]  # The parent's id is a small number, which a conversation's may equal by chance.
    conversation_id: NDArray[np.integer]
    hidden: NDArray[np.bool_]  # Its own label is that of a hidden conversation, so it may not leave it.
    time: NDArray[np.int64]


class Threads(NamedTuple):
    root: NDArray[np.int32]  # The ancestor whose label is the post's conversation.
    time: NDArray[np.int64]
    cut: NDArray[np.int32]  # The posts that lose their parent, to break a cycle.


class Placement(NamedTuple):
    """Where each record of a table stands."""

    conversation_id: pl.Series
    parent_id: pl.Series
    parent: NDArray[np.int32]
    time: NDArray[np.int64]


def label_of(post: Post, has_parent: bool, hidden: Collection[str]) -> str:
    """The conversation of a post that inherits none. Replies to one missing post stay together."""
    return (
        post.conversation_id or (has_parent and post.post_id not in hidden and post.parent_id) or post.post_id
    )


def thread(links: Links) -> Threads:
    """The one rule of threading, for a whole table and for the few posts that a change touches.

    A reply is in its parent's conversation unless it names another. One that names its parent's id was
    threaded apart from its ancestors, and so names none.
    """
    parent, named = links.parent.copy(), links.conversation_id
    cut = _cycle_breaks(parent, links.time)
    parent[cut] = NOBODY
    guessed = (named == links.parent_id) & ~(links.counted & (named[parent] != 0))
    inherits = ((named == 0) | guessed | (named == named[parent])) & ~links.hidden
    root, _ = _climb(np.where(inherits, parent, NOBODY))
    return Threads(root, _after_parents(parent, links.time), cut)


def place(records: pl.DataFrame, hidden: Collection[str] = ()) -> Placement:
    """Thread a table of `RECORDS`, tombstones included."""
    parent_id = records["parent_id"]
    parent = positions(parent_id, records["post_id"])
    parent_id = parent_id.set(parent_id.is_in(NO_PARENT).fill_null(False) & pl.Series(parent < 0), None)

    def labels() -> pl.Series:
        above = parent_id.set(records["post_id"].is_in(list(hidden)), None) if hidden else parent_id
        return records["conversation_id"].fill_null(above).fill_null(records["post_id"])

    def hashed(ids: pl.Series) -> NDArray[np.uint64]:
        return np.asarray(ids.hash().to_numpy() * ids.is_not_null().to_numpy())

    kept = labels().is_in(list(hidden)).to_numpy()
    counted = parent_id.str.contains(COUNTER.pattern).fill_null(False).to_numpy()
    times = micros_of(records["created_at"])
    root, times, cut = thread(
        Links(parent, hashed(parent_id), counted, hashed(records["conversation_id"]), kept, times)
    )
    parent[cut], parent_id = NOBODY, parent_id.clone().scatter(cut, None)
    return Placement(labels().gather(root), parent_id, parent, times)


def is_whole(post: Post) -> bool:
    """False for a tombstone, and for an edit whose post has yet to come."""
    return not post.erased and post.created_at is not None


def whole_in(records: pl.DataFrame) -> NDArray[np.bool_]:
    return (records["erased"].is_null() & records["created_at"].is_not_null()).to_numpy()


def as_shown(records: pl.DataFrame, *placed: pl.Series) -> pl.DataFrame:
    """Whole records as rows of `Community.posts`, with the columns that threading has `placed`."""
    named = pl.col("author").ne_missing(DELETED_AUTHOR)
    return records.select(*POSTS).with_columns(
        *placed, pl.col("text").fill_null(""), pl.when(named).then(pl.col("author", "author_name"))
    )


def _cycle_breaks(parent: NDArray[np.int32], time: NDArray[np.int64]) -> NDArray[np.int32]:
    """The oldest post of each reply cycle."""
    breaks = []
    if (parent >= np.arange(len(parent))).any():  # A cycle needs a link to a post that came later.
        end, _ = _climb(parent)
        seen: set[int] = set()
        for post in np.unique(end[parent[end] != NOBODY]).tolist():
            cycle = []
            while post not in seen:
                seen.add(post)
                cycle.append((time[post], post))
                post = int(parent[post])
            breaks += [min(cycle)[1]] if cycle else []
    return np.array(breaks, np.int32)


def _after_parents(parent: NDArray[np.int32], time: NDArray[np.int64]) -> NDArray[np.int64]:
    """`time`, with each reply that would sort before its parent a microsecond after it."""
    later = parent > np.arange(len(parent))  # Posts of one time sort in order of arrival.
    early = (parent != NOBODY) & (time < time[parent] + later)
    if not early.any():
        return time
    (root, depth), time = _climb(parent), time.copy()
    replies = np.flatnonzero(np.isin(root, root[early]) & (depth > 0))
    replies = replies[np.argsort(depth[replies])]
    times = memoryview(time)  # type: ignore[arg-type]
    for post, above in zip(replies.tolist(), parent[replies].tolist(), strict=True):
        if (times[post], post) < (times[above], above):
            times[post] = times[above] + 1
    return time


def _climb(parent: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """By pointer doubling: each post's root (or a post on its cycle), and its depth."""
    linked = parent != NOBODY
    ancestor, depth = (
        np.where(linked, parent, np.arange(len(parent), dtype=np.int32)),
        linked.astype(np.int64),
    )
    for _ in range(len(parent).bit_length()):
        if not linked[ancestor].any():
            break
        depth += depth[ancestor]
        ancestor = ancestor[ancestor]
    return ancestor, depth
