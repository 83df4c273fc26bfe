"""Metrics against trec_eval, and intervals and tests against SciPy."""

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from chimein.evaluation import metrics
from chimein.evaluation.statistics import band, compare


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=25), st.integers(0, 3))
@example([(1, False), (1, False)], 0)
@example([(1, False), (1, True), (1, False)], 0)
def test_metrics_equal_trec_eval_with_ties_and_without_positives(pool, missed):
    ids = [f"c{99 - place}" for place in range(len(pool))]  # trec_eval breaks ties by falling id.
    scores, right = np.array([score for score, _ in pool], float), np.array([flag for _, flag in pool])
    truth = dict(zip(ids, map(int, right), strict=True)) | {f"missed{n}": 1 for n in range(missed)}
    evaluator = pytrec_eval.RelevanceEvaluator(
        {"q": truth}, {"map", "P.1", "ndcg_cut.5", "recall.10", "recip_rank"}
    )
    expected = evaluator.evaluate({"q": dict(zip(ids, scores.tolist(), strict=True))})["q"]

    ranks, relevant = metrics.ranks_of(scores, right), sum(truth.values())
    assert expected == pytest.approx(
        {
            "map": metrics.average_precision(ranks, relevant),
            "P_1": metrics.precision(ranks, 1),
            "ndcg_cut_5": metrics.ndcg(ranks, relevant, 5),
            "recall_10": metrics.recall(ranks, relevant, 10),
            "recip_rank": metrics.reciprocal_rank(ranks),
        }
    )


def paired(copies=1):
    rng = np.random.default_rng(0)
    old = rng.normal(size=300)
    new = old + rng.normal(0.1, 1, 300)
    scores = pl.concat(
        pl.DataFrame({"system": name, "unit": np.arange(300).repeat(copies), "gain": values.repeat(copies)})
        for name, values in (("old", old), ("new", new))
    )
    return old, new, compare(scores, ["gain"], against="old", seed=0).row(1, named=True)


def test_a_comparison_is_a_paired_t_test_with_the_matching_interval():
    old, new, row = paired()
    test = stats.ttest_rel(new, old)
    assert (row["value"], row["p_value"]) == pytest.approx((new.mean(), test.pvalue))
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(
        test.confidence_interval(), abs=0.02
    )
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_1samp(new, 0).confidence_interval(), abs=0.02
    )


def test_repeating_a_units_question_adds_no_certainty():
    assert paired(copies=9)[2] == pytest.approx(paired()[2] | {"n": 2700})


def test_bands():
    bands = pl.select(band(pl.lit(pl.Series([0, 1, 5, 6, 99])), (0, 1, 6))).to_series()
    assert bands.to_list() == ["0", "1–5", "1–5", "6+", "6+"]
