"""Learning the shared weights: hide posts of established members, and make them as likely as can be."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from chimein.history import History, Moment
from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints
from chimein.personal import live
from chimein.personal.bags import Bags
from chimein.personal.mixing import BIAS, FRIENDS, OWN, POWER, SCALE, prior_weights
from chimein.personal.parameters import MIN_COUNT, Parameters
from chimein.personal.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LESSONS = 1000
_DRAWS = 4 * _LESSONS
_PRIOR_STRENGTH = 4.0
_MOST_WORDS = 100  # A longer hidden post counts as this long, so that one pasted log decides nothing.


class Lesson(NamedTuple):
    """The posts that one member's model draws on, and the hidden words that it should find likely."""

    own: int
    features: Doubles  # (posts, features), the member's own first.
    shares: "csr_array"  # (posts, hidden terms): P[d].
    counts: Doubles  # Per hidden term: its uses.
    community: Doubles  # Per hidden term: its probability had the hidden posts never been written.

    @classmethod
    def of(cls, bags: Bags, rows: Ints, own: int, features: Doubles, hidden: Ints) -> "Lesson":
        vocabulary, words = bags.parameters.vocabulary, bags.view.words
        items = np.concatenate([bags[row] for row in hidden])
        lengths = np.repeat(words[hidden], [len(bags[row]) for row in hidden])
        terms, place = np.unique(items["term"], return_inverse=True)
        listed = slice(terms.searchsorted(len(vocabulary)))
        uses = np.bincount(place, items["share"] * lengths)[listed].round()
        counts = np.bincount(place, items["share"] * np.minimum(lengths, _MOST_WORDS))[listed]
        others = vocabulary.counts[terms[listed]] - uses
        seen, worded = others > 0, words[rows] > 0
        shares = bags.matrix(rows[worded])[:, terms[listed][seen]]
        community = others[seen] / (vocabulary.total - uses.sum())
        return cls(int(worded[:own].sum()), features[worded], shares, counts[seen], community)


def learn(history: History, *, before: int, seed: int) -> Parameters:
    """The weights for `enrich` and the community's word frequencies, from the rows under `before`.

    Each lesson is a member about to post in a conversation that is new to them.
    """
    rows = history.rows
    rows = rows[rows < before]
    vocabulary = Vocabulary.of(history.tokens(rows), MIN_COUNT)
    bags = Bags(history, Parameters(vocabulary, prior_weights(live.FEATURES)), attach=False)
    view, work, posts = history.view, live.Workspace.of(), history.posts
    cases: list[tuple[Moment, Ints, Ints]] = []
    for row in np.random.default_rng(seed).choice(rows, min(len(rows), _DRAWS), replace=False).tolist():
        moment, author = Moment(float(posts["time"][row]), row), int(posts["author"][row])
        live.gather(view, author, moment, work)
        joined = posts["conversation"][row] in posts["conversation"][work.rows[: work.sizes[OWN]]]
        if author != NOBODY and work.sizes.any() and not joined and len(cases) < _LESSONS:
            cases.append((moment, work.rows[: work.sizes.sum()].copy(), work.sizes.copy()))
    needed = {row for moment, drawn, _ in cases for row in (moment.post, *drawn.tolist())}
    bags.add(np.array(sorted(needed), np.int32))
    lessons = []
    for moment, drawn, sizes in cases:
        work.rows[: len(drawn)], work.sizes[:] = drawn, sizes
        live.describe(view, bags.view, moment, work)
        hidden = np.array([moment.post], np.int32)
        lessons.append(Lesson.of(bags, drawn, sizes[OWN], work.features[: len(drawn)], hidden))
    return Parameters(vocabulary, fit_weights(lessons, live.FEATURES))


def fit_weights(lessons: Sequence[Lesson], features: int) -> Doubles:
    """The most probable weights, as `mixing` lays them out. With few lessons they stay near the prior."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    prior = prior_weights(features)
    lessons = [lesson for lesson in lessons if len(lesson.counts) and len(lesson.features)]
    if not lessons:
        return prior
    course = Course(lessons)

    def loss(flat: Doubles) -> tuple[float, Doubles]:
        weights = flat.reshape(prior.shape)
        likelihood, gradient = course.likelihood(weights)
        pull = _PRIOR_STRENGTH * (weights - prior)
        value = (pull * (weights - prior)).sum() / 2 - likelihood
        return value / course.words, (pull - gradient).ravel() / course.words

    bounds = ([(-8, 8)] * (features + 2) + [(0, 1)]) * 2
    with threadpool_limits(1):
        found = minimize(loss, prior.ravel(), jac=True, bounds=bounds, options={"maxiter": 40, "ftol": 1e-5})
    return course.for_raw_features(found.x.reshape(prior.shape))


class Course:
    """Lessons end to end, with features standardised across them all."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self._groups = [
            _Group([(lesson.features[: lesson.own], lesson.shares[: lesson.own]) for lesson in lessons]),
            _Group([(lesson.features[lesson.own :], lesson.shares[lesson.own :]) for lesson in lessons]),
        ]
        self._counts = np.concatenate([lesson.counts for lesson in lessons])
        self._community = np.concatenate([lesson.community for lesson in lessons])
        self._lesson = np.repeat(np.arange(len(lessons)), [len(lesson.counts) for lesson in lessons])
        self._words = np.bincount(self._lesson, self._counts)
        self.words = float(self._counts.sum())

    def likelihood(self, weights: Doubles) -> tuple[float, Doubles]:
        """The hidden words' log likelihood ratio to the community's model, and its gradient."""
        mixed, whole, parts = self._community.copy(), np.ones(len(self._words)), []
        for group, its in zip(self._groups, weights, strict=True):
            marginals = 1 / (1 + np.exp(-np.clip(group.features @ its[:BIAS] + its[BIAS], -50, 50)))
            total = np.bincount(group.lesson, marginals, len(whole)) + 1e-300
            odds = np.exp(its[SCALE]) * total ** its[POWER] * group.present
            mixed += (group.shares.T @ marginals) * (odds / total)[self._lesson]
            whole += odds
            parts.append((marginals, total, odds))
        gradient = np.zeros_like(weights)
        for side in (OWN, FRIENDS):
            group, (marginals, total, odds) = self._groups[side], parts[side]
            # The words that each post accounts for, and the slope by each lesson's log odds.
            explained = (group.shares @ (self._counts / mixed)) * marginals * (odds / total)[group.lesson]
            together = np.bincount(group.lesson, explained, len(whole))
            by_odds = together - self._words * odds / whole
            by_total = (weights[side, POWER] * by_odds - together) / total
            by_field = (explained + by_total[group.lesson] * marginals) * (1 - marginals)
            gradient[side, :BIAS] = by_field @ group.features
            gradient[side, BIAS:] = by_field.sum(), by_odds.sum(), by_odds @ np.log(total)
        return float(self._counts @ np.log(mixed / self._community) - self._words @ np.log(whole)), gradient

    def for_raw_features(self, weights: Doubles) -> Doubles:
        raw = weights.copy()
        for group, its in zip(self._groups, raw, strict=True):
            its[:BIAS] /= group.spread
            its[BIAS] -= (its[:BIAS] * group.mean).sum()
        return raw


class _Group:
    """Every lesson's own posts, or every lesson's friends' posts, as (features, shares)."""

    def __init__(self, parts: Sequence[tuple[Doubles, "csr_array"]]) -> None:
        from scipy.sparse import csr_array

        features, blocks = np.concatenate([part[0] for part in parts]), [part[1] for part in parts]
        sizes, widths = np.array([block.shape for block in blocks]).T
        self.lesson, self.present = np.repeat(np.arange(len(parts)), sizes), sizes > 0
        self.features, self.mean, self.spread = standardised(features)
        starts = np.cumsum(widths) - widths
        columns = np.concatenate([block.indices + at for block, at in zip(blocks, starts, strict=True)])
        offsets = np.cumsum(np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]))
        values = np.concatenate([block.data for block in blocks])
        self.shares = csr_array((values, columns, offsets), (sizes.sum(), widths.sum()))


def standardised(features: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """(posts, features) with mean 0 and spread 1, then the means and spreads. A constant becomes 0."""
    mean = features.sum(axis=0) / max(len(features), 1)
    centred = features - mean
    spread = np.sqrt(np.square(centred).sum(axis=0) / max(len(features), 1))
    spread[spread < 1e-9] = np.inf
    return centred / spread, mean, spread
