"""Removals as kernels read them: sorted numbers."""

from typing import NamedTuple

import numpy as np

from chimein.history import History
from chimein.kernels import Longs, contains, inner
from chimein.recommender.removals import Removals


class Bars(NamedTuple):
    withdrawn: Longs  # Hidden and closed conversations.
    dismissed: Longs  # Pairs of member and conversation.
    muted: Longs  # Pairs of member and author.

    @classmethod
    def of(cls, removals: Removals, history: History) -> "Bars":
        """Ids that have not been seen yet are numbered now, so that the bars hold when they arrive."""
        member, conversation = history.members.add, history.conversations.add
        numbers = (
            [conversation(name) for name in removals.hidden | removals.closed],
            [member(user) << 32 | conversation(name) for user, name in removals.dismissed],
            [member(user) << 32 | member(author) for user, author in removals.mutes()],
        )
        return cls(*(np.sort(np.array(found, np.int64)) for found in numbers))

    def dismissing(self, history: History, user: str, conversation_id: str) -> "Bars":
        """With one more dismissal. These are too common to build all bars again for each."""
        pair = history.members.add(user) << 32 | history.conversations.add(conversation_id)
        return self._replace(dismissed=np.insert(self.dismissed, self.dismissed.searchsorted(pair), pair))


@inner
def barred(pairs: Longs, member: int, other: int) -> bool:
    return len(pairs) > 0 and contains(pairs, member << 32 | other)
