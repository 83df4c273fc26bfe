"""Reply preference: its parameters, and the objective that they minimise once labels are fixed.

Nothing here knows about words. Any counts can be linked to the factors, or none.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein import parallel
from chimein.kernels import Doubles, Floats, Ints, Longs, step
from chimein.kernels.simd import padded
from chimein.storage.arrays import take_rows

SHARD_ROWS = 4096
FIRST_PEAKINESS = 10.0
LOWEST_LOGIT = -20.0
"""Shares are floored here, relative to the largest, so that no label becomes impossible."""


class Interactions(NamedTuple):
    """A sparse 0/1 matrix: row `i` has ones in `columns[offsets[i] : offsets[i + 1]]`, in rising order."""

    offsets: Longs
    columns: Ints

    @classmethod
    def of(cls, rows: Ints, columns: Ints, count: int) -> "Interactions":
        """`count` rows from coordinates, which may repeat. Those with a negative number are left out."""
        keys = np.sort((rows.astype(np.int64) << 32 | columns)[(rows >= 0) & (columns >= 0)])
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return cls(np.searchsorted(keys, np.arange(count + 1) << 32), keys.astype(np.int32))

    def take(self, rows: Ints) -> "Interactions":
        offsets, items = take_rows(self.offsets, rows)
        return Interactions(offsets, self.columns[items])

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))


@dataclass
class Side:
    """The parameters of all members, or of all conversations."""

    factors: Floats
    """[rows, K + D + 1]: γ, δ and the bias b."""
    linked: slice
    """The columns that the softmax reads: δ of members (equation 7), γ of conversations (equation 6)."""
    peakiness: float
    """κ."""

    def shares(self, rows: slice | Ints = slice(None)) -> Floats:
        """π or θ of `rows`, padded to whole SIMD vectors."""
        return link(self.factors[rows], self.linked, self.peakiness, None)[0]

    def align(self, counts: Floats) -> None:
        """Start the linked factors where their shares are the smoothed `counts`."""
        logits = np.log(counts[:, : self.linked.stop - self.linked.start] + np.float32(0.1))
        self.factors[:, self.linked] = (logits - logits.mean(axis=1, keepdims=True)) / self.peakiness


@dataclass
class Preferences:
    """The parameters of equation 4."""

    members: Side
    conversations: Side
    topic_weight: float
    """λ."""
    offset: float = 0.0
    """a."""

    @classmethod
    def random(
        cls, members: int, conversations: int, topics: int, modes: int, topic_weight: float, seed: int
    ) -> "Preferences":
        rng = np.random.default_rng(seed)

        def side(rows: int, linked: slice) -> Side:
            factors = rng.random((rows, topics + modes + 1), np.float32)
            factors -= 0.5
            factors *= 0.1
            return Side(factors, linked, FIRST_PEAKINESS)

        return cls(
            side(members, slice(topics, topics + modes)), side(conversations, slice(0, topics)), topic_weight
        )

    @property
    def weights(self) -> Floats:
        """[K + D]: λ for each topic factor, and 1 - λ for each discourse factor."""
        weights = np.full(self.members.factors.shape[1] - 1, 1 - self.topic_weight, np.float32)
        weights[self.conversations.linked] = self.topic_weight
        return weights

    def member_vectors(self, factors: Floats) -> Floats:
        """Rows of member factors, such that equation 4 is a dot product with `conversation_vectors`."""
        ones = np.ones((len(factors), 1), np.float32)
        return np.hstack([factors[:, :-1] * self.weights, factors[:, -1:] + np.float32(self.offset), ones])

    def conversation_vectors(self, factors: Floats) -> Floats:
        return np.insert(factors, -1, 1, axis=1)


@dataclass(frozen=True)
class Objective:
    """Equation 1 without its word terms: L, μ times the labels' negative log-likelihood, and the ridge."""

    joined: Interactions
    """For each member, the conversations that they posted in."""
    posters: Interactions
    """For each conversation, its members."""
    confidence: float
    """s."""
    ridge: float
    text_weight: float = 0.0
    """μ."""
    topic_counts: Floats | None = None
    """[conversations, K], which may be padded with zeros. None leaves the link out."""
    mode_counts: Floats | None = None
    """[members, D], likewise."""

    def value(self, preferences: Preferences) -> float:
        return self.value_and_gradient(preferences)[0]

    def value_and_gradient(self, at: Preferences) -> tuple[float, Preferences]:
        """In O(pairs·F + rows·F²): all pairs as if none had joined, then a correction for those that did."""
        from scipy.sparse import csr_array

        x = at.member_vectors(at.members.factors).astype(np.float64)
        y = at.conversation_vectors(at.conversations.factors).astype(np.float64)
        rows, columns = self._coordinates
        runs = parallel.even_shards(len(rows), SHARD_ROWS)
        scores = np.concatenate([[], *(np.einsum("ij,ij->i", x[rows[run]], y[columns[run]]) for run in runs)])
        x_gram, y_gram = x.T @ x, y.T @ y
        value = (x_gram * y_gram).sum() + (self.confidence * (scores - 1) ** 2 - scores**2).sum()
        excess = csr_array(
            (self.confidence * (scores - 1) - scores, columns, self.joined.offsets), (len(x), len(y))
        )
        by_x, by_y = 2 * (x @ y_gram + excess @ y), 2 * (y @ x_gram + excess.T @ x)
        members, member_value = self._own_terms(
            at.members, self.mode_counts, by_x[:, :-1] * np.append(at.weights, 1)
        )
        conversations, conversation_value = self._own_terms(
            at.conversations, self.topic_counts, np.delete(by_y, -2, axis=1)
        )
        gradient = Preferences(members, conversations, at.topic_weight, by_x[:, -2].sum())
        return float(value + member_value + conversation_value), gradient

    def _own_terms(self, side: Side, counts: Floats | None, gradient: Doubles) -> tuple[Side, float]:
        """Add a side's ridge and link to `gradient`; return that, and what they add to the value."""
        value = self.ridge * np.square(side.factors, dtype=np.float64).sum()
        gradient += 2 * self.ridge * side.factors
        by_peakiness = 0.0
        if counts is not None:
            shares, (surprise, slope, _) = link(side.factors, side.linked, side.peakiness, counts)
            width = side.linked.stop - side.linked.start
            excess = counts.sum(axis=1, keepdims=True) * shares[:, :width] - counts[:, :width]
            gradient[:, side.linked] += self.text_weight * side.peakiness * excess
            value += self.text_weight * surprise + self.ridge * side.peakiness**2
            by_peakiness = self.text_weight * slope + 2 * self.ridge * side.peakiness
        return Side(gradient.astype(np.float32), side.linked, by_peakiness), float(value)

    @cached_property
    def _coordinates(self) -> tuple[Ints, Ints]:
        return self.joined.rows, self.joined.columns


def link(factors: Floats, linked: slice, peakiness: float, counts: Floats | None) -> tuple[Floats, Doubles]:
    """softmax(κ·factors[:, linked]), padded; and -Σ counts·log(shares) with its two derivatives in κ."""
    shares = padded(len(factors), linked.stop - linked.start)

    def work(run: slice) -> Doubles:
        sums = np.zeros(3)
        given = shares[:0] if counts is None else counts[run]
        _softmax(factors[run], linked.start, linked.stop, float(peakiness), given, shares[run], sums)
        return sums

    return shares, sum(parallel.each(work, parallel.even_shards(len(factors), SHARD_ROWS)), np.zeros(3))


def tally(rows: Ints, labels: NDArray[np.integer], count: int, width: int) -> Floats:
    """[count, width], padded: how often each row has each label. Row -1 is the last."""
    counts = padded(count, width)
    np.add.at(counts.ravel(), rows.astype(np.int64) * counts.shape[1] + labels, np.float32(1))
    return counts


@step
def _softmax(
    factors: Floats, start: int, stop: int, peakiness: float, counts: Floats, shares: Floats, sums: Doubles
) -> None:
    for row in range(len(factors)):
        top = -np.inf
        for column in range(start, stop):
            top = max(top, peakiness * factors[row, column])
        scale = mean = square = 0.0
        for column in range(start, stop):
            factor = factors[row, column]
            weight = np.exp(np.float32(max(peakiness * factor - top, LOWEST_LOGIT)))
            shares[row, column - start] = weight
            scale += weight
            mean += weight * factor
            square += weight * factor * factor
        mean /= scale
        posts = agreement = 0.0
        for column in range(start, stop):
            shares[row, column - start] *= 1 / scale
            if len(counts):
                posts += counts[row, column - start]
                agreement += counts[row, column - start] * factors[row, column]
        sums[0] += posts * (top + np.log(scale)) - peakiness * agreement
        sums[1] += posts * mean - agreement
        sums[2] += posts * (square / scale - mean * mean)
