"""`chimein topics`: what a community talks about, and how."""

from typing import Annotated

import typer

from chimein.cli.models import open_model
from chimein.cli.options import ModelFile
from chimein.cli.output import AsJson, OutputFile, show
from chimein.errors import require


def topics(
    model: ModelFile,
    words: Annotated[int, typer.Option(min=1, metavar="N", help="Show this many words of each.")] = 10,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Show what the community talks about, and how.

    Topics are subjects. Modes are ways of talking, such as asking, arguing or thanking.
    """
    import polars as pl

    from chimein.topic_discourse import WordModel

    fitted = open_model(model)
    require(
        isinstance(getattr(fitted, "words", None), WordModel),
        f"{model}: a {type(fitted).__name__} has no topics; give a recommender or a joint model",
    )
    table = fitted.words.summary(words)
    readable = table.with_columns(
        share=pl.format("{}%", (100 * pl.col("share")).round(1)), words=pl.col("words").list.join(" ")
    )
    title = "Topics and modes of a simulated community" if fitted.simulated else None
    show(table, as_json=as_json, output=output, title=title, for_people=readable)
