"""The replay, the digest and invitations: what a system is shown, and how it is scored."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from chimein import Community, evaluation
from chimein.errors import InputError
from chimein.evaluation.orderings import FrequentRepliers, Inbox, Latest, Newest
from chimein.recommender import GROUPS
from chimein.simulate import simulate


class Spy:
    """Keeps all that it is shown, and answers with the ten newest conversations."""

    def fit(self, community):
        self.posts, self.follows, self.asked = community.posts.to_dicts(), community.follows.to_dicts(), []

    def observe(self, posts, follows):
        self.posts += posts
        self.follows += follows

    def recommend(self, user, k, *, at, **_):
        self.asked.append((at, len(self.posts), len(self.follows)))
        return list(dict.fromkeys(post["conversation_id"] for post in self.posts))[-k:]

    def audience(self, conversation_id, k):
        self.asked.append([post["conversation_id"] for post in self.posts].count(conversation_id))
        return []


class Oracle(Spy):
    """Reads the future from the whole community, and puts it third."""

    def __init__(self, community):
        self.conversations = community.posts["conversation_id"]

    def recommend(self, user, k, **_):
        return ["x", "y", self.conversations[len(self.posts)]]


@pytest.fixture(scope="module")
def replayed(community):
    spy, posts = Spy(), community.posts.with_columns(likes=7, shares=3, closed=True)
    return spy, evaluation.replay(
        replace(community, posts=posts), systems={"spy": spy, "oracle": Oracle(community)}
    )


def test_a_system_is_shown_all_of_the_past_and_none_of_the_future(replayed, community):
    spy, _ = replayed
    assert [post["post_id"] for post in spy.posts] == community.posts["post_id"].to_list()[: len(spy.posts)]
    for at, posts, follows in spy.asked:
        assert community.posts["created_at"][posts] == at
        assert follows == (community.follows["followed_at"] <= spy.posts[posts - 1]["created_at"]).sum()
    assert spy.asked[0][2] < spy.asked[-1][2]
    assert {post[name] for post in spy.posts for name in ("likes", "shares", "closed")} == {None}


def test_a_known_rank_gets_its_known_scores(replayed):
    rows = replayed[1].table.filter(system="oracle", slice="first replies")
    assert rows["value"].to_list() == pytest.approx([0.5, 1, 1 / 3])


def test_slices_equal_a_plain_count(replayed, community):
    counts, last, history = {"all replies": 0, "first replies": 0, "newcomers": 0}, {}, {}
    for row, (author, conversation) in enumerate(community.posts.select("author", "conversation_id").rows()):
        own = history.setdefault(author, [])
        if row >= 1200 and author and last.get(conversation, author) != author:
            counts["all replies"] += 1
            counts["first replies"] += conversation not in own
            counts["newcomers"] += conversation not in own and 1 <= len(own) <= 5
        last[conversation] = author
        own.append(conversation)
    assert counts.items() <= dict(replayed[1].table.select("slice", "n").rows()).items()


def test_the_recommender_beats_latest_where_interests_were_planted(replayed):
    assert replayed[1].table.filter(system="chimein", slice="all replies")["difference_low"][0] > 0


def test_a_pandas_frame_and_one_seed_give_the_same_tables(community):
    posts = community.posts.head(600)
    first, second = (evaluation.replay(frame, questions=30).tidy() for frame in (posts, posts.to_pandas()))
    assert first.equals(second)
    assert set(first["table"]) == {"ranking", "history", "coverage"}


def test_a_digest_is_asked_for_before_its_week():
    community, spy = simulate(3000).community, Spy()
    results = evaluation.digest(community, systems={"chimein": spy})
    times = community.posts["created_at"]
    assert all(posts == (times < at).sum() for at, posts, _ in spy.asked)
    for asked in results.details.filter(system="chimein").iter_rows(named=True):
        past = community.posts.filter(times < asked["at"])
        week = community.posts.filter(times.is_between(asked["at"], asked["at"] + timedelta(7), "left"))
        right = set(week.filter(author=asked["user"])["conversation_id"]) & set(past["conversation_id"])
        own = set() if asked["joined"] else set(past.filter(author=asked["user"])["conversation_id"])
        assert set(asked["right"]) == right - own


def test_invitations_are_asked_for_after_the_opening_post_alone(community):
    spy = Spy()
    table = evaluation.audience(community, systems={"spy": spy}).table
    assert set(spy.asked) == {1}
    recall = dict(table.filter(metric="recall@10").select("system", "value").rows())
    assert recall["spy"] == 0 < min(recall["chimein"], recall["frequent repliers"])


def test_the_ablation_leaves_out_each_group(community):
    table = evaluation.ablation(community.subset(pl.int_range(pl.len()) < 300), questions=20).table
    expected = {"chimein", *(f"without {name}" for name in (*GROUPS, "both models", "all text"))}
    assert set(table["system"]) == expected
    assert set(table["against"]) == {"chimein"}


def test_the_usual_orderings():
    start = datetime(2024, 1, 1, tzinfo=UTC)
    log = [
        (0, "a", "ada"),
        (1, "b", "ada"),
        (2, "c", "bo"),
        (3, "a", "cy"),
        (4, "e", "bo"),
        (9, "b", "cy"),
        (9, "d", "ada"),
        (10, "c", "di"),
    ]
    posts = [(str(n), c, author, start + timedelta(day)) for n, (day, c, author) in enumerate(log)]
    community = Community.of(
        pl.DataFrame(posts, ["post_id", "conversation_id", "author", "created_at"], orient="row")
    )

    def top(rule, joined=True, active_since=None):
        rule.fit(community)
        return "".join(
            rule.recommend("ada", 9, at=start + timedelta(10), joined=joined, active_since=active_since)
        )

    assert (top(Latest()), top(Newest()), top(Inbox())) == ("cbea", "ecba", "bcea")
    assert (top(Inbox(), joined=False), top(Latest(), active_since=start + timedelta(5))) == ("ce", "cb")
    repliers = FrequentRepliers()
    repliers.fit(community)
    assert (repliers.audience("d", 9), repliers.audience("a", 9)) == (["cy", "di"], ["di"])
    repliers.observe([{"conversation_id": "a", "author": "bo", "created_at": start.replace(year=9000)}], [])
    assert repliers.audience("d", 1) == ["bo"]


def test_a_system_that_repeats_itself_is_refused(community):
    spy = Spy()
    spy.recommend = lambda *_, **__: ["c1", "c1"]
    with pytest.raises(InputError, match="chimein must answer with at most 10 distinct ids"):
        evaluation.replay(community, systems={"chimein": spy})


@pytest.mark.parametrize("experiment", ["replay", "digest", "audience", "ablation", "zeng", "huang"])
@pytest.mark.parametrize("posts", [1, 30])
def test_a_small_community_is_told_so(community, experiment, posts):
    with pytest.raises(evaluation.TooSmallError, match=f"too small for the {experiment} experiment"):
        getattr(evaluation, experiment)(community.posts.head(posts))
