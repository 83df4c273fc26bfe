"""From files and data frames to a `Community`."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from chimein.community import Community
from chimein.errors import InputError, require
from chimein.events.parsing.columns import FOLLOWS_LAYOUT, POSTS_LAYOUT
from chimein.events.parsing.values import blanked
from chimein.events.threads import NO_PARENT
from chimein.readers.gathering import gather
from chimein.readers.intake import Intake, counted
from chimein.readers.options import Options

Source = Any
"""A file, folder or glob, a Polars or pandas frame, a list of any of these, or a list of dicts."""


class BadRecordsWarning(UserWarning):
    """Some records could not be read. `Community.notes` says so too."""


def read(
    source: Source,
    follows: Source | None = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    timezone: str | None = None,
    channels: Collection[str] | None = None,
    include: Collection[str] | None = None,
    bots: Collection[str] | None = None,
    strict: bool = False,
) -> Community:
    """Read posts, and follows if there are any, leaving out what is private, hidden or deleted.

    Args:
        source: Tables or a platform's export. A `Community` is passed through.
        follows: A table of `follower`, `followee` and, if known, `followed_at`.
        format: The files' format, where it is not recognised from their content.
        columns: The table's name for any of ours, as in `{"author": "login"}`; "" ignores a column.
        encoding: Of text files that are not UTF-8.
        dates: "day-first", "month-first", "seconds", "spreadsheet" or a strptime pattern.
        timezone: Of times that name none, if it is not UTC.
        channels: Keep only these subreddits, categories or lists.
        include: Public posts that are left out by default: "unlisted", "adult", "off-list".
        bots: Ids or names of authors that are programs.
        strict: Stop at a file's first bad record. A bad row in a data frame is always an error.
    """
    options = Options(
        format=format,
        columns=columns or {},
        encoding=encoding,
        dates=dates,
        timezone=timezone,
        channels=channels or (),
        include=include or (),
        bots=bots or (),
        strict=strict,
    )
    roles = [*POSTS_LAYOUT.synonyms, *FOLLOWS_LAYOUT.synonyms]
    for role in options.columns:
        require(
            role in roles, f"--column takes OURS=YOURS, and {role!r} is not one of ours: {', '.join(roles)}"
        )
    if isinstance(source, Community):
        if follows is None and options == Options():
            return source
        again = read(source.posts, source.follows if follows is None else follows, **vars(options))
        return replace(again, notes=(*source.notes, *again.notes), simulated=source.simulated)

    intake, follows_intake = Intake(POSTS_LAYOUT, options), Intake(FOLLOWS_LAYOUT, options)
    posts = _without_placeholders(_marked(gather(source, intake), intake))
    if posts.is_empty():
        reasons = "; ".join(intake.left_out()) or "there are no rows"
        raise InputError(f"{intake.source or 'the source'} has no posts to read: {reasons}")
    if follows is not None:
        intake.follows.append(given := gather(follows, follows_intake))
        if len(given) and not posts["author"].is_in(given["follower"].implode()).any():
            intake.note("No follower has posted: follows must use the same ids as the column author")
    losses = [*intake.losses, *follows_intake.losses]
    if losses:
        warnings.warn("\n".join(losses), BadRecordsWarning, stacklevel=2)
    notes = (*losses, *intake.left_out(), *intake.notes, *follows_intake.notes)
    if intake.formats.keys() - {"parquet", "csv", "json", "xlsx"}:
        kinds = (counted(count, f"{name} file") for name, count in intake.formats.items())
        notes = (f"Recognised {', '.join(kinds)}", *notes)
    all_follows = pl.concat(intake.follows) if intake.follows else None
    return Community.of(posts, all_follows, notes, intake.simulated)


def posts_table(source: Source) -> pl.DataFrame:
    """The public rows of `source` with the columns of `POSTS`: not threaded, merged or sorted."""
    return public_and_withdrawn(source)[0]


def public_and_withdrawn(source: Source) -> tuple[pl.DataFrame, list[str]]:
    """`posts_table`, and the ids of the posts that `source` marks as private, hidden or deleted."""
    intake = Intake(POSTS_LAYOUT, Options(strict=True))
    posts = _marked(gather(source, intake), intake)
    return posts.with_columns(posts["text"].fill_null("")), list(intake.barred("post_id"))


def follows_table(source: Source) -> pl.DataFrame:
    """The rows of `source` with the columns of `FOLLOWS`."""
    return gather(source, Intake(FOLLOWS_LAYOUT, Options(strict=True)))


def _marked(posts: pl.DataFrame, intake: Intake) -> pl.DataFrame:
    if intake.closed:
        posts = posts.with_columns(pl.col("closed") | pl.col("conversation_id").is_in(intake.closed))
    if bots := list(intake.options.bots):
        posts = posts.with_columns(
            pl.col("bot") | pl.col("author").is_in(bots) | pl.col("author_name").is_in(bots)
        )
    return posts


def _without_placeholders(posts: pl.DataFrame) -> pl.DataFrame:
    """A parent such as "null" or "0" means none, unless a post really has that id."""
    used = posts["parent_id"].filter(posts["parent_id"].is_in(NO_PARENT)).unique()
    if used.is_empty():
        return posts
    real = posts["post_id"].filter(posts["post_id"].is_in(NO_PARENT))
    return posts.with_columns(blanked(posts["parent_id"], list(set(used) - set(real))))
