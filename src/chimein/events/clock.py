"""Which time is "now" for a log in which any one post may carry a wild date."""

import time

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein.events.schema import UNDATED, micros_of, times_at

SKEW = 300.0
"""The seconds by which two honest clocks may differ."""

_STRAYS = 3
_LONG_SILENCE = 7 * 86400.0
_PACE_POSTS = 100
POSTS_READ = _PACE_POSTS + _STRAYS
"""The latest posts on which `newest` depends."""


def newest(times: NDArray[np.float64]) -> float:
    """The last of `times` (sorted seconds), leaving out up to three that follow a silence with no precedent.

    Such a silence lasts over a week, and longer than the hundred posts before it took. Once more
    posts follow it, they are believed.
    """
    last = len(times) - 1
    for stray in range(max(len(times) - _STRAYS, _STRAYS), len(times)):
        pace = times[stray - 1] - times[max(stray - _PACE_POSTS, 0)]
        if times[stray] - times[stray - 1] > max(_LONG_SILENCE, pace):
            last = stray - 1
            break
    return float(times[last]) if len(times) else 0.0


def horizon() -> int:
    """In microseconds, the latest time that a post can honestly have."""
    return int((time.time() + SKEW) * 1e6)


def settled(times: NDArray[np.int64], latest: int = UNDATED) -> NDArray[np.int64]:
    """`times` in microseconds, with each that is still to come moved back to the latest that has come.

    Left alone, such a post would be the newest for years. `latest` is that of the posts held already. If
    it is still to come, or else most of `times` are, the whole log is dated ahead and is left as it is.
    """
    limit = horizon()
    ahead = times > limit
    if not ahead.any() or latest > limit or (latest == UNDATED and 2 * ahead.sum() > len(times)):
        return times
    latest = times[~ahead].max(initial=latest)
    return np.where(ahead, limit - int(SKEW * 1e6) if latest == UNDATED else latest, times)


def settle(records: pl.DataFrame) -> pl.DataFrame:
    """`records` with their times `settled`."""
    times = micros_of(records["created_at"])
    return records if (moved := settled(times)) is times else records.with_columns(created_at=times_at(moved))
