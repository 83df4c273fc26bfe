from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from chimein.community import Community
from chimein.errors import InputError
from chimein.simulate import simulate


@pytest.fixture(scope="module")
def simulation():
    return simulate()


@pytest.mark.parametrize(("posts", "members"), [(1, None), (2, 1), (7, 500), (60, 2), (3000, None)])
@pytest.mark.parametrize("seed", range(3))
def test_any_size_gives_a_valid_community(posts, members, seed):
    made = simulate(posts, members=members, seed=seed)
    community = made.community
    checked = Community.of(community.posts, community.follows)
    assert_frame_equal(community.posts, checked.posts)
    assert_frame_equal(community.follows, checked.follows)
    assert community.simulated
    assert len(community) == len(made.post_topics) == len(made.post_modes) == posts
    assert len(made.member_topics) == len(made.member_modes) == len(community.members)

    replies = community.parent_of >= 0
    assert (community.parent_of < np.arange(posts)).all()
    assert (community.conversation_of[community.parent_of] == community.conversation_of)[replies].all()
    assert (community.posts["title"].is_null().to_numpy() == replies).all()


def test_the_seed_decides_everything(simulation):
    assert_frame_equal(simulate().community.posts, simulation.community.posts)
    assert not simulate(seed=1).community.posts.equals(simulation.community.posts)


def test_the_last_post_is_at_the_end():
    end = datetime(2020, 2, 2, 2, 2, tzinfo=UTC)
    community = simulate(500, end=end).community
    assert community.posts["created_at"].max() == end
    assert community.follows["followed_at"].max() <= end


def test_no_posts_is_an_error():
    with pytest.raises(InputError, match="at least 1"):
        simulate(0)


def test_the_truth_describes_the_posts(simulation):
    community, texts = simulation.community, simulation.community.posts["text"]
    for topic, words in enumerate(simulation.topic_words):
        assert texts.filter(simulation.post_topics == topic).str.contains_any(list(words)).all()
    asking = simulation.post_modes == simulation.mode_names.index("asking")
    assert (texts.str.contains("?", literal=True).to_numpy() == asking).all()

    for member in np.argsort(-np.bincount(community.author_of))[:5]:
        own = community.author_of == member
        assert np.bincount(simulation.post_topics[own]).argmax() == simulation.member_topics[member].argmax()
        modes = np.bincount(simulation.post_modes[own], minlength=5) / own.sum()
        assert modes == pytest.approx(simulation.member_modes[member], abs=0.15)


def test_replies_follow_ties_and_answers(simulation):
    community = simulation.community
    author, parent = community.posts["author"], community.parent_of
    replies = np.flatnonzero(parent >= 0)
    follows = set(community.follows.select("follower", "followee").iter_rows())

    def share_by_followers(repliers):
        return np.mean([pair in follows for pair in zip(repliers, author[parent[replies]], strict=True)])

    assert share_by_followers(author[replies]) > 5 * share_by_followers(author[replies].shuffle(seed=0))
    deep = replies[parent[parent[replies]] >= 0]
    assert (author[deep] == author[parent[parent[deep]]]).mean() > 0.4


def test_a_few_members_write_much_and_newcomers_keep_arriving(simulation):
    posts = simulation.community.posts
    counts = posts["author"].value_counts(sort=True)
    assert counts["count"][: len(counts) // 10].sum() > 0.4 * len(posts)
    assert {"ada", "bo"} <= set(counts["author"][:20])
    assert posts.select(pl.col("author").is_first_distinct().tail(500).sum()).item() >= 5


def test_the_vocabulary_grows_with_size(simulation):
    def vocabulary(community):
        return len(set(" ".join(community.posts["text"]).split()))

    assert vocabulary(simulate(50_000).community) > 2 * vocabulary(simulation.community)
