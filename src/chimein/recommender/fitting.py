"""A fit: models on the early history, rankers on a replay of the rest, and only then models on it all."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from chimein import personal
from chimein.community import Community
from chimein.history import History
from chimein.modelfile import Contents
from chimein.progress import stage
from chimein.recommender.boosting import boost
from chimein.recommender.examples import conversation_examples, member_examples, reply_rows
from chimein.recommender.ranker import CONVERSATION_RULE, MEMBER_RULE, Ranker
from chimein.recommender.removals import Removals
from chimein.recommender.scene import Live
from chimein.recommender.signals import MODES
from chimein.topic_discourse import TopicDiscourseModel, WordModel

EARLY_SHARE = 0.3
"""The part of the history that the models may see before the rankers are trained on the rest."""

ROUNDS = 10


class State(NamedTuple):
    live: Live
    conversation_ranker: Ranker
    member_ranker: Ranker

    def to_contents(self) -> Contents:
        """The log and what was fitted. Nothing derived is kept, so what was removed leaves no trace here."""
        return {
            "history": self.live.history.to_contents(),
            "removals": self.live.removals.to_contents(),
            "words": self.live.words.to_contents(),
            "personal": self.live.personal.to_contents(),
            "conversation_ranker": self.conversation_ranker.to_contents(),
            "member_ranker": self.member_ranker.to_contents(),
        }

    @classmethod
    def from_contents(cls, contents: Contents) -> "State":
        live = Live(
            History.from_contents(contents["history"]),
            WordModel.from_contents(contents["words"]),
            personal.Parameters.from_contents(contents["personal"]),
            Removals.from_contents(contents["removals"]),
        )
        rankers = contents["conversation_ranker"], contents["member_ranker"]
        return cls(live, *map(Ranker.from_contents, rankers))


def fit(community: Community, removals: Removals, topics: int, seed: int, without: Collection[str]) -> State:
    community = removals.cleared(community)
    with stage("Reading the posts"):
        history = History(community)
    early = int(len(community) * EARLY_SHARE)

    def words_of(count: int, start: WordModel | None = None) -> WordModel:
        model = TopicDiscourseModel(topics=topics, modes=MODES, rounds=ROUNDS, seed=seed)
        posts = community if count == len(community) else community.subset(np.arange(len(community)) < count)
        return model.fit(posts, tokens=history.tokens(np.arange(count, dtype=np.int32)), start=start).words

    words = words_of(early)
    with stage("Learning personal language"):
        parameters = personal.learn(history, before=early, seed=seed)
        # Today's mutes and hidden conversations were not there when these replies were made.
        past, replies = Live(history, words, parameters, Removals()), reply_rows(history, early)
    conversation_ranker = boost(conversation_examples(past, replies, seed), CONVERSATION_RULE, seed, without)
    member_ranker = boost(member_examples(past, replies, seed), MEMBER_RULE, seed, without)
    past.close()
    del past
    words = words_of(len(community), start=words)
    with stage("Bringing the models up to date"):
        live = Live(history, words, parameters.recounted(history), removals)
    return State(live, conversation_ranker, member_ranker)
