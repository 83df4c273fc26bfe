"""How the copies of one post add up: edits, repeats, and the site's marks."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime

import numpy as np
import polars as pl
from msgspec.structs import replace

from chimein.errors import InputError
from chimein.events.schema import (
    COPIES,
    DELETED_AUTHOR,
    RECORDS,
    Mark,
    Post,
    conform,
    micros,
    posts_in,
    with_rows,
)
from chimein.events.titles import digests_of, joined

_PLACE = ("post_id", "conversation_id", "parent_id", "created_at", "closed")
_TOMBSTONE = (*_PLACE, "author", "owner", "forgotten", "past_titles")
_MARK = (*_PLACE, "edited_at", "public")  # Not the author: who wrote a private post is private too.
OUTLINE = tuple(dict.fromkeys((*_TOMBSTONE, *_MARK, "erased")))
"""The fields that are not a post's content."""

_EDITABLE = tuple(name for name in COPIES if name not in ("post_id", "edited_at"))


class ClashError(InputError):
    """One id names the posts of two authors."""


def merged(known: Post | None, new: Post) -> Post:
    """The post once another copy has come. Copies with different `edited_at` may come in any order."""
    if new.public is False and not new.erased:
        new = Post(**{name: getattr(new, name) for name in _MARK}, erased=True)
    if known is None or known == new:
        return new
    if known.forgotten or new.forgotten:
        return known if known.forgotten or owner_of(known) else new
    owners = owner_of(known), owner_of(new)
    if all(owners) and owners[0] != owners[1] and not new.erased:
        raise ClashError(
            f"post_id {new.post_id!r} is used by different authors: "
            "read one site at a time, or name the column of each post's own id with --column post_id=NAME"
        )
    post = _combined(known, new)
    if DELETED_AUTHOR in (known.author, new.author):  # An account that is gone stays gone.
        post = replace(post, author=DELETED_AUTHOR, author_name=None)
    if post.author in (None, DELETED_AUTHOR):
        post.owner = owners[0] or owners[1]
    if new.public is False and not (known.public and _outdates(known, new.edited_at)):
        dates = [copy.edited_at for copy in (known, new) if copy.public is False and copy.edited_at]
        return replace(tombstone(post), public=False, edited_at=max(dates, default=None))
    if known.public is False and not _restores(new, known):
        return replace(tombstone(post), public=False, edited_at=known.edited_at)
    return post


def tombstone(post: Post) -> Post:
    """`post` without its content. A mark stays a mark."""
    kept = OUTLINE if post.public is False else _TOMBSTONE
    return replace(
        Post(**{name: getattr(post, name) for name in kept}),
        erased=True,
        past_titles=joined(digests_of(post)),
    )


def owner_of(post: Post) -> str | None:
    return post.owner if post.author in (None, DELETED_AUTHOR) else post.author


def owners_in(records: pl.DataFrame) -> pl.Series:
    return records["author"].replace(DELETED_AUTHOR, None).fill_null(records["owner"])


def merge_table(copies: pl.DataFrame, clash: Callable[[int, str], None] | None = None) -> pl.DataFrame:
    """One record for each id, in the place of its first copy.

    A copy by another author is an error, unless `clash` is there to be told its row and the problem.
    """
    copies = conform(copies, RECORDS)
    copies = _emptied(copies, pl.col("public").eq_missing(False) & pl.col("erased").is_null(), _MARK)
    if copies["post_id"].hash().n_unique() == len(copies):  # Quicker than comparing the strings.
        return copies
    row, digest = pl.int_range(pl.len()), pl.col("digest")
    order = (
        copies.select("post_id", row=row, digest=copies.hash_rows())
        .with_columns(first=pl.col("row").min().over("post_id"), before=digest.shift().over("post_id"))
        .filter(digest.ne_missing(pl.col("before")))  # Most repeats are the same post again.
    )
    later = order.filter(pl.col("row") != pl.col("first"))
    firsts = later["first"].unique()
    changed = dict(zip(firsts, posts_in(copies[firsts]), strict=True))
    for first, at, copy in zip(later["first"], later["row"], posts_in(copies[later["row"]]), strict=True):
        try:
            changed[first] = merged(changed[first], copy)
        except ClashError as error:
            if clash is None:
                raise
            clash(at, str(error))
    keep = np.zeros(len(copies), bool)
    keep[order["first"].to_numpy()] = True
    return with_rows(copies, changed).filter(keep)


def tombstones(outline: pl.DataFrame) -> pl.DataFrame:
    """`tombstone`, for each row of a table that has no titles."""
    return _emptied(outline, pl.col("erased").is_null(), _TOMBSTONE)


def under(marks: Iterable[Mark]) -> pl.Expr:
    """Whether any of `marks` covers a row."""
    values: dict[str, list[str]] = {}
    for column, value in marks:
        values.setdefault(column, []).append(value)
    return pl.any_horizontal(False, *(pl.col(c).is_in(v) for c, v in values.items())).fill_null(False)


def _emptied(records: pl.DataFrame, condition: pl.Expr, kept: tuple[str, ...]) -> pl.DataFrame:
    gone = records.select(condition.fill_null(False)).to_series()
    if not gone.any():
        return records
    content = [name for name in RECORDS if name not in kept and records[name].count()]
    emptied = (pl.when(~gone).then(name).alias(name) for name in content)
    return records.with_columns(emptied).with_columns(records["erased"].set(gone, True))


def _combined(known: Post, new: Post) -> Post:
    """Each field from the newest copy that has it. A tombstone's fields only fill gaps."""
    old_versions, new_versions, versions, values = _versions(known), _versions(new), {}, {}
    for name in _EDITABLE:
        old, value = getattr(known, name), getattr(new, name)
        newer = not new.erased and (known.erased or new_versions[name] >= old_versions[name])
        if value is not None and (old is None or newer):
            values[name], versions[name] = value, new_versions[name]
        elif old is not None:
            values[name], versions[name] = old, old_versions[name]
    edited_at = max((c.edited_at for c in (known, new) if c.edited_at and not c.erased), default=None)
    past = {*(known.past_titles or "").split(), *(new.past_titles or "").split()}
    for copy in known, new:
        if copy.title not in (None, values.get("title")):
            past |= digests_of(copy)
    older = {name: version for name, version in versions.items() if version < micros(edited_at)}
    return Post(
        known.post_id,
        **values,
        edited_at=edited_at,
        erased=known.erased and new.erased,
        past_titles=joined(past),
        versions=json.dumps(older) if older else None,
    )


def _versions(post: Post) -> dict[str, int]:
    newest = micros(None if post.erased else post.edited_at)
    return dict.fromkeys(_EDITABLE, newest) | (json.loads(post.versions) if post.versions else {})


def _outdates(public: Post, marked_at: datetime | None) -> bool:
    return marked_at is not None and _versions(public)["public"] > micros(marked_at)


def _restores(copy: Post, mark: Post) -> bool:
    return bool(copy.public) and copy.text is not None and _versions(copy)["public"] >= micros(mark.edited_at)
