"""What the benchmarks share: their data, timing beside a peer, and one table format."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import chimein


@cache
def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="a folder of NAME/posts.parquet; default: simulated posts")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many runs")
    return parser.parse_known_args()[0]


@cache
def community(name: str, simulated_posts: int) -> chimein.Community:
    """The real community `name` under --data, or else a simulated one of about its size."""
    from chimein.simulate import simulate

    if options().data is None:
        return simulate(posts=simulated_posts, seed=1).community
    follows = options().data / name / "follows.csv"
    return chimein.read(follows.with_name("posts.parquet"), follows=follows if follows.exists() else None)


def medians(*jobs: Callable[[], object], runs: int | None = None) -> list[float]:
    """Each job's median seconds, after one warm-up. Jobs take turns, so that drift hits all alike."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(1 + (runs or options().runs)):
        for job, taken in zip(jobs, seconds, strict=True):
            began = time.perf_counter()
            job()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in seconds]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def versus(work: str, ours: float, peer: str, theirs: float, target: float) -> None:
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}×", f"{target:g}×")
