"""Training examples, from replaying a history: what could have been shown at a moment, and who replied."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.history import History
from chimein.ids import NOBODY
from chimein.kernels import Doubles, Flags, Floats, Ints, Longs, Records
from chimein.progress import track
from chimein.recommender.candidates import Wanted, conversations_for, members_for
from chimein.recommender.scene import QUESTION, Live, Scene
from chimein.recommender.signals import SIGNALS, describe

REPLIES = 20_000
OPENINGS = 3_000
"""The most questions of each kind that a fit asks, however long the history."""

SURE = 8
"""The first candidates are always kept as negatives; the n-th after them is kept with chance `SURE / n`."""

_SHARD_QUESTIONS = 250


class Examples(NamedTuple):
    """Question `i` has the rows `offsets[i]:offsets[i + 1]`."""

    values: Floats  # [rows, signals]
    replied: Flags
    chances: Doubles  # Of a row like this being sampled.
    offsets: Longs

    @property
    def questions(self) -> int:
        return len(self.offsets) - 1


class Asked(NamedTuple):
    """The sampled rows of one question, before their signals are known."""

    questions: Records  # One for all of `conversations`, or one for each.
    conversations: Ints
    replied: Flags
    chances: Doubles


def reply_rows(history: History, start: int) -> Ints:
    """The posts from row `start` on in which a member answers someone else."""
    posts = history.posts
    order = np.argsort(posts["conversation"], kind="stable")
    conversation, author = posts["conversation"][order], posts["author"][order]
    rows = np.sort(order[1:][(conversation[1:] == conversation[:-1]) & (author[1:] != author[:-1])])
    asked = (rows >= start) & (posts["author"][rows] != NOBODY) & ~posts["bot"][rows]
    return np.asarray(rows[asked], np.int32)


def conversation_examples(live: Live, replies: Ints, seed: int) -> Examples:
    """Just before each reply: which conversation will this member choose?"""
    posts, scene, wanted = live.history.posts, live.scene, Wanted(closed=True)

    def ask(row: int, rng: np.random.Generator) -> Asked:
        time = posts["time"][row]
        question = np.array([(posts["author"][row], time, time, row)], QUESTION)
        found = conversations_for(scene, question, wanted)
        replied = found == posts["conversation"][row]
        kept, chances = _sampled(replied, rng, wanted.latest)
        return Asked(question, found[kept], replied[kept], chances)

    return _replay(scene, ask, _thinned(replies, REPLIES), seed, "Replaying replies")


def member_examples(live: Live, replies: Ints, seed: int) -> Examples:
    """Just after a post, most often an opening one: who has yet to join this conversation?"""
    history, posts, scene = live.history, live.history.posts, live.scene
    openings = history.by_conversation.firsts(np.unique(posts["conversation"][replies]))
    openings = _thinned(np.sort(openings[openings >= replies[:1].sum()]), OPENINGS)

    def ask(row: int, rng: np.random.Generator) -> Asked:
        conversation, time = int(posts["conversation"][row]), posts["time"][row]
        question = np.array([(NOBODY, time, time, row + 1)], QUESTION)
        found = members_for(scene, question, conversation)
        replied = np.isin(found, posts["author"][history.by_conversation[conversation][:1000]])
        kept, chances = _sampled(replied, rng, len(found))
        questions = question.repeat(len(kept))
        questions["member"] = found[kept]
        return Asked(questions, np.full(len(kept), conversation, np.int32), replied[kept], chances)

    rows = np.union1d(openings, _thinned(replies, len(openings) // 4))
    return _replay(scene, ask, rows, seed, "Replaying new conversations")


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
    scene: Scene, ask: Callable[[int, np.random.Generator], Asked], rows: Ints, seed: int, label: str
) -> Examples:
    def replay(shard: slice) -> tuple[Floats, list[Asked]]:
        rng = np.random.default_rng([seed, shard.start])
        asked = [one for row in rows[shard].tolist() if len((one := ask(row, rng)).replied)]
        if not asked:
            return np.empty((0, len(SIGNALS)), np.float32), asked
        sizes = [len(one.replied) // len(one.questions) for one in asked for _ in range(len(one.questions))]
        questions = np.concatenate([one.questions for one in asked])
        conversations = np.concatenate([one.conversations for one in asked])
        return describe(scene, questions, np.cumsum([0, *sizes]), conversations).values, asked

    shards = parallel.even_shards(len(rows), _SHARD_QUESTIONS)
    parts = list(track(parallel.each(replay, shards), label, len(shards)))
    asked = [one for _, some in parts for one in some]
    return Examples(
        np.concatenate([np.empty((0, len(SIGNALS)), np.float32), *(values for values, _ in parts)]),
        np.concatenate([np.empty(0, bool), *(one.replied for one in asked)]),
        np.concatenate([np.empty(0), *(one.chances for one in asked)]),
        np.cumsum([0, *(len(one.replied) for one in asked)]),
    )
