"""Worked examples. Ada's neighbourhood is her one post, and then posts 1 to 4."""

import numpy as np
import pytest
from pytest import approx

from chimein import PersonalLanguageModel
from chimein.personal.background import Background
from chimein.personal.factors import EDGES_PER_POST, Factors
from chimein.personal.features import LOCAL_FEATURES, PAIR_FEATURES, PAPERS_FEATURES

POSTS = [
    ("ada", "keel keel jib", {"conversation_id": "c"}),
    ("bo", "keel oven", {"conversation_id": "c", "shares": 3}),
    ("bo", "oven oven oven yeast @ada"),
    ("cy", "jib oven"),
    ("di", "keel jib"),
]
FOLLOWS = [
    ("ada", "bo"),
    ("ada", "cy"),
    ("bo", "cy"),
    ("bo", "ada"),
    ("cy", "ada"),
    ("di", "ada"),
    ("di", "bo"),
]


def neighbourhood(model, user, posts=None):
    seen = []
    spy = model.variant(
        weighting="lr", features={"spy": lambda near: seen.append(near) or np.zeros(len(near))}
    )
    spy.member(user, held_out=[], posts=posts)
    return seen[0]


@pytest.fixture
def near(build):
    model = PersonalLanguageModel(weighting="base", words="content").fit(build(POSTS, FOLLOWS))
    assert model.vocabulary == ["oven", "keel", "jib", "yeast"]
    return neighbourhood(model, "ada", ["p1", "p2", "p3", "p4"])


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "sim": [2 / 10**0.5, 0, 1 / 10**0.5, 3 / 10**0.5],
        "oov": [1 / 2, 3 / 4, 1 / 2, 0],  # Only "oven" is used five times.
        "pop": np.log1p([3, 0, 0, 0]),
        "cmf": np.log1p([1, 1, 0, 1]),
        "af": np.log1p([2, 2, 1, 2]),
        "followers": np.log1p([2, 2, 2, 0]),
        "common_followers": [1 / 6**0.5, 1 / 6**0.5, 1 / 6**0.5, 0],
        "friend": [1, 1, 1, 0],
        "follower": [1, 1, 1, 1],
        "length": np.log([2, 4, 2, 2]),
        "time_apart": np.log1p(np.array([1, 2, 3, 4]) / 24),
        "same_conversation": [1, 0, 0, 0],
        "mention": [0, 1, 0, 0],
    }.items(),
)
def test_local_feature(near, name, expected):
    assert (PAPERS_FEATURES | LOCAL_FEATURES)[name](near)[1:].astype(float) == approx(expected)


def test_kindred_author_counts_only_specific_terms(near):
    near.background = Background(near.background.counts, np.array([1.0, 2.0, 0.0, 1.0]))
    keel = np.log1p(2 * np.log1p(1 / (1000 * 4 / 13)))
    assert LOCAL_FEATURES["kindred_author"](near)[1:] == approx([keel, keel, 0, keel])


def test_pair_features(near):
    posts, cosines = np.arange(1, 5), np.full((4, 4), 0.5)
    strangers = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]  # Only cy and di.
    assert PAIR_FEATURES["rel"](near, posts, cosines) == approx(0.5 * (1 - np.array(strangers)))
    category = np.array(["oven", "oven", "oven", "keel"])
    assert PAIR_FEATURES["cat"](near, posts, cosines) == approx(0.5 * (category == category[:, None]))


def test_a_term_of_one_clan_is_specific_and_small_talk_is_not(model):
    specificity = dict(
        zip(model.vocabulary, neighbourhood(model, "newcomer").background.specificity, strict=True)
    )
    assert specificity["keel"] > 0.8 and specificity["weather"] < 0.05


def test_edges_are_few_and_weak_enough_for_one_fixed_point(model):
    near = neighbourhood(model, "sail0")
    edges = Factors({}, PAIR_FEATURES).connect(near, np.arange(near.own, len(near)))
    assert len(near) < len(edges.first) <= EDGES_PER_POST * len(near)
    pull = np.bincount(np.concatenate([edges.first, edges.second]), np.tile(edges.features.sum(axis=1), 2))
    assert pull.max() <= 1 + 1e-9
