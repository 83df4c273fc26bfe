from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein.community import Community
from chimein.errors import InputError
from chimein.ids import NOBODY


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def community(*rows):
    return Community.of(pl.DataFrame([{"author": "ada", "created_at": day(1)} | row for row in rows]))


def test_posts_are_in_time_order_and_ties_keep_theirs():
    posts = community({"post_id": "c", "created_at": day(2)}, {"post_id": "b"}, {"post_id": "a"}).posts
    assert posts.select("post_id", "conversation_id", "text").rows() == [(id, id, "") for id in "bac"]


def test_orphans_stay_together_and_a_declared_conversation_is_inherited():
    posts = community(
        {"post_id": "a", "parent_id": "gone"},
        {"post_id": "b", "parent_id": "gone"},
        {"post_id": "c", "parent_id": "a", "conversation_id": "split"},
        {"post_id": "d", "parent_id": "c"},
    ).posts
    assert posts["conversation_id"].to_list() == ["gone", "gone", "split", "split"]


def test_the_newest_edit_wins_and_a_deleted_account_stays_deleted():
    posts = community(
        {"post_id": "a", "text": "new", "edited_at": day(3), "author": None},
        {"post_id": "a", "text": "old", "edited_at": day(2)},
        {"post_id": "a", "text": "first"},
        {"post_id": "b", "text": "first", "author": "[deleted]"},
        {"post_id": "b", "text": "last", "author_name": "Ada"},
    ).posts
    assert posts.select("text", "author", "author_name").rows() == [
        ("new", "ada", None),
        ("last", None, None),
    ]


def test_one_id_for_two_authors_posts_is_refused():
    with pytest.raises(InputError, match="'a' is used by different authors"):
        community({"post_id": "a"}, {"post_id": "a", "author": "bo"})


def test_follows_are_distinct_and_dated_from_the_first():
    follows = pl.DataFrame(
        {"follower": ["a"] * 3, "followee": ["b", "b", "a"], "followed_at": [day(2), day(1), None]}
    )
    assert Community.of(community({"post_id": "a"}).posts, follows).follows.rows() == [("a", "b", day(1))]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.integers(0, 9), min_size=1, max_size=9))
def test_threading_equals_walking_up_each_post(parents):
    def ancestors(post):
        seen = []
        while post is not None and post < len(parents) and post not in seen:
            seen.append(post)
            post = parents[post]
        return seen, post

    def root(post):
        seen, end = ancestors(post)
        return seen[-1] if end is None else min(seen[seen.index(end) :]) if end in seen else end

    threaded = community(*({"post_id": post, "parent_id": parent} for post, parent in enumerate(parents)))
    found = dict(threaded.posts.select("post_id", "conversation_id").iter_rows())
    assert found == {str(post): str(root(post)) for post in range(len(parents))}
    for post in range(len(parents)):
        for _ in parents:
            post = post if post == NOBODY else threaded.parent_of[post]
        assert post == NOBODY
