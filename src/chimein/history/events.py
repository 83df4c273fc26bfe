"""One post or follow as it arrives live, checked without the cost of building a table."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

from chimein.community import Community
from chimein.errors import InputError
from chimein.events.schema import DELETED_AUTHOR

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


def edited(known: Post, new: Post) -> Post:
    """A known post once another version has come. It keeps its time, and what that version leaves out."""
    if known.edited_at is not None and (new.edited_at is None or new.edited_at < known.edited_at):
        new = known._replace(author=new.author and known.author)
    merged = Post(*(old if value is None else value for old, value in zip(known, new, strict=True)))  # type: ignore[arg-type]
    if known.author is None or new.author is None:  # An account that is gone stays gone.
        merged = merged._replace(author=None, author_name=None)
    return merged._replace(created_at=known.created_at)


class Events(NamedTuple):
    posts: list[Post]
    follows: list[Follow]
    withdrawn: list[str]
    """The ids of posts that came marked as private, hidden or deleted."""


def parse_events(posts: Any = (), follows: Any = ()) -> Events:
    """What `observe` was given, all checked before any is used. A `Community` brings its own follows."""
    if isinstance(posts, Community):
        own = parse_events(posts.posts, posts.follows)
        return own._replace(follows=own.follows + parse_events(follows=follows).follows)
    posts, follows = _listed(posts), _listed(follows)
    withdrawn: list[str] = []
    if _needs_reading(posts, Post):
        table, withdrawn = _readers().public_and_withdrawn(posts)
        posts = table.iter_rows(named=True)
    if _needs_reading(follows, Follow):
        follows = _readers().follows_table(follows).iter_rows(named=True)
    return Events(_parse_all(Post, posts), _parse_all(Follow, follows), withdrawn)


def parse_posts(source: Any) -> list[Post]:
    return parse_events(source).posts


def to_id(value: object, name: str = "the id") -> str:
    """An id as posts have it, so that 7 and "7" are one."""
    return _required_id({name: value}, name)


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


def _readers() -> Any:
    from chimein import readers  # Slow to import, and plain records do without it.

    return readers


def _listed(source: Any) -> Any:
    if hasattr(source, "columns"):
        return source
    return [source] if isinstance(source, Mapping | str | Post | Follow) else list(source)


def _needs_reading(source: Any, kind: type[Post] | type[Follow]) -> bool:
    """A frame does, and so does a field that is not ours: it may be a synonym, or mark a post as private."""
    if not isinstance(source, list):
        return True
    fields = set(kind._fields)
    return any(isinstance(record, Mapping) and not record.keys() <= fields for record in source)


def _parse_all(kind: type[Post] | type[Follow], records: Iterable[Any]) -> list[Any]:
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
