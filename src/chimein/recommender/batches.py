"""Many questions at once: the digest for every active member, and a route for every unanswered conversation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl

from chimein import parallel
from chimein.errors import require
from chimein.history.events import Time
from chimein.ids import NOBODY
from chimein.progress import track
from chimein.recommender import answers, browsing, candidates
from chimein.recommender.answers import Filters
from chimein.recommender.fitting import State
from chimein.recommender.scene import Live

ANSWERS = pl.Schema(
    {
        "user": pl.String(),
        "name": pl.String(),
        "rank": pl.Int64(),
        "conversation_id": pl.String(),
        "title": pl.String(),
        "url": pl.String(),
        "score": pl.Float64(),
        "reasons": pl.List(pl.String()),
    }
)
SHARD_MEMBERS = 200
_ALTERNATES = 30

Reader = tuple[str, list[str]]
"""A member, and the conversations that they have been sent already."""


def since(live: Live, at: Time | None, period: timedelta) -> float:
    return float(answers.question_at(live.history, NOBODY, at)["now"][0] - period.total_seconds())


def readers(live: Live, active_since: float, sent: pl.DataFrame | None) -> list[Reader]:
    """Those who have posted since, by id."""
    history, earlier = live.history, defaultdict(list)
    if sent is not None:
        require(
            {"user", "conversation_id"} <= set(sent.columns),
            "sent needs the columns user and conversation_id",
        )
        for user, conversation_id in sent.select(
            pl.col("user", "conversation_id").cast(pl.String)
        ).iter_rows():
            earlier[user].append(conversation_id)
    recent = history.everything[0][history.everything.times(0).searchsorted(active_since) :]
    members = set(history.posts["author"][recent].tolist()) - {NOBODY}
    return [(user, earlier[user]) for user in sorted(history.members[member] for member in members)]


def digest(state: State, some: Sequence[Reader], k: int, at: Time | None, filters: Filters) -> pl.DataFrame:
    history, rows = state.live.history, []
    summary = cache(lambda conversation_id: browsing.conversation(state.live, conversation_id))
    for user, sent in some:
        name = history.name_of(history.members.find(user))
        found = answers.recommend(
            state, user, k, at, filters | {"exclude": [*(filters.get("exclude") or ()), *sent]}
        )
        for rank, one in enumerate(found, 1):
            shown = summary(one.conversation_id)
            rows.append(
                (user, name, rank, one.conversation_id, shown.title, shown.url, one.score, one.reasons)
            )
    return pl.DataFrame(rows, ANSWERS, orient="row")


def route(state: State, k: int, per_person: int, at: Time | None, active_since: float) -> pl.DataFrame:
    """Conversations take turns to choose, longest waiting first, so that none is left with nobody good."""
    require(per_person >= 1, f"per_person must be at least 1, not {per_person}")
    live, history = state.live, state.live.history
    wanted = answers.wanted_by(history, k, {"unanswered": True})._replace(since=active_since)
    recent = history.everything[0][history.everything.times(0).searchsorted(active_since) :]
    waiting = np.unique(history.posts["conversation"][recent])
    waiting = candidates.allowed(live.scene, answers.question_at(history, NOBODY, at), wanted, waiting)
    summaries = [browsing.conversation(live, history.conversations[number]) for number in waiting.tolist()]
    summaries.sort(key=lambda shown: (shown.started_at, shown.conversation_id))
    audiences = parallel.each(
        lambda c: iter(answers.audience(state, c.conversation_id, k + _ALTERNATES, at)), summaries
    )
    queues = list(track(audiences, "Finding audiences", len(summaries)))
    invited: Counter[str] = Counter()
    rows = []
    for rank in range(1, k + 1):
        for place, (shown, queue) in enumerate(zip(summaries, queues, strict=True)):
            if one := next((one for one in queue if invited[one.user] < per_person), None):
                invited[one.user] += 1
                row = (
                    one.user,
                    one.name,
                    rank,
                    shown.conversation_id,
                    shown.title,
                    shown.url,
                    one.score,
                    one.reasons,
                )
                rows.append((place, row))
    return pl.DataFrame([row for _, row in sorted(rows, key=lambda pair: pair[0])], ANSWERS, orient="row")
