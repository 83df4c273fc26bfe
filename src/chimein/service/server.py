"""Starting and stopping the service."""

import hashlib
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

import uvicorn

from chimein.community import Community
from chimein.errors import InputError, require
from chimein.recommender import Recommender
from chimein.service.app import create_app
from chimein.service.guard import is_loopback
from chimein.service.live import Live
from chimein.service.replica import pack
from chimein.service.store import Store
from chimein.service.upkeep import Upkeep

SHORTEST_TOKEN = 16

logger = logging.getLogger("chimein")

Start = Community | Recommender | None
"""What a new store begins with."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    store: str
    host: str
    port: int
    """0 takes any free port."""
    token: str | None
    refit_every: float
    """In seconds; 0 means only on request."""

    def __post_init__(self) -> None:
        advice = "set CHIMEIN_TOKEN to a secret, such as the output of `openssl rand -hex 24`"
        if self.token is None:
            require(is_loopback(self.host), f"serving on {self.host!r} needs a token: {advice}")
        else:
            require(
                len(self.token) >= SHORTEST_TOKEN, f"the token is under {SHORTEST_TOKEN} characters: {advice}"
            )


def serve(settings: Settings, start: Callable[[], Start]) -> None:
    """Serve until interrupted. `start` may be slow, so it is called once the port and the store are good."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port))
        store = stack.enter_context(closing(Store(settings.store)))
        store.migrate()
        _begin(store, start())
        live = stack.enter_context(closing(Live(store)))
        upkeep = stack.enter_context(closing(Upkeep(live, settings.refit_every)))
        config = uvicorn.Config(
            create_app(live, upkeep, settings.token),
            lifespan="off",
            ws="none",
            log_level="warning",  # An access log would keep the ids of members who ask to be forgotten.
            server_header=False,
            timeout_keep_alive=75,  # Outlasts a proxy's, which would else reuse a closing connection.
            timeout_graceful_shutdown=10,
        )
        for note in live.recommender.notes:
            logger.info("%s", note)
        # The writer gives up the GIL at each kernel and query, and by default would wait 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        host, port = listener.getsockname()[:2]
        posts = f"{len(live.recommender):,} {'simulated ' * live.recommender.simulated}posts"
        logger.info(
            "Serving %s from %s at http://%s:%d",
            posts,
            store.name,
            f"[{host}]" if ":" in host else host,
            port,
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port or --host"
        ) from error


def _begin(store: Store, start: Start) -> None:
    """Fill a new store. The same command run again finds its own store, and carries on from there."""
    if start is None:
        return
    posts = (start if isinstance(start, Community) else start.community()).posts
    origin = hashlib.sha256(posts["post_id"].sort().str.join("\n").item().encode()).hexdigest()
    if store.marks().head == 0:
        store.start_with(pack(Recommender().fit(start) if isinstance(start, Community) else start), origin)
    elif store.marks().origin == origin:
        logger.info("%s was started with these posts; carrying on from what it holds now", store.name)
    require(
        store.marks().origin == origin,
        f"{store.name} was started with other posts; run `chimein serve` without any to carry on from it, "
        "or choose another --store",
    )
