"""Digests: who is asked about, what a system is shown, and the baselines."""

from itertools import pairwise

import polars as pl
import pytest

from chimein import Recommender, evaluation
from chimein.evaluation.summaries import Popular, Profile, Summary
from chimein.simulate import simulate


class Spy:
    """Notes what it has been shown at each question, and answers with the oldest of what is active."""

    def fit(self, community):
        self.posts, self.follows, self.asked = community.posts.to_dicts(), community.follows.to_dicts(), []

    def observe(self, posts, follows):
        self.posts += posts
        self.follows += follows

    def recommend(self, user, k, *, at, joined, active_since):
        self.asked.append((len(self.posts), len(self.follows), at))
        active = (post["conversation_id"] for post in self.posts if post["created_at"] >= active_since)
        return list(dict.fromkeys(active))[:k]


@pytest.fixture(scope="module")
def forum():
    return simulate(3000).community


@pytest.fixture(scope="module")
def digested(forum):
    spy = Spy()
    return spy, evaluation.digest(forum, systems={"spy": spy})


@pytest.fixture(scope="module")
def issues(forum):
    """By kind and first row: the rows that may be seen, the pool, and the rows in which to join it."""
    log, found = forum.posts["conversation_id"].to_list(), {}
    openings = [row for row in range(2400, 3000) if log.index(log[row]) == row]
    cuts = [*openings[::50], 3000]
    for start, end in pairwise(cuts):
        new, latest = [row for row in openings if start <= row < end], list(dict.fromkeys(log[:start][::-1]))
        found["taste", start] = [*range(start), *new], [log[row] for row in new], range(start, 3000)
        found["ahead", start] = list(range(start)), latest[:100], range(start, end)
    assert len(found) >= 4
    return found


def test_questions_and_slices_equal_a_plain_count(forum, digested, issues):
    log, expected = forum.posts.select("conversation_id", "author").rows(), {}
    conversations, authors = zip(*log, strict=True)
    for (kind, start), (_, pool, later) in issues.items():
        for row in later:
            conversation, author = log[row]
            joins = log.index(log[row]) == row > conversations.index(conversation)
            if joins and conversation in pool and author and author in authors[:start]:
                expected.setdefault((kind, start, author), set()).add(conversation)
    asked = digested[1].details.filter(system="chimein").select("kind", "seen", "unit", "right").rows()
    assert {row[:3]: set(row[3]) for row in asked} == expected
    written = [authors[:start].count(author) for kind, start, author in expected if kind == "taste"]
    assert dict(digested[1].table.select("slice", "n").rows()) == {
        "taste": len(written),
        "taste, newcomers": sum(posts <= 5 for posts in written),
        "taste, others": sum(posts > 5 for posts in written),
        "ahead": len(expected) - len(written),
    }


def test_a_system_is_shown_the_openings_and_none_of_their_replies(forum, digested, issues):
    spy, results = digested
    questions = results.details.filter(system="spy").select("kind", "seen", "top").rows()
    for (kind, start, top), (posts, follows, at) in zip(questions, spy.asked, strict=True):
        rows, pool, _ = issues[kind, start]
        assert sorted(post["post_id"] for post in spy.posts[:posts]) == sorted(forum.posts["post_id"][rows])
        assert follows == (forum.follows["followed_at"] <= forum.posts["created_at"][start - 1]).sum()
        assert at == forum.posts["created_at"][rows[-1]]
        assert set(top) <= set(pool) and len(top) == min(10, len(pool))


def test_one_fit_gives_what_a_fit_for_ahead_alone_would(forum, digested, issues):
    results, recommender = digested[1], Recommender()
    blank = forum.posts.with_columns(pl.lit(None, pl.Int64).alias(name) for name in ("likes", "shares"))
    start = results.details.filter(kind="ahead")["seen"].max()
    follows = forum.follows.sort("followed_at", maintain_order=True)
    before = [follows.filter(pl.col("followed_at") <= blank["created_at"][row - 1]) for row in (2400, start)]
    recommender.fit(type(forum)(blank.head(2400), before[0]))
    recommender.observe(blank[2400:start], before[1])
    rows, filters = results.details.filter(kind="ahead", seen=start), {"allow": issues["ahead", start][1]}
    for user, top in rows.filter(system="chimein").select("user", "top").rows():
        sent = recommender.digest(users=[user], active_since=0, fill=True, **filters)
        assert sent["conversation_id"].to_list() == top
    for user, top in rows.filter(system="feed").select("user", "top").rows():
        assert [one.conversation_id for one in recommender.recommend(user, joined=False, **filters)] == top


def test_planted_interests_show_in_taste(digested):
    rows = digested[1].table.filter(slice="taste", metric="ndcg@10")
    assert rows["system"].to_list() == ["chimein", "feed", "latest", "popular", "tf-idf", "spy"]
    assert rows["difference_low"][0] > 0


def test_reach_counts_those_with_a_digest_without_fill(community):
    class Choosy(Recommender):
        def digest(self, k, *, users, fill, **filters):
            users = [user for user in users if fill or user < "m"]
            return super().digest(k, users=users, fill=True, **filters)

    results = evaluation.digest(community, systems={"chimein": Choosy()})
    users = results.details.filter(system="chimein", kind="taste")["user"]
    assert 0 < results["reach"].filter(slice="taste")["value"][0] == pytest.approx((users < "m").mean())


def test_each_kind_gets_its_own_questions_and_another_system_has_no_feed(forum):
    results = evaluation.digest(forum, systems={"chimein": Spy()}, questions=20)
    assert results.names == ["ranking"] and "feed" not in results.table["system"]
    assert results.table.filter(pl.col("slice").is_in(["taste", "ahead"]))["n"].is_between(11, 20).all()


def test_the_usual_summaries_whatever_the_order_of_arrival(written):
    community = written(
        [
            ("a", "ada", "The kernel panics"),
            ("b", "bo", "The garden and the roses"),
            ("b", "cy", "kernel kernel"),
            ("c", "cy", "Panicking kernels"),
            ("b", "di", "kernel"),
            ("d", "di", "Roses"),
            ("c", "bo", "roses"),
            ("e", "eve", ""),
        ]
    )

    def tops(rule):
        rule.fit(community.subset(pl.int_range(pl.len()) < 3))
        for rows in [3, 5, 7], [4, 6]:
            rule.observe(community.posts[rows].to_dicts(), [])
        return ["".join(top) for top in rule.tops(["ada", "di"], list("abcde"))]

    assert tops(Summary()) == ["ecdb", "eca"]
    assert tops(Popular()) == ["bced", "cea"]
    assert tops(Profile())[0] == "cbde"
