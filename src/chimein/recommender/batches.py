"""Many questions at once: a digest for each active member, and a route for each unanswered conversation."""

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
from chimein.events.parsing import Time, clean_id
from chimein.ids import NOBODY
from chimein.index import Index, Moment
from chimein.kernels import Records
from chimein.progress import track
from chimein.recommender import audience, browsing, feed
from chimein.recommender.editor import Editor
from chimein.recommender.queries import Filters, Scope, criteria_of, query_at
from chimein.recommender.results import Conversation, Invitation, Recommendation
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible
from chimein.storage.arrays import Contents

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

Recipient = tuple[str, list[str]]
"""A member, and the conversations that they have been sent already."""


class DigestRequest(NamedTuple):
    k: int
    at: Time | None
    filters: Filters


def digest(
    editor: Editor,
    request: DigestRequest,
    active_within: timedelta,
    sent: pl.DataFrame | None,
    cluster: "Client | str | None",
) -> pl.DataFrame:
    snapshot, filters = editor.snapshot, request.filters
    index = snapshot.index
    if filters.get("active_since") is None:
        filters["active_since"] = _time_before(index, request.at, WEEK)
    recipients = _recipients(index, _time_before(index, request.at, active_within), sent)
    shards = [recipients[shard] for shard in parallel.even_shards(len(recipients), SHARD_MEMBERS)]
    with ExitStack() as stack:
        if cluster is None:
            parts = parallel.each(partial(_digest, snapshot, request), shards)
        else:
            workers = stack.enter_context(connected(cluster))
            parts = workers.map(_digest_abroad, _Parcel(editor.to_contents(), request), shards)
        return pl.concat([pl.DataFrame(schema=ANSWERS), *track(parts, "Recommending", len(shards))])


@dataclass
class _Parcel:
    """What each worker is sent. It opens the model once, on first use."""

    contents: Contents
    request: DigestRequest

    @cached_property
    def snapshot(self) -> Snapshot:
        return Editor.from_contents(self.contents).snapshot

    def __reduce__(self) -> tuple[type, tuple[Contents, DigestRequest]]:
        return _Parcel, (self.contents, self.request)


def _digest_abroad(parcel: _Parcel, recipients: Sequence[Recipient]) -> pl.DataFrame:
    return _digest(parcel.snapshot, parcel.request, recipients)


def _digest(snapshot: Snapshot, request: DigestRequest, recipients: Sequence[Recipient]) -> pl.DataFrame:
    index, (k, at, filters), rows = snapshot.index, request, []
    for user, sent in recipients:
        name, exclude = index.name_of(index.members.find(user)), [*(filters.get("exclude") or ()), *sent]
        for rank, one in enumerate(
            feed.recommend(snapshot, user, k, at, filters | {"exclude": exclude}, lasting=True), 1
        ):
            rows.append(_row(browsing.conversation(snapshot, one.conversation_id), rank, user, name, one))
    return pl.DataFrame(rows, ANSWERS, orient="row")


def _recipients(index: Index, since: float, sent: pl.DataFrame | None) -> list[Recipient]:
    earlier = defaultdict(list)
    if sent is not None:
        require(
            {"user", "conversation_id"} <= set(sent.columns),
            "sent needs the columns user and conversation_id",
        )
        for user, conversation_id in zip(sent["user"], sent["conversation_id"], strict=True):
            earlier[clean_id(str(user))].append(clean_id(str(conversation_id)))
    members = set(_posts_since(index, since)["author"].tolist()) - {NOBODY}
    return [(user, earlier[user]) for user in sorted(index.members[member] for member in members)]


def _time_before(index: Index, at: Time | None, period: timedelta) -> float:
    return float(query_at(index, at=at)["now"][0] - period.total_seconds())


def _posts_since(index: Index, since: float) -> Records:
    return index.posts[index.everything.between(0, index.everything.count(0, Moment(since, 0)), 2**31)]


def route(
    snapshot: Snapshot, k: int, per_person: int, at: Time | None, active_within: timedelta, scope: Scope
) -> pl.DataFrame:
    """Conversations take turns to choose, longest waiting first, so that none is left with nobody good."""
    require(per_person >= 1, f"per_person must be at least 1, not {per_person}")
    index = snapshot.index
    since = _time_before(index, at, active_within)
    criteria = criteria_of(index, k, scope)._replace(unanswered=True, since=since)
    waiting = np.unique(_posts_since(index, since)["conversation"])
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
        _row(shown, rank, one.user, one.name, one)
        for shown, number, members in zip(summaries, numbers, chosen, strict=True)
        for rank, one in enumerate(audience.invitations(snapshot, number, np.array(members), at), 1)
    ]
    return pl.DataFrame(rows, ANSWERS, orient="row")


def _row(
    shown: Conversation, rank: int, user: str, name: str, one: Invitation | Recommendation
) -> tuple[object, ...]:
    return user, name, rank, shown.conversation_id, shown.title, shown.url, one.score, one.reasons
