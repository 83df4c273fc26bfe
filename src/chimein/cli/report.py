"""`chimein report`: one page that says whether chimein will work for a community."""

from pathlib import Path
from typing import Annotated

import typer

from chimein.cli.evaluate import Experiment, Labels, Plan, Questions, Seed, Splits
from chimein.cli.output import tell
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import require


@takes_posts
def report(
    posts: Posts,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="The page to write.")
    ] = Path("report.html"),
    experiments: Annotated[
        list[Experiment] | None, typer.Option("--experiment", "-e", help="Add its figures. Repeatable.")
    ] = None,
    labels: Labels = None,
    questions: Questions = None,
    splits: Splits = None,
    seed: Seed = 0,
) -> None:
    """Write one HTML page that says how well chimein would do here, and for whom."""
    from chimein.evaluation import TooSmallError
    from chimein.report import Report

    require(output.suffix.lower() in (".html", ".htm"), f"{output}: end the page's name with .html")
    require(output.parent.is_dir(), f"{output}: there is no folder {output.parent}")
    added = [each for each in dict.fromkeys(experiments or ()) if each != Experiment.REPLAY]
    plan = Plan([Experiment.REPLAY, *added], seed, questions=questions, labels=labels, splits=splits)
    community, results = plan.read(posts), []
    for experiment in added:
        try:
            results.append(plan.run(experiment, community))
        except TooSmallError as error:
            tell(f"Left out: {error}")
    page = Report(community, results, **plan.settings(Experiment.REPLAY))
    page.save(output)
    print(page.answer)
    tell(f"Wrote {output}")
