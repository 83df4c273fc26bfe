"""The routes that ask. They are answered from memory, so they go on working while the store is away."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.datastructures import QueryParams
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from chimein.errors import UnknownIdError, require
from chimein.recommender import Conversation, Invitation, Member, Profile, Recommender
from chimein.service import schemas
from chimein.service.live import Live
from chimein.service.schemas import Count, Id, Line, Time

THEME_WORDS = 12


def routes(live: Live) -> APIRouter:
    router = APIRouter(tags=["ask"])

    def feed(query: schemas.FeedQuery) -> list[schemas.FeedItem]:
        recommender = live.recommender
        arguments: dict[str, Any] = vars(query) | {"at": query.at or time.time()}
        found = recommender.recommend(**arguments)
        return [schemas.FeedItem(**fields) for fields in _described(found, recommender)]

    # On the event loop itself: the recommender takes one caller at a time, so threads would only add cost.
    @router.get(
        "/recommendations",
        response_model=list[schemas.FeedItem],
        openapi_extra={"parameters": _parameters_of(schemas.FeedQuery)},
    )
    async def recommendations(request: Request) -> Response:
        """The conversations that a member will most want to join. An unknown member gets what is lively."""
        return Response(
            msgspec.json.encode(feed(_feed_query(request.query_params))), media_type="application/json"
        )

    @router.post("/recommendations")
    def recommendations_within(query: schemas.FeedRequest) -> list[schemas.FeedItem]:
        """The same, for long lists and for `allow`."""
        return feed(query)

    @router.get("/audience")
    def audience(conversation_id: Id, k: Count = 10, at: Time | None = None) -> list[Invitation]:
        """Whom to invite to a conversation."""
        return live.recommender.audience(conversation_id, k, at=at or time.time())

    @router.get("/similar")
    def similar(conversation_id: Id, k: Count = 10) -> list[schemas.SimilarItem]:
        recommender = live.recommender
        found = recommender.similar(conversation_id, k)
        return [schemas.SimilarItem(**fields) for fields in _described(found, recommender)]

    @router.get("/profile")
    def profile(user: Id) -> Profile:
        """A member's shares of each topic and mode, their distinctive words and their friends."""
        return live.recommender.profile(user)

    @router.get("/members")
    def members(query: Line = "", k: Count = 20) -> list[Member]:
        """Members whose name or id holds `query`, the most recently active first."""
        return live.recommender.members(query, k)

    @router.get("/thread")
    def thread(
        conversation_id: Id, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0, k: Count = 100
    ) -> schemas.Thread:
        """A conversation and `k` of its posts, oldest first."""
        recommender = live.recommender
        posts = recommender.thread(conversation_id, offset, k)
        return schemas.Thread(recommender.conversation(conversation_id), posts)

    @router.get("/conversations")
    def conversations(topic: Annotated[int | None, Query(ge=0)] = None, k: Count = 20) -> list[Conversation]:
        """The conversations that were active last, on any topic or on one."""
        recommender, found = live.recommender, []
        require((topic or 0) < recommender.words.topics, f"there is no topic {topic}; see /v1/topics")
        for conversation_id in recommender.latest(k, topic):
            with suppress(UnknownIdError):
                found.append(recommender.conversation(conversation_id))
        return found

    @router.get("/topics")
    def topics() -> schemas.Themes:
        """The topics and modes that other answers refer to by number. A refit numbers them anew."""
        words = live.recommender.words
        return schemas.Themes(
            list(map(schemas.Theme, words.topic_words(THEME_WORDS), words.topic_share.tolist())),
            list(map(schemas.Theme, words.mode_words(THEME_WORDS), words.mode_share.tolist())),
        )

    return router


def _feed_query(given: QueryParams) -> schemas.FeedQuery:
    """FastAPI can do this, but it inspects every field anew on each request, and this is the busy route."""
    fields = {name: given.getlist(name) if name in ("channels", "exclude") else given[name] for name in given}
    try:
        return schemas.FeedQuery.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestValidationError([{**first, "loc": ("query", *first["loc"])}]) from None


def _parameters_of(query: type[BaseModel]) -> list[dict[str, Any]]:
    shape = query.model_json_schema()
    return [
        {"name": name, "in": "query", "required": name in shape["required"], "schema": field}
        for name, field in shape["properties"].items()
    ]


def _described(results: Iterable[Any], recommender: Recommender) -> Iterator[dict[str, Any]]:
    """Each result's fields with its conversation, less any that was hidden a moment ago."""
    for result in results:
        with suppress(UnknownIdError):
            yield vars(result) | {"conversation": recommender.conversation(result.conversation_id)}
