"""The API of a real server process."""

import json
import time
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

import chimein
from benchmarks.servers import Service
from chimein.service.events import ACTIONS


def ids(items):
    return [item["conversation_id"] for item in items]


def texts(service, conversation):
    return [post["text"] for post in service.ask("thread", conversation_id=conversation)["posts"]]


def test_answers_are_the_librarys_before_and_after_a_crash(model_file, tmp_path, new_post):
    library = chimein.load(model_file)
    conversation = library.latest(1)[0]
    posts = [new_post(author=author, conversation_id=conversation) for author in ("ada", "bo", "stranger")]
    posts[1] |= {"accepted": True, "links": ["c9"]}
    library.observe(posts, [{"follower": "ada", "followee": "stranger"}])
    at, draft = time.time(), "Which telescope shows a nebula?"

    solved = library.thread(conversation)[0].text

    def check(service):
        for answer, expected in [
            (service.ask("recommendations", user="ada", at=at), library.recommend("ada", at=at)),
            (
                service.ask("audience", conversation_id=conversation, at=at),
                library.audience(conversation, at=at),
            ),
            (service.ask("similar", conversation_id=conversation), library.similar(conversation)),
            (service.ask("similar", text=draft), library.similar(text=draft)),
            (
                service.tell("similar", {"text": draft, "answered": True, "k": 50}),
                library.similar(text=draft, answered=True, k=50),
            ),
            (service.ask("similar", text=solved, solved=True), library.similar(text=solved, solved=True)),
            (
                service.ask("recommendations", user="ada", at=at, away=True),
                library.recommend("ada", at=at, away=True),
            ),
            ([service.ask("topics")], [library.themes(12)]),
            ([service.ask("profile", user="ada")], [library.profile("ada")]),
        ]:
            assert answer
            fields = [
                {name: value for name, value in item.items() if name != "conversation"} for item in answer
            ]
            assert fields == json.loads(json.dumps(list(map(asdict, expected))))

    with Service(tmp_path, model_file) as service:
        service.tell("posts", posts)
        service.tell("follows", {"follower": "ada", "followee": "stranger"})
        check(service)
        service.kill()
        service.start()
        check(service)


def test_a_repeat_changes_nothing_and_an_edit_replaces(service, new_post):
    post = new_post(post_id="https://example.org/a b/../ü?#", text="first \x00 🙂")
    service.tell("posts", post)
    before = service.ask("status")["posts"]
    assert service.tell("posts", [post, post])["stored"] == 2
    assert texts(service, post["post_id"]) == ["first \x00 🙂"]
    service.tell("posts", post | {"text": "second"})
    assert texts(service, post["post_id"]) == ["second"]
    assert service.ask("status")["posts"] == before


def test_records_are_read_as_sites_send_them(service):
    body = '{"post_id": 9001, "author": null, "created_at": 32503680000000, "text": "cut \\ud83d"}'
    service.http.post(
        "/v1/posts", content=body, headers={"Content-Type": "application/json"}
    ).raise_for_status()
    (post,) = service.ask("thread", conversation_id="9001")["posts"]
    assert (post["author"], post["text"]) == (None, "cut \ufffd")
    assert abs((datetime.fromisoformat(post["created_at"]) - datetime.now(UTC)).total_seconds()) < 60


def test_one_bad_post_refuses_its_whole_batch(service, new_post):
    before = service.ask("status")["position"]
    answer = service.http.post("/v1/posts", json=[new_post(), new_post(created_at="yesterday")])
    assert answer.status_code == 422
    assert answer.json()["error"].startswith("body[1]: created_at is 'yesterday'")
    assert service.ask("status")["position"] == before


def test_filters(service):
    feed = service.ask("recommendations", user="bo", k=5)
    assert len(feed) == 5
    assert all(item["reasons"] and item["conversation"]["title"] for item in feed)
    assert ids(feed)[0] not in ids(service.ask("recommendations", user="bo", exclude=ids(feed)[0]))
    in_chess = service.ask("recommendations", user="bo", channels="chess")
    assert {item["conversation"]["channel"] for item in in_chess} == {"chess"}
    assert ids(service.tell("recommendations", {"user": "bo", "allow": ids(feed)[3:4]})) == ids(feed)[3:4]
    assert service.tell("recommendations", {"user": "bo", "allow": []}) == []


@pytest.mark.parametrize("route", ["recommendations", "similar", "conversations"])
def test_every_list_of_conversations_can_be_narrowed(service, route):
    about = {"conversation_id": "c9"} if route == "similar" else {}
    query = {"k": 100} | ({"user": "bo"} if route == "recommendations" else about)
    found = service.ask(route, **query)
    channels = {item["conversation_id"]: item.get("conversation", item)["channel"] for item in found}
    first, second, *_ = filter(channels.get, channels)
    for ask in (
        (lambda **more: service.ask(route, **query, **more)),
        lambda **more: service.tell(route, query | more),
    ):
        rest = ids(ask(exclude=[first, second]))
        assert rest and not {first, second} & set(rest)
        within = ask(channels=[channels[first]])
        assert {item.get("conversation", item)["channel"] for item in within} == {channels[first]}
        assert ask(channels=["no such channel"]) == []
    assert ids(service.tell(route, query | {"allow": [second]})) == [second]
    assert service.tell(route, query | {"allow": []}) == []


@pytest.mark.parametrize("query", [{}, {"conversation_id": "c9", "text": "A comet"}])
def test_similar_takes_a_conversation_or_a_draft(service, query):
    for answer in service.http.get("/v1/similar", params=query), service.http.post("/v1/similar", json=query):
        assert answer.status_code == 422 and "a conversation_id or a text" in answer.json()["error"]


def test_times_in_a_query_may_be_numbers(service):
    assert service.ask("recommendations", user="bo", active_since=0, at=round(time.time() * 1000))


@pytest.mark.parametrize(
    ("action", "undo"),
    [
        ("dismiss", "undismiss"),
        ("delete", "undelete"),
        ("hide", "unhide"),
        ("mute", "unmute"),
        ("block", "unmute"),
        ("hide", "reopen"),
        ("close", "reopen"),
    ],
)
def test_removals_take_a_conversation_out_of_the_feed(service, new_post, action, undo):
    post = new_post()
    service.tell("posts", post)
    known = post | {"user": "cy", "conversation_id": post["post_id"]}

    *user, target = (known[name] for name in ACTIONS[action])
    listed = {"kind": action, "user": user[0] if user else None, "target": target}

    def recommended_after(kind):
        if kind:
            service.tell(kind, {name: known[name] for name in ACTIONS[kind]})
        return bool(service.tell("recommendations", {"user": "cy", "allow": [post["post_id"]]}))

    assert recommended_after(None)
    assert not recommended_after(action)
    assert listed in service.ask("removals", kind=action)
    assert recommended_after(undo)
    assert listed not in service.ask("removals")


def test_a_deleted_post_does_not_come_back(service, new_post):
    post = new_post()
    service.tell("delete", {"post_id": post["post_id"]})
    written = service.tell("posts", [post, new_post()])
    assert (written["stored"], written["refused"]) == (1, 1)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("recommendations", 422, "query.user"),
        ("recommendations?user=ada&k=101", 422, "query.k"),
        ("recommendations?user=ada&k=0", 422, "query.k"),
        ("recommendations?user=ada&chanels=chess", 422, "query.chanels"),
        ("recommendations?user=ada&allow=c1", 422, "query.allow"),
        ("recommendations?user=ada&diversity=nan", 422, "query.diversity"),
        ("recommendations?user=ada&at=soon", 422, "query.at"),
        ("recommendations?user=ada&at=1999-01-01", 422, "ask later"),
        ("conversations?topic=9999", 422, "topic"),
        ("audience?conversation_id=nowhere", 404, "nowhere"),
        ("thread?conversation_id=nowhere", 404, "nowhere"),
        ("attribute", 404, "Not Found"),
    ],
)
def test_bad_questions_name_their_cause(service, path, status, cause):
    answer = service.http.get(f"/v1/{path}")
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_limits(service, new_post):
    def status(**request):
        headers = {"Content-Type": "application/json"}
        return service.http.post("/v1/posts", headers=headers, **request).status_code

    before = service.ask("status")["position"]
    assert status(json=new_post(text="x" * 100_001)) == 422
    assert status(json=[new_post()] * 1001) == 422
    assert status(json=[]) == 422
    assert status(json=[3]) == 422
    assert status(json=new_post(parent="misspelt")) == 422
    assert status(content=b"{") == 422
    assert status(content=b"[" * 100_000) in (400, 422)
    assert status(content=b" " * (5 << 20)) == 413
    assert status(content=iter([b" " * (1 << 20)] * 5)) == 413  # With no length declared.
    assert service.http.post("/v1/posts", data={"post_id": "1"}).status_code == 415
    assert service.ask("status")["position"] == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "forum.example"}, 403),
        ({"Host": "127.0.0.1.forum.example"}, 403),
        ({"Origin": "https://forum.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_only_this_machine_is_served(service, headers, status):
    assert service.http.get("/v1/status", headers=headers).status_code == status
    assert (
        service.http.post("/v1/reopen", json={"conversation_id": "c1"}, headers=headers).status_code == status
    )


def test_openapi_and_metrics_describe_the_service(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    assert {f"/v1/{name}" for name in [*ACTIONS, "posts", "recommendations", "audience"]} <= set(paths)
    posts = service.ask("status")["posts"]
    service.http.get("/no/such/page")
    metrics = service.http.get("/metrics").text
    assert f"chimein_posts {posts}.0" in metrics
    assert 'chimein_request_seconds_count{route="status",status="200"}' in metrics
    assert "no/such" not in metrics
