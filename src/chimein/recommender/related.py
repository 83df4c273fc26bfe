"""The signals by which conversations are related to a text, and the fixed rule that weighs them."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import (
    IndexView,
    LinksView,
    Timeline,
    earlier,
    just_before,
    latest_row,
    place_of,
    row_at,
    timeline,
)
from chimein.kernels import EMPTY, Doubles, Flags, Ints, Longs, Records, kernel, record, slot_of, step
from chimein.recommender.openings import OpeningsView, Point
from chimein.recommender.post_vectors import PostVectorsView
from chimein.vectors import cosine, places_of

TEXT_RULE = {
    "opening_vector": 1.5,
    "encoder": 3.0,
    "opening_terms": 2.0,
    "title_terms": 1.0,
    "best_post": 1.0,
    "coverage": 2.0,
    "title_coverage": 1.0,
}
"""For a first order of the candidates, by which their links are weighed."""

# From `benchmarks/rules.py`: each signal's weight without a pretrained encoder, and with one.
WEIGHTS = {
    "opening_vector": (1.16, 0.61),
    "encoder": (0.0, 4.11),
    "opening_terms": (0.0, 0.0),
    "title_terms": (2.43, 1.24),
    "best_post": (0.62, 0.55),
    "coverage": (5.1, 5.29),
    "title_coverage": (1.44, 1.58),
    "text_rank": (-0.5, -0.35),
    "votes": (1.14, 1.29),
    "recent_links": (2.29, 2.08),
    "idle": (-0.42, -0.43),
    "regulars": (0.12, 0.1),
    "regular_starter": (0.18, 0.23),
    "solved": (0.3, 0.3),  # By judgement: the forums with links do not say which posts were accepted.
}
BIASES = -4.7, -6.4

SIGNALS = tuple(WEIGHTS)
ROW = record(**dict.fromkeys(SIGNALS, np.float64))

POSTS = 24
"""A conversation is read by its first posts."""
TITLE_TERMS = 5
NEIGHBOURS = 60
"""The conversations most like the text, whose links count as votes."""
_LINKS, _RECENT_POSTS, _USUAL_POSTS = 64, 2000, 7


class Question(NamedTuple):
    terms: Records
    point: Point
    conversation: int
    """The one that it opened, or `NOBODY` for a draft."""


@kernel
def describe_text(
    index: IndexView,
    vectors: PostVectorsView,
    openings: OpeningsView,
    question: Question,
    conversations: Ints,
    rows: Records,
) -> None:
    terms, (keys, places) = question.terms, places_of(question.terms)
    title, uses = 1e-9, np.empty(len(terms))
    for i in range(min(len(terms), TITLE_TERMS)):
        title += terms[i].weight ** 2
    for i in range(len(conversations)):
        row, thread = rows[i], timeline(index.by_conversation, conversations[i], just_before(np.inf, 0))
        uses[:], read = 0, min(thread.length, POSTS)
        for position in range(read):
            post, shared = row_at(thread, position), 0.0
            start, square = vectors.offsets[post], 1e-9
            for item in range(start, vectors.offsets[post + 1]):
                term = vectors.terms[item]
                slot = slot_of(keys, term.term)
                if keys[slot] != EMPTY:
                    uses[places[slot]] += 1
                    shared += term.weight * terms[places[slot]].weight
                if position == 0 and item < start + TITLE_TERMS:
                    square += term.weight**2
                    row.title_terms = shared / math.sqrt(square)
            if position == 0:
                row.opening_vector = cosine(vectors.vectors, post, question.point.vector, 0)
                row.opening_terms = shared
            row.best_post = max(row.best_post, shared)
        for place in range(len(terms)):  # BM25's saturation, with posts for words.
            held = uses[place] / (uses[place] + 1.2 * (0.25 + 0.75 * read / _USUAL_POSTS))
            row.coverage += held * terms[place].weight ** 2
            row.title_coverage += held * terms[place].weight ** 2 / title * (place < TITLE_TERMS)
        if conversations[i] < len(openings.slots) and openings.slots[conversations[i]] != NOBODY:
            row.encoder = cosine(
                openings.sentences, openings.slots[conversations[i]], question.point.sentence, 0
            )


@kernel
def linked_from(index: IndexView, links: LinksView, conversations: Ints) -> Ints:
    """Where the posts of these conversations link to, with repeats."""
    found, count = np.empty(_LINKS * len(conversations), np.int32), 0
    for conversation in conversations:
        thread, full = timeline(index.by_conversation, conversation, just_before(np.inf, 0)), count + _LINKS
        for position in range(min(thread.length, 4 * POSTS)):
            row = row_at(thread, position)
            for link in range(
                links.link_offsets[row],
                min(links.link_offsets[row + 1], links.link_offsets[row] + full - count),
            ):
                found[count] = links.links[link]
                count += 1
    return found[:count]


@kernel
def describe_standing(
    index: IndexView, links: LinksView, neighbours: Ints, conversations: Ints, rows: Records
) -> None:
    """How the community regards each conversation. `neighbours` are those most like the text, in order."""
    always = just_before(np.inf, 0)
    everything = timeline(index.everything, 0, always)
    lately = index.posts[row_at(everything, max(everything.length - _RECENT_POSTS // 2, 0))]
    span = max(_RECENT_POSTS, everything.length / 15)
    for i in range(len(conversations)):
        row, thread = rows[i], timeline(index.by_conversation, conversations[i], always)
        row.idle = math.log1p((everything.length - place_of(everything, latest_row(thread, 0))) / 30)
        row.solved = timeline(links.by_solution, conversations[i], always).length > 0
        _describe_people(row, index, thread, lately)
        incoming, last = timeline(links.by_link, conversations[i], always), NOBODY
        for back in range(min(incoming.length, _LINKS)):
            post = latest_row(incoming, back)
            if index.posts[post].conversation != last:
                last = index.posts[post].conversation
                row.recent_links += math.exp((place_of(everything, post) - everything.length) / span)
                for rank in range(len(neighbours)):
                    row.votes += 20 / (10 + rank) * (neighbours[rank] == last)
        row.votes, row.recent_links = math.log1p(row.votes), math.log1p(row.recent_links)


@step
def _describe_people(row: Any, index: IndexView, thread: Timeline, lately: Any) -> None:
    """A conversation is worth more if those who wrote it are still around."""
    for position in range(min(thread.length, POSTS // 2)):
        author, new = index.posts[row_at(thread, position)].author, True
        for before in range(position):
            new &= index.posts[row_at(thread, before)].author != author
        if new:
            own = timeline(index.by_author, author, just_before(np.inf, 0))
            row.regulars += own.length - earlier(own, just_before(lately.time, lately.order)).length
        if position == 0:
            row.regular_starter = math.log1p(row.regulars)
    row.regulars = math.log1p(row.regulars)


def describe_order(rows: Records, order: Longs) -> None:
    """From the order by text. A much linked conversation gains only where its text or votes bear it out."""
    by_text = weighed(rows, TEXT_RULE)
    rows["text_rank"][order] = np.log1p(np.arange(len(rows)) / 3)
    support = np.maximum(by_text / (0.6 * by_text.max(initial=1e-9)), rows["votes"] / 0.7)
    rows["recent_links"] *= np.clip(support, 0, 1)


def has_something_in_common(rows: Records) -> Flags:
    return np.asarray(
        (rows["coverage"] > 0)
        | (np.maximum(rows["opening_vector"], rows["encoder"]) > 0.4)
        | (rows["votes"] > 1)
    )


def log_odds(rows: Records, *, pretrained: bool) -> Doubles:
    """Of a reply to the text linking to each conversation."""
    return weighed(rows, {name: both[pretrained] for name, both in WEIGHTS.items()}) + BIASES[pretrained]


def weighed(rows: Records, rule: dict[str, float]) -> Doubles:
    weights = np.array([rule.get(name, 0.0) for name in SIGNALS])
    # Rounded, so that equal conversations tie on any processor.
    return np.asarray((rows.view(np.float64).reshape(-1, len(SIGNALS)) * weights).sum(axis=1).round(9))
