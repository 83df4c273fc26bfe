"""What the log records. These names and fields are a stored format: add to them, never change them."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from chimein.history import Follow
from chimein.recommender import Recommender
from chimein.service.databases import StoreError

ACTIONS = {
    "delete": ("post_id",),
    "unfollow": ("follower", "followee"),
    "hide": ("conversation_id",),
    "close": ("conversation_id",),
    "reopen": ("conversation_id",),
    "dismiss": ("user", "conversation_id"),
    "mute": ("user", "author"),
    "block": ("user", "author"),
    "unmute": ("user", "author"),
    "forget": ("user",),
}
"""The `Recommender` methods that an event can name, with their arguments."""

REQUESTS = ("refit", "forget")
"""The events that ask for a model fitted at their place in the log."""


class Event(NamedTuple):
    kind: str
    """One of post, follow, refit and `ACTIONS`."""
    fields: dict[str, Any]


def admits(recommender: Recommender, event: Event) -> bool:
    """False for what would bring a deleted post, or a forgotten member's id, back into the store."""
    if event.kind == "post":
        return recommender.accepts(event.fields)
    members = [
        event.fields[role] for role in ("user", "author", "follower", "followee") if role in event.fields
    ]
    return not members or recommender.accepts(Follow(members[0], members[-1]))


def apply(events: Iterable[Event], recommender: Recommender) -> None:
    """Bring `recommender` past `events`, observing each run of posts as one batch."""
    for kind, run in groupby(events, lambda event: event.kind):
        records = [event.fields for event in run]
        if kind == "post":
            recommender.observe(posts=records)
        elif kind == "follow":
            recommender.observe(follows=records)
        elif kind in ACTIONS:
            for record in records:
                getattr(recommender, kind)(*(record[name] for name in ACTIONS[kind]))
        elif kind != "refit":
            raise StoreError(f"the store holds a {kind!r} event, from a newer release; upgrade chimein")
