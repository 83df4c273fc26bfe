"""The count of records that were bad or left out, with where they are, and the notes that say so."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from chimein.errors import InputError

ADULT = "for adults, unless you give --include adult"
OTHER_CHANNEL = "in other channels"
SHARES = "shared, not written"
NOT_POSTS = "not posts"

MAX_BAD_SHARE = 0.1
_EXAMPLES = 3


@dataclass
class SourceCount:
    """The good and bad records of one file or frame."""

    name: str
    forgiven: int = 0
    strict: bool = False
    good: int = 0
    bad: int = 0
    examples: list[str] = field(default_factory=list)

    def check(self) -> None:
        if self.bad > max(self.forgiven if self.good else 0, MAX_BAD_SHARE * (self.good + self.bad)):
            raise InputError(
                f"{self.name}, {self.examples[0]} ({self.bad:,} bad in {self.good + self.bad:,} records "
                "is too many to skip)"
            )


class Origin(NamedTuple):
    """A file, or a sheet of one, and what its places are called."""

    source: str
    unit: str
    counts: SourceCount

    def bad(self, problem: str, at: int, count: int = 1) -> None:
        counts, located = self.counts, f"{self.unit} {at}: {problem}"
        if counts.strict:
            raise InputError(f"{self.source}, {located}")
        counts.bad += count
        if len(counts.examples) < _EXAMPLES:
            counts.examples.append(located)
        if counts.bad > 100_000 + counts.good:  # No need to wait for the end of a large, wrong file.
            counts.check()


class ReadTally:
    """What one `read` has not kept."""

    def __init__(self, strict: bool = False) -> None:
        self.notes: list[str] = []
        self.source = ""
        self.unit = "line"
        self.at = 0
        """The line, row or record of `source` that is being read."""
        self._strict = strict
        self._counts = [SourceCount("", strict=strict)]
        self._origins: list[Origin] = []
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}

    @contextmanager
    def reading(self, source: str, forgiven: int = 0, strict: bool = False) -> Iterator[None]:
        """Read one source, of whose records a tenth, or `forgiven`, may be bad."""
        self.source, self.unit, self.at = source, "line", 0
        self._counts.append(SourceCount(source, forgiven, strict or self._strict))
        yield
        self._counts[-1].check()

    def keep(self, count: int) -> int:
        """Count good records, and give the number of their origin, by which they can be found later."""
        origin = Origin(self.source, self.unit, self._counts[-1])
        origin.counts.good += count
        if not self._origins or self._origins[-1] != origin or self._origins[-1].counts is not origin.counts:
            self._origins.append(origin)
        return len(self._origins) - 1

    def bad(self, problem: str, at: int | None = None, count: int = 1) -> None:
        """Skip records that cannot be read."""
        Origin(self.source, self.unit, self._counts[-1]).bad(problem, self.at if at is None else at, count)

    def reject(self, problem: str, origin: int, at: int) -> None:
        """Skip a record that was kept until the other records showed it to be bad."""
        self._origins[origin].counts.good -= 1
        self._origins[origin].bad(problem, at)

    def skip(self, reason: str, count: int = 1, at: int | None = None) -> None:
        """Count records of the source being read that are left out on purpose."""
        if reason not in self._first_skipped:
            self._first_skipped[reason] = f" (first: {self.source}, {self.unit} {at or self.at})"
        self._skipped[reason] += count
        self._counts[-1].good += count

    def leave_out(self, reason: str, count: int, origin: int, at: int) -> None:
        """Count records that were kept until every source had been read."""
        self._first_skipped.setdefault(reason, f" (first: {self.place(origin, at)})")
        self._skipped[reason] += count

    def place(self, origin: int, at: int) -> str:
        return f"{self._origins[origin].source}, {self._origins[origin].unit} {at}"

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def losses(self) -> list[str]:
        """The notes on records that should have been read and were not. Too many are an error."""
        for each in self._counts:
            each.check()
        return [
            f"Skipped {counted(each.bad, 'bad record')} in {each.name}: "
            + "; ".join(each.examples + ["..."] * (each.bad > len(each.examples)))
            for each in self._counts
            if each.bad
        ]

    def left_out(self) -> list[str]:
        return [
            f"Left out {counted(count, 'record')}: {reason}{self._first_skipped[reason]}"
            for reason, count in self._skipped.most_common()
        ]


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
