"""What the readers of one `read` share."""

from collections import Counter

import polars as pl

from chimein.events.parsing.columns import Layout
from chimein.readers.marks import GroupMarks
from chimein.readers.options import Options
from chimein.readers.tally import ReadTally

PROVENANCE = pl.Schema(
    {"origin": pl.UInt32(), "place": pl.Int64(), "reason": pl.String(), "notice": pl.Boolean()}
)
"""What follows a row's own columns until it is merged: where it is from, why it is marked, and whether it
is only word of a mark, and not a copy of the post."""


class ReadState:
    def __init__(self, layout: Layout, options: Options) -> None:
        self.layout = layout
        self.options = options
        self.tally = ReadTally(options.strict)
        self.marks = GroupMarks()
        self.formats: Counter[str] = Counter()
        """How many files of each format have been read."""
        self.follows: list[pl.DataFrame] = []
        self.simulated = False
        self.closed: set[str] = set()
        """Conversations that accept no more replies."""

    def joined(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        """The rows of `frames` as one table, which has its columns even if there are none."""
        return pl.concat(frames) if frames else pl.DataFrame(schema={**self.layout.schema, **PROVENANCE})
