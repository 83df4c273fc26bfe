"""A fast form of a member's model as of any moment, which uses few posts and only local features."""

import math
from typing import NamedTuple

import numpy as np

from chimein.index import IndexView, Moment, timeline
from chimein.kernels import EMPTY, Doubles, Ints, Records, inlined, slot_of, step
from chimein.personal.document_terms import DocumentTermsView
from chimein.personal.mixing import FRIENDS, OWN, apportion, field_of
from chimein.personal.parameters import LIVE_FEATURES
from chimein.personal.relevant import FRIEND, find_friends, friends_posts, own_posts, shares_conversation

_BASE = 2  # The column of `mass` that holds P[u] while similarities are taken.
_HOUR = 3600.0


class Workspace(NamedTuple):
    """The buffers that `enrich` works in and leaves its result in. A thread reuses one for every member.

    After `enrich`, with `slot = slot_of(keys, term)`: if `keys[slot] == term`, then `mass[slot, OWN]` and
    `mass[slot, FRIENDS]` are the term's mass from the member's and from their friends' posts.
    """

    keys: Ints
    mass: Doubles
    rows: Ints  # The posts drawn on: `sizes[OWN]` of the member's, then `sizes[FRIENDS]` of friends'.
    sizes: Ints
    shares: Doubles  # λ of each of `rows`.
    features: Doubles
    friends: Records
    terms: int

    @classmethod
    def of(cls, own: int = 24, friends: int = 24, terms: int = 48) -> "Workspace":
        """Room for `own` and `friends` posts, of which the first `terms` distinct terms are read."""
        posts = own + friends
        slots = 1 << (posts * terms * 3 // 2).bit_length()
        return cls(
            np.full(slots, EMPTY, np.int32),
            np.zeros((slots, 3)),
            np.zeros(posts, np.int32),
            np.zeros(2, np.int32),
            np.zeros(posts),
            np.zeros((posts, LIVE_FEATURES)),
            np.zeros(friends, FRIEND),
            terms,
        )


@step
def enrich(
    index: IndexView,
    documents: DocumentTermsView,
    weights: Doubles,
    member: int,
    moment: Moment,
    work: Workspace,
) -> float:
    """Write the member's model (equation 2) into `work`, and return the share left to the community's.

    P'[u](term) is its two masses plus that share of `documents.probability[term]`. Any `member` is valid.
    """
    gather(index, member, moment, work)
    describe(index, documents, moment, work)
    own = work.sizes[OWN]
    count = own + work.sizes[FRIENDS]
    for i in range(count):
        field = field_of(weights, int(i >= own), work.features, i)
        work.shares[i] = 1 / (1 + math.exp(-field)) if documents.words[work.rows[i]] > 0 else 0.0
    left = apportion(weights, work.shares[:count], own)
    for i in range(count):
        _pour(documents, work.rows[i], work.shares[i], int(i >= own), work)
    return left


@step
def gather(index: IndexView, member: int, moment: Moment, work: Workspace) -> None:
    """Choose the member's and their friends' posts, and put them in `work.rows` and `work.sizes`."""
    room = len(work.friends)
    own = own_posts(index, member, moment, work.rows[: len(work.rows) - room])
    friends = find_friends(index, member, work.rows[:own], moment, work.friends)
    work.sizes[OWN] = own
    work.sizes[FRIENDS] = friends_posts(index, work.friends[:friends], moment, work.rows[own : own + room])


@step
def describe(index: IndexView, documents: DocumentTermsView, moment: Moment, work: Workspace) -> None:
    """Compute `work.features` for the chosen posts. This clears the last member's terms from `work`."""
    own, count = work.rows[: work.sizes[OWN]], work.sizes[OWN] + work.sizes[FRIENDS]
    for slot in range(len(work.keys)):
        work.keys[slot] = EMPTY
    square = 0.0
    for i in range(len(own)):
        square += _pour(documents, own[i], 1.0, _BASE, work)
    # Ages run from the newest post drawn on, so that a model changes only when its posts do.
    newest = -math.inf
    for i in range(count):
        newest = max(newest, index.posts[work.rows[i]].time)
    for i in range(count):
        row, theirs = work.rows[i], i >= len(own)
        work.features[i, 0] = math.log(max(documents.words[row], 1))
        work.features[i, 1] = math.log1p((newest - index.posts[row].time) / _HOUR)
        work.features[i, 2] = math.log(timeline(index.by_author, index.posts[row].author, moment).length)
        work.features[i, 3] = _cosine(documents, row, square, work) if theirs else 0.0
        work.features[i, 4] = theirs and shares_conversation(index.posts, row, own)


@inlined
def _pour(documents: DocumentTermsView, row: int, share: float, column: int, work: Workspace) -> float:
    """Add `share` of the post's model to a column of the table. Returns the rise in its sum of squares."""
    start = documents.offsets[row]
    end = min(documents.offsets[row + 1], start + work.terms)
    read = rise = 0.0
    for i in range(start, end):
        read += documents.items[i].share
    for i in range(start, end):
        term, added = documents.items[i].term, documents.items[i].share * (share / read)
        slot = slot_of(work.keys, term)
        if work.keys[slot] == EMPTY:
            work.keys[slot] = term
            work.mass[slot, OWN] = work.mass[slot, FRIENDS] = work.mass[slot, _BASE] = 0.0
        rise += added * (2 * work.mass[slot, column] + added)
        work.mass[slot, column] += added
    return rise


@inlined
def _cosine(documents: DocumentTermsView, row: int, base_square: float, work: Workspace) -> float:
    product = square = 0.0
    for i in range(
        documents.offsets[row], min(documents.offsets[row + 1], documents.offsets[row] + work.terms)
    ):
        share, slot = documents.items[i].share, slot_of(work.keys, documents.items[i].term)
        square += share * share
        if work.keys[slot] != EMPTY:
            product += share * work.mass[slot, _BASE]
    return product / math.sqrt(square * base_square) if product > 0 else 0.0
