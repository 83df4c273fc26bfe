"""`erasing` is true for as long as forgotten text is in the database's files, and the operator learns why."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event as Flag

import psycopg
import pytest

from benchmarks.servers import Postgres, Service, wait_for
from chimein.service import databases
from chimein.service.databases import StoreError
from chimein.service.events import Event
from chimein.service.store import Store

IN_EVENT, IN_LONG_EVENT, IN_MODEL = SECRETS = b"zqevent", b"zqlongevent", b"zqmodel"
NEW_MODEL = b"harmless" * 1000


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(databases, "SCRUB_PATIENCE", 0.3)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def server():
    """Not the shared one: these tests hold back every database's vacuum."""
    if Postgres.programs() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres() as server:
        with (server.folder / "data/postgresql.conf").open("a") as settings:
            settings.write("max_prepared_transactions = 1\nautovacuum = off\n")
        server.crash()
        server.start()
        yield server


def connect(stack, address):
    return stack.enter_context(closing(psycopg.connect(address, autocommit=True)))


def as_role(address, role):
    return f"postgresql://{role}@/{address.partition('://')[2].partition('/')[2]}"


def buried(secret):
    """Too long for a row, and incompressible, so that PostgreSQL keeps it readable in a TOAST table."""
    return b"".join(os.urandom(300).hex().encode() + secret for _ in range(40))


def append(store, *events):
    with store.log() as log:
        log.lock()
        log.append(events)


def filled(stack, address):
    store = stack.enter_context(closing(Store(address)))
    store.migrate()
    store.start_with(buried(IN_MODEL), "origin")
    append(store, *(Event("post", {"text": text.decode()}) for text in (IN_EVENT, buried(IN_LONG_EVENT))))
    return store


def forget(store):
    """All that a forget and its refit do before `settle`, and one later event."""
    append(store, Event("forget", {"user": "ada"}))
    store.publish(NEW_MODEL, store.positions().head)
    append(store, Event("hide", {"conversation_id": "later"}))


def secrets_in(files):
    content = b"".join(file.read_bytes() for file in files)
    return {secret for secret in SECRETS if secret in content}


class Site:
    """A filled store on PostgreSQL, and a superuser's connection to it."""

    def __init__(self, stack, server):
        self.address = server.new_database()
        self.store, self.admin = filled(stack, self.address), connect(stack, self.address)
        self._files = lambda: server.files_of(self.address)

    def on_disk(self):
        self.admin.execute("CHECKPOINT")
        return secrets_in(self._files())

    def is_held_up(self, cause, store=None):
        for _ in range(2):
            with pytest.raises(StoreError, match=cause) as raised:
                (store or self.store).settle()
        assert "\n" not in str(raised.value)
        assert self.store.positions().erasing
        assert self.on_disk()

    def is_erased(self, store=None):
        (store or self.store).settle()
        assert not self.store.positions().erasing
        assert not secrets_in(self._files())  # Even before a checkpoint.
        assert not self.on_disk()
        position, model = self.store.model()
        assert model.getvalue() == NEW_MODEL
        with self.store.log() as log:
            assert log.read(position, position + 1) == [Event("hide", {"conversation_id": "later"})]


@pytest.fixture
def site(stack, server):
    site = Site(stack, server)
    assert site.on_disk() == set(SECRETS)
    return site


def test_with_nothing_in_the_way_the_text_goes_at_once(site):
    forget(site.store)
    site.is_erased()


@pytest.mark.parametrize(
    "opening",
    ["BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "BEGIN; SELECT pg_current_xact_id()"],
    ids=["snapshot", "writer"],
)
def test_an_older_transaction_is_named_and_waited_for(site, stack, opening):
    other = connect(stack, site.address)
    other.execute(opening)
    forget(site.store)
    site.is_held_up(f"process {other.info.backend_pid} has an older transaction open; end it")
    other.execute("ROLLBACK")
    site.is_erased()


def test_a_backup_that_began_earlier_sees_the_whole_old_store(site, stack):
    backup = connect(stack, site.address)
    backup.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    forget(site.store)
    site.is_held_up("older transaction")
    assert IN_MODEL in backup.execute("SELECT content FROM chimein_model_parts").fetchone()[0]
    assert backup.execute("SELECT count(*) FROM chimein_events").fetchone() == (2,)


def test_a_newer_snapshot_is_no_obstacle(site, stack):
    forget(site.store)
    connect(stack, site.address).execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    site.is_erased()


def test_a_writer_in_another_database_leaves_no_text_behind(site, stack, server):
    # VACUUM FULL alone would copy the deleted rows: its own snapshot reaches back to this transaction.
    connect(stack, server.new_database()).execute("BEGIN; SELECT pg_current_xact_id()")
    forget(site.store)
    site.is_erased()


def test_a_prepared_transaction_is_named_and_waited_for(site):
    site.admin.execute("BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'payment'")
    forget(site.store)
    site.is_held_up("prepared transaction 'payment'")
    site.admin.execute("ROLLBACK PREPARED 'payment'")
    site.is_erased()


@pytest.mark.parametrize("slot", [True, False])
def test_a_standbys_feedback_is_named_and_waited_for(site, stack, server, slot):
    name = f"standby{slot:d}"
    server.run("pg_basebackup", "-h", server.folder, "-D", name, "-RN", "-cfast", *["-CS", name] * slot)
    options = f"-h '' -k {server.folder} -p 5433 -c hot_standby_feedback=on -c wal_receiver_status_interval=1"
    server.run("pg_ctl", "start", "-D", name, "-l", f"{name}.log", "-o", options)
    held = "SELECT xmin FROM pg_replication_slots UNION ALL SELECT backend_xmin FROM pg_stat_replication"
    try:
        connect(stack, f"{site.address}&port=5433").execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        wait_for(lambda: any(xmin for (xmin,) in site.admin.execute(held)))
        forget(site.store)
        site.is_held_up(f"replication slot '{name}'" if slot else "the standby fed by")
    finally:
        server.run("pg_ctl", "stop", "-D", name, "-m", "immediate")
        wait_for(lambda: not site.admin.execute("SELECT 1 FROM pg_stat_replication").fetchall())
        site.admin.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
    site.is_erased()


def test_deferred_cleanup_is_named_and_waited_for(site, stack):
    def defer(transactions):
        site.admin.execute(f"ALTER SYSTEM SET vacuum_defer_cleanup_age = {transactions}")
        site.admin.execute("SELECT pg_reload_conf()")
        wait_for(lambda: site.admin.execute("SHOW vacuum_defer_cleanup_age").fetchone() == (transactions,))
        site.store.close()  # New connections have the new setting for certain.

    if site.admin.info.server_version < 160000:  # Later releases have no such setting.
        defer("100")
        stack.callback(defer, "0")
        forget(site.store)
        site.is_held_up("vacuum_defer_cleanup_age")
        defer("0")
        site.is_erased()


def test_a_lock_on_the_tables_is_named_and_waited_for(site, stack):
    forget(site.store)
    other = connect(stack, site.address)
    other.execute("BEGIN; LOCK chimein_model_parts IN ACCESS SHARE MODE")
    site.is_held_up("holds a lock on the tables; end it")
    other.execute("ROLLBACK")
    site.is_erased()


@pytest.mark.parametrize("vacuumed", [False, True], ids=["fresh", "after autovacuum"])
def test_a_role_must_own_both_tables(site, stack, vacuumed):
    role = f"guest{vacuumed:d}"
    site.admin.execute(f"CREATE ROLE {role} LOGIN")
    site.admin.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    store = stack.enter_context(closing(Store(as_role(site.address, role))))
    forget(store)
    if vacuumed:
        site.admin.execute("VACUUM (FREEZE, TRUNCATE false)")
    for table in ("chimein_events", "chimein_model_parts"):
        site.is_held_up("may not vacuum the tables; make it their owner", store)
        site.admin.execute(f"ALTER TABLE {table} OWNER TO {role}")
    site.is_erased(store)


def test_a_plain_role_is_told_of_another_roles_transaction(site, stack):
    site.admin.execute("CREATE ROLE plain LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO plain")
    site.admin.execute(
        "ALTER TABLE chimein_events OWNER TO plain; ALTER TABLE chimein_model_parts OWNER TO plain"
    )
    store, other = (
        stack.enter_context(closing(Store(as_role(site.address, "plain")))),
        connect(stack, site.address),
    )
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    forget(store)
    site.is_held_up(f"process {other.info.backend_pid} ", store)
    other.execute("ROLLBACK")
    site.is_erased(store)


def test_readers_see_the_whole_store_throughout(address, stack, monkeypatch):
    monkeypatch.setattr(databases, "SCRUB_PATIENCE", 5.0)
    store, reader, done = filled(stack, address), stack.enter_context(closing(Store(address))), Flag()
    forget(store)

    def read():
        while not done.wait(0.001):
            assert reader.model()[1].getvalue() == NEW_MODEL

    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read)
        try:
            for _ in range(10):
                forget(store)
                store.settle()
        finally:
            done.set()
        reading.result()


@pytest.mark.parametrize("older", [True, False])
def test_a_sqlite_reader_is_waited_for_and_the_log_does_not_grow(tmp_path, stack, older):
    store, wal = filled(stack, str(tmp_path / "chimein.db")), Path(tmp_path, "chimein.db-wal")
    reader = stack.enter_context(closing(sqlite3.connect(store.address, isolation_level=None)))
    if not older:
        forget(store)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM chimein_log").fetchall()
    if older:
        forget(store)
    size = wal.stat().st_size
    for _ in range(2):
        with pytest.raises(StoreError, match="has a transaction open; end it"):
            store.settle()
    assert store.positions().erasing
    assert secrets_in([wal])
    assert wal.stat().st_size == size
    reader.execute("ROLLBACK")
    store.settle()
    assert not store.positions().erasing
    assert not secrets_in(tmp_path.iterdir())


def test_the_service_reports_the_cause_keeps_refitting_and_recovers(server, stack, tmp_path, new_post):
    def on_disk():
        other.execute("CHECKPOINT")
        return secrets_in(server.files_of(address))

    address = server.new_database()
    service = stack.enter_context(Service(tmp_path, "--store", address, "--refit-every", 0.0001))
    other = connect(stack, address)
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    service.tell("posts", new_post(author="ada", text=IN_EVENT.decode()))
    service.tell("forget", {"user": "ada"})
    error = wait_for(lambda: service.ask("status")["refit_error"])
    assert f"process {other.info.backend_pid} has an older transaction open; end it" in error

    position = service.tell("posts", new_post())["position"]
    wait_for(lambda: service.ask("status")["model_position"] > position)
    assert service.ask("status")["erasing"]
    assert on_disk()

    other.execute("ROLLBACK")
    wait_for(lambda: not service.ask("status")["erasing"])
    assert not on_disk()
    wait_for(lambda: service.ask("status")["refit_error"] is None)
