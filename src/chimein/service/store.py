"""The store: one model, and the log of all that has happened since it was fitted.

Every event has a position. A writer takes its positions from one row, which stays locked until it commits,
so positions become visible in order and without gaps. A database's own sequences promise neither.
"""

import io
import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from chimein.service.databases import StoreError, database_at
from chimein.service.events import REQUESTS, Event

PAGE = 5000
PART_BYTES = 4 << 20

_MIGRATIONS = Path(__file__).with_name("migrations")
_POSITIONS = sa.text(
    "SELECT head, last_request, last_forget, fitted, fitted_at, settled, origin "
    "FROM chimein_log, chimein_model"
)
_EVENTS = sa.text(
    "SELECT position, kind, fields FROM chimein_events WHERE position > :after ORDER BY position LIMIT :count"
)
_LOCK_LOG = sa.text("UPDATE chimein_log SET head = head RETURNING head, last_request, last_forget")
_MOVE_LOG = sa.text("UPDATE chimein_log SET head = :head, last_request = :request, last_forget = :forget")
_ADD_EVENT = sa.text("INSERT INTO chimein_events VALUES (:position, :kind, :fields)")
_START_LOG = sa.text("UPDATE chimein_log SET head = 1, origin = :origin WHERE head = 0")
_MOVE_MODEL = sa.text(
    "UPDATE chimein_model SET fitted = :position, fitted_at = :now WHERE fitted < :position"
)
_ADD_PART = sa.text("INSERT INTO chimein_model_parts VALUES (:number, :position, :content)")
_PARTS = sa.text("SELECT position, content FROM chimein_model_parts ORDER BY number")
_DROP_EVENTS = sa.text("DELETE FROM chimein_events WHERE position <= :position")
_SETTLE = sa.text("UPDATE chimein_model SET settled = :position WHERE settled < :position")


class Positions(NamedTuple):
    """Where things stand, as positions in the log."""

    head: int
    last_request: int
    last_forget: int
    fitted: int
    """The model holds everything up to here, and the log everything after."""
    fitted_at: float
    settled: int
    """Every refit and erasure that was asked for up to here is done."""
    origin: str | None
    """A digest of the posts that the store was started with."""

    @property
    def erasing(self) -> bool:
        return self.last_forget > self.settled


class Outdated(StoreError):
    """The events that a reader needs have been folded into a newer model."""


class EventLog:
    """The events, as one transaction sees them."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def read(self, after: int, until: int) -> list[Event]:
        """The next events in `(after, until]`: one at least, and `PAGE` at most."""
        rows = self._connection.execute(_EVENTS, {"after": after, "count": min(until - after, PAGE)}).all()
        if not rows or rows[0].position != after + 1:
            raise Outdated("a newer model is being loaded; try again shortly")
        return [Event(row.kind, json.loads(row.fields)) for row in rows]

    def lock(self) -> int:
        """Keep other writers out until this transaction ends. Gives the last position."""
        self._head, self._request, self._forget = self._connection.execute(_LOCK_LOG).one()
        return int(self._head)

    def append(self, events: Sequence[Event]) -> None:
        """Add `events` after the position that `lock` gave."""
        rows = []
        for kind, fields in events:
            self._head += 1
            self._request = self._head if kind in REQUESTS else self._request
            self._forget = self._head if kind == "forget" else self._forget
            text = json.dumps(fields)
            rows.append({"position": self._head, "kind": kind, "fields": text})
        if rows:
            self._connection.execute(_ADD_EVENT, rows)
            positions = {"head": self._head, "request": self._request, "forget": self._forget}
            self._connection.execute(_MOVE_LOG, positions)


class Store:
    """Safe to share between threads. Any failure of the database is a `StoreError`."""

    def __init__(self, address: str, *, create: bool = True) -> None:
        self.address = address
        self._database = database_at(address, create)
        self.name = self._database.name
        """The address, without its password."""

    def migrate(self) -> None:
        """Create or upgrade the tables, all at once or not at all."""
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self._transaction() as connection:
            self._database.lock_schema(connection)
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise StoreError(f"{self.name}: written by a newer release; upgrade chimein") from error

    def check_revision(self) -> None:
        """Refuse a database that is no store, or a newer release's, and change nothing in it."""
        with self._transaction() as connection:
            if not sa.inspect(connection).has_table("chimein_version"):
                raise StoreError(f"{self.name} is not a store; start one with `chimein serve`")
            revision = connection.scalar(sa.text("SELECT version_num FROM chimein_version"))
        if not any(_MIGRATIONS.glob(f"versions/{revision}_*.py")):
            raise StoreError(f"{self.name}: written by a newer release; upgrade chimein")

    def imported(self) -> set[str]:
        """The digests of the removals that have been taken over from a model file."""
        with self._transaction() as connection:
            return set(connection.scalars(sa.text("SELECT digest FROM chimein_imported")))

    def set_imported(self, digests: Collection[str]) -> None:
        with self._transaction() as connection:
            EventLog(connection).lock()
            connection.exec_driver_sql("DELETE FROM chimein_imported")
            if digests:
                rows = [{"digest": digest} for digest in digests]
                connection.execute(sa.text("INSERT INTO chimein_imported VALUES (:digest)"), rows)

    def close(self) -> None:
        self._database.engine.dispose()

    def positions(self) -> Positions:
        with self._transaction() as connection:
            return Positions(*connection.execute(_POSITIONS).one())

    @contextmanager
    def log(self) -> Iterator[EventLog]:
        """What is appended inside the block is durable once the block ends."""
        with self._transaction() as connection:
            yield EventLog(connection)

    def model(self) -> tuple[int, io.BytesIO]:
        """The model's position and file; 0 and an empty file if there is none yet."""
        position, file = 0, io.BytesIO()
        with self._transaction() as connection:
            for part in connection.execute(_PARTS):  # One query, so never parts of two models.
                position = part.position
                file.write(part.content)
        return position, file

    def start_with(self, model: bytes, origin: str) -> None:
        """Make `model` the first entry. Does nothing to a store that has one."""
        with self._transaction() as connection:
            if connection.execute(_START_LOG, {"origin": origin}).rowcount:
                _replace_model(connection, model, 1)

    def publish(self, model: bytes, position: int) -> None:
        """Put `model` in the place of the old one and of the events up to `position`."""
        with self._transaction() as connection:
            _replace_model(connection, model, position)

    def settle(self) -> None:
        """Finish a refit. After a forget, that means rewriting the files, where deleted rows linger.

        While something keeps the old text on disk, this raises `StoreError` and `erasing` stays true.
        """
        positions = self.positions()
        if positions.erasing:
            with self._translating(), self._database.engine.connect() as connection:
                try:
                    self._database.scrub(connection.execution_options(isolation_level="AUTOCOMMIT"))
                finally:
                    connection.invalidate()  # Its shortened timeout must not return to the pool.
        with self._transaction() as connection:
            connection.execute(_SETTLE, {"position": positions.fitted})

    @contextmanager
    def turn_to_refit(self) -> Iterator[bool]:
        """Whether this process should do the refit. It only saves work: two at once would be harmless."""
        with self._translating(), self._database.turn_to_refit() as ours:
            yield ours

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        self._database.check_present()
        with self._translating(), self._database.engine.begin() as connection:
            yield connection

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"the store {self.name} cannot be used: {cause}") from error


def _replace_model(connection: sa.Connection, model: bytes, position: int) -> None:
    if not connection.execute(_MOVE_MODEL, {"position": position, "now": time.time()}).rowcount:
        return  # Another process got there first.
    connection.exec_driver_sql("DELETE FROM chimein_model_parts")
    for number, start in enumerate(range(0, len(model), PART_BYTES)):
        part = {"number": number, "position": position, "content": model[start : start + PART_BYTES]}
        connection.execute(_ADD_PART, part)
    connection.execute(_DROP_EVENTS, {"position": position})
