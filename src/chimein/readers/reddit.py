"""Reddit's dumps (Pushshift, Arctic Shift): comments and submissions, one object each."""

from datetime import timedelta

import numpy as np
import polars as pl

from chimein.readers.base import Post
from chimein.readers.intake import ADULT, DELETED, OTHER_CHANNEL, PRIVATE, Intake
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.markup import unescaped

ARCHIVED_AFTER = timedelta(days=180)

_OPEN_TO_ALL = (None, "public", "restricted", "archived", "user")
_PLACEHOLDERS = ("[deleted]", "[removed]", "[ Removed by Reddit ]")


class Reddit(JsonReader):
    name = "reddit"
    fields = (
        *("id", "link_id", "parent_id", "author", "created_utc", "body", "title", "selftext", "subreddit"),
        *("permalink", "score", "num_crossposts", "edited", "locked", "archived", "over_18"),
        *("subreddit_type", "removed_by_category", "_meta"),
    )

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake)
        self._archived: set[str] = set()

    def knows(self, record: Record) -> bool:
        return "created_utc" in record and (
            "link_id" in record or ("title" in record and "body" not in record and "text" not in record)
        )

    def take(self, record: Record) -> None:
        intake, get = self.intake, record.get
        if intake.options.channels and not intake.wants(
            get("subreddit")
        ):  # Early, since a dump has every subreddit.
            return intake.skip(OTHER_CHANNEL)
        if "link_id" in record or "title" not in record:
            post_id, conversation = _full_name("t1_", record["id"]), _full_name("t3_", record["link_id"])
            text, parent = record["body"], get("parent_id")
            if parent and str(parent)[2:3] != "_":
                parent = (
                    conversation if _full_name("t3_", parent) == conversation else _full_name("t1_", parent)
                )
        else:
            post_id = conversation = _full_name("t3_", record["id"])
            text, parent = get("selftext"), None
            self._take_thread(conversation, record)
        if get("subreddit_type") not in _OPEN_TO_ALL:
            intake.bar(PRIVATE, "conversation_id", conversation)
            return intake.skip(PRIVATE)
        if (
            text in _PLACEHOLDERS
            or get("removed_by_category")
            or (get("_meta") or {}).get("was_deleted_later")
        ):
            if post_id == conversation:
                intake.closed.add(conversation)
            return intake.exclude(DELETED, post_id)
        edited = get("edited")
        return self.add(
            Post(
                post_id,
                get("author"),
                record["created_utc"],
                text,
                conversation,
                parent,
                channel=get("subreddit"),
                title=get("title"),
                url=get("permalink"),
                likes=get("score"),
                shares=get("num_crossposts"),
                edited_at=record["created_utc"] if edited is True else edited or None,
            )
        )

    def _take_thread(self, conversation: str, submission: Record) -> None:
        if submission.get("over_18") and "adult" not in self.intake.options.include:
            self.intake.bar(ADULT, "conversation_id", conversation)
        if submission.get("locked"):
            self.intake.closed.add(conversation)
        if submission.get("archived"):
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
        self.intake.closed.update(
            posts.select(pl.col("post_id").filter(old & pl.col("post_id").is_in(self._archived)))[:, 0]
        )
        return posts


def _full_name(kind: str, name: str | int) -> str:
    """An id with its prefix: comments and submissions are numbered apart, in base 36."""
    if isinstance(name, int):
        name = np.base_repr(name, 36).lower()
    return name if name.startswith(kind) else kind + name
