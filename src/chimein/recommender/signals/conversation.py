"""Signals of the conversation itself, which are the same for every member."""

from typing import Any

from chimein.history import HistoryView, Moment, before
from chimein.ids import NOBODY
from chimein.kernels import Ints, inner
from chimein.personal import DocumentTermsView
from chimein.recommender.scene import opening_of, place_of
from chimein.recommender.signals.catalogue import NEVER

WINDOW = 48
"""Signals read this many of a conversation's latest posts, so that a huge one costs no more."""

HOUR, DAY = 3600.0, 86400.0
_BLINK = 120.0
_PAST_POSTS = 8


@inner
def ago(now: float, time: float) -> float:
    return max(now - time, 0.0)


@inner
def idle_for(entries: Any, start: int, end: int, back: int, now: float) -> float:
    """The seconds since the `back`-th latest of a timeline's entries."""
    return ago(now, entries[end - back].time) if end - start >= back else NEVER


@inner
def describe_community(row: Any, history: HistoryView, moment: Moment, now: float) -> None:
    start, end = before(history.everything, 0, moment)
    row.community_pace = idle_for(history.everything.entries, start, end, 8, now)
    row.community_slow_pace = idle_for(history.everything.entries, start, end, 100, now)
    row.hour = now % DAY


@inner
def describe_conversation(
    row: Any,
    history: HistoryView,
    documents: DocumentTermsView,
    conversation: int,
    moment: Moment,
    now: float,
    people: Ints,
) -> int:
    """Also lists the authors of the latest posts in `people`, and returns how many."""
    posts, entries = history.posts, history.by_conversation.entries
    start, end = before(history.by_conversation, conversation, moment)
    opening, latest = entries[start].row, entries[end - 1].row
    row.size, row.age = end - start, ago(now, entries[start].time)
    row.idle, row.idle_2 = idle_for(entries, start, end, 1, now), idle_for(entries, start, end, 2, now)
    row.idle_4, row.idle_8 = idle_for(entries, start, end, 4, now), idle_for(entries, start, end, 8, now)
    row.first_wait = entries[start + 1].time - entries[start].time if end - start > 1 else NEVER
    row.opening_words, row.latest_words = documents.words[opening], documents.words[latest]

    # Counted in the community's posts, idleness means the same by day and by night.
    first, last = before(history.everything, 0, moment)
    row.posts_since_start = last - first - place_of(history.everything, 0, posts, opening)
    row.posts_since_last = last - first - place_of(history.everything, 0, posts, latest)
    row.posts_since_3 = (
        last - first - place_of(history.everything, 0, posts, entries[max(start, end - 3)].row)
    )
    row.posts_since_8 = (
        last - first - place_of(history.everything, 0, posts, entries[max(start, end - 8)].row)
    )

    starter, count = posts[opening].author, 1
    people[0] = starter
    for entry in range(max(start, end - WINDOW), end):
        post, wait = posts[entries[entry].row], ago(now, entries[entry].time)
        warmth, joiner = 1 / (wait + _BLINK), True
        for i in range(count if entry > start and post.author != NOBODY else 0):
            joiner &= people[i] != post.author
        direct = (post.parent == opening) | (post.parent == NOBODY)
        row.heat += warmth
        row.joiner_heat += warmth * joiner
        row.direct_heat += warmth * direct
        row.direct_replies += direct
        row.posts_10_minutes += wait < HOUR / 6
        row.posts_hour += wait < HOUR
        row.posts_day += wait < DAY
        row.latest_is_joiner, row.latest_is_direct = joiner, direct
        if joiner:
            row.joiner_idle = wait
            row.recent_people += end - entry <= 8
            if entry > start:
                people[count] = post.author
                count += 1
    row.people = count
    first, last = before(history.by_author, posts[latest].author, moment)
    row.latest_author_posts = last - first
    _describe_starter(row, history, opening, moment)
    return count


@inner
def _describe_starter(row: Any, history: HistoryView, opening: int, moment: Moment) -> None:
    posts, starter = history.posts, history.posts[opening].author
    first, _ = before(history.by_author, starter, moment)
    earlier = place_of(history.by_author, starter, posts, opening)
    row.starter_posts = earlier
    row.starter_draw = place_of(history.by_recipient, starter, posts, opening) / (earlier + 1)
    started = size = 0.0
    for entry in range(first + max(earlier - _PAST_POSTS, 0), first + earlier):
        past = history.by_author.entries[entry].row
        if opening_of(history, posts[past].conversation) == past:
            start, end = before(history.by_conversation, posts[past].conversation, moment)
            started, size = started + 1, size + end - start
    row.starter_past_size = size / started if started > 0 else 0.0
