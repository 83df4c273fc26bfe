"""Taking a forgotten member out of posts: their own, and their name and titles where others' repeat them.

An id that holds their name becomes an alias, a digest of it, so that replies still find their thread.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial

import polars as pl
from msgspec.structs import replace

from chimein.events.merging import owner_of, owners_in, tombstone
from chimein.events.removals import Removals, digest
from chimein.events.schema import Post, micros, posts_in
from chimein.events.threads import place

_ALIAS = "forgotten-"
_IDS = "post_id", "conversation_id", "parent_id"
# The two kinds of address that say whose post it is: ActivityPub's and the AT Protocol's.
_ADDRESS = re.compile(r"https?://([^/]+)/(?:users/|@)([^/]+)/|at://([^/]+)/")
_REPLY_PREFIX = re.compile(r"^(?:\s*(?:(?:re|aw|sv|fwd?)\s*:|\[[^\]]*\]))+")
_SHORT_NAME, _SHORT_NUMBER = 4, 5


def alias(name: str) -> str:
    return name if name.startswith(_ALIAS) else _ALIAS + digest(name)[:32]


def stored_id(name: str, removals: Removals) -> str:
    """The id of a post or a conversation as it may be kept: its alias, if it names a forgotten member."""
    hides = (removals.aliases and alias(name) in removals.aliases) or _is_their_address(name, removals)
    return alias(name) if hides else name


def without_forgotten(post: Post, removals: Removals, opening_of: Callable[[Post], Post | None]) -> Post:
    """`post` as it may be kept. `opening_of` gives its conversation's first post, if that is an earlier one."""
    if not removals.forgotten:
        return post
    ids = {field: name and stored_id(name, removals) for field in _IDS for name in [getattr(post, field)]}
    if not removals.is_forgotten(owner := owner_of(post)):
        post = replace(post, **ids)
        if post.title and _is_their_title(post.title, post, removals):
            post.title = None
        if post.url and (
            _is_their_address(post.url, removals)
            or any(_is_their_title(part, post, removals) for part in post.url.split("/")[3:])
        ):
            post.url = None
        return post
    opening = opening_of(post)
    if pattern := _pattern([owner, post.author_name]):
        named = _IDS[:2] if opening is None else _IDS[:1]
        ids |= {field: alias(name) for field in named if (name := ids[field]) and re.search(pattern, name)}
    title = _title_digest(post.title) if post.title else None
    if opening is not None and title == _title_digest(opening.title or ""):  # It is the starter's.
        title = None
    return replace(tombstone(post), **ids, author=None, owner=None, forgotten=True, title=title)


def remember(post: Post, removals: Removals) -> None:
    """Note the aliases and the title that a forgotten member's tombstone holds."""
    if post.forgotten:
        names = post.post_id, post.conversation_id or ""
        removals.aliases.update(name for name in names if name.startswith(_ALIAS))
        for conversation in (post.conversation_id or post.post_id, "") if post.title else ():
            key, written = (conversation, post.title or ""), micros(post.created_at)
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
    changed = {}

    def screen(rows: pl.Series) -> None:
        for row, post in zip(rows.arg_true(), posts_in(records.filter(rows)), strict=True):
            kept = without_forgotten(post, removals, partial(opening_at, row))
            if kept != post:
                changed[row] = kept
                remember(kept, removals)

    def opening_at(row: int, _: Post) -> Post | None:
        return None if first[row] == row else Post(*records.row(first[row]))

    screen(own)
    # An id may be theirs if no post of another member has it: it is missing, or its author is.
    mentioned = pl.concat(records[field] for field in _IDS).drop_nulls().unique()
    loose = mentioned.filter(
        ~mentioned.is_in(records["post_id"].filter(owners.is_not_null() & ~own).implode())
    )
    if pattern := _pattern([*users, *gone, *records["author_name"].filter(own).unique()], whole=True):
        posts = pl.concat([records["parent_id"], records["post_id"]]).implode()
        removals.aliases.update(map(alias, loose.filter(loose.is_in(posts) & loose.str.contains(pattern))))
    renamed = [name for name in loose if stored_id(name, removals) != name]
    started = placed.conversation_id.filter(own | records["forgotten"]).implode()
    titled = records["title"].is_not_null() | records["url"].is_not_null()
    named = records.select(pl.any_horizontal(pl.col(*_IDS).is_in(renamed))).to_series()
    screen(~own & (named | (titled & placed.conversation_id.is_in(started))).fill_null(False))
    _rename(removals)
    return changed


def _rename(removals: Removals) -> None:
    for ids in removals.deleted, removals.hidden, removals.closed, removals.reopened:
        kept = {stored_id(name, removals) for name in ids}
        ids.clear()
        ids.update(kept)
    removals.dismissed = {(user, stored_id(name, removals)) for user, name in removals.dismissed}
    removals.marks = {(c, name if c == "author" else stored_id(name, removals)) for c, name in removals.marks}


def _pattern(names: Iterable[str | None], *, whole: bool = False) -> str:
    """What finds any of `names` in an id. A short one may be there by chance, so it must stand apart."""
    parts = []
    for name in filter(None, names):
        if len(name) >= _SHORT_NAME and not name.isdigit() and not whole:
            parts.append(_escaped(name))
        elif len(name) >= _SHORT_NUMBER or not name.isdigit():
            parts.append(f"(?:^|[^a-z0-9]){_escaped(name)}(?:$|[^a-z0-9])")
    return "(?i)" + "|".join(parts) if parts else ""


def _escaped(name: str) -> str:
    """As both Python's and Polars' regular expressions read it."""
    return "".join(f"\\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in name)


def _is_their_address(address: str, removals: Removals) -> bool:
    found = _ADDRESS.match(address) if removals.forgotten else None
    return found is not None and removals.is_forgotten(found[3] or f"{found[2]}@{found[1]}".lower())


def _title_digest(title: str) -> str:
    """The same for a title, for "Re:" and that title, and for its slug in an address."""
    plain = "".join(filter(str.isalnum, _REPLY_PREFIX.sub("", title.casefold())))
    return digest(plain or title)


def _is_their_title(title: str, post: Post, removals: Removals) -> bool:
    """A reply that names no conversation may be in any, so it is matched by the title alone."""
    if not removals.titles or post.forgotten:
        return False
    conversations = [post.conversation_id or post.post_id, *([""] if post.parent_id else [])]
    written = [removals.titles.get((name, _title_digest(title))) for name in conversations]
    return any(t is not None and (post.created_at is None or t <= micros(post.created_at)) for t in written)
