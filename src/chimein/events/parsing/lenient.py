"""The columns `links` and `accepted`. Tables use these names for other things too, so none is refused."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl

from chimein.events.parsing import values
from chimein.events.schema import MOST_LINKS
from chimein.ids import NOBODY, positions
from chimein.storage.strings import SEPARATOR, split_lists

_YES = ("1", "1.0", "true", "t", "yes", "y")
_BRACKETS = ("[]", "{}", "()")
_BETWEEN = re.compile(r"[,;|\n]")
_QUOTED_OR_BARE = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,;|]+)""")
_STRUCTURE = re.compile(r"""[\[{]|["']\s*:""")


class UnreadableError(Exception):
    """The value means something else."""


def links_in(value: object) -> list[str] | None:
    """The distinct ids in a list, in the text of one, or alone. None if the value says nothing."""
    cell = values.simple(value)
    if cell is None or (isinstance(cell, str) and cell.strip().lower() in values.NULL_WORDS):
        return None
    items: Any = _listed(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(items, dict):
        raise UnreadableError
    if not isinstance(items, values.NESTED):
        items = [items]
    ids = list(dict.fromkeys(filter(None, map(_id, items))))
    return (sorted(ids) if isinstance(items, set | frozenset) else ids)[:MOST_LINKS]


def flag_in(value: object) -> bool | None:
    """Only a plain yes counts: a date may be when a moderator let the post through."""
    cell = values.simple(value)
    word = (values.spelled(cell) or "").strip().lower()
    if isinstance(cell, values.NESTED) or word not in (*_YES, *values.NO_WORDS, *values.NULL_WORDS):
        raise UnreadableError
    return None if word in values.NULL_WORDS else word in _YES


LENIENT: dict[str, Callable[[object], Any]] = {"links": links_in, "accepted": flag_in}


def read_leniently(column: pl.Series, role: str) -> tuple[pl.Series, pl.Series]:
    """A column of any type in the type of `role`, and the rows that could not be read and are null."""
    if column.dtype == pl.Object:
        cells, places = column.to_list(), pl.int_range(len(column), eager=True)
    elif _may_be_read(column.dtype):
        distinct = column.drop_nulls().unique()
        cells, places = distinct.to_list(), pl.Series(positions(column, distinct)).replace(NOBODY, None)
    else:
        return pl.Series().clear(len(column)), column.is_not_null().arg_true()
    read: list[Any] = [None] * len(cells)
    unread = []
    for at, cell in enumerate(cells):
        try:
            read[at] = LENIENT[role](cell)
        except UnreadableError:
            unread.append(at)
    if role == "links":  # Polars takes strings far sooner than lists.
        joined = [None if ids is None else SEPARATOR.join(ids) for ids in read]
        found = split_lists(pl.Series(joined, dtype=pl.String))
    else:
        found = pl.Series(read, dtype=pl.Boolean)
    return found.gather(places), places.is_in(unread).arg_true()


def _may_be_read(kind: Any) -> bool:
    inner = kind.inner if isinstance(kind, pl.List | pl.Array) else kind
    return not (inner.is_temporal() or inner.is_nested())


def _listed(text: str) -> Any:
    """A list as JSON, Python, NumPy or PostgreSQL prints it, or as a person types it."""
    if text[0] + text[-1] in _BRACKETS:
        with suppress(ValueError, RecursionError):
            return json.loads(text) or []
        if _STRUCTURE.search(text := text[1:-1]):
            raise UnreadableError
    if "'" in text or '"' in text:
        return ["".join(parts) for parts in _QUOTED_OR_BARE.findall(text)]
    return _BETWEEN.split(text) if _BETWEEN.search(text) else text.split()


def _id(item: object) -> str:
    item = values.simple(item)
    inexact = isinstance(item, float) and abs(item) >= values.EXACT_BELOW
    if inexact or isinstance(item, (bool, datetime, *values.NESTED)):
        raise UnreadableError
    return values.clean_id(values.spelled(item) or "")
