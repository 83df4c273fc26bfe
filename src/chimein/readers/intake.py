"""Where every reader hands in its rows, and says what it left out and why."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from chimein.errors import InputError
from chimein.events.parsing import values
from chimein.events.parsing.columns import Layout
from chimein.events.parsing.times import as_times
from chimein.events.schema import TIME, conform
from chimein.readers.options import Options

DELETED = "deleted"
PRIVATE = "private"
HIDDEN = "hidden"
UNLISTED = "unlisted, unless you give --include unlisted"
ADULT = "for adults, unless you give --include adult"
OTHER_CHANNEL = "in other channels"
SHARES = "shared, not written"
NOT_POSTS = "not posts"

MAX_BAD_SHARE = 0.1
_EXAMPLES = 3


class Intake:
    """The state of one `read`."""

    def __init__(self, table: Layout, options: Options) -> None:
        self.table = table
        self.options = options
        self.notes: list[str] = []
        self.losses: list[str] = []
        """The notes about records that should have been read and were not."""
        self.formats: Counter[str] = Counter()
        """How many files of each format have been read."""
        self.follows: list[pl.DataFrame] = []
        self.simulated = False
        self.closed: set[str] = set()
        """Conversations that accept no more replies."""
        self.source = ""
        self.unit = "line"
        self.at = 0
        """The line, row or record of `source` that is being read."""
        self._channels = {channel.lower() for channel in options.channels}
        self._barred: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}
        self._strict = False
        self._good = self._bad = 0
        self._examples: list[str] = []

    @contextmanager
    def reading(self, source: str, forgiven: int = 0, strict: bool = False) -> Iterator[None]:
        """Read one source, of whose records a tenth, or `forgiven`, may be bad."""
        self.source, self.unit, self.at = source, "line", 0
        self._good, self._bad, self._examples = 0, 0, []
        self._strict = strict or self.options.strict
        yield
        if self._bad > max(forgiven if self._good else 0, MAX_BAD_SHARE * (self._good + self._bad)):
            raise self._too_many_bad()
        if self._bad:
            self.losses.append(f"Skipped {counted(self._bad, 'bad record')} in {source}: {self._listed()}")

    def bad(self, problem: str, at: int | None = None, count: int = 1) -> None:
        """Skip records that cannot be read."""
        located = f"{self.unit} {self.at if at is None else at}: {problem}"
        if self._strict:
            raise InputError(f"{self.source}, {located}")
        self._bad += count
        if len(self._examples) < _EXAMPLES:
            self._examples.append(located)
        if self._bad > 100_000 + self._good:  # No need to wait for the end of a large, wrong file.
            raise self._too_many_bad()

    def skip(self, reason: str, count: int = 1, at: int | None = None) -> None:
        """Count records that are left out on purpose."""
        if reason not in self._skipped:
            self._first_skipped[reason] = f" (first: {self.source}, {self.unit} {at or self.at})"
        self._skipped[reason] += count
        self._good += count

    def bar(self, reason: str, column: str, value: object) -> None:
        """Keep out each post that has `value` in `column`, whichever file it comes from."""
        self._barred[column][str(value)] = reason

    def exclude(self, reason: str, post_id: object) -> None:
        """Leave out the post being read, and any other copy of it."""
        self.skip(reason)
        self.bar(reason, "post_id", post_id)

    def barred(self, column: str) -> Mapping[str, str]:
        return self._barred[column]

    def wants(self, channel: object) -> bool:
        return str(channel).lower() in self._channels

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def typed(self, cells: pl.DataFrame, places: pl.Series | None = None) -> pl.DataFrame:
        """The good rows of `cells` in the table's schema. `places` has the line or row that each is from."""
        schema = self.table.schema
        given = [
            column for column in cells if column.name in schema and column.name != "public" and column.count()
        ]
        columns = []
        for column in given:
            try:
                columns.append(self._typed(column))
            except pl.exceptions.PolarsError as error:
                raise InputError(
                    f"{self.source}: {column.name} cannot be read from {column.dtype} values: save it as text"
                ) from error
        table = conform(pl.DataFrame(columns, height=len(cells)), schema)
        for role in [role for role in (*self.table.keys, "created_at") if role in schema]:
            if table[role].has_nulls():
                places = pl.int_range(1, len(cells) + 1, eager=True) if places is None else places
                missing = table[role].is_null()
                self._report(role, cells[role].filter(missing), places.filter(missing))
                table, cells, places = table.filter(~missing), cells.filter(~missing), places.filter(~missing)
        self._good += len(table)
        return table

    def admitted(self, posts: pl.DataFrame) -> pl.DataFrame:
        """`posts` without those that are barred or in other channels, once every file has had its say."""
        for column, barred in self._barred.items():
            if barred and (out := posts[column].is_in(list(barred)).fill_null(False)).any():
                self._skipped.update(barred[value] for value in posts[column].filter(out))
                posts = posts.filter(~out)
        if self._channels and "channel" in posts:
            wanted = posts.filter(pl.col("channel").str.to_lowercase().is_in(self._channels))
            self._skipped[OTHER_CHANNEL] += len(posts) - len(wanted)
            posts = wanted
        return posts

    def left_out(self) -> list[str]:
        return [
            f"Left out {counted(count, 'record')}: {reason}{self._first_skipped.get(reason, '')}"
            for reason, count in (+self._skipped).most_common()
        ]

    def _typed(self, column: pl.Series) -> pl.Series:
        role, kind = column.name, self.table.schema[column.name]
        if role in self.table.ids:
            return _exact_ids(column, role, self.source).alias(role)
        if kind == pl.String:
            return values.as_text(column).alias(role)
        if kind == pl.Boolean:
            return values.as_flags(column)
        typed = as_times(column, self.options, self.source) if kind == TIME else values.as_counts(column)
        if role not in (*self.table.keys, "created_at") and typed.null_count() > column.null_count():
            unread = column.filter(typed.is_null() & values.as_flags(column))
            if len(unread):
                self.note(
                    f"{self.source}: {role} such as {str(unread[0])[:40]!r} could not be read and is empty"
                )
        return typed.alias(role)

    def _report(self, role: str, cells: pl.Series, places: pl.Series) -> None:
        shown = cells.head(_EXAMPLES)
        for cell, at in zip(
            shown.to_physical() if shown.dtype.is_temporal() else shown, places, strict=False
        ):
            advice = "write it like 2024-01-31 12:00 or give its pattern with --dates"
            empty = cell is None or cell == ""
            self.bad(
                f"{role} is empty" if empty else f"{role} {str(cell)[:40]!r} is not a time: {advice}", at
            )
        self._bad += len(cells) - len(shown)

    def _listed(self) -> str:
        return "; ".join(self._examples) + ("; ..." if self._bad > len(self._examples) else "")

    def _too_many_bad(self) -> InputError:
        return InputError(
            f"{self.source}, {self._examples[0]} ({self._bad:,} bad in {self._good + self._bad:,} records "
            "is too many to skip)"
        )


def _exact_ids(column: pl.Series, role: str, source: str) -> pl.Series:
    ids = values.as_text(column)
    if (rounded := ids.str.contains(r"^-?\d(?:[.,]\d+)?[eE]\+\d+$|^\d{16,}\.0$")).any():
        raise InputError(
            f"{source}: {role} {ids.filter(rounded)[0]} was rounded by a spreadsheet or a float column, "
            "and its digits are lost: export it again with ids as text"
        )
    return values.as_ids(column)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
