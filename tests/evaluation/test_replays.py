"""The replay and invitations: what a system is shown, and how it is scored."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from chimein import Community, evaluation
from chimein.errors import InputError
from chimein.evaluation.orderings import FrequentRepliers, Hot, Inbox, Latest, Newest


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


def test_invitations_are_asked_for_after_the_opening_post_alone(community):
    spy = Spy()
    table = evaluation.audience(community, systems={"spy": spy}).table
    assert set(spy.asked) == {1}
    recall = dict(table.filter(metric="recall@10").select("system", "value").rows())
    assert recall["spy"] == 0 < min(recall["chimein"], recall["frequent repliers"])


def test_beyond_strikes_the_regulars_from_both_lists(written):
    regulars, others = [f"r{n}" for n in range(10)], [f"o{n}" for n in range(9)]
    log = [(f"c{n}", author) for n in range(80) for author in ("starter", *regulars)]
    for n in range(40):  # Each has a regular, and every other one has two strangers too.
        log += [(f"new{n}", author) for author in ("starter", "r0", f"a{n}", f"b{n}")[: 4 if n % 2 else 2]]
    log += [("c0", "r0")] * 100

    class Knowing(Spy):
        """After the regulars, it names one stranger tenth and the other not at all."""

        def audience(self, conversation_id, k):
            return [*regulars, *others, conversation_id.replace("new", "a")][:k]

    results = evaluation.audience(written(log), systems={"chimein": Knowing()})
    assert results["beyond"].select("system", "value", "n").rows() == [
        ("chimein", 0.5, 20),
        ("frequent repliers", 0.0, 20),
    ]
    assert results.table.row(0, named=True)["value"] == pytest.approx((1 + 1 / 3) / 2)


def test_hot_weighs_the_rate_of_replies_and_the_members_own_part():
    now, hot = datetime(2024, 1, 1, tzinfo=UTC), Hot()

    def top(*log):
        for ago, conversation, author, parent in log:
            post = {"post_id": conversation + author, "conversation_id": conversation, "parent_id": parent}
            hot.observe([post | {"author": author, "created_at": now - timedelta(seconds=ago)}], [])
        return "".join(hot.recommend("ada", 9, at=now, joined=True, active_since=None))

    # A post counts 1 / (its age + 60 s). In thousandths: a has 0.2 · e⁴ = 10.9, and j has 1 · e² = 7.4.
    assert top((9940, "a", "ada", None), (9940, "a", "bo", "aada")) == "a"
    assert top((1940, "j", "ada", None), (1940, "j", "bo", None)) == "aj"
    # Only five of b's nine posts count, for 8.3. f has 10.
    assert top(*[(540, "b", "cy", None)] * 9, (40, "f", "di", None)) == "afbj"
    # Once she has posted again, the answer is old: 4.2 · e² = 31, which is below g's 33.
    assert (
        top(*[(440, "a", author, None) for author in ("ada", "cy")], *[(0, "g", "di", None)] * 2) == "gafbj"
    )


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


@pytest.mark.parametrize(
    "experiment", ["replay", "digest", "audience", "ablation", "taste-ablation", "zeng", "huang"]
)
@pytest.mark.parametrize("posts", [1, 30])
def test_a_small_community_is_told_so(community, experiment, posts):
    with pytest.raises(evaluation.TooSmallError, match=f"too small for the {experiment} experiment"):
        getattr(evaluation, experiment.replace("-", "_"))(community.posts.head(posts))
