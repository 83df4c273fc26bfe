import numpy as np
import polars as pl
import pytest

from chimein import Community
from chimein.events.parsing import parse_events
from chimein.index import IndexWriter
from chimein.recommender import candidates, examples
from chimein.recommender.editor import Editor
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.queries import query_at
from chimein.recommender.signals import SIGNALS, describe
from chimein.recommender.signals.conversation import WINDOW
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.view import QUERY
from chimein.recommender.visibility import Criteria


@pytest.fixture(scope="module")
def editor_of(fitted):
    def editor_of(community):
        writer = IndexWriter.of(community)
        return Editor(writer, Snapshot.of(writer.index, fitted.editor.snapshot.fitted, Exclusions()))

    return editor_of


def seen(editor, query):
    snapshot = editor.snapshot
    found = candidates.conversations_for(snapshot.view, query, Criteria())
    signals = describe(snapshot.view, query, np.array([0, len(found)]), found)
    return [snapshot.index.conversations[number] for number in found], signals


def just_before(editor, row):
    post = editor.snapshot.index.posts[row]
    return np.array([(post["author"], post["time"], post["time"], post["order"])], QUERY)


def test_training_signals_equal_those_of_a_live_question_at_that_moment(
    community, past, future, editor_of, monkeypatch
):
    """The trainer holds every later post and follow; the live side has been given none of them."""
    monkeypatch.setattr(
        examples, "_sampled", lambda replied, *_: (np.arange(len(replied)), np.ones(len(replied)))
    )
    whole = editor_of(community).snapshot
    editor, told = editor_of(Community.of(past.posts)), len(past)
    rows = examples.reply_rows(whole.index, len(past))[::40]
    trained = examples.conversation_examples(whole, rows, seed=0)
    assert trained.queries == len(rows) > 15
    for i, row in enumerate(rows):
        post = community.posts.row(row, named=True)
        follows = community.follows.filter(pl.col("followed_at") < post["created_at"])
        editor.observe(parse_events(future[told - len(past) : row - len(past)], follows))
        told, index = row, editor.snapshot.index
        query = query_at(index, index.members.find(post["author"]), post["created_at"])
        np.testing.assert_array_equal(
            seen(editor, query)[1].values, trained.values[trained.offsets[i] : trained.offsets[i + 1]]
        )


def test_later_posts_never_change_an_earlier_signal(past, future, editor_of):
    editor = editor_of(past)
    queries = [just_before(editor, row) for row in range(50, len(past), 97)]
    earlier = [seen(editor, query) for query in queries]
    editor.observe(parse_events(future))
    for query, (found, signals) in zip(queries, earlier, strict=True):
        assert seen(editor, query)[0] == found
        np.testing.assert_array_equal(seen(editor, query)[1].values, signals.values)


@pytest.mark.parametrize("row", [700, 1500, 2900])
def test_signals_equal_a_count_in_the_table(past, editor_of, row):
    editor, asker, posts = editor_of(past), past.posts.row(row, named=True), past.posts[:row]
    found, signals = seen(editor, just_before(editor, row))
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


def test_every_signal_is_finite_and_says_something(past, editor_of):
    editor = editor_of(past)
    values = examples.conversation_examples(
        editor.snapshot, examples.reply_rows(editor.snapshot.index, 0)[::10], seed=0
    ).values
    assert np.isfinite(values).all()
    silent = [name for name, column in zip(SIGNALS, values.T, strict=True) if np.ptp(column) == 0]
    assert silent == ["encoder_lift"]  # It needs a pretrained encoder.
