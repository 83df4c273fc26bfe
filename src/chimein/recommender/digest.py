"""A digest for each active member."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from chimein import parallel
from chimein.cluster import connected
from chimein.events.parsing import Time
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.progress import track
from chimein.recommender import browsing, feed
from chimein.recommender.batches import ANSWERS, WEEK, answer_row, posts_since, sent_rows, time_before
from chimein.recommender.editor import Editor
from chimein.recommender.queries import Filters
from chimein.recommender.snapshot import Snapshot
from chimein.storage.arrays import Contents

if TYPE_CHECKING:
    from distributed import Client

SHARD_MEMBERS = 200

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
        filters["active_since"] = time_before(index, request.at, WEEK)
    recipients = _recipients(index, time_before(index, request.at, active_within), sent)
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
            rows.append(
                answer_row(browsing.conversation(snapshot, one.conversation_id), rank, user, name, one)
            )
    return pl.DataFrame(rows, ANSWERS, orient="row")


def _recipients(index: Index, since: float, sent: pl.DataFrame | None) -> list[Recipient]:
    earlier = defaultdict(list)
    for user, conversation_id, _ in sent_rows(sent):
        earlier[user].append(conversation_id)
    members = set(posts_since(index, since)["author"].tolist()) - {NOBODY}
    return [(user, earlier[user]) for user in sorted(index.members[member] for member in members)]
