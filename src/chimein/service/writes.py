"""The routes that change something. Each is idempotent, and answers only once its change is durable."""

import asyncio
import inspect
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import WithJsonSchema

from chimein.recommender import Recommender
from chimein.service import records
from chimein.service.databases import PATIENCE, StoreError
from chimein.service.events import ACTIONS, REQUESTS, Event
from chimein.service.follower import Follower
from chimein.service.schemas import Written


def routes(follower: Follower) -> APIRouter:
    router = APIRouter(tags=["tell"])

    async def write(events: list[Event]) -> Written:
        try:
            receipt = await asyncio.wait_for(asyncio.wrap_future(follower.write(events)), PATIENCE + 5)
        except TimeoutError:
            raise StoreError("the store is not answering; send this again") from None
        return Written(receipt.position, receipt.stored, len(events) - receipt.stored)

    @router.post("/posts")
    async def posts(batch: Annotated[Any, WithJsonSchema(records.schema_of("post")), Body()]) -> Written:
        """Add or edit one post or a list of them: all, or none if any is invalid.

        A new post needs post_id, author, created_at and text. An edit needs only post_id.
        """
        with records.located():
            given: dict[str, Any] = dict(body)
            return await write(
                [Event(kind, {name: given[name] for name in given if given[name] is not None})]
            )

        meaning = inspect.getdoc(getattr(Recommender, kind))
        router.post(f"/{kind}", name=kind, description=meaning, status_code=202 if kind in REQUESTS else 200)(
            act
        )

    for kind in ACTIONS:
        add_action(kind)
    return router
