"""From a caller's ids, times and filters to the numbers that kernels take."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypedDict, TypeVar, cast

import numpy as np

from chimein.errors import InputError, UnknownIdError, require
from chimein.events.clock import SKEW
from chimein.events.forgetting import alias
from chimein.events.parsing import Time, clean_id, to_seconds, to_time
from chimein.events.schema import time_at
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Longs, Records
from chimein.recommender.view import QUERY
from chimein.recommender.visibility import LATEST, Criteria


class Scope(TypedDict, total=False):
    """The filters that work wherever conversations are listed."""

    channels: Iterable[str] | None
    exclude_channels: Iterable[str] | None
    allow: Iterable[str] | None
    """These conversations and no others."""
    exclude: Iterable[str] | None


class Filters(Scope, total=False):
    joined: bool
    """False leaves out conversations that the member has posted in."""
    active_since: Time | None
    unanswered: bool
    """Only conversations in which nobody but the starter has posted."""
    diversity: float
    """From 0 to 1: how far to trade score for a spread of topics."""


Given = TypeVar("Given", bound=Scope)


def query_at(index: Index, member: int = NOBODY, at: Time | None = None) -> Records:
    newest = index.newest
    if at is None:
        return np.array([(member, newest, math.inf, 0)], QUERY)
    asked = to_seconds(at, "at")
    if asked < newest - SKEW and index.everything.count(0):
        raise InputError(
            f"at is {to_time(at):%Y-%m-%d %H:%M:%S}, but this model has seen posts up to "
            f"{time_at(round(newest * 1e6)):%Y-%m-%d %H:%M:%S} UTC; "
            "ask later, or fit on the posts before that moment"
        )
    now = max(asked, newest)
    return np.array([(member, now, now + SKEW, 0)], QUERY)


def shown_conversation(index: Index, conversation_id: str) -> int:
    """The number of a conversation that has a post to show."""
    for name in conversation_id, alias(conversation_id):
        if index.by_conversation.count(conversation := index.conversations.find(name)):
            return conversation
    raise UnknownIdError(f"there is no conversation {conversation_id!r}; check its id")


def checked_filters(filters: Given, kind: type[Scope] = Filters) -> Given:
    """A copy whose lists hold clean ids, and can be read more than once."""
    known = kind.__annotations__
    unknown = ", ".join(sorted(filters.keys() - known.keys()))
    require(not unknown, f"no such filter: {unknown}; use {', '.join(known)}")
    copy: Any = dict(filters)
    for name in Scope.__annotations__:
        if (given := copy.get(name)) is not None:
            copy[name] = clean_ids(given)
    return cast(Given, copy)


def clean_ids(given: Iterable[object] | int) -> list[str]:
    """One id or several, as posts have them."""
    return [clean_id(str(one)) for one in ([given] if isinstance(given, str | int) else given)]


def criteria_of(index: Index, k: int, filters: Mapping[str, Any]) -> Criteria:
    require(isinstance(k, Integral) and k >= 0, f"k must be a whole number, 0 or more, not {k!r}")
    since, channels, allow = filters.get("active_since"), filters.get("channels"), filters.get("allow")
    return Criteria(
        latest=max(LATEST, min(2 * int(k), len(index.conversations))),
        joined=bool(filters.get("joined", True)),
        unanswered=bool(filters.get("unanswered", False)),
        since=-math.inf if since is None else to_seconds(since, "active_since"),
        any_channel=channels is None,
        channels=_sorted(map(index.channels.find, channels or ())),
        excluded_channels=_sorted(map(index.channels.find, filters.get("exclude_channels") or ())),
        any_conversation=allow is None,
        allowed=conversations_named(index, allow or ()),
        excluded=conversations_named(index, filters.get("exclude") or ()),
    )


def conversations_named(index: Index, names: Iterable[str]) -> Longs:
    """A caller may still know a conversation by the id that had a forgotten member's name in it."""
    find = index.conversations.find
    return _sorted(number for name in names for number in (find(name), find(alias(name))))


def _sorted(numbers: Iterable[int]) -> Longs:
    return np.array(sorted(set(numbers) - {NOBODY}), np.int64)
