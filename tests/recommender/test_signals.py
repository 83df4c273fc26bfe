import numpy as np
import polars as pl
import pytest

from chimein import Community
from chimein.history import History, parse_events, parse_posts
from chimein.recommender import Removals, answers, candidates, examples
from chimein.recommender.scene import QUESTION, Live
from chimein.recommender.signals import SIGNALS, describe
from chimein.recommender.signals.conversation import WINDOW


@pytest.fixture(scope="module")
def live_on(fitted):
    return lambda community: Live(History(community), fitted.words, fitted._state.live.personal, Removals())


def seen(live, question):
    found = candidates.conversations_for(live.scene, question, candidates.Wanted())
    signals = describe(live.scene, question, np.array([0, len(found)]), found)
    return [live.history.conversations[number] for number in found], signals


def just_before(live, row):
    post = live.history.posts[row]
    return np.array([(post["author"], post["time"], post["time"], row)], QUESTION)


def test_training_signals_equal_those_of_a_live_question_at_that_moment(
    community, past, future, live_on, monkeypatch
):
    """The trainer holds every later post and follow; the live side has been given none of them."""
    monkeypatch.setattr(
        examples, "_sampled", lambda replied, *_: (np.arange(len(replied)), np.ones(len(replied)))
    )
    whole = live_on(community)
    live, told = live_on(Community.of(past.posts)), len(past)
    rows = examples.reply_rows(whole.history, len(past))[::40]
    trained = examples.conversation_examples(whole, rows, seed=0)
    assert trained.questions == len(rows) > 15
    for i, row in enumerate(rows):
        post = community.posts.row(row, named=True)
        live.history.observe(parse_posts(future[told - len(past) : row - len(past)]))
        live.history.follows.observe(
            parse_events(follows=community.follows.filter(pl.col("followed_at") < post["created_at"])).follows
        )
        told = row
        question = answers.question_at(
            live.history, live.history.members.find(post["author"]), post["created_at"]
        )
        np.testing.assert_array_equal(
            seen(live, question)[1].values, trained.values[trained.offsets[i] : trained.offsets[i + 1]]
        )


def test_later_posts_never_change_an_earlier_signal(past, future, live_on):
    live = live_on(past)
    questions = [just_before(live, row) for row in range(50, len(past), 97)]
    earlier = [seen(live, question) for question in questions]
    live.history.observe(parse_posts(future))
    for question, (found, signals) in zip(questions, earlier, strict=True):
        assert seen(live, question)[0] == found
        np.testing.assert_array_equal(seen(live, question)[1].values, signals.values)


@pytest.mark.parametrize("row", [700, 1500, 2900])
def test_signals_equal_a_count_in_the_table(past, live_on, row):
    live, asker, posts = live_on(past), past.posts.row(row, named=True), past.posts[:row]
    found, signals = seen(live, just_before(live, row))
    followed = past.follows.filter(follower=asker["author"]).filter(
        pl.col("followed_at") < asker["created_at"]
    )
    for conversation_id, got in zip(found, signals.rows, strict=True):
        thread = posts.filter(conversation_id=conversation_id)
        waits, authors = (
            (asker["created_at"] - thread["created_at"]).dt.total_microseconds() / 1e6,
            thread["author"],
        )
        expected = {
            "size": len(thread),
            "age": waits[0],
            "idle": waits[-1],
            "joined": asker["author"] in authors,
            "started": asker["author"] == authors[0],
            "posts_since_own": authors.reverse().index_of(asker["author"]) or 0,
            "member_posts": (posts["author"] == asker["author"]).sum(),
            "follows_starter": authors[0] in followed["followee"],
        }
        if len(thread) <= WINDOW:
            expected["people"], expected["posts_day"] = authors.n_unique(), (waits < 86400).sum()
            expected["followed_here"] = authors.unique().is_in(followed["followee"].implode()).sum()
        assert {name: got[name] for name in expected} == pytest.approx(
            {k: float(v) for k, v in expected.items()}
        )


def test_every_signal_is_finite_and_says_something(past, live_on):
    live = live_on(past)
    values = examples.conversation_examples(live, examples.reply_rows(live.history, 0)[::10], seed=0).values
    assert np.isfinite(values).all()
    assert [name for name, column in zip(SIGNALS, values.T, strict=True) if np.ptp(column) == 0] == []
