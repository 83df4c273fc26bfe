"""Writing a table as CSV, TSV, Parquet, JSON Lines or JSON, chosen by the file's extension."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from chimein.errors import InputError, require
from chimein.files import PathLike, replacing

EXTENSIONS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json")
LIST_SEPARATOR = "; "

# What a spreadsheet would run. A cell that already has apostrophes before it gains one more, so that
# `unguarded` is an exact inverse.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f%:z"


def check_extension(path: PathLike) -> str:
    """The extension of `path`, if a table can be written under it."""
    extension = Path(path).suffix.lower()
    require(extension in EXTENSIONS, f"{path}: end the output's name with one of {', '.join(EXTENSIONS)}")
    return extension


def write_table(
    table: pl.DataFrame, path: PathLike, metadata: dict[str, str] | None = None, *, exact: bool = False
) -> None:
    """Replace `path` with `table`, atomically. Only Parquet has room for `metadata`.

    With `exact`, a list in CSV is JSON, which reads back whatever its items hold.
    """
    extension = check_extension(path)
    with replacing(path) as file:
        if extension == ".parquet":
            table.write_parquet(file, metadata=metadata)
        elif extension == ".json":
            file.write(json_of(table).encode())
        elif extension in (".jsonl", ".ndjson"):
            _iso_times(table).write_ndjson(file)
        else:
            cells = joined_lists(_json_lists(table) if exact else table).with_columns(_guarded(cs.string()))
            _iso_times(cells).write_csv(file, separator="\t" if extension == ".tsv" else ",")


def read_back(path: PathLike, *columns: str, optional: tuple[str, ...] = ()) -> pl.DataFrame:
    """Some columns of a table that `write_table` wrote, as text. An `optional` one that it lacks is null."""
    extension, content = check_extension(path), Path(path).read_bytes()
    wanted = pl.Schema(dict.fromkeys(columns + optional, pl.String))
    try:
        if extension == ".parquet":
            table = _iso_times(pl.read_parquet(content))
        elif extension in (".json", ".jsonl", ".ndjson"):
            table = (pl.read_json if extension == ".json" else pl.read_ndjson)(content, schema=wanted)
        else:
            table = pl.read_csv(content, separator="\t" if extension == ".tsv" else ",", infer_schema=False)
            table = pl.DataFrame(map(unguarded, table))
        lacking = {name: None for name in optional if name not in table}
        return table.with_columns(**lacking).select(wanted.names()).cast(wanted)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path}: expected a table that chimein wrote, with {' and '.join(columns)}"
        ) from error


def json_of(table: pl.DataFrame) -> str:
    """An array with one object for each row."""
    return _iso_times(table).write_json()


def joined_lists(table: pl.DataFrame) -> pl.DataFrame:
    """`table` with lists and categories as plain text."""
    return table.with_columns(
        (cs.list() | cs.array()).cast(pl.List(pl.String)).list.join(LIST_SEPARATOR),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )


def unguarded(cells: pl.Series) -> pl.Series:
    """The text of CSV cells as it was before `write_table` made it safe for spreadsheets."""
    return cells.str.replace(f"^'({_FORMULA})", "${1}")


def _json_lists(table: pl.DataFrame) -> pl.DataFrame:
    def encoded(name: str) -> pl.Expr:
        text = pl.struct(x=name).struct.json_encode().str.strip_prefix('{"x":').str.strip_suffix("}")
        return pl.when(pl.col(name).is_not_null()).then(text).alias(name)

    return table.with_columns(map(encoded, table.select(cs.list()).columns))


def _guarded(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^({_FORMULA})", "'${1}")


def _iso_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(cs.datetime(time_zone="*").dt.to_string(_ISO_TIME))
