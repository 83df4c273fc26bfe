"""From one score per question to means, bootstrap intervals and paired tests."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl
from scipy.special import stdtr

from chimein.ids import Ids
from chimein.kernels import Doubles

RESAMPLES = 1000
_BOUNDS = 0.025, 0.975


def compare(
    scores: pl.DataFrame, metrics: Sequence[str], *, by: Sequence[str] = (), against: str, seed: int
) -> pl.DataFrame:
    """One row for each group of `by`, system and metric: its mean, and its difference from `against`.

    `scores` has the columns system, unit and `metrics`, and every system has the same questions in the same
    order. Questions of one unit, such as replies to one conversation, are resampled together.
    """
    if scores.is_empty():
        return pl.DataFrame(schema=[*by, "system", "metric", "value"])
    groups = scores.partition_by(by, maintain_order=True) if by else [scores]
    return pl.concat(
        _compared(group, metrics, against, seed).select(
            *(pl.lit(group[name][0], group[name].dtype).alias(name) for name in by), pl.all()
        )
        for group in groups
    )


def band(values: pl.Expr, starts: Sequence[int]) -> pl.Expr:
    """Counts as ordered labels: `starts` of 0, 1 and 6 give "0", "1–5" and "6+"."""
    ends = [start - 1 for start in starts[1:]]
    labels = [f"{a}–{b}" if b > a else str(a) for a, b in zip(starts, ends, strict=False)]
    labels.append(f"{starts[-1]}+")
    place = pl.sum_horizontal(values > end for end in ends)
    return place.replace_strict(dict(enumerate(labels)), return_dtype=pl.Enum(labels))


def t_test(means: Doubles, errors: Doubles, units: int) -> Doubles:
    """Two-sided p-values that each mean is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num(2 * stdtr(units - 1, -np.abs(means / errors)), nan=1.0))


def _compared(scores: pl.DataFrame, metrics: Sequence[str], against: str, seed: int) -> pl.DataFrame:
    systems = {str(name): rows for (name,), rows in scores.group_by("system", maintain_order=True)}
    units, unit_of = Ids.of(systems[against]["unit"].cast(pl.String))
    values = np.stack([rows.select(metrics).to_numpy() for rows in systems.values()], 1, dtype=np.float64)
    differences = values - values[:, [list(systems).index(against)]]
    # [units, 2 · systems · metrics]: the values, then the differences.
    sums = np.zeros((len(units), 2 * values[0].size))
    np.add.at(sums, unit_of, np.stack([values, differences], 1).reshape(len(values), -1))
    sizes, means = np.bincount(unit_of), sums.sum(axis=0) / len(values)

    rng = np.random.default_rng(seed)
    draws = (
        np.bincount(rng.integers(len(units), size=len(units)), minlength=len(units)) for _ in range(RESAMPLES)
    )
    low, high = np.quantile([draw @ sums / (draw @ sizes) for draw in draws], _BOUNDS, axis=0)
    # With one question in each unit, this is the standard error of the usual paired t-test.
    spread = np.square(sums - np.outer(sizes, means)).sum(axis=0) * len(units) / max(len(units) - 1, 1)
    p_values = t_test(means, np.sqrt(spread) / len(values), len(units))

    own, paired = slice(values[0].size), slice(values[0].size, None)
    return pl.DataFrame(list(product(systems, metrics)), ["system", "metric"], orient="row").with_columns(
        value=means[own],
        low=low[own],
        high=high[own],
        n=pl.lit(len(values), pl.Int64),
        against=pl.lit(against),
        difference=means[paired],
        difference_low=low[paired],
        difference_high=high[paired],
        p_value=p_values[paired],
    )
