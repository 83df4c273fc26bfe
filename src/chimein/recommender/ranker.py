"""The second stage: a fixed rule over a few signals, corrected by trees learned from the community."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from chimein.errors import ModelFileError
from chimein.kernels import Doubles, Floats, Longs
from chimein.recommender import forest
from chimein.recommender.forest import Forest
from chimein.recommender.signals import GROUPS, SIGNALS
from chimein.storage.arrays import Contents, verify

# Weights on the inverse hyperbolic sine of a signal: a logarithm that also takes 0 and negative values.
CONVERSATION_RULE = {
    "idle": -0.35,
    "posts_since_last": -0.15,
    "posts_since_start": -0.35,
    "joined": 2.0,
    "replied": 1.8,
    "mentioned": 1.8,
    "own_posts_since_last": -1.2,
    "follows_starter": 0.5,
    "channel_affinity": 0.5,
    "topic_match": 0.5,
    "opening_lift": 0.65,
    "subject_lift": 0.3,
    "writing_lift": 0.2,
}
MEMBER_RULE = {
    "join_rate": 0.65,
    "member_idle": -0.15,
    "member_month": 0.15,
    "mentioned": 1.8,
    "follows_starter": 0.5,
    "channel_affinity": 0.5,
    "topic_match": 0.35,
    "opening_lift": 1.0,
    "joined_word_match": 2.0,
    "keyword_posts": 2.0,
    "subject_lift": 0.4,
    "writing_lift": 0.3,
}
# From `benchmarks/rules.py`. A weight of 0 leaves it to each community whether a signal counts.
INTEREST_RULE = {
    "subject_lift": 0.48,
    "writing_lift": 0.34,
    "encoder_lift": 0.6,
    "subject_match": 0.29,
    "writing_match": 0.22,
    "term_match": 0.04,
    "keyword_posts": 1.53,
    "opening_lift": 0.71,
    "friends_match": 0.07,
    "joined_topic_match": 0.08,
    "starter_match": 1.77,
    "joined_starter": 0.19,
    "people_tie": 0.16,
    "subject_draw": 0.96,
    "subject_density": 0.1,
    "starter_draw": 0.1,
    "starter_past_size": 0.0,
    "people": 0.0,
    "answers_since_last": -0.38,
    "answers_since_start": -0.28,
    "own_posts_since_last": -0.35,
    # The public communities have few labels for these, or none, so they are set by judgement.
    "followees_match": 0.8,
    "follows_starter": 1.0,
    "followed_here": 0.3,
    "channel_affinity": 0.3,
    "mentioned": 1.5,
    "replied": 1.5,
}
IMPERSONAL = frozenset(
    {"subject_density", "subject_draw", "own_posts_since_last", *GROUPS["conversation"], *GROUPS["freshness"]}
)
"""The signals that say nothing of whether a conversation suits this member more than another."""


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
        return np.asarray(self._by_rule(values).sum(axis=1) + forest.scores(self.trees, values))

    def contributions(self, values: Floats, chosen: Longs) -> Doubles:
        """[chosen, signals]: what each signal adds to a score.

        The rule's bonuses count in full. Its penalties, such as for age, count against those of `values`.
        """
        credit, by_rule = forest.contributions(self.trees, values[chosen]), self._by_rule(values)
        credit[:, self._rule[0]] += by_rule[chosen] - np.minimum(by_rule.mean(axis=0), 0)
        return credit

    def _by_rule(self, values: Floats) -> Doubles:
        columns, weights = self._rule
        return np.asarray(np.arcsinh(values[:, columns]) * weights)

    @cached_property
    def _rule(self) -> tuple[list[int], Doubles]:
        return [SIGNALS.index(name) for name in self.rule], np.array(list(self.rule.values()))

    def to_contents(self) -> Contents:
        return {"rule": dict(self.rule), "signals": SIGNALS, "trees": self.trees._asdict()}

    @classmethod
    def from_contents(cls, contents: Contents) -> "Ranker":
        """Signals are matched by name, so a file stays right when a later release adds some."""
        if unknown := set(contents["signals"]) - set(SIGNALS):
            raise ModelFileError(
                f"this model uses the signal {min(unknown)}, of a newer release; upgrade chimein"
            )
        rule = {name: float(weight) for name, weight in contents["rule"].items()}
        verify(rule.keys() <= set(SIGNALS), "its rule names an unknown signal")
        return cls(
            rule, Forest.from_contents(contents["trees"], list(map(SIGNALS.index, contents["signals"])))
        )
