"""The shapes of requests and answers, and their limits. OpenAPI is made from these."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from chimein.history import Follow, Post, to_time
from chimein.recommender import Conversation, Recommendation, Similar, ThreadPost

MAX_BATCH = 1000
MAX_TEXT = 100_000
MAX_K = 100
MAX_IDS = 100_000

Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Line = Annotated[str, Field(max_length=2000)]
Count = Annotated[int, Field(ge=1, le=MAX_K)]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)]
Time = Annotated[datetime, BeforeValidator(lambda value: to_time(_as_number(value)))]

Record = TypeVar("Record")
Batch = Annotated[list[Record], Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)]


class Request(BaseModel):
    # A misspelt filter must not be taken for no filter.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class NewPost(Request):
    """Sending a known `post_id` again edits that post."""

    post_id: Id
    author: Id | None
    created_at: datetime = Field(description="ISO 8601 or epoch seconds. A future time is taken as now.")
    text: str = Field(max_length=MAX_TEXT)
    conversation_id: Id | None = None
    parent_id: Id | None = None
    author_name: Id | None = None
    channel: Id | None = None
    title: Line | None = None
    url: Line | None = None
    likes: int | None = None
    shares: int | None = None
    edited_at: datetime | None = None
    bot: bool | None = None
    closed: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_the_library_reads_it(cls, record: Any) -> Any:
        parsed = Post.parse(record)
        return record | parsed._asdict()


class NewFollow(Request):
    follower: Id
    followee: Id
    followed_at: datetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_the_library_reads_it(cls, record: Any) -> Any:
        parsed = Follow.parse(record)
        return record | parsed._asdict()


def one_or_many(kind: Any) -> BeforeValidator:
    """Lets a single record stand for a `Batch` of one."""
    return BeforeValidator(
        lambda body: body if isinstance(body, list) else [body], json_schema_input_type=kind | Batch[kind]
    )


class FeedQuery(Request):
    user: Id
    k: Count = 10
    at: Time | None = Field(None, description="The moment of asking; the clock by default.")
    joined: bool = Field(True, description="False leaves out conversations that the member has posted in.")
    unanswered: bool = Field(False, description="Only conversations with no reply yet.")
    active_since: Time | None = None
    channels: Ids | None = None
    exclude: Ids = []
    diversity: float = Field(0.0, ge=0, le=1)


class FeedRequest(FeedQuery):
    """`allow` is in the body alone: a query string cannot tell an empty list from none."""

    allow: Ids | None = Field(None, description="The only conversations that the member may see.")


@dataclass(frozen=True)
class Error:
    error: str


@dataclass(frozen=True)
class Written:
    position: int
    """The write's place in the log."""
    stored: int
    refused: int
    """Records that name a deleted post or a forgotten member."""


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
class Theme:
    """A topic or a mode."""

    words: list[str]
    share: float


@dataclass(frozen=True)
class Themes:
    topics: list[Theme]
    modes: list[Theme]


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


def _as_number(value: Any) -> Any:
    """In a query string, epoch seconds arrive as text."""
    return float(value) if isinstance(value, str) and value.replace(".", "", 1).isdecimal() else value
