"""How follows add up."""

import polars as pl

from chimein.events.schema import FOLLOWS, conform


def distinct_follows(follows: pl.DataFrame) -> pl.DataFrame:
    """One row for each pair of different members, dated from the first of their follows that has a date."""
    return (
        conform(follows, FOLLOWS)
        .filter(pl.col("follower") != pl.col("followee"))
        .group_by("follower", "followee", maintain_order=True)
        .agg(pl.col("followed_at").min())
    )
