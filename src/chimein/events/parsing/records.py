"""Posts and follows as `observe` and the HTTP service are given them: all are read, or none is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from chimein.errors import InputError
from chimein.events.parsing.columns import FOLLOWS_LAYOUT, POSTS_LAYOUT, CellError, Layout
from chimein.events.parsing.frames import NamedColumns, dict_columns, frame_columns, is_frame
from chimein.events.parsing.lenient import LENIENT
from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.plain import NotPlainError, plain_follow, plain_post
from chimein.events.parsing.scalars import refusal
from chimein.events.parsing.tables import cells_by_role, typed
from chimein.events.schema import Events, Follow, Post

_OF_A_NEW_POST = ("author", "created_at", "text")
_OWN_NAMES = {role: role for role in _OF_A_NEW_POST}


def parse_events(posts: Any = (), follows: Any = ()) -> Events:
    """Read a dict, an iterable of dicts or a data frame of posts, and the same of follows.

    A post needs only its id, since it may be an edit or a mark. `Post` and `Follow` objects pass through.
    """
    parsed, given, key_of = _parse(posts, Post, POSTS_LAYOUT, plain_post)
    partial = [
        (at, role)
        for at, (post, keys) in enumerate(zip(parsed, given, strict=True))
        if post.public is not False and not post.erased
        for role in _OF_A_NEW_POST
        if getattr(post, role) is None
        and (role == "created_at" or (keys is not post and (role not in key_of or key_of[role] not in keys)))
    ]
    return Events(parsed, _parse(follows, Follow, FOLLOWS_LAYOUT, plain_follow)[0], partial=partial)


def _parse(
    source: Any, kind: type[Post | Follow], layout: Layout, plain: Callable[[Any], Any]
) -> tuple[list[Any], Sequence[Any], Mapping[str, str]]:
    """The events, the keys that each came with, and the key that plays each role."""
    if is_frame(source):
        columns = frame_columns(source)
        height = len(columns.at(0)) if columns.names else 0
        events, key_of = _from_columns(columns, range(height), kind, layout)
        return events, [columns.names] * height, key_of
    single = isinstance(source, Mapping | str | bytes) or not isinstance(source, Iterable)
    records = [source] if single else list(source)
    places = [at for at, record in enumerate(records) if not isinstance(record, kind)]
    rows = [records[at] for at in places]
    for at, row in zip(places, rows, strict=True):
        if not isinstance(row, Mapping):
            noun, shown = kind.__name__.lower(), " ".join(f"{row!r:.60}".splitlines())
            raise InputError(
                f"{noun} {at + 1}: a {noun} is a dictionary with {', '.join(layout.required)}, not {shown}"
            )
    try:
        parsed, key_of = list(map(plain, rows)), _OWN_NAMES
    except NotPlainError:
        parsed, key_of = _from_columns(dict_columns(rows), places, kind, layout)
    events = records.copy()
    for at, event in zip(places, parsed, strict=True):
        events[at] = event
    return events, records, key_of


def _from_columns(
    columns: NamedColumns, places: Sequence[int], kind: type[Post | Follow], layout: Layout
) -> tuple[list[Any], dict[str, str]]:
    if not places:
        return [], {}
    noun, source = kind.__name__.lower(), f"the table of {layout.rows}"
    roles = layout.match(columns.names, {}, source, required=())
    key_of = {role: columns.names[at] for role, at in roles.items()}
    if key_of.get("author") == "author_name" and (
        "edited_at" in roles or not roles.keys() >= {*_OF_A_NEW_POST}
    ):
        roles["author_name"] = roles.pop("author")  # An edit of the handle does not change the author.
        del key_of["author"]
    for role in layout.keys:
        if role not in roles:
            needs = ", ".join(layout.required)
            raise InputError(f"{noun} {places[0] + 1}: {role} is missing; a {noun} needs {needs}")

    def refused(row: int, role: str) -> InputError:
        column = columns.at(roles[role])
        cell = (column.to_physical() if column.dtype.is_temporal() else column).slice(row, 1).to_list()[0]
        return InputError(f"{noun} {places[row] + 1}: {refusal(role, cell, layout.schema.get(role))}")

    try:
        cells = cells_by_role(columns, roles, TableOptions(), source)
        table, unread = typed(cells, layout, TableOptions(), source)
    except CellError as error:
        row = error.cell
        if isinstance(row, str):
            row = [str(cell).strip() for cell in cells[error.role]].index(row)
        raise refused(row, error.role) from None
    unread = {role: rows for role, rows in unread.items() if role not in LENIENT}
    unread |= {role: table[role].is_null().arg_true() for role in layout.keys if table[role].has_nulls()}
    if unread:
        raise refused(*min((rows[0], role) for role, rows in unread.items()))
    return [kind(*row) for row in table.iter_rows()], key_of
