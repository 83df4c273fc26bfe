"""The one gate on what is suggested or listed.

Removed and hidden posts never get this far: the index files them apart, so no answer can draw on them.
What is left to decide depends on the conversation's state, on who asks, and on the request.
"""

import math
from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Moment, Timeline, TimelinesView, just_before, latest_row, row_at, time_at, timeline
from chimein.kernels import Ints, Longs, Records, contains, inlined, kernel, step
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.view import SnapshotView

LATEST = 100
DEPTH = 10_000
_NONE = np.empty(0, np.int64)


class Criteria(NamedTuple):
    """A request's filters. Arrays are sorted."""

    latest: int = LATEST
    """How many of the conversations that were active last are candidates."""
    depth: int = DEPTH
    """The latest posts in which those are looked for."""
    closed: bool = False
    """Whether to keep closed conversations. In a replay, they were open when they were joined."""
    joined: bool = True
    unanswered: bool = False
    answered: bool = False
    since: float = -math.inf
    any_channel: bool = True
    channels: Longs = _NONE
    excluded_channels: Longs = _NONE
    any_conversation: bool = True
    allowed: Longs = _NONE
    excluded: Longs = _NONE


@kernel
def visible(snapshot: SnapshotView, query: Records, criteria: Criteria, conversations: Ints) -> Ints:
    """Those of `conversations` that may be shown."""
    kept, count = np.empty_like(conversations), 0
    moment = just_before(query[0].time, query[0].order)
    for conversation in conversations:
        kept[count] = conversation
        count += may_show(snapshot, query[0].member, conversation, moment, criteria)
    return kept[:count]


@step
def may_show(
    snapshot: SnapshotView, member: int, conversation: int, moment: Moment, criteria: Criteria
) -> bool:
    """Whether the conversation may be suggested to `member`, or listed if that is `NOBODY`."""
    index, posts = snapshot.index, snapshot.index.posts
    thread = timeline(index.by_conversation, conversation, moment)
    if not thread.length:
        return False
    opening = posts[row_at(thread, 0)]
    if (
        time_at(thread, thread.length - 1) < criteria.since
        or not (criteria.any_channel or contains(criteria.channels, opening.channel))
        or contains(criteria.excluded_channels, opening.channel)
        or not (criteria.any_conversation or contains(criteria.allowed, conversation))
        or contains(criteria.excluded, conversation)
        or (
            not criteria.closed
            and is_closed(index.by_conversation, index.withheld, snapshot.exclusions, conversation, moment)
        )
    ):
        return False
    if (criteria.unanswered or criteria.answered) and _is_answered(
        index.withheld, thread
    ) != criteria.answered:
        return False
    if member == NOBODY:
        return True
    if _is_kept_from(snapshot, member, thread):
        return False
    back = 0
    while has_pair(snapshot.exclusions.muted, member, posts[latest_row(thread, back)].author):
        back += 1
    if posts[latest_row(thread, back)].author == member:
        return False
    return criteria.joined or last_own(timeline(index.by_author, member, moment), thread) == NOBODY


@step
def _is_answered(withheld: TimelinesView, thread: Timeline) -> bool:
    opening = thread.items[row_at(thread, 0)]
    # If the real opening post is missing, this one answers it.
    if opening.reply or _first_row(withheld, thread) != row_at(thread, 0):
        return True
    for position in range(1, thread.length):
        post = thread.items[row_at(thread, position)]
        if not post.bot and (post.author != opening.author or post.author == NOBODY):
            return True
    return False


@step
def may_invite(snapshot: SnapshotView, member: int, thread: Timeline, moment: Moment) -> bool:
    """Whether `member` may be invited to the conversation whose posts are `thread`."""
    own = timeline(snapshot.index.by_author, member, moment)
    return not (
        (own.length > 0 and snapshot.index.posts[latest_row(own, 0)].bot)
        or _is_kept_from(snapshot, member, thread)
        or last_own(own, thread) != NOBODY
    )


@step
def is_closed(
    threads: TimelinesView, withheld: TimelinesView, exclusions: Exclusions, conversation: int, moment: Moment
) -> bool:
    """By `close`, or by its first or latest post. Removing that post does not open it."""
    if contains(exclusions.closed, conversation):
        return True
    posts = threads.items
    thread = timeline(threads, conversation, moment)
    removed = timeline(withheld, conversation, moment)
    closed = posts[row_at(thread, 0)].closed or posts[latest_row(thread, 0)].closed
    if removed.length and not closed:
        last = posts[latest_row(removed, 0)]
        closed = posts[_first_row(withheld, thread)].closed
        closed = closed or (last.closed and last.time >= time_at(thread, thread.length - 1))
    return bool(closed) and not contains(exclusions.reopened, conversation)


@inlined
def has_pair(pairs: Longs, member: int, other: int) -> bool:
    return len(pairs) > 0 and contains(pairs, member << 32 | other)


def muted_by(exclusions: Exclusions, member: int) -> Longs:
    """The authors who are kept from `member`."""
    first, last = exclusions.muted.searchsorted([member << 32, (member + 1) << 32])
    return exclusions.muted[first:last] & 0xFFFFFFFF


@step
def last_own(own: Timeline, thread: Timeline) -> int:
    """The row of a member's latest post in a conversation, or `NOBODY`. Walks the shorter timeline."""
    posts, opening = thread.items, thread.items[row_at(thread, 0)]
    for back in range(min(own.length, thread.length)):
        theirs, row = latest_row(own, back), latest_row(thread, back)
        if posts[row].author == posts[theirs].author:
            return row
        if posts[theirs].time < opening.time:
            break
        if posts[theirs].conversation == opening.conversation:
            return theirs
    return NOBODY


@step
def is_kept_from(snapshot: SnapshotView, member: int, conversation: int) -> bool:
    thread = timeline(snapshot.index.by_conversation, conversation, just_before(np.inf, 0))
    return _is_kept_from(snapshot, member, thread)


@step
def _is_kept_from(snapshot: SnapshotView, member: int, thread: Timeline) -> bool:
    """Whether the member dismissed it or muted its starter, even one whose opening post is removed."""
    exclusions, posts = snapshot.exclusions, snapshot.index.posts
    opening = posts[row_at(thread, 0)]
    return has_pair(exclusions.dismissed, member, opening.conversation) or (
        len(exclusions.muted) > 0
        and (
            has_pair(exclusions.muted, member, opening.author)
            or has_pair(exclusions.muted, member, posts[_first_row(snapshot.index.withheld, thread)].author)
        )
    )


@step
def _first_row(withheld: TimelinesView, thread: Timeline) -> int:
    """The row of the conversation's first post, removed ones included."""
    first = row_at(thread, 0)
    opening = withheld.items[first]
    removed = timeline(withheld, opening.conversation, just_before(opening.time, opening.order))
    return row_at(removed, 0) if removed.length else first
