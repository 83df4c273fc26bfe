"""Training examples, from replaying a history: what could have been shown at a moment, and who replied."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Doubles, Flags, Floats, Ints, Longs, Records
from chimein.progress import track
from chimein.recommender.candidates import conversations_for, members_for
from chimein.recommender.signals import SIGNALS, describe
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.view import QUERY, SnapshotView
from chimein.recommender.visibility import Criteria

REPLIES = 20_000
OPENINGS = 3_000
"""The most queries of each kind that a fit asks, however long the history."""

SURE = 8
"""The first candidates are always kept as negatives; the n-th after them is kept with chance `SURE / n`."""

_SHARD_QUERIES = 250


class Examples(NamedTuple):
    """Query `i` has the rows `offsets[i]:offsets[i + 1]`."""

    values: Floats  # [rows, signals]
    replied: Flags
    chances: Doubles  # Of a row like this being sampled.
    offsets: Longs

    @property
    def queries(self) -> int:
        return len(self.offsets) - 1


class Sample(NamedTuple):
    """The sampled rows of one query, before their signals are known."""

    queries: Records  # One for all of `conversations`, or one for each.
    conversations: Ints
    replied: Flags
    chances: Doubles


def reply_rows(index: Index, start: int) -> Ints:
    """Of a snapshot, the posts from row `start` on in which a member answers someone else."""
    posts = index.posts[: index.everything.count(0)]
    order = np.argsort(posts["conversation"], kind="stable")
    conversation, author = posts["conversation"][order], posts["author"][order]
    rows = np.sort(order[1:][(conversation[1:] == conversation[:-1]) & (author[1:] != author[:-1])])
    asked = (rows >= start) & (posts["author"][rows] != NOBODY) & ~posts["bot"][rows]
    return np.asarray(rows[asked], np.int32)


def conversation_examples(snapshot: Snapshot, replies: Ints, seed: int) -> Examples:
    """Just before each reply: which conversation will this member choose?"""
    posts, view, criteria = snapshot.index.posts, snapshot.view, Criteria(closed=True)

    def ask(row: int, rng: np.random.Generator) -> Sample:
        time = posts["time"][row]
        query = np.array([(posts["author"][row], time, time, posts["order"][row])], QUERY)
        found = conversations_for(view, query, criteria)
        replied = found == posts["conversation"][row]
        kept, chances = _sampled(replied, rng, criteria.latest)
        return Sample(query, found[kept], replied[kept], chances)

    return _replay(view, ask, _thinned(replies, REPLIES), seed, "Replaying replies")


def member_examples(snapshot: Snapshot, replies: Ints, seed: int) -> Examples:
    """Just after a post, most often an opening one: who has yet to join this conversation?"""
    index, posts, view = snapshot.index, snapshot.index.posts, snapshot.view
    openings = index.by_conversation.firsts(np.unique(posts["conversation"][replies]))
    openings = _thinned(np.sort(openings[openings >= replies[:1].sum()]), OPENINGS)

    def ask(row: int, rng: np.random.Generator) -> Sample:
        conversation, time = int(posts["conversation"][row]), posts["time"][row]
        query = np.array([(NOBODY, time, time, posts["order"][row] + 1)], QUERY)
        found = members_for(view, query, conversation)
        replied = np.isin(found, posts["author"][index.by_conversation.between(conversation, 0, 1000)])
        kept, chances = _sampled(replied, rng, len(found))
        queries = query.repeat(len(kept))
        queries["member"] = found[kept]
        return Sample(queries, np.full(len(kept), conversation, np.int32), replied[kept], chances)

    rows = np.union1d(openings, _thinned(replies, len(openings) // 4))
    return _replay(view, ask, rows, seed, "Replaying new conversations")


def _thinned(rows: Ints, most: int) -> Ints:
    """At most `most` of `rows`, denser towards the end, since the future is most like the recent past."""
    if len(rows) <= most:
        return rows
    back = np.arange(most)
    return rows[::-1][back + ((len(rows) - most) * (back / max(most, 1)) ** 2).astype(np.int64)][::-1]


def _sampled(replied: Flags, rng: np.random.Generator, ordered: int) -> tuple[Longs, Doubles]:
    """Every right answer and some wrong ones, or nothing if there is no choice to learn from."""
    place = np.arange(1, len(replied) + 1)
    chances = np.where(place <= ordered, np.minimum(SURE / place, 1), 0.3)
    kept = np.flatnonzero(replied | (rng.random(len(replied)) < chances))
    if not 0 < replied.sum() < len(kept):
        kept = kept[:0]
    return kept, chances[kept]


def _replay(
    view: SnapshotView, ask: Callable[[int, np.random.Generator], Sample], rows: Ints, seed: int, label: str
) -> Examples:
    def replay(shard: slice) -> tuple[Floats, list[Sample]]:
        rng = np.random.default_rng([seed, shard.start])
        samples = [one for row in rows[shard].tolist() if len((one := ask(row, rng)).replied)]
        if not samples:
            return np.empty((0, len(SIGNALS)), np.float32), samples
        sizes = [len(one.replied) // len(one.queries) for one in samples for _ in range(len(one.queries))]
        queries = np.concatenate([one.queries for one in samples])
        conversations = np.concatenate([one.conversations for one in samples])
        return describe(view, queries, np.cumsum([0, *sizes]), conversations).values, samples

    shards = parallel.even_shards(len(rows), _SHARD_QUERIES)
    parts = list(track(parallel.each(replay, shards), label, len(shards)))
    samples = [one for _, some in parts for one in some]
    return Examples(
        np.concatenate([np.empty((0, len(SIGNALS)), np.float32), *(values for values, _ in parts)]),
        np.concatenate([np.empty(0, bool), *(one.replied for one in samples)]),
        np.concatenate([np.empty(0), *(one.chances for one in samples)]),
        np.cumsum([0, *(len(one.replied) for one in samples)]),
    )
