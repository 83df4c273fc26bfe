"""A real scheduler and two worker processes, all on loopback."""

import os
import signal
import socket

import numpy as np
import polars as pl
import pytest

import chimein
from chimein import ChimeinError, TopicDiscourseModel, cluster
from chimein.readers import BadRecordsWarning
from chimein.simulate import simulate
from chimein.topic_discourse import loading, training
from chimein.topic_discourse.corpus import Corpus

distributed = pytest.importorskip("distributed", reason="needs the extra 'cluster'")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(
            **options, dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0"
        ) as workers,
        distributed.Client(workers, set_as_default=False) as connection,
    ):
        yield connection


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shuffled files whose threads cross them, with edits of the first posts in a file of their own."""
    folder = tmp_path_factory.mktemp("posts")
    posts = simulate(posts=3000, seed=2).community.posts.drop("conversation_id")
    for number, part in enumerate(posts.sample(fraction=1, shuffle=True, seed=0).iter_slices(1000)):
        part.write_parquet(folder / f"{number}.parquet")
    edits = posts[:50].with_columns(text=pl.lit("rewritten"), edited_at=posts["created_at"].max())
    edits.write_parquet(folder / "edits.parquet")
    return folder


@pytest.fixture(autouse=True)
def short_sampled_warm_up(monkeypatch):
    monkeypatch.setattr(training, "FINDING_SWEEPS", 3)
    monkeypatch.setattr(training, "REFINING_SWEEPS", 2)
    monkeypatch.setattr(training, "WARM_UP_WORDS", 15_000)


def assert_equals_the_local_fit(remote, folder):
    local = TopicDiscourseModel(rounds=4).fit(chimein.read(folder))
    assert "rewritten" in remote.words.vocabulary.words.names
    assert remote.labels.equals(local.labels)
    np.testing.assert_array_equal(remote.words.word_counts, local.words.word_counts)
    assert remote.recommend_all().equals(local.recommend_all())


def test_a_fit_by_address_equals_the_local_one(client, folder):
    remote = TopicDiscourseModel(rounds=4).fit(folder, cluster=client.scheduler.address)
    assert_equals_the_local_fit(remote, folder)


def test_workers_read_marks_and_partial_edits_as_read_does(client, tmp_path):
    posts = simulate(posts=300, seed=2).community.posts.with_columns(title=pl.lit("first"), hidden=False)
    ids, later = posts.select("post_id"), pl.lit(posts["created_at"].max())
    files = {
        "a": ids[:5].with_columns(hidden=True),
        "b": posts,
        "c": ids[10:20].with_columns(text=pl.lit("rewritten"), edited_at=later),
        "d": ids[15:25].with_columns(title=pl.lit("retitled"), edited_at=later),
        "e": posts[30:].with_columns(author=pl.when(pl.int_range(pl.len()) > 0).then("author").otherwise(0)),
    }
    for name, table in files.items():
        table.write_parquet(tmp_path / f"{name}.parquet")
    with pytest.warns(BadRecordsWarning), cluster.connected(client) as workers:
        remote = loading.load_on(workers, tmp_path, 1000)
    with pytest.warns(BadRecordsWarning):
        local = loading.load_here(chimein.read(tmp_path), None, 1000)
    assert len(remote.community) == len(posts) - 5
    assert remote.community.posts[loading.OUTLINE[:-1]].equals(local.community.posts[loading.OUTLINE[:-1]])
    assert remote.uses == local.uses


def test_a_worker_killed_midway_changes_nothing(client, folder, monkeypatch):
    sweep, sweeps = Corpus.sweep, []

    def sweep_and_kill(corpus, *arguments):
        sweeps.append(corpus)
        if len(sweeps) == 7:
            assert corpus.shards.futures[0].exception() is None  # Waits until it is made.
            (holders,) = client.who_has(corpus.shards.futures[:1]).values()  # Two, if a task was stolen.
            victim = next(w for w in client.cluster.workers.values() if w.worker_address in holders)
            os.kill(victim.pid, signal.SIGKILL)
        return sweep(corpus, *arguments)

    before = set(client.nthreads())
    with monkeypatch.context() as patch:
        patch.setattr(Corpus, "sweep", sweep_and_kill)
        remote = TopicDiscourseModel(rounds=4).fit(folder, cluster=client)
    assert len(before - set(client.nthreads())) == 1
    assert_equals_the_local_fit(remote, folder)


def test_the_text_stays_on_the_workers(client, folder):
    with cluster.connected(client) as workers:
        posts = loading.load_on(workers, folder, 100).community.posts
    assert posts["text"].str.contains(r"^\d+$").all()
    assert posts["title"].null_count() == len(posts) == 3000


def test_map_keeps_the_order_and_shares_one_object(client):
    with cluster.connected(client) as workers:
        assert list(workers.map(dict.get, {"a": 1, "b": 2}, "bab")) == [2, 1, 2]


def test_a_workers_complaint_arrives_as_one_line(client, tmp_path):
    (tmp_path / "posts.csv").write_text("post_id\n1\n")
    with pytest.raises(ChimeinError, match=r"no \.parquet files"):
        TopicDiscourseModel().fit(tmp_path, cluster=client)
    pl.DataFrame({"post_id": ["1"]}).write_parquet(tmp_path / "bad.parquet")
    with pytest.raises(ChimeinError, match=r"bad\.parquet.*author"):
        TopicDiscourseModel().fit(tmp_path, cluster=client)


def test_an_address_with_no_scheduler(folder, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:  # Ours, and not listening.
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(ChimeinError, match="no Dask scheduler answers"):
            TopicDiscourseModel().fit(folder, cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
