"""A recommender that stands at a known position in the store's log."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from chimein import modelfile
from chimein.community import Community
from chimein.errors import InputError, ModelFileError
from chimein.recommender import Recommender
from chimein.service.databases import StoreError
from chimein.service.events import Event, apply, screened
from chimein.service.store import Outdated, Store


class Receipt(NamedTuple):
    position: int
    stored: int


@dataclass
class Replica:
    recommender: Recommender
    fitted: int
    """The position of its model."""
    fitted_posts: int
    position: int

    @classmethod
    def load(cls, store: Store) -> "Replica":
        """The store's model, with none of the later events."""
        position, file = store.model()
        try:
            recommender = unpack(file) if position else Recommender().fit(Community.of(pl.DataFrame()))
        except ModelFileError as error:
            raise StoreError(
                f"{store.name}: its model is damaged or from a newer release; restore a backup or upgrade"
            ) from error
        return cls(recommender, position, len(recommender), position)

    @classmethod
    def current(cls, store: Store, until: int | None = None) -> "Replica":
        """The store's model, with every event so far, or up to a position."""
        while True:
            replica = cls.load(store)
            try:
                replica.catch_up(store, store.positions().head if until is None else until)
                return replica
            except Outdated:
                if store.positions().fitted == replica.fitted:
                    raise StoreError(f"{store.name}: events are missing; restore a backup") from None

    def commit(self, store: Store, writes: Sequence[Sequence[Event]]) -> list[Receipt | InputError]:
        """Store each write that is good, in one transaction, and then apply them."""
        events: list[Event] = []
        outcomes: list[Receipt | InputError] = []
        with store.log() as log:
            head = log.lock()
            if head < self.position:
                raise Outdated("the store has gone back in time, and is being loaded again")
            while self.position < head:
                self.advance(log.read(self.position, head))
            writer = self.recommender.editor.writer
            screening = writer.screening()
            for write in writes:
                try:
                    kept, stored = screened(write, screening, writer)
                except InputError as error:
                    outcomes.append(error)
                else:
                    events += kept
                    outcomes.append(Receipt(head + len(events), stored))
            log.append(events)
        self.advance(events)
        return outcomes

    def catch_up(self, store: Store, until: int) -> None:
        while self.position < until:
            with store.log() as log:
                events = log.read(self.position, until)
            self.advance(events)

    def advance(self, events: Sequence[Event]) -> None:
        """Apply the events that come next. Each is idempotent, so a failure can be tried again."""
        apply(events, self.recommender)
        self.position += len(events)


def submit(store: Store, events: Sequence[Event]) -> None:
    """Store one write, from a process that does not follow the store."""
    while True:
        with suppress(Outdated):  # A service has just refitted.
            (outcome,) = Replica.current(store).commit(store, [events])
            if isinstance(outcome, InputError):
                raise outcome
            return


def pack(recommender: Recommender) -> bytes:
    """A model file's bytes. No file is written, so a crash leaves no stray copy of anyone's posts."""
    file = io.BytesIO()
    modelfile.pack(file, Recommender.__name__, recommender.to_contents())
    return file.getvalue()


def unpack(file: io.BytesIO) -> Recommender:
    saved = modelfile.unpack(file, "the store's model")
    with modelfile.checking("the store's model"):
        return Recommender.from_contents(saved.contents)
