"""Ranking metrics, as trec_eval defines them.

`ranks` are the places of the right answers that were found, from 1 and rising. `relevant` counts all right
answers, found or not. With none, every metric is 0.
"""

import math
from collections.abc import Sequence

import numpy as np

from chimein.kernels import Doubles, Flags

Ranks = Sequence[int]


def ranks_of(scores: Doubles, right: Flags) -> list[int]:
    """Highest score first. Ties keep their order, so shuffle the candidates to break them at random."""
    ranks: list[int] = (np.flatnonzero(right[np.argsort(-scores, kind="stable")]) + 1).tolist()
    return ranks


def ndcg(ranks: Ranks, relevant: int, k: int) -> float:
    ideal = _gain(range(1, min(relevant, k) + 1))
    return _gain([rank for rank in ranks if rank <= k]) / (ideal or 1)


def recall(ranks: Ranks, relevant: int, k: int) -> float:
    return sum(rank <= k for rank in ranks) / (relevant or 1)


def precision(ranks: Ranks, k: int) -> float:
    return sum(rank <= k for rank in ranks) / k


def reciprocal_rank(ranks: Ranks) -> float:
    return 1 / ranks[0] if ranks else 0.0


def average_precision(ranks: Ranks, relevant: int) -> float:
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / (relevant or 1)


def _gain(ranks: Ranks) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)
