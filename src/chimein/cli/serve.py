"""`chimein serve`: the recommender behind a site."""

import gc
import logging
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chimein.cli.carrying import Fresh, RemovalsFrom, check_folder, gathered
from chimein.cli.models import open_recommender
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import needs_extra

if TYPE_CHECKING:
    from chimein.recommender import Recommender
    from chimein.service.server import Start

LOOPBACK, PORT = "127.0.0.1", 8000
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes any free one.")]


@takes_posts
def serve(
    posts: Posts | None = None,
    store: Annotated[
        str,
        typer.Option(envvar="CHIMEIN_STORE", metavar="FILE|URL", help="A SQLite file or a PostgreSQL URL."),
    ] = "chimein.db",
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = LOOPBACK,
    port: Port = PORT,
    token: Annotated[
        str | None,
        typer.Option(envvar="CHIMEIN_TOKEN", metavar="SECRET", help="What every caller must send."),
    ] = None,
    refit_every: Annotated[
        float, typer.Option(min=0, metavar="HOURS", help="Time between refits; 0 means only on request.")
    ] = 6,
    removals: RemovalsFrom = None,
    fresh: Fresh = False,
) -> None:
    """Run the API and the web page. A new store starts with POSTS, with a model file, or empty."""
    start = partial(_start, posts, store, removals or [], fresh)
    _run(start, store=store, host=host, port=port, token=token, refit_every=3600 * refit_every)


def serve_demo(recommender: "Recommender", port: int = PORT) -> None:
    """Serve `recommender` on loopback, from a store that is thrown away afterwards."""
    with needs_extra("serve"):
        from chimein.service.server import Start

    with tempfile.TemporaryDirectory() as folder:
        store = str(Path(folder, "demo.db"))
        _run(lambda: Start(recommender), store=store, host=LOOPBACK, port=port, token=None, refit_every=0)


def _run(start: Callable[[], "Start"], **settings: Any) -> None:
    with needs_extra("serve"):
        from chimein.service import server

    logging.basicConfig(format="%(message)s")
    logging.getLogger("chimein").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that the store is closed on the way out.
    gc.freeze()  # Looking through every imported library for garbage would stall requests.
    server.serve(server.Settings(**settings), start)


def _start(posts: Posts | None, store: str, sources: list[str], fresh: bool) -> "Start":
    from chimein.service.server import Start

    removals = gathered(sources) if sources else None
    if posts is None:
        return Start(None, removals)
    if model := posts.model():
        recommender = open_recommender(model)
        return Start(recommender, recommender.removals() | gathered(sources))
    community, beside = posts.read(), Path("chimein.db" if "://" in store else store)
    if fresh:
        return Start(community, removals)
    return Start(
        community, removals, lambda: check_folder(beside, community, removals or gathered([]), sources)
    )
