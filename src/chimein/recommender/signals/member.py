"""What is known of a member before any conversation is looked at: their habits, threads and ties."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import (
    IndexView,
    Moment,
    earlier,
    just_before,
    latest_row,
    opening_of,
    row_at,
    time_at,
    timeline,
)
from chimein.kernels import Ints, Longs, Records, claim, clear, record, step
from chimein.recommender.signals.catalogue import NEVER
from chimein.recommender.signals.conversation import DAY, HOUR, WINDOW, ago, idle_for
from chimein.recommender.visibility import has_pair

POSTS = 64
"""Signals read this many of a member's latest posts, and as many replies to them and mentions of them."""
FOLLOWEES = 1000
JOINS = 12
_MET_PER_JOIN = 24
_JOIN_HALF_LIFE = 60 * DAY

TIE = record(**dict.fromkeys(("answered", "answered_by", "joined", "met", "follows", "idle"), np.float32))
THREAD = record(own=np.int32, replies=np.int32, reply=np.int32, mention=np.int32)
CHANNEL = record(own=np.float32, community=np.float32)


class HashTable(NamedTuple):
    """A hash table for `claim` and `look_up`."""

    keys: Ints
    values: Records

    @classmethod
    def of(cls, slots: int, kind: np.dtype[Any], **blank: float) -> "HashTable":
        values = np.empty(slots + 1, kind)
        values[slots] = tuple(blank.get(name, 0) for name in kind.names or ())
        return cls(np.empty(slots, np.int32), values)


class MemberContext(NamedTuple):
    """Room for one member at a time."""

    ties: HashTable  # By member.
    threads: HashTable  # By conversation.
    channels: HashTable
    joins: Ints  # The opening posts of the conversations last joined, newest first, ended by NOBODY.
    people: Ints

    @classmethod
    def empty(cls) -> "MemberContext":
        return cls(
            HashTable.of(2048, TIE, idle=NEVER),
            HashTable.of(256, THREAD, reply=NOBODY, mention=NOBODY),
            HashTable.of(256, CHANNEL),
            np.empty(JOINS + 1, np.int32),
            np.empty(WINDOW + 1, np.int32),
        )


@step
def describe_member(row: Any, index: IndexView, member: int, moment: Moment, now: float) -> None:
    """The habits that need no walk through the member's posts."""
    own = timeline(index.by_author, member, moment)
    row.member_posts, row.member_idle = own.length, idle_for(own, 1, now)
    row.member_idle_4, row.member_idle_16 = idle_for(own, 4, now), idle_for(own, 16, now)
    row.member_tenure = ago(now, time_at(own, 0)) if own.length else 0.0
    row.member_month = own.length - earlier(own, just_before(now - 30 * DAY, 0)).length
    row.member_year = own.length - earlier(own, just_before(now - 365 * DAY, 0)).length
    row.member_draw = timeline(index.by_recipient, member, moment).length / (own.length + 1)


@step
def study_posts(
    row: Any, index: IndexView, member: int, moment: Moment, now: float, context: MemberContext
) -> None:
    """Start `context` afresh from the member's own posts, and describe how they join."""
    posts, ties, threads, channels = index.posts, context.ties, context.threads, context.channels
    clear(ties.keys)
    clear(threads.keys)
    clear(channels.keys)
    written = timeline(index.by_author, member, moment)
    count, joins, rate = min(written.length, POSTS), 0, 0.0
    for i in range(len(context.joins)):
        context.joins[i] = NOBODY
    for position in range(written.length - count, written.length):
        own = row_at(written, position)
        post, wait = posts[own], ago(now, posts[own].time)
        opening = opening_of(index, post.conversation)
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
            context.joins[i] = context.joins[i - 1]
        context.joins[0] = opening
        if posts[opening].author != NOBODY:
            ties.values[claim(ties.keys, ties.values, posts[opening].author)].joined += 1
        found = timeline(index.by_conversation, post.conversation, just_before(post.time, post.order))
        rate += 0.5 ** (wait / _JOIN_HALF_LIFE)
        row.answer_share += found.length == 1
        row.usual_size += math.log(found.length)
        row.usual_age += math.log1p(post.time - posts[opening].time)
        row.usual_idle += math.log1p(post.time - time_at(found, found.length - 1))
    if written.length > POSTS:  # The posts beyond the window are taken to be like those in it.
        rate /= 1.001 - 0.5 ** (idle_for(written, POSTS, now) / _JOIN_HALF_LIFE)
    # Scaled so that the fixed rule, which flattens values below 1, tells one old join from none.
    row.join_rate, row.join_share = 10 * rate, joins / max(count, 1)
    joins = max(joins, 1)
    row.answer_share, row.usual_size = row.answer_share / joins, row.usual_size / joins
    row.usual_age, row.usual_idle = row.usual_age / joins, row.usual_idle / joins


@step
def study_others(
    index: IndexView, muted: Longs, member: int, moment: Moment, now: float, context: MemberContext
) -> None:
    """Add to `context` who answered, mentioned or posted beside the member, and whom they follow."""
    posts, ties, threads, channels = index.posts, context.ties, context.threads, context.channels
    replies = timeline(index.by_recipient, member, moment)
    for position in range(max(0, replies.length - POSTS), replies.length):
        reply = row_at(replies, position)
        if not has_pair(muted, member, posts[reply].author):
            thread = threads.values[claim(threads.keys, threads.values, posts[reply].conversation)]
            thread.replies, thread.reply = thread.replies + 1, reply
            if posts[reply].author != NOBODY:
                tie = ties.values[claim(ties.keys, ties.values, posts[reply].author)]
                tie.answered_by, tie.idle = tie.answered_by + 1, min(tie.idle, ago(now, posts[reply].time))

    own = timeline(index.by_author, member, moment)
    mentions = timeline(index.by_handle, posts[latest_row(own, 0)].handle if own.length else NOBODY, moment)
    for position in range(max(0, mentions.length - POSTS), mentions.length):
        mention = row_at(mentions, position)
        if posts[mention].author != member and not has_pair(muted, member, posts[mention].author):
            threads.values[claim(threads.keys, threads.values, posts[mention].conversation)].mention = mention

    for opening in context.joins:
        if opening == NOBODY:
            break
        joined = timeline(index.by_conversation, posts[opening].conversation, moment)
        for back in range(min(joined.length, _MET_PER_JOIN)):
            author = posts[latest_row(joined, back)].author
            if author != NOBODY:
                ties.values[claim(ties.keys, ties.values, author)].met += 1 / math.sqrt(joined.length)

    follows = timeline(index.by_follower, member, just_before(moment.time, 0))
    for back in range(min(follows.length, FOLLOWEES)):
        followee = index.follows[latest_row(follows, back)].followee
        ties.values[claim(ties.keys, ties.values, followee)].follows = 1

    everything = timeline(index.everything, 0, moment)
    for back in range(min(everything.length, POSTS)):
        channel = posts[opening_of(index, posts[latest_row(everything, back)].conversation)].channel
        if channel != NOBODY:
            channels.values[claim(channels.keys, channels.values, channel)].community += 1 / POSTS
