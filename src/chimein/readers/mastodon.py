"""Mastodon's statuses: timelines, contexts and searches."""

from collections import defaultdict
from urllib.parse import urlsplit

import polars as pl

from chimein.events.parsing.markup import text_of
from chimein.readers.base import Post, looked_up
from chimein.readers.intake import HIDDEN, PRIVATE, SHARES, UNLISTED, Intake
from chimein.readers.jsonfiles import JsonReader, Record

_LISTS = ("ancestors", "descendants", "statuses")


class Mastodon(JsonReader):
    """A status's `id` means something only on the server that was asked; its `uri` is the same on all."""

    name = "mastodon"

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake)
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
        intake, account, uri = self.intake, status["account"], status["uri"]
        author = account["acct"].lower()
        if "@" not in author:
            server = self._server_of[intake.source] = urlsplit(account.get("url") or uri).netloc.lower()
            author += f"@{server}"
        listed_only = "unlisted" not in intake.options.include
        if account.get("suspended") or account.get("limited"):
            intake.bar(HIDDEN, "author", author)
        elif listed_only and (
            account.get("noindex") or False in (account.get("discoverable"), account.get("indexable"))
        ):
            intake.bar(
                "by accounts that opted out of discovery, unless you give --include unlisted",
                "author",
                author,
            )
        if status.get("visibility") not in ("public", "unlisted"):
            return intake.exclude(PRIVATE, uri)
        if status["visibility"] == "unlisted" and listed_only:
            return intake.exclude(UNLISTED, uri)
        if status.get("reblog"):
            intake.skip(SHARES)
            return self._take_status(status["reblog"])
        self._uris[str(status["id"])][intake.source] = uri
        if status.get("in_reply_to_id"):
            self._replies.append((str(uri), intake.source, str(status["in_reply_to_id"])))
        return self.add(
            Post(
                uri,
                author,
                status["created_at"],
                text_of(status["content"]),
                author_name=author,
                title=status.get("spoiler_text") or None,
                url=status.get("url"),
                likes=status.get("favourites_count"),
                shares=status.get("reblogs_count"),
                edited_at=status.get("edited_at"),
                bot=account.get("bot"),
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
