"""Learning a ranker's trees with LightGBM, on the likelihood of the choices that members made."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from chimein import parallel
from chimein.errors import MissingDependencyError
from chimein.kernels import Doubles, Flags, Floats, Longs, kernel
from chimein.progress import track
from chimein.recommender.examples import Examples
from chimein.recommender.forest import Forest
from chimein.recommender.ranker import Ranker
from chimein.recommender.signals import SIGNALS

MIN_QUERIES = 100
"""With fewer, trees learn noise, and the fixed rule is better."""

_ROWS_WORTH_THREADS = 100_000
_PARAMETERS = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "max_depth": 7,
    "min_data_in_leaf": 50,
    "min_sum_hessian_in_leaf": 5,
    "lambda_l2": 30,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    "use_missing": False,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def boost(examples: Examples, rule: Mapping[str, float], seed: int, without: Collection[str] = ()) -> Ranker:
    """A ranker that starts from `rule` and never reads the signals in `without`."""
    fixed = Ranker({name: weight for name, weight in rule.items() if name not in without})
    if examples.queries < MIN_QUERIES:
        return fixed
    lightgbm = _lightgbm()
    examples.values[:, [SIGNALS.index(name) for name in without]] = 0
    threads = parallel.thread_count() if len(examples.values) > _ROWS_WORTH_THREADS else 1
    # A sampled row stands for 1 / chance others. Without this, the trees would learn the sampling.
    start = fixed.scores(examples.values) - np.log(examples.chances)
    parameters = _PARAMETERS | {
        "objective": "none",
        "seed": seed % 2**31,
        "num_threads": threads,
    }
    booster = lightgbm.Booster(
        parameters, lightgbm.Dataset(examples.values, examples.replied, init_score=start, params=parameters)
    )
    for _ in track(range(tree_count(examples.queries)), "Training the ranker"):
        booster.update(fobj=lambda scores, _: gradients(scores, examples.replied, examples.offsets)[:2])
    return Ranker(fixed.rule, Forest.of(booster.dump_model()["tree_info"]))


def tree_count(queries: int) -> int:
    return min(round(1.5 * math.sqrt(queries)), 200)


@kernel
def gradients(scores: Doubles, replied: Flags, offsets: Longs) -> tuple[Floats, Floats, float]:
    """Two derivatives of each query's softmax cross-entropy against its right answers, and its sum."""
    loss = 0.0
    first, second = np.empty(len(scores), np.float32), np.empty(len(scores), np.float32)
    for query in range(len(offsets) - 1):
        top, total, answers = -math.inf, 0.0, 0
        for row in range(offsets[query], offsets[query + 1]):
            top, answers = max(top, scores[row]), answers + replied[row]
        for row in range(offsets[query], offsets[query + 1]):
            first[row] = math.exp(scores[row] - top)
            total += first[row]
        for row in range(offsets[query], offsets[query + 1]):
            chance = first[row] / total
            first[row], second[row] = chance - replied[row] / answers, chance * (1 - chance) + 1e-6
            loss -= replied[row] * (scores[row] - top) / answers
        loss += math.log(total)
    return first, second, loss


def _lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise MissingDependencyError(
            "LightGBM needs the system's OpenMP library: run `apt install libgomp1` or `brew install libomp`"
        ) from error
    return lightgbm
