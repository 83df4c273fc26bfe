"""Signals of the conversation itself, which are the same for every member."""

from typing import Any

from chimein.ids import NOBODY
from chimein.index import (
    IndexView,
    Moment,
    Timeline,
    just_before,
    latest_row,
    place_of,
    row_at,
    time_at,
    timeline,
)
from chimein.kernels import Ints, step
from chimein.personal import DocumentTermsView
from chimein.recommender.signals.catalogue import NEVER

WINDOW = 48
"""Signals read this many of a conversation's latest posts, so that a huge one costs no more."""

HOUR, DAY = 3600.0, 86400.0
_BLINK = 120.0
_PAST_POSTS = 8


@step
def ago(now: float, time: float) -> float:
    return max(now - time, 0.0)


@step
def idle_for(line: Timeline, back: int, now: float) -> float:
    """The seconds since the `back`-th latest post of a timeline."""
    return ago(now, time_at(line, line.length - back)) if line.length >= back else NEVER


@step
def describe_community(row: Any, everything: Timeline, now: float) -> None:
    row.community_pace, row.community_slow_pace = idle_for(everything, 8, now), idle_for(everything, 100, now)
    row.hour = now % DAY


@step
def describe_conversation(
    row: Any,
    index: IndexView,
    documents: DocumentTermsView,
    everything: Timeline,
    thread: Timeline,
    moment: Moment,
    now: float,
    people: Ints,
) -> int:
    """Also lists the authors of the latest posts in `people`, and returns how many."""
    posts, size = index.posts, thread.length
    opening, latest = row_at(thread, 0), latest_row(thread, 0)
    row["size"], row.age = size, ago(now, posts[opening].time)
    row.idle, row.idle_2 = idle_for(thread, 1, now), idle_for(thread, 2, now)
    row.idle_4, row.idle_8 = idle_for(thread, 4, now), idle_for(thread, 8, now)
    row.first_wait = time_at(thread, 1) - posts[opening].time if size > 1 else NEVER
    row.opening_words, row.latest_words = documents.words[opening], documents.words[latest]

    # Counted in the community's posts, idleness means the same by day and by night.
    row.posts_since_start = everything.length - place_of(everything, opening)
    row.posts_since_last = everything.length - place_of(everything, latest)
    row.posts_since_3 = everything.length - place_of(everything, row_at(thread, max(0, size - 3)))
    row.posts_since_8 = everything.length - place_of(everything, row_at(thread, max(0, size - 8)))

    starter, count = posts[opening].author, 1
    people[0] = starter
    for position in range(max(0, size - WINDOW), size):
        post = posts[row_at(thread, position)]
        wait = ago(now, post.time)
        warmth, joiner = 1 / (wait + _BLINK), True
        for i in range(count if position > 0 and post.author != NOBODY else 0):
            joiner &= people[i] != post.author
        direct = (post.parent == posts[opening].order) | (post.parent == NOBODY)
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
            row.recent_people += size - position <= 8
            if position > 0:
                people[count] = post.author
                count += 1
    row.people = count
    row.latest_author_posts = timeline(index.by_author, posts[latest].author, moment).length
    _describe_starter(row, index, opening, moment)
    return count


@step
def describe_freshness(row: Any, answers: Timeline, thread: Timeline) -> None:
    """A conversation goes stale as members answer elsewhere, so the clock here is the community's answers."""
    row.answers_since_start = answers.length - place_of(answers, row_at(thread, 0))
    row.answers_since_last = answers.length - place_of(answers, latest_row(thread, 0))


@step
def _describe_starter(row: Any, index: IndexView, opening: int, moment: Moment) -> None:
    posts, starter = index.posts, index.posts[opening].author
    opened = just_before(posts[opening].time, posts[opening].order)
    if (opened.time, opened.order) > (moment.time, moment.order):  # A replayed digest looks ahead.
        opened = just_before(moment.time, moment.order)
    earlier = timeline(index.by_author, starter, opened)
    row.starter_posts = earlier.length
    row.starter_draw = timeline(index.by_recipient, starter, opened).length / (earlier.length + 1)
    started = size = 0.0
    for back in range(min(earlier.length, _PAST_POSTS)):
        past = latest_row(earlier, back)
        thread = timeline(index.by_conversation, posts[past].conversation, moment)
        if row_at(thread, 0) == past:
            started, size = started + 1, size + thread.length
    row.starter_past_size = size / started if started > 0 else 0.0
