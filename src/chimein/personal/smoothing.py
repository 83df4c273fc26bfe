"""The paper's four ways to smooth a member's base model. Arrays are (terms,), and `counts` are not all 0."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chimein.kernels import Doubles

Base = Callable[[Doubles, Doubles], Doubles]
"""From the member's counts and the community's model, to the member's base model P[u]."""


def additive(counts: Doubles, community: Doubles, added: float) -> Doubles:
    return (counts + added) / float(counts.sum() + added * len(community))


def absolute(counts: Doubles, community: Doubles, discount: float) -> Doubles:
    taken = np.minimum(counts, discount)
    return (counts - taken + taken.sum() * community) / float(counts.sum())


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
