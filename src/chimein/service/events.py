"""What the log records. These names and fields are a stored format: add to them, never change them."""

import logging
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from chimein.errors import InputError
from chimein.events.forgetting import stored_id
from chimein.events.log import Log
from chimein.events.parsing import parse_events, to_id, to_time
from chimein.events.removals import Removals
from chimein.events.schema import Events, Follow, Post
from chimein.events.screening import Screening
from chimein.ids import NOBODY
from chimein.index import IndexWriter
from chimein.recommender import Recommender
from chimein.service.databases import StoreError

ACTIONS = {
    "delete": ("post_id",),
    "undelete": ("post_id",),
    "unfollow": ("follower", "followee"),
    "refollow": ("follower", "followee"),
    "hide": ("conversation_id",),
    "unhide": ("conversation_id",),
    "close": ("conversation_id",),
    "reopen": ("conversation_id",),
    "dismiss": ("user", "conversation_id"),
    "undismiss": ("user", "conversation_id"),
    "mute": ("user", "author"),
    "block": ("user", "author"),
    "unmute": ("user", "author"),
    "forget": ("user",),
}
"""The `Recommender` methods that an event can name, with their arguments."""

REQUESTS = ("refit", "forget")
"""The events that ask for a model fitted at their place in the log."""

SCREENED_BY = ("forget", "delete", "undelete", "unfollow", "refollow")
"""The actions that change what may be stored after them."""

_RECORDS = ("post", "follow")

logger = logging.getLogger("chimein")


class Event(NamedTuple):
    kind: str
    """One of post, follow, refit and `ACTIONS`."""
    fields: dict[str, Any]
    """An unfollow also has its time, `at`. A forget from a model file has the id's `digest` alone."""


def action(kind: str, ids: Sequence[str]) -> Event:
    return Event(kind, dict(zip(ACTIONS[kind], ids, strict=True)))


def screened(events: Sequence[Event], screening: Screening, writer: IndexWriter) -> tuple[list[Event], int]:
    """The events as they may be stored, and how many of them count. An `InputError` refuses them all.

    What is stored can always be applied, and holds nothing of a deleted post or a forgotten member but
    a tombstone.
    """
    parsed = parse_events(*([fields for kind, fields in events if kind == wanted] for wanted in _RECORDS))
    others = [_screened_action(event, writer.removals) for event in events if event.kind not in _RECORDS]
    _settle_times(parsed.posts, writer.log)
    posts, follows = screening.add(parsed), filter(writer.removals.admits, parsed.follows)
    kept = [Event(type(each).__name__.lower(), msgspec.to_builtins(each)) for each in (*posts, *follows)]
    kept += filter(None, others)
    stored = len(kept) - sum(bool(post.erased) and post.public is not False for post in posts)
    while screening.exposed:  # The store has their name in it, and must be erased again.
        kept.append(Event("forget", {"digest": screening.exposed.pop()}))
    return kept, stored


def _screened_action(event: Event, removals: Removals) -> Event | None:
    """None if it names a forgotten member."""
    kind, fields = event
    if kind == "refit" or "digest" in fields:
        return event
    ids = {name: to_id(fields.get(name), name) for name in ACTIONS[kind]}
    if removals.is_forgotten(*(ids[name] for name in ids if not name.endswith("_id"))):
        return None
    ids |= {name: stored_id(ids[name], removals) for name in ids if name.endswith("_id")}
    if kind == "unfollow":
        ids["at"] = to_time(fields.get("at", time.time()), "at").isoformat()
    return Event(kind, ids)


def _settle_times(posts: Iterable[Post], log: Log) -> None:
    """Take a time in the future as now, once, so that every replay of the log and every repeat agrees."""
    now = datetime.now(UTC)
    for post in posts:
        if post.created_at and post.created_at > now:
            known = log.find(post.post_id)
            post.created_at = (known != NOBODY and log[known].created_at) or now


def apply(events: Iterable[Event], recommender: Recommender) -> None:
    """Bring `recommender` past `events`, observing each run of posts as one batch."""
    for kind, run in groupby(events, lambda event: event.kind):
        records = [event.fields for event in run]
        for batch in [records] if kind in _RECORDS else ([record] for record in records):
            _apply(kind, batch, recommender)


def _apply(kind: str, records: list[dict[str, Any]], recommender: Recommender) -> None:
    try:
        if kind == "post":
            recommender.observe(Events(posts=msgspec.convert(records, list[Post])))
        elif kind == "follow":
            recommender.observe(Events(follows=msgspec.convert(records, list[Follow])))
        elif kind in ACTIONS:
            _act(kind, records[0], recommender)
        elif kind != "refit":
            raise StoreError(f"the store holds a {kind!r} event, from a newer release; upgrade chimein")
    except (InputError, msgspec.ValidationError):
        # Release 0.1.0 stored some events before it had checked them whole.
        if len(records) == 1:
            logger.warning("Passed over a stored %s event that cannot be applied", kind)
        for record in records if len(records) > 1 else ():
            _apply(kind, [record], recommender)


def _act(kind: str, fields: dict[str, Any], recommender: Recommender) -> None:
    if "digest" in fields:
        recommender.editor.forget_digest(fields["digest"])
    elif kind == "unfollow" and "at" not in fields:  # In 0.1.0, any follow that came later was a new one.
        recommender.unfollow(**fields)
        pair = to_id(fields["follower"]), to_id(fields["followee"])
        recommender.editor.writer.removals.unfollowed.pop(pair, None)
    else:
        getattr(recommender, kind)(**fields)
