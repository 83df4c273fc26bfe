"""A digest for each active member."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from chimein import parallel
from chimein.cluster import connected
from chimein.events.parsing import Time
from chimein.ids import NOBODY
from chimein.kernels import Ints
from chimein.progress import track
from chimein.recommender import browsing, interest
from chimein.recommender.batches import ANSWERS, WEEK, answer_row, posts_since, sent_rows, time_before
from chimein.recommender.editor import Editor
from chimein.recommender.listing import Listing
from chimein.recommender.queries import Filters, conversations_named, criteria_of
from chimein.recommender.snapshot import Snapshot
from chimein.storage.arrays import Contents

if TYPE_CHECKING:
    from distributed import Client

SHARD_MEMBERS = 200
_SENT_COMPARED = 30
ROWS = pl.Schema({**ANSWERS, "excerpt": pl.String()})

Recipient = tuple[str, list[str]]
"""A member, and the conversations that they have been sent already."""


class DigestRequest(NamedTuple):
    k: int
    at: Time | None
    filters: Filters
    fill: bool


def digest(
    editor: Editor,
    request: DigestRequest,
    users: Sequence[str] | None,
    active_within: timedelta,
    sent: pl.DataFrame | None,
    cluster: "Client | str | None",
) -> pl.DataFrame:
    snapshot, filters = editor.snapshot, request.filters
    index = snapshot.index
    if filters.get("active_since") is None:
        filters["active_since"] = time_before(index, request.at, WEEK)
    filters.setdefault("joined", False)
    if users is None:
        members = set(posts_since(index, time_before(index, request.at, active_within))["author"].tolist())
        users = sorted(index.members[member] for member in members - {NOBODY})
    criteria_of(index, request.k, filters)  # A bad filter is refused even if nobody gets a digest.
    recipients = _recipients(users, sent)
    shards = [recipients[shard] for shard in parallel.even_shards(len(recipients), SHARD_MEMBERS)]
    with ExitStack() as stack:
        if cluster is None:
            parts = parallel.each(partial(_digest, snapshot, request), shards)
        else:
            workers = stack.enter_context(connected(cluster))
            parts = workers.map(_digest_abroad, _Parcel(editor.to_contents(), request), shards)
        return pl.concat([pl.DataFrame(schema=ROWS), *track(parts, "Recommending", len(shards))])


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
    index, (k, at, filters, fill), rows = snapshot.index, request, []
    excerpt_of = cache(partial(browsing.opening_excerpt, snapshot))
    for user, sent in recipients:
        listing = Listing.of(
            snapshot, user, k, at, filters | {"exclude": [*(filters.get("exclude") or ()), *sent]}
        )
        listing = listing._replace(sent=_latest_shown(snapshot, sent)) if sent else listing
        name = index.name_of(listing.member) if index.by_author.count(listing.member) else user
        for rank, one in enumerate(interest.matches(listing, fill), 1):
            shown = browsing.conversation(snapshot, one.conversation_id)
            rows.append((*answer_row(shown, rank, user, name, one), excerpt_of(one.conversation_id)))
    return pl.DataFrame(rows, ROWS, orient="row")


def _latest_shown(snapshot: Snapshot, sent: list[str]) -> Ints:
    index = snapshot.index
    openings = index.by_conversation.firsts(conversations_named(index, sent).astype(np.int32))
    posts = index.posts[openings[openings != NOBODY]]
    return np.asarray(posts["conversation"][np.lexsort((posts["order"], posts["time"]))[-_SENT_COMPARED:]])


def _recipients(users: Sequence[str], sent: pl.DataFrame | None) -> list[Recipient]:
    earlier = defaultdict(list)
    for user, conversation_id, _ in sent_rows(sent):
        earlier[user].append(conversation_id)
    return [(user, earlier[user]) for user in dict.fromkeys(users)]
