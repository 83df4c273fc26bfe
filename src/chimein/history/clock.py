"""Which time is "now" for a log in which any one post may carry a wild date."""

import time

import numpy as np

from chimein.kernels import Doubles

SKEW = 300.0
"""The seconds by which two honest clocks may differ."""

_STRAYS = 3
_LONG_SILENCE = 7 * 86400.0
_PACE_POSTS = 100


def newest(times: Doubles) -> float:
    """The last of `times` (sorted), leaving out up to three that follow a silence with no precedent.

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


def settle(times: Doubles, latest: float | None) -> Doubles:
    """Move each of `times` that is still to come back to the latest time before it.

    Left alone, such a post would be the newest for years. `latest` is the log's own; if even that is
    still to come, the whole log is dated ahead and is left as it is.
    """
    present = time.time()
    ahead = times > present + SKEW
    if not ahead.any() or (latest is not None and latest > present + SKEW):
        return times
    so_far = np.maximum.accumulate(np.where(ahead, -np.inf if latest is None else latest, times))
    so_far = np.maximum(so_far, -np.inf if latest is None else latest)
    return np.where(ahead, np.where(np.isfinite(so_far), so_far, round(present)), times)
