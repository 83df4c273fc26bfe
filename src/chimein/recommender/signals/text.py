"""Signals from the two models, and from the words of the conversations that a member has joined."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.history import Moment, before
from chimein.ids import NOBODY
from chimein.kernels import EMPTY, Doubles, Floats, Ints, claim, clear, inner, look_up, slot_of
from chimein.personal import FRIENDS, OWN, DocumentTermsView, Workspace, enrich
from chimein.recommender.indexes import FULL
from chimein.recommender.scene import Scene
from chimein.recommender.signals.catalogue import FIRST_MODE, MODES
from chimein.recommender.signals.member import POSTS, Table

TERMS = 48
"""The distinct terms of a post that are matched, from its start."""
OWN_POSTS, FRIENDS_POSTS = 24, 12
RECENT = 4
_KEYWORD_DEPTH = 48

TERM = np.dtype([("weight", np.float32)])


class Taste(NamedTuple):
    """Room for one member at a time."""

    topics: Doubles  # [2, K]: of their own posts, and of the openings that they answered, over the usual.
    modes: Doubles  # [D]: of the posts that they answered.
    joined_terms: Table
    model: Workspace
    community_share: Doubles  # [1]

    @classmethod
    def empty(cls, topics: int) -> "Taste":
        model = Workspace.of(own=OWN_POSTS, friends=FRIENDS_POSTS, terms=TERMS)
        return cls(np.empty((2, topics)), np.empty(MODES), Table.of(1024, TERM), model, np.empty(1))


@inner
def study_taste(scene: Scene, member: int, moment: Moment, joins: Ints, taste: Taste) -> None:
    history, documents, themes, terms = scene.history, scene.documents, scene.themes, taste.joined_terms
    taste.community_share[0] = enrich(history, documents, scene.personal_weights, member, moment, taste.model)
    # Each mixture starts from one post's worth of the community's.
    for topic in range(len(scene.topic_share)):
        taste.topics[0, topic] = taste.topics[1, topic] = FULL * scene.topic_share[topic]
    for mode in range(MODES):
        taste.modes[mode] = 0.0
    start, end = before(history.by_author, member, moment)
    own = min(end - start, POSTS)
    for entry in range(end - own, end):
        row = history.by_author.entries[entry].row
        for topic in range(len(scene.topic_share)):
            taste.topics[0, topic] += themes.topics[row, topic]
        for mode in range(MODES):
            taste.modes[mode] += themes.modes[row, mode] / (FULL * own)
    clear(terms.keys)
    joined = 0
    while joins[joined] != NOBODY:
        row = joins[joined]
        for topic in range(len(scene.topic_share)):
            taste.topics[1, topic] += themes.topics[row, topic]
        length = _length(documents, row)
        for item in range(
            documents.spans[row, 0], min(documents.spans[row, 1], documents.spans[row, 0] + TERMS)
        ):
            slot = claim(terms.keys, terms.values, documents.items[item].term)
            terms.values[slot].weight += _weight(documents, item) / (length * math.sqrt(1 + joined))
        joined += 1
    for topic in range(len(scene.topic_share)):
        taste.topics[0, topic] /= FULL * (own + 1) * scene.topic_share[topic]
        taste.topics[1, topic] /= FULL * (joined + 1) * scene.topic_share[topic]


@inner
def describe_themes(row: Any, values: Floats, scene: Scene, start: int, end: int, taste: Taste) -> None:
    """`values` is `row` as an array; the conversation's posts are entries `start` to `end`."""
    themes, entries = scene.themes, scene.history.by_conversation.entries
    opening, latest, first = entries[start].row, entries[end - 1].row, max(start + 1, end - RECENT)
    own = joined = 0.0
    for topic in range(len(scene.topic_share)):
        mass = 2.0 * themes.topics[opening, topic]
        for entry in range(first, end):
            mass += themes.topics[entries[entry].row, topic]
        own += mass * taste.topics[0, topic]
        joined += mass * taste.topics[1, topic]
    if row.member_posts > 0:
        total = FULL * (2 + end - first)
        row.topic_match, row.joined_topic_match = (
            math.log(own / total + 0.01),
            math.log(joined / total + 0.01),
        )
    for mode in range(MODES):
        values[FIRST_MODE + mode] = themes.modes[latest, mode]
        share = themes.modes[opening, mode] / 2 + themes.modes[latest, mode] / 2
        row.discourse_match += taste.modes[mode] * share / FULL


@inner
def describe_words(
    row: Any, scene: Scene, member: int, start: int, end: int, moment: Moment, taste: Taste
) -> None:
    documents, posts, entries = scene.documents, scene.history.posts, scene.history.by_conversation.entries
    opening, terms = entries[start].row, taste.joined_terms
    if taste.community_share[0] < 1:
        row.opening_lift, row.own_lift = _lift(documents, opening, taste)
        recent = 0
        for entry in range(max(start + 1, end - RECENT), end):
            if posts[entries[entry].row].author != member:
                row.recent_lift += _lift(documents, entries[entry].row, taste)[0]
                recent += 1
        row.recent_lift /= max(recent, 1)
    if row.join_share > 0:
        for item in range(
            documents.spans[opening, 0], min(documents.spans[opening, 1], documents.spans[opening, 0] + TERMS)
        ):
            slot = look_up(terms.keys, documents.items[item].term)
            if slot < len(terms.keys):
                row.joined_word_match += terms.values[slot].weight * _weight(documents, item)
        if row.joined_word_match > 0:
            row.joined_word_match /= _length(documents, opening)

    if row.member_posts == 0:
        return
    by_keyword = scene.themes.by_keyword
    for keyword in scene.themes.keywords[opening]:
        first, last = before(by_keyword, keyword, moment)
        first = max(first, last - _KEYWORD_DEPTH)
        for entry in range(first, last):
            post = posts[by_keyword.entries[entry].row]
            if post.author == member and post.conversation != posts[opening].conversation:
                row.keyword_posts += 1 / (last - first + 4)


@inner
def _lift(documents: DocumentTermsView, post: int, taste: Taste) -> tuple[float, float]:
    """Per word, how much likelier the post is under the member's enriched model, and under their own words.

    Both are logarithms of a ratio to the community's model, shifted so that no shared word gives 0.
    """
    model, enriched, own, read = taste.model, 0.0, 0.0, 1e-9
    for item in range(
        documents.spans[post, 0], min(documents.spans[post, 1], documents.spans[post, 0] + TERMS)
    ):
        term, share = documents.items[item].term, documents.items[item].share
        slot = slot_of(model.keys, term)
        read += share
        if model.keys[slot] != EMPTY:
            usual = taste.community_share[0] * documents.probability[term]
            enriched += share * math.log1p((model.mass[slot, OWN] + model.mass[slot, FRIENDS]) / usual)
            own += share * math.log1p(model.mass[slot, OWN] / usual)
    return enriched / read, own / read


@inner
def _weight(documents: DocumentTermsView, item: int) -> float:
    return -math.sqrt(documents.items[item].share) * math.log(
        20 * min(documents.probability[documents.items[item].term], 0.04)
    )


@inner
def _length(documents: DocumentTermsView, post: int) -> float:
    square = 1e-12
    for item in range(
        documents.spans[post, 0], min(documents.spans[post, 1], documents.spans[post, 0] + TERMS)
    ):
        square += _weight(documents, item) ** 2
    return math.sqrt(square)
