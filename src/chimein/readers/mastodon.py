"""Mastodon's statuses: timelines, contexts and searches."""

from collections import defaultdict
from urllib.parse import urlsplit

import polars as pl

from chimein.events.parsing.markup import text_of
from chimein.events.parsing.privacy import HIDDEN, PRIVATE, UNLISTED
from chimein.events.schema import Post
from chimein.readers.base import looked_up
from chimein.readers.jsonfiles import JsonReader, Record
from chimein.readers.state import ReadState
from chimein.readers.tally import SHARES

_LISTS = ("ancestors", "descendants", "statuses")


class Mastodon(JsonReader):
    """A status's `id` means something only on the server that was asked; its `uri` is the same on all."""

    name = "mastodon"

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._server_of: dict[str, str] = {}  # By file, where a local account gives it away.
        self._uris: defaultdict[str, dict[str, str]] = defaultdict(dict)  # By id, then file.
        self._replies: list[tuple[str, str, str]] = []

    def knows(self, record: Record) -> bool:
        found = record.get("statuses")
        status = found[0] if found and isinstance(found, list) and isinstance(found[0], dict) else record
        return "descendants" in record or (isinstance(status.get("account"), dict) and "content" in status)

    def take(self, record: Record) -> None:
        if record.keys().isdisjoint(_LISTS):
            self._take_status(record)
        for key in _LISTS:
            self.each(self._take_status, record.get(key))

    def _take_status(self, status: Record) -> None:
        account, uri = status["account"], status["uri"]
        author = account["acct"].lower()
        if "@" not in author:
            server = self._server_of[self.tally.source] = urlsplit(account.get("url") or uri).netloc.lower()
            author += f"@{server}"
        listed_only = "unlisted" not in self.options.include
        if account.get("suspended") or account.get("limited"):
            self.marks.add(HIDDEN, "author", author)
        elif listed_only and (
            account.get("noindex") or False in (account.get("discoverable"), account.get("indexable"))
        ):
            self.marks.add(
                "by accounts that opted out of discovery, unless you give --include unlisted",
                "author",
                author,
            )
        reason = {"public": None, "unlisted": UNLISTED if listed_only else None}.get(
            status.get("visibility", ""), PRIVATE
        )
        if status.get("reblog") and not reason:
            self.tally.skip(SHARES)
            return self._take_status(status["reblog"])
        self._uris[str(status.get("id") if reason else status["id"])][self.tally.source] = uri
        if status.get("in_reply_to_id"):
            self._replies.append((str(uri), self.tally.source, str(status["in_reply_to_id"])))
        if reason:
            mark = Post(uri, created_at=status.get("created_at"), edited_at=status.get("edited_at"))
            return self.withdraw(reason, mark)
        return self.add(
            Post(
                uri,
                author=author,
                created_at=status["created_at"],
                text=text_of(status["content"]),
                author_name=author,
                title=status.get("spoiler_text") or None,
                url=status.get("url"),
                likes=status.get("favourites_count"),
                shares=status.get("reblogs_count"),
                edited_at=status.get("edited_at"),
                bot=account.get("bot"),
                public=True,
            )
        )

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        parents: dict[str, str] = {}
        for uri, file, parent in self._replies:
            if found := self._find(parent, file):
                parents[uri] = found
            else:
                parents.setdefault(uri, f"{self._server_of.get(file, 'status')}/{parent}")
        return posts.with_columns(parent_id=looked_up("post_id", parents))

    def _find(self, local_id: str, file: str) -> str | None:
        """The status with this id in the same file, or else in the only file that may be of its server."""
        copies, server = self._uris.get(local_id, {}), self._server_of.get(file)
        if file in copies:
            return copies[file]
        same = {
            uri for other, uri in copies.items() if not server or self._server_of.get(other, server) == server
        }
        return same.pop() if len(same) == 1 else None
