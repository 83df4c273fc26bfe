"""What a format's reader is. To add one, subclass one of these and list it in `formats.READERS`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import msgspec
import polars as pl

from chimein.events.parsing.values import as_ids, column_of, series_of
from chimein.events.schema import COPIES, RECORDS, Post
from chimein.readers.state import ReadState
from chimein.readers.streams import Input
from chimein.readers.tables import good_rows

BATCH_ROWS = 20_000


class Reader(ABC):
    """One format. A single instance sees all the files of a `read`, so it can link them in `finish`."""

    name: ClassVar[str]
    forgiven: ClassVar[int] = 0
    """The bad records that even a small file may have."""

    def __init__(self, state: ReadState) -> None:
        self.state = state
        self.options, self.tally, self.marks = state.options, state.tally, state.marks
        self.frames: list[pl.DataFrame] = []

    @abstractmethod
    def recognises(self, file: Input) -> bool: ...

    @abstractmethod
    def read(self, file: Input) -> None:
        """Add the file's rows to `frames`."""

    def table(self) -> pl.DataFrame:
        """All the rows read, handed over."""
        frames, self.frames = self.frames, []
        return self.state.joined(frames)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Complete this format's posts with what only the files together can tell."""
        return posts


class ExportReader(Reader):
    """A format that is read one record at a time."""

    forgiven = 3  # A stream that was stopped ends in the middle of a record, however short it is.

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._cells: list[Any] = []  # Row after row, so that a column is one slice.
        self._places: list[int] = []
        self._marked: dict[int, tuple[str, bool]] = {}  # By row: the reason, and whether it is a notice.

    @abstractmethod
    def scan(self, file: Input) -> None:
        """Call `add` or `withdraw` for each post in the file, keeping `tally.at` up to date."""

    def read(self, file: Input) -> None:
        self.scan(file)
        if self._places:
            self._flush()

    def polish(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Do to whole columns what would be slow to do to each record."""
        return batch

    def add(self, post: Post) -> None:
        """Take a post with values as the export spells them. They get their types a batch at a time."""
        self._cells += msgspec.structs.astuple(post)
        self._places.append(self.tally.at)
        if len(self._places) == BATCH_ROWS:
            self._flush()

    def withdraw(self, reason: str, post: Post, notice: bool = False) -> None:
        """Take a post that may not be shown. Its place in its thread is all that is kept of it.

        A `notice` is only word that the post has gone, and is not counted as a post left out.
        """
        self._marked[len(self._places)] = reason, notice
        place = {name: getattr(post, name) for name in ("conversation_id", "parent_id", "created_at")}
        self.add(Post(post.post_id, **place, edited_at=post.edited_at, public=False))

    def _flush(self) -> None:
        flat, places, marked = self._cells, self._places, self._marked
        self._cells, self._places, self._marked = [], [], {}
        cells = {
            role: (column_of if kind.is_nested() else series_of)(flat[at :: len(RECORDS)])
            for at, (role, kind) in enumerate(COPIES.items())
        }
        if marked:
            reasons, notices = zip(*marked.values(), strict=True)
            for name, kind, values in (("reason", pl.String, reasons), ("notice", pl.Boolean, notices)):
                given = pl.Series([value or None for value in values], dtype=kind)
                cells[name] = given.clear(len(places)).scatter(list(marked), given)
        self.frames.append(self.polish(good_rows(cells, self.state, pl.Series(places))))


def looked_up(column: str, known: dict[Any, Any], kind: type[pl.DataType] = pl.String) -> pl.Expr:
    """What `known` has for each value of `column`, or null. Text on both sides follows the rule of ids."""
    keys, found = as_ids(series_of(list(known))), series_of(list(known.values()))
    found, once = as_ids(found) if kind == pl.String else found.cast(kind), keys.is_last_distinct()
    once &= keys.is_not_null()
    return pl.col(column).replace_strict(
        keys.filter(once), found.filter(once), default=None, return_dtype=kind
    )
