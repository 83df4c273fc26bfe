"""Parquet, including what `Community.save` notes in it."""

from pathlib import Path

import polars as pl

from chimein.community import HAS_FOLLOWS, SIMULATED, follows_path
from chimein.errors import require
from chimein.events.parsing.frames import NamedColumns
from chimein.events.schema import FOLLOWS
from chimein.readers.base import Reader
from chimein.readers.streams import Input, unpacking
from chimein.readers.tables import from_columns, roles_of

_ROW_SIZE = 100


class Parquet(Reader):
    name = "parquet"

    def recognises(self, file: Input) -> bool:
        return file.magic.startswith(b"PAR1")

    def read(self, file: Input) -> None:
        self.tally.unit = "row"
        with file.random_access() as stream, unpacking(file.name):
            scan = pl.scan_parquet(stream)
            names = scan.collect_schema().names()
            roles = roles_of(names, self.state)
            file.allowance.spend(_ROW_SIZE * scan.select(pl.len()).collect().item(), file.name)
            table = scan.select(pl.nth(sorted(set(roles.values())))).collect()
            metadata = pl.read_parquet_metadata(stream)
        self.frames.append(from_columns(NamedColumns(names, lambda at: table[names[at]]), self.state))
        self.state.simulated |= SIMULATED in metadata
        if HAS_FOLLOWS in metadata:
            self._read_follows(follows_path(file.name))

    def _read_follows(self, path: Path) -> None:
        if not path.is_file():
            self.tally.note(f"{self.tally.source} was saved with follows, but {path.name} is not beside it")
            return
        with path.open("rb") as stream, unpacking(str(path)):
            follows = pl.read_parquet(stream)
        require(
            follows.schema == FOLLOWS, f"{path} is not as it was saved: rename it, and give it with --follows"
        )
        self.state.follows.append(follows)
