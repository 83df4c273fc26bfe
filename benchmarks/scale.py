"""The whole recommender on ever larger simulated communities, each in a process of its own."""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import chimein
from benchmarks.harness import duration, row
from benchmarks.recommender import typical
from chimein.simulate import simulate


def write(posts: int, path: Path) -> None:
    simulate(posts, seed=1).community.save(path)


def measure(path: Path) -> list[str]:
    chimein.Recommender().fit(simulate(2000).community).recommend("ada")  # Load the kernels.
    began = time.perf_counter()
    community = chimein.read(path)
    read = time.perf_counter()
    recommender = chimein.Recommender().fit(community)
    fitted, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    latest = community.posts.tail(1000).to_dicts()
    recommend = typical(recommender.recommend, [post["author"] for post in latest])
    observe = typical(recommender.observe, [post | {"post_id": f"new{i}"} for i, post in enumerate(latest)])
    return [
        duration(read - began),
        duration(fitted - read),
        f"{peak:.1f} GB",
        duration(recommend),
        duration(observe),
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000, 10_000_000])
    row("Posts", "Read", "Fit", "Peak memory", "`recommend`", "`observe`")
    row(*["---"] * 6)
    for size in parser.parse_args().sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
        ):
            path = Path(folder, "posts.parquet")
            fresh.submit(write, size, path).result()
            row(f"{size:,}", *fresh.submit(measure, path).result())


if __name__ == "__main__":
    main()
