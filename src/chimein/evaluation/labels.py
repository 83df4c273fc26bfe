"""Whether discourse modes, which are learned without labels, agree with labels that the posts have."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.errors import needs_extra, require
from chimein.evaluation.playback import FEWEST_QUESTIONS
from chimein.evaluation.results import Results, require_enough
from chimein.ids import Ids
from chimein.readers import Source, read
from chimein.topic_discourse import TopicDiscourseModel

CARRIER = "url"
"""A community has no column for labels, so they are read into this one, which no model looks at."""

_SHUFFLES, _MOST_LABELS = 200, 100


def modes(source: Source, labels: str | Mapping[str, str], *, seed: int = 0) -> Results:
    """The normalised mutual information of modes and labels, beside topics and beside shuffled modes.

    Args:
        source: A community, or anything that `chimein.read` takes.
        labels: The name of a column of `source`, or each labelled post's id with its label.
    """
    with needs_extra("eval"):
        from sklearn.metrics import normalized_mutual_info_score as agreement
    if isinstance(labels, str):
        require(not isinstance(source, Community), "a community keeps no labels: give them by post id")
        source = read(source, columns={CARRIER: labels})
        labels = carried(source)
    community = read(source)
    given = community.posts["post_id"].replace_strict(dict(labels), default=None, return_dtype=pl.String)
    require_enough(given.count(), FEWEST_QUESTIONS, "modes", "labelled posts")
    kinds, truth = Ids.of(given.drop_nulls())
    require(
        2 <= len(kinds) <= _MOST_LABELS, f"labels must have 2 to {_MOST_LABELS} values, not {len(kinds):,}"
    )

    model, rng = TopicDiscourseModel(seed=seed).fit(community), np.random.default_rng(seed)
    posts = model.labels.with_columns(pl.col("mode").cast(pl.Int64), label=given).drop_nulls("label")
    chance = np.array([agreement(truth, rng.permutation(posts["mode"].to_numpy())) for _ in range(_SHUFFLES)])
    low, high = np.quantile(chance, [0.025, 0.975])
    table = pl.DataFrame(
        [
            {"system": "modes", "nmi": agreement(truth, posts["mode"].to_numpy())},
            {"system": "topics", "nmi": agreement(truth, posts["topic"].to_numpy())},
            {"system": "shuffled modes", "nmi": chance.mean(), "low": low, "high": high},
        ]
    ).with_columns(n=pl.lit(len(posts), pl.Int64))

    words = pl.Series([" ".join(some) for some in model.words.mode_words(6)])
    shares = (
        posts.group_by("mode", "label")
        .agg(n=pl.len().cast(pl.Int64))
        .with_columns(share=pl.col("n") / pl.sum("n").over("mode"))
        .with_columns(lift=pl.col("share") / (pl.sum("n").over("label") / len(posts)))
        .sort("mode", "label")
    )
    tables = {
        "agreement": ("How well modes agree with the labels", table),
        "labels": (
            "Each mode's labels, and how much commoner they are there",
            shares.with_columns(words=words.gather(shares["mode"])),
        ),
    }
    return Results("modes", tables, posts)


def carried(community: Community) -> dict[str, str]:
    """The labels of a community that was read with them in `CARRIER`."""
    return dict(community.posts.select("post_id", CARRIER).drop_nulls().iter_rows())
