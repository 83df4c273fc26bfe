"""Whatever is sent is either refused and not stored, or stored and good for every later start and refit."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from benchmarks.servers import Service
from chimein.errors import InputError
from chimein.events.parsing.columns import PRIVACY_COLUMNS
from chimein.events.schema import COPIES
from chimein.service.events import ACTIONS, Event
from chimein.service.replica import Receipt, Replica
from chimein.service.store import Store

TEXTS = [
    *(
        "",
        " ",
        "\t\n",
        "\x1f",
        "\x1c a\x1f",
        "\x85",
        "\xa0",
        "\u2028",
        "\u200b",
        "\ufeff",
        "\x00",
        "a\x00b",
        "\x7f",
    ),
    *(
        "\ud83d",
        "a\udc00",
        "🙂",
        "İß",
        "null",
        "NaN",
        "-1",
        "[deleted]",
        "forgotten-",
        "@",
        "(?",
        "\\",
        "x" * 1000,
    ),
]
NUMBERS = [0, -1, 1.5, 2**31, 2**63 - 1, 2**63, -(2**63), 10**40, 10**400, 1e308, -1e308, 5e-324]
OTHERS = [None, True, False, [], ["a"], [[1]], {}, {"a": 1}, float("nan"), float("inf")]
TIMES = [
    *("0000-00-00", "0001-01-01T00:00:00+23:59", "0001-01-01", "9999-12-31T23:59:59-23:59", "9999-12-31"),
    *(
        "2024-02-30",
        "2016-12-31T23:59:60Z",
        "1969-12-31T23:59:59.999999999Z",
        "+12024-01-01",
        "01/02/03",
        "12:30",
    ),
    *(-62135596801, 253402300800, "1712011200000", 99999999999999, -99999999999),
]
ODD = TEXTS + NUMBERS + OTHERS


def requests():
    """Every write route, with each odd value in each field of a good body."""
    numbers = count()

    def body_of(route):
        n = next(numbers)
        if route == "posts":
            return {
                "post_id": f"p{n}",
                "author": f"u{n % 7}",
                "created_at": 1712011200 + n,
                "text": "rye bread",
            }
        return {name: f"{name}{n}" for name in ACTIONS.get(route, ("follower", "followee"))}

    fields = {
        "posts": dict.fromkeys([*COPIES, *PRIVACY_COLUMNS]),
        "follows": ("follower", "followee", "followed_at"),
    }
    # Each forget starts a refit, so those come last.
    for route, names in (fields | ACTIONS | {"unfollow": ("follower", "followee", "at")}).items():
        for name in names:
            for value in ODD + TIMES * name.endswith("at"):
                yield route, body_of(route) | {name: value}
        for value in ODD:
            yield route, value
        yield route, body_of(route) | {"\ud83d\x00": 1}
    for name in COPIES:  # As edits, and in a batch, where a column has values of several types.
        for value in ODD:
            post = body_of("posts")
            yield "posts", [post, {"post_id": post["post_id"], name: value}]


def state(service):
    latest = service.ask("conversations", k=100)
    threads = [service.ask("thread", conversation_id=each["conversation_id"])["posts"] for each in latest]
    removals = []
    while page := service.ask("removals", offset=len(removals)):
        removals += page
    posts = [
        (post["post_id"], post["author"], post["created_at"], post["text"])
        for each in threads
        for post in each
    ]
    assert service.ask("recommendations", user="u1") and service.ask("members")
    return service.ask("status")["posts"], posts, removals


def test_odd_values_are_refused_or_kept_for_good(address, tmp_path, new_post):
    with Service(tmp_path, "--store", address, "--refit-every", 0) as service:
        position, wrong = 0, []
        for route, body in requests():
            answer = service.http.post(
                f"/v1/{route}", content=json.dumps(body), headers={"Content-Type": "application/json"}
            )
            if answer.is_success:
                written = answer.json()
                # A refused write that had been stored would show as a gap.
                good = 0 <= written["position"] - position <= written["stored"] + written["refused"]
                position = written["position"]
            else:
                good = answer.status_code == 422 and "\n" not in answer.json()["error"]
            wrong += [] if good else [ascii((route, body, answer.text))[:300]]
        assert not wrong, "\n".join(wrong[:40])
        assert service.ask("status")["position"] == position > 1000
        before, logs = state(service), [service.log]
        service.kill()
        service.start()
        assert state(service) == before
        service.tell("refit")
        service.await_refit()
        assert state(service) == before
        assert service.tell("posts", new_post())["stored"] == 1
        for log in [*logs, service.log]:
            assert "Traceback" not in log.read_text() and "Passed over" not in log.read_text()


def test_of_two_writes_that_clash_in_one_commit_the_later_is_refused_whole(address, new_post):
    post, beside, after = new_post(author="ada"), new_post(), new_post()
    writes = [[post], [beside, post | {"author": "bo", "text": "Mine"}], [after]]
    with closing(Store(address)) as store:
        store.migrate()
        replica = Replica.current(store)
        first, second, third = replica.commit(store, [[Event("post", p) for p in write] for write in writes])
        assert (first, third) == (Receipt(1, 1), Receipt(2, 1)) and isinstance(second, InputError)
        for recommender in replica.recommender, Replica.current(store).recommender:
            held = recommender.community().posts.select("post_id", "author", "text").rows()
            assert held == [(each["post_id"], each["author"], "Hi") for each in (post, after)]


@pytest.fixture
def spoilt_store(tmp_path):
    """As release 0.1.0 left it after requests that it stored and could not apply, or should have refused."""
    post = {"post_id": "kept", "author": "ada", "created_at": "2025-01-01T00:00:00+00:00", "text": "Kept"}
    events = [(kind, dict.fromkeys(ACTIONS[kind], "\x1f")) for kind in ACTIONS]
    events += [("dismiss", {"user": "ada", "conversation_id": "\x1f"})]
    events += [("post", post), ("post", post | {"author": "bo"}), ("post", post | {"post_id": "next"})]
    events += [("hide", {"conversation_id": "c6"})]
    path = shutil.copy(Path(__file__).parents[1] / "stored/1-store.db", tmp_path / "chimein.db")
    with closing(sqlite3.connect(path)) as database, database:
        for kind, fields in events:
            (head,) = database.execute("UPDATE chimein_log SET head = head + 1 RETURNING head").fetchone()
            database.execute("INSERT INTO chimein_events VALUES (?, ?, ?)", (head, kind, json.dumps(fields)))


def test_a_spoilt_store_of_the_first_release_opens_and_takes_writes(spoilt_store, tmp_path, new_post):
    with Service(tmp_path, "--refit-every", 0) as service:
        for _ in range(2):
            assert service.tell("posts", new_post())["stored"] == 1
            for name in "kept", "next":
                assert service.ask("thread", conversation_id=name)["posts"][0]["author"] == "ada"
            assert service.http.get("/v1/thread?conversation_id=c6").status_code == 404
            service.tell("refit")
            service.await_refit()
        assert "Traceback" not in service.log.read_text()
