"""The little that differs between SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from chimein.errors import ChimeinError, InputError

PATIENCE = 20
"""The seconds to wait for a lock or a silent server."""


class StoreError(ChimeinError):
    """The store cannot be reached, read or written just now."""


class SQLite:
    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path.resolve()
        if not path.exists():
            path.touch(0o600)  # It holds members' posts.
        self._inode = path.stat().st_ino
        url = sa.URL.create("sqlite", database=str(self._path))
        self.engine = sa.create_engine(url, connect_args={"timeout": PATIENCE}, hide_parameters=True)
        sa.event.listen(self.engine, "do_connect", lambda *_: self.check_present())
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: sqlite3.Connection, _record: object) -> None:
        for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {setting}")

    def check_present(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and call that durable."""
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            raise StoreError(f"{self.name} has been moved or replaced; put it back, or restart the service")

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def turn_to_refit(self) -> Iterator[bool]:
        yield True

    def scrub(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise StoreError(f"{self.name}: another program is reading it, so old text cannot be erased yet")


class PostgreSQL:
    _SCHEMA_LOCK, _REFIT_LOCK = 0x6368696D0001, 0x6368696D0002

    def __init__(self, url: sa.URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        timeouts = {"connect_timeout": "3", "keepalives_idle": "5", "tcp_user_timeout": f"{PATIENCE}000"}
        url = url.set(drivername="postgresql+psycopg", query={**timeouts, **url.query})
        self.engine = sa.create_engine(url, isolation_level="READ COMMITTED", hide_parameters=True)
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute("SET synchronous_commit = on")
        connection.execute(f"SET lock_timeout = '{PATIENCE}s'")
        # A process that freezes in mid-write must not hold up the others for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{PATIENCE}s'")
        connection.commit()

    def check_present(self) -> None:
        """A lost server fails its queries by itself."""

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self._SCHEMA_LOCK})")

    @contextmanager
    def turn_to_refit(self) -> Iterator[bool]:
        """True in one process at a time. The lock ends with its connection, so also with a crash."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            try:
                yield connection.scalar(sa.text(f"SELECT pg_try_advisory_lock({self._REFIT_LOCK})"))
            finally:
                connection.invalidate()

    def scrub(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("VACUUM FULL chimein_events, chimein_model_parts")


def database_at(address: str) -> SQLite | PostgreSQL:
    """`address` is a file's path, or a sqlite:// or postgresql:// URL."""
    if "://" not in address:
        return SQLite(Path(address))
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return PostgreSQL(url)
    if url.get_backend_name() == "sqlite" and url.database:
        return SQLite(Path(url.database))
    raise InputError("the store is a file such as chimein.db, or a URL such as postgresql://user@host/name")
