"""Which posts a member's model draws on: a bounded number of their own and of their friends'."""

import math

import numpy as np

from chimein.history import HistoryView, Moment, TimelinesView, before
from chimein.ids import NOBODY
from chimein.kernels import Ints, Records, inlined, record, step

FRIEND = record(member=np.int64, met=np.float64)
"""`met` is the time of the latest reply between the two; infinite for a followee."""

_FOLLOWS_PER_PLACE = 4


@inlined
def own_posts(history: HistoryView, member: int, moment: Moment, rows: Ints) -> int:
    """Fill `rows` with the member's latest posts, newest first, and return how many."""
    start, end = before(history.by_author, member, moment)
    count = min(end - start, len(rows))
    for i in range(count):
        rows[i] = history.by_author.entries[end - 1 - i].row
    return count


@inlined
def find_follows(
    history: HistoryView, follows: TimelinesView, member: int, moment: Moment, found: Records
) -> int:
    """Fill `found` with the other ends of the latest `follows` who have posted, and return how many."""
    count = 0
    start, end = before(follows, member, Moment(moment.time, 0))
    for i in range(end - 1, max(start, end - _FOLLOWS_PER_PLACE * len(found)) - 1, -1):
        follow = history.follows[follows.entries[i].row]
        other = follow.follower + follow.followee - member
        first, last = before(history.by_author, other, moment)
        if last > first:
            found[count].member, found[count].met = other, math.inf
            count += 1
            if count == len(found):
                break
    return count


@step
def find_friends(history: HistoryView, member: int, own: Ints, moment: Moment, friends: Records) -> int:
    """Fill `friends` with the latest followees who have posted, and return how many.

    With none, friends are those who answered the member, or were answered, where the `own` posts are.
    """
    count = find_follows(history, history.by_follower, member, moment, friends)
    if count > 0:
        return count
    start, end = before(history.by_recipient, member, moment)
    for i in range(len(friends)):
        if i < len(own):
            post = history.posts[own[i]]
            count = _befriend(friends, count, post.recipient, post.time)
        if i < end - start:
            reply = history.by_recipient.entries[end - 1 - i].row
            if shares_conversation(history.posts, reply, own):
                count = _befriend(friends, count, history.posts[reply].author, history.posts[reply].time)
    return count


@step
def friends_posts(history: HistoryView, friends: Records, moment: Moment, rows: Ints) -> int:
    """Share `rows` evenly among `friends`, and return how many are filled.

    A followee gives their latest posts; a reply tie, those around the reply, when the two had a subject.
    """
    count = 0
    for i in range(len(friends)):
        start, end = before(history.by_author, friends[i].member, moment)
        quota = min(end - start, (len(rows) - count) // (len(friends) - i))
        _, met = before(history.by_author, friends[i].member, Moment(friends[i].met, len(history.posts)))
        first = max(start, min(end - quota, met - (quota + 1) // 2))
        for entry in range(first, first + quota):
            rows[count] = history.by_author.entries[entry].row
            count += 1
    return count


@inlined
def shares_conversation(posts: Records, row: int, own: Ints) -> bool:
    for i in range(len(own)):  # noqa: SIM110
        if posts[own[i]].conversation == posts[row].conversation:
            return True
    return False


@inlined
def _befriend(friends: Records, count: int, member: int, met: float) -> int:
    if member == NOBODY or count == len(friends):
        return count
    for i in range(count):
        if friends[i].member == member:
            friends[i].met = max(friends[i].met, met)
            return count
    friends[count].member, friends[count].met = member, met
    return count + 1
