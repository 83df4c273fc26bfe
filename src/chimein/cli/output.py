"""A command's results: a table for people, or JSON or a file for programs."""

import re
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import polars as pl

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
_UNSAFE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROL}")


def writable_table(path: Path | None) -> Path | None:
    """Refuse an output that cannot be written now, and not after a long job."""
    if path is not None:
        from chimein.errors import require
        from chimein.writing import check_extension

        check_extension(path)
        require(path.parent.is_dir(), f"{path}: there is no folder {path.parent}")
    return path


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
OutputFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        dir_okay=False,
        callback=writable_table,
        help="Write the result to a .csv, .tsv, .parquet, .jsonl or .json file.",
    ),
]


def show(
    table: "pl.DataFrame",
    *,
    as_json: bool = False,
    output: Path | None = None,
    title: str | None = None,
    for_people: "pl.DataFrame | None" = None,
) -> None:
    """Write `table` to `output` or print it as JSON; with neither, draw it, or `for_people` in its place."""
    from chimein import writing

    if output is not None:
        writing.write_table(table, output)
        tell(f"Wrote {len(table):,} rows to {output}")
    if as_json:  # JSON can spell these characters out, so programs lose nothing.
        print(re.sub(_CONTROL, lambda found: f"\\u{ord(found[0]):04x}", writing.json_of(table)))
    elif output is None:
        _draw(table if for_people is None else for_people, title)


def tell(message: str) -> None:
    """Say one line on stderr, where it stays out of the results."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey."""
    return " ".join(_UNSAFE.sub("", text).split())


def _draw(table: "pl.DataFrame", title: str | None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in table.schema.items():
        heading = Text(printable(name.replace("_", " ")))
        drawn.add_column(heading, justify="right" if kind.is_numeric() else "left", overflow="fold")
    for row in table.iter_rows():
        drawn.add_row(*(Text(_cell(value)) for value in row))
    # A pipe has no width to fit, and `grep` wants each row whole.
    console = Console(width=None if sys.stdout.isatty() else 200)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(drawn)


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.3f}" if abs(value) < 100 else f"{value:,.0f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case list():
            return "\n".join(map(_cell, value))
        case _:
            return printable(str(value))
