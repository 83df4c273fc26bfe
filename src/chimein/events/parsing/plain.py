"""A shortcut for plain records, since the parser of columns takes milliseconds for even one.

It gives what that parser would, or raises `NotPlainError`. It never refuses a record itself.
"""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from chimein.events.parsing.columns import POSTS_LAYOUT
from chimein.events.parsing.lenient import UnreadableError, links_in
from chimein.events.parsing.privacy import MARKS_IF_SET, MARKS_UNLESS_SET
from chimein.events.parsing.times import UNITS
from chimein.events.parsing.values import clean_id, encodable
from chimein.events.schema import COPIES, FOLLOWS, Follow, Post, time_at

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII
)
_EPOCH = re.compile(r"\d{9,13}(?:\.\d+)?|\d{15,19}", re.ASCII)  # With 8 or 14 digits it may be a date.


class NotPlainError(Exception):
    """The parser of columns must decide."""


def plain_post(record: Mapping[str, Any]) -> Post:
    fields, public = {}, None
    for name, value in record.items():
        if (convert := _POST_FIELDS.get(name)) is not None:
            if value is not None:
                fields[name] = convert(value)
        elif name not in MARKS_IF_SET and name not in MARKS_UNLESS_SET:
            raise NotPlainError
        elif value is not None:
            public = _flag(value) == (name in MARKS_UNLESS_SET) and public is not False
    if not fields.get("post_id") or ("author_name" in record and "author" not in record):
        raise NotPlainError
    return Post(**fields, public=public)


def plain_follow(record: Mapping[str, Any]) -> Follow:
    follower, followee = plain_id(record.get("follower")), plain_id(record.get("followee"))
    if not (follower and followee and record.keys() <= FOLLOWS.keys()):
        raise NotPlainError
    time = record.get("followed_at")
    return Follow(follower, followee, None if time is None else plain_time(time))


def plain_id(value: object) -> str | None:
    if type(value) is str:
        return clean_id(value) or None
    return str(_count(value))


def plain_time(value: Any) -> datetime:
    try:
        if type(value) is str and _ISO.fullmatch(value):
            value = datetime.fromisoformat(value)
        if type(value) is datetime:
            return value.replace(tzinfo=UTC) if value.utcoffset() is None else value.astimezone(UTC)
        if type(value) in (int, float) or (type(value) is str and _EPOCH.fullmatch(value)):
            number = float(value)
            return time_at(round(number * next(unit for below, unit in UNITS if abs(number) < below)))
    except (ValueError, OverflowError, StopIteration):
        pass
    raise NotPlainError


def _text(value: object) -> str:
    if type(value) is not str:
        raise NotPlainError
    return encodable(value)


def _count(value: object) -> int:
    if type(value) is not int or abs(value) >= 2**63:
        raise NotPlainError
    return value


def _flag(value: object) -> bool:
    if type(value) is not bool:
        raise NotPlainError
    return value


def _links(value: object) -> list[str] | None:
    try:
        return links_in(value)
    except UnreadableError:
        raise NotPlainError from None


_BY_TYPE: dict[type, Callable[[Any], Any]] = {
    str: _text,
    int: _count,
    bool: _flag,
    datetime: plain_time,
    list: _links,
}
_POST_FIELDS: dict[str, Callable[[Any], Any]] = {
    name: plain_id if name in POSTS_LAYOUT.ids + POSTS_LAYOUT.names else _BY_TYPE[kind.to_python()]
    for name, kind in COPIES.items()
    if name != "public"
}
