"""Training examples, from replaying a history: what could have been shown at a moment, and who replied."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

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
from chimein.storage.arrays import first_places

REPLIES = 20_000
OPENINGS = 3_000
COMING, LATEST = 3_000, 1_000
"""The most queries of each kind that a fit asks, however long the history."""

STRETCH = 50
"""The conversations that start between one digest and the next, in a replay."""

SURE = 8
"""The first candidates are always kept as negatives; the n-th after them is kept with chance `SURE / n`."""

_SHARD_QUERIES = 250

Question = TypeVar("Question")


class Examples(NamedTuple):
    """Query `i` has the rows `offsets[i]:offsets[i + 1]`."""

    values: Floats  # [rows, signals]
    replied: Flags
    chances: Doubles  # Of a row like this being sampled.
    offsets: Longs

    @property
    def queries(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        values, replied, chances, offsets = zip(*parts, strict=True)
        sizes = np.concatenate([[0], *map(np.diff, offsets)])
        return cls(np.concatenate(values), np.concatenate(replied), np.concatenate(chances), sizes.cumsum())

    def between(self, start: int, stop: int) -> "Examples":
        """Those of a run of the queries."""
        rows, offsets = slice(self.offsets[start], self.offsets[stop]), self.offsets[start : stop + 1]
        return Examples(self.values[rows], self.replied[rows], self.chances[rows], offsets - offsets[0])


class DigestQuestion(NamedTuple):
    row: int
    """The first opening post of a stretch."""
    member: int
    coming: Ints | None
    """The stretch's conversations; or None, to ask about those that were active last before it."""
    joined: Ints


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


class Replay:
    """The questions that a fit asks of a snapshot's posts from row `start` on."""

    def __init__(self, index: Index, start: int, seed: int) -> None:
        replies = reply_rows(index, start)
        openings = index.by_conversation.firsts(np.unique(index.posts["conversation"][replies]))
        openings = _thinned(np.sort(openings[openings >= replies[:1].sum()]), OPENINGS)
        self._replies, self._seed = _thinned(replies, REPLIES), seed
        self._audiences = np.union1d(openings, _thinned(replies, len(openings) // 4))
        self._digests = _digest_questions(index, start, replies)

    def between(self, snapshot: Snapshot, start: int, stop: int) -> tuple[Examples, Examples, Examples]:
        """Examples for feeds, audiences and interest, from the questions at these rows."""
        replies, audiences = (
            rows[(start <= rows) & (rows < stop)] for rows in (self._replies, self._audiences)
        )
        return (
            conversation_examples(snapshot, replies, self._seed),
            member_examples(snapshot, audiences, self._seed),
            interest_examples(
                snapshot, [one for one in self._digests if start <= one.row < stop], self._seed
            ),
        )


def conversation_examples(snapshot: Snapshot, replies: Ints, seed: int) -> Examples:
    """Just before each reply: which conversation will this member choose?"""
    posts, view, criteria = snapshot.index.posts, snapshot.view, Criteria(closed=True)

    def ask(row: int, rng: np.random.Generator) -> Sample:
        query = _just_before(posts, row, posts["author"][row])
        found = conversations_for(view, query, criteria)
        replied = found == posts["conversation"][row]
        kept, chances = _sampled(replied, rng, criteria.latest)
        return Sample(query, found[kept], replied[kept], chances)

    return _replay(view, ask, replies.tolist(), seed, "Replaying replies")


def member_examples(snapshot: Snapshot, rows: Ints, seed: int) -> Examples:
    """Just after each post, most often an opening one: who has yet to join this conversation?"""
    index, posts, view = snapshot.index, snapshot.index.posts, snapshot.view

    def ask(row: int, rng: np.random.Generator) -> Sample:
        conversation, query = int(posts["conversation"][row]), _just_before(posts, row, NOBODY)
        query["order"] += 1
        found = members_for(view, query, conversation)
        replied = np.isin(found, posts["author"][index.by_conversation.between(conversation, 0, 1000)])
        kept, chances = _sampled(replied, rng, len(found))
        queries = query.repeat(len(kept))
        queries["member"] = found[kept]
        return Sample(queries, np.full(len(kept), conversation, np.int32), replied[kept], chances)

    return _replay(view, ask, rows.tolist(), seed, "Replaying new conversations")


def interest_examples(snapshot: Snapshot, questions: Sequence[DigestQuestion], seed: int) -> Examples:
    """As a digest goes out: which of the coming conversations, or of the latest, will this member join?"""
    posts, view, criteria = snapshot.index.posts, snapshot.view, Criteria(closed=True, joined=False)

    def ask(question: DigestQuestion, rng: np.random.Generator) -> Sample:
        query, found = _just_before(posts, question.row, question.member), question.coming
        if found is None:
            found = conversations_for(view, query, criteria)[: criteria.latest]
        replied = np.isin(found, question.joined)
        kept, chances = _sampled(replied, rng, len(found) if question.coming is None else 0)
        return Sample(query, found[kept], replied[kept], chances)

    return _replay(view, ask, questions, seed, "Replaying digests")


def _digest_questions(index: Index, start: int, replies: Ints) -> list[DigestQuestion]:
    """Oldest first. Only members who had posted before a stretch are asked about it."""
    posts = index.posts[: index.everything.count(0)]
    author, conversation = posts["author"], posts["conversation"]
    openings, debuts = first_places(conversation), np.zeros(len(index.members) + 1, np.int64)
    debuts[author[::-1]] = np.arange(len(posts))[::-1]
    joins = replies[np.isin(replies, first_places(author.astype(np.int64) << 32 | conversation))]
    openings, questions = openings[openings >= start], []
    cuts = openings[::STRETCH]
    opened = np.searchsorted(cuts, index.by_conversation.firsts(conversation[joins]), "right") - 1
    joined = np.searchsorted(cuts, joins, "right") - 1
    for stretches, coming in (opened, True), (np.where(opened < joined, joined, NOBODY), False):
        asked = np.flatnonzero(stretches >= 0)
        asked = asked[debuts[author[joins[asked]]] < cuts[stretches[asked]]]
        keys = stretches[asked] << 32 | author[joins[asked]]
        order = np.argsort(keys, kind="stable")
        keys, found = keys[order], conversation[joins[asked[order]]]
        for key in _thinned(np.unique(keys), COMING if coming else LATEST).tolist():
            stretch, member = key >> 32, key & 0xFFFFFFFF
            rows = openings[stretch * STRETCH : (stretch + 1) * STRETCH]
            pool = conversation[rows[author[rows] != member]] if coming else None
            right = found[keys.searchsorted(key) : keys.searchsorted(key, "right")]
            questions.append(DigestQuestion(int(cuts[stretch]), member, pool, right))
    return sorted(questions, key=lambda question: question.row)


def _just_before(posts: Records, row: int, member: int) -> Records:
    return np.array([(member, posts["time"][row], posts["time"][row], posts["order"][row])], QUERY)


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
    view: SnapshotView,
    ask: Callable[[Question, np.random.Generator], Sample],
    questions: Sequence[Question],
    seed: int,
    label: str,
) -> Examples:
    def replay(shard: slice) -> tuple[Floats, list[Sample]]:
        rng = np.random.default_rng([seed, shard.start])
        samples = [one for question in questions[shard] if len((one := ask(question, rng)).replied)]
        if not samples:
            return np.empty((0, len(SIGNALS)), np.float32), samples
        sizes = [len(one.replied) // len(one.queries) for one in samples for _ in range(len(one.queries))]
        queries = np.concatenate([one.queries for one in samples])
        conversations = np.concatenate([one.conversations for one in samples])
        return describe(view, queries, np.cumsum([0, *sizes]), conversations).values, samples

    shards = parallel.even_shards(len(questions), _SHARD_QUERIES)
    parts = list(track(parallel.each(replay, shards), label, len(shards)))
    samples = [one for _, some in parts for one in some]
    return Examples(
        np.concatenate([np.empty((0, len(SIGNALS)), np.float32), *(values for values, _ in parts)]),
        np.concatenate([np.empty(0, bool), *(one.replied for one in samples)]),
        np.concatenate([np.empty(0), *(one.chances for one in samples)]),
        np.cumsum([0, *(len(one.replied) for one in samples)]),
    )
