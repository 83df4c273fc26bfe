"""The one code path from a history to the ranker's signals, for training and for serving alike."""

from typing import NamedTuple

import numpy as np

from chimein.history import before, just_before
from chimein.kernels import Floats, Ints, Longs, Records, step
from chimein.recommender.scene import Scene
from chimein.recommender.signals.catalogue import EVIDENCE, GROUPS, MODES, ROW, SIGNALS
from chimein.recommender.signals.conversation import describe_community, describe_conversation
from chimein.recommender.signals.member import Circle, describe_member, study_others, study_posts
from chimein.recommender.signals.pair import describe_membership, describe_ties
from chimein.recommender.signals.text import Taste, describe_themes, describe_words, study_taste

__all__ = ["GROUPS", "MODES", "SIGNALS", "Signals", "describe"]


class Signals(NamedTuple):
    values: Floats  # [pairs, signals]
    rows: Records  # [pairs]: the same memory, by name.
    evidence: Records  # [pairs]


def describe(scene: Scene, questions: Records, offsets: Longs, conversations: Ints) -> Signals:
    """The signals of each question's member with each of `conversations[offsets[i]:offsets[i + 1]]`."""
    values = np.zeros((len(conversations), len(SIGNALS)), np.float32)
    signals = Signals(values, values.reshape(-1).view(ROW), np.empty(len(values), EVIDENCE))
    _describe(
        scene, questions, offsets, conversations, Circle.empty(), Taste.empty(len(scene.topic_share)), signals
    )
    return signals


@step
def _describe(
    scene: Scene,
    questions: Records,
    offsets: Longs,
    conversations: Ints,
    circle: Circle,
    taste: Taste,
    signals: Signals,
) -> None:
    history, muted = scene.history, scene.bars.muted
    for i in range(len(questions)):
        if offsets[i] == offsets[i + 1]:
            continue
        member, now, moment = (
            questions[i].member,
            questions[i].now,
            just_before(questions[i].time, questions[i].post),
        )
        shared = signals.rows[offsets[i]]
        describe_community(shared, history, moment, now)
        describe_member(shared, history, member, moment, now)
        study_posts(shared, history, member, moment, now, circle)
        study_others(history, muted, member, moment, now, circle)
        study_taste(scene, member, moment, circle.joins, taste)
        for pair in range(offsets[i] + 1, offsets[i + 1]):
            for signal in range(signals.values.shape[1]):
                signals.values[pair, signal] = signals.values[offsets[i], signal]
        for pair in range(offsets[i], offsets[i + 1]):
            row, evidence, conversation = signals.rows[pair], signals.evidence[pair], conversations[pair]
            start, end = before(history.by_conversation, conversation, moment)
            describe_conversation(row, history, scene.documents, conversation, moment, now, circle.people)
            describe_membership(row, evidence, history, member, conversation, moment, now, circle)
            describe_ties(row, evidence, history, muted, member, conversation, moment, circle)
            describe_themes(row, signals.values[pair], scene, start, end, taste)
            describe_words(row, scene, member, start, end, moment, taste)
