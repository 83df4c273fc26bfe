"""The routes that change something. Each is idempotent, and answers only once its change is durable."""

import asyncio
import inspect
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import create_model

from chimein.recommender import Recommender
from chimein.service.databases import PATIENCE, StoreError
from chimein.service.events import ACTIONS, REQUESTS, Event
from chimein.service.live import Live
from chimein.service.schemas import Batch, Id, NewFollow, NewPost, Request, Written, one_or_many


def routes(live: Live) -> APIRouter:
    router = APIRouter(tags=["tell"])

    async def write(events: list[Event]) -> Written:
        try:
            receipt = await asyncio.wait_for(asyncio.wrap_future(live.write(events)), PATIENCE + 5)
        except TimeoutError:
            raise StoreError("the store is not answering; send this again") from None
        return Written(receipt.position, receipt.stored, len(events) - receipt.stored)

    @router.post("/posts")
    async def posts(batch: Annotated[Batch[NewPost], one_or_many(NewPost), Body()]) -> Written:
        """Add or edit one post or a list of them: all, or none if any is invalid."""
        now = datetime.now(UTC)
        for post in batch:  # Settled here, once, so that every later replay of the log agrees.
            post.created_at = min(post.created_at, now)
        return await write([Event("post", post.model_dump(exclude_defaults=True)) for post in batch])

    @router.post("/follows")
    async def follows(batch: Annotated[Batch[NewFollow], one_or_many(NewFollow), Body()]) -> Written:
        """Add one follow or a list of them."""
        return await write([Event("follow", follow.model_dump(exclude_defaults=True)) for follow in batch])

    @router.post("/refit", status_code=202)
    async def refit() -> Written:
        """Ask for a new model. It is serving once `model_position` in /v1/status reaches `position`."""
        return await write([Event("refit", {})])

    def add_action(kind: str) -> None:
        fields: dict[str, Any] = dict.fromkeys(ACTIONS[kind], (Id, ...))
        shape = create_model(kind.title(), __base__=Request, **fields)

        async def act(body: shape) -> Written:  # type: ignore[valid-type]
            return await write([Event(kind, dict(body))])

        meaning = inspect.getdoc(getattr(Recommender, kind))
        router.post(f"/{kind}", name=kind, description=meaning, status_code=202 if kind in REQUESTS else 200)(
            act
        )

    for kind in ACTIONS:
        add_action(kind)
    return router
