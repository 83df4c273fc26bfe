"""CSV and its relatives, with commas, semicolons, tabs or bars between the cells."""

import csv
from collections.abc import Iterator
from itertools import dropwhile

from chimein.readers.base import Reader
from chimein.readers.grids import HEADER_WITHIN, Row, from_grid, likeliest_header
from chimein.readers.streams import MAX_RECORD_SIZE, Input, UnrecognisedError

SEPARATORS = ",;\t|"


class Delimited(Reader):
    name = "csv"

    def recognises(self, file: Input) -> bool:
        return True  # The last resort, whose errors say what is missing.

    def read(self, file: Input) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_SIZE))
        top = file.head.split("\n")[:HEADER_WITHIN]
        splits = {
            mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in top]
            for mark in SEPARATORS
        }
        headers = {mark: likeliest_header(rows, self.intake) for mark, rows in splits.items()}
        separator = max(SEPARATORS, key=lambda mark: (headers[mark][0], len(splits[mark][headers[mark][1]])))
        roles, line = headers[separator]
        if not roles and ("\ufffd" in file.head or "\0" in file.head):
            raise UnrecognisedError(file.encoding_advice())
        if roles < 2 and len(splits[separator][line]) < 2:
            start = file.head.strip().partition("\n")[0][:40]
            raise UnrecognisedError(
                f"{file.name} is not a table with a header or a known export: it starts {start!r}"
            )
        self.frames.append(
            from_grid(splits[separator][line], self._rows(file, separator, line + 1), self.intake)
        )

    def _rows(self, file: Input, separator: str, above: int) -> Iterator[Row]:
        intake = self.intake
        taken: list[str] = []  # The lines of the row being read.

        def lines() -> Iterator[str]:
            size = 0
            for number, line in dropwhile(
                lambda each: each[0] <= above, enumerate(file.split(file.text(), "\n"), 1)
            ):
                if taken:
                    size += len(line) + 64  # An empty line takes memory too.
                    file.check_record_size(size)
                else:
                    intake.at, size = number, len(line)
                taken.append(line)
                yield line + "\n"

        rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            try:
                row = next(rows, None)
            except csv.Error:
                row = []
            if row is None:
                return
            # Many programs write tabs and never quote. A text that starts with a quotation mark then
            # breaks its row, or swallows whole rows.
            swallowed = len(taken) > 1 and all(line.count("\t") + 1 == len(row) for line in taken)
            if separator == "\t" and (swallowed or not row):
                for line in taken:
                    yield line.split("\t")
                    intake.at += 1
            elif row:
                yield row
            elif any(taken):
                intake.bad('a quote is not closed, or one in a cell is not doubled ("")', count=len(taken))
            taken.clear()
