"""Reddit's dumps (Pushshift, Arctic Shift): comments and submissions, one object each."""

from datetime import timedelta
from typing import Any

import msgspec
import numpy as np
import polars as pl

from chimein.events.parsing.markup import unescaped
from chimein.readers.base import Post
from chimein.readers.intake import ADULT, DELETED, OTHER_CHANNEL, PRIVATE, Intake
from chimein.readers.jsonfiles import JsonReader, Record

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

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake)
        self._archived: set[str] = set()

    def knows(self, record: Record) -> bool:
        submission = "title" in record and "body" not in record and "text" not in record
        return "created_utc" in record and ("link_id" in record or submission)

    def take(self, record: Record | Thing) -> None:
        intake = self.intake
        thing = record if type(record) is Thing else msgspec.convert(record, Thing)
        if intake.options.channels and not intake.wants(thing.subreddit):  # Early: a dump has them all.
            return intake.skip(OTHER_CHANNEL)
        if thing.link_id:
            post_id, conversation = _full_name("t1_", thing.id), _full_name("t3_", thing.link_id)
            text, parent = thing.body, thing.parent_id
            if parent and (type(parent) is not str or parent[2:3] != "_"):
                parent = _full_name("t3_" if _full_name("t3_", parent) == conversation else "t1_", parent)
        else:
            post_id = conversation = _full_name("t3_", thing.id)
            text, parent = thing.selftext, None
            self._take_submission(conversation, thing)
        if thing.subreddit_type not in _OPEN_TO_ALL:
            intake.bar(PRIVATE, "conversation_id", conversation)
            return intake.skip(PRIVATE)
        if (
            text in _PLACEHOLDERS
            or thing.removed_by_category
            or (thing.meta and thing.meta.get("was_deleted_later"))
        ):
            if post_id == conversation:
                intake.closed.add(conversation)
            return intake.exclude(DELETED, post_id)
        post = Post(post_id, thing.author, thing.created_utc, text, conversation, parent)
        post.channel, post.title, post.url = thing.subreddit, thing.title, thing.permalink
        post.likes, post.shares = thing.score, thing.num_crossposts
        if thing.edited:
            post.edited_at = thing.created_utc if thing.edited is True else thing.edited
        return self.add(post)

    def _take_submission(self, conversation: str, submission: Thing) -> None:
        if submission.title is None:
            raise ValueError("it has neither link_id nor title")
        if submission.over_18 and "adult" not in self.intake.options.include:
            self.intake.bar(ADULT, "conversation_id", conversation)
        if submission.locked:
            self.intake.closed.add(conversation)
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
        old = pl.col("created_at") < pl.col("created_at").max() - ARCHIVED_AFTER
        archived = pl.col("post_id").filter(old & pl.col("post_id").is_in(self._archived))
        self.intake.closed.update(posts.select(archived).to_series())
        return posts


def _full_name(kind: str, name: str | int) -> str:
    """An id with its prefix: comments and submissions are numbered apart, in base 36."""
    if isinstance(name, int):
        name = np.base_repr(name, 36).lower()
    return name if name[:3] == kind else kind + name
