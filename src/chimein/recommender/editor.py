"""Every change to a fitted recommender. Each ends by putting a new snapshot in the place of the last."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

import numpy as np

from chimein.events.forgetting import stored_id
from chimein.events.importing import Held
from chimein.events.removals import Pair, Removals, digest
from chimein.events.schema import Events
from chimein.index import ALWAYS, IndexWriter
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import is_closed
from chimein.storage.arrays import Contents

Entry = TypeVar("Entry")


class Editor:
    """Readers take `snapshot`, and never the lock."""

    def __init__(self, writer: IndexWriter, snapshot: Snapshot) -> None:
        self.writer, self.snapshot = writer, snapshot
        self._exclusions, self._lock = snapshot.exclusions, Lock()

    def observe(self, events: Events) -> None:
        with self._changing() as removals:
            reopened, dismissed = len(removals.reopened), removals.dismissed
            self.writer.observe(events)
            if len(removals.reopened) != reopened or removals.dismissed is not dismissed:  # Ids were changed.
                self._exclusions = Exclusions.of(removals, self.writer.index)

    def set_deleted(self, post_id: str, deleted: bool) -> None:
        with self._changing() as removals:
            self.writer.set_deleted(stored_id(post_id, removals), deleted)

    def set_hidden(self, conversation_id: str, hidden: bool) -> None:
        with self._changing() as removals:
            self.writer.set_hidden(stored_id(conversation_id, removals), hidden)

    def set_closed(self, conversation_id: str, closed: bool) -> None:
        with self._changing() as removals:
            name, index = stored_id(conversation_id, removals), self.writer.index
            _put(removals.closed, name, closed)
            number, lines = index.conversations.find(name), (index.by_conversation.view, index.withheld.view)
            by_site = index.by_conversation.count(number) > 0 and is_closed(
                *lines, Exclusions(), number, ALWAYS
            )
            _put(removals.reopened, name, by_site and not closed)
            self._exclusions = self._exclusions.with_closing(removals, index, name)

    def set_dismissed(self, user: str, conversation_id: str, dismissed: bool) -> None:
        with self._changing() as removals:
            if not removals.is_forgotten(user):
                pair = user, stored_id(conversation_id, removals)
                _put(removals.dismissed, pair, dismissed)
                self._exclusions = self._exclusions.with_dismissal(removals, self.writer.index, *pair)

    def set_apart(self, pair: Pair, *, muted: bool | None = None, blocked: bool | None = None) -> None:
        """Mute or block an author, or stop doing so. None leaves one as it is."""
        with self._changing() as removals:
            if not removals.is_forgotten(*pair):
                for pairs, present in (removals.muted, muted), (removals.blocked, blocked):
                    _put(pairs, pair, pair in pairs if present is None else present)
                self._exclusions = self._exclusions.with_mutes(removals, self.writer.index, *pair)

    def set_unfollowed(self, pair: Pair, at: int | None) -> None:
        """End a follow at a time in microseconds, or with None take that back."""
        with self._changing() as removals:
            if at is None:
                self.writer.refollow(*pair)
            elif not removals.is_forgotten(*pair):
                self.writer.unfollow(*pair, at)

    def forget(self, user: str) -> None:
        with self._changing() as removals:
            # The mutes go with their id, so what those kept from members is dismissed in their place.
            index = self.writer.index
            members = {one for pair in removals.muted | removals.blocked for one in pair}
            own = index.by_author[index.members.find(user)]
            threads = index.posts["conversation"][own]
            started = [
                index.conversations[c]
                for c in np.unique(threads[index.by_conversation.firsts(threads) == own])
            ]
            removals.dismissed.update(
                (one, name) for one in members if removals.mutes(one, user) for name in started
            )
            self.writer.forget(user)
            self._exclusions = Exclusions.of(removals, self.writer.index)

    def forget_digest(self, code: str) -> None:
        """`forget`, for the member whose id has this digest."""
        if user := next((name for name in self.writer.index.members.names if digest(name) == code), None):
            return self.forget(user)
        with self._changing() as removals:
            removals.forgotten.add(code)
            self.writer.erase_forgotten()
            self._exclusions = Exclusions.of(removals, self.writer.index)
            return None

    def removals(self, *, outline: bool = True) -> Removals:
        """A copy, with the outline that a fit on a fresh export needs."""
        with self._lock:
            removals = self.writer.removals.copy()
            if outline:
                removals.outline = self.writer.log.outline()
        return removals

    def held(self) -> Held:
        with self._lock:
            return self.writer.held()

    def to_contents(self) -> Contents:
        """The log, what was fitted, and an index with no tail, which leaves no trace of what was removed."""
        with self._lock:
            if self.writer.is_snapshot:
                return self.writer.to_contents() | self.snapshot.to_contents()
            held, snapshot = self.writer.held(), self.snapshot
        fitted = snapshot.fitted._replace(pretrained=snapshot.openings.primed())
        writer = IndexWriter.holding(held)
        return writer.to_contents() | Snapshot.of(writer.index, fitted, Exclusions()).to_contents()

    @classmethod
    def from_contents(cls, contents: Contents) -> "Editor":
        writer = IndexWriter.from_contents(contents)
        exclusions = Exclusions.of(writer.removals, writer.index)
        return cls(writer, Snapshot.from_contents(contents, writer.index, exclusions))

    @contextmanager
    def _changing(self) -> Iterator[Removals]:
        with self._lock:
            yield self.writer.removals
            self.writer.tidy()
            if self.writer.log is not self.snapshot.index.log:
                self._exclusions = Exclusions.of(self.writer.removals, self.writer.index)
            self.snapshot = self.snapshot.following(self.writer.index, self._exclusions)


def _put(entries: set[Entry], entry: Entry, present: bool) -> None:
    (entries.add if present else entries.discard)(entry)
