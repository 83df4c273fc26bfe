"""Signals of a member and a conversation together: their part in it, and their ties to its people."""

import math
from typing import Any

from chimein.ids import NOBODY
from chimein.index import IndexView, Timeline, latest_row, place_of, row_at
from chimein.kernels import Longs, look_up, step
from chimein.recommender.signals.catalogue import NEVER
from chimein.recommender.signals.conversation import ago
from chimein.recommender.signals.member import MemberContext
from chimein.recommender.visibility import has_pair, last_own


@step
def describe_membership(
    row: Any,
    evidence: Any,
    index: IndexView,
    member: int,
    written: Timeline,
    thread: Timeline,
    now: float,
    context: MemberContext,
) -> None:
    """`written` has the member's posts, and `thread` the conversation's."""
    posts, first = index.posts, row_at(thread, 0)
    part = context.threads.values[look_up(context.threads.keys, posts[first].conversation)]
    own, own_time = last_own(written, thread), -math.inf
    row.own_idle = row.reply_idle = row.start_gap = NEVER
    if own != NOBODY:
        own_time = posts[own].time
        opening = posts[first]
        row.joined, row.started = 1, opening.author == member and not opening.reply
        row.own_posts, row.own_idle = part.own, ago(now, own_time)
        row.posts_since_own = thread.length - 1 - place_of(thread, own)
        row.own_posts_since_own = row.member_posts - 1 - place_of(written, own)
    evidence.replier = evidence.mentioner = NOBODY
    row.replies = part.replies
    if part.reply != NOBODY and posts[part.reply].time >= own_time:
        row.replied, row.reply_idle = 1, ago(now, posts[part.reply].time)
        evidence.replier = posts[part.reply].author
    if part.mention != NOBODY and posts[part.mention].time >= own_time:
        row.mentioned, evidence.mentioner = 1, posts[part.mention].author

    # A member who has posted elsewhere since has probably seen this conversation, and passed it by.
    row.own_posts_since_last = row.member_posts - place_of(written, latest_row(thread, 0))
    row.own_posts_since_start = row.member_posts - place_of(written, first)
    if context.joins[0] != NOBODY:
        row.start_gap = abs(posts[first].time - posts[context.joins[0]].time)
        row.age_surprise = math.log1p(row.age) - row.usual_age
        row.size_surprise = math.log(thread.length) - row.usual_size
        row.idle_surprise = math.log1p(row.idle) - row.usual_idle


@step
def describe_ties(
    row: Any,
    evidence: Any,
    index: IndexView,
    muted: Longs,
    member: int,
    thread: Timeline,
    context: MemberContext,
) -> None:
    """`context.people` must list the conversation's people, its starter first."""
    ties, opening, latest = context.ties, index.posts[row_at(thread, 0)], index.posts[latest_row(thread, 0)]
    if opening.author != member:
        tie = ties.values[look_up(ties.keys, opening.author)]
        row.answered_starter, row.starter_answered = tie.answered, tie.answered_by
        row.joined_starter, row.follows_starter = tie.joined, tie.follows
    row.starter_tie_idle = ties.values[look_up(ties.keys, opening.author)].idle
    tie = ties.values[look_up(ties.keys, latest.author)]
    row.latest_tie, row.latest_tie_idle = tie.answered + tie.answered_by, tie.idle

    evidence.acquaintance, closest = NOBODY, 0.0
    for i in range(int(row.people)):
        person = context.people[i]
        if person != member and not has_pair(muted, member, person):
            tie = ties.values[look_up(ties.keys, person)]
            talked = tie.answered + tie.answered_by
            row.people_tie += math.log1p(talked) if talked > 0 else 0.0
            row.people_met += tie.met / row.people
            row.followed_here += tie.follows
            if talked > closest:
                evidence.acquaintance, closest = person, talked
    channel = context.channels.values[look_up(context.channels.keys, opening.channel)]
    row.channel_affinity, row.channel_heat = channel.own, channel.community
