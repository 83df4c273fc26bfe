"""Starting and stopping the service."""

import hashlib
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import uvicorn

from chimein.community import Community
from chimein.errors import InputError, require
from chimein.events.forgetting import alias
from chimein.recommender import Recommender, Removals
from chimein.service.app import create_app
from chimein.service.carrying import carry_over
from chimein.service.follower import Follower
from chimein.service.guard import is_loopback
from chimein.service.replica import Replica, pack
from chimein.service.store import Store
from chimein.service.upkeep import Upkeep

SHORTEST_TOKEN = 16

logger = logging.getLogger("chimein")


class Start(NamedTuple):
    """What a new store begins with."""

    source: Community | Recommender | None = None
    removals: Removals | None = None
    """Those to keep in force, in a new store or an old one."""
    check: Callable[[], None] = lambda: None
    """Called before a new store is filled."""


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
        follower = stack.enter_context(closing(Follower(store)))
        upkeep = stack.enter_context(closing(Upkeep(follower, settings.refit_every)))
        config = uvicorn.Config(
            create_app(follower, upkeep, settings.token),
            lifespan="off",
            ws="none",
            log_level="warning",  # An access log would keep the ids of members who ask to be forgotten.
            server_header=False,
            timeout_keep_alive=75,  # Outlasts a proxy's, which would else reuse a closing connection.
            timeout_graceful_shutdown=10,
        )
        for note in follower.recommender.notes:
            logger.info("%s", note)
        # The writer gives up the GIL at each kernel and query, and by default would wait 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        host, port = listener.getsockname()[:2]
        posts = f"{len(follower.recommender):,} {'simulated ' * follower.recommender.simulated}posts"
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
    source, removals, check = start
    if source is not None:
        ids = (source if isinstance(source, Community) else source.community()).posts["post_id"]
        origin = hashlib.sha256(ids.sort().str.join("\n").item().encode()).hexdigest()
        if is_new := store.positions().head == 0:
            check()
            model = Recommender().fit(source, removals=removals) if isinstance(source, Community) else source
            store.start_with(pack(model), origin)
        require(
            store.positions().origin == origin
            or (isinstance(source, Recommender) and _knows_all(store, ids)),
            f"{store.name} was started with other posts; run `chimein serve` without any to carry on "
            "from it, or choose another --store",
        )
        if not is_new:
            logger.info("%s was started with these posts; carrying on from what it holds now", store.name)
    if removals is not None and (count := carry_over(removals, store)):
        logger.info("Removals taken over from the model: %s", f"{count:,}")


def _knows_all(store: Store, post_ids: pl.Series) -> bool:
    """A model file has fewer posts after a removal, and is still the one that the store began with."""
    known = Replica.current(store).recommender.removals().outline["post_id"]
    others = post_ids.filter(~post_ids.is_in(known.implode()))
    return others.is_empty() or set(map(alias, others)) <= set(map(alias, known))
