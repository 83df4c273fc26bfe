"""Replaying invitations: are the members named for a new conversation the ones who go on to reply?"""

from collections.abc import Mapping

import polars as pl

from chimein.evaluation.orderings import FrequentRepliers
from chimein.evaluation.playback import METRICS, Inviter, K, Playback, ids_of, is_person, judged
from chimein.evaluation.replies import OURS, QUESTIONS
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import compare
from chimein.readers import Source, read
from chimein.recommender import Recommender

REPLIERS = "frequent repliers"
_NAMED = 2 * K  # So that ten are left when the regulars are struck.


def audience(
    source: Source,
    *,
    systems: Mapping[str, Inviter] | None = None,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """Right after an opening post, ten members to invite: are they the ones who go on to reply?

    `busiest` is the share of conversations to which a system invites its most invited member. `beyond` is
    the recall once the ten most frequent repliers are struck from both lists. The arguments are those of
    `replay`.
    """
    playback = Playback(read(source), validation)
    ours, asked = Recommender(seed=seed, encoder=encoder), _openings(playback, questions)
    regulars = [named[:K] for named in _named(playback, asked, "the regulars", FrequentRepliers())]
    everyone: dict[str, Inviter] = {OURS: ours, REPLIERS: FrequentRepliers(), **(systems or {})}
    details = pl.concat(
        _judged(asked, name, _named(playback, asked, name, system), regulars)
        for name, system in everyone.items()
    )
    tables = {
        "ranking": (
            "How many of a new conversation's repliers were among the ten invited",
            compare(details, [METRICS[1], METRICS[0], "busiest"], against=REPLIERS, seed=seed),
        ),
        "beyond": (
            "The same, with the ten regulars struck from both lists",
            compare(details.drop_nulls("beyond"), ["beyond"], against=REPLIERS, seed=seed),
        ),
    }
    return playback.results("audience", tables, details, everyone[OURS])


def _openings(playback: Playback, most: int) -> pl.DataFrame:
    others = pl.col("author").filter(is_person(), pl.col("author").ne_missing(pl.col("author").first()))
    opened = (
        playback.posts.group_by(unit="conversation_id", maintain_order=True)
        .agg(seen=pl.col("row").first() + 1, right=others.unique(maintain_order=True))
        .filter(pl.col("seen") > playback.fitted, pl.col("right").list.len() > 0)
    )
    return playback.spaced(opened, most, "audience", "new conversations with a reply")


def _named(playback: Playback, asked: pl.DataFrame, name: str, system: Inviter) -> list[list[str]]:
    return [
        ids_of(system.audience(one["unit"], _NAMED), "user", name, _NAMED)
        for one in playback.play(name, system, asked)
    ]


def _judged(
    asked: pl.DataFrame, name: str, named: list[list[str]], regulars: list[list[str]]
) -> pl.DataFrame:
    beyond = map(_beyond, named, asked["right"].to_list(), regulars)
    busiest = pl.col("top").explode().drop_nulls().mode().min()
    return judged(asked, name, [members[:K] for members in named]).with_columns(
        busiest=pl.col("top").list.contains(busiest).fill_null(False),
        beyond=pl.Series(list(beyond), dtype=pl.Float64),
    )


def _beyond(named: list[str], right: list[str], regulars: list[str]) -> float | None:
    """None if only regulars replied."""
    rest, top = set(right).difference(regulars), [one for one in named if one not in regulars][:K]
    return len(rest.intersection(top)) / len(rest) if rest else None
