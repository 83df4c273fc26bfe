"""`chimein remove` and `chimein removals`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.models import Action, changing, removals_in
from chimein.cli.options import ModelFile
from chimein.cli.output import AsJson, OutputFile, show, tell
from chimein.errors import require

if TYPE_CHECKING:
    from chimein.recommender import Recommender

_UNDONE_BY = {
    "delete": "undelete",
    "hide": "unhide",
    "close": "reopen",
    "dismiss": "undismiss",
    "mute": "unmute",
    "block": "unmute",
    "unfollow": "refollow",
}
_OF_POSTS = ("delete", "hide", "close", "dismiss")
_NAMES = {"delete": "post_id", "hide": "conversation_id", "close": "conversation_id", "forget": "author"}

Ids = list[str] | None
Pair = tuple[str, str] | None


def _option(metavar: str, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=explanation, show_default=False)


def remove(
    model: ModelFile,
    post: Annotated[Ids, _option("ID", "Delete this post. Repeatable.")] = None,
    conversation: Annotated[Ids, _option("ID", "Hide this conversation. Repeatable.")] = None,
    close: Annotated[Ids, _option("ID", "Stop suggesting this conversation. Repeatable.")] = None,
    member: Annotated[Ids, _option("ID", "Forget this member, for good. Repeatable.")] = None,
    dismiss: Annotated[Pair, _option("USER CONVERSATION", "Never suggest it to this member.")] = None,
    mute: Annotated[Pair, _option("USER AUTHOR", "Keep the author from this member.")] = None,
    block: Annotated[Pair, _option("USER AUTHOR", "Mute both ways.")] = None,
    unfollow: Annotated[Pair, _option("FOLLOWER FOLLOWEE", "End this follow.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take these removals back.")] = False,
) -> None:
    """Remove posts, conversations or members from a model file or a store. Later fits follow suit."""
    from chimein.events.parsing import to_id

    pairs = {"dismiss": dismiss, "mute": mute, "block": block, "unfollow": unfollow}
    singles = {"delete": post, "hide": conversation, "close": close, "forget": member}
    asked: list[Action] = [(kind, [to_id(name) for name in pair]) for kind, pair in pairs.items() if pair]
    asked += [(kind, [to_id(name)]) for kind, names in singles.items() for name in names or ()]
    require(bool(asked), "say what to remove: --post, --conversation or --member; see --help for more")
    require(not (undo and member), "a member who has been forgotten cannot be brought back")
    with changing(model) as (recommender, actions):
        actions += _undoing(asked, recommender) if undo else asked
        before = len(recommender)
        if not undo:
            _warn_of_unknown_ids(asked, recommender)
    change = len(recommender) - before
    tell(f"Done. Posts {'brought back' if undo else 'removed'}: {abs(change):,}" if change else "Done.")
    if post and not (undo or member):
        tell("A deleted post's text is kept for --undo until the next fit, which erases it.")


def removals(model: ModelFile, as_json: AsJson = False, output: OutputFile = None) -> None:
    """List what has been removed. A forgotten member shows only as a digest."""
    import polars as pl

    from chimein.events.removals import Removal

    table = pl.DataFrame(list(removals_in(model)), dict.fromkeys(Removal._fields, pl.String), orient="row")
    if table.is_empty():
        tell("Nothing has been removed.")
    show(table, as_json=as_json, output=output)


def _undoing(asked: list[Action], recommender: "Recommender") -> list[Action]:
    """Only what was asked: `reopen` also unhides, and `unmute` also unblocks."""
    from chimein.events.forgetting import stored_id

    removals = recommender.editor.removals(outline=False)
    listed = {(kind, *filter(None, ids)) for kind, *ids in removals}
    asked = [
        (kind, [*ids[:-1], stored_id(ids[-1], removals)] if kind in _OF_POSTS else ids) for kind, ids in asked
    ]
    staying = listed - {(kind, *ids) for kind, ids in asked}
    actions: list[Action] = []
    for kind, ids in asked:
        if (kind, *ids) not in listed and kind != "close":
            tell(f"There is no {kind} of {' and '.join(map(repr, ids))} to undo; see `chimein removals`.")
        beside = {"close": "hide", "mute": "block", "block": "mute"}.get(kind, "")
        actions += [(_UNDONE_BY[kind], ids), *([(beside, ids)] if (beside, *ids) in staying else [])]
    return actions


def _warn_of_unknown_ids(asked: list[Action], recommender: "Recommender") -> None:
    held = recommender.community().posts
    for kind, (name, *_) in asked:
        if kind in _NAMES and name not in held[_NAMES[kind]]:
            tell(
                f"No post has the {_NAMES[kind]} {name!r}. "
                "If that is the right id, it is kept out from now on."
            )
