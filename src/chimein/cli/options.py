"""Arguments and options that several commands take."""

from typing import Annotated

import typer

ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file that `chimein fit` wrote, or a service's store.")
]
Channels = Annotated[list[str] | None, typer.Option("--channel", metavar="NAME", help="Only this channel.")]
ExcludeChannels = Annotated[
    list[str] | None, typer.Option("--exclude-channel", metavar="NAME", help="Leave this channel out.")
]
Allow = Annotated[list[str] | None, typer.Option(metavar="ID", help="Only these conversations.")]
Exclude = Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this conversation out.")]
Count = Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many to give.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
At = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="The moment of asking: ISO 8601, or 'now'. Default: the newest post's."
    ),
]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


def moment(at: str | None) -> str | float | None:
    import time

    return time.time() if at == "now" else at
