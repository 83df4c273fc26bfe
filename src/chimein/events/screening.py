"""What becomes of posts that arrive live, decided before any of them is stored."""

from collections import ChainMap
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from chimein.errors import InputError
from chimein.events import clock
from chimein.events.forgetting import remember, without_forgotten
from chimein.events.log import Log
from chimein.events.merging import merged, tombstone
from chimein.events.removals import Removals
from chimein.events.schema import Events, Post, micros, time_at
from chimein.ids import NOBODY


class Screening:
    """Posts merged with the log's, and not yet written to it."""

    def __init__(
        self,
        log: Log,
        removals: Removals,
        opening_of: Callable[[Post], Post | None],
        latest: Callable[[], int],
    ) -> None:
        """`opening_of` is as for `without_forgotten`, and `latest` gives the newest post's time."""
        self._log, self._removals, self._opening_of, self._latest = log, removals, opening_of, latest
        self.merged: dict[str, Post] = {}

    def add(self, events: Events) -> list[Post]:
        """The copies that may be stored, which are tombstones for removed posts. A bad one refuses all."""
        removals, lacking, kept = self._removals, dict(reversed(events.partial)), []
        pending = ChainMap[str, Post]({}, self.merged)
        for position, (given, dated) in enumerate(zip(events.posts, self._dated(events), strict=True)):
            copy = without_forgotten(dated, removals, self._opening_of)
            remember(copy, removals)
            number = self._log.find(copy.post_id)
            known = pending.get(copy.post_id) or (None if number == NOBODY else self._log[number])
            if known is not None and (known.forgotten or copy.post_id in removals.deleted):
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
        return kept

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
        settled = clock.settled(np.array(times), self._latest()).tolist()
        return [
            post if time == stated else replace(post, created_at=time_at(time))
            for post, stated, time in zip(events.posts, times, settled, strict=True)
        ]


def scopes_of(post: Post) -> list[tuple[str, str | None]]:
    """The marks that would cover `post`."""
    return [("author", post.author), ("conversation_id", post.conversation_id), ("parent_id", post.parent_id)]
