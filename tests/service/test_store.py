"""The store and those who follow it, on SQLite and on PostgreSQL."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from benchmarks.servers import wait_for
from chimein import Recommender
from chimein.service import refit
from chimein.service.databases import StoreError, database_at
from chimein.service.events import Event
from chimein.service.follower import Follower
from chimein.service.replica import Replica
from chimein.service.store import Outdated, Store


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def store(address, opened):
    store = opened(Store(address))
    store.migrate()
    return store


def append(store, *events):
    with store.log() as log:
        log.lock()
        log.append(events)


def test_migrating_again_keeps_the_log(address, opened):
    first, second = opened(Store(address)), opened(Store(address))
    first.migrate()
    append(first, Event("refit", {}))
    second.migrate()
    assert second.positions().head == 1


def test_a_store_from_a_newer_release_is_refused(store):
    with closing(database_at(store.address).engine.connect()) as connection:
        connection.execute(sa.text("UPDATE chimein_version SET version_num = '9999'"))
        connection.commit()
        connection.invalidate()
    with pytest.raises(StoreError, match="upgrade chimein"):
        store.migrate()


def test_a_slow_commit_cannot_be_overtaken(store):
    with ThreadPoolExecutor() as pool:
        with store.log() as log:
            log.lock()
            log.append([Event("hide", {"conversation_id": "slow"})])
            quick = pool.submit(append, store, Event("hide", {"conversation_id": "quick"}))
            with pytest.raises(TimeoutError):
                quick.result(0.2)
            assert store.positions().head == 0
        quick.result()
    with store.log() as log:
        assert [event.fields["conversation_id"] for event in log.read(0, 2)] == ["slow", "quick"]


def test_a_write_that_fails_leaves_no_gap(store):
    with pytest.raises(ZeroDivisionError), store.log() as log:
        log.lock()
        log.append([Event("refit", {})])
        raise ZeroDivisionError
    assert store.positions().head == store.positions().last_request == 0


def test_concurrent_writers_miss_nothing_and_agree(store, opened, new_post):
    followers = [opened(Follower(opened(Store(store.address)))) for _ in range(3)]
    posts = [new_post(conversation_id="c") for _ in range(90)]
    with ThreadPoolExecutor(9) as pool:
        receipts = list(
            pool.map(lambda n: followers[n % 3].write([Event("post", posts[n])]).result(), range(90))
        )
    assert sorted(receipt.position for receipt in receipts) == list(range(1, 91))
    wait_for(lambda: all(follower.replica.position == 90 for follower in followers))
    threads = [follower.recommender.thread("c") for follower in followers]
    assert threads[0] == threads[1] == threads[2]
    assert {post.post_id for post in threads[0]} == {post["post_id"] for post in posts}


def test_a_forget_by_another_process_screens_the_very_next_write(store, opened, new_post):
    follower = opened(Follower(store))
    append(store, Event("forget", {"user": "ada"}))
    assert follower.write([Event("post", new_post(author="ada"))]).result().stored == 0


def test_a_refit_folds_the_log_up_to_its_request(store, new_post):
    append(store, Event("post", new_post()), Event("refit", {}), Event("post", new_post()))
    lagging = Replica.load(store)
    refit.refit(store)
    with pytest.raises(Outdated):
        lagging.catch_up(store, 3)
    fresh = Replica.load(store)
    assert (fresh.position, len(fresh.recommender)) == (2, 1)
    fresh.catch_up(store, 3)
    assert len(fresh.recommender) == 2
    store.publish(b"a slower refit's older model", 1)
    assert Replica.load(store).position == 2


def test_a_refit_that_fails_changes_nothing(store, new_post, monkeypatch):
    append(store, Event("post", new_post()), Event("refit", {}))
    before = store.positions()
    monkeypatch.setattr(Recommender, "refit", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        refit.refit(store)
    assert store.positions() == before


def test_forgetting_leaves_no_trace_in_files_or_model(store, opened, new_post, unpacked, request):
    def secret_post():
        return Event("post", new_post(author="zqvera", author_name="Zqname", text="zqsecret " * 30))

    def on_disk():
        if "://" not in store.address:
            return b"".join(file.read_bytes() for file in Path(store.address).parent.iterdir())
        postgres = request.getfixturevalue("postgres")
        postgres.run("psql", store.address, "-c", "ANALYZE", "-c", "CHECKPOINT")
        return b"".join(file.read_bytes() for file in postgres.files_of(store.address))

    def in_model():
        return unpacked(store.model()[1].getvalue()).decode(errors="replace")

    follower = opened(Follower(store))
    others = [Event("post", new_post(text="something harmless")) for _ in range(30)]
    ties = [
        Event("follow", {"follower": "bo", "followee": "zqvera"}),
        Event("mute", {"user": "bo", "author": "zqvera"}),
    ]
    follower.write([*(secret_post() for _ in range(9)), *others, *ties, Event("refit", {})]).result()
    refit.refit(store)
    follower.write([secret_post(), secret_post()]).result()
    assert b"zqsecret" in on_disk()
    assert "zqsecret" in in_model()

    follower.write([Event("forget", {"user": "zqvera"})]).result()
    assert store.positions().erasing
    refit.refit(store)
    follower.write([secret_post(), ties[0]]).result()
    assert not store.positions().erasing
    for trace in ("zqsecret", "zqvera", "zqname"):
        assert trace.encode() not in on_disk().lower()
        assert trace not in in_model()
    assert "something harmless" in in_model()


def test_an_online_backup_holds_everything(store, opened, new_post, tmp_path, request):
    append(store, Event("post", new_post()), Event("refit", {}), Event("post", new_post()))
    refit.refit(store)
    if "://" in store.address:
        postgres = request.getfixturevalue("postgres")
        copy = postgres.new_database()
        postgres.run("pg_dump", "-Fc", "-t", "chimein_*", "-f", "backup.dump", store.address)
        postgres.run("pg_restore", "-d", copy, "backup.dump")
    else:
        copy = str(tmp_path / "backup.db")
        opened(sqlite3.connect(store.address)).execute("VACUUM INTO ?", [copy])
    restored = opened(Store(copy))
    restored.migrate()
    assert (
        opened(Follower(restored)).recommender.latest() == opened(Follower(store)).recommender.latest() != []
    )


def test_a_sqlite_file_that_is_gone_takes_no_writes(tmp_path, opened, new_post):
    path = tmp_path / "chimein.db"
    store = opened(Store(str(path)))
    store.migrate()
    assert path.stat().st_mode & 0o077 == 0
    follower = opened(Follower(store))
    moved = path.rename(tmp_path / "elsewhere")
    with pytest.raises(StoreError, match="moved"):
        follower.write([Event("post", new_post())]).result()
    moved.rename(path)
    assert follower.write([Event("post", new_post())]).result().position == 1
