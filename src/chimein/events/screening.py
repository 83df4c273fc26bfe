"""What becomes of posts that arrive live, decided before any of them is stored."""

from collections import ChainMap
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from chimein.errors import InputError
from chimein.events import clock
from chimein.events.forgetting import remember, stored_id, without_forgotten
from chimein.events.log import Log
from chimein.events.merging import merged, owner_of, tombstone
from chimein.events.removals import Removals, digest
from chimein.events.schema import Events, Post, micros, time_at
from chimein.ids import NOBODY


class HeldPosts(Protocol):
    """What screening needs to know of the threads that are there."""

    def opening_of(self, post: Post) -> Post | None:
        """The first post of its conversation, if that is another."""

    def has_conversation(self, conversation_id: str | None) -> bool: ...

    def latest(self) -> int:
        """The newest post's time in microseconds, or `UNDATED`."""


class Screening:
    """Posts merged with the log's, and not yet written to it."""

    def __init__(self, log: Log, removals: Removals, held: HeldPosts) -> None:
        self._log, self._removals, self._held = log, removals, held
        self.merged: dict[str, Post] = {}
        self.exposed: set[str] = set()
        """The digests of forgotten members whose name or title has turned out to be in earlier posts."""

    def add(self, events: Events) -> list[Post]:
        """The copies that may be stored, which are tombstones for removed posts. A bad one refuses all."""
        removals, lacking, kept = self._removals, dict(reversed(events.partial)), []
        pending = ChainMap[str, Post]({}, self.merged)
        copies = self._dated(events)
        exposed = self._learn_names(copies)
        for position, (given, dated) in enumerate(zip(events.posts, copies, strict=True)):
            copy = without_forgotten(dated, removals, self._held.opening_of)
            number = self._log.find(copy.post_id)
            known = pending.get(copy.post_id) or (None if number == NOBODY else self._log[number])
            if known is not None and (
                known.forgotten or (copy.post_id in removals.deleted and copy.public is not False)
            ):
                continue
            if known is not None and known.created_at is not None and dated is not given:
                copy = replace(copy, created_at=None)  # A wild date corrects nothing.
            copy = self._withheld(copy)
            try:
                if known is None and position in lacking and not (given.edited_at or copy.erased):
                    raise InputError(
                        f"{lacking[position]} is missing; a new post needs post_id, author, created_at, text"
                    )
                post = pending[copy.post_id] = merged(known, copy)
            except InputError as error:
                raise InputError(f"post {position + 1}: {error}") from None
            kept.append(tombstone(copy) if post.erased and not copy.erased else copy)
        self.merged |= pending.maps[0]
        self.exposed |= exposed
        return kept

    def _learn_names(self, posts: list[Post]) -> set[str]:
        """Take in forgotten members' aliases and titles first, since a reply may come before their post."""
        removals, exposed = self._removals, set()
        for post in posts if removals.forgotten else ():
            owner = owner_of(post)
            if not (post.forgotten or removals.is_forgotten(owner)):
                continue
            stored = [stored_id(name, removals) for name in (post.post_id, post.conversation_id) if name]
            kept, titles = without_forgotten(post, removals, self._held.opening_of), len(removals.titles)
            remember(kept, removals)
            renamed = not {kept.post_id, kept.conversation_id} <= {*stored, None}
            learned = renamed or len(removals.titles) > titles
            if owner and learned and (self.merged or any(map(self._is_named, stored))):
                exposed.add(digest(owner))
        return exposed

    def _is_named(self, name: str) -> bool:
        """Whether a known post has this id as its own, its parent's, its conversation's or a link."""
        log = self._log
        return log.find(name) != NOBODY or bool(log.replies_to(name)) or self._held.has_conversation(name)

    def _withheld(self, copy: Post) -> Post:
        marks = self._removals.marks
        if marks and copy.public is None and not marks.isdisjoint(scopes_of(copy)):
            copy = replace(copy, public=False)
        copy = merged(None, copy)
        return tombstone(copy) if copy.post_id in self._removals.deleted and not copy.erased else copy

    def _dated(self, events: Events) -> list[Post]:
        times = [micros(post.created_at) for post in events.posts]
        if max(times, default=0) <= clock.horizon():
            return list(events.posts)
        settled = clock.settled(np.array(times), self._held.latest()).tolist()
        return [
            post if time == stated else replace(post, created_at=time_at(time))
            for post, stated, time in zip(events.posts, times, settled, strict=True)
        ]


def scopes_of(post: Post) -> list[tuple[str, str | None]]:
    """The marks that would cover `post`."""
    return [("author", post.author), ("conversation_id", post.conversation_id), ("parent_id", post.parent_id)]
