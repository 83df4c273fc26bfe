"""The rules of edits, marks and follows over HTTP, each also after a crash and after a refit."""

import time
from contextlib import closing

import pytest

from benchmarks.servers import Service
from chimein.service.replica import Replica
from chimein.service.store import Store

POST = {
    "author": "ada",
    "author_name": "Ada",
    "created_at": "2025-01-01T00:00:00Z",
    "text": "First",
    "title": "Rye",
    "channel": "baking",
    "url": "https://forum.example/rye",
}
MARKS = [{"deleted": True}, {"hidden": True}, {"private": True}, {"public": False}, {"visibility": "direct"}]
EDITED = {"edited_at": "2025-01-02T00:00:00Z"}

# What is sent about one post, in turn, and how it then differs from POST. None means that it is not shown.
STORIES = {
    "a partial edit": ([POST, {"text": "Second"}], {"text": "Second"}),
    "an edit of the title": ([POST, {"title": "Spelt"}], {"title": "Spelt"}),
    "an edit of the handle": ([POST, {"author_name": "Ada L"}], {"author_name": "Ada L"}),
    "null text": ([POST, POST | {"text": None}], {}),
    "null author": ([POST, POST | {"author": None, "author_name": None, "text": "B"}], {"text": "B"}),
    "all but the author": ([POST, {"created_at": POST["created_at"], "text": "B"}], {"text": "B"}),
    "all null": ([POST, dict.fromkeys(POST)], {}),
    "an edit before its post": ([{"text": "Second"} | EDITED, POST], {"text": "Second"}),
    "a late repeat": ([POST, {"text": "Second"} | EDITED, POST], {"text": "Second"}),
    "a wild date": ([POST, POST | {"created_at": "3000-01-01"}], {}),
    **{f"{mark} before": ([mark, POST], None) for mark in MARKS},
    **{f"{mark} after": ([POST, mark, POST], None) for mark in MARKS},
    "restored": ([POST, POST | {"hidden": True}, POST | {"hidden": False}], {}),
    "closed": ([POST | {"closed": True}], {"closed": True}),
    "reopened": ([POST | {"closed": True}, "reopen", POST | {"closed": True}], {}),
    "closed again": ([POST | {"closed": True}, "reopen", "close"], {"closed": True}),
}


@pytest.fixture(scope="module", params=["at once", "after a crash", "after a refit"])
def site(request, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("rules"), "--refit-every", 0) as service:
        for name, (steps, _) in STORIES.items():
            for step in steps:
                if isinstance(step, str):
                    service.tell(step, {"conversation_id": name})
                else:
                    service.tell("posts", step | {"post_id": name})
        service.tell(
            "posts", [POST | {"post_id": "theirs", "author": "cy"}, {"post_id": "theirs", "author": None}]
        )
        service.tell("posts", POST | {"post_id": "linking", "links": [7, "theirs"], "accepted": True})
        service.tell("posts", {"post_id": "linking", "links": None, "text": "Second"})
        service.tell("posts", POST | {"post_id": "unlinked", "links": "theirs", "accepted": True})
        service.tell("posts", {"post_id": "unlinked", "links": [], "accepted": False})
        for follower in "gone", "back", "again":
            pair = {"follower": follower, "followee": "ada"}
            for route, more in ("follows", {}), ("unfollow", {}), ("follows", {"followed_at": "2025-01-01"}):
                service.tell(route, pair | more)
        service.tell("refollow", {"follower": "back", "followee": "ada"})
        service.tell("follows", {"follower": "again", "followee": "ada", "followed_at": time.time()})
        if request.param == "after a refit":
            service.tell("refit")
            service.await_refit()
        if request.param != "at once":
            service.kill()
            service.start()
        yield service


def test_each_post_ends_as_the_rules_say(site):
    for name, (_, change) in STORIES.items():
        answer = site.http.get("/v1/thread", params={"conversation_id": name})
        assert answer.status_code == (404 if change is None else 200), name
        suggested = site.tell("conversations", {"allow": [name]})  # Together they would be a flood.
        assert bool(suggested) == (change is not None and "closed" not in change), name
        if change is not None:
            found, expected = answer.json()["conversation"] | answer.json()["posts"][0], POST | change
            assert {field: found[field] for field in expected} == expected, name


def test_another_author_and_an_incomplete_new_post_are_refused(site):
    before = site.ask("status")["position"]
    bodies = [POST | {"post_id": name, "author": "bo"} for name in ("null author", "theirs")]
    for missing in "author", "created_at", "text":
        bodies.append(
            {name: POST[name] for name in POST.keys() - {missing, "author_name"}} | {"post_id": "new"}
        )
    for body in bodies:
        answer = site.http.post("/v1/posts", json=[POST | {"post_id": "good"}, body])
        assert answer.status_code == 422 and answer.json()["error"].startswith("body[1]: "), body
    assert site.ask("status")["position"] == before


def test_links_and_solutions_are_stored(site):
    with closing(Store(str(site.folder / "chimein.db"), create=False)) as store:
        posts = Replica.current(store).recommender.community().posts
    assert posts.select("post_id", "links", "accepted").drop_nulls().rows() == [
        ("linking", ["7", "theirs"], True),
        ("unlinked", [], False),
    ]
    for name, value in ("links", {"self": "x"}), ("links", ["x" * 1001]), ("accepted", "2025-01-01"):
        answer = site.http.post("/v1/posts", json={"post_id": "linking", name: value})
        assert answer.status_code == 422 and answer.json()["error"].startswith(f"body[0].{name}: ")


def test_an_unfollow_outlasts_the_same_follow_but_not_a_new_one(site):
    assert site.tell("follows", {"follower": "gone", "followee": "ada"})["refused"] == 1
    assert [bool(site.ask("profile", user=user)["friends"]) for user in ("gone", "back", "again")] == [
        False,
        True,
        True,
    ]
    assert site.ask("removals", user="gone") == [{"kind": "unfollow", "user": "gone", "target": "ada"}]
