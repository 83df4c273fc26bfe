"""The removals that depend on who asks, or leave a conversation readable, as sorted numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from chimein.events.removals import Removals
from chimein.ids import Ids
from chimein.index import Index
from chimein.kernels import Longs

_NONE = np.empty(0, np.int64)


class Exclusions(NamedTuple):
    """Ids that have not been seen yet are numbered at once, so that a removal holds when they arrive."""

    closed: Longs = _NONE
    reopened: Longs = _NONE
    dismissed: Longs = _NONE  # Pairs of member and conversation.
    muted: Longs = _NONE  # Pairs of member and author.

    @classmethod
    def of(cls, removals: Removals, index: Index) -> "Exclusions":
        members, conversations = index.members, index.conversations
        mutes = {*removals.muted, *removals.blocked, *(pair[::-1] for pair in removals.blocked)}
        return cls(
            _sorted(map(conversations.add, removals.closed)),
            _sorted(map(conversations.add, removals.reopened)),
            _sorted(_pair(members, user, conversations, name) for user, name in removals.dismissed),
            _sorted(_pair(members, user, members, author) for user, author in mutes),
        )

    def closes_as(self, other: "Exclusions") -> bool:
        return self.closed is other.closed and self.reopened is other.reopened

    def with_closing(self, removals: Removals, index: Index, conversation_id: str) -> "Exclusions":
        """In step with what `removals` now says of one conversation. So are the two methods below."""
        number = index.conversations.add(conversation_id)
        return self._replace(
            closed=_setting(self.closed, number, conversation_id in removals.closed),
            reopened=_setting(self.reopened, number, conversation_id in removals.reopened),
        )

    def with_dismissal(
        self, removals: Removals, index: Index, user: str, conversation_id: str
    ) -> "Exclusions":
        pair = _pair(index.members, user, index.conversations, conversation_id)
        return self._replace(
            dismissed=_setting(self.dismissed, pair, (user, conversation_id) in removals.dismissed)
        )

    def with_mutes(self, removals: Removals, index: Index, user: str, author: str) -> "Exclusions":
        muted = self.muted
        for one, other in (user, author), (author, user):
            muted = _setting(
                muted, _pair(index.members, one, index.members, other), removals.mutes(one, other)
            )
        return self._replace(muted=muted)


def _pair(firsts: Ids, first: str, seconds: Ids, second: str) -> int:
    return firsts.add(first) << 32 | seconds.add(second)


def _sorted(numbers: Iterable[int]) -> Longs:
    return np.sort(np.fromiter(numbers, np.int64))


def _setting(ordered: Longs, number: int, present: bool) -> Longs:
    at = int(ordered.searchsorted(number))
    if present == (at < len(ordered) and ordered[at] == number):
        return ordered
    return np.insert(ordered, at, number) if present else np.delete(ordered, at)
