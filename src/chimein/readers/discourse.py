"""Discourse's API: /t/ID.json, /t/ID/posts.json and /posts.json. Data Explorer's CSV is a plain table."""

import polars as pl

from chimein.errors import require
from chimein.events.parsing.markup import text_of
from chimein.events.parsing.privacy import DELETED, HIDDEN, PRIVATE, UNLISTED
from chimein.events.schema import Post
from chimein.readers.base import looked_up
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.state import ReadState
from chimein.readers.tally import NOT_POSTS, counted

_REGULAR, _MODERATOR_ACTION, _SMALL_ACTION = 1, 2, 3
_LIKE = 2


class Discourse(JsonReader):
    name = "discourse"

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._ids: dict[str, str] = {}  # By "topic/number", which is how replies name their parents.
        self._listed: set[str] = set()
        self._titles: dict[str, str] = {}
        self._categories: dict[str, object] = {}

    def knows(self, record: Record) -> bool:
        return (
            bool(record.keys() & {"post_stream", "latest_posts"})
            or {"cooked", "post_number"} <= record.keys()
        )

    def take(self, record: Record) -> None:
        if "post_stream" in record:
            if "id" in record:
                self._take_topic(str(record["id"]), record)
            self._listed.update(map(str, record["post_stream"].get("stream") or ()))
            self.each(self._take_post, record["post_stream"]["posts"])
        else:
            self.each(self._take_post, record.get("latest_posts", [record]))

    def _take_topic(self, topic: str, about: Record) -> None:
        # Only personal messages have no category.
        if (
            about.get("archetype", "regular") not in ("regular", "banner")
            or about.get("category_id", 0) is None
        ):
            self.marks.add(PRIVATE, "conversation_id", topic)
        elif about.get("deleted_at"):
            self.marks.add(DELETED, "conversation_id", topic)
        elif about.get("visible") is False and "unlisted" not in self.options.include:
            self.marks.add(UNLISTED, "conversation_id", topic)
        if about.get("closed") or about.get("archived"):
            self.state.closed.add(topic)
        if about.get("title"):
            self._titles[topic] = about["title"]
        if about.get("category_id"):
            self._categories[topic] = about["category_id"]

    def _take_post(self, post: Record) -> None:
        topic, actions = str(post["topic_id"]), post.get("actions_summary") or ()
        signed_in = post.get("yours") or post.get("can_edit") or any(each.get("can_act") for each in actions)
        require(
            not signed_in or bool(self.options.channels),
            f"{self.tally.source} was fetched while signed in, so it may hold restricted categories: "
            "give each public category's id with --channel",
        )
        about = {
            key.removeprefix("topic_"): post[key]
            for key in ("topic_title", "topic_archetype", "category_id")
            if key in post
        }
        self._take_topic(topic, about)
        self._ids[f"{topic}/{post['post_number']}"] = str(post["id"])
        kind = int(post.get("post_type", _REGULAR))
        parent, user = post.get("reply_to_post_number"), post.get("user_id")
        copy = Post(
            post["id"],
            conversation_id=topic,
            parent_id=f"{topic}/{parent}" if parent else None,
            created_at=post.get("created_at"),
            edited_at=post.get("updated_at") if int(post.get("version", 1)) > 1 else None,
        )
        if kind != _REGULAR:
            return self.withdraw(NOT_POSTS if kind in (_MODERATOR_ACTION, _SMALL_ACTION) else PRIVATE, copy)
        if post.get("deleted_at") or post.get("user_deleted") or post.get("hidden"):
            return self.withdraw(HIDDEN if post.get("hidden") else DELETED, copy)
        copy.author, copy.author_name, copy.bot = user, post.get("username"), str(user).startswith("-")
        copy.created_at, copy.text, copy.public = post["created_at"], text_of(post["cooked"]), True
        copy.title = "" if post["post_number"] == 1 else None
        copy.likes = sum(int(each.get("count", 0)) for each in actions if int(each["id"]) == _LIKE)
        return self.add(copy)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        if missing := self._listed - set(self._ids.values()):
            self.tally.note(
                f"The files lack {counted(len(missing), 'post')} that their topics list: "
                "/t/ID.json holds only 20, and the rest come from /t/ID.json?page=2 and so on"
            )
        return posts.with_columns(
            parent_id=pl.coalesce(looked_up("parent_id", self._ids), "parent_id"),
            title=pl.when(pl.col("title").is_not_null()).then(looked_up("conversation_id", self._titles)),
            channel=looked_up("conversation_id", self._categories),
        )
