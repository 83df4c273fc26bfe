"""The POSTS... argument and the reading options, for every command that takes posts."""

import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.models import is_model, open_recommender
from chimein.cli.output import tell
from chimein.errors import require

if TYPE_CHECKING:
    from chimein.community import Community


def _option(name: str, metavar: str, explanation: str) -> Any:
    return typer.Option(name, metavar=metavar, help=explanation, show_default=False)


@dataclass(frozen=True)
class Posts:
    """Where a command's posts are and how to read them. The fields are the arguments of `chimein.read`."""

    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="POSTS",
            help="Files, folders or globs: tables or a platform's export. Or a model or store.",
        ),
    ] = None
    follows: Annotated[str | None, _option("--follows", "FILE", "A table of follower and followee.")] = None
    format: Annotated[
        str | None, _option("--format", "NAME", "The files' format, if it is not recognised.")
    ] = None
    columns: Annotated[
        list[str] | None, _option("--column", "OURS=YOURS", "Name a column, as in author=login. Repeatable.")
    ] = None
    encoding: Annotated[str | None, _option("--encoding", "NAME", "Of text that is not UTF-8.")] = None
    dates: Annotated[
        str | None, _option("--dates", "STYLE", "day-first, month-first, seconds, spreadsheet or a pattern.")
    ] = None
    timezone: Annotated[str | None, _option("--timezone", "ZONE", "Of times that name none; else UTC.")] = (
        None
    )
    channels: Annotated[
        list[str] | None,
        _option("--channel", "NAME", "Keep only this subreddit, category or list. Repeatable."),
    ] = None
    include: Annotated[
        list[str] | None,
        _option("--include", "KIND", "Also keep unlisted, adult or off-list posts. Repeatable."),
    ] = None
    bots: Annotated[
        list[str] | None, _option("--bot", "AUTHOR", "Mark an author as a program. Repeatable.")
    ] = None
    strict: Annotated[bool, typer.Option("--strict", help="Stop at the first bad record.")] = False

    def model(self) -> str | None:
        """The model file or store, if that is the source."""
        first, *others = self.source or [""]
        if not any(map(is_model, [first, *others])):
            return None
        require(
            self == Posts([first]), "give a model or a store alone, with no other posts or reading options"
        )
        return first

    def read(self) -> "Community":
        """Read the community, and pass on what a person should know about it."""
        if model := self.model():
            return open_recommender(model).community(hidden=False)
        from chimein.readers import BadRecordsWarning, no_posts, read

        pairs = [column.partition("=") for column in self.columns or ()]
        require(all(equals for _, equals, _ in pairs), "--column takes OURS=YOURS, as in author=login")
        arguments: dict[str, Any] = vars(self) | {"columns": {ours: yours for ours, _, yours in pairs}}
        with warnings.catch_warnings(action="ignore", category=BadRecordsWarning):  # It is among the notes.
            community = read(**arguments)
        if not len(community):  # The library reads an export of marks alone, for `observe`.
            reasons = [note for note in community.notes if not note.startswith("Recognised")]
            raise no_posts(", ".join(self.source or ()), reasons or ["it only says what has been removed"])
        for note in community.notes:
            tell(note)
        return community


def takes_posts(command: Callable[..., None]) -> Callable[..., None]:
    """Spread the parameter `posts: Posts` of a command into POSTS... and the reading options.

    With `posts: Posts | None = None`, POSTS... may be left out.
    """
    own = dict(inspect.signature(command).parameters)
    optional = own.pop("posts").default is None
    source, *options = inspect.signature(Posts).parameters.values()
    if not optional:
        source = source.replace(default=source.empty)
    every = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own.values(), source, *options)]

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        posts = Posts(**{each.name: given.pop(each.name) for each in (source, *options)})
        command(posts=posts if posts.source else None, **given)

    spread.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in every}
    return spread
