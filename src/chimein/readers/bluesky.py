"""Bluesky: the AppView's posts, feeds and threads, and both wire formats of Jetstream."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import polars as pl

from chimein.events.parsing.privacy import DELETED, HIDDEN, PRIVATE
from chimein.events.parsing.values import clean_id
from chimein.events.schema import FOLLOWS, Post
from chimein.readers.base import looked_up
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.state import ReadState
from chimein.readers.tally import ADULT, NOT_POSTS

POST, LIKE, REPOST = "app.bsky.feed.post", "app.bsky.feed.like", "app.bsky.feed.repost"
FOLLOW, BLOCK = "app.bsky.graph.follow", "app.bsky.graph.block"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAUNCH = datetime(2022, 11, 1, tzinfo=UTC)
_KEY_DIGITS = str.maketrans("234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv")
_LABELS = {
    "!no-unauthenticated": PRIVATE,
    **dict.fromkeys(("!hide", "!takedown", "!suspend"), HIDDEN),
    **dict.fromkeys(("porn", "sexual", "nudity"), ADULT),
}


class Bluesky(JsonReader):
    name = "bluesky"

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._handles: dict[str, str] = {}
        self._bots: set[str] = set()
        self._active: dict[str, tuple[datetime, bool]] = {}
        self._links: dict[str, tuple[str, datetime]] = {}  # Likes, reposts, follows and blocks, by their uri.
        self._undone: set[str] = set()

    def knows(self, record: Record) -> bool:
        event = record.get("payload", record)
        if isinstance(event, dict) and "did" in event and event.keys() & {"time_us", "seq", "commit"}:
            return True
        inner = record.get("thread") or record.get("feed") or record.get("posts") or record
        node = inner[0] if isinstance(inner, list) else inner
        view = node.get("post", node) if isinstance(node, dict) else None
        return isinstance(view, dict) and str(view.get("uri")).startswith("at://") and "text" not in view

    def take(self, record: Record) -> None:
        if "payload" in record or "did" in record:
            return self._take_event(record.get("payload", record))
        nodes = [record]
        for node in nodes:  # It grows as the tree is walked.
            nodes += [node[key] for key in ("thread", "post", "parent") if node.get(key)]
            for key in ("feed", "posts", "replies"):
                nodes += node.get(key) or ()
            if node.get("notFound"):
                self.withdraw(DELETED, Post(node["uri"]))
            elif node.get("blocked"):
                self.tally.skip(HIDDEN)
        return self.each(self._take_view, [node for node in nodes if "record" in node])

    def _take_view(self, view: Record) -> None:
        uri, author = view["uri"], view["author"]
        self._take_handle(author["did"], author.get("handle"))
        self._take_account(author["did"], author.get("labels"))
        if view.get("threadgate"):
            self._take_gate(uri, view["threadgate"].get("record") or {})
        post = self._post(uri, author["did"], view["record"], _time(view.get("indexedAt")))
        post.likes = view.get("likeCount")
        post.shares = int(view.get("repostCount") or 0) + int(view.get("quoteCount") or 0)
        self._add(post, view["record"], view.get("labels"))

    def _take_event(self, event: Record) -> None:
        if "did" not in event:
            return self.tally.skip(NOT_POSTS)
        did, commit = event["did"], event.get("commit") or event
        seen = (
            _EPOCH + timedelta(microseconds=int(event["time_us"]))
            if "time_us" in event
            else _time(event["time"])
        )
        if "identity" in event:
            self._take_handle(did, event["identity"].get("handle"))
        if "account" in event:
            state = (seen or _EPOCH, bool(event["account"]["active"]))
            self._active[did] = max(state, self._active.get(did, state))
        kind = commit.get("collection")
        uri = f"at://{did}/{kind}/{commit.get('rkey')}"
        if commit.get("operation") == "delete":
            if kind == POST:
                self.withdraw(DELETED, Post(uri), notice=True)
            elif kind in (LIKE, REPOST, FOLLOW, BLOCK):
                self._undone.add(uri)
        elif kind == POST:
            post = self._post(uri, did, commit["record"], seen)
            post.edited_at = seen if commit["operation"] == "update" else None
            return self._add(post, commit["record"])
        elif kind in (LIKE, REPOST, FOLLOW, BLOCK):
            subject = commit["record"]["subject"]
            self._links[uri] = (str(subject["uri"] if kind in (LIKE, REPOST) else subject), seen or _EPOCH)
        elif kind == "app.bsky.feed.threadgate":
            self._take_gate(f"at://{did}/{POST}/{commit['rkey']}", commit["record"])
        elif kind == "app.bsky.actor.profile":
            self._take_account(did, (commit["record"].get("labels") or {}).get("values"))
        return self.tally.skip(NOT_POSTS)

    def _post(self, uri: str, did: str, record: Record, seen: datetime | None) -> Post:
        key, reply = uri.rpartition("/")[2], record.get("reply")
        # Clients choose `createdAt`, and it cannot be later than when the post was seen.
        times = [time for time in (_time(record.get("createdAt")), seen) if time and time >= _LAUNCH]
        return Post(
            uri,
            conversation_id=reply["root"]["uri"] if reply else uri,
            parent_id=reply["parent"]["uri"] if reply else None,
            author=did,
            created_at=min(times) if times else _time_in_key(key),
            text=record["text"],
            url=f"https://bsky.app/profile/{did}/post/{key}",
        )

    def _take_handle(self, did: str, handle: str | None) -> None:
        if handle and handle != "handle.invalid":
            self._handles[str(did)] = handle

    def _add(self, post: Post, record: Record, labels: list[Record] | None = None) -> None:
        own = (record.get("labels") or {}).get("values")
        if reason := self._reason_in(labels) or self._reason_in(own):
            return self.withdraw(reason, post)
        return self.add(post)

    def _take_account(self, did: str, labels: list[Record] | None) -> None:
        if "bot" in _in_force(labels):
            self._bots.add(clean_id(str(did)))
        if reason := self._reason_in(labels):
            self.marks.add(reason, "author", did)

    def _reason_in(self, labels: list[Record] | None) -> str | None:
        """Why these labels keep their subject out, if they do."""
        reasons = (_LABELS[label] for label in _in_force(labels) if label in _LABELS)
        return next((each for each in reasons if each != ADULT or "adult" not in self.options.include), None)

    def _take_gate(self, root: str, gate: Record) -> None:
        if gate.get("allow") is not None:  # Only some may reply, so it is not for recommending.
            self.state.closed.add(str(root))
        for reply in gate.get("hiddenReplies") or ():
            self.withdraw(HIDDEN, Post(reply), notice=True)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        for did, (_, active) in self._active.items():
            if not active:
                self.marks.add(DELETED, "author", did)
        links: dict[str, dict[tuple[str, str], datetime]] = {LIKE: {}, REPOST: {}, FOLLOW: {}, BLOCK: {}}
        for uri, (subject, seen) in self._links.items():
            *_, did, kind, _ = uri.split("/", 4)
            if uri not in self._undone and kind in links:
                links[kind][clean_id(did), clean_id(subject)] = seen
        gone = {did for column, did in self.marks.reasons if column == "author"} | {""}
        follows = [
            (*pair, seen)
            for pair, seen in links[FOLLOW].items()
            if not (pair in links[BLOCK] or pair[::-1] in links[BLOCK] or gone.intersection(pair))
        ]
        self.state.follows.append(pl.DataFrame(follows, FOLLOWS, orient="row"))
        likes, shares = (Counter(subject for _, subject in links[kind]) for kind in (LIKE, REPOST))
        return posts.with_columns(
            author_name=looked_up("author", self._handles),
            likes=pl.max_horizontal("likes", looked_up("post_id", likes, pl.Int64), 0),
            shares=pl.max_horizontal("shares", looked_up("post_id", shares, pl.Int64), 0),
            bot=pl.col("author").is_in(self._bots),
        )


def _in_force(labels: list[Record] | None) -> list[str]:
    return [each["val"] for each in labels or () if not each.get("neg")]


def _time(text: str | None) -> datetime | None:
    with suppress(TypeError, ValueError, OverflowError):
        time = datetime.fromisoformat(text or "")
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _time_in_key(key: str) -> datetime:
    """A record's key is the time at which it was made, in microseconds, then ten bits of a clock's id."""
    time = _EPOCH + timedelta(microseconds=int(key.translate(_KEY_DIGITS), 32) >> 10)
    if len(key) != 13 or time < _LAUNCH:
        raise ValueError("it has no usable time")
    return time
