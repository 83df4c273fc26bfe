"""CSV and its relatives, with commas, semicolons, tabs or bars between the cells."""

import csv
from collections.abc import Iterator
from itertools import dropwhile

import numpy as np
import polars as pl

from chimein.events.parsing.columns import UnrecognisedError
from chimein.readers.base import Reader
from chimein.readers.grids import HEADER_WITHIN, Row, cells_of, from_cells, likeliest_header, roles_in
from chimein.readers.streams import MAX_RECORD_SIZE, MIB, Input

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
        headers = {mark: likeliest_header(rows, self.state) for mark, rows in splits.items()}
        separator = max(SEPARATORS, key=lambda mark: (headers[mark][0], len(splits[mark][headers[mark][1]])))
        roles, line = headers[separator]
        if not roles and ("\ufffd" in file.head or "\0" in file.head):
            raise UnrecognisedError(file.encoding_advice())
        if roles < 2 and len(splits[separator][line]) < 2:
            start = file.head.strip().partition("\n")[0][:40]
            raise UnrecognisedError(
                f"{file.name} is not a table with a header or a known export: it starts {start!r}"
            )
        header = splits[separator][line]
        cells = self._regular_cells(file, header, separator, line + 1)
        if cells is None:
            cells = cells_of(header, self._rows(file, separator, line + 1), self.state)
        self.frames.append(from_cells(header, cells, self.state))

    def _regular_cells(self, file: Input, header: Row, separator: str, above: int) -> pl.DataFrame | None:
        """What `cells_of` would give, several times sooner, if the file has no flaw for `_rows` to locate."""
        roles, width = roles_in(header, self.state), len(header)
        if file.encoding is not None or above > 1 or not file.on_disk:
            return None
        size = lines = separators = 0
        for block in file.blocks():
            codes = np.frombuffer(block, np.uint8)
            size += len(block)
            lines += int(np.count_nonzero(codes == ord("\n")))
            separators += int(np.count_nonzero(codes == ord(separator)))
        if lines * width > 4 * size:  # Polars would fill in the missing cells, in memory.
            return None
        try:
            with file.random_access() as stream:
                table = pl.read_csv(stream, has_header=False, separator=separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            return None
        cell = pl.all()
        counts = table.select(
            breaks=pl.sum_horizontal(cell.str.count_matches("\n", literal=True)),
            separators=pl.sum_horizontal(cell.str.count_matches(separator, literal=True)),
            longest=pl.max_horizontal(cell.str.len_bytes()),
        )
        complete = (
            table.width == width and separators == len(table) * (width - 1) + counts["separators"].sum()
        )
        # Polars does not see a quote after a space. A text may begin so, unless the header is spaced too.
        spaced = any(
            column.str.starts_with(' "').any()
            for at, column in enumerate(table)
            if at != roles.get("text") or column.head(1).str.starts_with(" ").any()
        )
        swallowed = separator == "\t" and counts["separators"].sum()
        if not complete or spaced or swallowed or (counts["longest"] > MIB).any():
            return None
        place = (counts["breaks"] + 1).cum_sum() - counts["breaks"]
        return pl.DataFrame({role: _newlines(table[:, at]) for role, at in roles.items()} | {"place": place})[
            1:
        ]

    def _rows(self, file: Input, separator: str, above: int) -> Iterator[Row]:
        taken: list[str] = []  # The lines of the row being read.

        def lines() -> Iterator[str]:
            size = 0
            for number, line in dropwhile(
                lambda each: each[0] <= above, enumerate(file.split(file.text(), "\n"), 1)
            ):
                if not taken:
                    self.tally.at, size = number, 0
                size += len(line) + 64  # An empty line takes memory too, and so does an empty cell.
                if size > MIB:
                    file.check_record_size(size + 16 * line.count(separator))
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
                    self.tally.at += 1
            elif row:
                yield row
            elif any(taken):
                self.tally.bad(
                    'a quote is not closed, or one in a cell is not doubled ("")', count=len(taken)
                )
            taken.clear()


def _newlines(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all(r"\r\n?", "\n") if cells.str.contains("\r", literal=True).any() else cells
