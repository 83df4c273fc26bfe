"""Reading large exports: the time and peak memory of `chimein.read`, each run in a process of its own."""

import gzip
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import harness
from chimein.readers.archives import zstd

COMMENTS = 1_000_000
EMAILS = 30_000

# The fields that a real comment carries beside those that are read: about 1.7 KB.
_UNREAD = {f"unread_field_number_{number}": (None, False, 0, [], "text")[number % 5] for number in range(48)}
_TIMED = """
import sys, time
from chimein import read
wall, cpu = time.perf_counter(), time.process_time()
read(sys.argv[1])
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - wall, time.process_time() - cpu, int(peak) / 2**20)
"""


def copies(posts: pl.DataFrame, count: int) -> pl.DataFrame:
    """`count` posts, made by repeating the community under new ids."""
    ids = pl.col("post_id", "conversation_id", "parent_id")
    rounds = range(-(-count // len(posts)))
    return pl.concat(posts.with_columns(ids + f"x{round}") for round in rounds).head(count)


def reddit_lines(posts: pl.DataFrame) -> Iterator[bytes]:
    for post in posts.iter_rows(named=True):
        comment = {
            "id": post["post_id"],
            "link_id": f"t3_{post['conversation_id']}",
            "parent_id": f"t1_{post['parent_id']}" if post["parent_id"] else f"t3_{post['conversation_id']}",
            "author": post["author"] or "[deleted]",
            "created_utc": int(post["created_at"].timestamp()),
            "body": post["text"],
            "permalink": f"/r/technology/comments/{post['conversation_id']}/a_title/{post['post_id']}/",
            "subreddit": "technology",
            "subreddit_type": "public",
            "score": 1,
            "edited": False,
        }
        yield json.dumps(comment | _UNREAD).encode() + b"\n"


def email_of(post: dict[str, Any]) -> bytes:
    headers = [
        "From sender@example.org Mon Jan  1 00:00:00 2024",
        *(f"Received: from relay{hop}.example.org by list.example.org with ESMTPS" for hop in range(8)),
        f"From: =?utf-8?q?Member_{post['author']}?= <{post['author']}@example.org>",
        f"Date: {formatdate(post['created_at'].timestamp())}",
        f"Subject: [list] Thread {post['conversation_id']}",
        f"Message-ID: <{post['post_id']}@example.org>",
        f"In-Reply-To: <{post['parent_id'] or post['conversation_id']}@example.org>",
        "List-Id: <list.example.org>",
        "Content-Type: text/plain; charset=utf-8",
    ]
    quoted = "> An earlier line of the thread, quoted in full as people do.\n" * 30
    return "\n".join([*headers, "", post["text"], "On 1 Jan 2024, Ada wrote:", quoted, ""]).encode()


def measure(work: str, path: Path, target: str = "") -> None:
    command = [sys.executable, "-c", _TIMED, str(path)]
    runs = [subprocess.check_output(command).split() for _ in range(harness.options().runs)]
    wall, cpu, peak = (statistics.median(map(float, figures)) for figures in zip(*runs, strict=True))
    harness.row(work, harness.duration(wall), harness.duration(cpu), f"{peak:.2f} GB", target)


def main(folder: Path) -> None:
    posts = copies(harness.community("reddit-technology", 28_000).posts, COMMENTS)
    posts.write_parquet(folder / "posts.parquet")
    posts.drop("links").write_csv(folder / "posts.csv")
    with zstd.open(folder / "RC.zst", "wb") as dump:
        dump.writelines(reddit_lines(posts))
    with gzip.open(folder / "list.mbox.gz", "wb", compresslevel=1) as archive:
        archive.writelines(
            map(email_of, copies(harness.community("r-devel", 30_000).posts, EMAILS).to_dicts())
        )

    harness.row("work", "time", "CPU time", "peak memory", "target")
    harness.row(*["---"] * 5)
    measure(f"{COMMENTS:,} Reddit comments, .zst", folder / "RC.zst", "10 s, 1 GB")
    measure(f"{EMAILS:,} e-mails, .gz", folder / "list.mbox.gz", "20 s")
    measure(f"{COMMENTS:,} posts, CSV", folder / "posts.csv")
    measure(f"{COMMENTS:,} posts, Parquet", folder / "posts.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
