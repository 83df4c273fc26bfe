"""The paper's four ways to smooth a member's base model. Arrays are (terms,), and `counts` are not all 0."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chimein.errors import require
from chimein.kernels import Doubles
from chimein.personal.neighbourhood import Neighbourhood

Base = Callable[[Doubles, Doubles], Doubles]
"""A function from the member's counts and the community's model to the member's base model P[u]."""


def additive(counts: Doubles, community: Doubles, added: float) -> Doubles:
    return (counts + added) / float(counts.sum() + added * len(community))


def absolute(counts: Doubles, community: Doubles, discount: float) -> Doubles:
    taken = np.minimum(counts, discount)
    smoothed: Doubles = (counts - taken + taken.sum() * community) / counts.sum()
    return smoothed


def jelinek_mercer(counts: Doubles, community: Doubles, share: float) -> Doubles:
    return (1 - share) * counts / float(counts.sum()) + share * community


def dirichlet(counts: Doubles, community: Doubles, words: float) -> Doubles:
    return (counts + words * community) / float(counts.sum() + words)


class Smoother(NamedTuple):
    smooth: Callable[[Doubles, Doubles, float], Doubles]
    usual: float
    most: float


SMOOTHERS = {
    "additive": Smoother(additive, 0.1, math.inf),
    "absolute": Smoother(absolute, 0.9, 1.0),
    "jelinek-mercer": Smoother(jelinek_mercer, 0.9, 1.0),
    "dirichlet": Smoother(dirichlet, 1000.0, math.inf),
}


def smoothed_base(near: Neighbourhood, smoother: str | Base, constant: float | None) -> Doubles:
    """The member's own term counts smoothed into P[u], or the community's model if they have none."""
    counts, community = near.base * near.words[: near.own].sum(), near.background.probability
    if not near.own:
        return community
    if isinstance(smoother, str):
        return SMOOTHERS[smoother].smooth(counts, community, constant or SMOOTHERS[smoother].usual)
    base = np.asarray(smoother(counts, community.copy()), np.float64)
    proper = base.shape == counts.shape and base.min() >= 0 and abs(base.sum() - 1) < 1e-6
    require(proper, f"the smoother must give {len(counts):,} probabilities that sum to 1")
    return base
