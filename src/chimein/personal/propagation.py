"""Loopy belief propagation over binary variables whose edges reward agreement (equation 9)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein.kernels import Doubles, Longs, vector_kernel

TOLERANCE = 1e-6
_MOST_SWEEPS = 500
_MOST_FIELD = 50.0


class Beliefs(NamedTuple):
    marginals: Doubles  # P(y = 1) of each variable.
    converged: bool


class Graph:
    """A pairwise model of binary variables: P(y) ∝ Π exp(field · y) · Π exp(coupling · [ends agree])."""

    def __init__(self, variables: int, first: Longs, second: Longs) -> None:
        """Edge `e` joins `first[e]` and `second[e]`."""
        self.edges = len(first)
        # Each edge carries a message either way, and a variable's incoming messages lie side by side.
        receivers = np.concatenate([first, second])
        order = np.argsort(receivers, kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        self._offsets = np.searchsorted(receivers[order], np.arange(variables + 1))
        self._opposite = np.roll(place, self.edges)[order].astype(np.uint32)  # Unsigned: no check for -1.
        self._edge = np.tile(np.arange(self.edges), 2)[order]
        self._messages = np.ones(len(order))

    def propagate(self, fields: Doubles, couplings: Doubles, *, warm: bool = False) -> Beliefs:
        """Estimate the marginals. `warm` reuses the last messages, which needs a unique fixed point.

        There is one when each variable's |couplings| sum to under 2: every sweep is then a contraction.
        """
        if not warm:
            self._messages.fill(1)
        prior, agreement = np.exp(fields.clip(-_MOST_FIELD, _MOST_FIELD)), np.exp(couplings).take(self._edge)
        odds = prior.copy()
        converged = _sweep(prior, agreement, self._offsets, self._opposite, self._messages, odds)
        return Beliefs(odds / (1 + odds), converged)


@vector_kernel
def _sweep(
    prior: Doubles,
    agreement: Doubles,
    offsets: Longs,
    opposite: NDArray[np.uint32],
    messages: Doubles,
    odds: Doubles,
) -> bool:
    """Update variable after variable until their `odds` settle. A message is the one ratio m(1) / m(0)."""
    outgoing = np.empty(len(messages))
    damping, last_change = 0.0, np.inf
    for sweep in range(_MOST_SWEEPS):
        change = 0.0
        for i in range(len(prior)):
            start, end = offsets[i], offsets[i + 1]
            incoming, bond, back = messages[start:end], agreement[start:end], opposite[start:end]
            belief = prior[i]
            for k in range(len(incoming)):
                belief *= incoming[k]
            change = max(change, abs(belief / odds[i] - 1))
            odds[i] = belief
            for k in range(len(incoming)):
                outgoing[k] = (incoming[k] + bond[k] * belief) / (bond[k] * incoming[k] + belief)
            for k in range(len(incoming)):
                messages[back[k]] = outgoing[k] + damping * (messages[back[k]] - outgoing[k])
        if sweep > 0 and change < TOLERANCE:
            return True
        if sweep > 2 and change >= last_change:  # Damping only slows a graph that is settling by itself.
            damping = 0.5
        last_change = change
    return False
