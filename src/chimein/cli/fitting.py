"""`chimein fit` and `chimein remove`: the commands that write a model file."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.options import Cluster, ModelFile, Seed
from chimein.cli.output import tell
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import ModelFileError, require

if TYPE_CHECKING:
    from chimein.recommender import Removals


class Kind(StrEnum):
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
        Kind, typer.Option("--model", help="The recommender, or one of the two papers' models alone.")
    ] = Kind.RECOMMENDER,
    topics: Annotated[int | None, typer.Option(min=1, metavar="K", help="The number of topics.")] = None,
    seed: Seed = 0,
    cluster: Cluster = None,
) -> None:
    """Learn from a community's posts.

    If MODEL exists, what was deleted, hidden, muted or forgotten in it stays so.
    """
    import chimein

    require(output.parent.is_dir(), f"{output}: there is no folder {output.parent}")
    removals = _removals_in(output)
    require(
        kind == Kind.RECOMMENDER or not any(vars(removals).values()),
        f"{output} records removals, which a {kind} model cannot keep; choose another --output",
    )
    require(topics is None or kind != Kind.PERSONAL, "a personal model has no topics; leave out --topics")
    settings: dict[str, Any] = {"seed": seed} | ({} if topics is None else {"topics": topics})
    if cluster is not None:
        require(kind == Kind.JOINT, "only the joint model fits on a cluster; add --model joint")
        folder, *others = posts.source or [""]
        require(
            posts == Posts([folder]) and not others, "with --cluster, give one folder of Parquet files alone"
        )
        chimein.TopicDiscourseModel(**settings).fit(folder, cluster=cluster).save(output)
        tell(f"Wrote {output}")
        return
    community = posts.read()
    if kind == Kind.RECOMMENDER:
        recommender = chimein.Recommender(**settings).fit(community, removals=removals)
        require(_removals_in(output) == removals, f"{output} got new removals during the fit; run it again")
        recommender.save(output)
        for note in recommender.notes:
            tell(note)
    else:
        model = chimein.TopicDiscourseModel if kind == Kind.JOINT else chimein.PersonalLanguageModel
        model(**settings).fit(community).save(output)
    posts_read = f"{len(community):,} {'simulated ' * community.simulated}posts"
    tell(f"Wrote {output}: {posts_read}, {len(community.members):,} members")


def remove(
    model: ModelFile,
    post: Annotated[list[str] | None, typer.Option(metavar="ID", help="Delete this post.")] = None,
    conversation: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Hide this conversation.")
    ] = None,
    member: Annotated[list[str] | None, typer.Option(metavar="ID", help="Forget this member.")] = None,
) -> None:
    """Erase posts or members from a model file, or hide conversations. Later fits into it follow suit."""
    from chimein import Recommender, load

    require(bool(post or conversation or member), "say what to remove: --post, --conversation or --member")
    recommender = load(model, Recommender)
    before, held = len(recommender), recommender.community().posts
    for column, names in ("post_id", post), ("conversation_id", conversation), ("author", member):
        for name in names or ():
            if name not in held[column]:
                tell(
                    f"No post has the {column} {name!r}. If that is the right id, it is kept out from now on."
                )
    for act, names in (
        (recommender.delete, post),
        (recommender.hide, conversation),
        (recommender.forget, member),
    ):
        for name in names or ():
            act(name)
    recommender.save(model)
    tell(f"Wrote {model}. Posts erased: {before - len(recommender):,}")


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
