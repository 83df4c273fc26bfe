"""Excel workbooks: every visible sheet that has a header."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from chimein.events.parsing.columns import UnrecognisedError
from chimein.events.parsing.values import EXACT_BELOW, spelled
from chimein.readers.archives import is_workbook
from chimein.readers.base import Reader
from chimein.readers.grids import HEADER_WITHIN, Row, cells_of, from_cells, likeliest_header
from chimein.readers.streams import Input, unpacking


class Workbook(Reader):
    name = "xlsx"

    def recognises(self, file: Input) -> bool:
        return is_workbook(file)

    def read(self, file: Input) -> None:
        import openpyxl

        self.tally.unit = "row"
        with file.random_access() as stream, warnings.catch_warnings(action="ignore"):
            with unpacking(file.name):
                file.allowance.spend(
                    sum(part.file_size for part in zipfile.ZipFile(stream).infolist()), file.name
                )
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            passed_over = []
            for sheet in sheets:
                self.tally.source = f"{file.name}, sheet {sheet.title}"
                try:
                    self._read_sheet(sheet, file)
                except UnrecognisedError as error:
                    passed_over.append(str(error))
        if len(passed_over) == len(sheets):
            raise UnrecognisedError(passed_over[0] if sheets else f"{file.name} has no visible sheet")
        for reason in passed_over:
            self.tally.note(f"Passed over: {reason}")

    def _read_sheet(self, sheet: Any, file: Input) -> None:
        rows = _rows(sheet, file)
        top = list(islice(rows, HEADER_WITHIN)) or [[]]
        _, at = likeliest_header(top, self.state)

        def below() -> Iterator[Row]:
            width = len(top[at])  # A remark beside the table is no sign of a broken row here.
            for self.tally.at, row in enumerate(chain(top[at + 1 :], rows), at + 2):
                yield row[:width] + [""] * (width - len(row))

        self.frames.append(from_cells(top[at], cells_of(top[at], below(), self.state), self.state))


def _rows(sheet: Any, file: Input) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs declare a wrong size, and rows would be lost.
    with unpacking(file.name):
        for row in sheet.iter_rows(values_only=True):
            file.allowance.spend(1 + len(row), file.name)  # Cells that the file leaves out take time too.
            yield [
                spelled(float(cell) if type(cell) is int and cell >= EXACT_BELOW else cell) or ""
                for cell in row
            ]
