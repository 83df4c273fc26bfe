"""What Prometheus scrapes."""

import time

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chimein.service.follower import Follower
from chimein.service.upkeep import Upkeep

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


def registry_of(follower: Follower, upkeep: Upkeep) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for name, meaning, read in [
        ("ready", "1 while in step with the store", lambda: follower.trouble is None),
        ("posts", "Posts that are being served", lambda: len(follower.recommender)),
        ("log_position", "Events that this process has applied", lambda: follower.replica.position),
        ("model_timestamp_seconds", "When the model was fitted", lambda: follower.positions.fitted_at),
        ("refit_failures", "Refits that failed since this process began", lambda: upkeep.failures),
        ("erasing", "1 while a forgotten member's text is still stored", lambda: follower.positions.erasing),
    ]:
        Gauge(f"chimein_{name}", meaning, registry=registry).set_function(read)
    return registry


class Timed:
    """Times requests by route and status. Labels never come from the request, so they stay few."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "chimein_request_seconds",
            "Time to answer",
            ["route", "status"],
            registry=registry,
            buckets=BUCKETS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_status)
        finally:
            route = getattr(scope.get("route"), "name", None) or "other"
            self._seconds.labels(route, status).observe(time.perf_counter() - began)
