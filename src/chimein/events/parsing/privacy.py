"""What a table's columns say about who may see each post."""

from collections.abc import Iterator, Mapping

import polars as pl

from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.values import as_flags, as_words, by_type, nulled

DELETED = "deleted"
PRIVATE = "private"
HIDDEN = "hidden"
UNLISTED = "unlisted, unless you give --include unlisted"

MARKS_IF_SET = {
    **dict.fromkeys(("deleted", "deleted_at", "user_deleted", "removed"), DELETED),
    "hidden": HIDDEN,
    **dict.fromkeys(("private", "protected", "whisper", "read_restricted"), PRIVATE),
}
MARKS_UNLESS_SET = ("public", "visible")


def privacy_of(
    cells: Mapping[str, pl.Series], options: TableOptions, discourse: bool
) -> tuple[pl.Series, pl.Series] | None:
    """Each row's `public`, and the first reason why it is not. None if no column can tell."""
    verdicts = list(_verdicts(cells, options, discourse))
    if not verdicts:
        return None
    reason = pl.coalesce(pl.when(marked).then(pl.lit(reason)) for reason, marked in verdicts)
    said = pl.any_horizontal(marked.is_not_null() for _, marked in verdicts)
    found = pl.select(public=pl.when(said).then(reason.is_null()), reason=reason)
    return found["public"], found["reason"]


def _verdicts(
    cells: Mapping[str, pl.Series], options: TableOptions, discourse: bool
) -> Iterator[tuple[str, pl.Series]]:
    """For each column, a reason and whether it holds of each row: null where the cell does not say."""
    for role, reason in MARKS_IF_SET.items():
        if role in cells:
            yield reason, by_type(cells[role], as_flags)
    for role in MARKS_UNLESS_SET:
        if role in cells:  # A word such as "n/a" is no permission.
            flags = by_type(cells[role], as_flags)
            yield PRIVATE, nulled(~flags.fill_null(False), by_type(cells[role], as_words).is_null())
    if "visibility" in cells:
        words = by_type(cells["visibility"], as_words)
        yield PRIVATE, ~words.is_in(["public", "unlisted"])
        if "unlisted" not in options.include:
            yield UNLISTED, words == "unlisted"
    kinds = {"archetype": {"private_message": True}, "post_type": {"whisper": True}}
    kinds["post_type"] |= {"4": True, "1": False} if discourse else {}
    for role, known in kinds.items():
        if role in cells:
            words = by_type(cells[role], as_words)
            yield PRIVATE, words.replace_strict({"regular": False, **known}, default=None)
