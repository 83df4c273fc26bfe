"""From files and data frames to a `Community`."""

from pathlib import Path
from typing import Any

import polars as pl

from chimein.community import FOLLOWS, POSTS, TIME, Community, conform
from chimein.errors import require

Source = Any


def read(source: Source, follows: Source | None = None, **options: Any) -> Community:
    """Read posts, and follows if there are any."""
    if isinstance(source, Community):
        return source
    return Community.of(posts_table(source), None if follows is None else follows_table(follows))


def posts_table(source: Source) -> pl.DataFrame:
    """The columns of `POSTS`, row for row: nothing is threaded, merged or sorted."""
    return _typed(_frame(source), POSTS, ["post_id", "author", "created_at", "text"])


def follows_table(source: Source) -> pl.DataFrame:
    """The columns of `FOLLOWS`, row for row."""
    return _typed(_frame(source), FOLLOWS, ["follower", "followee"])


def _frame(source: Source) -> pl.DataFrame:
    if isinstance(source, list | tuple) and source and not isinstance(source[0], dict):
        return pl.concat(map(_frame, source), how="diagonal_relaxed")
    if isinstance(source, str | Path):
        suffix = Path(source).suffix
        if suffix == ".parquet":
            return pl.read_parquet(source)
        if suffix == ".jsonl":
            return pl.read_ndjson(source)
        return pl.read_csv(source, infer_schema=False, separator="\t" if suffix == ".tsv" else ",")
    return source if isinstance(source, pl.DataFrame) else pl.DataFrame(source, infer_schema_length=None)


def _typed(table: pl.DataFrame, schema: pl.Schema, required: list[str]) -> pl.DataFrame:
    for name in required:
        require(name in table, f"no {name} column")
    for name in table.columns:
        if schema.get(name) == TIME and table[name].dtype == pl.String:
            table = table.with_columns(table[name].str.to_datetime(time_zone="UTC"))
        elif schema.get(name) == TIME and table[name].dtype.is_numeric():
            table = table.with_columns((table[name] * 1_000_000).cast(pl.Int64))
    return conform(table, schema)
