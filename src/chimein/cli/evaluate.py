"""`chimein evaluate`: experiments on a community's own history."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.output import AsJson, OutputFile, show, tell
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import require

if TYPE_CHECKING:
    from chimein.community import Community
    from chimein.evaluation import Results


class Experiment(StrEnum):
    REPLAY = auto()
    DIGEST = auto()
    AUDIENCE = auto()
    RELATED = auto()
    ABLATION = auto()
    TASTE_ABLATION = "taste-ablation"
    ZENG = auto()
    MODES = auto()
    HUANG = auto()


Seed = Annotated[int, typer.Option(min=0, metavar="N", help="One seed gives one result.")]
Questions = Annotated[
    int | None, typer.Option(metavar="N", help="Ask at most this many questions.  [default: 5000]")
]
Splits = Annotated[int | None, typer.Option(metavar="N", help="huang: random splits.  [default: 20]")]
Labels = Annotated[str | None, typer.Option(metavar="COLUMN", help="modes: the column of the posts' labels.")]

_REPLAYS = "replay", "digest", "audience", "related", "ablation", "taste-ablation"
_TAKERS = {
    "questions": (*_REPLAYS, "zeng"),
    "validation": _REPLAYS,
    "encoder": _REPLAYS,
    "labels": ("modes",),
    "splits": ("huang",),
    "search": ("zeng",),
    "all_conversations": ("zeng",),
}


@dataclass(frozen=True)
class Plan:
    """Experiments, and the options that were given for them."""

    experiments: list[Experiment]
    seed: int
    questions: int | None = None
    labels: str | None = None
    splits: int | None = None
    search: bool | None = None
    all_conversations: bool | None = None
    validation: bool | None = None
    encoder: str | None = None

    def __post_init__(self) -> None:
        for name, takers in _TAKERS.items():
            require(
                getattr(self, name) is None or any(each in takers for each in self.experiments),
                f"--{name.replace('_', '-')} goes with --experiment {', '.join(takers)}",
            )
        require(
            self.labels is not None or Experiment.MODES not in self.experiments,
            "modes needs --labels COLUMN, the column that holds each post's label",
        )

    def read(self, posts: Posts) -> "Community":
        from chimein.evaluation.labels import CARRIER

        if self.labels is not None:
            posts = replace(posts, columns=[*(posts.columns or ()), f"{CARRIER}={self.labels}"])
        return posts.read()

    def settings(self, experiment: Experiment) -> dict[str, Any]:
        given = {name: getattr(self, name) for name, takers in _TAKERS.items() if experiment in takers}
        return {"seed": self.seed} | {name: value for name, value in given.items() if value is not None}

    def run(self, experiment: Experiment, community: "Community") -> "Results":
        from chimein import evaluation
        from chimein.evaluation.labels import carried

        settings = self.settings(experiment)
        if "labels" in settings:
            settings["labels"] = carried(community)
        results: Results = getattr(evaluation, experiment.name.lower())(community, **settings)
        return results


@takes_posts
def evaluate(
    posts: Posts,
    experiment: Annotated[
        Experiment, typer.Option("--experiment", "-e", help="What to measure.")
    ] = Experiment.REPLAY,
    questions: Questions = None,
    validation: Annotated[
        bool | None, typer.Option("--validation", help="Leave the newest fifth out. Choose settings on this.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A pretrained ONNX encoder, as for fit.")
    ] = None,
    search: Annotated[
        bool | None, typer.Option("--search", help="zeng: tune every model by grid search.")
    ] = None,
    all_conversations: Annotated[
        bool | None, typer.Option("--all-conversations", help="zeng: rank them all, not a sample of 100.")
    ] = None,
    labels: Labels = None,
    splits: Splits = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Measure how well chimein would have done in this community.

    replay, digest, audience and related set it beside what communities use today. ablation leaves out the
    feed's signals in turn, and taste-ablation the digest's. zeng, modes and huang are the experiments of the
    two papers.
    """
    plan = Plan([experiment], seed, questions, labels, splits, search, all_conversations, validation, encoder)
    results = plan.run(experiment, plan.read(posts))
    if as_json or output:
        show(results.tidy(), as_json=as_json, output=output)
    else:
        for caption, table in results.readable():
            show(table, title=caption)
            print()
        if "against" in results.table:
            tell("± is half of a 95% interval; * marks a difference with p < 0.05, and ** with p < 0.01.")
    for note in results.notes:
        tell(note)
