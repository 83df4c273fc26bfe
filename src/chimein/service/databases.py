"""The little that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from chimein.errors import ChimeinError, InputError, require

PATIENCE = 20
"""The seconds to wait for a lock or a silent server."""
SCRUB_PATIENCE = 5.0
"""The seconds that erasure waits for other connections. Writes may queue behind it, and must not time out."""

_ERASED_TABLES = "chimein_events, chimein_model_parts"
# The transaction that deleted the old rows also updated chimein_model, so its id is that row's xmin.
# No row that a transaction before relfrozenxid deleted is still in the table.
_TABLE_STATES = sa.text("""
    SELECT relfilenode AS file, age(relfrozenxid) < (SELECT age(xmin) FROM chimein_model) AS pruned
    FROM pg_class WHERE oid IN ('chimein_events'::regclass, 'chimein_model_parts'::regclass)
""")
_MAY_VACUUM = sa.text("""
    SELECT bool_and(CASE
        WHEN pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') THEN true
        WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN')
        ELSE false END)
    FROM pg_class c, pg_database
    WHERE c.oid IN ('chimein_events'::regclass, 'chimein_model_parts'::regclass)
        AND datname = current_database()
""")
# Every role may read these columns, even of other roles' sessions.
_OLDEST_HOLDER = sa.text("""
    SELECT kind, name FROM (
        SELECT 'slot', slot_name::text, xmin, 0 FROM pg_replication_slots
        UNION ALL SELECT 'prepared', gid, transaction, 0 FROM pg_prepared_xacts
        UNION ALL SELECT 'session', pid::text, backend_xid, 0 FROM pg_stat_activity
        UNION ALL
        SELECT CASE WHEN datname IS NULL THEN 'standby' ELSE 'session' END, pid::text, backend_xmin, 1
        FROM pg_stat_activity
        WHERE pid <> pg_backend_pid() AND (datname IS NULL OR datname = current_database())
    ) AS holders (kind, name, id, rank)
    WHERE age(id) >= (SELECT age(xmin) FROM chimein_model) ORDER BY age(id) DESC, rank LIMIT 1
""")
_HOLDERS = {
    "session": "server process {} has an older transaction open; end it, or let it finish",
    "prepared": "the prepared transaction {!r} is older; commit it or roll it back",
    "slot": "the replication slot {!r} holds old rows back; let its standby catch up, or drop the slot",
    "standby": "the standby fed by server process {} holds old rows back; end the standby's old transactions",
}
_UNKNOWN_HOLDER = (
    "the server still keeps deleted rows; end old transactions, or unset vacuum_defer_cleanup_age"
)
_NOT_OWNER = "this role may not vacuum the tables; make it their owner, or connect as their owner"
_LOCKED = "another transaction holds a lock on the tables; end it, or let it finish"
_LOCK_NOT_AVAILABLE = "55P03"


class StoreError(ChimeinError):
    """The store cannot be reached, read or written just now."""


def _not_erased(store: str, reason: str) -> StoreError:
    return StoreError(f"{store}: forgotten text cannot be erased yet: {reason}")


class SQLite:
    def __init__(self, path: Path, create: bool) -> None:
        self.name, self._path = str(path), path.resolve()
        if create and not path.exists():
            path.touch(0o600)  # It holds members' posts.
        self._inode = path.stat().st_ino
        url = sa.URL.create("sqlite", database=str(self._path))
        self.engine = sa.create_engine(url, connect_args={"timeout": PATIENCE}, hide_parameters=True)
        sa.event.listen(self.engine, "do_connect", lambda *_: self.check_present())
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: sqlite3.Connection, _record: object) -> None:
        for setting in ("synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {setting}")

    def check_present(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and call that durable."""
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            raise StoreError(f"{self.name} has been moved or replaced; put it back, or restart the service")

    def lock_schema(self, connection: sa.Connection) -> None:
        # The mode stays with the file, so a database that is only looked at must not be given it.
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def turn_to_refit(self) -> Iterator[bool]:
        yield True

    def scrub(self, connection: sa.Connection) -> None:
        """Leave no deleted row in the file or its write-ahead log, or raise `StoreError`."""
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {SCRUB_PATIENCE * 1000:.0f}")
        # First too, or each try would add a copy of the database to a log that a reader keeps from shrinking.
        self._empty_wal(connection)
        connection.exec_driver_sql("VACUUM")
        self._empty_wal(connection)

    def _empty_wal(self, connection: sa.Connection) -> None:
        deadline = time.monotonic() + SCRUB_PATIENCE
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if time.monotonic() >= deadline:
                raise _not_erased(
                    self.name, "another program has a transaction open; end it, or let it finish"
                )
            time.sleep(SCRUB_PATIENCE / 50)  # SQLite waits for readers, but not for another checkpoint.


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
        """Leave no deleted row in the tables' files, or raise `StoreError`.

        VACUUM succeeds even if it skips a table or keeps rows for an old snapshot, so each step is checked.
        TRUNCATE and a refill would need no check, but a backup that had just begun would see empty tables.
        """
        connection.exec_driver_sql(f"SET lock_timeout = {SCRUB_PATIENCE * 1000:.0f}")
        try:
            old_files = self._prune(connection)
            # Pruned rows' bytes stay in the pages' free space. Only a rewrite leaves them behind.
            connection.exec_driver_sql(f"VACUUM FULL {_ERASED_TABLES}")
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
                raise _not_erased(self.name, _LOCKED) from error
            raise
        if any(table.file in old_files for table in connection.execute(_TABLE_STATES).all()):
            raise _not_erased(self.name, _NOT_OWNER)

    def _prune(self, connection: sa.Connection) -> set[int]:
        """Remove the deleted rows, without holding up readers or writers. Gives the tables' file numbers."""
        deadline = time.monotonic() + SCRUB_PATIENCE
        while True:
            connection.exec_driver_sql(f"VACUUM (FREEZE, TRUNCATE false) {_ERASED_TABLES}")
            tables = connection.execute(_TABLE_STATES).all()
            if all(table.pruned for table in tables):
                return {table.file for table in tables}
            if not connection.scalar(_MAY_VACUUM):
                raise _not_erased(self.name, _NOT_OWNER)
            if time.monotonic() >= deadline:
                holder = connection.execute(_OLDEST_HOLDER).first()
                reason = _HOLDERS[holder.kind].format(holder.name) if holder else _UNKNOWN_HOLDER
                raise _not_erased(self.name, reason)
            time.sleep(SCRUB_PATIENCE / 10)  # Most often it is a query that is about to end.


def database_at(address: str, create: bool = True) -> SQLite | PostgreSQL:
    """`address` is a file's path, or a sqlite:// or postgresql:// URL."""
    if "://" not in address:
        return SQLite(Path(address), create)
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        require("@" not in (url.host or ""), "in the store's URL, write each @ of the password as %40")
        return PostgreSQL(url)
    if url.get_backend_name() == "sqlite" and url.database:
        return SQLite(Path(url.database), create)
    raise InputError("the store is a file such as chimein.db, or a URL such as postgresql://user@host/name")
