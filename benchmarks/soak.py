"""kill -9 the service again and again, during writes and refits, beside one that never stops.

python -m benchmarks.soak [--kills 50] [--postgres]
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import polars as pl

from benchmarks.servers import Postgres, Service
from chimein import Recommender
from chimein.simulate import simulate

FIRST_POSTS, POSTS_PER_KILL = 1500, 400

Write = tuple[str, Any]


def script(posts: pl.DataFrame, rng: random.Random) -> deque[Write]:
    """Posts in batches of mixed sizes, with a few edits, follows and removals among them."""
    records = deque(posts.with_columns(pl.col("created_at").dt.to_string("iso:strict")).to_dicts())
    writes: deque[Write] = deque()
    while records:
        batch = [records.popleft() for _ in range(min(len(records), rng.choice([1, 1, 2, 8])))]
        post, member = batch[0], rng.choice(["ada", "bo", "cy"])
        extras = [
            ("posts", [post | {"text": f"Edited: {post['text']}"}]),
            ("follows", {"follower": member, "followee": post["author"]}),
            ("dismiss", {"user": member, "conversation_id": post["conversation_id"]}),
            ("unfollow", {"follower": member, "followee": post["author"]}),
            ("mute", {"user": member, "author": post["author"]}),
            ("close", {"conversation_id": post["conversation_id"]}),
            ("delete", {"post_id": post["post_id"]}),
        ]
        writes += [("posts", batch), *(extra for extra in extras if rng.random() < 0.03)]
    return writes


def send_until_killed(
    service: Service, writes: deque[Write], rng: random.Random, spread: float
) -> list[Write]:
    """The writes that were acknowledged. The one that was cut off stays first in `writes`."""
    acknowledged = []
    killer = threading.Timer(rng.uniform(0.02, spread), service.kill)
    killer.start()
    try:
        for _ in range(min(len(writes), POSTS_PER_KILL // 4)):
            service.tell(*writes[0])
            acknowledged.append(writes.popleft())
            time.sleep(max(0.0, spread - 0.5) / 100)  # Lasts as long as the refit does.
    except httpx.TransportError:
        pass
    killer.join()
    return acknowledged


def missing(service: Service, expected: dict[str, str]) -> list[str]:
    """Those of the `expected` posts, each given with its conversation, that the service does not have."""
    held = set()
    for conversation in set(expected.values()):
        for offset in (0, 100):
            answer = service.http.get(
                "/v1/thread", params={"conversation_id": conversation, "offset": offset}
            )
            held |= {post["post_id"] for post in answer.json().get("posts", ())}
    return sorted(expected.keys() - held)


def answers(service: Service, at: str) -> list[Any]:
    latest = service.ask("conversations", k=3)
    members = ["ada", "bo", "cy", "a newcomer", *(member["user"] for member in service.ask("members", k=6))]
    return [
        service.ask("status")["posts"],
        service.ask("topics"),
        latest,
        *(service.ask("recommendations", user=user, at=at) for user in members),
        *(service.ask("profile", user=user) for user in members),
        *(service.ask("audience", conversation_id=each["conversation_id"], at=at) for each in latest),
        *(service.ask("similar", conversation_id=each["conversation_id"]) for each in latest),
    ]


def soak(
    victim: Service, steady: Service, writes: deque[Write], kills: int, rng: random.Random
) -> Counter[str]:
    tally = Counter({"acknowledged posts lost": 0, "rounds with different answers": 0})
    began = time.monotonic()
    for service in (victim, steady):
        service.tell("refit")
    victim.await_refit()
    refit_seconds = time.monotonic() - began
    for kill in range(kills):
        refitting = kill % 3 == 2
        if refitting:
            victim.tell("refit")
            steady.tell("refit")
        acknowledged = send_until_killed(victim, writes, rng, refit_seconds if refitting else 0.3)
        cut_short = "Refitting" in (last_words := victim.log.read_text().rpartition("Serving")[2])
        tally["kills during a refit" if cut_short else "kills during writes alone"] += 1
        if refitting and not cut_short:  # Refits have become quicker than when they were timed.
            refit_seconds *= 0.7
        assert "Traceback" not in last_words, last_words
        victim.start()

        expected = {
            post["post_id"]: post["conversation_id"]
            for path, body in acknowledged
            if path == "posts"
            for post in body
        }
        for path, body in [*acknowledged, writes[0]]:
            if path == "delete":
                expected.pop(body["post_id"], None)
        tally["acknowledged posts"] += len(expected)
        tally["acknowledged posts lost"] += len(missing(victim, expected))

        victim.tell(*writes[0])  # As any client would, having had no answer.
        for write in [*acknowledged, writes.popleft()]:
            steady.tell(*write)
        victim.await_refit()
        steady.await_refit()
        # Later than every post so far, even one in a closed conversation, which is not listed.
        at = max(body[-1]["created_at"] for path, body in islice(writes, 20) if path == "posts")
        tally["rounds with different answers"] += answers(victim, at) != answers(steady, at)
        print(f"{kill + 1}/{kills}", dict(tally), flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--postgres", action="store_true", help="keep the killed service's store there")
    options, rng = parser.parse_known_args()[0], random.Random(0)
    community = simulate(FIRST_POSTS + POSTS_PER_KILL * options.kills).community
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        Recommender().fit(community.subset(pl.int_range(pl.len()) < FIRST_POSTS)).save(
            folder / "first.chimein"
        )
        store = stack.enter_context(Postgres()).new_database() if options.postgres else "victim.db"
        victim, steady = (
            stack.enter_context(Service(folder, "first.chimein", "--store", each, "--refit-every", 0))
            for each in (store, "steady.db")
        )
        tally = soak(victim, steady, script(community.posts[FIRST_POSTS:], rng), options.kills, rng)
    if tally["acknowledged posts lost"] or tally["rounds with different answers"]:
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
