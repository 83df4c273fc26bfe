"""`chimein fit`: learning a model, and writing its file."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.carrying import Fresh, RemovalsFrom, check_folder, gathered
from chimein.cli.models import locked, open_recommender
from chimein.cli.options import Cluster, Seed
from chimein.cli.output import tell
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import ModelFileError, require

if TYPE_CHECKING:
    from chimein.model import Model
    from chimein.recommender import Removals


class ModelKind(StrEnum):
    RECOMMENDER = "recommender"
    JOINT = "joint"
    PERSONAL = "personal"


@takes_posts
def fit(
    posts: Posts,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", dir_okay=False, help="The file to write.")
    ],
    kind: Annotated[
        ModelKind, typer.Option("--model", help="The recommender, or one of the two papers' models alone.")
    ] = ModelKind.RECOMMENDER,
    topics: Annotated[int | None, typer.Option(min=1, metavar="K", help="The number of topics.")] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A pretrained ONNX encoder: its hub name, or a folder.")
    ] = None,
    seed: Seed = 0,
    removals: RemovalsFrom = None,
    fresh: Fresh = False,
    cluster: Cluster = None,
) -> None:
    """Learn from a community's posts, or again from those of a model or a store.

    If MODEL exists, what was deleted, hidden, muted or forgotten in it stays so.
    """
    import chimein
    from chimein.index import IndexWriter

    require(output.parent.is_dir(), f"{output}: there is no folder {output.parent}")
    own = _removals_in(output)
    require(
        kind == ModelKind.RECOMMENDER or not any(own),
        f"{output} records removals, which a {kind} model cannot keep; choose another --output",
    )
    require(
        topics is None or kind != ModelKind.PERSONAL, "a personal model has no topics; leave out --topics"
    )
    require(
        encoder is None or kind == ModelKind.RECOMMENDER,
        f"a {kind} model has no encoder; leave out --encoder",
    )
    given = {"seed": seed, "topics": topics, "encoder": encoder}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    sources = [*(removals or ())]
    kept = own | gathered(sources)
    if cluster is not None:
        require(kind == ModelKind.JOINT, "only the joint model fits on a cluster; add --model joint")
        require(
            not sources, "a cluster reads the files as they are; write them with `chimein import MODEL` first"
        )
        folder, *others = posts.source or [""]
        require(
            posts == Posts([folder]) and not others, "with --cluster, give one folder of Parquet files alone"
        )
        chimein.TopicDiscourseModel(**settings).fit(folder, cluster=cluster).save(output)
        tell(f"Wrote {output}")
        return
    if source := posts.model():
        earlier = open_recommender(source)
        community, kept, sources = earlier.community(), kept | earlier.removals(), [*sources, source]
    else:
        community = posts.read()
    if not fresh:
        check_folder(output, community, kept, [*sources, *([str(output)] if any(own) else [])])
    if kind == ModelKind.RECOMMENDER:
        recommender = chimein.Recommender(**settings).fit(community, removals=kept)
        model: Model[Any] = recommender
        community = recommender.community(hidden=False) if kept else community
        for note in recommender.notes:
            tell(note)
    else:
        community = IndexWriter.of(community, kept).index.community() if kept else community
        paper = chimein.TopicDiscourseModel if kind == ModelKind.JOINT else chimein.PersonalLanguageModel
        model = paper(**settings).fit(community)
    with locked(output):
        require(_removals_in(output) == own, f"{output} got new removals during the fit; run it again")
        model.save(output)
    posts_read = f"{len(community):,} {'simulated ' * community.simulated}posts"
    tell(f"Wrote {output}: {posts_read}, {len(community.members):,} members")


def _removals_in(path: Path) -> "Removals":
    from chimein.recommender import Removals

    if not path.exists() or not path.stat().st_size:
        return Removals()
    try:
        return Removals.in_file(path)
    except ModelFileError as error:  # Writing over it could lose data, or bring forgotten members back.
        raise ModelFileError(
            f"{path} is not a model that this release can update; move it away first"
        ) from error
