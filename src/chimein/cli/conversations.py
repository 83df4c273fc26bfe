"""`chimein audience`, `route` and `similar`: the commands that start from a conversation."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from chimein.cli.models import open_recommender
from chimein.cli.options import Allow, At, Channels, Count, Exclude, ExcludeChannels, ModelFile, moment
from chimein.cli.output import AsJson, OutputFile, show, tell
from chimein.cli.recommending import members_named, read_sent, show_conversations, titled
from chimein.errors import require

ConversationId = Annotated[str, typer.Argument(metavar="CONVERSATION", help="A conversation's id.")]


def audience(
    model: ModelFile,
    conversation_id: ConversationId,
    k: Count = 10,
    at: At = None,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Show who would join a conversation, or could answer it."""
    import polars as pl

    recommender = open_recommender(model)
    table = pl.DataFrame(
        [vars(one) for one in recommender.audience(conversation_id, k, at=moment(at))],
        {"user": pl.String, "name": pl.String, "score": pl.Float64, "reasons": pl.List(pl.String)},
    )
    title = titled(recommender, f"Whom to invite to: {recommender.conversation(conversation_id).title}")
    show(table, as_json=as_json, output=output, title=title, for_people=table.drop("score"))


def route(
    model: ModelFile,
    k: Count = 3,
    per_person: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most invitations for one member.")
    ] = 3,
    days: Annotated[float, typer.Option(min=0, max=36500, help="For conversations of this many days.")] = 7,
    at: At = None,
    sent: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An earlier route, whose invitations count.")
    ] = None,
    exclude_users: Annotated[
        list[str] | None, typer.Option("--exclude-user", metavar="USER", help="Never invite this member.")
    ] = None,
    channels: Channels = None,
    exclude_channels: ExcludeChannels = None,
    allow: Allow = None,
    exclude: Exclude = None,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Find an audience for every question that waits, without asking too much of anyone."""
    recommender = open_recommender(model)
    table = recommender.route(
        k,
        per_person=per_person,
        at=moment(at),
        active_within=timedelta(days),
        sent=read_sent(sent),
        exclude_users=members_named(recommender, exclude_users or ()),
        channels=channels,
        exclude_channels=exclude_channels,
        allow=allow,
        exclude=exclude,
    )
    if table.is_empty():
        tell("No question waits, or nobody is left to invite. See --days, --per-person and --at.")
    readable = table.select("title", "name", "reasons")
    show(table, as_json=as_json, output=output, title=titled(recommender, "Invitations"), for_people=readable)


def similar(
    model: ModelFile,
    conversation_id: Annotated[
        str | None, typer.Argument(metavar="[CONVERSATION]", help="A conversation's id.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="DRAFT", help="A draft in place of a conversation; - reads stdin.")
    ] = None,
    k: Count = 10,
    answered: Annotated[bool, typer.Option("--answered", help="Only conversations with an answer.")] = False,
    solved: Annotated[bool, typer.Option("--solved", help="Only those with an accepted post.")] = False,
    channels: Channels = None,
    exclude_channels: ExcludeChannels = None,
    allow: Allow = None,
    exclude: Exclude = None,
    as_json: AsJson = False,
    output: OutputFile = None,
) -> None:
    """Show conversations on the subject of one, or of a draft."""
    from chimein.text import excerpt

    require((conversation_id is None) != (text is None), "give a CONVERSATION or --text, and not both")
    recommender = open_recommender(model)
    text = typer.get_text_stream("stdin", errors="replace").read() if text == "-" else text
    found = recommender.similar(
        conversation_id,
        k,
        text=text,
        answered=answered,
        solved=solved,
        channels=channels,
        exclude_channels=exclude_channels,
        allow=allow,
        exclude=exclude,
    )
    title = (
        excerpt(text or "", 60)
        if conversation_id is None
        else recommender.conversation(conversation_id).title
    )
    show_conversations(recommender, found, f"Like: {title}", as_json=as_json, output=output)
