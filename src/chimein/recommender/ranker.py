"""The second stage: a fixed rule over a few signals, corrected by trees learned from the community."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from chimein.kernels import Doubles, Floats, Longs
from chimein.modelfile import Contents
from chimein.recommender import forest
from chimein.recommender.forest import Forest
from chimein.recommender.signals import SIGNALS

CONVERSATION_RULE = {
    "heat": 1.0,
    "joined": 1.5,
    "replied": 1.5,
    "mentioned": 2.0,
    "follows_starter": 0.5,
    "channel_affinity": 0.5,
    "topic_match": 0.2,
    "opening_lift": 0.5,
}
MEMBER_RULE = {
    "join_rate": 1.0,
    "mentioned": 2.0,
    "follows_starter": 0.5,
    "channel_affinity": 0.5,
    "topic_match": 0.2,
    "opening_lift": 0.5,
}


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores are log odds of a reply, up to a constant for each question. With no trees, the rule ranks."""

    rule: Mapping[str, float]
    trees: Forest = field(default_factory=lambda: Forest.of([]))

    @property
    def trained(self) -> bool:
        return len(self.trees.roots) > 0

    def scores(self, values: Floats) -> Doubles:
        """[rows], from signals [rows, signals]."""
        columns, weights = self._rule
        return np.asarray((values[:, columns] * weights).sum(axis=1) + forest.scores(self.trees, values))

    def contributions(self, values: Floats, chosen: Longs) -> Doubles:
        """[chosen, signals]: what each signal adds to a score, beside a typical row of `values`."""
        columns, weights = self._rule
        credit = forest.contributions(self.trees, values[chosen])
        credit[:, columns] += (values[chosen][:, columns] - values[:, columns].mean(axis=0)) * weights
        return credit

    @cached_property
    def _rule(self) -> tuple[list[int], Doubles]:
        return [SIGNALS.index(name) for name in self.rule], np.array(list(self.rule.values()))

    def to_contents(self) -> Contents:
        return {"rule": dict(self.rule), "signals": SIGNALS, "trees": self.trees._asdict()}

    @classmethod
    def from_contents(cls, contents: Contents) -> "Ranker":
        """Signals are matched by name, so a file stays right when a later release adds some."""
        trees = Forest(**contents["trees"])
        trees.nodes["signal"] = np.array([SIGNALS.index(name) for name in contents["signals"]])[
            trees.nodes["signal"]
        ]
        return cls(contents["rule"], trees)
