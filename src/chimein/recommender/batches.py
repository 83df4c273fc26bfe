"""What `digest` and `route` share: their periods, and the table that they give."""

from datetime import timedelta

import polars as pl

from chimein.events.parsing import Time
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


def answer_row(
    shown: Conversation, rank: int, user: str, name: str, one: Invitation | Recommendation
) -> tuple[object, ...]:
    return user, name, rank, shown.conversation_id, shown.title, shown.url, one.score, one.reasons
