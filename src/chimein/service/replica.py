"""A recommender that stands at a known position in the store's log."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from chimein import modelfile
from chimein.community import Community
from chimein.errors import ModelFileError
from chimein.recommender import Recommender
from chimein.service.databases import StoreError
from chimein.service.events import Event, apply
from chimein.service.store import Store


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

    def catch_up(self, store: Store, until: int) -> None:
        while self.position < until:
            with store.log() as log:
                events = log.read(self.position, until)
            self.advance(events)

    def advance(self, events: Sequence[Event]) -> None:
        """Apply the events that come next. Each is idempotent, so a failure can be tried again."""
        apply(events, self.recommender)
        self.position += len(events)


def pack(recommender: Recommender) -> bytes:
    """A model file's bytes. No file is written, so a crash leaves no stray copy of anyone's posts."""
    file = io.BytesIO()
    modelfile.pack(file, Recommender.__name__, recommender.to_contents())
    return file.getvalue()


def unpack(file: io.BytesIO) -> Recommender:
    return Recommender.from_contents(modelfile.read(file)[1])
