"""The protocol of Zeng et al.: every conversation cut in order, and a pool to rank for each member."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from chimein import progress
from chimein.community import Community
from chimein.errors import InputError
from chimein.evaluation import metrics
from chimein.evaluation.playback import is_person
from chimein.evaluation.replies import ALL, FIRST
from chimein.kernels import Flags, Ints
from chimein.topic_discourse.preference import Interactions

HISTORY = 0.75
NEGATIVES = 100
METRICS = "map", "p@1", "ndcg@5"
TRAINING, DEVELOPMENT, TEST = range(3)


class Scorer(Protocol):
    """What `zeng` can score. `chimein.TopicDiscourseModel` is one."""

    def fit(self, community: Community) -> object:
        """Learn from the start of every conversation, forgetting any earlier fit."""

    def score(self, user: str, conversations: list[str]) -> ArrayLike:
        """One finite number for each conversation, highest for the likeliest. The member may be unknown."""


class Pool(NamedTuple):
    member: int
    conversations: Ints
    """In random order, which breaks ties."""
    right: Flags
    new: Flags
    """Those that the member had not posted in before."""


class Split:
    """The first `history` of each conversation trains, and the rest is halved for development and test."""

    def __init__(self, community: Community, history: float = HISTORY) -> None:
        place, size = pl.int_range(pl.len()), pl.len().cast(pl.Int64)
        trained = (size * history).floor().clip(1)
        part = (place >= trained).cast(pl.Int8) + (place >= trained + (size - trained) // 2)
        self.community = community
        self.part_of = community.posts.select(part.over("conversation_id")).to_series().to_numpy()
        self.training = community.subset(self.part_of == TRAINING)

    def joined(self, posts: Flags) -> Interactions:
        """For each member, the conversations of their posts among `posts`."""
        whole = self.community
        return Interactions.of(whole.author_of[posts], whole.conversation_of[posts], len(whole.members))

    def members_in(self, part: int) -> Ints:
        people = self.community.posts.select(is_person()).to_series().to_numpy()
        return np.unique(self.community.author_of[people & (self.part_of == part)])

    def pools(self, part: int, members: Ints, negatives: int | None, seed: int) -> Iterator[Pool]:
        """The conversations that each member posts in during `part`, and those to rank them against.

        Those are a sample of `negatives` that the member never posts in or, for None, every other one.
        """
        rng, count = np.random.default_rng(seed), len(self.community.conversations)
        tables = [
            self.joined(posts) for posts in (self.part_of == part, self.part_of < part, self.part_of >= 0)
        ]
        for member in members.tolist():
            right, earlier, ever = (t.columns[t.offsets[member] : t.offsets[member + 1]] for t in tables)
            if negatives is None:
                pool = rng.permutation(count)
            else:
                drawn = rng.choice(count, min(count, negatives + len(ever)), replace=False)
                pool = rng.permutation(np.append(right, drawn[~_among(drawn, ever)][:negatives]))
            yield Pool(member, pool.astype(np.int32), _among(pool, right), ~_among(pool, earlier))

    def judge(
        self, scorers: Mapping[str, Scorer], part: int, members: Ints, negatives: int | None, seed: int
    ) -> pl.DataFrame:
        """`METRICS` of each fitted scorer for each member, on all their replies and on first ones."""
        names, rows = np.array(self.community.conversations.names, object), []
        for pool in progress.track(self.pools(part, members, negatives, seed), "Ranking", len(members)):
            user, conversations = self.community.members[pool.member], names[pool.conversations].tolist()
            for name, scorer in scorers.items():
                scores = np.asarray(scorer.score(user, conversations), np.float64)
                if scores.shape != pool.right.shape or not np.isfinite(scores).all():
                    raise InputError(f"{name} must give one finite score for each conversation")
                for label, kept in (ALL, slice(None)), (FIRST, pool.new):
                    if ranks := metrics.ranks_of(scores[kept], pool.right[kept]):
                        quality = metrics.precision(ranks, 1), metrics.ndcg(ranks, len(ranks), 5)
                        rows.append(
                            (label, name, user, metrics.average_precision(ranks, len(ranks)), *quality)
                        )
        table = pl.DataFrame(rows, ["slice", "system", "unit", *METRICS], orient="row")
        return table.sort("slice", maintain_order=True)


def _among(values: ArrayLike, ordered: Ints) -> Flags:
    """`np.isin`, without its fixed cost."""
    return np.asarray(ordered.searchsorted(values, "right") > ordered.searchsorted(values))
