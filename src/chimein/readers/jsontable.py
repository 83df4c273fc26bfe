"""A table as JSON: an object for each row, in lines, in an array, or in an array under one key."""

from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from chimein.events.parsing.frames import dict_columns
from chimein.readers.base import BATCH_ROWS, Reader
from chimein.readers.jsonfiles import Record, is_json, records
from chimein.readers.streams import Input
from chimein.readers.tables import from_columns


class JsonTable(Reader):
    name = "json"

    def recognises(self, file: Input) -> bool:
        return is_json(file)

    def read(self, file: Input) -> None:
        rows, keys = self._rows(file), dict[str, None]()
        while batch := list(islice(rows, BATCH_ROWS)):
            places, objects = zip(*batch, strict=True)
            keys |= dict.fromkeys(chain(*objects))
            self.frames.append(from_columns(dict_columns(objects, keys), self.state, pl.Series(places)))

    def _rows(self, file: Input) -> Iterator[tuple[int, Record]]:
        for record in records(file, self.tally):
            lists = [
                each for each in record.values() if type(each) is list and set(map(type, each)) == {dict}
            ]
            wraps = len(lists) == 1 and self.state.layout.resemblance(record, self.options.columns) < 2
            for row in lists[0] if wraps else [record]:
                yield self.tally.at, row
