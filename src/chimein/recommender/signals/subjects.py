"""Signals of what a member cares about, from the vectors of the conversations that they have been in."""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Moment, Timeline, just_before, latest_row, row_at, timeline
from chimein.kernels import (
    EMPTY,
    Bytes,
    Doubles,
    Floats,
    Ints,
    Records,
    clear,
    inlined,
    record,
    slot_of,
    step,
)
from chimein.kernels.simd import WIDTH, padded, repeat, store
from chimein.personal import OWN, Workspace, enrich
from chimein.recommender.factors import FACTOR_UNIT
from chimein.recommender.signals.text import FRIENDS_POSTS, OWN_POSTS, TERMS
from chimein.recommender.view import SnapshotView
from chimein.vectors import DIMENSIONS, UNIT, add_bytes, cosine, product, quantised

VISITS, POSTS = 200, 600
"""A profile is of this many of the member's latest conversations, found among this many of their posts."""
DECAY = 0.99
USUAL, USUAL_REACH = 128, 4000
"""A member's interest is measured against this many of the community's answers, from the latest so many."""
SHARPNESS = 8.0
PRIOR = 4.0
"""A profile starts from so many conversations' worth of the community's."""

_SKETCHED_VISITS, _SKETCH = 100, 2**15
_STEPS = 128
_SPREAD = 4  # Brings a mean of cosines to the scale of the other signals.
_KERNEL = np.exp(SHARPNESS * (np.arange(-2 * _STEPS, 2 * _STEPS + 1) + 0.5) / _STEPS)

VISIT = record(conversation=np.int32, post=np.int32, opening=np.int32, slot=np.int32, weight=np.float64)
"""A conversation, its opening's row and slot, and the row of one member's first post there."""
STATE = record(
    visits=np.int64,
    usual=np.int64,
    follows=np.bool_,  # Whether their friends are followees, and not people whom they have talked with.
    weight=np.float64,
    sketch_length=np.float64,
    time=np.float64,  # With `order`, the moment that `usual` is of.
    order=np.int64,
    conversation=np.int64,  # The one that `densities` is of.
)
_OPENING, _POST, _SENTENCE, _OPENING_COSINE, _POST_COSINE = range(5)


class SubjectProfile(NamedTuple):
    """Room for one member at a time."""

    state: Records  # [1]
    visits: Records
    keys: Ints
    places: Ints
    usual: Records
    sketch: Floats  # The terms of their conversations, summed by hash with a sign.
    friends: Floats  # [1, DIMENSIONS]
    starters: Floats  # [1, factors]
    sums: Doubles
    densities: Doubles

    @classmethod
    def empty(cls, factors: int) -> "SubjectProfile":
        state = np.array([(0, 0, False, 0, 0, math.nan, 0, NOBODY)], STATE)
        keys, places = np.empty((2, 512), np.int32)
        rows = padded(1, DIMENSIONS), padded(1, factors), np.empty(5), np.empty(5)
        return cls(
            state,
            np.empty(VISITS, VISIT),
            keys,
            places,
            np.empty(USUAL, VISIT),
            np.empty(_SKETCH, "f4"),
            *rows,
        )


def centre_of(snapshot: SnapshotView, member: int) -> Bytes:
    """[1, DIMENSIONS]: the middle of a member's subjects and their friends'; zeros if none is known."""
    profile = SubjectProfile.empty(snapshot.factors.shape[1])
    model = Workspace.of(OWN_POSTS, FRIENDS_POSTS, TERMS)
    _centre(snapshot, member, model, profile)
    return quantised(profile.friends)


@step
def _centre(snapshot: SnapshotView, member: int, model: Workspace, profile: SubjectProfile) -> None:
    always = just_before(np.inf, 0)
    enrich(snapshot.index, snapshot.documents, snapshot.personal_weights, member, always, model)
    _weigh_friends(snapshot, model, profile)
    _list_visits(snapshot, member, always, profile)
    for i in range(profile.state[0].visits):
        visit = profile.visits[i]
        for row in visit.opening, visit.post:
            add_bytes(profile.friends, 0, visit.weight / UNIT, snapshot.vectors.vectors, row)


@step
def study_subjects(
    snapshot: SnapshotView, member: int, moment: Moment, model: Workspace, profile: SubjectProfile
) -> None:
    """`model` must hold the member's personal model."""
    state = profile.state[0]
    _list_visits(snapshot, member, moment, profile)
    if state.time != moment.time or state.order != moment.order:
        _list_usual(snapshot, moment, profile)
    if state.visits > 0:
        _sketch(snapshot, profile)
    _clear(profile.starters)
    for i in range(state.visits):
        row = _factors_of(snapshot, snapshot.index.posts[profile.visits[i].opening].author)
        if row != NOBODY:
            weight = profile.visits[i].weight / (FACTOR_UNIT * (state.weight + PRIOR))
            add_bytes(profile.starters, 0, weight, snapshot.factors, row)
    _weigh_friends(snapshot, model, profile)


@step
def _list_visits(snapshot: SnapshotView, member: int, moment: Moment, profile: SubjectProfile) -> None:
    """The member's conversations, the one that they last posted in first."""
    own, state = timeline(snapshot.index.by_author, member, moment), profile.state[0]
    clear(profile.keys)
    state.visits, state.weight, weight = 0, 0.0, 1.0
    for back in range(min(own.length, POSTS)):
        row = latest_row(own, back)
        slot = slot_of(profile.keys, snapshot.index.posts[row].conversation)
        if profile.keys[slot] != EMPTY:
            profile.visits[profile.places[slot]].post = row
        elif state.visits == VISITS:
            break
        else:
            profile.keys[slot], profile.places[slot] = snapshot.index.posts[row].conversation, state.visits
            _visit(snapshot, row, weight, profile.visits[state.visits])
            state.visits, state.weight, weight = state.visits + 1, state.weight + weight, weight * DECAY


@step
def _weigh_friends(snapshot: SnapshotView, model: Workspace, profile: SubjectProfile) -> None:
    """Their friends' posts, each by its weight λ in the personal model, and together by their share of it."""
    own, count, everything = model.sizes[OWN], model.sizes[0] + model.sizes[1], 1e-12
    profile.state[0].follows = count > own and model.friends[0].met == math.inf
    _clear(profile.friends)
    for i in range(count):
        everything += model.shares[i]
    for i in range(own, count):
        add_bytes(
            profile.friends, 0, model.shares[i] / (UNIT * everything), snapshot.vectors.vectors, model.rows[i]
        )


@step
def describe_subjects(
    row: Any, evidence: Any, snapshot: SnapshotView, thread: Timeline, profile: SubjectProfile
) -> None:
    opening, vectors, state = row_at(thread, 0), snapshot.vectors, profile.state[0]
    post, sums, usual = snapshot.index.posts[opening], profile.sums, profile.densities
    row.subject_draw = product(snapshot.draw, 0, vectors.vectors, opening) / UNIT
    friends = _SPREAD * product(profile.friends, 0, vectors.vectors, opening) / UNIT
    row.friends_match, row.followees_match = (0.0, friends) if state.follows else (friends, 0.0)
    starter = _factors_of(snapshot, post.author)
    if starter != NOBODY:
        row.starter_match = product(profile.starters, 0, snapshot.factors, starter) / FACTOR_UNIT
    weight, evidence.precedent = _compare(snapshot, opening, profile.visits[: state.visits], sums)
    if weight == 0 or vectors.offsets[opening] == vectors.offsets[opening + 1]:
        return
    if state.conversation != post.conversation:
        count, _ = _compare(snapshot, opening, profile.usual[: state.usual], usual)
        state.conversation = post.conversation
        for kind in range(len(usual)):  # One unrelated post is added, for a community with few others.
            usual[kind] = (usual[kind] + (kind <= _SENTENCE)) / (count + 1)
    row.subject_lift = math.log((sums[_OPENING] / usual[_OPENING] + PRIOR) / (weight + PRIOR))
    row.writing_lift = math.log((sums[_POST] / usual[_POST] + PRIOR) / (weight + PRIOR))
    if snapshot.openings.sentences.shape[1]:
        row.encoder_lift = math.log((sums[_SENTENCE] / usual[_SENTENCE] + PRIOR) / (weight + PRIOR))
    row.subject_match = _SPREAD * sums[_OPENING_COSINE] / (weight + 1)
    row.writing_match = _SPREAD * sums[_POST_COSINE] / (weight + 1)
    row.subject_density = math.log(usual[_OPENING])
    for item in range(vectors.offsets[opening], vectors.offsets[opening + 1]):
        term = vectors.terms[item]
        row.term_match += 10 * _signed(term) * profile.sketch[term.term % _SKETCH] / state.sketch_length


@step
def _compare(snapshot: SnapshotView, opening: int, visits: Records, sums: Doubles) -> tuple[float, int]:
    """Sum the likeness of an opening to others. Returns their weight, and the row of the one most like it."""
    vectors, sentences = snapshot.vectors.vectors, snapshot.openings.sentences
    conversation = snapshot.index.posts[opening].conversation
    slot, weight, nearest, closest = _slot(snapshot, conversation), 0.0, NOBODY, 0.0
    by_opening = by_post = by_sentence = opening_cosines = post_cosines = 0.0
    for i in range(len(visits)):
        visit = visits[i]
        if visit.conversation != conversation:
            first = cosine(vectors, opening, vectors, visit.opening)
            theirs = cosine(vectors, opening, vectors, visit.post)
            weight += visit.weight
            by_opening += visit.weight * _kernel(first)
            by_post += visit.weight * _kernel(theirs)
            opening_cosines += visit.weight * first
            post_cosines += visit.weight * theirs
            if sentences.shape[1] and min(slot, visit.slot) != NOBODY:
                by_sentence += visit.weight * _kernel(cosine(sentences, slot, sentences, visit.slot))
            if first > closest:
                nearest, closest = visit.post, first
    sums[_OPENING], sums[_POST], sums[_SENTENCE] = by_opening, by_post, by_sentence
    sums[_OPENING_COSINE], sums[_POST_COSINE] = opening_cosines, post_cosines
    return weight, nearest


@inlined
def _kernel(likeness: float) -> float:
    return float(_KERNEL[int((min(max(likeness, -1.0), 1.0) + 2) * _STEPS)])


@step
def _list_usual(snapshot: SnapshotView, moment: Moment, profile: SubjectProfile) -> None:
    answers, state = timeline(snapshot.vectors.answers, 0, moment), profile.state[0]
    state.time, state.order, state.conversation = moment.time, moment.order, NOBODY
    state.usual = min(answers.length, USUAL)
    for i in range(state.usual):
        back = i + (min(answers.length, USUAL_REACH) - state.usual) * i * i // USUAL**2
        _visit(snapshot, latest_row(answers, back), 1.0, profile.usual[i])


@inlined
def _visit(snapshot: SnapshotView, row: int, weight: float, visit: Any) -> None:
    visit.conversation, visit.post, visit.weight = snapshot.index.posts[row].conversation, row, weight
    visit.slot = _slot(snapshot, visit.conversation)
    visit.opening = row if visit.slot == NOBODY else snapshot.openings.rows[visit.slot]


@inlined
def _slot(snapshot: SnapshotView, conversation: int) -> int:
    return (
        int(snapshot.openings.slots[conversation]) if conversation < len(snapshot.openings.slots) else NOBODY
    )


@step
def _sketch(snapshot: SnapshotView, profile: SubjectProfile) -> None:
    vectors, sketch, square = snapshot.vectors, profile.sketch, 1e-9
    for at in range(len(sketch)):
        sketch[at] = 0
    for i in range(min(profile.state[0].visits, _SKETCHED_VISITS)):
        visit = profile.visits[i]
        for row in visit.opening, visit.post:
            for item in range(vectors.offsets[row], vectors.offsets[row + 1]):
                at, added = vectors.terms[item].term % _SKETCH, visit.weight * _signed(vectors.terms[item])
                square += added * (2 * sketch[at] + added)
                sketch[at] += added
    profile.state[0].sketch_length = math.sqrt(abs(square))


@inlined
def _signed(term: Any) -> float:
    """Terms that share a place in the sketch cancel out on average."""
    return float(term.weight * (1 - (term.term >> 19 & 2)))


@inlined
def _factors_of(snapshot: SnapshotView, member: int) -> int:
    return int(snapshot.factor_rows[member]) if 0 <= member < len(snapshot.factor_rows) else NOBODY


@inlined
def _clear(one: Floats) -> None:
    for column in range(0, one.shape[1], WIDTH):
        store(one, 0, column, repeat(0))
