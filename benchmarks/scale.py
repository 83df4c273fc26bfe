"""The whole recommender on ever larger simulated communities, each in a process of its own."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

import chimein
from benchmarks.harness import duration, medians, row
from benchmarks.recommender import typical
from chimein.simulate import simulate


def write(posts: int, path: Path) -> None:
    simulate(posts, seed=1).community.save(path)


def fit(path: Path) -> list[str]:
    chimein.Recommender().fit(simulate(2000).community).recommend("ada")  # Load the kernels.
    began = time.perf_counter()
    community = chimein.read(path)
    read = time.perf_counter()
    recommender = chimein.Recommender().fit(community)
    fitted, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    recommender.save(model := path.with_suffix(".chimein"))
    size = f"{model.stat().st_size / 1e6:,.0f} MB"
    return [duration(read - began), duration(fitted - read), f"{peak:.1f} GB", size]


def ask(path: Path) -> list[str]:
    model = path.with_suffix(".chimein")
    command = [Path(sys.executable).with_name("chimein"), "recommend", model, "ada"]
    load, whole = medians(
        lambda: chimein.load(model), lambda: subprocess.run(command, check=True, capture_output=True)
    )
    recommender, latest = chimein.load(model), pl.scan_parquet(path).tail(1000).collect().to_dicts()
    recommend = typical(recommender.recommend, [post["author"] for post in latest])
    observe = typical(recommender.observe, [post | {"post_id": f"new{i}"} for i, post in enumerate(latest)])
    return list(map(duration, (load, whole, recommend, observe)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[2_000, 100_000, 1_000_000, 10_000_000])
    row(
        "Posts",
        "Read",
        "Fit",
        "Peak memory",
        "File",
        "`load`",
        "`chimein recommend`",
        "`recommend`",
        "`observe`",
    )
    row(*["---"] * 9)
    for size in parser.parse_known_args()[0].sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
        ):
            path = Path(folder, "posts.parquet")
            fresh.submit(write, size, path).result()
            row(f"{size:,}", *fresh.submit(fit, path).result(), *fresh.submit(ask, path).result())


if __name__ == "__main__":
    main()
