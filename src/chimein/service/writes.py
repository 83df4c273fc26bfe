"""The routes that change something. Each is idempotent, and answers only once its change is durable."""

import asyncio
import inspect
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.exceptions import RequestValidationError
from pydantic import WithJsonSchema, create_model

from chimein.recommender import Recommender
from chimein.service import records
from chimein.service.databases import PATIENCE, StoreError
from chimein.service.events import ACTIONS, REQUESTS, Event
from chimein.service.follower import Follower
from chimein.service.schemas import Id, Strict, Time, Written


def routes(follower: Follower) -> APIRouter:
    router = APIRouter(tags=["tell"])

    async def write(events: list[Event]) -> Written:
        try:
            receipt = await asyncio.wait_for(asyncio.wrap_future(follower.write(events)), PATIENCE + 5)
        except TimeoutError:
            raise StoreError("the store is not answering; send this again") from None
        return Written(receipt.position, receipt.stored, len(events) - receipt.stored)

    async def write_records(batch: Any, kind: str) -> Written:
        if isinstance(batch, bytes):
            raise RequestValidationError([], body=batch)
        with records.located():
            return await write(records.events_in(batch, kind))

    @router.post("/posts")
    async def posts(batch: Annotated[Any, WithJsonSchema(records.schema_of("post")), Body()]) -> Written:
        """Add or edit one post or a list of them: all, or none if any is invalid.

        A new post needs post_id, author, created_at and text. An edit needs only post_id.
        """
        return await write_records(batch, "post")

    @router.post("/follows")
    async def follows(batch: Annotated[Any, WithJsonSchema(records.schema_of("follow")), Body()]) -> Written:
        """Add one follow or a list of them."""
        return await write_records(batch, "follow")

    @router.post("/refit", status_code=202)
    async def refit() -> Written:
        """Ask for a new model. It is serving once `model_position` in /v1/status reaches `position`."""
        return await write([Event("refit", {})])

    def add_action(kind: str) -> None:
        fields: dict[str, Any] = dict.fromkeys(ACTIONS[kind], (Id, ...))
        if kind == "unfollow":
            fields["at"] = Time | None, None
        shape = create_model(kind.title(), __base__=Strict, **fields)

        async def act(body: shape) -> Written:  # type: ignore[valid-type]
            given: dict[str, Any] = dict(body)
            return await write([Event(kind, {name: value for name, value in given.items() if value})])

        meaning, status = inspect.getdoc(getattr(Recommender, kind)), 202 if kind in REQUESTS else 200
        router.post(f"/{kind}", name=kind, description=meaning, status_code=status)(act)

    for kind in ACTIONS:
        add_action(kind)
    return router
