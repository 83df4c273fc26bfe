"""The limits that keep one starter, or one text, from filling a list."""

from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Index, IndexView, just_before, latest_row, opening_of, row_at, time_at, timeline
from chimein.kernels import Ints, Longs, Records, inlined, kernel, record, step
from chimein.personal import DocumentTermsView
from chimein.recommender.duplicates import PASSAGE, SKETCH, draw_sketch, likeness, may_be_copies
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import last_own

ALIKE = 0.7
"""The likeness from which a stranger's opening is a copy, and so is a starter's that nobody has joined."""
ALIKE_FROM_STRANGERS = 0.5
"""The same, if both are from strangers: starters whom nobody has answered."""
SAME, LIVELY = 0.9, 2
"""From this likeness, anybody's are copies, until so many people have joined each conversation."""
POSTS_PER_ANSWER = 8
"""With this many, a starter is seldom answered. A moderator's "Please stop" must not let a flood through."""
FRESH_SECONDS = 7 * 86_400
FOUNDING_SECONDS = 86_400
"""Those who posted on a community's first day are never fresh: there was nobody else."""

_POSTS_READ = 48
_STRANGER = -1
_IN_PAIRS = ("ja", "th", "zh")
"""Languages whose terms are overlapping pairs of characters, so that one word is several."""
_PLACE = record(place=np.int64, conversation=np.int64, starter=np.int64, start=np.int64, terms=np.int64)


class _Rules(NamedTuple):
    member: int
    fresh_after: float
    passage: int


def survivors(snapshot: Snapshot, ranked: Ints, k: int, member: int = NOBODY) -> Longs:
    """The places in `ranked` of the first `k` conversations that are no part of a flood, in order.

    A starter whom nobody has answered keeps their first, and so does a set of near-duplicates. One that
    `member` has posted in always survives. Each of `ranked` must have a post to show.
    """
    index, room = snapshot.index, min(k, len(ranked))
    paired = snapshot.documents.parameters.vocabulary.language.code in _IN_PAIRS
    rules = _Rules(int(member), index.newest - FRESH_SECONDS, 2 * PASSAGE if paired else PASSAGE)
    kept, sketches = np.empty(room, _PLACE), np.empty((room, SKETCH), np.int64)
    ranked = np.ascontiguousarray(ranked, np.int32)
    return kept["place"][: _keep(index.view, snapshot.documents.view, rules, ranked, kept, sketches)]


def answerers(index: Index, members: Ints) -> Ints:
    """Those of `members` who have lately answered another, other than in a ring of fresh accounts."""
    rules = _Rules(NOBODY, index.newest - FRESH_SECONDS, PASSAGE)
    return _answerers(index.view, rules, members)


@kernel
def _answerers(index: IndexView, rules: _Rules, members: Ints) -> Ints:
    kept, count = np.empty_like(members), 0
    for member in members:
        kept[count] = member
        count += _has_answered(index, rules, member)
    return kept[:count]


@step
def _has_answered(index: IndexView, rules: _Rules, member: int) -> bool:
    own = timeline(index.by_author, member, just_before(np.inf, 0))
    for back in range(min(own.length, _POSTS_READ)):
        row = latest_row(own, back)
        post = index.posts[row]
        starter = index.posts[opening_of(index, post.conversation)].author
        if starter != member and (_counts(index, rules, row) or not _is_fresh(index, rules, starter)):
            return True
    return False


@step
def _keep(
    index: IndexView,
    documents: DocumentTermsView,
    rules: _Rules,
    ranked: Ints,
    kept: Records,
    sketches: Longs,
) -> int:
    count = 0
    for place in range(len(ranked)):
        if count == len(kept):
            break
        row, new = opening_of(index, ranked[place]), kept[count]
        new.place, new.conversation, new.starter = place, ranked[place], index.posts[row].author
        new.start, new.terms = documents.offsets[row], documents.offsets[row + 1] - documents.offsets[row]
        draw_sketch(documents.items[new.start : new.start + new.terms], sketches, count)
        if not (
            _has_had_a_place(index, rules, kept, count)
            or _is_a_copy(index, documents, rules, kept, sketches, count)
        ) or _has_joined(index, rules.member, new.conversation):
            count += 1
    return count


@inlined
def _has_had_a_place(index: IndexView, rules: _Rules, kept: Records, count: int) -> bool:
    """Whether the starter of `kept[count]` started one before it, and is never or seldom answered."""
    new, always = kept[count], just_before(np.inf, 0)
    for i in range(count if new.starter != NOBODY else 0):
        if kept[i].starter == new.starter:
            people = _people(index, rules, new.starter, new.conversation)
            answers = timeline(index.by_recipient, new.starter, always).length
            seldom = POSTS_PER_ANSWER * answers <= timeline(index.by_author, new.starter, always).length
            return people == _STRANGER or (people == 0 and seldom)
    return False


@inlined
def _is_a_copy(
    index: IndexView, documents: DocumentTermsView, rules: _Rules, kept: Records, sketches: Longs, count: int
) -> bool:
    """Whether `kept[count]` repeats one before it."""
    new, items = kept[count], documents.items
    for i in range(count):
        old = kept[i]
        # Two people may well open with the same one word.
        if min(old.terms, new.terms) < (1 if old.starter == new.starter != NOBODY else 2):
            continue
        if not may_be_copies(sketches, i, count, old.terms + new.terms, ALIKE_FROM_STRANGERS):
            continue
        alike = likeness(
            items[old.start : old.start + old.terms], items[new.start : new.start + new.terms], rules.passage
        )
        if alike < ALIKE_FROM_STRANGERS:
            continue
        first = _people(index, rules, old.starter, old.conversation)
        second = _people(index, rules, new.starter, new.conversation)
        fewest = min(first, second)
        if (
            first == second == _STRANGER
            or (alike >= SAME and fewest < LIVELY)
            or (alike >= ALIKE and (fewest == _STRANGER or (fewest == 0 and old.starter == new.starter)))
        ):
            return True
    return False


@step
def _people(index: IndexView, rules: _Rules, starter: int, conversation: int) -> int:
    """How many have joined, up to `LIVELY`; or `_STRANGER`, if nobody has answered the starter anywhere."""
    always, answered = just_before(np.inf, 0), False
    replies = timeline(index.by_recipient, starter, always)
    for i in range(min(replies.length, _POSTS_READ)):
        if _counts(index, rules, row_at(replies, i)) or _counts(index, rules, latest_row(replies, i)):
            answered = True
            break
    thread = timeline(index.by_conversation, conversation, always)
    found, other, visitor = 0, NOBODY, NOBODY
    for back in range(min(thread.length - 1, _POSTS_READ)):
        row = latest_row(thread, back)
        author = index.posts[row].author
        if not index.posts[row].bot and (author == NOBODY or author != starter):
            found += int(author == NOBODY or author != other)
            other, answered = author, answered or _counts(index, rules, row)
            # News draws fresh accounts too. Unlike a ring's, they come for the one conversation.
            if not answered and author != visitor and _came_only_for(index, author, conversation):
                answered, visitor = visitor != NOBODY, author
    return min(found, LIVELY) if answered else _STRANGER


@step
def _came_only_for(index: IndexView, member: int, conversation: int) -> bool:
    own = timeline(index.by_author, member, just_before(np.inf, 0))
    for back in range(min(own.length, _POSTS_READ)):
        if index.posts[latest_row(own, back)].conversation != conversation:
            return False
    return True


@step
def _counts(index: IndexView, rules: _Rules, row: int) -> bool:
    """Whether a reply counts as an answer. Fresh accounts cannot vouch for one another."""
    post = index.posts[row]
    if post.bot or not _is_fresh(index, rules, post.author):
        return not post.bot
    replies = timeline(index.by_recipient, post.author, just_before(np.inf, 0))
    for back in range(min(replies.length, _POSTS_READ)):
        reply = index.posts[latest_row(replies, back)]
        if not reply.bot and not _is_fresh(index, rules, reply.author):
            return True
    return False


@step
def _is_fresh(index: IndexView, rules: _Rules, member: int) -> bool:
    own = timeline(index.by_author, member, just_before(np.inf, 0))
    if not own.length or time_at(own, 0) <= rules.fresh_after:
        return False
    return (
        time_at(own, 0) > time_at(timeline(index.everything, 0, just_before(np.inf, 0)), 0) + FOUNDING_SECONDS
    )


@step
def _has_joined(index: IndexView, member: int, conversation: int) -> bool:
    always = just_before(np.inf, 0)
    own = timeline(index.by_author, member, always)
    thread = timeline(index.by_conversation, conversation, always)
    return last_own(own, thread) != NOBODY
