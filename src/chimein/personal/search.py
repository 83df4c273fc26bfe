"""The paper's ways to weigh one member's relevant posts, by pattern search on their held-out text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from chimein.kernels import Doubles
from chimein.personal.factors import MOST_BETA, Factors
from chimein.personal.features import similarity
from chimein.personal.fitting import standardised
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.propagation import Graph

_MOST_ALPHA = 4.0
_FINEST_STEP = 1 / 256
_MOST_TRIALS = 1500


class Solution(NamedTuple):
    """The weights that one point of the search gives to a member's posts."""

    own_share: float  # λu
    shares: Doubles  # λd of each relevant post (equation 10).
    alpha: Doubles
    beta: Doubles
    edges: int


def pattern_search(
    loss: Callable[[Doubles], float], start: Doubles, low: Doubles, high: Doubles, trials: int = _MOST_TRIALS
) -> Doubles:
    """Step along each axis in turn, keep what lowers `loss`, and halve the step when nothing does."""
    best, least, step = start, loss(start), 0.25
    heading = np.ones(len(start))
    while step >= _FINEST_STEP and trials > 0:
        before = least
        for axis in range(len(start)):
            for _ in range(2):
                trial = best.copy()
                moved = best[axis] + heading[axis] * step * (high[axis] - low[axis])
                trial[axis] = min(max(moved, low[axis]), high[axis])
                if trial[axis] != best[axis]:
                    trials -= 1
                    if (value := loss(trial)) < least - 1e-6:
                        best, least = trial, value
                        break
                heading[axis] *= -1
        if least == before:
            step /= 2
    return best


class Weighting:
    """One of the paper's weightings (Cosine, PS, LR or FGM). A point is λu, and then its own parameters."""

    def __init__(self, name: str, near: Neighbourhood, factors: Factors) -> None:
        self._name, relevant = name, np.arange(near.own, len(near))
        self._alphas, self._betas = 0, 0
        bounds = [(0.0, 1.0)]
        if name == "cosine":
            self._cosines = similarity(near)[relevant]
        elif name == "ps":
            bounds += [(0.0, 1.0)] * len(relevant)
        else:
            self._features = standardised(factors.describe(near)[relevant])[0]
            self._alphas = len(factors.local)
            bounds += [(-_MOST_ALPHA, _MOST_ALPHA)] * self._alphas
        if name == "fgm":
            self._edges = factors.connect(near, relevant)
            self._graph = Graph(len(relevant), self._edges.first, self._edges.second)
            self._betas = len(factors.pair)
            bounds += [(-MOST_BETA, MOST_BETA)] * self._betas
        self._low, self._high = np.array(bounds).T
        self.start: Doubles = (self._low + self._high) / 2

    def search(self, loss: Callable[[Solution], float]) -> Doubles:
        trials = max(_MOST_TRIALS, 20 * len(self.start))
        return pattern_search(lambda point: loss(self.at(point)), self.start, self._low, self._high, trials)

    def at(self, point: Doubles) -> Solution:
        alpha, beta = point[1 : 1 + self._alphas], point[len(point) - self._betas :]
        if self._name == "cosine":
            weights = self._cosines
        elif self._name == "ps":
            weights = point[1:]
        elif self._name == "lr":
            weights = scipy.special.expit(self._features @ alpha)
        else:
            couplings = self._edges.couplings(beta)
            weights = self._graph.propagate(self._features @ alpha, couplings, warm=True).marginals
        total = weights.sum()
        own_share = float(point[0]) if total > 0 else 1.0
        edges = self._graph.edges if self._name == "fgm" else 0
        return Solution(own_share, weights * ((1 - own_share) / (total or 1)), alpha, beta, edges)
