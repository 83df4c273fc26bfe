"""Keeping one process's recommender in step with the store."""

import logging
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from chimein.recommender import Recommender
from chimein.service.databases import StoreError
from chimein.service.events import REQUESTS, Event, admits
from chimein.service.replica import Replica
from chimein.service.store import Outdated, Store

POLL = 0.1
"""The seconds between looks at what other processes have written."""
BACKLOG, GROUP = 256, 32
RELOAD_PAUSE = 5.0
STALE_AFTER = 30.0

logger = logging.getLogger("chimein")


class Receipt(NamedTuple):
    position: int
    stored: int


class _Write(NamedTuple):
    events: list[Event]
    outcome: Future[Receipt]


class Live:
    """Anyone may read `recommender`. One thread changes it, and commits all waiting writes together."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._loader = ThreadPoolExecutor(1, "chimein-load")
        self.replica = self._loader.submit(self._load).result()
        self.marks = store.marks()
        self._seen_at = time.monotonic()
        self._trouble: str | None = None
        self._quiet_until = self._reload_at = 0.0
        self._writes: queue.Queue[_Write] = queue.Queue(BACKLOG)
        self._next: Future[Replica] | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="chimein-log", daemon=True)
        self._thread.start()

    @property
    def recommender(self) -> Recommender:
        return self.replica.recommender

    @property
    def trouble(self) -> str | None:
        """Why answers may be out of date, if they may."""
        if time.monotonic() - self._seen_at > STALE_AFTER:
            return self._trouble or "the store is not answering"
        return self._trouble

    def write(self, events: list[Event]) -> Future[Receipt]:
        """The future is done once `events` are durable and show in this process's answers."""
        write = _Write(events, Future())
        try:
            self._writes.put_nowait(write)
        except queue.Full:
            raise StoreError("too many writes are waiting; send them in batches, or more slowly") from None
        return write.outcome

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=5)
        self._loader.shutdown()

    def _run(self) -> None:
        while not self._stopping.is_set():
            writes = self._waiting_writes()
            try:
                if time.monotonic() - self._seen_at >= POLL:
                    self._follow()
                if writes:
                    self._commit(writes)
            except Exception as error:
                self._fail(writes, error)

    def _waiting_writes(self) -> list[_Write]:
        writes: list[_Write] = []
        with suppress(queue.Empty):
            writes.append(self._writes.get(timeout=POLL))
            # A removal ends the group, so that what follows is screened by a recommender that has seen it.
            while len(writes) < GROUP and writes[-1].events[0].kind not in ("forget", "delete"):
                writes.append(self._writes.get_nowait())
        return [write for write in writes if write.outcome.set_running_or_notify_cancel()]

    def _follow(self) -> None:
        """Apply what other processes wrote."""
        try:
            self.marks = self.store.marks()
            self._renew()
            self.replica.catch_up(self.store, self.marks.head)
        except Exception as error:
            self._trouble = str(error)
            raise
        if self._trouble is not None:
            logger.info("The store is back")
        self._seen_at, self._trouble = time.monotonic(), None

    def _renew(self) -> None:
        """Load a newer model beside the one that serves, and change over once it has caught up."""
        if self._next is None:
            restored = self.marks.head < self.replica.position
            if (self.marks.fitted != self.replica.fitted or restored) and time.monotonic() >= self._reload_at:
                self._next = self._loader.submit(self._load)
        elif self._next.done():
            loading, self._next = self._next, None
            try:
                loading.result().catch_up(self.store, self.marks.head)
            except Exception as error:
                self._reload_at = time.monotonic() + RELOAD_PAUSE
                logger.error("The new model could not be loaded, so the old one keeps serving: %s", error)
            else:
                self.replica = loading.result()
                logger.info("Serving a new model of %s posts", f"{len(self.recommender):,}")

    def _commit(self, writes: list[_Write]) -> None:
        replica = self.replica
        with self.store.log() as log:
            head = log.lock()
            if head < replica.position:
                raise Outdated("the store has gone back in time, and is being loaded again")
            while replica.position < head:
                replica.advance(log.read(replica.position, head))
            kept = [
                [event for event in write.events if admits(replica.recommender, event)] for write in writes
            ]
            events = [event for part in kept for event in part]
            log.append(events)
        replica.advance(events)
        if any(event.kind in REQUESTS for event in events):
            self.marks = self.store.marks()
        for write, part in zip(writes, kept, strict=True):
            head += len(part)
            write.outcome.set_result(Receipt(head, len(part)))

    def _fail(self, writes: list[_Write], error: Exception) -> None:
        if time.monotonic() >= self._quiet_until:  # An outage would otherwise fill the log.
            logger.error("%s", error, exc_info=not isinstance(error, StoreError))
            self._quiet_until = time.monotonic() + STALE_AFTER
        for write in writes:
            if not write.outcome.done():
                write.outcome.set_exception(error)

    def _load(self) -> Replica:
        while True:
            replica = Replica.load(self.store)
            try:
                replica.catch_up(self.store, self.store.marks().head)
            except Outdated:
                if self.store.marks().fitted == replica.fitted:
                    raise StoreError(f"{self.store.name}: events are missing; restore a backup") from None
                continue
            for member in replica.recommender.members():  # No request should wait for the compiler.
                replica.recommender.recommend(member.user)
            return replica
