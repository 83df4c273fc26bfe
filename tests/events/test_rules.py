"""The rules of events, case by case, through each route that a user has."""

import io
import json
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import permutations

import polars as pl
import pytest

import chimein
from chimein import ChimeinError, Recommender
from chimein.service.events import Event, action
from chimein.service.replica import Replica, pack
from chimein.service.store import Store

START = datetime(2024, 1, 1, tzinfo=UTC)


def at(minute):
    return START + timedelta(minutes=minute)


def post(name, author="ada", minute=1, text="hello", **more):
    return {"post_id": name, "author": author, "created_at": at(minute), "text": text, **more}


FIRST = post("first", "founder", 0)


def fitted(*posts, **more):
    return Recommender(topics=2).fit(chimein.read([FIRST, *posts]), **more)


def one_by_one(posts):
    recommender = fitted()
    for each in posts:
        recommender.observe([each])
    return recommender


def in_one_batch(posts):
    (recommender := fitted()).observe(posts)
    return recommender


def with_a_refit_after_each(posts):
    recommender = fitted()
    for each in posts:
        recommender.observe([each])
        recommender.refit()
    return recommender


def each_as_an_export(posts):
    recommender = fitted()
    for each in posts:
        recommender.observe(chimein.read([FIRST, each]))
    return recommender


@pytest.fixture(
    params=[
        lambda posts: fitted(*posts),
        one_by_one,
        in_one_batch,
        with_a_refit_after_each,
        each_as_an_export,
    ]
)
def route(request):
    return request.param


def held(recommender, *columns):
    return (
        recommender.community().posts.filter(pl.col("post_id") != "first").select("post_id", *columns).rows()
    )


def reloaded(recommender, tmp_path):
    recommender.save(tmp_path / "forum.chimein")
    return chimein.load(tmp_path / "forum.chimein")


def every_byte(recommender, tmp_path):
    recommender.save(path := tmp_path / "forum.chimein")
    with zipfile.ZipFile(path) as archive:
        tables = [
            pl.read_parquet(io.BytesIO(archive.read(n))) for n in archive.namelist() if n.endswith(".parquet")
        ]
    return (path.read_bytes().decode("latin-1") + "".join(table.write_csv() for table in tables)).lower()


WHOLE = post(
    "a", conversation_id="c", title="Title", channel="news", url="https://example.org/a", author_name="Ada"
)


@pytest.mark.parametrize(
    "field", ["author", "text", "conversation_id", "title", "channel", "url", "author_name"]
)
@pytest.mark.parametrize("how", ["null", "absent"])
def test_an_edit_keeps_each_field_that_it_leaves_out(route, field, how):
    edit = WHOLE | {"likes": 7, "edited_at": at(5), field: None}
    if how == "absent":
        del edit[field]
    assert held(route([WHOLE, edit]), field, "likes") == [("a", WHOLE[field], 7)]


def test_edits_of_different_fields_may_come_in_any_order(route):
    edits = [
        {"post_id": "a", "title": "Second", "text": "second", "edited_at": at(2)},
        {"post_id": "a", "text": "third", "edited_at": at(3)},
    ]
    for copies in permutations([WHOLE, *edits]):
        assert held(route(list(copies)), "conversation_id", "title", "text") == [
            ("a", "c", "Second", "third")
        ]


def test_a_resent_post_corrects_its_time(route):
    recommender = route([post("a", minute=9), post("b", minute=5), post("a", minute=1)])
    assert held(recommender, "created_at") == [("a", at(1)), ("b", at(5))]


@pytest.mark.parametrize("edited_at", [None, at(9)])
def test_another_author_cannot_take_an_id(edited_at):
    recommender = fitted(WHOLE)
    with pytest.raises(ChimeinError, match="post 2: post_id 'a' is used by different authors"):
        recommender.observe([post("b"), post("a", "bo", text="mine", edited_at=edited_at)])
    assert held(recommender, "author", "text") == [("a", "ada", "hello")]


@pytest.mark.parametrize("author", [None, "[deleted]"])
def test_a_post_once_seen_with_an_author_is_forgotten_with_them(route, author):
    recommender = route([WHOLE, WHOLE | {"author": author, "author_name": None}])
    assert held(recommender, "author") == [("a", None if author else "ada")]
    recommender.forget("ada")
    assert held(recommender) == []


def test_an_anonymised_export_names_nobody_and_is_still_forgotten(tmp_path):
    recommender = fitted(WHOLE).fit(chimein.read([FIRST, post("a", None)]))
    assert held(recommender, "author") == [("a", None)]
    (recommender := reloaded(recommender, tmp_path)).forget("ada")
    assert held(recommender) == []


@pytest.mark.parametrize(
    "mark", [{"deleted": True}, {"hidden": True}, {"private": True}, {"visibility": "direct"}]
)
@pytest.mark.parametrize("bare", [True, False])
def test_a_mark_holds_before_and_after_its_post(route, mark, bare, tmp_path):
    secret = post("a", text="zebrafish")
    marked = ({"post_id": "a"} if bare else secret) | mark
    for copies in [secret, marked], [marked, secret]:
        recommender = route(copies)
        assert held(recommender) == [] and "zebrafish" not in every_byte(recommender, tmp_path)
        assert held(reloaded(recommender, tmp_path).fit(chimein.read([FIRST, secret]))) == []


def test_a_later_public_copy_brings_a_post_back_and_an_older_one_does_not(route):
    hidden = WHOLE | {"hidden": True, "edited_at": at(5)}
    assert held(route([WHOLE, hidden, hidden | {"hidden": False}]), "text") == [("a", "hello")]
    assert held(route([WHOLE, hidden, hidden | {"hidden": False, "edited_at": at(4)}])) == []


def test_an_export_that_withdraws_an_author_takes_their_other_posts_too(tmp_path):
    def status(number, **account):
        about = {"acct": "zed@example.org", "username": "zed", **account}
        uri = f"https://example.org/users/zed/statuses/{number}"
        return {
            "id": number,
            "uri": uri,
            "created_at": at(number).isoformat(),
            "content": "hi",
            "visibility": "public",
            "account": about,
        }

    def export(*statuses):
        (path := tmp_path / "export.json").write_text(json.dumps(statuses))
        return chimein.read(path)

    recommender = fitted()
    recommender.observe(export(status(1), status(2)))
    recommender.observe(export(status(3, suspended=True)))
    recommender.observe([post("late", "zed@example.org")])
    assert held(recommender) == []
    recommender.observe(export(status(1)))
    assert len(held(recommender)) == 1


@pytest.mark.parametrize("closing", ["a", "b"])
def test_reopen_opens_what_the_site_closed_until_it_closes_it_again(route, closing, tmp_path):
    posts = [
        post(name, minute=i, conversation_id="c", closed=name == closing) for i, name in enumerate("ab", 1)
    ]
    recommender = route(posts)
    assert recommender.conversation("c").closed
    recommender.reopen("c")
    recommender = reloaded(recommender, tmp_path).fit(chimein.read([FIRST, *posts]))
    assert "c" in recommender.latest() and not recommender.conversation("c").closed
    recommender.observe([post("z", minute=9, conversation_id="c", closed=True)])
    assert "c" not in recommender.latest()


@pytest.mark.parametrize("followed_at", [None, at(0)])
def test_an_unfollow_outlasts_imports_but_not_a_later_follow(followed_at, tmp_path):
    follow = {"follower": "founder", "followee": "bo", "followed_at": followed_at}
    export = chimein.read([FIRST], follows=[follow])
    recommender = Recommender().fit(export)
    recommender.unfollow("founder", "bo")
    recommender = reloaded(recommender, tmp_path).fit(export)
    recommender.observe(export)
    assert recommender.community().follows.is_empty() and not recommender.accepts(follow)
    recommender.observe(follows=follow | {"followed_at": datetime.now(UTC) + timedelta(seconds=1)})
    assert len(recommender.refit().community().follows) == 1


CHAIN = [
    post("o", "ada", 1),
    post("m", "bo", 2, parent_id="o"),
    post("r", "cy", 3, parent_id="m"),
    post("s", "dee", 4, parent_id="r"),
]


@pytest.mark.parametrize("missing", ["o", "m", "om", "mr", ""])
@pytest.mark.parametrize("removal", ["delete", "forget", "mark", "none"])
@pytest.mark.parametrize("carried", [True, False])
def test_a_hidden_thread_stays_hidden_whatever_a_fresh_export_lacks(missing, removal, carried, tmp_path):
    recommender = fitted(*CHAIN)
    recommender.hide("o")
    if removal == "mark":
        recommender.observe({"post_id": "m", "deleted": True})
    elif removal != "none":
        getattr(recommender, removal)("m" if removal == "delete" else "bo")
    export = [each for each in CHAIN if each["post_id"] not in missing] + [post("t", "eli", 5, parent_id="s")]
    recommender = reloaded(recommender, tmp_path)
    if carried:
        recommender = fitted(
            *export, removals=chimein.recommender.Removals.in_file(tmp_path / "forum.chimein")
        )
    else:
        recommender.fit(chimein.read([FIRST, *export]))
    assert recommender.latest() == ["first"]
    recommender.unhide("o")
    assert recommender.latest() == ["o", "first"]


@pytest.mark.parametrize("early", [timedelta(seconds=1), timedelta(days=400), timedelta(0)])
def test_a_reply_dated_before_its_parent_is_not_the_opening(route, early):
    opening = post("o", "troll", title="The question")
    replies = [post("r", "bo", parent_id="o") | {"created_at": at(1) - early}, post("s", "cy", parent_id="r")]
    for copies in permutations([opening, *replies]):
        recommender = route(list(copies))
        assert [one.post_id for one in recommender.thread("o")] == ["o", "r", "s"]
        assert (recommender.conversation("o").title, recommender.conversation("o").starter) == (
            "The question",
            "troll",
        )
        recommender.mute("founder", "troll")
        assert recommender.recommend("founder") == []


def test_delete_can_be_undone_at_once_and_after_a_fit_with_the_next_copy(tmp_path):
    recommender = fitted(*CHAIN)
    recommender.delete("m")
    (recommender := reloaded(recommender, tmp_path)).undelete("m")
    assert [one.post_id for one in recommender.thread("o")] == [*"omrs"]
    recommender.delete("m")
    recommender.refit().undelete("m")
    assert [one.post_id for one in recommender.thread("o")] == [*"ors"]
    recommender.observe(CHAIN)
    assert [one.post_id for one in recommender.thread("o")] == [*"omrs"]


NAMED = {
    "mastodon": ("zebedee@example.org", "https://example.org/users/zebedee/statuses/{}"),
    "bluesky": ("did:plc:zebedee42", "at://did:plc:zebedee42/app.bsky.feed.post/{}"),
    "forum": ("zebedee", "ZEBEDEE-{}"),
    "handle": ("1234", "zebedee/{}"),
}


@pytest.mark.parametrize("kind", NAMED)
@pytest.mark.parametrize("linked_by", ["parent_id", "conversation_id"])
@pytest.mark.parametrize("when", ["after", "before, live", "before, fit"])
def test_forget_leaves_no_id_handle_title_or_text(kind, linked_by, when, tmp_path):
    user, id_of = NAMED[kind][0], NAMED[kind][1].format
    url = "https://example.org/t/quokka-troubles/7/"
    own = {"conversation_id": id_of(1)} if linked_by == "conversation_id" else {}
    posts = [
        post(
            id_of(1),
            user,
            1,
            "xylophagous " * 9,
            title="Quokka troubles",
            author_name="Zebedee",
            url=url,
            **own,
        ),
        post(
            "r1",
            "bo",
            2,
            "their own words",
            title="Re: Quokka troubles",
            url=url + "2",
            **{linked_by: id_of(1)},
        ),
        post(
            id_of(2),
            user,
            3,
            "xylophagous",
            title="Quokka troubles",
            author_name="Zebedee",
            **{linked_by: id_of(1)},
        ),
        post("r2", "cy", 4, "more words", title="Quokka troubles", **(own or {"parent_id": id_of(2)})),
    ]
    recommender = fitted(*posts if when == "after" else ())
    recommender.dismiss("dee", id_of(1)) if when == "after" else None
    recommender.forget(user)
    if when == "before, fit":
        recommender.fit(chimein.read([FIRST, *posts]))
    else:
        recommender.observe(posts)
    for model in recommender, reloaded(recommender, tmp_path).fit(chimein.read([FIRST, *posts])):
        (found,) = (one for one in model.recommend("stranger") if one.conversation_id != "first")
        assert [one.text for one in model.thread(id_of(1))] == ["their own words", "more words"]
        said = (
            f"{found} {model.conversation(found.conversation_id)} {model.words.summary(100).rows()}".lower()
        )
        for trace in "zebedee", "quokka", "xylophag":
            assert trace not in every_byte(model, tmp_path) + said
        assert when != "after" or found.conversation_id not in [
            one.conversation_id for one in model.recommend("dee")
        ]


def test_forgetting_one_who_replied_leaves_the_starters_title():
    recommender = fitted(
        *(
            post(name, author, i, conversation_id="c", title="Ada's")
            for i, (name, author) in enumerate([("a", "ada"), ("b", "bo"), ("d", "cy")], 1)
        )
    )
    recommender.forget("bo")
    assert held(recommender, "title") == [("a", "Ada's"), ("d", "Ada's")]


@pytest.mark.parametrize("year", [2026, 2999])
def test_one_wild_date_does_not_move_now(route, year):
    recommender = route(
        [*(post(f"p{i}", minute=i) for i in range(1, 9)), post("wild") | {"created_at": START.replace(year)}]
    )
    assert len(recommender) == 10 and recommender.editor.snapshot.index.newest == at(8).timestamp()


def test_a_community_that_wakes_after_a_silence_is_believed():
    recommender = fitted(*(post(f"p{i}", minute=i) for i in range(9)))
    recommender.observe([post(f"late{i}", minute=500_000 + i) for i in range(4)])
    assert recommender.editor.snapshot.index.newest == at(500_003).timestamp()


def test_a_new_post_needs_its_fields_and_an_edit_does_not():
    recommender = fitted(WHOLE)
    recommender.observe({"post_id": "a", "likes": 3})
    with pytest.raises(ChimeinError, match="post 1: text is missing"):
        recommender.observe({"post_id": "b", "author": "bo", "created_at": at(2), "txt": "misspelt"})
    assert held(recommender, "likes") == [("a", 3)]


@pytest.mark.parametrize("first", [True, False])
def test_a_subject_that_a_forgotten_member_changed_leaves_the_replies_too(first):
    titles = ["Ada's", "Re: Ada's", "Quokkas (was Ada's)", "Re: Quokkas (was Ada's)"]
    posts = [post("a", title=titles[0]), post("b", "zed", 2, parent_id="a", title=titles[1])]
    posts += [
        post("c", "zed", 3, parent_id="b", title=titles[2]),
        post("d", "bo", 4, parent_id="c", title=titles[3]),
    ]
    posts += [post("e", "bo", 5, parent_id="b", title=titles[1])]
    recommender = fitted()
    if first:
        recommender.forget("zed")
    for each in posts:
        recommender.observe(each)
    recommender.forget("zed")
    assert held(recommender, "title") == [("a", titles[0]), ("d", None), ("e", titles[1])]


THEIRS = post("t-carol-1", "carol", 5, title="Quokka troubles", conversation_id="z")
REPEAT = post("y", "bo", 6, title="Re: Quokka troubles", conversation_id="z", parent_id="t-carol-1")
STORIES = {
    "marked": [[THEIRS, REPEAT], {"post_id": "t-carol-1", "deleted": True}, "forget"],
    "deleted and fitted": [[THEIRS, REPEAT], "delete", "refit", "forget"],
    "retitled": [[THEIRS, REPEAT], THEIRS | {"title": "Solved"}, "refit", "forget"],
    "reply dated earlier": [[THEIRS, REPEAT | {"created_at": at(4)}], "forget"],
    "newest first": ["forget", [REPEAT, THEIRS]],
    "newest first, one by one": ["forget", REPEAT, THEIRS],
    "earlier reply first": ["forget", REPEAT | {"created_at": at(4)}, THEIRS],
    "mark first": ["forget", {"post_id": "t-carol-1", "deleted": True}, [THEIRS, REPEAT]],
    "anonymous first": ["forget", [THEIRS | {"author": None}, REPEAT], THEIRS],
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("stored", [False, True])
def test_a_forgotten_name_and_title_leave_in_whatever_order_things_happen(story, stored, tmp_path):
    recommender = fitted()
    with closing(Store(str(tmp_path / "chimein.db"))) as store:
        store.migrate()
        store.start_with(pack(recommender), "origin")
        replica = Replica.current(store)
        for step in STORIES[story]:
            if isinstance(step, str):
                ids = {"forget": ["carol"], "delete": ["t-carol-1"], "refit": []}[step]
                getattr(recommender, step)(*ids)
                replica.commit(store, [[action(step, ids) if ids else Event(step, {})]])
            else:
                recommender.observe(step)
                replica.commit(
                    store, [[Event("post", one) for one in (step if isinstance(step, list) else [step])]]
                )
        recommender = Replica.current(store).recommender if stored else recommender
    for again in len, Recommender.refit, lambda model: model.fit(chimein.read([FIRST, REPEAT, THEIRS])):
        again(recommender)
        assert held(recommender, "conversation_id", "title") == [("y", "z", None)]
        assert "carol" not in every_byte(recommender, tmp_path) and "quokka" not in every_byte(
            recommender, tmp_path
        )


def test_forget_finds_a_name_under_another_server_and_a_slug_that_was_cut_short(tmp_path):
    uri, url = (
        "https://m.example/users/annabel/statuses/1",
        "https://example.org/r/x/comments/1/my_quokka_has/",
    )
    opening = post(uri, "annabel@example.com", title="My quokka has fleas", url=url)
    recommender = fitted(opening, post("y", "bo", 2, parent_id=uri, url=url + "y"))
    recommender.forget("annabel@example.com")
    assert "annabel" not in every_byte(recommender, tmp_path) and "quokka" not in every_byte(
        recommender, tmp_path
    )


def test_forget_leaves_other_threads_and_numbers_that_match_by_chance():
    theirs = post("12345", "12345", title="Help", conversation_id="7")
    others = [post("b", "bo", 2, title="Help", conversation_id="12345")]
    others += [post("d", "cy", 3, title="Re: Help", conversation_id="12345", parent_id="b")]
    recommender = fitted(theirs, others[0])
    recommender.forget("12345")
    recommender.observe(others[1])
    assert held(recommender, "conversation_id", "title") == [
        ("b", "12345", "Help"),
        ("d", "12345", "Re: Help"),
    ]


def test_thousands_of_forgotten_members_and_a_huge_handle_can_be_fitted():
    removals = chimein.recommender.Removals()
    posts = [post(f"p{n}", f"member-{n}", author_name=f"Handle.{n}") for n in range(4000)]
    posts[0]["author_name"] = "x" * 200_000
    for each in posts:
        removals.forget(each["author"])
    assert held(fitted(*posts, removals=removals)) == []


def test_a_mark_on_a_deleted_post_outlasts_undelete():
    recommender = fitted(WHOLE)
    recommender.delete("a")
    recommender.observe({"post_id": "a", "private": True})
    recommender.undelete("a")
    assert held(recommender) == []


def test_another_author_cannot_take_the_id_of_a_marked_post():
    recommender = one_by_one([WHOLE, {"post_id": "a", "deleted": True}])
    with pytest.raises(ChimeinError, match="different authors"):
        recommender.observe(post("a", "bo", deleted=False))


def test_numbers_that_posts_and_conversations_share_do_not_confuse_threads(route):
    posts = [post("5", conversation_id="2"), post("50", "bo", 2, conversation_id="2", parent_id="5")]
    posts += [post("6", "cy", 3, conversation_id="5", parent_id="5"), posts[1] | {"conversation_id": "50"}]
    assert held(route(posts), "conversation_id") == [("5", "2"), ("50", "50"), ("6", "5")]


def test_a_hidden_opening_does_not_escape_by_gaining_a_parent():
    recommender = fitted(*CHAIN)
    recommender.hide("o")
    recommender.observe({"post_id": "o", "parent_id": "first"})
    for model in recommender, recommender.refit():
        assert [one.post_id for one in model.thread("first")] == ["first"]


def test_a_removed_openings_title_is_not_shown_through_its_replies():
    recommender = fitted(THEIRS, REPEAT)
    recommender.delete("t-carol-1")
    assert recommender.conversation("z").title == recommender.refit().conversation("z").title == "hello"


def test_a_fit_hears_of_a_new_closing_and_a_new_follow():
    closed, follow = post("a", conversation_id="c", closed=True), {"follower": "founder", "followee": "bo"}
    recommender = fitted(closed)
    recommender.reopen("c")
    recommender.unfollow("founder", "bo", at=at(5))
    follows = [follow | {"followed_at": at(minute)} for minute in (1, 9)]
    recommender.fit(chimein.read([FIRST, closed, closed | {"post_id": "b"}], follows=follows))
    assert recommender.conversation("c").closed
    assert recommender.community().follows.rows() == [("founder", "bo", at(9))]
