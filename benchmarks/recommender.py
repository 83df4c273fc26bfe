"""The recommender's own budgets: fit on the oldest 80%, then answer and observe the rest."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmarks.harness import community, duration, medians, row
from chimein import Recommender


def typical(job: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    """The median seconds of one call."""
    seconds = []
    for one in inputs:
        began = time.perf_counter()
        job(one)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main() -> None:
    row("Community", "Fit", "`recommend`", "`audience`", "`similar`", "`observe`, one post", "In batches")
    row(*["---"] * 7)
    for name, size in ("pheme", 100_000), ("reddit-technology", 28_000), ("r-devel", 60_000):
        whole, recommender = community(name, size), Recommender()
        known = whole.subset(np.arange(len(whole)) < 0.8 * len(whole))
        later = whole.posts[len(known) :].to_dicts()
        (fit,) = medians(lambda: recommender.fit(known), runs=1)  # noqa: B023
        single = typical(recommender.observe, later[:1000])
        calls = [
            typical(recommender.recommend, [post["author"] for post in later[1000:2000] if post["author"]]),
            typical(recommender.audience, recommender.latest(100)),
            typical(recommender.similar, recommender.latest(100)),
        ]
        batch = typical(
            recommender.observe, [later[at : at + 1000] for at in range(1000, len(later) - 999, 1000)]
        )
        row(name, *map(duration, (fit, *calls, single)), f"{1000 / batch:,.0f} posts/s")


if __name__ == "__main__":
    main()
