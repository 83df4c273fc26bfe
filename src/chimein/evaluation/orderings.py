"""What a community shows its members without a recommender."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from heapq import nlargest
from itertools import chain, islice, takewhile

from chimein.community import Community
from chimein.evaluation.playback import Record

_INBOX_NEWS = timedelta(days=2)
_HOT_LATEST, _HOT_OWN, _HOT_POSTS = 100, 30, 5
_HOT_LAG, _HOT_BONUS = 60, 2
_HALF_LIFE = timedelta(days=60)
_MOST_HALVINGS = 500


class Rule:
    """A baseline that learns nothing, and only keeps count."""

    def fit(self, community: Community) -> None:
        posts = community.posts.select("post_id", "conversation_id", "parent_id", "author", "created_at")
        for post in posts.iter_rows(named=True):
            self._count(post)

    def observe(self, posts: list[Record], follows: list[Record]) -> None:
        for post in posts:
            self._count(post)

    def _count(self, post: Record) -> None:
        raise NotImplementedError


class Latest(Rule):
    """Most recently active first: the front page of most forums."""

    def __init__(self) -> None:
        self._active: dict[str, datetime] = {}  # In order of last post.
        self._last_author: dict[str, str | None] = {}  # In order of first post.
        self._joined: defaultdict[str | None, dict[str, None]] = defaultdict(dict)  # By their last post.

    def recommend(
        self, user: str, k: int, *, at: datetime, joined: bool, active_since: datetime | None
    ) -> list[str]:
        """Like the recommender, it leaves out conversations in which the member has the last word."""
        top: dict[str, None] = {}
        for conversation in self._order(user, at):
            stale = active_since is not None and self._active[conversation] < active_since
            theirs = self._last_author[conversation] == user if joined else conversation in self._joined[user]
            if not stale and not theirs:
                top[conversation] = None
                if len(top) == k:
                    break
        return list(top)

    def _order(self, user: str, at: datetime) -> Iterable[str]:
        return reversed(self._active)

    def _count(self, post: Record) -> None:
        conversation, author = post["conversation_id"], post["author"]
        self._active.pop(conversation, None)
        self._joined[author].pop(conversation, None)
        self._active[conversation], self._last_author[conversation] = post["created_at"], author
        self._joined[author][conversation] = None


class Newest(Latest):
    """Most recently started first."""

    def _order(self, user: str, at: datetime) -> Iterable[str]:
        return reversed(self._last_author)


class Inbox(Latest):
    """The member's own conversations with news from the last two days, then the latest."""

    def _order(self, user: str, at: datetime) -> Iterable[str]:
        own = sorted(self._joined[user], key=lambda one: (self._active[one], one), reverse=True)
        return chain(takewhile(lambda one: at - self._active[one] < _INBOX_NEWS, own), reversed(self._active))


class Hot(Latest):
    """The fastest recent replies first, raised where the member has posted and where they have an answer."""

    def __init__(self) -> None:
        super().__init__()
        self._times: dict[str, tuple[float, ...]] = {}
        self._author_of: dict[str, str | None] = {}
        self._answered: defaultdict[str | None, set[str]] = defaultdict(set)

    def _order(self, user: str, at: datetime) -> Iterable[str]:
        own, answered, now = self._joined[user], self._answered[user], at.timestamp()

        def heat(conversation: str) -> float:
            rate = sum(1 / (now - time + _HOT_LAG) for time in self._times[conversation])
            return math.log(rate) + _HOT_BONUS * ((conversation in own) + (conversation in answered))

        found = chain(islice(reversed(self._active), _HOT_LATEST), islice(reversed(own), _HOT_OWN))
        return sorted(dict.fromkeys(found), key=heat, reverse=True)

    def _count(self, post: Record) -> None:
        super()._count(post)
        conversation, author = post["conversation_id"], post["author"]
        times = *self._times.get(conversation, ()), post["created_at"].timestamp()
        self._times[conversation], self._author_of[post["post_id"]] = times[-_HOT_POSTS:], author
        self._answered[author].discard(conversation)
        self._answered[self._author_of.get(post["parent_id"])].add(conversation)


class FrequentRepliers(Rule):
    """Those who have joined most conversations of others, where a join counts half after 60 days."""

    def __init__(self) -> None:
        self._people: dict[str, set[str | None]] = {}
        self._joins: defaultdict[str, float] = defaultdict(float)
        self._origin: datetime | None = None

    def audience(self, conversation_id: str, k: int) -> list[str]:
        present = self._people[conversation_id]
        keenest = nlargest(k + len(present), self._joins, key=self._joins.__getitem__)
        return list(islice((user for user in keenest if user not in present), k))

    def _count(self, post: Record) -> None:
        author, time = post["author"], post["created_at"]
        people = self._people.setdefault(post["conversation_id"], {author})
        if author is None or author in people:
            return
        people.add(author)
        # New joins grow instead of old ones shrinking, until the numbers would overflow.
        self._origin = self._origin or time
        if (halvings := (time - self._origin) / _HALF_LIFE) > _MOST_HALVINGS:
            self._joins.update({user: joins * 2**-halvings for user, joins in self._joins.items()})
            self._origin, halvings = time, 0
        self._joins[author] += 2**halvings
