"""The service on loopback, under a steady stream of requests. The load comes from this same machine.

python -m benchmarks.service [--data FOLDER] [--seconds 20] [--postgres]
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks import harness
from benchmarks.servers import Postgres, Service
from chimein import Community, Recommender

READS, WRITES = 200, 100
EVEN = "mixed, evenly paced"


class Client:
    """Bare HTTP/1.1 over kept connections: a full client would take a core from the service."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def succeeds(self, request: bytes) -> bool:
        reader, writer = (
            self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        )
        writer.write(request)
        head, _, rest = (await reader.readuntil(b"\r\n\r\n")).partition(b"content-length: ")
        body = await reader.readexactly(int(rest.split()[0]))
        self._idle.append((reader, writer))
        return head.startswith(b"HTTP/1.1 200") and body != b"[]"

    async def stream(
        self, requests: Iterator[bytes], rate: int, seconds: float, even: bool
    ) -> tuple[list[float], int]:
        """Latencies and errors. Each is timed from when it was due, so a stall counts in full."""

        async def timed(request: bytes, due: float) -> tuple[float, bool]:
            succeeded = await self.succeeds(request)
            return time.perf_counter() - due, succeeded

        began, sent = time.perf_counter(), []
        count = round(rate * seconds)
        dues = (
            np.arange(count) / rate
            if even
            else np.sort(np.random.default_rng(rate).uniform(0, seconds, count))
        )
        for due in dues + began:
            await asyncio.sleep(due - time.perf_counter())
            sent.append(asyncio.create_task(timed(next(requests), due)))
        results = [await each for each in sent]
        return [latency for latency, _ in results], sum(not succeeded for _, succeeded in results)


def request(line: str, body: str = "") -> bytes:
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


def questions(community: Community) -> Iterator[bytes]:
    """Members ask as often as they post."""
    authors, rng = community.posts["author"].drop_nulls().to_list(), random.Random(0)
    return (request(f"GET /v1/recommendations?{urlencode({'user': rng.choice(authors)})}") for _ in count())


def arrivals(posts: pl.DataFrame) -> Iterator[bytes]:
    for post in posts.iter_rows(named=True):
        yield request("POST /v1/posts", json.dumps(post | {"created_at": time.time()}, default=str))


def usage(service: Service) -> tuple[float, float]:
    """The service's CPU seconds so far, and its resident megabytes."""
    metrics = dict(re.findall(r"^(process_\w+) (\S+)$", service.http.get("/metrics").text, re.MULTILINE))
    return float(metrics["process_cpu_seconds_total"]), float(metrics["process_resident_memory_bytes"]) / 1e6


async def measure(service: Service, known: Community, later: pl.DataFrame, seconds: float) -> None:
    client = Client(int(service.url.rpartition(":")[2]))
    reads, writes = ("recommendations", questions(known), READS), ("posts", arrivals(later), WRITES)
    harness.row("load", "requests", "per second", "p50", "p99", "errors", "cores", "memory")
    harness.row(*["---"] * 8)
    mixed = [(EVEN, [reads, writes]), ("mixed, at random times", [reads, writes])]
    phases = [*mixed, *[("read-only, at random times", [reads])] * 3]
    for phase, streams in phases:
        before, _ = usage(service)
        results = await asyncio.gather(
            *(client.stream(each, rate, seconds, phase == EVEN) for _, each, rate in streams)
        )
        after, memory = usage(service)
        for (name, _, rate), (latencies, errors) in zip(streams, results, strict=True):
            p50, p99 = map(harness.duration, np.percentile(latencies, [50, 99]))
            harness.row(
                phase, name, rate, p50, p99, errors, f"{(after - before) / seconds:.2f}", f"{memory:.0f} MB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the length of each phase")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_known_args()[0]
    community = harness.community("pheme", 100_000)
    cut = len(community) - round(2 * WRITES * options.seconds)
    # The service asks at the clock's time, so the history is moved up to end now.
    shift = pl.duration(seconds=int(time.time() - community.seconds[cut - 1]))
    known = Community.of(community.posts[:cut].with_columns(pl.col("created_at") + shift), community.follows)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        Recommender().fit(known).save(folder / "known.chimein")
        store = stack.enter_context(Postgres()).new_database() if options.postgres else "chimein.db"
        service = stack.enter_context(Service(folder, "known.chimein", "--store", store))
        asyncio.run(measure(service, known, community.posts[cut:], options.seconds))


if __name__ == "__main__":
    main()
