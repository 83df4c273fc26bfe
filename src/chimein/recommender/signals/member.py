"""What is known of a member before any conversation is looked at: their habits, threads and ties."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.history import HistoryView, Moment, before, just_before
from chimein.ids import NOBODY
from chimein.kernels import Ints, Longs, Records, claim, clear, inner
from chimein.recommender.bars import barred
from chimein.recommender.scene import opening_of
from chimein.recommender.signals.catalogue import NEVER
from chimein.recommender.signals.conversation import DAY, HOUR, WINDOW, ago, idle_for

POSTS = 64
"""Signals read this many of a member's latest posts, and as many replies to them and mentions of them."""
FOLLOWEES = 1000
JOINS = 12
_MET_PER_JOIN = 24
_JOIN_HALF_LIFE = 60 * DAY

TIE = np.dtype(
    [(name, np.float32) for name in ("answered", "answered_by", "joined", "met", "follows", "idle")]
)
THREAD = np.dtype([(name, np.int32) for name in ("own", "replies", "reply", "mention")])
CHANNEL = np.dtype([("own", np.float32), ("community", np.float32)])


class Table(NamedTuple):
    """A hash table for `claim` and `look_up`."""

    keys: Ints
    values: Records

    @classmethod
    def of(cls, slots: int, kind: np.dtype[Any], **blank: float) -> "Table":
        values = np.empty(slots + 1, kind)
        values[slots] = tuple(blank.get(name, 0) for name in kind.names or ())
        return cls(np.empty(slots, np.int32), values)


class Circle(NamedTuple):
    """Room for one member at a time."""

    ties: Table  # By member.
    threads: Table  # By conversation.
    channels: Table
    joins: Ints  # The opening posts of the conversations last joined, newest first, ended by NOBODY.
    people: Ints

    @classmethod
    def empty(cls) -> "Circle":
        return cls(
            Table.of(2048, TIE, idle=NEVER),
            Table.of(256, THREAD, reply=NOBODY, mention=NOBODY),
            Table.of(256, CHANNEL),
            np.empty(JOINS + 1, np.int32),
            np.empty(WINDOW + 1, np.int32),
        )


@inner
def describe_member(row: Any, history: HistoryView, member: int, moment: Moment, now: float) -> None:
    """The habits that need no walk through the member's posts."""
    entries = history.by_author.entries
    start, end = before(history.by_author, member, moment)
    row.member_posts, row.member_idle = end - start, idle_for(entries, start, end, 1, now)
    row.member_idle_4 = idle_for(entries, start, end, 4, now)
    row.member_idle_16 = idle_for(entries, start, end, 16, now)
    row.member_tenure = ago(now, entries[start].time) if end > start else 0.0
    row.member_month = end - min(end, before(history.by_author, member, just_before(now - 30 * DAY, 0))[1])
    row.member_year = end - min(end, before(history.by_author, member, just_before(now - 365 * DAY, 0))[1])
    first, last = before(history.by_recipient, member, moment)
    row.member_draw = (last - first) / (end - start + 1)


@inner
def study_posts(
    row: Any, history: HistoryView, member: int, moment: Moment, now: float, circle: Circle
) -> None:
    """Start `circle` afresh from the member's own posts, and describe how they join."""
    posts, ties, threads, channels = history.posts, circle.ties, circle.threads, circle.channels
    clear(ties.keys)
    clear(threads.keys)
    clear(channels.keys)
    start, end = before(history.by_author, member, moment)
    count, joins, rate = min(end - start, POSTS), 0, 0.0
    for i in range(len(circle.joins)):
        circle.joins[i] = NOBODY
    for entry in range(end - count, end):
        own = history.by_author.entries[entry].row
        post, wait = posts[own], ago(now, posts[own].time)
        opening = opening_of(history, post.conversation)
        thread = threads.values[claim(threads.keys, threads.values, post.conversation)]
        thread.own += 1
        row.hour_affinity += (abs((wait + DAY / 2) % DAY - DAY / 2) < 3 * HOUR) / (count + 2)
        row.start_share += (own == opening) / count
        if posts[opening].channel != NOBODY:
            channels.values[claim(channels.keys, channels.values, posts[opening].channel)].own += 1 / count
        if post.recipient != NOBODY:
            tie = ties.values[claim(ties.keys, ties.values, post.recipient)]
            tie.answered, tie.idle = tie.answered + 1, wait
        if thread.own > 1 or own == opening:
            continue
        joins += 1
        for i in range(JOINS - 1, 0, -1):
            circle.joins[i] = circle.joins[i - 1]
        circle.joins[0] = opening
        if posts[opening].author != NOBODY:
            ties.values[claim(ties.keys, ties.values, posts[opening].author)].joined += 1
        first, previous = before(history.by_conversation, post.conversation, just_before(post.time, own))
        rate += 0.5 ** (wait / _JOIN_HALF_LIFE)
        row.answer_share += previous - first == 1
        row.usual_size += math.log(previous - first)
        row.usual_age += math.log1p(post.time - posts[opening].time)
        row.usual_idle += math.log1p(post.time - history.by_conversation.entries[previous - 1].time)
    if end - start > POSTS:  # The posts beyond the window are taken to be like those in it.
        rate /= 1.001 - 0.5 ** (idle_for(history.by_author.entries, start, end, POSTS, now) / _JOIN_HALF_LIFE)
    # Scaled so that the fixed rule, which flattens values below 1, tells one old join from none.
    row.join_rate, row.join_share = 10 * rate, joins / max(count, 1)
    joins = max(joins, 1)
    row.answer_share, row.usual_size = row.answer_share / joins, row.usual_size / joins
    row.usual_age, row.usual_idle = row.usual_age / joins, row.usual_idle / joins


@inner
def study_others(
    history: HistoryView, muted: Longs, member: int, moment: Moment, now: float, circle: Circle
) -> None:
    """Add to `circle` who answered, mentioned or posted beside the member, and whom they follow."""
    posts, ties, threads, channels = history.posts, circle.ties, circle.threads, circle.channels
    start, end = before(history.by_recipient, member, moment)
    for entry in range(max(start, end - POSTS), end):
        reply = history.by_recipient.entries[entry].row
        if not barred(muted, member, posts[reply].author):
            thread = threads.values[claim(threads.keys, threads.values, posts[reply].conversation)]
            thread.replies, thread.reply = thread.replies + 1, reply
            if posts[reply].author != NOBODY:
                tie = ties.values[claim(ties.keys, ties.values, posts[reply].author)]
                tie.answered_by, tie.idle = tie.answered_by + 1, min(tie.idle, ago(now, posts[reply].time))

    start, end = before(history.by_author, member, moment)
    handle = posts[history.by_author.entries[end - 1].row].handle if end > start else NOBODY
    start, end = before(history.by_handle, handle, moment)
    for entry in range(max(start, end - POSTS), end):
        mention = history.by_handle.entries[entry].row
        if posts[mention].author != member and not barred(muted, member, posts[mention].author):
            threads.values[claim(threads.keys, threads.values, posts[mention].conversation)].mention = mention

    for opening in circle.joins:
        if opening == NOBODY:
            break
        start, end = before(history.by_conversation, posts[opening].conversation, moment)
        for entry in range(max(start, end - _MET_PER_JOIN), end):
            author = posts[history.by_conversation.entries[entry].row].author
            if author != NOBODY:
                ties.values[claim(ties.keys, ties.values, author)].met += 1 / math.sqrt(end - start)

    start, end = before(history.by_follower, member, just_before(moment.time, 0))
    for entry in range(max(start, end - FOLLOWEES), end):
        followee = history.follows[history.by_follower.entries[entry].row].followee
        ties.values[claim(ties.keys, ties.values, followee)].follows = 1

    start, end = before(history.everything, 0, moment)
    for entry in range(max(start, end - POSTS), end):
        channel = posts[
            opening_of(history, posts[history.everything.entries[entry].row].conversation)
        ].channel
        if channel != NOBODY:
            channels.values[claim(channels.keys, channels.values, channel)].community += 1 / POSTS
