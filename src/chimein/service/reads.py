"""The routes that ask. They are answered from memory, so they go on working while the store is away."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.datastructures import QueryParams
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from chimein.errors import UnknownIdError, require
from chimein.recommender import Conversation, Invitation, Member, Profile, Recommender, Themes
from chimein.service import schemas
from chimein.service.follower import Follower
from chimein.service.schemas import Count, Id, Line, Time

TOPIC_WORDS = 12
Offset = Annotated[int, Query(ge=0, lt=2**31)]


def routes(follower: Follower) -> APIRouter:
    router = APIRouter(tags=["ask"])

    def feed(query: schemas.FeedQuery) -> list[schemas.FeedItem]:
        recommender = follower.recommender
        arguments: dict[str, Any] = vars(query) | {"at": query.at or time.time()}
        found = recommender.recommend(**arguments)
        return [schemas.FeedItem(**fields) for fields in _described(found, recommender)]

    # On the event loop itself: a feed takes less time than handing it to a thread would.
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
        return follower.recommender.audience(conversation_id, k, at=at or time.time())

    @router.get("/similar")
    def similar(query: Annotated[schemas.SimilarQuery, Query()]) -> list[schemas.SimilarItem]:
        """Conversations on the subject of one, or of a draft. Closed ones count."""
        recommender = follower.recommender
        return [
            schemas.SimilarItem(**fields)
            for fields in _described(recommender.similar(**vars(query)), recommender)
        ]

    @router.post("/similar")
    def similar_within(query: schemas.SimilarRequest) -> list[schemas.SimilarItem]:
        """The same, for long drafts, long lists and for `allow`."""
        return similar(query)

    @router.get("/profile")
    def profile(user: Id) -> Profile:
        """A member's shares of each topic and mode, their distinctive words and their friends."""
        return follower.recommender.profile(user)

    @router.get("/members")
    def members(query: Line = "", k: Count = 20) -> list[Member]:
        """Members whose name or id holds `query`, the most recently active first."""
        return follower.recommender.members(query, k)

    @router.get("/thread")
    def thread(conversation_id: Id, offset: Offset = 0, k: Count = 100) -> schemas.Thread:
        """A conversation and `k` of its posts, oldest first."""
        recommender = follower.recommender
        posts = recommender.thread(conversation_id, offset, k)
        return schemas.Thread(recommender.conversation(conversation_id), posts)

    @router.get("/conversations")
    def conversations(query: Annotated[schemas.LatestQuery, Query()]) -> list[Conversation]:
        """The conversations that were active last, on any topic or on one."""
        recommender, found = follower.recommender, []
        require((query.topic or 0) < recommender.topics, f"there is no topic {query.topic}; see /v1/topics")
        for conversation_id in recommender.latest(**vars(query)):
            with suppress(UnknownIdError):
                found.append(recommender.conversation(conversation_id))
        return found

    @router.post("/conversations")
    def conversations_within(query: schemas.LatestRequest) -> list[Conversation]:
        """The same, for long lists and for `allow`."""
        return conversations(query)

    @router.get("/removals")
    def removals(
        kind: Line | None = None, user: Id | None = None, offset: Offset = 0, k: Count = 100
    ) -> list[schemas.ListedRemoval]:
        """What has been removed, by the call that did it. A forgotten member shows only as a digest."""
        listed = follower.recommender.editor.removals(outline=False)
        found = (one for one in listed if kind in (None, one.kind) and user in (None, one.user))
        return [schemas.ListedRemoval(*one) for one in islice(found, offset, offset + k)]

    @router.get("/topics")
    def topics(examples: bool = True) -> Themes:
        """The topics and modes that other answers refer to by number. A refit numbers them anew."""
        return follower.recommender.themes(TOPIC_WORDS, examples=examples)

    return router


def _feed_query(given: QueryParams) -> schemas.FeedQuery:
    """FastAPI can do this, but it inspects every field anew on each request, and this is the busy route."""
    lists = "channels", "exclude_channels", "exclude"
    fields = {name: given.getlist(name) if name in lists else given[name] for name in given}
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
