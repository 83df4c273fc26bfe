"""The shapes of requests and answers, and their limits. OpenAPI is made from these."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from chimein.events.parsing import to_id, to_time
from chimein.recommender import Conversation, Recommendation, Similar, ThreadPost

MAX_ID = 1000
MAX_K = 100
MAX_TEXT = 100_000
MAX_IDS = 100_000

Id = Annotated[str, Field(max_length=MAX_ID), BeforeValidator(lambda value: to_id(value))]
Line = Annotated[str, Field(max_length=2000)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Count = Annotated[int, Field(ge=1, le=MAX_K)]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)]
Allow = Annotated[Ids | None, Field(description="The only conversations that the member may see.")]
Time = Annotated[datetime, BeforeValidator(lambda value: to_time(value))]


class Strict(BaseModel):
    # A misspelt filter must not be taken for no filter.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Listing(Strict):
    """What every route that lists conversations takes."""

    k: Count = 10
    channels: Ids | None = None
    exclude_channels: Ids = []
    exclude: Ids = []


class FeedQuery(Listing):
    user: Id
    at: Time | None = Field(None, description="The moment of asking; the clock by default.")
    joined: bool = Field(True, description="False leaves out conversations that the member has posted in.")
    away: bool | None = Field(None, description="Whether the member is catching up. By default, guessed.")
    unanswered: bool = Field(False, description="Only conversations with no reply yet.")
    active_since: Time | None = None
    diversity: float = Field(0.0, ge=0, le=1)


class FeedRequest(FeedQuery):
    """`allow` is in the body alone: a query string cannot tell an empty list from none."""

    allow: Allow = None


class SimilarQuery(Listing):
    conversation_id: Id | None = None
    text: Text | None = Field(None, description="A draft, in place of a conversation.")
    answered: bool = Field(False, description="Only conversations in which someone answered the starter.")
    solved: bool = Field(False, description="Only conversations with an accepted post.")


class SimilarRequest(SimilarQuery):
    allow: Allow = None


class LatestQuery(Listing):
    k: Count = 20
    topic: int | None = Field(None, ge=0)


class LatestRequest(LatestQuery):
    allow: Allow = None


@dataclass(frozen=True)
class Error:
    error: str


@dataclass(frozen=True)
class Written:
    position: int
    """The write's place in the log."""
    stored: int
    refused: int
    """Records that name a deleted post, a forgotten member or a follow that has ended."""


@dataclass(frozen=True)
class ListedRemoval:
    kind: str
    user: str | None
    target: str


@dataclass(frozen=True)
class FeedItem(Recommendation):
    conversation: Conversation


@dataclass(frozen=True)
class SimilarItem(Similar):
    conversation: Conversation


@dataclass(frozen=True)
class Thread:
    conversation: Conversation
    posts: list[ThreadPost]


@dataclass(frozen=True)
class Status:
    posts: int
    simulated: bool
    trained: bool
    notes: list[str]
    position: int
    model_position: int
    fitted_at: datetime | None
    refitting: bool
    refit_error: str | None
    erasing: bool
