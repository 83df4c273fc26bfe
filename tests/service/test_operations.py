"""Starting, refitting and failing, with real processes."""

import os
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from benchmarks.servers import Service, wait_for
from chimein.cli import app
from chimein.errors import ChimeinError
from chimein.service.events import Event
from chimein.service.follower import Follower
from chimein.service.store import Store
from chimein.service.upkeep import Upkeep
from chimein.simulate import simulate


def children(service):
    lists = Path(f"/proc/{service.process.pid}/task").glob("*/children")
    return [int(pid) for each in lists for pid in each.read_text().split()]


def test_a_refit_is_swapped_in_under_load_after_one_that_died(service, new_post):
    before = service.ask("status")
    position = service.tell("refit")["position"]
    os.kill(wait_for(lambda: children(service))[0], signal.SIGKILL)
    assert "code -9" in wait_for(lambda: service.ask("status")["refit_error"])
    assert service.ask("status")["model_position"] == before["model_position"]
    written = []

    def done_after_one_more_round():
        written.append(service.tell("posts", new_post()))
        assert service.ask("recommendations", user="ada")
        return not service.ask("status")["refitting"]

    wait_for(done_after_one_more_round)
    after = service.ask("status")
    assert (after["model_position"], after["posts"]) == (position, before["posts"] + len(written))
    wait_for(lambda: service.ask("status")["refit_error"] is None)


def test_a_full_disk_gives_503_then_recovery(service, new_post):
    post = new_post()
    # Past this limit every write to a file fails, as it does on a full disk.
    limits = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        refused = service.http.post("/v1/posts", json=post)
        assert service.ask("recommendations", user="ada")
    finally:
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert service.http.get("/v1/thread", params={"conversation_id": post["post_id"]}).status_code == 404
    assert service.tell("posts", post)["stored"] == 1


def test_two_processes_share_postgresql_and_outlast_its_crash(postgres, tmp_path, new_post):
    address, posts = postgres.new_database(), [new_post() for _ in range(40)]
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        pair = list(pool.map(lambda _: stack.enter_context(Service(tmp_path, "--store", address)), range(2)))
        list(pool.map(lambda n: pair[n % 2].tell("posts", posts[n]), range(40)))
        wait_for(lambda: all(each.ask("status")["posts"] == 40 for each in pair))

        postgres.crash()
        try:
            assert pair[0].http.post("/v1/posts", json=new_post()).status_code == 503
            wait_for(lambda: pair[1].http.get("/ready").status_code == 503)
            assert pair[1].http.get("/health").status_code == 200
            assert pair[1].ask("recommendations", user="ada")
        finally:
            postgres.start()
        wait_for(lambda: all(each.http.get("/ready").status_code == 200 for each in pair))

        position = pair[0].tell("forget", {"user": posts[0]["author"]})["position"]
        wait_for(lambda: all(each.ask("status")["model_position"] == position for each in pair))
        wait_for(lambda: not pair[1].ask("status")["erasing"])
        assert [each.ask("status")["posts"] for each in pair] == [39, 39]
        assert sum(each.log.read_text().count("Refitting") for each in pair) == 1


@pytest.mark.parametrize(
    ("every", "posts", "due"), [(1e-3, 1, True), (1e6, 200, True), (1e6, 1, False), (0, 200, False)]
)
def test_refits_come_with_time_or_growth(tmp_path, new_post, every, posts, due):
    with closing(Store(str(tmp_path / "chimein.db"))) as store:
        store.migrate()
        with closing(Follower(store)) as follower, closing(Upkeep(follower, every)):
            follower.write([Event("post", new_post()) for _ in range(posts)]).result()
            if due:
                assert wait_for(lambda: store.positions().last_request) == posts + 1
            else:
                with pytest.raises(TimeoutError):
                    wait_for(lambda: store.positions().last_request, 0.4)


def test_a_token_guards_all_but_the_probes(tmp_path):
    token = "correct-horse-battery"
    simulate(40).community.save(tmp_path / "posts.csv")
    with (
        Service(tmp_path, "posts.csv", token=token) as service,
        httpx.Client(base_url=service.url, trust_env=False) as stranger,
    ):
        assert service.ask("status")["posts"] == 40
        for path in ("/", "/page/main.js", "/v1/members", "/metrics", "/openapi.json"):
            assert stranger.get(path).status_code == 401
            assert stranger.get(path, auth=("anyone", "wrong")).status_code == 401
            assert (
                stranger.get(path, auth=("anyone", token), headers={"Host": "forum.example"}).status_code
                == 200
            )
        for offered in ("Bearer", f"Bearer {token}x", "Basic !", token):
            assert stranger.post("/v1/refit", headers={"Authorization": offered}).status_code == 401
        assert service.http.post("/v1/refit", headers={"Origin": "https://other.example"}).status_code == 403
        assert stranger.get("/health").status_code == stranger.get("/ready").status_code == 200


def test_bad_starts_name_their_cause(tmp_path, monkeypatch, model_file, service):
    def error(*arguments):
        raised = CliRunner().invoke(app, ["serve", "--port", "0", *map(str, arguments)]).exception
        assert isinstance(raised, ChimeinError)
        return str(raised)

    monkeypatch.chdir(tmp_path)
    simulate(10).community.save("other.csv")
    Path("cut.chimein").write_bytes(model_file.read_bytes()[:500])
    assert "needs a token" in error("--host", "0.0.0.0")
    assert "under 16" in error("--token", "short")
    assert "postgresql://" in error("--store", "mysql://localhost/forum")
    assert "not a database" in error("--store", "other.csv")
    assert "cut short" in error("cut.chimein")
    assert "other posts" in error("other.csv", "--store", service.folder / "chimein.db")
    assert "hunter2" not in error("--store", f"postgresql://ada:hunter2@/forum?host={tmp_path}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in error("--port", taken.getsockname()[1])
