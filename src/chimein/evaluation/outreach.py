"""Replays of what is sent to members: the weekly digest, and invitations to a new conversation."""

from collections.abc import Mapping

import polars as pl

from chimein.evaluation.orderings import FrequentRepliers
from chimein.evaluation.playback import (
    METRICS,
    Inviter,
    K,
    Playback,
    System,
    ids_of,
    is_person,
    judged,
    spaced,
)
from chimein.evaluation.replies import (
    ALL,
    FIRST,
    FRONT_PAGE,
    OURS,
    QUESTIONS,
    SLICES,
    answered,
    contenders,
    notes_of,
    sliced,
)
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import compare
from chimein.readers import Source, read
from chimein.recommender import Recommender
from chimein.recommender.batches import MONTH, WEEK

REPLIERS = "frequent repliers"


def digest(
    source: Source, *, systems: Mapping[str, System] | None = None, questions: int = QUESTIONS, seed: int = 0
) -> Results:
    """Once a week, ten conversations for each recently active member: do they post in them that week?

    The arguments are those of `replay`.
    """
    playback, recommender = Playback(read(source)), Recommender(seed=seed)
    details = answered(playback, _readers(playback, questions), contenders(recommender, systems).items())
    scores = sliced(details, {name: SLICES[name] for name in (ALL, FIRST)})
    table = compare(scores, METRICS, by=["slice"], against=FRONT_PAGE, seed=seed)
    caption = "How well a weekly digest foretold the week's replies"
    return Results("digest", {"ranking": (caption, table)}, details, playback.notes + notes_of(recommender))


def audience(
    source: Source, *, systems: Mapping[str, Inviter] | None = None, questions: int = QUESTIONS, seed: int = 0
) -> Results:
    """Right after an opening post, ten members to invite: are they the ones who go on to reply?

    `busiest` is the share of conversations to which a system invites its most invited member.
    """
    playback, recommender = Playback(read(source)), Recommender(seed=seed)
    others = pl.col("author").filter(is_person(), pl.col("author").ne_missing(pl.col("author").first()))
    opened = (
        playback.posts.group_by(unit="conversation_id", maintain_order=True)
        .agg(seen=pl.col("row").first() + 1, right=others.unique(maintain_order=True))
        .filter(pl.col("seen") > playback.fitted, pl.col("right").list.len() > 0)
    )
    asked = spaced(opened, questions, "audience", "new conversations with a reply")
    everyone: dict[str, Inviter] = {OURS: recommender, REPLIERS: FrequentRepliers(), **(systems or {})}
    parts = []
    for name, system in everyone.items():
        tops = [
            ids_of(system.audience(one["unit"], K), "user", name)
            for one in playback.play(name, system, asked)
        ]
        busiest = pl.col("top").explode().drop_nulls().mode().min()
        parts.append(
            judged(asked, name, tops).with_columns(
                busiest=pl.col("top").list.contains(busiest).fill_null(False)
            )
        )
    details = pl.concat(parts)
    table = compare(details, [METRICS[1], METRICS[0], "busiest"], against=REPLIERS, seed=seed)
    caption = "How many of a new conversation's repliers were among the ten invited"
    return Results("audience", {"ranking": (caption, table)}, details, playback.notes + notes_of(recommender))


def _readers(playback: Playback, most: int) -> pl.DataFrame:
    """Each week and member, with the conversations of earlier weeks in which they post that week."""
    time, at = pl.col("created_at"), pl.col("at")
    start = playback.posts["created_at"][playback.fitted]
    weeks = (time - start).dt.total_microseconds() // (WEEK // WEEK.resolution)
    replies = (
        playback.posts.with_columns(
            at=pl.when(pl.col("row") >= playback.fitted).then(pl.lit(start) + pl.duration(weeks=weeks)),
            last_post=time.shift().over("author"),
        )
        .with_columns(
            seen=pl.col("row").min().over("at"),
            opened=pl.col("row").min().over("conversation_id"),
            entered=pl.col("row").min().over("author", "conversation_id"),
            last_post=pl.col("last_post").first().over("author", "at"),
        )
        .filter(
            is_person(),
            at.is_not_null(),
            pl.col("opened") < pl.col("seen"),
            pl.col("last_post") >= at - MONTH,
        )
    )
    conversation, is_new = pl.col("conversation_id"), pl.col("entered") >= pl.col("seen")
    readers = replies.group_by("seen", "at", user="author", maintain_order=True).agg(
        right=conversation.unique(maintain_order=True),
        new=conversation.filter(is_new).unique(maintain_order=True),
    )
    asked = spaced(readers, most, "digest", "members who reply within a week to an earlier conversation")
    first = asked.filter(pl.col("new").list.len() > 0).with_columns(right="new", joined=False)
    return (
        pl.concat([asked.with_columns(joined=True), first])
        .sort("seen", maintain_order=True)
        .with_columns(unit="user", active_since=at - WEEK)
        .drop("new")
    )
