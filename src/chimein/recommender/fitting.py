"""A fit: models on the early history, rankers on a replay of the rest, and only then models on it all."""

from collections.abc import Collection

import numpy as np

from chimein import personal
from chimein.events.removals import Removals
from chimein.index import Index
from chimein.progress import stage
from chimein.recommender.boosting import boost
from chimein.recommender.examples import conversation_examples, member_examples, reply_rows
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.ranker import CONVERSATION_RULE, MEMBER_RULE
from chimein.recommender.signals import MODES
from chimein.recommender.snapshot import Fitted, Snapshot
from chimein.topic_discourse import TopicDiscourseModel, WordModel

EARLY_SHARE = 0.3
"""The part of the history that the models may see before the rankers are trained on the rest."""

ROUNDS = 10


def fit(index: Index, removals: Removals, topics: int, seed: int, without: Collection[str]) -> Snapshot:
    """Learn from the posts that a snapshot of the index shows."""
    community = index.community(content=False)
    early = int(len(community) * EARLY_SHARE)

    def words_of(count: int, start: WordModel | None = None) -> WordModel:
        model = TopicDiscourseModel(topics=topics, modes=MODES, rounds=ROUNDS, seed=seed)
        posts = community if count == len(community) else community.subset(np.arange(len(community)) < count)
        return model.fit(posts, tokens=index.tokens(np.arange(count, dtype=np.int32)), start=start).words

    words = words_of(early)
    with stage("Learning personal language"):
        parameters = personal.learn(index, before=early, seed=seed)
        # Today's mutes and dismissals were not there when these replies were made.
        past, replies = Snapshot.of(index, Fitted(words, parameters), Exclusions()), reply_rows(index, early)
    conversation_ranker = boost(conversation_examples(past, replies, seed), CONVERSATION_RULE, seed, without)
    member_ranker = boost(member_examples(past, replies, seed), MEMBER_RULE, seed, without)
    del past
    words = words_of(len(community), start=words)
    with stage("Bringing the models up to date"):
        fitted = Fitted(words, parameters.recounted(index), conversation_ranker, member_ranker)
        return Snapshot.of(index, fitted, Exclusions.of(removals, index))
