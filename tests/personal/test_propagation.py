import itertools

import numpy as np
import pytest

from chimein.personal.propagation import Graph


def enumerated(fields, first, second, couplings):
    states = np.array(list(itertools.product([0, 1], repeat=len(fields))))
    weights = np.exp(states @ fields + (states[:, first] == states[:, second]) @ couplings)
    return weights @ states / weights.sum()


def loopy(rng, variables, density):
    return np.nonzero(np.triu(rng.random((variables, variables)) < density, 1))


@pytest.mark.parametrize("seed", range(10))
def test_marginals_are_exact_on_trees(seed):
    rng = np.random.default_rng(seed)
    first = np.arange(1, 10)
    second, fields, couplings = rng.integers(0, first), rng.normal(0, 2, 10), rng.normal(0, 2, 9)
    beliefs = Graph(10, first, second).propagate(fields, couplings)
    assert beliefs.converged
    assert beliefs.marginals == pytest.approx(enumerated(fields, first, second, couplings), abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_marginals_are_close_on_loopy_graphs(seed):
    rng = np.random.default_rng(seed)
    first, second = loopy(rng, 10, 0.5)
    fields, couplings = rng.normal(0, 1, 10), rng.uniform(0, 0.5, len(first))
    exact = enumerated(fields, first, second, couplings)
    assert Graph(10, first, second).propagate(fields, couplings).marginals == pytest.approx(exact, abs=0.015)
    assert np.abs(1 / (1 + np.exp(-fields)) - exact).max() > 0.03  # The edges matter.


def test_a_warm_start_gives_what_a_cold_one_does():
    rng = np.random.default_rng(0)
    first, second = loopy(rng, 250, 0.11)
    degree = np.bincount(np.concatenate([first, second]))
    couplings = 1.9 / np.maximum(degree[first], degree[second])
    graph, fields = Graph(250, first, second), rng.normal(0, 0.1, 250)
    cold = graph.propagate(fields, couplings).marginals
    for push in (-9.0, 9.0):
        graph.propagate(fields + push, couplings)
        assert graph.propagate(fields, couplings, warm=True).marginals == pytest.approx(cold, abs=1e-5)


def test_a_frustrated_graph_is_reported_and_stays_finite():
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(30, 1)
    beliefs = Graph(30, first, second).propagate(rng.normal(0, 0.1, 30), rng.choice([-1.0, 1.0], len(first)))
    assert not beliefs.converged
    assert np.isfinite(beliefs.marginals).all()
