"""Replaying digests: were the conversations chosen for a member the ones that they went on to join?"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import polars as pl

from chimein.evaluation.issues import AHEAD, TASTE, Issues
from chimein.evaluation.playback import METRICS, K, Learner, Playback, Record, System, ids_of, judged
from chimein.evaluation.replies import FRONT_PAGE, IS_NEWCOMER, OURS, QUESTIONS, replayable, sliced
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import compare
from chimein.evaluation.summaries import Popular, Profile, Summary
from chimein.readers import Source, read
from chimein.recommender import Recommender

FEED = "feed"
SLICES = {
    TASTE: pl.col("kind") == TASTE,
    f"{TASTE}, newcomers": (pl.col("kind") == TASTE) & IS_NEWCOMER,
    f"{TASTE}, others": (pl.col("kind") == TASTE) & ~IS_NEWCOMER,
    AHEAD: pl.col("kind") == AHEAD,
}
_UNFILLED = "\0unfilled"  # No system has this name.

Chooser = Callable[[Record], list[list[str]]]
"""From an issue to a list for each of its members."""


def digest(
    source: Source,
    *,
    systems: Mapping[str, System] | None = None,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """Ten conversations for each member, out of those that they have not joined: do they go on to join them?

    `taste` chooses among 50 opening posts, with none of their replies. `ahead` chooses among the 100
    conversations last active. The arguments are those of `replay`, and `questions` counts for each.
    """
    playback = Playback(read(source), validation)
    given = dict(replayable(systems))
    ours = given.pop(OURS) if OURS in given else Recommender(seed=seed, encoder=encoder)
    issues = Issues(playback, questions, "digest")
    also: dict[str, Chooser] = {}
    if isinstance(ours, Recommender):
        also = {FEED: partial(_feeds, ours), _UNFILLED: partial(_digests, ours, fill=False)}
    parts = chosen(playback, issues, OURS, ours, also)
    unfilled = parts.pop(_UNFILLED, None)
    rivals: dict[str, Learner] = {FRONT_PAGE: Summary(), "popular": Popular(), "tf-idf": Profile(), **given}
    for name, system in rivals.items():
        parts |= chosen(playback, issues, name, system)
    details = pl.concat(parts.values())
    table = compare(sliced(details, SLICES), METRICS, by=["slice"], against=FRONT_PAGE, seed=seed)
    tables = {"ranking": ("How well a digest foretold the conversations that members went on to join", table)}
    if unfilled is not None:
        tables["reach"] = (
            "The share of those members who would get a digest without fill",
            _reach(unfilled, seed),
        )
    return playback.results("digest", tables, details, ours)


def chosen(
    playback: Playback, issues: Issues, name: str, system: Learner, also: Mapping[str, Chooser] | None = None
) -> dict[str, pl.DataFrame]:
    """The questions with a system's lists and scores, and with those that `also` draws from the same fit."""
    choosers: dict[str, Chooser] = {name: partial(_choice, name, system), **(also or {})}
    tops: defaultdict[str, list[list[str]]] = defaultdict(list)
    for issue in playback.play(name, system, issues.table):
        for label, choose in choosers.items():
            tops[label] += choose(issue)
    return {label: judged(issues.questions, label, lists) for label, lists in tops.items()}


def _choice(name: str, system: Any, issue: Record) -> list[list[str]]:
    if isinstance(system, Recommender):
        return _digests(system, issue, fill=True)
    if isinstance(system, Summary):
        return system.tops(issue["users"], issue["pool"])
    # A `System` takes no pool, but this one is all that was active since some time, give or take a tie.
    pool, when = set(issue["pool"]), {"at": issue["at"], "active_since": issue["active_since"]}
    most = max(K, len(pool))
    answers = (system.recommend(user, most, joined=False, **when) for user in issue["users"])
    return [
        [one for one in ids_of(found, "conversation_id", name, most) if one in pool][:K] for found in answers
    ]


def _digests(recommender: Recommender, issue: Record, fill: bool) -> list[list[str]]:
    users, pool = issue["users"], issue["pool"]
    sent = recommender.digest(K, users=users, allow=pool, joined=False, active_since=0, fill=fill)
    tops = dict(sent.sort("rank").group_by("user").agg("conversation_id").iter_rows())
    return [tops.get(user, []) for user in users]


def _feeds(recommender: Recommender, issue: Record) -> list[list[str]]:
    feeds = (recommender.recommend(user, K, allow=issue["pool"], joined=False) for user in issue["users"])
    return [ids_of(feed, "conversation_id", FEED) for feed in feeds]


def _reach(unfilled: pl.DataFrame, seed: int) -> pl.DataFrame:
    sent = sliced(unfilled, SLICES).with_columns(system=pl.lit(OURS), reach=pl.col("top").list.len() > 0)
    table = compare(sent, ["reach"], by=["slice"], against=OURS, seed=seed)
    return table.select("slice", "system", "metric", "value", "low", "high", "n")
