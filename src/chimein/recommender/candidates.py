"""The first stage: a few hundred conversations or members that are worth the ranker's time."""

from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Moment, Timeline, TimelinesView, just_before, latest_row, row_at, timeline
from chimein.kernels import EMPTY, Ints, Longs, Records, clear, slot_of, step
from chimein.recommender.view import SnapshotView
from chimein.recommender.visibility import Criteria, may_invite, may_show

OWN_POSTS = 48
FRIENDS = 16
NEARBY = 12
RECENT_POSTERS = 150
_SIDE_ROOM = 256
"""The most candidates that all sources but the latest posts may add."""


class Candidates(NamedTuple):
    """Distinct numbers in order of finding: `items[:size[0]]`."""

    items: Ints
    size: Longs
    keys: Ints

    @classmethod
    def of(cls, room: int) -> "Candidates":
        keys = np.empty(1 << (2 * room).bit_length(), np.int32)
        return cls(np.empty(room, np.int32), np.zeros(1, np.int64), keys)


def conversations_for(snapshot: SnapshotView, query: Records, criteria: Criteria) -> Ints:
    """For one query: the member's own conversations, the latest, their friends', and ones like theirs."""
    found = Candidates.of(criteria.latest + _SIDE_ROOM)
    _find_conversations(snapshot, query, criteria, found)
    return found.items[: found.size[0]]


def members_for(snapshot: SnapshotView, query: Records, conversation: int, k: int = 0) -> Ints:
    """Who might join: the starter's circle, writers on the same keywords, and whoever replied lately."""
    found = Candidates.of(max(k, RECENT_POSTERS) + _SIDE_ROOM)
    _find_members(snapshot, query, conversation, found)
    return found.items[: found.size[0]]


@step
def _find_conversations(
    snapshot: SnapshotView, query: Records, criteria: Criteria, found: Candidates
) -> None:
    index, labels, posts = snapshot.index, snapshot.topics, snapshot.index.posts
    member, moment = query[0].member, just_before(query[0].time, query[0].order)
    clear(found.keys)
    _offer_active(snapshot, member, moment, criteria, found)
    if criteria.joined:
        _offer_latest(snapshot, index.by_author, member, OWN_POSTS, member, moment, criteria, found)
        _offer_latest(snapshot, index.by_recipient, member, NEARBY, member, moment, criteria, found)
    follows = timeline(index.by_follower, member, just_before(moment.time, 0))
    for position in range(max(0, follows.length - FRIENDS), follows.length):
        followee = index.follows[row_at(follows, position)].followee
        _offer_latest(snapshot, index.by_author, followee, 1, member, moment, criteria, found)
    own = timeline(index.by_author, member, moment)
    if not own.length:
        return
    row = latest_row(own, 0)
    _offer_latest(snapshot, index.by_handle, posts[row].handle, NEARBY, member, moment, criteria, found)
    topic = 0
    for other in range(labels.topics.shape[1]):
        topic = other if labels.topics[row, other] > labels.topics[row, topic] else topic
    _offer_latest(snapshot, labels.by_topic, topic, NEARBY, member, moment, criteria, found)
    for position in range(max(0, own.length - 3), own.length):
        row = row_at(own, position)
        _offer_latest(snapshot, index.by_author, posts[row].recipient, 2, member, moment, criteria, found)
        for keyword in labels.keywords[row]:
            _offer_latest(snapshot, labels.by_keyword, keyword, 2, member, moment, criteria, found)


@step
def _offer_active(
    snapshot: SnapshotView, member: int, moment: Moment, criteria: Criteria, found: Candidates
) -> None:
    index = snapshot.index
    everything = timeline(index.everything, 0, moment)
    for back in range(min(everything.length, criteria.depth)):
        row = latest_row(everything, back)
        conversation = index.posts[row].conversation
        if found.size[0] == criteria.latest or index.posts[row].time < criteria.since:
            break
        # Only at its last post, so that one that was turned down is not tried again.
        if (
            _is_new(found, conversation)
            and latest_row(timeline(index.by_conversation, conversation, moment), 0) == row
        ):
            _offer(snapshot, member, conversation, moment, criteria, found)


@step
def _offer_latest(
    snapshot: SnapshotView,
    timelines: TimelinesView,
    key: int,
    count: int,
    member: int,
    moment: Moment,
    criteria: Criteria,
    found: Candidates,
) -> None:
    line = timeline(timelines, key, moment)
    for back in range(min(line.length, count)):
        _offer(snapshot, member, line.items[latest_row(line, back)].conversation, moment, criteria, found)


@step
def _offer(
    snapshot: SnapshotView,
    member: int,
    conversation: int,
    moment: Moment,
    criteria: Criteria,
    found: Candidates,
) -> None:
    if _is_new(found, conversation) and may_show(snapshot, member, conversation, moment, criteria):
        _keep(found, conversation)


@step
def _find_members(snapshot: SnapshotView, query: Records, conversation: int, found: Candidates) -> None:
    index, posts, moment = snapshot.index, snapshot.index.posts, just_before(query[0].time, query[0].order)
    thread = timeline(index.by_conversation, conversation, moment)
    opening, recent = row_at(thread, 0), len(found.items) - _SIDE_ROOM
    starter = posts[opening].author
    clear(found.keys)
    _invite_authors(
        snapshot, timeline(index.everything, 0, moment), 40 * recent, recent, thread, moment, found
    )
    _invite_authors(snapshot, timeline(index.by_recipient, starter, moment), 100, 32, thread, moment, found)
    for keyword in snapshot.topics.keywords[opening]:
        uses = timeline(snapshot.topics.by_keyword, keyword, moment)
        _invite_authors(snapshot, uses, 32, NEARBY, thread, moment, found)
    own = timeline(index.by_author, starter, moment)
    for position in range(max(0, own.length - NEARBY), own.length):
        _invite(snapshot, posts[row_at(own, position)].recipient, thread, moment, found)
    follows = timeline(index.by_followee, starter, just_before(moment.time, 0))
    for position in range(max(0, follows.length - 4 * FRIENDS), follows.length):
        _invite(snapshot, index.follows[row_at(follows, position)].follower, thread, moment, found)


@step
def _invite_authors(
    snapshot: SnapshotView,
    line: Timeline,
    depth: int,
    most: int,
    thread: Timeline,
    moment: Moment,
    found: Candidates,
) -> None:
    full = found.size[0] + most
    for back in range(min(line.length, depth)):
        if found.size[0] == full:
            break
        _invite(snapshot, line.items[latest_row(line, back)].author, thread, moment, found)


@step
def _invite(snapshot: SnapshotView, member: int, thread: Timeline, moment: Moment, found: Candidates) -> None:
    if member != NOBODY and _is_new(found, member) and may_invite(snapshot, member, thread, moment):
        _keep(found, member)


@step
def _is_new(found: Candidates, number: int) -> bool:
    return bool(found.size[0] < len(found.items) and found.keys[slot_of(found.keys, number)] == EMPTY)


@step
def _keep(found: Candidates, number: int) -> None:
    found.keys[slot_of(found.keys, number)] = found.items[found.size[0]] = number
    found.size[0] += 1
