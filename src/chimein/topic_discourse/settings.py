"""The joint model's settings, with the paper's symbols."""

from dataclasses import dataclass
from math import sqrt
from numbers import Integral, Real

from chimein.errors import require
from chimein.topic_discourse.preference import Interactions, Objective
from chimein.topic_discourse.solvers import SOLVERS
from chimein.topic_discourse.sweeps import MAX_LABELS


@dataclass(frozen=True, kw_only=True, eq=False)
class Hyperparameters:
    topics: int = 32
    """K."""
    modes: int = 15
    """D. A fit is quickest when K + D + 1 is just within a multiple of 16."""
    topic_weight: float = 0.5
    """λ: 1 scores by topic factors alone, and 0 by discourse factors alone."""
    text_weight: float = 5.0
    """μ: 0 leaves plain one-class collaborative filtering."""
    confidence: float = 200.0
    """s: the weight of a pair that joined, against 1 for one that did not."""
    ridge: float = 50.0
    small_below: int = 4_000_000
    """With fewer members × conversations than this, s, μ and the ridge are scaled down. 0 never does."""
    vocabulary: int = 5000
    rounds: int = 20
    """The most rounds of one preference step and one sweep over all posts."""
    tolerance: float = 0.02
    """Stop once a round changes the conversations' factors by less than this share."""
    restarts: int = 0
    """Further fits from other random starts. The one with the lowest objective is kept."""
    solver: str = "blocks"
    """"blocks", or the paper's "lbfgs"."""

    def check(self) -> None:
        limits = {
            "topics": (1, MAX_LABELS),
            "modes": (1, MAX_LABELS),
            "topic_weight": (0, 1),
            "text_weight": (0, 1000),
            "confidence": (1, 100_000),
            "ridge": (0.001, 1_000_000),
            "small_below": (0, 10**12),
            "vocabulary": (1, 1_000_000),
            "rounds": (1, 10_000),
            "tolerance": (0, 1),
            "restarts": (0, 1000),
        }
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            whole = isinstance(getattr(Hyperparameters, name), int)
            require(
                isinstance(value, Integral if whole else Real),
                f"{name} must be a {'whole ' * whole}number, not {value!r}",
            )
            require(least <= value <= most, f"{name} must be from {least} to {most:,}, not {value}")
        require(self.solver in SOLVERS, f"solver must be {' or '.join(SOLVERS)}, not {self.solver!r}")

    def objective(self, joined: Interactions, posters: Interactions, size: int) -> Objective:
        """`size` is the community's members times its conversations.

        A small community has few pairs that did not join, and s, μ and the ridge would drown them out.
        """
        share = max(sqrt(size / self.small_below), 0.1) if size < self.small_below else 1.0
        confidence = max(share * self.confidence, 1.0)
        return Objective(joined, posters, confidence, share * self.ridge, share * self.text_weight)
