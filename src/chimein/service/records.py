"""The service's limits on the posts and follows in a request. The library's parser reads them later."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from chimein.errors import InputError, require
from chimein.events.parsing.columns import PRIVACY_COLUMNS
from chimein.events.parsing.lenient import LENIENT, UnreadableError
from chimein.events.schema import COPIES, FOLLOWS, MOST_LINKS, Follow, Post
from chimein.service.events import Event
from chimein.service.schemas import MAX_ID

MAX_BATCH = 1000
_LONGEST = {"text": 100_000, "title": 2000, "url": 2000, "links": 100_000}
_FIELDS = {"post": [*COPIES, *PRIVACY_COLUMNS], "follow": [*FOLLOWS]}


def events_in(body: Any, kind: str) -> list[Event]:
    """The events of a body with one record or a list of them."""
    records = body if isinstance(body, list) else [body]
    require(
        1 <= len(records) <= MAX_BATCH, f"body: send from 1 to {MAX_BATCH:,} records, not {len(records):,}"
    )
    for at, record in enumerate(records):
        require(isinstance(record, dict), f"body[{at}]: a {kind} is an object")
        for name, value in record.items():
            require(name in _FIELDS[kind], f"body[{at}].{name:.60}: a {kind} has no such field")
            longest = _LONGEST.get(name, MAX_ID)
            require(
                not isinstance(value, str) or len(value) <= longest,
                f"body[{at}].{name}: over {longest:,} characters",
            )
            if name in LENIENT:
                _check_lenient(name, value, f"body[{at}].{name}")
    return [Event(kind, record) for record in records]


def _check_lenient(name: str, value: object, place: str) -> None:
    """The parser passes over a value that means something else, but a request's fields have one meaning."""
    try:
        read = LENIENT[name](value)
    except UnreadableError:
        wanted = "a list of conversation ids" if name == "links" else "true or false"
        raise InputError(f"{place}: give {wanted}") from None
    if isinstance(read, list):
        require(all(len(one) <= MAX_ID for one in read), f"{place}: an id is over {MAX_ID:,} characters")


@contextmanager
def located() -> Iterator[None]:
    """Name a bad record by its place in the body, as every other error does."""
    try:
        yield
    except InputError as error:
        raise InputError(
            re.sub(r"^(?:post|follow) (\d+)", lambda n: f"body[{int(n[1]) - 1}]", str(error))
        ) from None


def schema_of(kind: str) -> dict[str, Any]:
    """For OpenAPI: one record, or a list of them."""
    (one,) = msgspec.json.schema({"post": Post, "follow": Follow}[kind])["$defs"].values()
    fields = {
        name: one["properties"].get(name, {}) | {"maxLength": _LONGEST.get(name, MAX_ID)}
        for name in _FIELDS[kind]
    }
    if "links" in fields:
        fields["links"] = {
            "anyOf": [{"type": "array", "items": {"type": "string", "maxLength": MAX_ID}}, {"type": "null"}],
            "description": f"The conversations that it links to. The first {MOST_LINKS} count.",
        }
    one = {"type": "object", "properties": fields, "required": one["required"], "additionalProperties": False}
    return {"anyOf": [one, {"type": "array", "items": one, "minItems": 1, "maxItems": MAX_BATCH}]}
