"""Seeded communities of any size, with planted topics and modes, for the demo, tests and benchmarks."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.errors import require
from chimein.events.schema import FOLLOWS, POSTS, TIME, conform
from chimein.simulate.people import FANS, Numbers, People, Reals
from chimein.simulate.phrases import MODES, TOPICS
from chimein.simulate.threads import draw_posts
from chimein.simulate.writing import write

__all__ = ["Simulation", "simulate"]

DAY = 86_400.0
END = datetime(2024, 6, 1, 18, tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Simulation:
    """A community and the truth that was planted in it."""

    community: Community
    post_topics: Numbers
    """(posts,), in the order of `community.posts`."""
    post_modes: Numbers
    member_topics: Reals
    """(members, topics), in the order of `community.members`."""
    member_modes: Reals
    """(members, modes): the shares in replies. Opening posts never agree or thank."""
    topic_names: tuple[str, ...] = tuple(TOPICS)
    topic_words: tuple[tuple[str, ...], ...] = tuple(tuple(" ".join(t).split()) for t in TOPICS.values())
    """The words of each topic's subjects; no two topics share one."""
    mode_names: tuple[str, ...] = tuple(MODES)


def simulate(
    posts: int = 5000, *, members: int | None = None, seed: int = 0, end: datetime | None = None
) -> Simulation:
    """A hobby forum of exactly `posts` posts, the last at `end` (UTC unless it says otherwise).

    `members` is how many join, one for every 15 posts by default; the quietest never post.
    Members are ada, bo, cy, ...; conversations are c1, c2, ... and posts p1, p2, ..., oldest first.
    """
    require(posts >= 1, f"posts must be at least 1, not {posts}")
    require(members is None or members >= 1, f"members must be at least 1, not {members}")
    rng = np.random.default_rng(seed)
    span = 0.6 * posts**0.5 * DAY
    people = People.draw(members or max(8, posts // 15), span, rng)
    plan = draw_posts(posts, people, span, rng)
    names = people.names()
    author, parent, last = plan["author"].to_numpy(), plan["parent"].to_numpy(), plan["time"][-1]
    end = end or END
    end = end if end.tzinfo else end.replace(tzinfo=UTC)

    def dated(time: Reals) -> pl.Series:
        ago = last - time
        # Stretching time, never reversing it, makes the hour of `end` busy and the opposite one quiet.
        ago -= 0.6 * DAY / (2 * np.pi) * np.sin(2 * np.pi * ago / DAY)
        return pl.Series(round(end.timestamp() * 1e6) - np.round(ago * 1e6).astype(np.int64)).cast(TIME)

    post_id = "p" + pl.int_range(1, posts + 1, eager=True).cast(pl.String)
    table = write(plan, people.circle, names["author_name"], rng).with_columns(
        *names[author],
        post_id=post_id,
        conversation_id="c" + (plan["conversation"] + 1).cast(pl.String),
        parent_id=post_id.gather(pl.Series(parent).replace(-1, None)),
        created_at=dated(plan["time"].to_numpy()),
        channel=pl.Series(list(TOPICS)).gather(plan.select(pl.first("topic").over("conversation"))["topic"]),
    )

    ties = pl.DataFrame({"fan": people.fans.ravel(), "idol": np.arange(people.fans.size) // FANS})
    fan, idol = ties.filter(pl.col("fan") != pl.col("idol")).unique(maintain_order=True).to_numpy().T
    since = np.maximum(people.arrival[fan], people.arrival[idol])
    follows = pl.DataFrame(
        {"follower": names["author"][fan], "followee": names["author"][idol], "followed_at": dated(since)}
    ).filter(since <= last)

    posters = plan["author"].unique(maintain_order=True).to_numpy()
    return Simulation(
        Community(conform(table, POSTS), conform(follows, FOLLOWS), simulated=True),
        plan["topic"].to_numpy(),
        plan["mode"].to_numpy(),
        people.topic_shares[posters],
        people.mode_shares[posters],
    )
