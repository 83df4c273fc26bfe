"""Which removals a new model or store starts with. None may be lost because the output has a new name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chimein.cli.models import is_store, removals_in
from chimein.errors import InputError, ModelFileError

if TYPE_CHECKING:
    from chimein.community import Community
    from chimein.events.removals import Removals

RemovalsFrom = Annotated[
    list[str] | None,
    typer.Option("--removals", metavar="MODEL", help="Keep out what this model or store does. Repeatable."),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ignore the removals of other models in the folder.")]


def gathered(addresses: list[str]) -> "Removals":
    from chimein.events.removals import Removals

    removals = Removals()
    for address in addresses:
        removals |= removals_in(address)
    return removals


def check_folder(output: Path, community: "Community", removals: "Removals", sources: list[str]) -> None:
    """Stop if a model or store beside `output` keeps out some of `community` that `removals` would let in.

    Once removals have a source, they may differ from an older model's, but not by a forgotten member.
    """
    known = {path.resolve() for path in (output, *map(Path, sources))}
    stores = (path for path in output.parent.glob("*.db") if is_store(str(path)))
    for path in sorted({*output.parent.glob("*.chimein"), *stores}):
        try:
            theirs = None if path.resolve() in known else removals_in(str(path))
        except ModelFileError:
            continue
        if not theirs or not _same(theirs, community):
            continue
        if theirs.forgotten - removals.forgotten or (not sources and _keeps_out(theirs, community)):
            raise InputError(
                f"{path} keeps out posts or members of this community, and they would come back: "
                f"add --removals {path} to carry its removals over, or --fresh to start without them"
            )


def _keeps_out(removals: "Removals", community: "Community") -> bool:
    """The site's own marks count only where this export has lost them."""
    import polars as pl

    from chimein.events.merging import under

    marked = pl.col("post_id").is_in(removals.outline.filter(~pl.col("public"))["post_id"].implode())
    unmarked = community.records.filter(pl.col("public").is_null())
    return any(removals) or len(unmarked.filter(marked | under(removals.marks))) > 0


def _same(removals: "Removals", community: "Community") -> bool:
    shared = removals.outline.join(community.records, on=["post_id", "created_at"], how="semi")
    return len(shared) > 0 or removals.is_forgotten(*community.members.names)
