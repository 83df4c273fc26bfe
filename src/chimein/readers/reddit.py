"""Reddit's dumps (Pushshift, Arctic Shift): comments and submissions, one object each."""

from datetime import timedelta
from typing import Any

import msgspec
import numpy as np
import polars as pl

from chimein.events.parsing.markup import unescaped
from chimein.events.parsing.privacy import DELETED, PRIVATE
from chimein.events.schema import Post
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.marks import MARKED
from chimein.readers.state import ReadState
from chimein.readers.tally import ADULT, OTHER_CHANNEL

ARCHIVED_AFTER = timedelta(days=180)

_OPEN_TO_ALL = {None, "public", "restricted", "archived", "user"}
_PLACEHOLDERS = ("[deleted]", "[removed]", "[ Removed by Reddit ]")


class Thing(msgspec.Struct, gc=False):
    """The quarter of a comment's or submission's fields that matter. Their types vary over the years."""

    id: str | int
    created_utc: Any
    author: Any = None
    link_id: str | int | None = None
    parent_id: str | int | None = None
    body: Any = None
    title: Any = None
    selftext: Any = None
    subreddit: Any = None
    subreddit_type: str | None = None
    permalink: Any = None
    score: Any = None
    num_crossposts: Any = None
    edited: Any = None
    locked: Any = None
    archived: Any = None
    over_18: Any = None
    removed_by_category: Any = None
    meta: Record | None = msgspec.field(name="_meta", default=None)


class Reddit(JsonReader):
    name = "reddit"
    shape = Thing

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._archived: set[str] = set()
        self._channels = {channel.lower() for channel in self.options.channels}

    def knows(self, record: Record) -> bool:
        submission = "title" in record and "body" not in record and "text" not in record
        return "created_utc" in record and ("link_id" in record or submission)

    def take(self, record: Record | Thing) -> None:
        thing = record if type(record) is Thing else msgspec.convert(record, Thing)
        if self._channels and str(thing.subreddit).lower() not in self._channels:  # Early: a dump has all.
            return self.tally.skip(OTHER_CHANNEL)
        if thing.link_id:
            post_id, conversation = _full_name("t1_", thing.id), _full_name("t3_", thing.link_id)
            text = thing.body
            parent: Any = thing.parent_id
            if parent and (type(parent) is not str or parent[2:3] != "_"):
                parent = _full_name("t3_" if _full_name("t3_", parent) == conversation else "t1_", parent)
        else:
            post_id = conversation = _full_name("t3_", thing.id)
            text, parent = thing.selftext, None
            self._take_submission(conversation, thing)
        post = Post(post_id, conversation_id=conversation, parent_id=parent, created_at=thing.created_utc)
        if thing.subreddit_type not in _OPEN_TO_ALL:
            self.marks.add(PRIVATE, "conversation_id", conversation)
            return self.withdraw(PRIVATE, post)
        if (
            text in _PLACEHOLDERS
            or thing.removed_by_category
            or (thing.meta and thing.meta.get("was_deleted_later"))
        ):
            if post_id == conversation:
                self.state.closed.add(conversation)
            return self.withdraw(DELETED, post)
        post.author, post.text = thing.author, text
        post.channel, post.title, post.url = thing.subreddit, thing.title, thing.permalink
        post.likes, post.shares = thing.score, thing.num_crossposts
        if thing.edited:
            post.edited_at = thing.created_utc if thing.edited is True else thing.edited
        return self.add(post)

    def _take_submission(self, conversation: str, submission: Thing) -> None:
        if submission.title is None:
            raise ValueError("it has neither link_id nor title")
        if submission.over_18 and "adult" not in self.options.include:
            self.marks.add(ADULT, "conversation_id", conversation)
        if submission.locked:
            self.state.closed.add(conversation)
        if submission.archived:
            self._archived.add(conversation)

    def polish(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(
            unescaped("text", "title"),
            author_name="author",
            url=pl.col("url").str.replace("^/", "https://www.reddit.com/"),
            bot=pl.col("author") == "AutoModerator",
        )

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        # A dump made years later marks every thread as archived, even those still open when it ends.
        old = pl.col("created_at") < pl.col("created_at").filter(~MARKED).max() - ARCHIVED_AFTER
        archived = pl.col("post_id").filter(old & pl.col("post_id").is_in(self._archived))
        self.state.closed.update(posts.select(archived).to_series())
        return posts


def _full_name(kind: str, name: str | int) -> str:
    """An id with its prefix: comments and submissions are numbered apart, in base 36."""
    if isinstance(name, int):
        name = np.base_repr(name, 36).lower()
    return name if name[:3] == kind else kind + name
