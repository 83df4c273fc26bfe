"""Every source of one `read`, each through its reader, into one table."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from chimein import progress
from chimein.community import follows_path
from chimein.errors import require
from chimein.events.parsing.columns import UnrecognisedError
from chimein.readers.archives import inputs_in, is_model, paths_in
from chimein.readers.base import ExportReader, Reader
from chimein.readers.formats import READERS
from chimein.readers.state import ReadState
from chimein.readers.streams import Input
from chimein.readers.tables import from_memory

_ALIASES = {"tsv": "csv", "jsonl": "json", "ndjson": "json", "x": "twitter", "pipermail": "mbox"}
_LISTED = 3


def gather(source: Any, state: ReadState) -> pl.DataFrame:
    """The typed rows of one source or of several, marks included."""
    sources = [source]
    if (
        isinstance(source, Iterable)
        and not isinstance(source, str | Mapping)
        and not hasattr(source, "shape")
    ):
        listed = list(source)
        sources = [listed] if not listed or isinstance(listed[0], Mapping) else listed
    paths = [each for each in sources if isinstance(each, str | os.PathLike)]
    frames = _from_files(paths, state) if paths else []
    for each in sources:
        if not isinstance(each, str | os.PathLike):
            with state.tally.reading(f"the table of {state.layout.rows}", strict=True):
                frames.append(from_memory(each, state))
    return state.joined(frames)


def _from_files(sources: list[Any], state: ReadState) -> list[pl.DataFrame]:
    readers = _readers(state)
    named = {str(Path(source).expanduser()) for source in sources}
    paths = list(dict.fromkeys(path for source in sources for path in paths_in(source)))
    beside = {follows_path(path) for path in paths if path.suffix == ".parquet"}  # Read with their posts.
    paths = [path for path in paths if path not in beside]
    passed_over: list[UnrecognisedError] = []
    label = f"Reading {state.layout.rows}"
    for path in progress.track(iter(paths), label, total=len(paths) if len(paths) > 1 else None):
        with closing(inputs_in(path, state.options.encoding)) as files:
            for file in files:
                try:
                    _read(file, readers, state)
                except UnrecognisedError as error:
                    if file.name in named:
                        raise
                    passed_over.append(error)
    if passed_over and not state.formats:
        raise passed_over[0]
    for passed in passed_over[:_LISTED]:
        state.tally.note(f"Passed over: {passed}")
    if len(passed_over) > _LISTED:
        state.tally.note(f"Passed over {len(passed_over) - _LISTED:,} more files")
    return [reader.finish(reader.table()) for reader in readers if reader.name in state.formats]


def _readers(state: ReadState) -> list[Reader]:
    if state.layout.rows != "posts":
        return [reader(state) for reader in READERS if not issubclass(reader, ExportReader)]
    wanted = (state.options.format or "").lower()
    chosen = [reader(state) for reader in READERS if _ALIASES.get(wanted, wanted) in ("", reader.name)]
    require(bool(chosen), f"--format takes {', '.join(reader.name for reader in READERS)}, not {wanted!r}")
    return chosen


def _read(file: Input, readers: list[Reader], state: ReadState) -> None:
    if not file.head.strip() and not any(block.strip() for block in file.utf8()):
        raise UnrecognisedError(f"{file.name} is empty: export it again")
    if is_model(file):  # Its tables have what is hidden too.
        raise UnrecognisedError(
            f"{file.name} is a model, not posts: open it with chimein.load, or give it to a command alone"
        )
    if file.magic.startswith(b"SQLite format 3\0"):
        raise UnrecognisedError(
            f"{file.name} is a database: export its posts, or give a store to a command alone"
        )
    reader = next((reader for reader in readers[:-1] if reader.recognises(file)), readers[-1])
    with state.tally.reading(file.name, forgiven=reader.forgiven):
        reader.read(file)
    state.formats[reader.name] += 1
