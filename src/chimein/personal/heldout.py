"""What the per-member search minimises."""

from collections.abc import Sequence

import numpy as np
import scipy

from chimein.kernels import Doubles
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.search import Found
from chimein.personal.texts import Texts

FLOOR = 0.001
"""The community model's least share of a searched mixture, so that no term has probability 0."""

_TIE_BREAK = 1e-3


class HeldOut:
    """The log perplexity of a member's held-out texts or, given rivals, the share that is misattributed.

    A rival is their model (vocabulary,) and their held-out texts.
    """

    def __init__(
        self, near: Neighbourhood, base: Doubles, texts: Texts, rivals: Sequence[tuple[Doubles, Texts]]
    ) -> None:
        counts = [each.counts() for each in (texts, *(theirs for _, theirs in rivals))]
        terms = np.unique(np.concatenate([each.indices for each in counts]))
        self._posts = (1 - FLOOR) * near.matrix[near.own :][:, terms].T.tocsr()
        self._base, self._floor = (1 - FLOOR) * base[terms], FLOOR * near.background.probability[terms]
        self._uses = counts[0][:, terms].sum(axis=0) / max(len(texts.terms), 1)
        self._rivalry = bool(rivals)
        if rivals:
            self._texts = scipy.sparse.vstack(counts)[:, terms].tocsr()
            self._to_beat = np.max([self._texts @ np.log(model[terms]) for model, _ in rivals], axis=0)
            self._mine = np.arange(len(self._to_beat)) < texts.shape[0]

    def __call__(self, found: Found) -> float:
        logs = np.log(found.own_share * self._base + self._posts @ found.shares + self._floor)
        loss = -float((self._uses * logs).sum())
        if not self._rivalry:
            return loss
        return float(np.mean((self._texts @ logs > self._to_beat) != self._mine)) + _TIE_BREAK * loss
