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

    Topics are subjects. Modes are ways of talking, such as asking, arguing or thanking. A recommender
    holds the posts, so it also shows an example of each.
    """
    import polars as pl

    from chimein.topic_discourse import WordModel

    fitted = open_model(model)
    require(
        isinstance(getattr(fitted, "words", None), WordModel),
        f"{model}: a {type(fitted).__name__} has no topics; give a recommender or a joint model",
    )
    table = fitted.words.summary(words)
    # A mode's words are mostly "the" and punctuation, so only programs get them.
    about: list[pl.Expr] = [pl.when(kind="topic").then(pl.col("words").list.join(" "))]
    if hasattr(fitted, "themes"):
        themes = fitted.themes()
        of_kind = {"topic": themes.topics, "mode": themes.modes}
        examples = [of_kind[kind][number].example for kind, number in table.select("kind", "number").rows()]
        table = table.with_columns(
            pl.Series(f"example_{name}", [one and getattr(one, name) for one in examples], pl.String)
            for name in ("post_id", "conversation_id", "excerpt")
        )
        about.append(pl.format("“{}”", "example_excerpt"))
    readable = table.select(
        "kind",
        "number",
        "name",
        share=pl.format("{}%", (100 * pl.col("share")).round(1)),
        about=pl.concat_list(about).list.drop_nulls(),
    )
    title = "Topics and modes of a simulated community" if fitted.simulated else None
    show(table, as_json=as_json, output=output, title=title, for_people=readable)
