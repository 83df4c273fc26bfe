"""The fields of a post and of a follow. Tables, the store and the HTTP API all take theirs from here."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, get_args

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.storage.strings import LIST
from chimein.storage.tables import EPOCH
from chimein.storage.tables import time_at as time_at

TIME = pl.Datetime("us", "UTC")
UNDATED = -(2**62)
"""In place of a missing time, in microseconds. It is before every real one."""

DELETED_AUTHOR = "[deleted]"
"""What exports write for an account that is gone. It is nobody, not one busy member."""

MOST_LINKS = 100
"""A post's links past these are ignored."""


class Post(msgspec.Struct, gc=False, omit_defaults=True):
    """One copy of a post, or all its copies merged. A null field says nothing."""

    post_id: str
    conversation_id: str | None = None
    parent_id: str | None = None
    author: str | None = None
    created_at: datetime | None = None
    text: str | None = None
    author_name: str | None = None
    channel: str | None = None
    title: str | None = None
    url: str | None = None
    likes: int | None = None
    shares: int | None = None
    edited_at: datetime | None = None
    bot: bool | None = None
    """The author is a program: it gets no recommendations or invitations."""
    closed: bool | None = None
    """The post's conversation accepts no more replies."""
    links: list[str] | None = None
    """The ids of the conversations that it links to."""
    accepted: bool | None = None
    """It solved its conversation."""

    public: bool | None = None
    """False if the site marks it as private, hidden or deleted; true if the site says that it is not."""

    # The rest are set by the rules, never by a source.
    erased: bool | None = None
    """It is a tombstone: its content is gone, and it only keeps its replies in their conversation."""
    forgotten: bool | None = None
    """It is the tombstone of a forgotten member's post, which no later copy brings back."""
    owner: str | None = None
    """Who wrote it, once `author` no longer says. The post is forgotten with them."""
    past_titles: str | None = None
    """The digests of titles that it no longer holds, with spaces between."""
    versions: str | None = None
    """As JSON, the `edited_at` in microseconds of each field that the newest edit did not set."""


class Follow(msgspec.Struct, gc=False, omit_defaults=True):
    follower: str
    followee: str
    followed_at: datetime | None = None


Mark = tuple[str, str]
"""A column and a value, such as ("author", "ada"): the site has withdrawn every post that has it."""


class Events(NamedTuple):
    """What one call of `observe` was given, parsed."""

    posts: Sequence[Post] = ()
    follows: Sequence[Follow] = ()
    marks: frozenset[Mark] = frozenset()
    partial: Sequence[tuple[int, str]] = ()
    """Positions in `posts`, each with a field that it lacks. An edit may lack it; a new post may not."""


def _schema(kind: type[msgspec.Struct], last: str) -> pl.Schema:
    types = {str: pl.String(), int: pl.Int64(), bool: pl.Boolean(), datetime: TIME, list[str]: LIST}
    fields = msgspec.structs.fields(kind)[: kind.__struct_fields__.index(last) + 1]
    return pl.Schema({field.name: types[(*get_args(field.type), field.type)[0]] for field in fields})


POSTS = _schema(Post, "accepted")
"""The columns of `Community.posts`."""
COPIES = _schema(Post, "public")
"""What a source can say of a post."""
RECORDS = _schema(Post, "versions")
"""The columns of the log."""
FOLLOWS = _schema(Follow, "followed_at")


def before_links(schema: pl.Schema) -> pl.Schema:
    """`schema` without the columns that came with format 3 of model files."""
    return pl.Schema({name: kind for name, kind in schema.items() if name not in ("links", "accepted")})


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the columns of `schema`, with nulls for those that `table` lacks."""
    return pl.DataFrame(
        table[name].cast(kind) if name in table else pl.Series(name, dtype=kind).clear(len(table))
        for name, kind in schema.items()
    )


def posts_in(records: pl.DataFrame) -> list[Post]:
    """The rows of a table that has the columns of `POSTS`, `COPIES` or `RECORDS`."""
    return [Post(*row) for row in records.iter_rows()]


def table_of(events: Iterable[msgspec.Struct], schema: pl.Schema = RECORDS) -> pl.DataFrame:
    return pl.DataFrame(list(map(msgspec.structs.astuple, events)), schema, orient="row")


def with_rows(records: pl.DataFrame, changed: dict[int, Post]) -> pl.DataFrame:
    """`records` with other posts at some rows. A row past the end is added."""
    if not changed:
        return records
    places = np.arange(max(len(records), max(changed) + 1))
    places[list(changed)] = len(records) + np.arange(len(changed))
    return gathered(pl.concat([records, table_of(changed.values())]), places)


def gathered(table: pl.DataFrame, rows: NDArray[np.integer]) -> pl.DataFrame:
    """`table[rows]` with no copy of the text, which Polars makes when a table is in several chunks."""
    return pl.DataFrame(c.rechunk().gather(rows) if c.count() else c.clear(len(rows)) for c in table)


def links_of(records: pl.DataFrame) -> tuple[NDArray[np.int32], pl.Series]:
    """Every link in a table: the row that has it, and the id that it names."""
    links = records["links"]
    rows = (links.list.len() > 0).arg_true() if links.count() else pl.Series(dtype=pl.UInt32)
    found = pl.DataFrame({"row": rows.cast(pl.Int32), "id": links.gather(rows)}).explode("id").drop_nulls()
    return found["row"].to_numpy(), found["id"]


def micros(time: datetime | None) -> int:
    """Microseconds since 1970, or `UNDATED`."""
    return UNDATED if time is None else (time - EPOCH) // timedelta.resolution


def micros_of(times: pl.Series) -> NDArray[np.int64]:
    return times.to_physical().fill_null(UNDATED).to_numpy(writable=True)


def times_at(microseconds: NDArray[np.int64]) -> pl.Series:
    return pl.Series(microseconds).replace(UNDATED, None).cast(TIME)


def seconds_of(times: pl.Series) -> NDArray[np.float64]:
    """Seconds since 1970; NaN for a null."""
    return np.asarray(times.dt.epoch("us").to_numpy() / 1e6, np.float64)
