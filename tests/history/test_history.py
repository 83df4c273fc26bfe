from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chimein import ChimeinError, Community
from chimein.events.schema import POSTS
from chimein.history import History, Post, parse_events, parse_posts, to_seconds

START = datetime(2024, 1, 1, tzinfo=UTC)


def post(name, minute=0, author="ada", parent=None, conversation=None, text="hello", **more):
    return Post(name, conversation, parent, author, START + timedelta(minutes=minute), text, **more)


def history_of(*posts):
    return History(Community.of(pl.DataFrame(posts, POSTS, orient="row")))


def facts(history):
    """All that a history knows, with no trace of how it numbers things."""

    def ids(rows):
        return [history.table[row].post_id for row in rows]

    def lists(timelines, names):
        return {name: ids(timelines[i]) for i, name in enumerate(names.names) if len(timelines[i])}

    return {
        "posts": history.community().posts.rows(),
        "tokens": [history.tokens(history.rows)[i] for i in range(len(history))],
        "conversations": lists(history.by_conversation, history.conversations),
        "authors": lists(history.by_author, history.members),
        "recipients": lists(history.by_recipient, history.members),
        "mentions": lists(history.mentions.by_handle, history.mentions.handles),
    }


@st.composite
def forums(draw):
    """Reply trees given by parents alone, some of which never turn up."""
    posts = []
    for i in range(draw(st.integers(1, 10))):
        parent = draw(st.sampled_from([None, "lost", *(earlier.post_id for earlier in posts)]))
        author = draw(st.sampled_from(["ada", "bo", "cy", None]))
        posts.append(post(f"p{i}", i, author, parent, text=draw(st.sampled_from(["hi @bo", "@cy @ada", ""]))))
    return posts


@given(forums(), st.data())
def test_any_order_batching_and_repeats_give_the_history_of_a_fit(posts, data):
    arrivals = data.draw(st.permutations(posts + data.draw(st.lists(st.sampled_from(posts), max_size=3))))
    fitted = data.draw(st.integers(0, len(arrivals)))
    history, rest = history_of(*arrivals[:fitted]), arrivals[fitted:]
    while rest:
        size = data.draw(st.integers(1, len(rest)))
        history.observe(rest[:size])
        rest = rest[size:]
    assert facts(history) == facts(history_of(*posts))


@given(forums(), st.sets(st.integers(0, 9)))
def test_removing_posts_equals_never_having_had_them(posts, removed):
    history = history_of(*posts)
    left = history.community().subset(~np.isin(np.arange(len(posts)), list(removed)))
    history.remove(history.held(f"p{row}" for row in removed))
    history.observe(posts)
    assert facts(history) == facts(History(left))


def test_the_newest_edit_wins_and_keeps_the_posts_place():
    history = history_of(post("a", 0), post("b", 1, "bo", "a"))
    edit = post("a", 5, text="now with @bo", edited_at=START + timedelta(hours=1))
    history.observe([edit, post("a", 0), edit._replace(text="older", edited_at=START)])
    assert facts(history) == facts(history_of(edit._replace(created_at=START), post("b", 1, "bo", "a")))


def test_a_post_with_no_parent_answers_the_starter():
    history = history_of(post("a", 0, conversation="c"), post("b", 1, "bo", conversation="c"))
    assert facts(history)["recipients"] == {"ada": ["b"]}


@pytest.mark.parametrize("year", [2026, 2999])
@pytest.mark.parametrize("observed", [False, True])
def test_one_wild_date_does_not_move_now(year, observed):
    posts = [post(f"p{i}", i) for i in range(9)] + [post("wild")._replace(created_at=START.replace(year))]
    history = history_of(*posts[: 9 if observed else 10])
    history.observe(posts[9:])
    assert len(history) == 10
    assert history.newest() == to_seconds(posts[8].created_at)


def test_a_community_that_wakes_after_a_silence_is_believed():
    history = history_of(*(post(f"p{i}", i) for i in range(9)))
    history.observe([post(f"late{i}", 500_000 + i) for i in range(4)])
    assert history.newest() == to_seconds(START + timedelta(minutes=500_003))


def test_follows_are_distinct_and_can_end():
    history = history_of(post("a"))
    pairs = [("ada", "bo"), ("ada", "bo"), ("ada", "ada"), ("cy", "ada"), ("ada", "cy")]
    history.follows.observe(parse_events(follows=[{"follower": a, "followee": b} for a, b in pairs]).follows)
    history.follows.unfollow(*history.members.find_all(["ada", "bo"]))
    assert history.follows.table().rows() == [("cy", "ada", None), ("ada", "cy", None)]


@pytest.mark.parametrize(
    "time",
    ["2024-01-01T00:00:00Z", "2024-01-01 01:00+01:00", datetime(2024, 1, 1), 1704067200, 1704067200000.0],
)
def test_spellings_of_a_time(time):
    (parsed,) = parse_posts({"post_id": 7, "author": None, "created_at": time, "text": None})
    assert parsed == post("7", author=None, text="")


def test_records_keep_the_privacy_rules_of_tables():
    public = post("a", author="[deleted]")._asdict()
    records = [public | {"visibility": "public"}, public | {"post_id": "b", "visibility": "direct"}]
    assert parse_posts(records) == parse_posts([public]) == [post("a", author=None)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"post_id": " "}, "post 2: post_id is empty"),
        ({"post_id": 9.06e17}, "post 2: post_id is 9.06e"),
        ({"created_at": "yesterday"}, "post 2: created_at is 'yesterday'"),
        ({"created_at": float("nan")}, "post 2: created_at is nan"),
        ({"text": ["a"]}, "post 2: text is"),
        ({"likes": "many"}, "post 2: likes is 'many'"),
    ],
)
def test_a_bad_record_is_named(change, message):
    good = post("a")._asdict()
    with pytest.raises(ChimeinError, match=message):
        parse_posts([good, good | change])
