"""`chimein attribute`: who is likeliest to have written a text."""

import heapq
from pathlib import Path
from typing import Annotated

import typer

from chimein.cli.models import is_store, open_model
from chimein.cli.options import Count, ModelFile
from chimein.cli.output import AsJson, OutputFile, show
from chimein.errors import InputError, require

_MOST_UNNAMED = 1000


def attribute(
    model: ModelFile,
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Each text, in quotes.")] = None,
    candidates: Annotated[
        list[str] | None,
        typer.Option("--candidate", "-c", metavar="ID", help="A possible author. Repeatable. Default: all."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--texts", metavar="FILE", help="A UTF-8 file with a text on each line.")
    ] = None,
    k: Count = 3,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Say which members are likeliest to have written each text.

    MODEL comes from `chimein fit --model personal`.
    """
    import polars as pl

    from chimein import PersonalLanguageModel

    texts = [*(texts or ()), *(_lines(file) if file else ())]
    require(bool(texts), "give a text to attribute, or --texts FILE")
    require(
        not is_store(model),
        "a store holds a recommender; fit a model from it with `chimein fit STORE --model personal`",
    )
    personal = open_model(model)
    require(
        isinstance(personal, PersonalLanguageModel),
        f"{model}: holds a {type(personal).__name__}; write one with `chimein fit --model personal`",
    )
    members = personal.members
    for unknown in sorted(set(candidates or ()).difference(members)):
        raise InputError(f"no member has the id {unknown!r}")
    require(
        bool(candidates) or len(members) <= _MOST_UNNAMED,
        f"{len(members):,} members are too many to try; name the possible authors with --candidate",
    )
    guesses = personal.attribute(texts, candidates or members)
    table = pl.DataFrame(
        {"text": text, "rank": rank, "author": author, "probability": probability}
        for text, guess in zip(texts, guesses, strict=True)
        for rank, (author, probability) in enumerate(
            heapq.nlargest(k, guess.probabilities.items(), key=lambda pair: pair[1]), 1
        )
    )
    readable = table.with_columns(text=pl.when(pl.col("rank") == 1).then(pl.col("text").str.head(60)))
    show(table, as_json=as_json, output=output, for_people=readable.drop("rank"))


def _lines(file: Path) -> list[str]:
    try:
        return [line for line in file.read_text("utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text; save it as UTF-8") from None
