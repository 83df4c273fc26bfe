"""One post or follow as it arrives live, checked without the cost of building a table."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

from chimein.community import DELETED_AUTHOR, Community
from chimein.errors import InputError

Time = datetime | str | float
"""A datetime (UTC if naive), ISO 8601 text, or seconds or milliseconds since 1970."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECONDS_FROM = 1e11  # As seconds this would be the year 5138; as milliseconds it is 1973.


class Post(NamedTuple):
    """A row of `community.POSTS`."""

    post_id: str
    conversation_id: str | None
    parent_id: str | None
    author: str | None
    created_at: datetime
    text: str
    author_name: str | None = None
    channel: str | None = None
    title: str | None = None
    url: str | None = None
    likes: int | None = None
    shares: int | None = None
    edited_at: datetime | None = None
    bot: bool | None = None
    closed: bool | None = None

    @classmethod
    def parse(cls, record: Mapping[str, Any]) -> "Post":
        _check_fields(record, "post", "post_id", "author", "created_at", "text")
        author = _id(record, "author")
        return cls(
            _required_id(record, "post_id"),
            _id(record, "conversation_id"),
            _id(record, "parent_id"),
            None if author == DELETED_AUTHOR else author,
            to_time(record["created_at"], "created_at"),
            _text(record, "text") or "",
            _id(record, "author_name"),
            _id(record, "channel"),
            _text(record, "title"),
            _text(record, "url"),
            _count(record, "likes"),
            _count(record, "shares"),
            _optional_time(record, "edited_at"),
            _flag(record, "bot"),
            _flag(record, "closed"),
        )


class Follow(NamedTuple):
    """A row of `community.FOLLOWS`."""

    follower: str
    followee: str
    followed_at: datetime | None = None

    @classmethod
    def parse(cls, record: Mapping[str, Any]) -> "Follow":
        _check_fields(record, "follow", "follower", "followee")
        follower, followee = _required_id(record, "follower"), _required_id(record, "followee")
        return cls(follower, followee, _optional_time(record, "followed_at"))


def parse_events(posts: Any, follows: Any) -> tuple[list[Post], list[Follow]]:
    """What `observe` was given, all checked before any is used. A `Community` brings its own follows."""
    if isinstance(posts, Community):
        return parse_posts(posts.posts), parse_follows(posts.follows) + parse_follows(follows)
    return parse_posts(posts), parse_follows(follows)


def parse_posts(source: Any) -> list[Post]:
    """The posts of a data frame, or of one or many records."""
    return _parse_all(Post, source)


def parse_follows(source: Any) -> list[Follow]:
    return _parse_all(Follow, source)


def to_time(value: Time, name: str = "the time") -> datetime:
    with suppress(ValueError, OverflowError):
        if isinstance(value, Real) and not isinstance(value, bool):
            unit = 1000 if abs(value) >= _MILLISECONDS_FROM else 1
            return _EPOCH + timedelta(seconds=float(value) / unit)
        time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        if isinstance(time, datetime) and time == time:  # pandas' missing time is a datetime too.
            return time.replace(tzinfo=UTC) if time.tzinfo is None else time.astimezone(UTC)
    raise InputError(f"{name} is {value!r:.60}; give a time such as 2024-03-01T12:00:00Z, or epoch seconds")


def to_seconds(value: Time, name: str = "the time") -> float:
    return (to_time(value, name) - _EPOCH).total_seconds()


def _parse_all(kind: type[Post] | type[Follow], source: Any) -> list[Any]:
    is_frame, fields = hasattr(source, "columns"), set(kind._fields)
    records: Any = (
        source if is_frame else [source] if isinstance(source, Mapping | str | kind) else list(source)
    )
    # Another field may be a synonym, or may mark the post as private. The readers know them all.
    if is_frame or any(isinstance(record, Mapping) and not record.keys() <= fields for record in records):
        from chimein import readers

        table = (readers.posts_table if kind is Post else readers.follows_table)(records)
        records = table.iter_rows(named=True)
    parsed: list[Any] = []
    try:
        for record in records:
            parsed.append(record if isinstance(record, kind) else kind.parse(record))
    except InputError as error:
        raise InputError(f"{kind.__name__.lower()} {len(parsed) + 1}: {error}") from None
    return parsed


def _check_fields(record: object, kind: str, *required: str) -> None:
    if not isinstance(record, Mapping):
        raise InputError(f"a {kind} is a dictionary with {', '.join(required)}, not {record!r:.60}")
    for name in required:
        if name not in record:
            raise InputError(f"{name} is missing; a {kind} needs {', '.join(required)}")


def _is_null(value: object) -> bool:
    return value is None or value != value  # Records from pandas hold NaN for null.


def _text(record: Mapping[str, Any], name: str) -> str | None:
    value = record.get(name)
    if isinstance(value, str):  # Half an emoji, from a client that cut the text, could not be saved.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if _is_null(value):
        return None
    raise InputError(f"{name} is {value!r:.60}; give it as text")


def _id(record: Mapping[str, Any], name: str) -> str | None:
    value = record.get(name)
    if value is None:
        return None
    if not isinstance(value, str) and isinstance(value, Integral):
        return str(value)
    return (_text(record, name) or "").strip() or None


def _required_id(record: Mapping[str, Any], name: str) -> str:
    if (value := _id(record, name)) is None:
        raise InputError(f"{name} is empty; give an id")
    return value


def _optional_time(record: Mapping[str, Any], name: str) -> datetime | None:
    return None if _is_null(record.get(name)) else to_time(record[name], name)


def _count(record: Mapping[str, Any], name: str) -> int | None:
    if _is_null(value := record.get(name)):
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if abs(count := int(value)) < 2**63:  # type: ignore[arg-type]
            return count
    raise InputError(f"{name} is {value!r:.60}; give a whole number")


def _flag(record: Mapping[str, Any], name: str) -> bool | None:
    if _is_null(value := record.get(name)):
        return None
    if value not in (True, False):
        raise InputError(f"{name} is {value!r:.60}; give true or false")
    return bool(value)
