"""Evaluates the feature functions to give the nodes and edges of a member's factor graph."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from chimein.errors import require
from chimein.kernels import Doubles, Longs
from chimein.personal.features import LocalFeature, PairFeature
from chimein.personal.neighbourhood import Neighbourhood

EDGES_PER_POST = 22
MOST_BETA = 1.9
"""A post's edge features sum to 1 at most, so this keeps belief propagation's fixed point unique."""


class Edges(NamedTuple):
    first: Longs
    second: Longs
    features: Doubles  # (edges, pair features)

    def couplings(self, beta: Doubles) -> Doubles:
        """The strength of each edge, β · g(i, j) (equation 5)."""
        return self.features @ beta


class Factors(NamedTuple):
    local: Mapping[str, LocalFeature]
    pair: Mapping[str, PairFeature]

    def describe(self, near: Neighbourhood) -> Doubles:
        """The local features f(d) of every post, as (posts, features)."""
        table = np.empty((len(self.local), len(near)))
        for column, (name, feature) in zip(table, self.local.items(), strict=True):
            if len(near):
                column[:] = _checked(name, feature(near), column.shape)
        return table.T

    def connect(self, near: Neighbourhood, posts: Longs) -> Edges:
        """Link each of `posts` to the few most strongly related. An edge's ends are indices into `posts`."""
        if len(posts) < 2:
            return Edges(posts[:0], posts[:0], np.zeros((0, len(self.pair))))
        matrix, norms = near.matrix[posts], near.norms[posts]
        cosines = (matrix @ matrix.T).toarray() / np.outer(norms, norms)
        np.fill_diagonal(cosines, 0)
        features = [_checked(name, g(near, posts, cosines), cosines.shape) for name, g in self.pair.items()]
        features = [g / (np.sqrt(np.square(g).sum() / max(np.count_nonzero(g), 1)) or 1) for g in features]
        strength = np.sum(np.abs(features), axis=0)
        strongest = np.argsort(-strength, axis=1, kind="stable")[:, :EDGES_PER_POST]
        kept = np.zeros(strength.shape, np.bool_)
        np.put_along_axis(kept, strongest, True, axis=1)
        strength *= kept | kept.T
        first, second = np.nonzero(np.triu(strength, 1))
        # Unscaled, agreement tips a dense graph to all in or all out, whichever the first messages favour.
        degree = strength.sum(axis=1)
        scale = np.maximum(degree[first], degree[second])
        return Edges(first, second, np.column_stack([g[first, second] / scale for g in features]))


def _checked(name: str, given: object, shape: tuple[int, ...]) -> Doubles:
    values = np.asarray(given, np.float64)
    require(
        values.shape == shape and bool(np.isfinite(values).all()),
        f"the feature {name!r} must give finite numbers of shape {shape}",
    )
    return values
