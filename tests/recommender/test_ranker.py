import lightgbm
import numpy as np
import pytest
from scipy.special import log_softmax

from chimein.recommender import boosting, forest
from chimein.recommender.examples import Examples
from chimein.recommender.forest import Forest
from chimein.recommender.ranker import Ranker
from chimein.recommender.signals import SIGNALS


@pytest.fixture(scope="module")
def booster_and_values():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 6)).astype(np.float32)
    values[:, 1] = rng.integers(0, 3, len(values))
    target = values[:, 0] * values[:, 1] + np.sin(3 * values[:, 2])
    settings = {"verbosity": -1, "use_missing": False, "num_threads": 1, "boost_from_average": False}
    return lightgbm.train(settings, lightgbm.Dataset(values, target), 30), values


def test_scores_equal_lightgbms_also_right_at_a_threshold(booster_and_values):
    booster, values = booster_and_values
    trees = booster.dump_model()["tree_info"]
    edges = values[: len(trees)].copy()
    for row, tree in zip(edges, trees, strict=True):
        row[tree["tree_structure"]["split_feature"]] = tree["tree_structure"]["threshold"]
    for rows in values, edges:
        np.testing.assert_allclose(forest.scores(Forest.of(trees), rows), booster.predict(rows), atol=1e-5)


def test_contributions_add_up_and_agree_with_lightgbms(booster_and_values):
    booster, values = booster_and_values
    ours = forest.contributions(Forest.of(booster.dump_model()["tree_info"]), values)
    shapley = booster.predict(values, pred_contrib=True)
    np.testing.assert_allclose(ours.sum(axis=1), shapley[:, :-1].sum(axis=1), atol=1e-3)
    for signal in range(3):
        assert np.corrcoef(ours[:, signal], shapley[:, signal])[0, 1] > 0.8


def test_gradients_equal_finite_differences():
    scores, offsets = np.random.default_rng(0).normal(size=7), np.array([0, 3, 7])
    replied = np.array([0, 1, 0, 1, 0, 0, 1], bool)

    def loss(scores):
        return -sum(log_softmax(scores[part])[replied[part]].mean() for part in (slice(0, 3), slice(3, 7)))

    first, second, total = boosting.gradients(scores, replied, offsets)
    assert total == pytest.approx(loss(scores))
    for row, nudge in enumerate(1e-3 * np.eye(7)):
        up, down = loss(scores + nudge), loss(scores - nudge)
        assert first[row] == pytest.approx((up - down) / 2e-3, abs=1e-4)
        assert second[row] == pytest.approx((up - 2 * loss(scores) + down) / 1e-6, abs=1e-4)


def test_boosting_recovers_planted_odds_from_unevenly_sampled_rows():
    rng, hot = np.random.default_rng(0), np.arange(20) < 10
    replied = np.arange(20) == rng.choice(20, (3000, 1), p=np.where(hot, 3, 1) / 40)
    chances = np.broadcast_to(np.where(hot, 0.9, 0.2), replied.shape)
    kept = replied | (rng.random(replied.shape) < chances)
    values = np.zeros((kept.sum(), len(SIGNALS)), np.float32)
    values[:, 0] = np.broadcast_to(hot, kept.shape)[kept]
    examples = Examples(values, replied[kept], chances[kept], np.cumsum([0, *kept.sum(axis=1)]))
    scores = boosting.boost(examples, {SIGNALS[1]: 1.0}, seed=0).scores(values)
    assert np.exp(scores[values[:, 0] == 1][0] - scores[values[:, 0] == 0][0]) == pytest.approx(3, rel=0.15)


def test_a_saved_ranker_finds_its_signals_by_name(fitted):
    ranker = fitted.editor.snapshot.fitted.conversation_ranker
    nodes = ranker.trees.nodes.copy()
    nodes["signal"] = len(SIGNALS) - 1 - nodes["signal"]
    saved = ranker.to_contents() | {
        "signals": SIGNALS[::-1],
        "trees": ranker.trees._replace(nodes=nodes)._asdict(),
    }
    values = np.random.default_rng(0).exponential(100, (50, len(SIGNALS))).astype(np.float32)
    np.testing.assert_array_equal(Ranker.from_contents(saved).scores(values), ranker.scores(values))
