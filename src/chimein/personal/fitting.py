"""Fits the weights of `mixing` so that members' held-out words are as probable as possible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from chimein.kernels import Doubles, Flags, Ints, kernel
from chimein.personal.document_terms import Matrix
from chimein.personal.mixing import BIAS, FRIENDS, OWN, POWER, SCALE, prior_weights

_PRIOR_STRENGTH = 10.0
_MOST_WORDS = 100  # A longer hidden post counts as this long, so that one pasted log decides nothing.
_MOST_WEIGHT = 8.0


class TrainingExample(NamedTuple):
    """The posts that one member's model draws on, and the held-out words that it should predict."""

    own: int
    features: Doubles  # (posts, features), the member's own first.
    shares: Matrix  # (posts, hidden terms): P[d].
    counts: Doubles  # Per hidden term: its uses.
    community: Doubles  # Per hidden term: its probability had the hidden posts never been written.

    @classmethod
    def of(
        cls,
        own: int,
        features: Doubles,
        posts: Matrix,
        hidden: tuple[Matrix, Doubles],
        community: Doubles,
        pooled: Flags | None = None,
    ) -> "TrainingExample":
        """Build an example from the `hidden` posts' P[d] and lengths. `community` may hold zeros.

        The `pooled` terms, of which term 0 must be one, all count as that one term.
        """
        texts, words = hidden
        uses = texts.data * np.repeat(np.minimum(words, _MOST_WORDS), np.diff(texts.indptr))
        known = community[texts.indices] > 0
        merged = texts.indices if pooled is None else np.where(pooled[texts.indices], 0, texts.indices)
        terms, place = np.unique(merged[known], return_inverse=True)
        column, usual = np.full(len(community), -1, np.int32), community[terms]
        column[terms] = np.arange(len(terms))
        if pooled is not None and 0 in terms:
            column[pooled], usual[0] = 0, community[pooled].sum()
        shares = Matrix(*_project(*posts, column))
        return cls(own, features, shares, np.bincount(place, uses[known]).astype(np.float64), usual)


class TrainingSet:
    """Training examples stacked together. Features of own and of friends' posts are standardised apart."""

    def __init__(self, examples: Sequence[TrainingExample]) -> None:
        sizes = np.array([(example.own, len(example.features) - example.own) for example in examples])
        self._present = sizes > 0
        self._group = np.repeat(np.arange(sizes.size), sizes.ravel())  # Of a post: its example and side.
        self._sides = [np.flatnonzero(self._group % 2 == side) for side in (OWN, FRIENDS)]
        self._features = [
            standardised(np.concatenate([example.features[: example.own] for example in examples])),
            standardised(np.concatenate([example.features[example.own :] for example in examples])),
        ]
        widths = [len(example.counts) for example in examples]
        blocks, starts = [example.shares for example in examples], np.cumsum([0, *widths]).tolist()
        self._shares = scipy.sparse.csr_array(
            (
                np.concatenate([block.data for block in blocks]),
                np.concatenate([block.indices + at for block, at in zip(blocks, starts, strict=False)]),
                np.cumsum(
                    np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]), dtype=np.int32
                ),
            ),
            (sizes.sum(), starts[-1]),
        )
        self._counts = np.concatenate([example.counts for example in examples])
        self._community = np.concatenate([example.community for example in examples])
        self._words = np.array([example.counts.sum() for example in examples])

    def fit(self) -> Doubles:
        """The most probable weights for raw features. With few examples they stay near the prior."""
        prior = prior_weights(len(self._features[OWN].mean))
        bounds = ([(-_MOST_WEIGHT, _MOST_WEIGHT)] * (prior.shape[1] - 1) + [(0, 1)]) * 2
        weights = most_probable(self.likelihood, prior, float(self._words.sum()), bounds)
        for its, features in zip(weights, self._features, strict=True):
            its[:BIAS] /= features.spread
            its[BIAS] -= (its[:BIAS] * features.mean).sum()
        return weights

    def likelihood(self, weights: Doubles) -> tuple[float, Doubles]:
        """The hidden words' log likelihood ratio to the community's model, and its gradient."""
        fields = np.empty(len(self._group))
        for posts, features, its in zip(self._sides, self._features, weights, strict=True):
            fields[posts] = features.values @ its[:BIAS] + its[BIAS]
        value, by_field, by_mixing = self.judge(weights, 1 / (1 + np.exp(-fields.clip(-50, 50))))
        gradient = np.empty_like(weights)
        gradient[:, SCALE:] = by_mixing
        for posts, features, its in zip(self._sides, self._features, gradient, strict=True):
            slopes = by_field[posts]
            its[:BIAS], its[BIAS] = slopes @ features.values, slopes.sum()
        return value, gradient

    def judge(self, weights: Doubles, marginals: Doubles) -> tuple[float, Doubles, Doubles]:
        """The log likelihood ratio for given P(y = 1), with its gradients by log odds, scale and power."""
        total = np.bincount(self._group, marginals, self._present.size).reshape(-1, 2) + ~self._present
        odds = np.exp(weights[:, SCALE]) * total ** weights[:, POWER] * self._present
        whole = 1 + odds.sum(axis=1)
        post_odds = marginals * (odds / total).take(self._group)
        mixed = self._community + self._shares.T @ post_odds
        explained = post_odds * (
            self._shares @ (self._counts / mixed)
        )  # The words that each post accounts for.
        together = np.bincount(self._group, explained, odds.size).reshape(-1, 2)
        by_odds = together - odds * (self._words / whole)[:, None]
        by_total = (weights[:, POWER] * by_odds - together) / total
        return (
            float(
                (self._counts * np.log(mixed / self._community)).sum() - (self._words * np.log(whole)).sum()
            ),
            (explained + by_total.take(self._group) * marginals) * (1 - marginals),
            np.column_stack([by_odds.sum(axis=0), (by_odds * np.log(total)).sum(axis=0)]),
        )


def most_probable(
    likelihood: Callable[[Doubles], tuple[float, Doubles]],
    prior: Doubles,
    observations: float,
    bounds: Sequence[tuple[float, float | None]],
) -> Doubles:
    """Maximise a log `likelihood`, which also gives its gradient, under a normal prior around `prior`."""
    from threadpoolctl import threadpool_limits

    def loss(flat: Doubles) -> tuple[float, Doubles]:
        away = flat.reshape(prior.shape) - prior
        value, gradient = likelihood(prior + away)
        penalty = _PRIOR_STRENGTH * np.square(away).sum() / 2
        return (penalty - value) / observations, (_PRIOR_STRENGTH * away - gradient).ravel() / observations

    with threadpool_limits(1):
        found = scipy.optimize.minimize(
            loss, prior.ravel(), jac=True, bounds=bounds, options={"maxiter": 40, "ftol": 1e-6}
        )
    return np.reshape(found.x, prior.shape)


class Standardised(NamedTuple):
    values: Doubles
    mean: Doubles
    spread: Doubles


def standardised(features: Doubles) -> Standardised:
    """Scale each column of `features` to mean 0 and standard deviation 1. A constant one becomes 0."""
    mean = features.sum(axis=0) / max(len(features), 1)
    values = features - mean
    spread = np.sqrt(np.einsum("pf,pf->f", values, values) / max(len(features), 1))
    spread[spread < 1e-9] = np.inf
    values /= spread
    return Standardised(values, mean, spread)


@kernel
def _project(data: Doubles, indices: Ints, indptr: Ints, column: Ints) -> tuple[Doubles, Ints, Ints]:
    """The matrix with each term moved to its `column`, or dropped for -1. Column 0 may take several."""
    values, columns = np.empty(len(data) + len(indptr)), np.empty(len(data) + len(indptr), np.int32)
    offsets = np.empty(len(indptr), np.int32)
    offsets[0] = end = 0
    for row in range(len(indptr) - 1):
        first = 0.0
        for i in range(indptr[row], indptr[row + 1]):
            values[end], columns[end] = data[i], column[indices[i]]
            first += data[i] * (columns[end] == 0)
            end += columns[end] > 0
        values[end], columns[end] = first, 0
        end += first > 0
        offsets[row + 1] = end
    return values[:end].copy(), columns[:end].copy(), offsets
