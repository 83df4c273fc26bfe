"""A step of training against a numerical gradient, and what a whole training depends on."""

import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp

import chimein
from chimein import Community, Recommender, parallel
from chimein.index import IndexWriter
from chimein.kernels import uniform
from chimein.kernels.simd import pad
from chimein.vectors import DIMENSIONS, TERM, Trainer, training
from chimein.vectors.terms import WeightedTerms
from tests.planted import planted

WORDS, POSTS, TERMS = 7, 8, 9


def learned(community, seed=0, count=None):
    index = IndexWriter.of(community).index
    return Trainer(index, seed).learn(index.shown[:count]).model


def test_a_step_is_adagrad_on_the_numerical_gradient():
    rng, seed = np.random.default_rng(0), 5
    items = np.zeros(POSTS * TERMS, TERM)
    items["weight"] = rng.uniform(0.2, 1, len(items))
    # The last word of the table is in no post, and one past it stands for those that a model lacks.
    words = rng.choice([*range(WORDS - 1), WORDS], len(items)).astype(np.int32)
    terms = WeightedTerms(items, words, np.arange(POSTS + 1) * TERMS)
    conversations, posts = np.array([0, 1, 2, 1]), np.array([0, 2, 4, 3, 1, 3, 4, 2])
    mixture = np.zeros((len(posts), WORDS + 1))
    for place, post in enumerate(posts):
        for item in range(post * TERMS, (post + 1) * TERMS):
            kept = uniform(seed, place << 40 | item) >= training.DROPPED
            mixture[place, words[item]] += kept * items["weight"][item]
    rivals = (conversations[:, None] != conversations) | np.eye(len(conversations), dtype=bool)

    def loss(vectors):
        sums = mixture[:, :WORDS] @ vectors
        left, right = np.split(sums / np.linalg.norm(sums, axis=1, keepdims=True), 2)
        logits = np.where(rivals, training.SHARPNESS * left @ right.T, -np.inf)
        return logsumexp(logits, 0).sum() + logsumexp(logits, 1).sum() - 2 * logits.trace()

    start, squares = pad(rng.normal(0, 0.1, (WORDS, DIMENSIONS))), rng.uniform(1, 2, WORDS).astype("f4")
    nudges = 1e-5 * np.eye(start.size).reshape(-1, *start.shape)
    gradient = np.reshape([loss(start + one) - loss(start - one) for one in nudges], start.shape) / 2e-5
    gradient /= training.SHARPNESS  # The rate takes in this constant.
    table = training._Table(pad(start), np.zeros_like(start), squares.copy(), np.zeros(WORDS, bool))
    training._step(table, terms, conversations, posts, seed)

    summed = squares + (gradient**2).sum(axis=1)
    np.testing.assert_allclose(table.squares, summed, rtol=1e-4)
    step = -training.RATE * gradient / np.sqrt(summed)[:, None]
    np.testing.assert_allclose(table.vectors - start, step, atol=1e-5)
    assert np.abs(step).max() > 1e-3 and not table.gradients.any() and not table.touched.any()


def test_a_pair_is_two_posts_of_one_conversation():
    starts = np.array([0, 1, 3, 8])
    conversations, posts = training._drawn(starts, 2000, np.random.default_rng(0))
    np.testing.assert_array_equal(starts.searchsorted(posts, "right") - 1, np.tile(conversations, 2))
    one, other = np.split(posts, 2)
    np.testing.assert_array_equal(one == other, conversations == 0)
    assert set(one) == set(other) == set(range(8))


@pytest.mark.parametrize("most", [10_000, 300])
def test_a_long_history_is_sampled_by_whole_conversations(monkeypatch, most):
    monkeypatch.setattr(training, "MOST_POSTS", most)
    rng = np.random.default_rng(0)
    conversations = rng.integers(200, size=1000, dtype=np.int32)
    rows, starts = training._by_conversation(conversations, np.arange(1000, dtype=np.int32), rng)
    for thread in np.split(rows, starts[1:-1]):
        np.testing.assert_array_equal(thread, np.flatnonzero(conversations == conversations[thread[0]]))
    assert len(rows) == pytest.approx(min(most, 1000), rel=0.3) and 999 in rows
    assert (np.diff(rows[starts[:-1]]) > 0).all()


def test_words_that_only_threads_join_come_together():
    """No post has both words of a pair."""
    pairs = [(f"ask{letter}", f"tell{letter}") for letter in "bcdfghjk"]
    model = learned(
        chimein.read(
            [
                {
                    "post_id": f"{n}.{i}",
                    "conversation_id": n,
                    "author": i,
                    "created_at": 1e9 + n,
                    "text": word,
                }
                for n, pair in enumerate(pairs * 100)
                for i, word in enumerate(pair)
            ]
        )
    )
    asked, told = (model.encode(list(words)).vectors.astype(int) for words in zip(*pairs, strict=True))
    assert (asked @ told.T).argmax(axis=1).tolist() == list(range(len(pairs)))


def test_a_seed_gives_one_result_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("chimein.recommender.post_vectors._SHARD_POSTS", 100)

    def fit(threads, seed):
        with parallel.threads(threads):
            snapshot = Recommender(topics=6, seed=seed).fit(planted()).editor.snapshot
        fitted = snapshot.fitted
        arrays = fitted.word_vectors.directions, snapshot.vectors.vectors.array, fitted.draw
        return [array.tobytes() for array in arrays], fitted.interest_ranker.rule

    assert fit(1, seed=0) == fit(3, seed=0) != fit(1, seed=1)


def test_a_model_of_the_first_posts_owes_nothing_to_later_ones():
    later = pl.int_range(pl.len()) >= 600
    other = planted().posts.with_columns(text=pl.when(later).then(pl.col("text").reverse()).otherwise("text"))
    np.testing.assert_equal(
        learned(Community.of(other), count=600).to_contents(), learned(planted(), count=600).to_contents()
    )


@pytest.mark.parametrize("texts", [[], [""], ["comet"], ["comet orbit"] * 3])
def test_next_to_no_posts_give_a_model_that_matches_equal_words(texts):
    posts = [{"post_id": n, "author": "ada", "created_at": 1e9, "text": text} for n, text in enumerate(texts)]
    model = learned(chimein.read(posts) if posts else Community.of(pl.DataFrame()))
    comet, both, rye = model.encode(["comet", "comet orbit", "rye"]).vectors.astype(int)
    assert comet @ both > comet @ rye
