"""What `digest` and `route` share: their periods, and the table that they give and take back."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from chimein.errors import require
from chimein.events.parsing import Time, clean_id
from chimein.index import Index, Moment
from chimein.kernels import Records
from chimein.recommender.queries import query_at
from chimein.recommender.results import Conversation, Invitation, Recommendation

WEEK, MONTH = timedelta(days=7), timedelta(days=30)
ANSWERS = pl.Schema(
    {
        "user": pl.String(),
        "name": pl.String(),
        "rank": pl.Int64(),
        "conversation_id": pl.String(),
        "title": pl.String(),
        "url": pl.String(),
        "score": pl.Float64(),
        "reasons": pl.List(pl.String()),
    }
)


def time_before(index: Index, at: Time | None, period: timedelta) -> float:
    return float(query_at(index, at=at)["now"][0] - period.total_seconds())


def posts_since(index: Index, since: float) -> Records:
    return index.posts[index.everything.between(0, index.everything.count(0, Moment(since, 0)), 2**31)]


def sent_rows(sent: pl.DataFrame | None) -> Iterator[tuple[str, str, Time | None]]:
    """The user, conversation and `invited_at`, if any, of each row of earlier answers."""
    if sent is None or not len(sent.columns):
        return
    require(
        {"user", "conversation_id"} <= set(sent.columns), "sent needs the columns user and conversation_id"
    )
    times = sent["invited_at"] if "invited_at" in sent.columns else [None] * len(sent)
    for user, conversation_id, time in zip(sent["user"], sent["conversation_id"], times, strict=True):
        yield clean_id(str(user)), clean_id(str(conversation_id)), None if time == "" else time


def answer_row(
    shown: Conversation, rank: int, user: str, name: str, one: Invitation | Recommendation
) -> tuple[object, ...]:
    return user, name, rank, shown.conversation_id, shown.title, shown.url, one.score, one.reasons
