"""X (Twitter): API v1.1 and v2, as the API, twarc and the streams give them."""

from typing import Any

import polars as pl

from chimein.events.parsing.markup import unescaped
from chimein.events.parsing.privacy import DELETED, HIDDEN, PRIVATE
from chimein.events.schema import Post
from chimein.readers.base import looked_up
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.state import ReadState
from chimein.readers.tally import NOT_POSTS, SHARES

_V2_FIELDS = "tweet.fields=author_id,created_at,conversation_id,referenced_tweets"
_V2_KEYS = {"edit_history_tweet_ids", "public_metrics", "referenced_tweets", "__twarc"}
_NOTICES = {"delete": DELETED, "status_withheld": HIDDEN, "withheld": HIDDEN, "drop": HIDDEN}
_USER_NOTICES = {
    "user_delete": DELETED,
    "user_protect": PRIVATE,
    "user_suspend": HIDDEN,
    "user_withheld": HIDDEN,
}


class Twitter(JsonReader):
    name = "twitter"

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._names: dict[str, str] = {}
        self._first_version: dict[str, str] = {}

    def knows(self, record: Record) -> bool:
        inner = record.get("data") or record.get("statuses") or record.get("delete") or record
        tweet = inner[0] if isinstance(inner, list) else inner
        if not isinstance(tweet, dict):
            return False
        v1 = isinstance(tweet.get("user"), dict) and ("id_str" in tweet or "screen_name" in tweet["user"])
        page = "data" in record and ("includes" in record or ("author_id" in tweet and "text" in tweet))
        notice = ("delete" in record and "status" in tweet) or ("data" in record and "delete" in tweet)
        return v1 or page or notice or bool(_V2_KEYS & (tweet.keys() | record.keys()))

    def take(self, record: Record) -> None:
        if "statuses" in record:
            self.each(self._take_v1, record["statuses"])
        elif "user" in record:
            self._take_v1(record)
        elif "text" in record:
            self._take_v2(record)
        elif record.keys() & {"data", "errors", "meta"}:
            self._take_page(record)
        else:
            self._take_notice(record)

    def _take_v1(self, tweet: Record) -> None:
        self._take_user(tweet["user"])
        if tweet.get("retweeted_status"):
            self.tally.skip(SHARES)
            return self._take_v1(tweet["retweeted_status"])
        post = Post(
            _id(tweet), parent_id=tweet.get("in_reply_to_status_id_str") or tweet.get("in_reply_to_status_id")
        )
        if tweet.get("withheld_in_countries") or tweet.get("withheld_copyright"):
            post.created_at = tweet.get("created_at")
            return self.withdraw(HIDDEN, post)
        post.author, post.created_at = _id(tweet["user"]), tweet["created_at"]
        post.text = (tweet.get("extended_tweet") or tweet).get("full_text") or tweet["text"]
        post.likes, post.shares = tweet.get("favorite_count"), tweet.get("retweet_count")
        return self._add_version(post, (tweet.get("edit_history") or {}).get("edit_tweet_ids"))

    def _take_page(self, page: Record) -> None:
        included, data = page.get("includes") or {}, page.get("data") or []
        self.each(self._take_user, included.get("users"))
        if isinstance(data, dict) and "text" not in data:
            return self._take_notice(data)
        self.each(self._take_v2, included.get("tweets"))
        self.each(self._take_v2, data if isinstance(data, list) else [data])
        for error in page.get("errors") or ():
            if error.get("resource_type") == "tweet":
                gone = {"Not Found Error": DELETED, "Authorization Error": PRIVATE}.get(error.get("title"))
                if gone:
                    self.withdraw(gone, Post(error.get("resource_id") or error["value"]), notice=True)
        return None

    def _take_v2(self, tweet: Record) -> None:
        if missing := [field for field in ("author_id", "created_at") if field not in tweet]:
            return self.tally.bad(f"the tweet has no {' or '.join(missing)}: ask the API for {_V2_FIELDS}")
        if tweet.get("author"):
            self._take_user(tweet["author"])
        referenced = {each["type"]: each for each in tweet.get("referenced_tweets") or ()}
        self.each(
            self._take_v2, [each for each in referenced.values() if "text" in each]
        )  # As twarc flattens.
        if "retweeted" in referenced:
            return self.tally.skip(SHARES)
        post = Post(
            tweet["id"],
            conversation_id=tweet.get("conversation_id"),
            parent_id=referenced.get("replied_to", {}).get("id"),
            author=tweet["author_id"],
            created_at=tweet["created_at"],
        )
        if tweet.get("withheld"):
            return self.withdraw(HIDDEN, post)
        metrics = tweet.get("public_metrics") or {}
        post.text = (tweet.get("note_tweet") or tweet)["text"]
        post.likes, post.shares = metrics.get("like_count"), metrics.get("retweet_count")
        return self._add_version(post, tweet.get("edit_history_tweet_ids"))

    def _add_version(self, post: Post, versions: list[Any] | None) -> None:
        """An edit gets an id of its own. All versions go under the first one's."""
        if versions and len(versions) > 1:
            self._first_version |= dict.fromkeys(map(str, versions), str(versions[0]))
            post.edited_at = post.created_at if post.post_id != versions[0] else None
        self.add(post)

    def _take_user(self, user: Record) -> None:
        if name := user.get("screen_name") or user.get("username"):
            self._names[str(_id(user))] = name
        if user.get("protected"):
            self.marks.add(PRIVATE, "author", _id(user))
        if user.get("withheld") or user.get("withheld_in_countries"):
            self.marks.add(HIDDEN, "author", _id(user))

    def _take_notice(self, notice: Record) -> None:
        """A stream's word that something has gone. Its other notices, such as limits, do not matter."""
        for kind, about in notice.items():
            if kind in _NOTICES:
                gone = Post(_id(about.get("status") or about.get("tweet") or about))
                self.withdraw(_NOTICES[kind], gone, notice=True)
            elif kind in _USER_NOTICES:
                self.marks.add(_USER_NOTICES[kind], "author", _id(about.get("user") or about))
        self.tally.skip(NOT_POSTS)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        merged = posts.with_columns(
            pl.coalesce(looked_up(column, self._first_version), column).alias(column)
            for column in ("post_id", "conversation_id", "parent_id")
        )
        # The last copy wins, and one inside a retweet may be cut short.
        return merged.sort(pl.col("text").str.len_bytes(), maintain_order=True).with_columns(
            unescaped("text"),
            pl.col("created_at").min().over("post_id"),
            author_name=looked_up("author", self._names),
            url="https://x.com/i/status/" + pl.col("post_id"),
        )


def _id(thing: Record) -> Any:
    """Programs round the numeric id, so the string comes first."""
    return thing.get("id_str") or thing["id"]
