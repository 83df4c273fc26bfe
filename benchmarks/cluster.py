"""What a fit on a cluster costs its workers and its client, with two worker processes on loopback."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from distributed import Client, LocalCluster

from benchmarks.harness import row
from chimein import TopicDiscourseModel

POSTS, POSTS_PER_FILE = 1_000_000, 125_000


def write_posts(folder: Path, posts: int) -> None:
    from chimein.simulate import simulate

    folder.mkdir()
    for number, part in enumerate(simulate(posts=posts, seed=1).community.posts.iter_slices(POSTS_PER_FILE)):
        part.write_parquet(folder / f"{number:04}.parquet")


def usage() -> tuple[float, float]:
    """This process's CPU seconds and peak gigabytes so far."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(scratch: Path) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as writer:  # Keeps the text out of the client's memory.
        list(writer.map(write_posts, [scratch / "small", scratch / "large"], [2000, POSTS]))
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        TopicDiscourseModel(rounds=2).fit(scratch / "small", cluster=client)
        before = [usage(), *client.run(usage).values()]
        began = time.perf_counter()
        TopicDiscourseModel().fit(scratch / "large", cluster=client)
        seconds = time.perf_counter() - began
        after = [usage(), *client.run(usage).values()]
    (client_cpu, client_memory), *workers = [
        (b[0] - a[0], b[1] - a[1]) for a, b in zip(before, after, strict=True)
    ]
    worker_cpu, worker_memory = map(sum, zip(*workers, strict=True))
    row(f"Joint fit of {POSTS:,} simulated posts on two workers", f"{seconds:.0f} s")
    row("Workers together", f"{worker_cpu:.0f} s of CPU, {worker_memory:.2f} GB more at the peak")
    row("Client and scheduler", f"{client_cpu:.0f} s of CPU, {client_memory:.2f} GB more at the peak")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
