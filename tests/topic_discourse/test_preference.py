from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from chimein.topic_discourse import ranking
from chimein.topic_discourse.preference import Interactions, Objective, Preferences
from chimein.topic_discourse.solvers import block_step, lbfgs_step

MEMBERS, CONVERSATIONS, TOPICS, MODES = 14, 9, 3, 2


def pairs_of(matrix):
    return Interactions.of(*np.nonzero(matrix), len(matrix))


def problem(seed, topics=TOPICS):
    rng = np.random.default_rng(seed)
    joined = rng.random((MEMBERS, CONVERSATIONS)) < 0.25
    counts = [
        rng.poisson(1, shape).astype(np.float32) for shape in [(CONVERSATIONS, topics), (MEMBERS, MODES)]
    ]
    preferences = Preferences.random(MEMBERS, CONVERSATIONS, topics, MODES, 0.3, seed)
    preferences.members.factors *= 10
    preferences.conversations.factors *= 10
    preferences.offset, preferences.members.peakiness, preferences.conversations.peakiness = 0.2, 1.5, 2.5
    return joined, Objective(pairs_of(joined), pairs_of(joined.T), 7.0, 0.8, 0.6, *counts), preferences


def flat(preferences):
    members, conversations = preferences.members, preferences.conversations
    scalars = [members.peakiness, conversations.peakiness, preferences.offset]
    return np.concatenate([members.factors.ravel(), conversations.factors.ravel(), scalars])


def dense_value(point, joined, objective, topics=TOPICS, weight=0.3):
    """Equations 1 to 7, as they are printed."""
    u, c = np.split(point[:-3].reshape(MEMBERS + CONVERSATIONS, -1), [MEMBERS])
    kappa_d, kappa_t, a = point[-3:]
    gamma, delta = slice(topics), slice(topics, -1)
    p = (
        weight * u[:, gamma] @ c[:, gamma].T
        + (1 - weight) * u[:, delta] @ c[:, delta].T
        + u[:, -1:]
        + c[:, -1]
        + a
    )
    loss = (np.where(joined, objective.confidence, 1) * (p - joined) ** 2).sum()
    likelihood = (objective.topic_counts * log_softmax(kappa_t * c[:, gamma], axis=1)).sum()
    likelihood += (objective.mode_counts * log_softmax(kappa_d * u[:, delta], axis=1)).sum()
    return loss - objective.text_weight * likelihood + objective.ridge * (point[:-1] ** 2).sum()


@pytest.mark.parametrize(("seed", "topics"), [(0, 3), (1, 1), (2, 20)])
def test_value_and_gradient_equal_the_dense_ones(seed, topics):
    joined, objective, preferences = problem(seed, topics)
    value, gradient = objective.value_and_gradient(preferences)
    point = flat(preferences)
    differences = [
        (
            dense_value(point + h, joined, objective, topics)
            - dense_value(point - h, joined, objective, topics)
        )
        / 2e-5
        for h in 1e-5 * np.eye(len(point))
    ]
    assert value == pytest.approx(dense_value(point, joined, objective, topics), rel=1e-6)
    np.testing.assert_allclose(flat(gradient), differences, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("linked", "topics"), [(True, 3), (True, 20), (False, 3)])
def test_blocks_descend_to_where_lbfgs_stops(linked, topics):
    _, objective, preferences = problem(3, topics)
    if not linked:
        objective = replace(objective, topic_counts=None, mode_counts=None)
    values = [objective.value(preferences)]
    for _ in range(300):
        block_step(objective, preferences)
        values.append(objective.value(preferences))
    assert np.diff(values).max() < 1e-4
    assert np.abs(flat(objective.value_and_gradient(preferences)[1])).max() < 0.05
    polished = deepcopy(preferences)
    lbfgs_step(objective, polished, steps=100)
    assert objective.value(polished) == pytest.approx(values[-1], rel=1e-3)


def test_both_solvers_reach_a_like_value_from_one_start():
    _, objective, by_blocks = problem(4)
    by_lbfgs = deepcopy(by_blocks)
    for _ in range(100):
        block_step(objective, by_blocks)
    lbfgs_step(objective, by_lbfgs, steps=300)
    assert objective.value(by_blocks) == pytest.approx(objective.value(by_lbfgs), rel=0.02)


@pytest.mark.parametrize(("conversations", "k"), [(5, 5), (700, 1), (1300, 10)])
def test_top_equals_a_full_sort(conversations, k):
    rng = np.random.default_rng(0)
    x, y = (rng.standard_normal((rows, 7), np.float32) for rows in (300, conversations))
    excluded = rng.random((300, conversations)) < 0.3
    found, scores = ranking.top(x, ranking.Catalogue(y), k, pairs_of(excluded))
    dense = np.where(excluded, -np.inf, x @ y.T)
    best = np.argsort(-dense, axis=1)[:, :k]
    expected = np.take_along_axis(dense, best, axis=1)
    np.testing.assert_array_equal(found, np.where(np.isinf(expected), -1, best))
    np.testing.assert_allclose(scores, expected, atol=1e-5)
