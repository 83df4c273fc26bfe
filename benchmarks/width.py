"""Every public method, endpoint and command, on communities of awkward shapes. Each cell is one run."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import chimein
from benchmarks.harness import duration, row
from benchmarks.servers import Service
from chimein import Community, PersonalLanguageModel, Recommender, TopicDiscourseModel
from chimein.simulate import simulate

Jobs = Iterator[tuple[str, Callable[[], object]]]


def reshaped(posts: int, **columns: pl.Expr | pl.Series) -> Community:
    plain = simulate(posts, seed=2, end=datetime.now(UTC)).community
    return Community.of(plain.posts.with_columns(author_name=None, **columns), plain.follows)


def mostly(column: str, value: str) -> pl.Expr:
    """`value` in ten rows of eleven, the last among them."""
    return pl.when(pl.int_range(pl.len()) % 11 > 0).then(pl.lit(value)).otherwise(column)


def chinese(posts: int) -> pl.Series:
    points = 0x4E00 + np.random.default_rng(0).zipf(1.3, (posts, 80)) % 5000
    return pl.Series(points.astype("<u4").view("<U80").ravel().tolist())


SHAPES: dict[str, Callable[[], Community]] = {
    "small": lambda: reshaped(2000),
    "big-thread": lambda: reshaped(110_000, conversation_id=mostly("conversation_id", "c1")),
    "big-member": lambda: reshaped(110_000, author=mostly("author", "ada")),
    "million-members": lambda: reshaped(1_000_000, author=pl.col("post_id")),
    "long-mail": lambda: reshaped(10_000, text=pl.concat_str([pl.col("text").shuffle(i) for i in range(50)])),
    "chinese": lambda: reshaped(50_000, text=chinese(50_000), title=pl.lit(None)),
}


def library(community: Community, folder: Path) -> Jobs:
    last, other = community.posts.row(-1, named=True), community.members[1]
    user, thread, text = last["author"], last["conversation_id"], last["text"]
    models = live, joint, personal = Recommender(), TopicDiscourseModel(), PersonalLanguageModel()
    for model in models:
        name = type(model).__name__
        yield f"{name}.fit", lambda model=model: model.fit(community)
        yield f"{name}.save", lambda model=model, name=name: model.save(folder / name)
        yield f"load a {name}", lambda name=name: chimein.load(folder / name)
        for nth in "first", "next":
            yield (
                f"{name}.observe, {nth}",
                lambda model=model, nth=nth: model.observe([last | {"post_id": nth}]),
            )
    yield "score", lambda: joint.score(user, [thread])
    yield "joint recommend", lambda: joint.recommend(user)
    yield "member_mixture", lambda: joint.member_mixture(user)
    yield "conversation_mixture", lambda: joint.conversation_mixture(thread)
    yield "perplexity", lambda: personal.perplexity(user, [text])
    yield "attribute", lambda: personal.attribute([text], [user, other])
    yield "personal profile", lambda: personal.profile(user)
    yield "recommend", lambda: live.recommend(user)
    yield "recommend, filtered", lambda: live.recommend(other, joined=False, unanswered=True, diversity=0.5)
    for method in live.audience, live.similar, live.conversation, live.thread:
        yield method.__name__, lambda method=method: method(thread)
    yield "profile", lambda: live.profile(user)
    yield "members", lambda: live.members("no such name")
    yield "latest", lambda: live.latest(topic=0)
    yield "digest, for an hour's members", lambda: live.digest(active_within=timedelta(hours=1))
    yield "route, for a day", lambda: live.route(active_within=timedelta(1))
    yield "observe an edit", lambda: live.observe(last | {"text": "edited"})
    yield "delete", lambda: live.delete(last["post_id"])
    yield "mute, then recommend", lambda: (live.mute(other, user), live.recommend(other))
    yield "forget", lambda: live.forget(user)


def endpoints(community: Community, folder: Path) -> Jobs:
    last = community.posts.row(-1, named=True)
    user, thread = {"user": last["author"]}, {"conversation_id": last["conversation_id"]}
    post = thread | {"post_id": "new", "author": "new", "text": last["text"], "created_at": time.time()}
    queries = dict.fromkeys(["recommendations", "profile"], user) | dict.fromkeys(
        ["audience", "similar", "thread"], thread
    )
    queries |= {path: {} for path in ("conversations", "members", "topics", "status")}
    with Service(folder, folder / "Recommender", "--refit-every", 0) as service:
        for path, query in queries.items():
            yield f"GET {path}", lambda path=path, query=query: service.ask(path, **query)
        yield "POST posts", lambda: service.tell("posts", post)
        yield "POST forget", lambda: service.tell("forget", user)


def commands(community: Community, folder: Path) -> Jobs:
    last, model = community.posts.row(-1, named=True), folder / "Recommender"
    for verb, *arguments in (
        ["--help"],
        ["recommend", model, last["author"]],
        ["audience", model, last["conversation_id"]],
        ["similar", model, last["conversation_id"]],
        ["topics", model],
    ):
        line = [Path(sys.executable).with_name("chimein"), verb, *arguments]
        yield f"chimein {verb}", lambda line=line: subprocess.run(line, check=True, capture_output=True)


def timed(shape: str) -> Iterator[tuple[str, float]]:
    community = SHAPES[shape]()
    with tempfile.TemporaryDirectory() as folder:
        for jobs in library, endpoints, commands:
            for name, job in jobs(community, Path(folder)):
                began = time.perf_counter()
                job()
                yield name, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    shapes, cells = parser.parse_known_args()[0].shapes, defaultdict(list)
    list(timed("small"))  # Load the kernels.
    for shape in shapes:
        for name, seconds in timed(shape):
            print(shape, name, duration(seconds), file=sys.stderr)
            cells[name].append(duration(seconds))
    row("", *shapes)
    row(*["---"] * (len(shapes) + 1))
    for name, durations in cells.items():
        row(name, *durations)


if __name__ == "__main__":
    main()
