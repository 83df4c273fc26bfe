"""Signals from the two models, and from the words of the conversations that a member has joined."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Moment, Timeline, latest_row, row_at, timeline
from chimein.kernels import EMPTY, Doubles, Floats, Ints, claim, clear, look_up, record, slot_of, step
from chimein.personal import FRIENDS, OWN, DocumentTermsView, Workspace, enrich
from chimein.recommender.post_topics import FULL
from chimein.recommender.signals.catalogue import FIRST_MODE, MODES
from chimein.recommender.signals.member import POSTS, HashTable
from chimein.recommender.view import SnapshotView

TERMS = 48
"""The distinct terms of a post that are matched, from its start."""
OWN_POSTS, FRIENDS_POSTS = 24, 12
RECENT = 4
_KEYWORD_DEPTH = 48

TERM = record(weight=np.float32)


class Interests(NamedTuple):
    """Room for one member at a time."""

    topics: Doubles  # [2, K]: of their own posts, and of the openings that they answered, over the usual.
    modes: Doubles  # [D]: of the posts that they answered.
    joined_terms: HashTable
    model: Workspace
    community_share: Doubles  # [1]

    @classmethod
    def empty(cls, topics: int) -> "Interests":
        model = Workspace.of(own=OWN_POSTS, friends=FRIENDS_POSTS, terms=TERMS)
        return cls(np.empty((2, topics)), np.empty(MODES), HashTable.of(1024, TERM), model, np.empty(1))


@step
def study_interests(
    snapshot: SnapshotView, member: int, moment: Moment, joins: Ints, interests: Interests
) -> None:
    index, documents, labels, terms = (
        snapshot.index,
        snapshot.documents,
        snapshot.topics,
        interests.joined_terms,
    )
    interests.community_share[0] = enrich(
        index, documents, snapshot.personal_weights, member, moment, interests.model
    )
    # Each mixture starts from one post's worth of the community's.
    for topic in range(len(snapshot.topic_share)):
        interests.topics[0, topic] = interests.topics[1, topic] = FULL * snapshot.topic_share[topic]
    for mode in range(MODES):
        interests.modes[mode] = 0.0
    written = timeline(index.by_author, member, moment)
    own = min(written.length, POSTS)
    for position in range(written.length - own, written.length):
        row = row_at(written, position)
        for topic in range(len(snapshot.topic_share)):
            interests.topics[0, topic] += labels.topics[row, topic]
        for mode in range(MODES):
            interests.modes[mode] += labels.modes[row, mode] / (FULL * own)
    clear(terms.keys)
    joined = 0
    while joins[joined] != NOBODY:
        row = joins[joined]
        for topic in range(len(snapshot.topic_share)):
            interests.topics[1, topic] += labels.topics[row, topic]
        length = _length(documents, row)
        for item in range(
            documents.offsets[row], min(documents.offsets[row + 1], documents.offsets[row] + TERMS)
        ):
            slot = claim(terms.keys, terms.values, documents.items[item].term)
            terms.values[slot].weight += _weight(documents, item) / (length * math.sqrt(1 + joined))
        joined += 1
    for topic in range(len(snapshot.topic_share)):
        interests.topics[0, topic] /= FULL * (own + 1) * snapshot.topic_share[topic]
        interests.topics[1, topic] /= FULL * (joined + 1) * snapshot.topic_share[topic]


@step
def describe_topics(
    row: Any, values: Floats, snapshot: SnapshotView, thread: Timeline, interests: Interests
) -> None:
    """`values` is `row` as an array."""
    labels, recent = snapshot.topics, min(thread.length - 1, RECENT)
    opening, latest = row_at(thread, 0), latest_row(thread, 0)
    own = joined = 0.0
    for back in range(recent + 1):
        post, weight = (opening, 2.0) if back == recent else (latest_row(thread, back), 1.0)
        for topic in range(len(snapshot.topic_share)):
            own += weight * labels.topics[post, topic] * interests.topics[0, topic]
            joined += weight * labels.topics[post, topic] * interests.topics[1, topic]
    if row.member_posts > 0:
        total = FULL * (2 + recent)
        row.topic_match, row.joined_topic_match = (
            math.log(own / total + 0.01),
            math.log(joined / total + 0.01),
        )
    for mode in range(MODES):
        values[FIRST_MODE + mode] = labels.modes[latest, mode]
        share = labels.modes[opening, mode] / 2 + labels.modes[latest, mode] / 2
        row.discourse_match += interests.modes[mode] * share / FULL


@step
def describe_words(
    row: Any, snapshot: SnapshotView, member: int, thread: Timeline, moment: Moment, interests: Interests
) -> None:
    documents, posts = snapshot.documents, snapshot.index.posts
    opening, terms = row_at(thread, 0), interests.joined_terms
    if interests.community_share[0] < 1:
        row.opening_lift, row.own_lift = _lift(documents, opening, interests)
        recent = 0
        for position in range(max(1, thread.length - RECENT), thread.length):
            reply = row_at(thread, position)
            if posts[reply].author != member:
                row.recent_lift += _lift(documents, reply, interests)[0]
                recent += 1
        row.recent_lift /= max(recent, 1)
    if row.join_share > 0:
        for item in range(
            documents.offsets[opening],
            min(documents.offsets[opening + 1], documents.offsets[opening] + TERMS),
        ):
            slot = look_up(terms.keys, documents.items[item].term)
            if slot < len(terms.keys):
                row.joined_word_match += terms.values[slot].weight * _weight(documents, item)
        if row.joined_word_match > 0:
            row.joined_word_match /= _length(documents, opening)

    if row.member_posts == 0:
        return
    for keyword in snapshot.topics.keywords[opening]:
        uses = timeline(snapshot.topics.by_keyword, keyword, moment)
        read = min(uses.length, _KEYWORD_DEPTH)
        for back in range(read):
            post = posts[latest_row(uses, back)]
            if post.author == member and post.conversation != posts[opening].conversation:
                row.keyword_posts += 1 / (read + 4)


@step
def _lift(documents: DocumentTermsView, post: int, interests: Interests) -> tuple[float, float]:
    """Per word, how much likelier the post is under the member's enriched model, and under their own words.

    Both are logarithms of a ratio to the community's model, shifted so that no shared word gives 0.
    """
    model, enriched, own, read = interests.model, 0.0, 0.0, 1e-9
    for item in range(
        documents.offsets[post], min(documents.offsets[post + 1], documents.offsets[post] + TERMS)
    ):
        term, share = documents.items[item].term, documents.items[item].share
        slot = slot_of(model.keys, term)
        read += share
        if model.keys[slot] != EMPTY:
            usual = interests.community_share[0] * documents.probability[term]
            enriched += share * math.log1p((model.mass[slot, OWN] + model.mass[slot, FRIENDS]) / usual)
            own += share * math.log1p(model.mass[slot, OWN] / usual)
    return enriched / read, own / read


@step
def _weight(documents: DocumentTermsView, item: int) -> float:
    return -math.sqrt(documents.items[item].share) * math.log(
        20 * min(documents.probability[documents.items[item].term], 0.04)
    )


@step
def _length(documents: DocumentTermsView, post: int) -> float:
    square = 1e-12
    for item in range(
        documents.offsets[post], min(documents.offsets[post + 1], documents.offsets[post] + TERMS)
    ):
        square += _weight(documents, item) ** 2
    return math.sqrt(square)
