"""What a `Recommender` answers with."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Recommendation:
    conversation_id: str
    score: float
    """Log odds of a reply, comparable within one answer."""
    reasons: tuple[str, ...]
    """Personal ones, weightiest first, and then how lively it is."""
    personalised: bool
    """False for a member with no posts and no follows, who gets what is lively now."""


@dataclass(frozen=True)
class Invitation:
    user: str
    name: str
    score: float
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Similar:
    conversation_id: str
    score: float
    """From 0 to 1: about the chance that a member would point to it, comparable between answers."""
    shared_words: tuple[str, ...]
    solved: bool
    """One of its posts is accepted."""


@dataclass(frozen=True)
class Conversation:
    conversation_id: str
    title: str
    """The opening words, if it has no title."""
    starter: str | None
    """The name of the member who opened it."""
    channel: str | None
    url: str | None
    posts: int
    people: int
    started_at: datetime
    last_activity: datetime
    closed: bool
    topic: int


@dataclass(frozen=True)
class ThreadPost:
    post_id: str
    parent_id: str | None
    author: str | None
    author_name: str | None
    created_at: datetime
    text: str
    url: str | None
    topic: int
    mode: int


@dataclass(frozen=True)
class Member:
    user: str
    name: str
    posts: int


@dataclass(frozen=True)
class Profile(Member):
    topics: tuple[float, ...]
    """Each topic's share of their latest posts; the community's, if they have none."""
    modes: tuple[float, ...]
    words: tuple[str, ...]
    """Those that set them apart."""
    friends: tuple[str, ...]
    """The names of those whose posts weigh most in their language model."""
