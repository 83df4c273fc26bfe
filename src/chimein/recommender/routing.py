"""Invitations for the questions that wait for an answer, with a cap for each member."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from chimein import parallel
from chimein.errors import require
from chimein.events.parsing import Time, to_seconds
from chimein.events.schema import TIME
from chimein.ids import NOBODY
from chimein.index import Index, Moment
from chimein.kernels import Ints
from chimein.progress import track
from chimein.recommender import audience, browsing, questions
from chimein.recommender.batches import ANSWERS, answer_row, sent_rows, time_before
from chimein.recommender.floods import answerers, survivors
from chimein.recommender.queries import Scope, conversations_named
from chimein.recommender.snapshot import Snapshot

MOST_CANDIDATES = 500
_LATEST_POSTS = 2000
GONE_AFTER = timedelta(days=60)
"""Nobody who has been silent for longer is invited, unless `active_within` is longer still."""


class RouteRequest(NamedTuple):
    k: int
    per_person: int
    at: Time | None
    active_within: timedelta
    sent: pl.DataFrame | None
    exclude_users: list[str]
    scope: Scope


class _Invited(NamedTuple):
    """The invitations so far, this run's and earlier ones."""

    to: defaultdict[int, set[str]]
    """The users, by conversation."""
    load: Counter[str]
    """How many count against each user's cap."""


def route(snapshot: Snapshot, request: RouteRequest) -> pl.DataFrame:
    require(request.k >= 0, f"k must be 0 or more, not {request.k}")
    require(request.per_person >= 1, f"per_person must be at least 1, not {request.per_person}")
    index, at = snapshot.index, request.at
    since = time_before(index, at, request.active_within)
    invited = _earlier(index, request.sent, since)
    waiting = questions.waiting(snapshot, since, at, request.scope)
    # What was sent already keeps its place, or each run could send another part of a flood.
    order = np.argsort([not invited.to[number] for number in waiting.tolist()], kind="stable")
    waiting = waiting[np.sort(order[survivors(snapshot, waiting[order], len(waiting))])]
    numbers = [number for number in waiting.tolist() if len(invited.to[number]) < request.k]
    rows = [
        answer_row(browsing.summary(snapshot, number), rank, one.user, one.name, one)
        for number, members in zip(numbers, _choose(snapshot, request, numbers, invited), strict=True)
        for rank, one in enumerate(audience.invitations(snapshot, number, np.array(members), at), 1)
    ]
    now = pl.lit(time_before(index, at, timedelta(0)) * 1e6).round().cast(pl.Int64, strict=False)
    return pl.DataFrame(rows, ANSWERS, orient="row").with_columns(invited_at=now.cast(TIME))


def _choose(
    snapshot: Snapshot, request: RouteRequest, numbers: list[int], invited: _Invited
) -> list[list[int]]:
    """Conversations take turns, the least invited to first, so that none is left with nobody good."""
    index, k, per_person = snapshot.index, request.k, request.per_person
    # Later conversations need more candidates, since the likeliest members reach their caps.
    depth = min(2 * k + len(numbers) * k // per_person, MOST_CANDIDATES)
    barred = set(request.exclude_users)
    latest = np.setdiff1d(index.posts["author"][index.everything.latest(0, _LATEST_POSTS)], np.int32(NOBODY))
    passed_over = len(latest) - len(answerers(index, latest))
    depth += min(len(invited.load) + len(barred), MOST_CANDIDATES) + passed_over
    lately = Moment(time_before(index, request.at, max(GONE_AFTER, request.active_within)), 0)

    def free(number: int, members: Ints) -> Iterator[int]:
        for member in _answerers(index, members).tolist():
            user = index.members[member]
            if (
                invited.load[user] < per_person
                and user not in invited.to[number]
                and user not in barred
                and index.by_author.count(member) > index.by_author.count(member, lately)
            ):
                invited.load[user] += 1
                invited.to[number].add(user)
                yield member

    ranked = parallel.each(lambda one: audience.likeliest_members(snapshot, one, depth, request.at), numbers)
    queues = list(map(free, numbers, list(track(ranked, "Finding audiences", len(numbers)))))
    chosen: list[list[int]] = [[] for _ in numbers]
    for turn in range(min(k, depth)):
        for number, members, queue in zip(numbers, chosen, queues, strict=True):
            if len(invited.to[number]) <= turn and (member := next(queue, None)) is not None:
                members.append(member)
    return chosen


def _answerers(index: Index, members: Ints) -> Ints:
    """Those who have answered someone; or everyone, in a community where nobody has.

    Whoever has just asked, or advertised, is active, and would otherwise look likely to answer.
    """
    kept = answerers(index, members)
    return kept if len(kept) else members


def _earlier(index: Index, sent: pl.DataFrame | None, since: float) -> _Invited:
    """A pair that `sent` repeats counts once."""
    invited, recent = _Invited(defaultdict(set), Counter()), set()
    for user, conversation_id, time in sent_rows(sent):
        for number in conversations_named(index, [conversation_id]).tolist():
            invited.to[number].add(user)
        if time is None or to_seconds(time, "invited_at") >= since:
            recent.add((user, conversation_id))
    invited.load.update(user for user, _ in recent)
    return invited
