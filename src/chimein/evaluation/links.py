"""Replaying related conversations, against the links that members went on to give."""

from collections.abc import Mapping

import polars as pl

from chimein.evaluation.keywords import Bm25
from chimein.evaluation.playback import METRICS, Finder, K, Playback, ids_of, judged
from chimein.evaluation.replies import OURS, QUESTIONS
from chimein.evaluation.results import Results, TooSmallError
from chimein.evaluation.statistics import compare
from chimein.readers import Source, read
from chimein.recommender import Recommender

SEARCH = "bm25"
_SHARES = 0.4, 0.6, 0.8  # Links are too scarce for one fifth to hold enough.


def related(
    source: Source,
    *,
    systems: Mapping[str, Finder] | None = None,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """Right after an opening post, ten earlier conversations: do its replies go on to link to them?

    The posts need the column `links`. Systems are fitted on the oldest 40%, and may refit at 60% and 80%.
    The arguments are those of `replay`.
    """
    playback = Playback(read(source), validation, _SHARES)
    ours, asked = Recommender(seed=seed, encoder=encoder), _linked(playback, questions)
    everyone: dict[str, Finder] = {OURS: ours, SEARCH: Bm25(), **(systems or {})}
    parts = []
    for name, system in everyone.items():
        answers = (system.similar(one["unit"], K) for one in playback.play(name, system, asked))
        parts.append(judged(asked, name, [ids_of(found, "conversation_id", name) for found in answers]))
    details = pl.concat(parts)
    table = compare(details, [METRICS[1], METRICS[0]], against=SEARCH, seed=seed)
    caption = "How many of the conversations that replies linked to were among the ten related"
    return playback.results("related", {"ranking": (caption, table)}, details, everyone[OURS])


def _linked(playback: Playback, most: int) -> pl.DataFrame:
    """New conversations, with the earlier ones that others link to there and the opening post does not."""
    posts = playback.posts.select("row", "author", "bot", "links", unit="conversation_id")
    if not posts["links"].list.len().sum():
        raise TooSmallError(
            "the related experiment needs the column links, with the ids of the conversations "
            "that each post links to, and no post here has any"
        )
    openings = posts.unique("unit", keep="first").select("unit", opened="row", starter="author", own="links")
    found = (
        posts.explode("links")
        .join(openings, "unit", maintain_order="left")
        .join(openings.select(links="unit", linked="opened"), "links", maintain_order="left")
        .filter(
            pl.col("opened") >= playback.fitted,
            pl.col("linked") < pl.col("opened"),
            pl.col("author").ne_missing(pl.col("starter")),
            ~pl.col("bot").fill_null(False),
            ~pl.col("own").list.contains(pl.col("links")).fill_null(False),
        )
        .group_by("unit", seen=pl.col("opened") + 1)
        .agg(right=pl.col("links").unique(maintain_order=True))
        .sort("seen")
    )
    return playback.spaced(found, most, "related", "conversations whose replies link to an earlier one")
