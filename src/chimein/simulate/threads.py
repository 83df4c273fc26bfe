"""Who posts where and when, before any words are chosen."""

import numpy as np
import polars as pl

from chimein.simulate.people import FANS, Numbers, People, Reals, weighted
from chimein.simulate.phrases import MODES, OPENING_MODES, TOPICS

HOUR = 3600.0
LONGEST = 120
SURPLUS = 1.05
"""More posts are drawn than kept, so that the last conversations are caught in mid-flow."""

COMES_BACK = 0.5
"""The chance that an answer's answer is by the member who was answered."""
BY_FAN = 0.35
OFF_TOPIC = 0.05
IN_BURST = 0.25


def draw_posts(count: int, people: People, span: float, rng: np.random.Generator) -> pl.DataFrame:
    """`count` posts, oldest first: time, conversation, parent (a row or -1), author, topic, mode."""
    sizes = _sizes(int(count * SURPLUS), rng)
    starts, topics = _openings(len(sizes), span, rng)
    conversation = np.repeat(np.arange(len(sizes)), sizes)
    first = np.cumsum(sizes) - sizes
    rows = np.arange(len(conversation))
    place = rows - first[conversation]

    # Each conversation has its own pace, and slows down as it ages.
    pace = rng.lognormal(np.log(0.7 * HOUR), 0.7, len(sizes))[conversation]
    waited = np.cumsum(1 + pace * rng.lognormal(0, 1.2, len(rows)) * (0.5 + place / sizes[conversation]))
    time = starts[conversation] + (waited - waited[first][conversation])

    # A reply answers the opening post or one of the latest.
    back = np.where(rng.random(len(rows)) < 0.25, place, np.minimum(rng.geometric(0.65, len(rows)), place))
    parent = np.where(place == 0, -1, rows - back)

    topic = topics[conversation]
    author = people.interested(topic, time, rng)
    for depth in range(1, sizes.max()):
        replies = first[sizes > depth] + depth
        author[replies] = _repliers(replies, parent, author, time, people, rng)

    strays = (place > 0) & (rng.random(len(rows)) < OFF_TOPIC)
    topic[strays] = _choice(people.topic_shares, author[strays], len(TOPICS), rng)
    mode = _choice(people.mode_shares, author, np.where(place == 0, OPENING_MODES, len(MODES)), rng)

    order = np.argsort(time, kind="stable")
    row_of = np.empty_like(order)
    row_of[order] = rows
    parent = np.where(parent < 0, -1, row_of[parent])
    columns = {"conversation": conversation, "parent": parent, "author": author, "topic": topic, "mode": mode}
    return pl.DataFrame({"time": time, **columns})[order[:count]]


def _sizes(total: int, rng: np.random.Generator) -> Numbers:
    """Heavy-tailed conversation sizes that add up to at least `total`."""
    sizes = np.minimum(np.ceil(rng.lognormal(1.5, 1.0, total)), LONGEST).astype(np.int64)
    return sizes[: np.searchsorted(np.cumsum(sizes), total) + 1]


def _openings(count: int, span: float, rng: np.random.Generator) -> tuple[Reals, Numbers]:
    """Start times, in order, and topics. In a burst, several conversations take up one topic within hours."""
    start, topic = rng.uniform(0, span, count), rng.integers(len(TOPICS), size=count)
    echoes = np.flatnonzero(rng.random(count) < IN_BURST)
    news = rng.integers(1 + count // 20, size=len(echoes))
    start[echoes], topic[echoes] = start[news] + rng.exponential(3 * HOUR, len(echoes)), topic[news]
    order = np.argsort(start)
    return start[order], topic[order]


def _repliers(
    replies: Numbers, parent: Numbers, author: Numbers, time: Reals, people: People, rng: np.random.Generator
) -> Numbers:
    """Whoever was just answered, or a follower of the parent's author, or the interested member as drawn."""
    addressed, grandparent = author[parent[replies]], parent[parent[replies]]
    fan = people.fans[addressed, rng.integers(FANS, size=len(replies))]
    by_fan = (rng.random(len(replies)) < BY_FAN) & (people.arrival[fan] <= time[replies]) & (fan != addressed)
    answered = author[grandparent]
    comes_back = (rng.random(len(replies)) < COMES_BACK) & (grandparent >= 0) & (answered != addressed)
    return np.select([comes_back, by_fan], [answered, fan], author[replies])


def _choice(shares: Reals, member: Numbers, among: Numbers | int, rng: np.random.Generator) -> Numbers:
    """For each member, one of the first `among` columns of `shares`."""
    start = member * shares.shape[1]
    return np.asarray(weighted(shares.ravel(), start, start + among, rng) - start)
