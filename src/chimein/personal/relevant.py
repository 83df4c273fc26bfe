"""Which posts a member's model draws on: a bounded number of their own and of their friends'."""

import math

import numpy as np

from chimein.ids import NOBODY
from chimein.index import IndexView, Moment, TimelinesView, earlier, just_before, latest_row, row_at, timeline
from chimein.kernels import Ints, Records, inlined, record, step

FRIEND = record(member=np.int64, met=np.float64)
"""`met` is the time of the latest reply between the two; infinite for a followee."""

_FOLLOWS_PER_PLACE = 4


@inlined
def own_posts(index: IndexView, member: int, moment: Moment, rows: Ints) -> int:
    """Fill `rows` with the member's latest posts, newest first, and return how many."""
    own = timeline(index.by_author, member, moment)
    count = min(own.length, len(rows))
    for i in range(count):
        rows[i] = latest_row(own, i)
    return count


@inlined
def find_follows(
    index: IndexView, follows: TimelinesView, member: int, moment: Moment, found: Records
) -> int:
    """Fill `found` with the other ends of the latest `follows` who have posted, and return how many."""
    count = 0
    ties = timeline(follows, member, just_before(moment.time, 0))
    for back in range(min(ties.length, _FOLLOWS_PER_PLACE * len(found))):
        follow = index.follows[latest_row(ties, back)]
        other = follow.follower + follow.followee - member
        if timeline(index.by_author, other, moment).length:
            found[count].member, found[count].met = other, math.inf
            count += 1
            if count == len(found):
                break
    return count


@step
def find_friends(index: IndexView, member: int, own: Ints, moment: Moment, friends: Records) -> int:
    """Fill `friends` with the latest followees who have posted, and return how many.

    With none, friends are those who answered the member, or were answered, where the `own` posts are.
    """
    count = find_follows(index, index.by_follower, member, moment, friends)
    if count > 0:
        return count
    replies = timeline(index.by_recipient, member, moment)
    for i in range(len(friends)):
        if i < len(own):
            post = index.posts[own[i]]
            count = _befriend(friends, count, post.recipient, post.time)
        if i < replies.length:
            reply = latest_row(replies, i)
            if shares_conversation(index.posts, reply, own):
                count = _befriend(friends, count, index.posts[reply].author, index.posts[reply].time)
    return count


@step
def friends_posts(index: IndexView, friends: Records, moment: Moment, rows: Ints) -> int:
    """Share `rows` evenly among `friends`, and return how many are filled.

    A followee gives their latest posts; a reply tie, those around the reply, when the two had a subject.
    """
    count = 0
    for i in range(len(friends)):
        theirs = timeline(index.by_author, friends[i].member, moment)
        quota = min(theirs.length, (len(rows) - count) // (len(friends) - i))
        met = earlier(theirs, just_before(friends[i].met, len(index.posts))).length
        first = max(0, min(theirs.length - quota, met - (quota + 1) // 2))
        for position in range(first, first + quota):
            rows[count] = row_at(theirs, position)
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
