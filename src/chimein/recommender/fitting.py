"""A fit: the history is replayed in stages, each over models of all that came before it.

A ranker would trust blindly a model that had seen its labels, and would misjudge one that had seen far
less than those that it serves with.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chimein import parallel, personal
from chimein.events.removals import Removals
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Floats
from chimein.progress import stage
from chimein.recommender.adapting import adapt
from chimein.recommender.boosting import boost
from chimein.recommender.examples import Examples, Replay
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.factors import MemberFactors
from chimein.recommender.ranker import CONVERSATION_RULE, INTEREST_RULE, MEMBER_RULE
from chimein.recommender.signals import MODES
from chimein.recommender.snapshot import Fitted, Snapshot
from chimein.storage.arrays import first_places
from chimein.topic_discourse import TopicDiscourseModel, WordModel
from chimein.vectors import DIMENSIONS, UNIT, PretrainedEncoder, Trainer

STAGES = 0.3, 0.55, 0.8
"""The shares of the history at which stages start."""
LONG_HISTORY = 120_000
"""With more posts than this, the last stage has examples enough."""

ROUNDS = 10
_DRAW_OPENINGS, _DRAW_RIDGE = 3000, 10


class Settings(NamedTuple):
    topics: int
    seed: int
    without: Collection[str]
    """The signals that no ranker may read."""
    pretrained: PretrainedEncoder | None = None


def fit(index: Index, removals: Removals, settings: Settings) -> Snapshot:
    """Learn from the posts that a snapshot of the index shows."""
    with parallel.plain_blas():  # For the whole fit, since threads overlap.
        return _fit(index, removals, settings)


def _fit(index: Index, removals: Removals, settings: Settings) -> Snapshot:
    models, (_, seed, without, _) = _Models(index, settings), settings
    feed, audience, interest = models.replayed()
    rankers = {
        "conversation_ranker": boost(feed, CONVERSATION_RULE, seed, without),
        "member_ranker": boost(audience, MEMBER_RULE, seed, without),
        "interest_ranker": adapt(interest, INTEREST_RULE, without),
    }
    del feed, audience, interest
    with stage("Bringing the models up to date"):
        whole = models.of_the_first(index.everything.count(0))
        fitted = whole.fitted._replace(**rankers)  # type: ignore[arg-type]
        return replace(whole, fitted=fitted, exclusions=Exclusions.of(removals, index))


def examples(index: Index, settings: Settings) -> tuple[Examples, Examples, Examples]:
    """What `fit` would train the rankers of feeds, audiences and interest on."""
    with parallel.plain_blas():
        return _Models(index, settings).replayed()


class _Models:
    """The models of more and more of a history. Each carries on from the one before."""

    def __init__(self, index: Index, settings: Settings) -> None:
        self._index, self._settings, self._community = index, settings, index.community(content=False)
        posts, trainer = len(self._community), Trainer(index, settings.seed)
        self._cuts = [
            *(int(share * posts) for share in (STAGES if posts <= LONG_HISTORY else STAGES[-1:])),
            posts,
        ]
        # Word vectors are learned on one core, so they go on while the other models leave one idle.
        self._encoders = parallel.ahead(lambda cut: trainer.learn(np.arange(cut, dtype=np.int32)), self._cuts)
        self._words: WordModel | None = None
        self._personal: personal.Parameters | None = None

    def replayed(self) -> tuple[Examples, Examples, Examples]:
        replay = Replay(self._index, self._cuts[0], self._settings.seed)
        stages = [
            replay.between(self.of_the_first(start), start, stop) for start, stop in pairwise(self._cuts)
        ]
        feed, audience, interest = map(Examples.joined, zip(*stages, strict=True))
        return feed, audience, interest

    def of_the_first(self, count: int) -> Snapshot:
        """The whole index, read by models of its first `count` posts: each of the cuts in turn."""
        index, (topics, seed, _, pretrained), community = self._index, self._settings, self._community
        rows = np.arange(count, dtype=np.int32)
        posts = community if count == len(community) else community.subset(np.arange(len(community)) < count)
        joint = TopicDiscourseModel(topics=topics, modes=MODES, rounds=ROUNDS, seed=seed)
        self._words = joint.fit(posts, tokens=index.tokens(rows), start=self._words).words
        starters = posts.author_of[first_places(posts.conversation_of)]
        factors = MemberFactors.of(*joint.member_factors(), starters[starters != NOBODY])
        with stage("Learning personal language"):
            known = self._personal
            self._personal = (
                known.recounted(index, rows) if known else personal.learn(index, before=count, seed=seed)
            )
        with stage("Learning word vectors"):
            encoder = next(self._encoders)
        fitted = Fitted(self._words, self._personal, encoder.model, factors, pretrained=pretrained)
        # Today's mutes and dismissals were not there when past replies were made.
        snapshot = Snapshot.of(index, fitted, Exclusions(), encoder)
        return replace(snapshot, fitted=fitted._replace(draw=_draw(snapshot, count)))


def _draw(snapshot: Snapshot, count: int) -> Floats:
    """Ridge regression, from an opening's vector to the log of its conversation's people in `count` posts."""
    posts, rows = snapshot.index.posts[:count], snapshot.openings.rows.array
    rows = rows[rows < count][-_DRAW_OPENINGS:]
    if not len(rows):
        return np.zeros((1, DIMENSIONS), np.float32)
    pairs = np.unique(
        posts["conversation"][rows[0] :].astype(np.int64) << 32 | posts["author"][rows[0] :] + 1
    )
    people = np.log(np.bincount(pairs >> 32)[posts["conversation"][rows]])
    vectors = snapshot.vectors.vectors.array[rows] / UNIT
    with parallel.plain_blas():
        gram = vectors.T @ vectors + _DRAW_RIDGE * np.eye(DIMENSIONS)
        return np.linalg.solve(gram, vectors.T @ (people - people.mean())).astype(np.float32)[None]
