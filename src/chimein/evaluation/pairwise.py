"""RSVM and CTR, which learn to put a conversation that a member joins above one that they do not."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from chimein.community import Community
from chimein.errors import needs_extra
from chimein.evaluation.scorers import Baseline, Content, joined, posters
from chimein.evaluation.splitting import TRAINING, Split
from chimein.ids import positions
from chimein.kernels import Doubles, Floats, Ints, Longs, uniform, vector_kernel

_PAIRS = 50_000
_FACTORS, _KEY_WORDS, _EPOCHS = 32, 32, 30


class Rows(NamedTuple):
    """A sparse matrix that kernels can read, with each row's columns rising."""

    offsets: Longs
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        matrix = matrix.sorted_indices()
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)
        )


class Features:
    """Those of Duan et al. (2010), for a conversation: its fit to the member, its size and its starter."""

    def __init__(self, community: Community) -> None:
        content, members = Content(community), len(community.members) + 1  # The last stands for nobody.
        texts = content.summed(community.conversation_of, len(community.conversations))
        rarity = np.log((1 + texts.shape[0]) / (1 + np.bincount(texts.indices, minlength=texts.shape[1]))) + 1
        self.texts = _tf_idf(texts, rarity)
        self.tastes = _tf_idf(content.summed(community.author_of, members), rarity)
        self.starters = community.author_of[np.unique(community.conversation_of, return_index=True)[1]]

        def of_starter(people: Ints) -> Longs:
            return np.bincount(people[people >= 0], minlength=members)[self.starters]

        names = pl.Series(community.members.names, dtype=pl.String)
        links = community.posts["text"].str.contains(r"https?://|www\.").to_numpy()
        counts = [
            texts.sum(axis=1),
            np.bincount(community.conversation_of, links) > 0,
            np.bincount(community.conversation_of),
            np.diff(posters(community).offsets),
            of_starter(community.author_of),
            of_starter(community.author_of[community.parent_of[community.parent_of >= 0]]),
            of_starter(positions(community.follows["followee"], names)),
        ]
        self._fixed = np.log1p(np.column_stack(counts).astype(np.float64))

    def __call__(self, members: Ints, conversations: Ints) -> Doubles:
        """[pairs, features]."""
        cosines = _dots(self.tastes, self.texts, members % (len(self.tastes.offsets) - 1), conversations)
        return np.column_stack([cosines, self._fixed[conversations]])


class LatentFeatures(Features):
    """Adds the score of Chen et al. (2012): member · (the conversation's words + its starter)."""

    def __init__(self, community: Community, rate: float, ridge: float, seed: int) -> None:
        super().__init__(community)
        texts, rng, members = self.texts, np.random.default_rng(seed), len(community.members) + 1
        count, words = len(self.starters), int(texts.columns.max(initial=0)) + 1
        row_of = np.repeat(np.arange(count), np.diff(texts.offsets))
        order = np.lexsort((-texts.values, row_of))
        key = order[np.arange(len(order)) - texts.offsets[row_of] < _KEY_WORDS]
        known = np.flatnonzero(self.starters >= 0)
        parts = csr_array(
            (
                np.append(texts.values[key], np.ones(len(known))),
                (np.append(row_of[key], known), np.append(texts.columns[key], words + self.starters[known])),
            ),
            (count, words + members),
        )
        self._members, vectors = (
            rng.normal(0, 0.05, (rows, _FACTORS)).astype(np.float32) for rows in (members, words + members)
        )
        pairs = joined(community)
        self._members[-1] = 0
        _descend(pairs.rows, pairs.columns, Rows.of(parts), self._members, vectors, rate, ridge, seed)
        self._conversations = parts @ vectors

    def __call__(self, members: Ints, conversations: Ints) -> Doubles:
        latent = np.einsum("pf,pf->p", self._members[members], self._conversations[conversations])
        return np.column_stack([super().__call__(members, conversations), latent])


@dataclass(kw_only=True, eq=False)
class Rsvm(Baseline):
    """A ranking SVM (Joachims 2002)."""

    cost: float = 1.0
    seed: int = 0

    def _learn(self, community: Community) -> None:
        """The weights come from the training part cut once more, where the replies to foretell are unseen."""
        inner, rng = Split(community), np.random.default_rng(self.seed)
        early, later = inner.training, inner.joined(inner.part_of != TRAINING)
        self._features, describe = self._describe(community), self._describe(early)
        if not len(later.columns):
            self._weights = np.zeros(self._features(later.rows, later.columns).shape[1])
            return
        drawn = rng.integers(len(later.columns), size=_PAIRS)
        # Conversations are numbered alike in both, since each keeps its first post. Members are not.
        members = early.members.find_all(community.members.names)[later.rows[drawn]]
        others = rng.integers(len(early.conversations), size=_PAIRS, dtype=np.int32)
        gaps = describe(members, later.columns[drawn]) - describe(members, others)
        scale, sign = gaps.std(axis=0) + 1e-9, np.resize([1, -1], _PAIRS)
        costs = np.full(
            _PAIRS, self.cost
        )  # The same as C, whose name differs between scikit-learn's releases.
        self._weights = self._classifier().fit(gaps / scale * sign[:, None], sign, costs).coef_[0] / scale

    def _describe(self, community: Community) -> Features:
        return Features(community)

    def _classifier(self) -> Any:
        with needs_extra("eval"):
            from sklearn.svm import LinearSVC
        return LinearSVC(fit_intercept=False, dual=False)

    def _score(self, member: int, conversations: Ints) -> Doubles:
        return self._features(np.full(len(conversations), member, np.int32), conversations) @ self._weights


@dataclass(kw_only=True, eq=False)
class Ctr(Rsvm):
    """Collaborative tweet ranking (Chen et al. 2012): latent and explicit scores, by logistic loss."""

    rate: float = 0.3
    ridge: float = 0.003

    def _describe(self, community: Community) -> Features:
        return LatentFeatures(community, self.rate, self.ridge, self.seed)

    def _classifier(self) -> Any:
        with needs_extra("eval"):
            from sklearn.linear_model import LogisticRegression
        return LogisticRegression(fit_intercept=False)


def _tf_idf(counts: csr_array, rarity: Doubles) -> Rows:
    """With rows of length 1."""
    rows = Rows.of(counts)
    row_of = np.repeat(np.arange(counts.shape[0]), np.diff(rows.offsets))
    weights = (1 + np.log(rows.values)) * rarity[rows.columns]
    return rows._replace(
        values=(weights / np.sqrt(np.bincount(row_of, weights**2))[row_of]).astype(np.float32)
    )


@vector_kernel
def _dots(left: Rows, right: Rows, left_rows: Ints, right_rows: Ints) -> Doubles:
    dots = np.zeros(len(left_rows))
    for pair in range(len(dots)):
        i, i_end = left.offsets[left_rows[pair]], left.offsets[left_rows[pair] + 1]
        j, j_end = right.offsets[right_rows[pair]], right.offsets[right_rows[pair] + 1]
        while i < i_end and j < j_end:
            a, b = left.columns[i], right.columns[j]
            if a == b:
                dots[pair] += left.values[i] * right.values[j]
            i += a <= b
            j += b <= a
    return dots


@vector_kernel
def _descend(
    member_of: Ints,
    conversation_of: Ints,
    parts: Rows,
    members: Floats,
    vectors: Floats,
    rate: float,
    ridge: float,
    seed: int,
) -> None:
    """Stochastic gradient descent on -log σ(the joined conversation's score - a random one's)."""
    gap, keep = np.empty(_FACTORS, np.float32), np.float32(1 - rate * ridge)
    for turn in range(_EPOCHS * len(member_of)):
        pair = int(uniform(seed, 2 * turn) * len(member_of))
        other = int(uniform(seed, 2 * turn + 1) * (len(parts.offsets) - 1))
        member, sides = member_of[pair], ((np.int64(conversation_of[pair]), 1.0), (np.int64(other), -1.0))
        gap.fill(0)
        for row, sign in sides:
            for item in range(parts.offsets[row], parts.offsets[row + 1]):
                part, weight = parts.columns[item], np.float32(sign * parts.values[item])
                for factor in range(_FACTORS):
                    gap[factor] += weight * vectors[part, factor]
        margin = 0.0
        for factor in range(_FACTORS):
            margin += members[member, factor] * gap[factor]
        push = rate / (1 + np.exp(margin))
        for row, sign in sides:
            for item in range(parts.offsets[row], parts.offsets[row + 1]):
                part, weight = parts.columns[item], np.float32(sign * push * parts.values[item])
                for factor in range(_FACTORS):
                    vectors[part, factor] = keep * vectors[part, factor] + weight * members[member, factor]
        for factor in range(_FACTORS):
            members[member, factor] = keep * members[member, factor] + push * gap[factor]
