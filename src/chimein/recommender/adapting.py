"""Moving a fixed rule's weights toward a community's own labels, as far as its later labels agree."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.kernels import Doubles, Floats
from chimein.recommender.boosting import gradients
from chimein.recommender.examples import Examples
from chimein.recommender.ranker import Ranker
from chimein.recommender.signals import SIGNALS

MIN_QUERIES = 60
STRENGTHS = 1000.0, 200.0, 40.0
"""How many queries' worth the fixed rule may count for, if not for everything."""
HELD_OUT = 1 / 3


class Choices(NamedTuple):
    """Examples as a rule reads them."""

    features: Floats
    examples: Examples

    @classmethod
    def of(cls, examples: Examples, names: Sequence[str]) -> "Choices":
        return cls(np.arcsinh(examples.values[:, [SIGNALS.index(name) for name in names]]), examples)

    def between(self, start: int, stop: int) -> "Choices":
        offsets = self.examples.offsets
        return Choices(self.features[offsets[start] : offsets[stop]], self.examples.between(start, stop))

    def loss(self, weights: Doubles) -> tuple[float, Doubles]:
        """The queries' softmax cross-entropy, and its gradient."""
        _, replied, chances, offsets = self.examples
        scores = np.asarray(self.features @ weights.astype(np.float32) - np.log(chances), np.float64)
        errors, _, loss = gradients(scores, replied, offsets)
        return loss, np.asarray(errors @ self.features, np.float64)

    @property
    def spreads(self) -> Doubles:
        """Each feature's standard deviation within a query."""
        offsets = self.examples.offsets
        sizes = np.diff(offsets)
        means = np.add.reduceat(self.features, offsets[:-1]) / sizes[:, None]
        return np.asarray((self.features - means.repeat(sizes, axis=0)).std(axis=0))


def adapt(examples: Examples, rule: Mapping[str, float], without: Collection[str] = ()) -> Ranker:
    """`examples` are oldest first. No weight changes its sign, so that reasons stay true."""
    kept = {name: weight for name, weight in rule.items() if name not in without}
    if examples.queries < MIN_QUERIES or not kept:
        return Ranker(kept)
    choices, prior = Choices.of(examples, list(kept)), np.array(list(kept.values()))
    cut = round(examples.queries * (1 - HELD_OUT))
    earlier, later = choices.between(0, cut), choices.between(cut, examples.queries)
    with parallel.plain_blas():
        losses = [later.loss(weights_for(earlier, prior, strength))[0] for strength in STRENGTHS]
        if min(losses) >= later.loss(prior)[0]:
            return Ranker(kept)
        weights = weights_for(choices, prior, STRENGTHS[int(np.argmin(losses))])
    return Ranker(dict(zip(kept, weights.round(4).tolist(), strict=True)))


def weights_for(choices: Choices, prior: Doubles, strength: float) -> Doubles:
    """The likeliest weights with the signs of `prior`, under a ridge toward it."""
    from scipy.optimize import minimize

    scales = np.maximum(choices.spreads, 0.05)

    def objective(moves: Doubles) -> tuple[float, Doubles]:
        loss, gradient = choices.loss(prior + moves / scales)
        return loss + strength / 2 * float(moves @ moves), gradient / scales + strength * moves

    bounds = [(-zero, None) if zero >= 0 else (None, -zero) for zero in prior * scales]
    found = minimize(objective, 0 * prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return np.asarray(prior + found.x / scales)
