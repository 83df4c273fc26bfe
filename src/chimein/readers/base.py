"""What a format's reader is. To add one, subclass one of these and list it in `formats.READERS`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import msgspec
import polars as pl

from chimein.events.parsing.values import series_of
from chimein.readers.intake import Intake
from chimein.readers.streams import Input

BATCH_ROWS = 20_000


class Reader(ABC):
    """One format. A single instance sees all the files of a `read`, so it can link them in `finish`."""

    name: ClassVar[str]
    forgiven: ClassVar[int] = 0
    """The bad records that even a small file may have."""

    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.frames: list[pl.DataFrame] = []

    @abstractmethod
    def recognises(self, file: Input) -> bool: ...

    @abstractmethod
    def read(self, file: Input) -> None:
        """Add the file's rows to `frames`."""

    def table(self) -> pl.DataFrame:
        """All the rows read, handed over."""
        frames, self.frames = self.frames, []
        return pl.concat(frames) if frames else self.intake.table.schema.to_frame()

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Complete this format's posts with what only the files together can tell."""
        return posts


class Post(msgspec.Struct, gc=False):
    """A row of `POSTS` with values as the export spells them. They get their types a batch at a time."""

    post_id: Any
    author: Any
    created_at: Any
    text: Any
    conversation_id: Any = None
    parent_id: Any = None
    author_name: Any = None
    channel: Any = None
    title: Any = None
    url: Any = None
    likes: Any = None
    shares: Any = None
    edited_at: Any = None
    bot: Any = None
    closed: Any = None


_ROLES = Post.__struct_fields__


class ExportReader(Reader):
    """A format that is read one record at a time."""

    forgiven = 3  # A stream that was stopped ends in the middle of a record, however short it is.

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake)
        self._cells: list[Any] = []  # Row after row, so that a column is one slice.
        self._places: list[int] = []

    @abstractmethod
    def scan(self, file: Input) -> None:
        """Call `add` for each post in the file, keeping `intake.at` up to date."""

    def read(self, file: Input) -> None:
        self.scan(file)
        if self._places:
            self._flush()

    def polish(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Do to whole columns what would be slow to do to each record."""
        return batch

    def add(self, post: Post) -> None:
        self._cells += msgspec.structs.astuple(post)
        self._places.append(self.intake.at)
        if len(self._places) == BATCH_ROWS:
            self._flush()

    def _flush(self) -> None:
        flat, places, self._cells, self._places = self._cells, self._places, [], []
        cells = {role: series_of(flat[at :: len(_ROLES)]) for at, role in enumerate(_ROLES)}
        self.frames.append(self.polish(self.intake.typed(pl.DataFrame(cells), pl.Series(places))))


def looked_up(column: str, known: dict[Any, Any], kind: type[pl.DataType] = pl.String) -> pl.Expr:
    """What `known` has for each value of `column`, or null."""
    keys, found = series_of(list(known)).cast(pl.String), series_of(list(known.values())).cast(kind)
    return pl.col(column).replace_strict(keys, found, default=None, return_dtype=kind)
