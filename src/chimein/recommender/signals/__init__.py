"""The one code path from a snapshot to the ranker's signals, for training and for serving alike."""

from typing import NamedTuple

import numpy as np

from chimein.index import just_before, opening_of, timeline
from chimein.kernels import Floats, Ints, Longs, Records, step
from chimein.recommender.signals.catalogue import EVIDENCE, GROUPS, MODES, ROW, SIGNALS
from chimein.recommender.signals.conversation import (
    describe_community,
    describe_conversation,
    describe_freshness,
)
from chimein.recommender.signals.member import MemberContext, describe_member, study_others, study_posts
from chimein.recommender.signals.pair import describe_membership, describe_ties
from chimein.recommender.signals.subjects import SubjectProfile, describe_subjects, study_subjects
from chimein.recommender.signals.text import Interests, describe_topics, describe_words, study_interests
from chimein.recommender.view import SnapshotView

__all__ = ["GROUPS", "MODES", "SIGNALS", "Signals", "describe"]


class Signals(NamedTuple):
    values: Floats  # [pairs, signals]
    rows: Records  # [pairs]: the same memory, by name.
    evidence: Records  # [pairs]


def describe(snapshot: SnapshotView, queries: Records, offsets: Longs, conversations: Ints) -> Signals:
    """The signals of each query's member with each of `conversations[offsets[i]:offsets[i + 1]]`.

    A conversation that starts after the query's moment is described by its opening post alone.
    """
    values = np.zeros((len(conversations), len(SIGNALS)), np.float32)
    signals = Signals(values, values.reshape(-1).view(ROW), np.empty(len(values), EVIDENCE))
    _describe(
        snapshot,
        queries,
        offsets,
        conversations,
        MemberContext.empty(),
        Interests.empty(len(snapshot.topic_share)),
        SubjectProfile.empty(snapshot.factors.shape[1]),
        signals,
    )
    return signals


@step
def _describe(
    snapshot: SnapshotView,
    queries: Records,
    offsets: Longs,
    conversations: Ints,
    context: MemberContext,
    interests: Interests,
    profile: SubjectProfile,
    signals: Signals,
) -> None:
    index, muted = snapshot.index, snapshot.exclusions.muted
    for i in range(len(queries)):
        if offsets[i] == offsets[i + 1]:
            continue
        member = queries[i].member
        now = queries[i].now
        moment = just_before(queries[i].time, queries[i].order)
        shared = signals.rows[offsets[i]]
        everything, written = timeline(index.everything, 0, moment), timeline(index.by_author, member, moment)
        describe_community(shared, everything, now)
        describe_member(shared, index, member, moment, now)
        study_posts(shared, index, member, moment, now, context)
        study_others(index, muted, member, moment, now, context)
        study_interests(snapshot, member, moment, context.joins, interests)
        study_subjects(snapshot, member, moment, interests.model, profile)
        answers = timeline(snapshot.vectors.answers, 0, moment)
        for pair in range(offsets[i] + 1, offsets[i + 1]):
            for signal in range(signals.values.shape[1]):
                signals.values[pair, signal] = signals.values[offsets[i], signal]
        for pair in range(offsets[i], offsets[i + 1]):
            row, evidence, conversation = signals.rows[pair], signals.evidence[pair], conversations[pair]
            thread = timeline(index.by_conversation, conversation, moment)
            if not thread.length:
                opening = index.posts[opening_of(index, conversation)]
                thread = timeline(
                    index.by_conversation, conversation, just_before(opening.time, opening.order + 1)
                )
            describe_freshness(row, answers, thread)
            describe_subjects(row, evidence, snapshot, thread, profile)
            describe_conversation(
                row, index, snapshot.documents, everything, thread, moment, now, context.people
            )
            describe_membership(row, evidence, index, member, written, thread, now, context)
            describe_ties(row, evidence, index, muted, member, thread, context)
            describe_topics(row, signals.values[pair], snapshot, thread, interests)
            describe_words(row, snapshot, member, thread, moment, interests)
