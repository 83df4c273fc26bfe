"""Replaying a history: was the conversation that a member replied to among their top ten, just before?"""

from collections.abc import Iterable, Mapping

import polars as pl

from chimein.errors import require
from chimein.evaluation.orderings import Hot, Inbox, Latest, Newest
from chimein.evaluation.playback import METRICS, K, Playback, System, ids_of, is_person, judged
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import band, compare
from chimein.model import Model
from chimein.readers import Source, read
from chimein.recommender import Recommender

OURS, FRONT_PAGE = "chimein", "latest"
QUESTIONS = 5000
IS_NEWCOMER = pl.col("written").is_between(1, 5)

ALL, FIRST, NEWCOMERS, DEBUTS = "all replies", "first replies", "newcomers", "first-ever posts"
SLICES = {
    ALL: pl.col("joined"),
    FIRST: ~pl.col("joined"),
    NEWCOMERS: ~pl.col("joined") & IS_NEWCOMER,
    DEBUTS: ~pl.col("joined") & (pl.col("written") == 0),
}
_HISTORY_BANDS = 0, 1, 3, 6, 21, 101


def replay(
    source: Source,
    *,
    systems: Mapping[str, System] | None = None,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """Score the recommender, the usual orderings and any further `systems` on the newest fifth of the posts.

    Args:
        source: A community, or anything that `chimein.read` takes.
        systems: More rows for the table, not yet fitted. One with a built-in name takes that one's place.
        questions: The most replies to ask about.
        validation: Leave the newest fifth out, and run on the rest. Choose settings on this.
        encoder: The recommender's pretrained encoder.
    """
    playback = Playback(read(source), validation)
    usual: dict[str, System] = {FRONT_PAGE: Latest(), "newest": Newest(), "inbox": Inbox(), "hot": Hot()}
    everyone = {OURS: Recommender(seed=seed, encoder=encoder), **usual, **replayable(systems)}
    details = answered(playback, replies_in(playback, questions, "replay"), everyone.items())
    by_history = details.filter(SLICES[FIRST]).with_columns(
        earlier_posts=band(pl.col("written"), _HISTORY_BANDS)
    )
    tables = {
        "ranking": (
            "Where each ordering put the conversation that the member replied to next",
            compare(sliced(details, SLICES), METRICS, by=["slice"], against=FRONT_PAGE, seed=seed),
        ),
        "history": (
            "First replies, by the posts that the member had written",
            compare(
                by_history.sort("earlier_posts", maintain_order=True),
                METRICS[:2],
                by=["earlier_posts"],
                against=FRONT_PAGE,
                seed=seed,
            ),
        ),
        "coverage": (
            "The share of active conversations that were shown to anyone",
            compare(_shown(playback, details), ["coverage"], against=FRONT_PAGE, seed=seed),
        ),
    }
    return playback.results("replay", tables, details, everyone[OURS])


def replayable(systems: Mapping[str, System] | None) -> Mapping[str, System]:
    for name, system in (systems or {}).items():
        live = isinstance(system, Recommender) or not isinstance(system, Model)
        require(
            live, f"{name!r} knows nothing of time, so it cannot be replayed; give it to `zeng` as a scorer"
        )
    return systems or {}


def answered(
    playback: Playback, questions: pl.DataFrame, systems: Iterable[tuple[str, System]]
) -> pl.DataFrame:
    """`questions` once for each system, with its answers, its reasons if it gives any, and its scores."""
    parts = []
    for name, system in systems:
        tops, reasons = [], []
        for asked in playback.play(name, system, questions):
            found = list(
                system.recommend(
                    asked["user"],
                    K,
                    at=asked["at"],
                    joined=asked["joined"],
                    active_since=asked["active_since"],
                )
            )
            tops.append(ids_of(found, "conversation_id", name))
            reasons.append(["\n".join(getattr(one, "reasons", ())) for one in found])
        parts.append(
            judged(questions, name, tops).with_columns(reasons=pl.Series(reasons, dtype=pl.List(pl.String)))
        )
    return pl.concat(parts)


def sliced(details: pl.DataFrame, slices: Mapping[str, pl.Expr]) -> pl.DataFrame:
    return pl.concat(
        details.filter(within).with_columns(slice=pl.lit(name)) for name, within in slices.items()
    )


def replies_in(playback: Playback, most: int, experiment: str) -> pl.DataFrame:
    """Every chosen reply with `joined`, and again without it if it is the member's first there."""
    place = pl.int_range(pl.len())
    follows_another = (place > 0) & pl.col("author").ne_missing(pl.col("author").shift())
    replies = playback.posts.with_columns(
        reply=follows_another.over("conversation_id"),
        first=pl.struct("author", "conversation_id").is_first_distinct(),
        written=place.over("author"),
    ).filter("reply", is_person(), pl.col("row") >= playback.fitted)
    asked = playback.spaced(replies, most, experiment, "replies").select(
        "post_id",
        "first",
        "written",
        user="author",
        seen="row",
        at="created_at",
        unit="conversation_id",
        right=pl.concat_list("conversation_id"),
        active_since=None,
    )
    both = asked.with_columns(joined=True), asked.filter("first").with_columns(joined=False)
    return pl.concat(both).sort("seen", maintain_order=True).drop("first")


def _shown(playback: Playback, details: pl.DataFrame) -> pl.DataFrame:
    active = playback.posts[playback.fitted :].select(
        unit=pl.col("conversation_id").unique(maintain_order=True)
    )
    return pl.concat(
        active.with_columns(
            system=pl.lit(name), coverage=pl.col("unit").is_in(rows["top"].explode().implode())
        )
        for (name,), rows in details.filter("joined").group_by("system", maintain_order=True)
    )
