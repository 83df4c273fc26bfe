"""Many questions at once: a digest for each active member, and a route for each unanswered conversation."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from chimein import parallel
from chimein.cluster import connected
from chimein.errors import require
from chimein.history import History
from chimein.history.events import Time
from chimein.ids import NOBODY
from chimein.kernels import Records
from chimein.modelfile import Contents
from chimein.progress import track
from chimein.recommender import answers, browsing, candidates
from chimein.recommender.answers import Filters
from chimein.recommender.fitting import State
from chimein.recommender.results import Conversation, Invitation, Recommendation

if TYPE_CHECKING:
    from distributed import Client

WEEK, MONTH = timedelta(days=7), timedelta(days=30)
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
MOST_CANDIDATES = 500

Reader = tuple[str, list[str]]
"""A member, and the conversations that they have been sent already."""


class Request(NamedTuple):
    k: int
    at: Time | None
    filters: Filters


def digest(
    state: State,
    request: Request,
    active_within: timedelta,
    sent: pl.DataFrame | None,
    cluster: "Client | str | None",
) -> pl.DataFrame:
    history, filters = state.live.history, answers.reusable(request.filters)
    if filters.get("active_since") is None:
        filters["active_since"] = _time_before(history, request.at, WEEK)
    request = request._replace(filters=filters)
    readers = _readers(history, _time_before(history, request.at, active_within), sent)
    shards = [readers[shard] for shard in parallel.even_shards(len(readers), SHARD_MEMBERS)]
    with ExitStack() as stack:
        if cluster is None:
            parts = parallel.each(partial(_digest, state, request), shards)
        else:
            workers = stack.enter_context(connected(cluster))
            parts = workers.map(_digest_abroad, _Parcel(state.to_contents(), request), shards)
        return pl.concat([pl.DataFrame(schema=ANSWERS), *track(parts, "Recommending", len(shards))])


@dataclass
class _Parcel:
    """What each worker is sent. It builds its live state once, on first use."""

    contents: Contents
    request: Request

    @cached_property
    def state(self) -> State:
        return State.from_contents(self.contents)

    def __reduce__(self) -> tuple[type, tuple[Contents, Request]]:
        return _Parcel, (self.contents, self.request)


def _digest_abroad(parcel: _Parcel, readers: Sequence[Reader]) -> pl.DataFrame:
    return _digest(parcel.state, parcel.request, readers)


def _digest(state: State, request: Request, readers: Sequence[Reader]) -> pl.DataFrame:
    history, (k, at, filters), rows = state.live.history, request, []
    for user, sent in readers:
        name, exclude = history.name_of(history.members.find(user)), [*(filters.get("exclude") or ()), *sent]
        for rank, one in enumerate(
            answers.recommend(state, user, k, at, filters | {"exclude": exclude}, lasting=True), 1
        ):
            rows.append(_row(browsing.conversation(state.live, one.conversation_id), rank, user, name, one))
    return pl.DataFrame(rows, ANSWERS, orient="row")


def _readers(history: History, since: float, sent: pl.DataFrame | None) -> list[Reader]:
    earlier = defaultdict(list)
    if sent is not None:
        require(
            {"user", "conversation_id"} <= set(sent.columns),
            "sent needs the columns user and conversation_id",
        )
        for user, conversation_id in zip(sent["user"], sent["conversation_id"], strict=True):
            earlier[str(user)].append(str(conversation_id))
    members = set(_posts_since(history, since)["author"].tolist()) - {NOBODY}
    return [(user, earlier[user]) for user in sorted(history.members[member] for member in members)]


def _time_before(history: History, at: Time | None, period: timedelta) -> float:
    return float(answers.question_at(history, NOBODY, at)["now"][0] - period.total_seconds())


def _posts_since(history: History, since: float) -> Records:
    return history.posts[history.everything[0][bisect_left(history.everything.times(0), since) :]]


def route(state: State, k: int, per_person: int, at: Time | None, active_within: timedelta) -> pl.DataFrame:
    """Conversations take turns to choose, longest waiting first, so that none is left with nobody good."""
    require(per_person >= 1, f"per_person must be at least 1, not {per_person}")
    live, history = state.live, state.live.history
    since = _time_before(history, at, active_within)
    wanted = answers.wanted_by(history, k, {"unanswered": True, "active_since": since})
    waiting = np.unique(_posts_since(history, since)["conversation"])
    waiting = candidates.allowed(live.scene, answers.question_at(history, NOBODY, at), wanted, waiting)
    summaries = [browsing.conversation(live, history.conversations[number]) for number in waiting.tolist()]
    summaries.sort(key=lambda shown: (shown.started_at, shown.conversation_id))
    # Later conversations need more candidates, since the likeliest members reach their caps.
    depth = min(k + len(summaries) * k // per_person, MOST_CANDIDATES)
    ranked = parallel.each(
        lambda one: answers.likeliest_members(state, one.conversation_id, depth, at), summaries
    )
    queues = [iter(members.tolist()) for members in track(ranked, "Finding audiences", len(summaries))]
    invited: Counter[int] = Counter()
    chosen: list[list[int]] = [[] for _ in summaries]
    for _ in range(min(k, depth)):
        for members, queue in zip(chosen, queues, strict=True):
            if (member := next((one for one in queue if invited[one] < per_person), None)) is not None:
                invited[member] += 1
                members.append(member)
    rows = [
        _row(shown, rank, one.user, one.name, one)
        for shown, members in zip(summaries, chosen, strict=True)
        for rank, one in enumerate(
            answers.invitations(state, shown.conversation_id, np.array(members), at), 1
        )
    ]
    return pl.DataFrame(rows, ANSWERS, orient="row")


def _row(
    shown: Conversation, rank: int, user: str, name: str, one: Invitation | Recommendation
) -> tuple[object, ...]:
    return user, name, rank, shown.conversation_id, shown.title, shown.url, one.score, one.reasons
