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
from chimein.service.events import REQUESTS, SCREENED_BY, Event
from chimein.service.replica import Receipt, Replica
from chimein.service.store import Store

POLL = 0.1
"""The seconds between looks at what other processes have written."""
BACKLOG, GROUP = 256, 32
RELOAD_PAUSE = 5.0
STALE_AFTER = 30.0

logger = logging.getLogger("chimein")


class _Write(NamedTuple):
    events: list[Event]
    outcome: Future[Receipt]


class Follower:
    """Anyone may read `recommender`. One thread changes it, and commits all waiting writes together."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._loader = ThreadPoolExecutor(1, "chimein-load")
        self.replica = self._loader.submit(self._load).result()
        self.positions = store.positions()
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
            while len(writes) < GROUP and writes[-1].events[0].kind not in SCREENED_BY:
                writes.append(self._writes.get_nowait())
        return [write for write in writes if write.outcome.set_running_or_notify_cancel()]

    def _follow(self) -> None:
        """Apply what other processes wrote."""
        try:
            self.positions = self.store.positions()
            self._renew()
            self.replica.catch_up(self.store, self.positions.head)
        except Exception as error:
            self._trouble = str(error)
            raise
        if self._trouble is not None:
            logger.info("The store is back")
        self._seen_at, self._trouble = time.monotonic(), None

    def _renew(self) -> None:
        """Load a newer model beside the one that serves, and change over once it has caught up."""
        if self._next is None:
            restored = self.positions.head < self.replica.position
            if (
                self.positions.fitted != self.replica.fitted or restored
            ) and time.monotonic() >= self._reload_at:
                self._next = self._loader.submit(self._load)
        elif self._next.done():
            loading, self._next = self._next, None
            try:
                loading.result().catch_up(self.store, self.positions.head)
            except Exception as error:
                self._reload_at = time.monotonic() + RELOAD_PAUSE
                logger.error("The new model could not be loaded, so the old one keeps serving: %s", error)
            else:
                self.replica = loading.result()
                logger.info("Serving a new model of %s posts", f"{len(self.recommender):,}")

    def _commit(self, writes: list[_Write]) -> None:
        outcomes = self.replica.commit(self.store, [write.events for write in writes])
        if any(event.kind in REQUESTS for write in writes for event in write.events):
            self.positions = self.store.positions()
        for write, outcome in zip(writes, outcomes, strict=True):
            if isinstance(outcome, Receipt):
                write.outcome.set_result(outcome)
            else:
                write.outcome.set_exception(outcome)

    def _fail(self, writes: list[_Write], error: Exception) -> None:
        if time.monotonic() >= self._quiet_until:  # An outage would otherwise fill the log.
            logger.error("%s", error, exc_info=not isinstance(error, StoreError))
            self._quiet_until = time.monotonic() + STALE_AFTER
        for write in writes:
            if not write.outcome.done():
                write.outcome.set_exception(error)

    def _load(self) -> Replica:
        replica = Replica.current(self.store)
        for member in replica.recommender.members():  # No request should wait for the compiler.
            for found in replica.recommender.recommend(member.user):
                replica.recommender.conversation(found.conversation_id)
        return replica
