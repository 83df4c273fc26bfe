"""Taking a forgotten member out of posts: their own, and their name and titles where others' repeat them.

An id that holds their name becomes an alias, a digest of it, so that replies still find their thread.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import product

import polars as pl
from msgspec.structs import replace

from chimein.events.merging import owner_of, owners_in, tombstone
from chimein.events.removals import Removals, digest
from chimein.events.schema import Post, links_of, micros, posts_in
from chimein.events.threads import place
from chimein.events.titles import digests_of, joined, path_of, title_digest

_ALIAS = "forgotten-"
_IDS = "post_id", "conversation_id", "parent_id"
NAMING = *_IDS, "author", "owner", "author_name", "links"
"""The columns that `touching` reads."""
# The two kinds of address that say whose post it is: ActivityPub's and the AT Protocol's.
_ADDRESS = re.compile(r"https?://([^/]+)/(?:users/|@)([^/]+)/|at://([^/]+)/")
_SHORT_NAME, _SHORT_NUMBER, _LONGEST_NAME = 4, 5, 1000


def alias(name: str) -> str:
    return name if name.startswith(_ALIAS) else _ALIAS + digest(name)[:32]


def stored_id(name: str, removals: Removals) -> str:
    """The id of a post or a conversation as it may be kept: its alias, if it names a forgotten member."""
    hides = (removals.aliases and alias(name) in removals.aliases) or _is_their_address(name, removals)
    return alias(name) if hides else name


def without_forgotten(post: Post, removals: Removals, opening_of: Callable[[Post], Post | None]) -> Post:
    """`post` as it may be kept. `opening_of` gives the first post of its conversation, if that is another."""
    if not removals.forgotten:
        return post
    ids = {field: name and stored_id(name, removals) for field in _IDS for name in [getattr(post, field)]}
    if not removals.is_forgotten(owner := owner_of(post)):
        post = replace(post, **ids)
        if post.links:
            post.links = list(dict.fromkeys(stored_id(name, removals) for name in post.links))
        if post.title and _is_their_title(post.title, post, removals):
            post.title = None
        if post.url and (
            _is_their_address(post.url, removals)
            or any(_is_their_title(part, post, removals) for part in filter(None, path_of(post.url)))
        ):
            post.url = None
        return post
    opening, names = opening_of(post), _names([owner, post.author_name])
    for field in _IDS[:2] if opening is None else _IDS[:1]:
        if (name := ids[field]) and (_holds(name, names) or (field == "post_id" and _ADDRESS.match(name))):
            ids[field] = alias(name)
    titles = digests_of(post) - (set() if opening is None else digests_of(opening))  # Not the starter's.
    return replace(
        tombstone(post), **ids, author=None, owner=None, forgotten=True, past_titles=joined(titles)
    )


def remember(post: Post, removals: Removals) -> None:
    """Note the aliases and the titles that a forgotten member's tombstone holds."""
    if post.forgotten:
        names = post.post_id, post.conversation_id or ""
        removals.aliases.update(name for name in names if name.startswith(_ALIAS))
        written = micros(post.created_at)
        for key in product((post.conversation_id or post.post_id, ""), digests_of(post)):
            removals.titles[key] = min(written, removals.titles.get(key, written))


def forgetting(records: pl.DataFrame, removals: Removals, users: Collection[str] = ()) -> dict[int, Post]:
    """The rows of `records` that `without_forgotten` changes. The ids in `removals` are changed to match.

    `users` are forgotten members whose names are to be looked for even if they have no post here.
    """
    if not removals.forgotten:
        return {}
    owners, placed = owners_in(records), place(records, removals.hidden)
    gone = [user for user in owners.drop_nulls().unique() if removals.is_forgotten(user)]
    own = owners.is_in(gone).fill_null(False)
    order = pl.DataFrame({"conversation": placed.conversation_id, "time": placed.time}).with_row_index()
    first = order.select(pl.col("index").get(pl.col("time").arg_min()).over("conversation")).to_series()
    changed, taken = {}, set(records["post_id"].filter(records["post_id"].str.starts_with(_ALIAS)))

    def screen(rows: pl.Series) -> None:
        for row, post in zip(rows.arg_true(), posts_in(records.filter(rows)), strict=True):
            kept = without_forgotten(post, removals, partial(opening_at, row))
            while kept.post_id != post.post_id and kept.post_id in taken:  # It is there under both ids.
                kept = Post(f"{kept.post_id}+", erased=True, forgotten=True)
            if kept != post:
                taken.add(kept.post_id)
                changed[row] = kept
                remember(kept, removals)

    def opening_at(row: int, _: Post) -> Post | None:
        return None if first[row] == row else Post(*records.row(first[row]))

    screen(own)
    # An id may be theirs if no post of another member has it: it is missing, or its author is.
    _, linked = links_of(records)
    mentioned = pl.concat([*(records[field] for field in _IDS), linked]).drop_nulls().unique()
    loose = mentioned.filter(
        ~mentioned.is_in(records["post_id"].filter(owners.is_not_null() & ~own).implode())
    )
    if names := _names([*users, *gone, *records["author_name"].filter(own).unique()]):
        # A link to a conversation that is here shares the fate of that conversation's id.
        absent = linked.filter(~linked.is_in(records["conversation_id"].implode()))
        suspects = loose.filter(
            loose.is_in(pl.concat([records["parent_id"], records["post_id"], absent]).implode())
        )
        found = suspects.str.to_lowercase().str.extract_many(names, overlapping=True)
        some = found.list.len() > 0
        for name, held in zip(suspects.filter(some), found.filter(some).to_list(), strict=True):
            removals.aliases.update([alias(name)] if _holds(name, held, apart=True) else ())
    renamed = [name for name in loose if stored_id(name, removals) != name]
    started = placed.conversation_id.filter(own | records["forgotten"]).implode()
    titled = records["title"].is_not_null() | records["url"].is_not_null()
    named = _naming(records, lambda ids: ids.is_in(renamed))
    screen(~own & (named | (titled & placed.conversation_id.is_in(started))).fill_null(False))
    _rename(removals)
    return changed


def touching(records: pl.DataFrame, user: str) -> pl.Series:
    """The rows whose conversations are all that `forgetting` needs to see for one more member."""
    own = owners_in(records) == user
    names = _names([user, *records["author_name"].filter(own).unique()])
    theirs = records["post_id"].filter(own).implode()
    return _naming(
        records, lambda ids: ids.str.to_lowercase().str.contains_any([*names, _ALIAS]) | ids.is_in(theirs)
    ).arg_true()


def _naming(records: pl.DataFrame, wanted: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Whether each row has a `wanted` id, of its own or among its links."""
    rows, linked = links_of(records)
    linking = rows[linked.to_frame().select(wanted(pl.first())).to_series().to_numpy()]
    return records.select(pl.any_horizontal(wanted(pl.col(*_IDS)))).to_series().scatter(linking, True)


def _rename(removals: Removals) -> None:
    for ids in removals.deleted, removals.hidden, removals.closed, removals.reopened:
        kept = {stored_id(name, removals) for name in ids}
        ids.clear()
        ids.update(kept)
    removals.dismissed = {(user, stored_id(name, removals)) for user, name in removals.dismissed}
    removals.marks = {(c, name if c == "author" else stored_id(name, removals)) for c, name in removals.marks}


def _names(given: Iterable[str | None]) -> list[str]:
    """What to look for in ids. Of "name@server", an id may hold the name with another server's."""
    names = {part for name in filter(None, given) for part in (name.lower(), name.lower().partition("@")[0])}
    return [name for name in names if (_SHORT_NUMBER if name.isdigit() else 1) <= len(name) <= _LONGEST_NAME]


def _holds(identifier: str, names: Iterable[str], *, apart: bool = False) -> bool:
    """Whether an id has one of `names` in it. A short one may be there by chance, so it must stand apart."""
    text = identifier.lower()
    return not text.isdigit() and any(
        name in text
        if len(name) >= _SHORT_NAME and not (apart or name.isdigit())
        else re.search(f"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text)
        for name in names
    )


def _is_their_address(address: str, removals: Removals) -> bool:
    found = _ADDRESS.match(address) if removals.forgotten else None
    return found is not None and removals.is_forgotten(found[3] or f"{found[2]}@{found[1]}".lower())


def _is_their_title(title: str, post: Post, removals: Removals) -> bool:
    """A reply that names no conversation may be in any, so it is matched by the title alone."""
    conversation = post.conversation_id or ("" if post.parent_id else post.post_id)
    written = removals.titles.get((conversation, title_digest(title))) if removals.titles else None
    if written is None:
        return False
    # An earlier post that answers none is the real opening, and the title is its own.
    return post.parent_id is not None or post.created_at is None or written <= micros(post.created_at)
