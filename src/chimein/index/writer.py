"""The one writer of a log and its index. Each change ends in a new version of the index."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chimein.community import Community
from chimein.events.forgetting import NAMING, forgetting, touching
from chimein.events.importing import Held, imported
from chimein.events.log import Log
from chimein.events.merging import merged, under
from chimein.events.removals import Removals
from chimein.events.schema import UNDATED, Events, Follow, Mark, Post, gathered, micros, table_of, time_at
from chimein.events.screening import Screening, scopes_of
from chimein.events.stored import from_first_format
from chimein.ids import NOBODY
from chimein.index.building import snapshot
from chimein.index.index import SHOWN, Index
from chimein.index.updating import Updater
from chimein.storage.arrays import Contents

_SPARE_ROWS = 10_000


class IndexWriter:
    """For one thread at a time. Any thread may take `index`, and read it for as long as it likes."""

    def __init__(self, index: Index, removals: Removals) -> None:
        """`index` is a snapshot."""
        self.index, self.removals = index, removals
        self._snapshot: Index | None = index
        self._updater = Updater(index)

    @classmethod
    def of(cls, community: Community, removals: Removals | None = None) -> "IndexWriter":
        """The community under a copy of `removals`."""
        kept = Removals() if removals is None else removals | Removals()
        return cls.holding(
            imported(
                Held(community.records, community.told_follows, kept, community.simulated), community.marks
            )
        )

    @classmethod
    def holding(cls, held: Held) -> "IndexWriter":
        return cls(snapshot(held), held.removals)

    @property
    def log(self) -> Log:
        return self.index.log

    @property
    def is_snapshot(self) -> bool:
        """Whether the index has no tail, so that it holds no trace of anything that was removed."""
        return self.index is self._snapshot

    def held(self) -> Held:
        """A copy of all that a new index can be made of."""
        index = self.index
        return Held(
            self.log.records(), index.follows.table(index.members), self.removals.copy(), index.simulated
        )

    def snapshot(self) -> "IndexWriter":
        """A writer that `is_snapshot`, with the same posts and removals."""
        return self if self.is_snapshot else self.holding(self.held())

    def tidy(self) -> None:
        """Start again from a new snapshot once most rows are of posts' old versions."""
        if len(self.index.rows) > 2 * len(self.log) + _SPARE_ROWS:
            vars(self).update(vars(self.snapshot()))

    def shown_row(self, post_id: str) -> int:
        """The post's row, or `NOBODY` if it may not be shown."""
        row = self._updater.row_of(self.log.find(post_id))
        return row if row != NOBODY and self.index.posts["status"][row] == SHOWN else NOBODY

    def screening(self) -> Screening:
        return Screening(self.log, self.removals, self)

    def observe(self, events: Events) -> None:
        """Apply all of `events`, or none if one is bad."""
        screening, changes, added = self.screening(), {}, 0
        kept = screening.add(events)
        for post_id, post in screening.merged.items():
            if (number := self.log.find(post_id)) == NOBODY:
                number, added = len(self.log) + added, added + 1
            changes[number] = post
        for copy in kept if self.removals.marks else ():
            if copy.public:
                self.removals.marks.difference_update(scopes_of(copy))
        self._write(changes)
        if screening.exposed:
            self.erase_forgotten()
        if events.marks:
            self._mark(events.marks)
        if follows := list(filter(self.removals.admits, events.follows)):
            self._follow(follows)

    def set_deleted(self, post_id: str, deleted: bool) -> None:
        (self.removals.deleted.add if deleted else self.removals.deleted.discard)(post_id)
        self._update((), {self.log.find(post_id)} - {NOBODY})

    def set_hidden(self, conversation_id: str, hidden: bool) -> None:
        if hidden == (conversation_id in self.removals.hidden):
            return
        (self.removals.hidden.add if hidden else self.removals.hidden.discard)(conversation_id)
        index, key = self.index, self.index.conversations.find(conversation_id)
        inside = [
            index.posts["order"][lines[key]].tolist() for lines in (index.by_conversation, index.withheld)
        ]
        self._update(
            [
                *inside[0],
                *inside[1],
                *self.log.replies_to(conversation_id),
                *{self.log.find(conversation_id)} - {NOBODY},
            ],
            (),
        )

    def unfollow(self, follower: str, followee: str, at: int) -> None:
        """End a follow at a time in microseconds, unless it began later."""
        index, unfollowed, pair = self.index, self.removals.unfollowed, (follower, followee)
        rows = index.follows.find(*index.members.find_all(pair))
        rows = rows[index.follows.records.array["micros"][rows] <= at]
        ended, since = unfollowed.get(pair, (at, None))
        unfollowed[pair] = (
            max(at, ended),
            int(index.follows.records.array["micros"][rows[0]]) if len(rows) else since,
        )
        self.index = replace(index, follows=index.follows.edited(rows))

    def refollow(self, follower: str, followee: str) -> None:
        _, since = self.removals.unfollowed.pop((follower, followee), (0, None))
        if since is not None:
            self._follow([Follow(follower, followee, None if since == UNDATED else time_at(since))])

    def forget(self, user: str) -> None:
        self.removals.forget(user)
        posts, touched = self.index.posts, touching(self.log.records(NAMING), user).to_numpy()
        near = posts["conversation"][np.isin(posts["order"], touched)]
        numbers = np.unique(posts["order"][np.isin(posts["conversation"], near)]).tolist()
        self._erase(numbers, user)
        follows, member = self.index.follows, self.index.members.find(user)
        for lines in "by_follower", "by_followee":
            follows = follows.edited(getattr(follows, lines)[member])
        self.index = replace(self.index, follows=follows)

    def erase_forgotten(self) -> None:
        """Look through the whole log for what the forgotten have left in it."""
        self._erase(range(len(self.log)))

    def to_contents(self) -> Contents:
        """For a writer that `is_snapshot`."""
        parts: dict[str, Any] = {"log": self.log, "removals": self.removals, "index": self.index}
        return {name: part.to_contents() for name, part in parts.items()}

    @classmethod
    def from_contents(cls, contents: Contents) -> "IndexWriter":
        if "history" in contents:
            return cls.holding(from_first_format(contents))
        index = Index.from_contents(contents["index"], Log.from_contents(contents["log"]))
        return cls(index, Removals.from_contents(contents["removals"]))

    def _erase(self, numbers: Sequence[int], *users: str) -> None:
        few = len(numbers) < len(self.log) // 8  # Then reading them one by one is quicker.
        records = (
            table_of(self.log[n] for n in numbers)
            if few
            else gathered(self.log.records(), np.array(numbers, int))
        )
        changed = forgetting(records, self.removals, users)
        self._write({numbers[row]: post for row, post in changed.items()})
        self._snapshot = None  # Its tables of ids may hold a name, even if no post changed.

    def _write(self, changes: Mapping[int, Post]) -> None:
        moved, edited, closing = list[int](), list[int](), list[int]()
        for number, post in changes.items():
            known = self.log[number] if number < len(self.log) else None
            if post != known:
                self.log.write(number, post)
                stays = known is not None and _place(known) == _place(post)
                (edited if stays else moved).append(number)
                closing += [number] if post.closed and not (known and known.closed) else []
        self._update(moved, edited)
        for number in closing if self.removals.reopened else ():  # The site has closed it again.
            conversation = self.index.posts["conversation"][self._updater.row_of(number)]
            self.removals.reopened.discard(self.index.conversations[conversation])

    def _update(self, moved: Iterable[int], edited: Iterable[int]) -> None:
        self.index = self._updater.updated(self.index, self.removals, moved, edited)

    def _mark(self, marks: Iterable[Mark]) -> None:
        marks = {mark for mark in marks if not self.removals.is_forgotten(mark[1])} - self.removals.marks
        if marks:
            self.removals.marks |= marks
            records = self.log.records([column for column, _ in marks])
            numbers = records.select(under(marks).arg_true()).to_series()
            known = {number: self.log[number] for number in numbers}
            self._write({n: merged(post, Post(post.post_id, public=False)) for n, post in known.items()})

    def _follow(self, follows: list[Follow]) -> None:
        if (added := self.index.follows.adding(follows, self.index.members)) is not self.index.follows:
            self.index = replace(self.index, follows=added)

    def opening_of(self, post: Post) -> Post | None:
        index, parent = self.index, self._updater.row_of(self.log.find(post.parent_id))
        key = (
            index.conversations.find(post.conversation_id)
            if parent == NOBODY
            else index.posts["conversation"][parent]
        )
        for row in index.by_conversation.between(key, 0, 1):
            earlier = index.posts["micros"][row] < micros(post.created_at) and not index.posts["reply"][row]
            if post.parent_id is not None or earlier:
                return index.post(row)
        return None if post.parent_id is None else Post(post.parent_id)

    def has_conversation(self, conversation_id: str | None) -> bool:
        return self.index.conversations.find(conversation_id) != NOBODY

    def latest(self) -> int:
        return int(self.index.posts["micros"][self.index.everything.latest(0, 1)].max(initial=UNDATED))


def _place(post: Post) -> tuple[object, ...]:
    return post.post_id, post.conversation_id, post.parent_id, post.created_at
