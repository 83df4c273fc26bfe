"""The first stage: a few hundred conversations or members that are worth the ranker's time."""

import math
from typing import NamedTuple

import numpy as np

from chimein.history import Moment, TimelinesView, before, just_before
from chimein.ids import NOBODY
from chimein.kernels import EMPTY, Ints, Longs, Records, clear, contains, inner, kernel, slot_of, step
from chimein.recommender.bars import barred
from chimein.recommender.scene import Scene, last_own, opening_of

LATEST = 100
DEPTH = 10_000
"""The latest posts in which those conversations are looked for."""
OWN_POSTS = 48
FRIENDS = 16
NEARBY = 12
RECENT_POSTERS = 150
_SIDE_ROOM = 256
"""The most candidates that all sources but the latest posts may add."""
_NONE = np.empty(0, np.int64)


class Wanted(NamedTuple):
    """A request's filters. Arrays are sorted."""

    latest: int = LATEST
    depth: int = DEPTH
    closed: bool = False
    """Whether to keep conversations that an export marks as closed. They were open when they were joined."""
    joined: bool = True
    unanswered: bool = False
    since: float = -math.inf
    any_channel: bool = True
    channels: Longs = _NONE
    excluded: Longs = _NONE


class Found(NamedTuple):
    """Distinct numbers in order of finding: `items[:size[0]]`."""

    items: Ints
    size: Longs
    keys: Ints

    @classmethod
    def of(cls, room: int) -> "Found":
        keys = np.empty(1 << (2 * room).bit_length(), np.int32)
        return cls(np.empty(room, np.int32), np.zeros(1, np.int64), keys)


def conversations_for(scene: Scene, question: Records, wanted: Wanted) -> Ints:
    """For one question: the member's own conversations, the latest, their friends', and ones like theirs."""
    found = Found.of(wanted.latest + _SIDE_ROOM)
    _find_conversations(scene, question, wanted, found)
    return found.items[: found.size[0]]


def members_for(scene: Scene, question: Records, conversation: int, k: int = 0) -> Ints:
    """Who might join: the starter's circle, writers on the same keywords, and whoever replied lately."""
    found = Found.of(max(k, RECENT_POSTERS) + _SIDE_ROOM)
    _find_members(scene, question, conversation, found)
    return found.items[: found.size[0]]


@kernel
def allowed(scene: Scene, question: Records, wanted: Wanted, conversations: Ints) -> Ints:
    """Those of `conversations` that may be shown."""
    kept, count = np.empty_like(conversations), 0
    moment = just_before(question[0].time, question[0].post)
    for conversation in conversations:
        kept[count] = conversation
        count += _may_show(scene, question[0].member, conversation, moment, wanted)
    return kept[:count]


@inner
def _may_show(scene: Scene, member: int, conversation: int, moment: Moment, wanted: Wanted) -> bool:
    history, bars, posts = scene.history, scene.bars, scene.history.posts
    start, end = before(history.by_conversation, conversation, moment)
    if start == end:
        return False
    entries = history.by_conversation.entries
    opening, latest = posts[entries[start].row], posts[entries[end - 1].row]
    if (
        ((opening.closed or latest.closed) and not wanted.closed)
        or latest.time < wanted.since
        or not (wanted.any_channel or contains(wanted.channels, opening.channel))
        or contains(wanted.excluded, conversation)
        or contains(bars.withdrawn, conversation)
    ):
        return False
    if wanted.unanswered:
        if opening.reply:  # The real opening post is missing, and this one answers it.
            return False
        for entry in range(start + 1, end):
            post = posts[entries[entry].row]
            if not post.bot and (post.author != opening.author or post.author == NOBODY):
                return False
    if member == NOBODY:
        return True
    if barred(bars.dismissed, member, conversation) or barred(bars.muted, member, opening.author):
        return False
    while barred(bars.muted, member, posts[entries[end - 1].row].author):
        end -= 1
    if posts[entries[end - 1].row].author == member:
        return False
    return wanted.joined or last_own(history, member, conversation, moment) == NOBODY


@step
def _find_conversations(scene: Scene, question: Records, wanted: Wanted, found: Found) -> None:
    history, themes, posts = scene.history, scene.themes, scene.history.posts
    member, moment = question[0].member, just_before(question[0].time, question[0].post)
    clear(found.keys)
    start, end = before(history.everything, 0, moment)
    for entry in range(end - 1, max(start, end - wanted.depth) - 1, -1):
        latest = history.everything.entries[entry]
        if found.size[0] == wanted.latest or latest.time < wanted.since:
            break
        conversation = posts[latest.row].conversation
        if _is_new(found, conversation):  # Only at its last post, so that one turned down is not tried again.
            _, last = before(history.by_conversation, conversation, moment)
            if history.by_conversation.entries[last - 1].row == latest.row:
                _offer(scene, member, conversation, moment, wanted, found)
    if wanted.joined:
        _offer_latest(scene, history.by_author, member, OWN_POSTS, member, moment, wanted, found)
        _offer_latest(scene, history.by_recipient, member, NEARBY, member, moment, wanted, found)
    first, last = before(history.by_follower, member, just_before(moment.time, 0))
    for entry in range(max(first, last - FRIENDS), last):
        followee = history.follows[history.by_follower.entries[entry].row].followee
        _offer_latest(scene, history.by_author, followee, 1, member, moment, wanted, found)
    first, last = before(history.by_author, member, moment)
    if first == last:
        return
    row = history.by_author.entries[last - 1].row
    _offer_latest(scene, history.by_handle, posts[row].handle, NEARBY, member, moment, wanted, found)
    topic = 0
    for other in range(themes.topics.shape[1]):
        topic = other if themes.topics[row, other] > themes.topics[row, topic] else topic
    _offer_latest(scene, themes.by_topic, topic, NEARBY, member, moment, wanted, found)
    for entry in range(max(first, last - 3), last):
        row = history.by_author.entries[entry].row
        _offer_latest(scene, history.by_author, posts[row].recipient, 2, member, moment, wanted, found)
        for keyword in themes.keywords[row]:
            _offer_latest(scene, themes.by_keyword, keyword, 2, member, moment, wanted, found)


@inner
def _offer_latest(
    scene: Scene,
    timelines: TimelinesView,
    key: int,
    count: int,
    member: int,
    moment: Moment,
    wanted: Wanted,
    found: Found,
) -> None:
    start, end = before(timelines, key, moment)
    for entry in range(end - 1, max(start, end - count) - 1, -1):
        conversation = scene.history.posts[timelines.entries[entry].row].conversation
        _offer(scene, member, conversation, moment, wanted, found)


@inner
def _offer(
    scene: Scene, member: int, conversation: int, moment: Moment, wanted: Wanted, found: Found
) -> None:
    if _is_new(found, conversation) and _may_show(scene, member, conversation, moment, wanted):
        _keep(found, conversation)


@step
def _find_members(scene: Scene, question: Records, conversation: int, found: Found) -> None:
    history, posts = scene.history, scene.history.posts
    moment, opening = just_before(question[0].time, question[0].post), opening_of(scene.history, conversation)
    starter = posts[opening].author
    clear(found.keys)
    recent = len(found.items) - _SIDE_ROOM
    _invite_authors(scene, history.everything, 0, 40 * recent, recent, conversation, moment, found)
    _invite_authors(scene, history.by_recipient, starter, 100, 32, conversation, moment, found)
    for keyword in scene.themes.keywords[opening]:
        _invite_authors(scene, scene.themes.by_keyword, keyword, 32, NEARBY, conversation, moment, found)
    first, last = before(history.by_author, starter, moment)
    for entry in range(max(first, last - NEARBY), last):
        _invite(scene, posts[history.by_author.entries[entry].row].recipient, conversation, moment, found)
    first, last = before(history.by_followee, starter, just_before(moment.time, 0))
    for entry in range(max(first, last - 4 * FRIENDS), last):
        follower = history.follows[history.by_followee.entries[entry].row].follower
        _invite(scene, follower, conversation, moment, found)


@inner
def _invite_authors(
    scene: Scene,
    timelines: TimelinesView,
    key: int,
    depth: int,
    most: int,
    conversation: int,
    moment: Moment,
    found: Found,
) -> None:
    start, end = before(timelines, key, moment)
    full = found.size[0] + most
    for entry in range(end - 1, max(start, end - depth) - 1, -1):
        if found.size[0] == full:
            break
        _invite(scene, scene.history.posts[timelines.entries[entry].row].author, conversation, moment, found)


@inner
def _invite(scene: Scene, member: int, conversation: int, moment: Moment, found: Found) -> None:
    history = scene.history
    if member == NOBODY or not _is_new(found, member):
        return
    first, last = before(history.by_author, member, moment)
    if not (
        (last > first and history.posts[history.by_author.entries[last - 1].row].bot)
        or barred(scene.bars.dismissed, member, conversation)
        or barred(scene.bars.muted, member, history.posts[opening_of(history, conversation)].author)
        or last_own(history, member, conversation, moment) != NOBODY
    ):
        _keep(found, member)


@inner
def _is_new(found: Found, number: int) -> bool:
    return bool(found.size[0] < len(found.items) and found.keys[slot_of(found.keys, number)] == EMPTY)


@inner
def _keep(found: Found, number: int) -> None:
    found.keys[slot_of(found.keys, number)] = found.items[found.size[0]] = number
    found.size[0] += 1
