"""Invitations for the questions that wait for an answer, with a cap for each member."""

from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl

from chimein import parallel
from chimein.errors import require
from chimein.events.parsing import Time
from chimein.progress import track
from chimein.recommender import audience, browsing
from chimein.recommender.batches import ANSWERS, answer_row, posts_since, time_before
from chimein.recommender.queries import Scope, criteria_of, query_at
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible

MOST_CANDIDATES = 500


def route(
    snapshot: Snapshot, k: int, per_person: int, at: Time | None, active_within: timedelta, scope: Scope
) -> pl.DataFrame:
    """Conversations take turns to choose, longest waiting first, so that none is left with nobody good."""
    require(per_person >= 1, f"per_person must be at least 1, not {per_person}")
    index = snapshot.index
    since = time_before(index, at, active_within)
    criteria = criteria_of(index, k, scope)._replace(unanswered=True, since=since)
    waiting = np.unique(posts_since(index, since)["conversation"])
    waiting = visible(snapshot.view, query_at(index, at=at), criteria, waiting)
    summaries = [browsing.summary(snapshot, number) for number in waiting.tolist()]
    summaries.sort(key=lambda shown: (shown.started_at, shown.conversation_id))
    # Later conversations need more candidates, since the likeliest members reach their caps.
    depth = min(k + len(summaries) * k // per_person, MOST_CANDIDATES)
    numbers = index.conversations.find_all(shown.conversation_id for shown in summaries).tolist()
    ranked = parallel.each(lambda number: audience.likeliest_members(snapshot, number, depth, at), numbers)
    queues = [iter(members.tolist()) for members in track(ranked, "Finding audiences", len(summaries))]
    invited: Counter[int] = Counter()
    chosen: list[list[int]] = [[] for _ in summaries]
    for _ in range(min(k, depth)):
        for members, queue in zip(chosen, queues, strict=True):
            if (member := next((one for one in queue if invited[one] < per_person), None)) is not None:
                invited[member] += 1
                members.append(member)
    rows = [
        answer_row(shown, rank, one.user, one.name, one)
        for shown, number, members in zip(summaries, numbers, chosen, strict=True)
        for rank, one in enumerate(audience.invitations(snapshot, number, np.array(members), at), 1)
    ]
    return pl.DataFrame(rows, ANSWERS, orient="row")
