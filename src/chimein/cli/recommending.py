"""`chimein recommend` and `chimein digest`: conversations for one member, or for all."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.models import open_model, open_recommender
from chimein.cli.options import (
    Allow,
    At,
    Channels,
    Cluster,
    Count,
    Exclude,
    ExcludeChannels,
    ModelFile,
    moment,
)
from chimein.cli.output import AsJson, OutputFile, show, tell
from chimein.errors import require

if TYPE_CHECKING:
    import polars as pl

    from chimein.recommender import Filters, Recommender

Joined = Annotated[bool, typer.Option("--joined/--not-joined", help="Include those they have posted in.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only conversations with a post since.")]
Unanswered = Annotated[bool, typer.Option("--unanswered", help="Only conversations with no answer.")]
Diversity = Annotated[float, typer.Option(min=0, max=1, metavar="0..1", help="Spread over more topics.")]


def recommend(
    model: ModelFile,
    user: Annotated[str, typer.Argument(metavar="USER", help="A member's id or handle.")],
    k: Count = 10,
    at: At = None,
    away: Annotated[
        bool | None, typer.Option("--away/--not-away", help="Whether they are catching up. Default: a guess.")
    ] = None,
    joined: Joined = True,
    channels: Channels = None,
    exclude_channels: ExcludeChannels = None,
    active_since: Since = None,
    unanswered: Unanswered = False,
    allow: Allow = None,
    exclude: Exclude = None,
    diversity: Diversity = 0.0,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Show the conversations that a member will want to join, and why."""
    import polars as pl

    import chimein

    filters, fitted = _filters(locals()), open_model(model)
    if isinstance(fitted, chimein.TopicDiscourseModel):
        needless = at or away or any(value for name, value in filters.items() if name != "joined")
        require(not needless, f"{model}: a joint model takes only -k and --not-joined; fit a recommender")
        schema = {"conversation_id": pl.String, "score": pl.Float64}
        show(
            pl.DataFrame(fitted.recommend(user, k, joined), schema, orient="row"),
            as_json=as_json,
            output=output,
        )
        return
    require(isinstance(fitted, chimein.Recommender), f"{model}: a personal model does not recommend")
    found = fitted.recommend(id_of(fitted, user), k, at=moment(at), away=away, **filters)
    if found and not found[0].personalised:
        tell(f"{user} has no posts or follows here, so this is what is lively now.")
    show_conversations(fitted, found, f"For {user}", as_json=as_json, output=output)


def digest(
    model: ModelFile,
    k: Count = 10,
    at: At = None,
    days: Annotated[
        float, typer.Option(min=0, max=36500, help="For members who posted in this many days.")
    ] = 30,
    sent: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An earlier digest, whose items are left out.")
    ] = None,
    users: Annotated[
        list[str] | None, typer.Option("--user", metavar="USER", help="Only for this member.")
    ] = None,
    fill: Annotated[bool, typer.Option("--fill", help="Let weak matches in, so that each gets -k.")] = False,
    joined: Joined = False,
    channels: Channels = None,
    exclude_channels: ExcludeChannels = None,
    active_since: Since = None,
    unanswered: Unanswered = False,
    allow: Allow = None,
    exclude: Exclude = None,
    diversity: Diversity = 0.0,
    cluster: Cluster = None,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """For every recently active member, the last week's conversations that suit them."""
    filters, recommender = _filters(locals()), open_recommender(model)
    users = members_named(recommender, users) if users else None
    table = recommender.digest(
        k,
        users=users,
        fill=fill,
        at=moment(at),
        active_within=timedelta(days),
        sent=read_sent(sent),
        cluster=cluster,
        **filters,
    )
    if table.is_empty():
        tell(
            f"Nothing new suits any member. See {'' if fill else '--fill, '}--days, --active-since and --at."
        )
    readable = table.select("name", "rank", "title", "reasons")
    show(table, as_json=as_json, output=output, title=titled(recommender, "Digest"), for_people=readable)


def show_conversations(recommender: "Recommender", found: Sequence[Any], title: str, **where: Any) -> None:
    """Show results that have a `conversation_id`, with what a person needs to recognise each."""
    import polars as pl

    rows = [vars(one) | vars(recommender.conversation(one.conversation_id)) for one in found]
    if not rows:
        tell("No conversation qualifies.")
        show(pl.DataFrame(schema={"conversation_id": pl.String, "score": pl.Float64}), **where)
        return
    table = pl.DataFrame(rows, infer_schema_length=None)
    readable = table.select(
        id="conversation_id",
        conversation="title",
        posts="posts",
        last_activity="last_activity",
        why="reasons"
        if "reasons" in table
        else pl.col("shared_words").cast(pl.List(pl.String)).list.join(", "),
    )
    show(table, title=titled(recommender, title), for_people=readable, **where)


def read_sent(paths: list[Path] | None) -> "pl.DataFrame | None":
    """The files of `--sent` as one table."""
    import polars as pl

    from chimein.writing import read_back

    tables = [read_back(path, "user", "conversation_id", optional=("invited_at",)) for path in paths or ()]
    return pl.concat(tables) if tables else None


def titled(recommender: "Recommender", title: str) -> str:
    return f"{title} (simulated community)" if recommender.simulated else title


def id_of(recommender: "Recommender", user: str) -> str:
    """`user`, unless it is no member's id but is the handle of one."""
    if [one.user for one in recommender.members(user, 1)] == [user]:
        return user
    near = recommender.members(user, 1000)
    named = [one.user for one in near if one.name.lower() == user.lstrip("@").lower()]
    require(len(named) <= 1, f"several members are called {user}; give an id: {', '.join(named[:10])}")
    return named[0] if named else user


def members_named(recommender: "Recommender", names: Sequence[str]) -> list[str]:
    """Their ids, with a word about any that may be mistyped."""
    users = [id_of(recommender, name) for name in names]
    for user in users:
        if [one.user for one in recommender.members(user, 1)] != [user]:
            tell(f"{user} has no posts here.")
    return users


def _filters(given: dict[str, Any]) -> "Filters":
    from chimein.recommender import Filters

    return {name: given[name] for name in Filters.__annotations__}  # type: ignore[return-value]
