"""Signals of a member and a conversation together: their part in it, and their ties to its people."""

import math
from typing import Any

from chimein.history import HistoryView, Moment, before
from chimein.ids import NOBODY
from chimein.kernels import Longs, inner, look_up
from chimein.recommender.bars import barred
from chimein.recommender.scene import last_own, place_of
from chimein.recommender.signals.catalogue import NEVER
from chimein.recommender.signals.conversation import ago
from chimein.recommender.signals.member import Circle


@inner
def describe_membership(
    row: Any,
    evidence: Any,
    history: HistoryView,
    member: int,
    conversation: int,
    moment: Moment,
    now: float,
    circle: Circle,
) -> None:
    posts, entries = history.posts, history.by_conversation.entries
    start, end = before(history.by_conversation, conversation, moment)
    thread = circle.threads.values[look_up(circle.threads.keys, conversation)]
    own, own_time = last_own(history, member, conversation, moment), -math.inf
    row.own_idle = row.reply_idle = row.start_gap = NEVER
    if own != NOBODY:
        own_time = posts[own].time
        opening = posts[entries[start].row]
        row.joined, row.started = 1, opening.author == member and not opening.reply
        row.own_posts, row.own_idle = thread.own, ago(now, own_time)
        row.posts_since_own = end - start - 1 - place_of(history.by_conversation, conversation, posts, own)
        row.own_posts_since_own = row.member_posts - 1 - place_of(history.by_author, member, posts, own)
    evidence.replier = evidence.mentioner = NOBODY
    row.replies = thread.replies
    if thread.reply != NOBODY and posts[thread.reply].time >= own_time:
        row.replied, row.reply_idle = 1, ago(now, posts[thread.reply].time)
        evidence.replier = posts[thread.reply].author
    if thread.mention != NOBODY and posts[thread.mention].time >= own_time:
        row.mentioned, evidence.mentioner = 1, posts[thread.mention].author

    # A member who has posted elsewhere since has probably seen this conversation, and passed it by.
    row.own_posts_since_last = row.member_posts - place_of(
        history.by_author, member, posts, entries[end - 1].row
    )
    row.own_posts_since_start = row.member_posts - place_of(
        history.by_author, member, posts, entries[start].row
    )
    if circle.joins[0] != NOBODY:
        row.start_gap = abs(entries[start].time - posts[circle.joins[0]].time)
        row.age_surprise = math.log1p(row.age) - row.usual_age
        row.size_surprise = math.log(row.size) - row.usual_size
        row.idle_surprise = math.log1p(row.idle) - row.usual_idle


@inner
def describe_ties(
    row: Any,
    evidence: Any,
    history: HistoryView,
    muted: Longs,
    member: int,
    conversation: int,
    moment: Moment,
    circle: Circle,
) -> None:
    """`circle.people` must list the conversation's people, its starter first."""
    ties, entries = circle.ties, history.by_conversation.entries
    start, end = before(history.by_conversation, conversation, moment)
    opening, latest = history.posts[entries[start].row], history.posts[entries[end - 1].row]
    if opening.author != member:
        tie = ties.values[look_up(ties.keys, opening.author)]
        row.answered_starter, row.starter_answered = tie.answered, tie.answered_by
        row.joined_starter, row.follows_starter = tie.joined, tie.follows
    row.starter_tie_idle = ties.values[look_up(ties.keys, opening.author)].idle
    tie = ties.values[look_up(ties.keys, latest.author)]
    row.latest_tie, row.latest_tie_idle = tie.answered + tie.answered_by, tie.idle

    evidence.acquaintance, closest = NOBODY, 0.0
    for i in range(int(row.people)):
        person = circle.people[i]
        if person != member and not barred(muted, member, person):
            tie = ties.values[look_up(ties.keys, person)]
            talked = tie.answered + tie.answered_by
            row.people_tie += math.log1p(talked) if talked > 0 else 0.0
            row.people_met += tie.met / row.people
            row.followed_here += tie.follows
            if talked > closest:
                evidence.acquaintance, closest = person, talked
    channel = circle.channels.values[look_up(circle.channels.keys, opening.channel)]
    row.channel_affinity, row.channel_heat = channel.own, channel.community
