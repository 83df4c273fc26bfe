"""What removals cost, and how feeds fare while a long job runs in another thread."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.harness import community, duration, row
from benchmarks.recommender import typical
from chimein import Recommender


def removals(recommender: Recommender) -> None:
    posts = recommender.community().posts
    users, threads = (
        posts[name].drop_nulls().unique(maintain_order=True) for name in ("author", "conversation_id")
    )
    row("Dismissals held", "`mute`", "`mute` and a feed", "`dismiss`", "`delete`", "`hide`", "`forget`")
    row(*["---"] * 7)
    for turn, held in enumerate((0, 100_000)):
        for number in range(held):
            recommender.dismiss(users[number % len(users)], threads[number // len(users)])
        some = range(200 * turn, 200 * turn + 100)
        costs = [
            typical(lambda n: recommender.mute(users[n], users[n + 1]), some),
            typical(
                lambda n: (recommender.mute(users[n], users[n + 2]), recommender.recommend(users[n])), some
            ),
            typical(lambda n: recommender.dismiss(users[n], threads[-1]), some),
            typical(lambda n: recommender.delete(posts["post_id"][n * 50]), some),
            typical(lambda n: recommender.hide(threads[n]), some),
            typical(lambda n: recommender.forget(users[-1 - n]), some[:5]),
        ]
        row(f"{held:,}", *map(duration, costs))


def feeds_during_jobs(recommender: Recommender, folder: Path) -> None:
    users = cycle(recommender.community().posts["author"].drop_nulls().tail(1000))
    jobs = {
        "Nothing": lambda: time.sleep(3),
        "`save`": lambda: recommender.save(folder / "forum.chimein"),
        "`digest`": recommender.digest,
        "`refit`": recommender.refit,
    }
    row("During", "Which takes", "Feeds answered", "Median", "99th percentile", "Slowest")
    row(*["---"] * 6)
    with ThreadPoolExecutor(1) as other:
        for name, job in jobs.items():
            running, times = other.submit(job), [time.perf_counter()]
            while not running.done():
                recommender.recommend(next(users))
                times.append(time.perf_counter())
            running.result()
            waits = np.percentile(np.diff(times), [50, 99, 100])
            row(name, duration(times[-1] - times[0]), f"{len(times) - 1:,}", *map(duration, waits))


def main() -> None:
    recommender = Recommender().fit(community("pheme", 100_000))
    removals(recommender)
    print()
    with tempfile.TemporaryDirectory() as folder:
        feeds_during_jobs(recommender, Path(folder))


if __name__ == "__main__":
    main()
