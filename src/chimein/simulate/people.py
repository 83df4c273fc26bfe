"""Simulated members: when they arrive, what they like and whom they follow."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.simulate.phrases import FIRST_NAMES, MODES, SURNAMES, TOPICS

Numbers = NDArray[np.int64]
Reals = NDArray[np.float64]

CIRCLE_SIZE = 15
FANS = 6
FOUNDERS = 0.3


@dataclass(frozen=True)
class People:
    """One row per member, in order of arrival."""

    arrival: Reals
    """Seconds since the community began."""
    activity: Reals
    circle: Numbers
    """Like-minded members, who share a favourite topic and pet words."""
    fans: Numbers
    """(members, FANS): who follows each member. May repeat, and may hold the member."""
    topic_shares: Reals
    mode_shares: Reals

    @classmethod
    def draw(cls, count: int, span: float, rng: np.random.Generator) -> "People":
        founders = max(1, round(FOUNDERS * count))
        arrival = np.concatenate([np.zeros(founders), np.sort(rng.uniform(0, span, count - founders))])
        activity = np.minimum(rng.lognormal(0, 1.3, count), 30)
        activity[:founders] = -np.sort(-activity[:founders])  # So that examples can count on ada and bo.
        circle = np.arange(count) % max(len(TOPICS), count // CIRCLE_SIZE)

        by_circle = np.argsort(circle, kind="stable")
        bounds = np.concatenate([[0], np.cumsum(np.bincount(circle))])
        own = np.repeat(circle, FANS)
        fans = by_circle[weighted(np.sqrt(activity[by_circle]), bounds[own], bounds[own + 1], rng)]

        topic_shares = 0.45 * rng.dirichlet(np.full(len(TOPICS), 0.25), count)
        topic_shares[np.arange(count), circle % len(TOPICS)] += 0.55
        mode_shares = 0.02 + (1 - 0.02 * len(MODES)) * rng.dirichlet(np.full(len(MODES), 0.6), count)
        return cls(arrival, activity, circle, fans.reshape(count, FANS), topic_shares, mode_shares)

    def interested(self, topic: Numbers, time: Reals, rng: np.random.Generator) -> Numbers:
        """For each topic and time, a member who has arrived, drawn by activity and interest."""
        count = len(self.arrival)
        arrived = np.searchsorted(self.arrival, time, side="right")
        appetite = (self.topic_shares.T * self.activity).ravel()
        return weighted(appetite, topic * count, topic * count + arrived, rng) % count

    def names(self) -> pl.DataFrame:
        """Each member's id and handle: ada and Ada, later ada_moss and AdaMoss, then with numbers."""
        first, last = pl.Series(FIRST_NAMES.split()), pl.Series(["", *SURNAMES.split()])
        round_, place = np.divmod(np.arange(len(self.arrival)), len(first))
        number, family = np.divmod(round_, len(last))
        suffix = pl.when(pl.col("number") > 0).then(pl.col("number") + 1).cast(pl.String).fill_null("")
        return pl.DataFrame({"first": first[place], "last": last[family], "number": number}).select(
            author=pl.concat_str("first", "last", separator="_").str.strip_suffix("_") + suffix,
            author_name=pl.col("first").str.to_titlecase() + pl.col("last").str.to_titlecase() + suffix,
        )


def weighted(weights: Reals, start: Numbers, stop: Numbers, rng: np.random.Generator) -> Numbers:
    """One index from each range `start:stop`, in proportion to `weights`."""
    edges = np.concatenate([[0], np.cumsum(weights)])
    drawn = np.searchsorted(edges, rng.uniform(edges[start], edges[stop]), side="right") - 1
    return np.asarray(np.minimum(drawn, stop - 1))
