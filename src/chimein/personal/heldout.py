"""The loss on held-out text that the search for one member's parameters minimises."""

from collections.abc import Sequence

import numpy as np
import scipy

from chimein.kernels import Doubles, Ints, step
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.search import Solution
from chimein.personal.texts import Texts

FLOOR = 0.001
"""The community model's least share of a searched mixture, so that no term has probability 0."""

_TIE_BREAK = 1e-3


class HeldOut:
    """The log perplexity of a member's held-out texts or, given rivals, the share that is misattributed.

    Each rival is another member, given as their term probabilities and their held-out texts.
    """

    def __init__(
        self, near: Neighbourhood, base: Doubles, texts: Texts, rivals: Sequence[tuple[Doubles, Texts]]
    ) -> None:
        counts = [each.counts() for each in (texts, *(theirs for _, theirs in rivals))]
        terms = np.unique(np.concatenate([each.indices for each in counts]))
        posts = (1 - FLOOR) * near.matrix[near.own :][:, terms].T.tocsr()
        self._posts = posts.data, posts.indices.astype(np.int32), posts.indptr.astype(np.int32)
        self._base, self._floor = (1 - FLOOR) * base[terms], FLOOR * near.background.probability[terms]
        self._uses = counts[0][:, terms].sum(axis=0) / max(len(texts.terms), 1)
        self._rivalry = bool(rivals)
        if rivals:
            self._texts = scipy.sparse.vstack(counts)[:, terms].tocsr()
            self._to_beat = np.max([self._texts @ np.log(model[terms]) for model, _ in rivals], axis=0)
            self._mine = np.arange(len(self._to_beat)) < texts.shape[0]

    def __call__(self, solution: Solution) -> float:
        logs = np.empty(len(self._uses))
        loss = _surprise(
            solution.own_share, solution.shares, *self._posts, self._base, self._floor, self._uses, logs
        )
        if not self._rivalry:
            return loss
        return float(np.mean((self._texts @ logs > self._to_beat) != self._mine)) + _TIE_BREAK * loss


@step
def _surprise(
    own_share: float,
    shares: Doubles,
    values: Doubles,
    posts: Ints,
    offsets: Ints,
    base: Doubles,
    floor: Doubles,
    uses: Doubles,
    logs: Doubles,
) -> float:
    """Fill `logs` with log P'[u] of each term, and give the log perplexity."""
    loss = 0.0
    for term in range(len(logs)):
        probability = own_share * base[term] + floor[term]
        for item in range(offsets[term], offsets[term + 1]):
            probability += values[item] * shares[posts[item]]
        logs[term] = np.log(probability)
        loss -= uses[term] * logs[term]
    return loss
