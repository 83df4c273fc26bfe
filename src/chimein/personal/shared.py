"""The default weighting: one set of parameters, learned by making established members new again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from chimein import parallel
from chimein.history import History
from chimein.kernels import Doubles, Ints, Longs
from chimein.modelfile import Contents
from chimein.personal.attribution import PRIOR_TRUST, Witness, fit_trust
from chimein.personal.background import Tally
from chimein.personal.bags import Bags, Matrix
from chimein.personal.factors import MOST_BETA, Edges, Factors
from chimein.personal.fitting import Course, Lesson
from chimein.personal.member import Mixture
from chimein.personal.mixing import BIAS, FRIENDS, OWN, apportion, prior_weights
from chimein.personal.neighbourhood import Neighbourhood, latest_posts
from chimein.personal.propagation import Graph
from chimein.personal.search import pattern_search
from chimein.personal.texts import Texts

LINKED_POSTS = 64
"""Pair terms join this many of a member's weightiest relevant posts."""

_COHORT = 24
_MOST_COHORTS = 24
_MOST_TERMS = 11_000_000  # In all the lessons' posts: this bounds a fit's time and memory.
_HIDDEN_POSTS = 24
_KEPT_POSTS = (0, 1, 1, 1, 2, 3, 5, 8, 20, 100)
_BOLDNESS = np.linspace(1, 0.1, 10)
_COST_OF_BETA = 5.0

Gather = Callable[[int, Ints], Ints]
"""From a member and their own posts, to their relevant posts."""


@dataclass(frozen=True, eq=False)
class Shared:
    weights: Doubles
    """As `mixing` lays them out."""
    beta: Doubles
    trust: Doubles
    """In each of a `Witness`'s numbers."""
    boldness: float = 1.0
    """As in `Mixture`."""

    def weigh(self, near: Neighbourhood, factors: Factors) -> tuple[Doubles, int]:
        """λ of each post, and the number of edges."""
        fields = self._fields(_describe(near, factors), near.own)
        shares, edges = scipy.special.expit(fields), 0
        if self.beta.any():
            posts = _weightiest(fields, near.own)
            links = factors.connect(near, posts)
            shares[posts], edges = _marginals(fields[posts], links, self.beta), len(links.first)
        apportion(self.weights, shares, near.own)
        return shares, edges

    def to_contents(self, factors: Factors) -> Contents:
        """Weights go by their features' names, so that a file outlives the addition of a feature."""
        return {
            "alpha": dict(zip(factors.local, self.weights[FRIENDS, :BIAS].tolist(), strict=True)),
            "beta": dict(zip(factors.pair, self.beta.tolist(), strict=True)),
            "own_length": self.weights[OWN, 0],
            "mixing": self.weights[:, BIAS:],
            "trust": self.trust,
            "boldness": self.boldness,
        }

    @classmethod
    def from_contents(cls, contents: Contents, factors: Factors) -> "Shared":
        weights = prior_weights(len(factors.local))
        weights[FRIENDS, :BIAS] = [contents["alpha"].get(name, 0) for name in factors.local]
        weights[OWN, 0], weights[:, BIAS:] = contents["own_length"], contents["mixing"]
        beta = np.array([contents["beta"].get(name, 0.0) for name in factors.pair])
        return cls(weights, beta, contents["trust"], contents["boldness"])

    def _fields(self, features: Doubles, own: int) -> Doubles:
        parts = (features[:own], self.weights[OWN]), (features[own:], self.weights[FRIENDS])
        return np.concatenate([np.einsum("pf,f->p", part, its[:BIAS]) + its[BIAS] for part, its in parts])


class _Pupil(NamedTuple):
    near: Neighbourhood
    hidden: Ints
    lesson: Lesson


def learn_shared(bags: Bags, tally: Tally, factors: Factors, gather: Gather, seed: int) -> Shared:
    """Learn α and the mixing from hidden words' likelihood, then β, and then the trust for attribution."""
    cohorts: list[list[_Pupil]] = []
    for members in _cohorts(bags.history, np.random.default_rng(seed)):
        if pupils := _make_new(bags, tally, factors, gather, members):
            cohorts.append(pupils)
        if sum(map(_terms_in, cohorts)) > _MOST_TERMS:
            break
    shared = Shared(prior_weights(len(factors.local)), np.zeros(len(factors.pair)), PRIOR_TRUST)
    if not cohorts:
        return shared
    pupils = [pupil for cohort in cohorts for pupil in cohort]
    shared = replace(shared, weights=Course([pupil.lesson for pupil in pupils]).fit())
    shared = replace(shared, beta=_best_beta(shared, pupils[: 2 * _COHORT], factors))
    boldness = _BOLDNESS[np.sum([_boldness_scores(shared, pupil) for pupil in pupils], axis=0).argmax()]
    trust = fit_trust([_trial(bags, shared, cohort) for cohort in cohorts])
    return replace(shared, boldness=float(boldness), trust=trust)


def _cohorts(history: History, rng: np.random.Generator) -> Iterator[dict[int, Ints]]:
    """Groups of members, each with their latest posts shuffled. A group is a small part of the community."""
    authors = history.posts["author"][history.rows]
    members, first, posts = np.unique(authors[authors >= 0], return_index=True, return_counts=True)
    order = np.argsort(first)
    order = order[posts[order] > 1]
    # Those with more to hide come sooner, but the busiest must not crowd out the rest.
    order = order[np.argsort(rng.exponential(size=len(order)) / np.minimum(posts[order], _HIDDEN_POSTS) ** 2)]
    size = min(_COHORT, max(2, len(members) // 8))
    for part in parallel.even_shards(len(order), size)[:_MOST_COHORTS]:
        yield {
            member: rng.permutation(latest_posts(history, member)) for member in members[order[part]].tolist()
        }


def _make_new(
    bags: Bags, tally: Tally, factors: Factors, gather: Gather, members: dict[int, Ints]
) -> list[_Pupil]:
    """Lessons from a community in which each of `members` has written only a few of their posts."""
    history, conversation = bags.history, bags.history.posts["conversation"]
    kept = {
        member: _newest_first(
            history, member, posts[: min(_KEPT_POSTS[i % len(_KEPT_POSTS)], len(posts) // 2)]
        )
        for i, (member, posts) in enumerate(members.items())
    }
    everything = np.concatenate([history.by_author[member] for member in members])
    remaining = np.concatenate([*kept.values()])
    unwritten = np.setdiff1d(everything, remaining)
    background = tally.swapping(Tally.of(bags, everything), Tally.of(bags, remaining)).background()
    community = background.probability * (background.counts > 0)
    # Learning from every term would chase the day's news, which says nothing of who is writing.
    pooled = ~background.clannish
    pooled[:1] = True

    def pupil(member: int) -> _Pupil:
        own, posts = kept[member], members[member]
        # Posts of one conversation quote each other, which would teach copying.
        hidden = posts[~np.isin(conversation[posts], conversation[own])][:_HIDDEN_POSTS]
        relevant = gather(member, own)
        relevant = relevant[
            ~np.isin(relevant, unwritten) & ~np.isin(conversation[relevant], conversation[hidden])
        ]
        near = Neighbourhood(bags, background, member, own, relevant)
        texts, listed = bags.matrix(hidden, len(community))
        matrix = Matrix(near.matrix.data, near.matrix.indices, near.matrix.indptr)
        features, words = _describe(near, factors), bags.view.words[hidden] * listed
        return _Pupil(near, hidden, Lesson.of(near.own, features, matrix, (texts, words), community, pooled))

    pupils: list[_Pupil] = []
    for each in map(pupil, members):
        if len(each.near) and len(each.lesson.counts):
            pupils.append(each)
        if _terms_in(pupils) > _MOST_TERMS:
            break
    return pupils


def _terms_in(pupils: Iterable[_Pupil]) -> int:
    return sum(pupil.near.matrix.nnz for pupil in pupils)


def _newest_first(history: History, member: int, rows: Ints) -> Ints:
    latest = latest_posts(history, member)
    return latest[np.isin(latest, rows)]


def _describe(near: Neighbourhood, factors: Factors) -> Doubles:
    """Relevant posts are judged against one another, since many features grow with a member's history.

    The member's own are judged by length alone, in the first column.
    """
    features = factors.describe(near)
    features[: near.own] = 0
    features[: near.own, 0] = np.log(near.words[: near.own])
    if len(near) > near.own:
        features[near.own :] -= features[near.own :].mean(axis=0)
    return features


def _weightiest(fields: Doubles, own: int) -> Longs:
    return own + np.argsort(-fields[own:], kind="stable")[:LINKED_POSTS]


def _marginals(fields: Doubles, edges: Edges, beta: Doubles) -> Doubles:
    return Graph(len(fields), edges.first, edges.second).propagate(fields, edges.couplings(beta)).marginals


def _best_beta(shared: Shared, pupils: list[_Pupil], factors: Factors) -> Doubles:
    """Edges cost time, so β leaves 0 only for a clear gain."""
    course = Course([pupil.lesson for pupil in pupils])
    fields = [shared._fields(pupil.lesson.features, pupil.near.own) for pupil in pupils]
    linked = [_weightiest(its, pupil.near.own) for pupil, its in zip(pupils, fields, strict=True)]
    edges = [factors.connect(pupil.near, posts) for pupil, posts in zip(pupils, linked, strict=True)]

    def loss(beta: Doubles) -> float:
        marginals = [scipy.special.expit(its) for its in fields]
        for result, its, posts, links in zip(marginals, fields, linked, edges, strict=True):
            result[posts] = _marginals(its[posts], links, beta)
        likelihood, _, _ = course.judge(shared.weights, np.concatenate(marginals))
        return _COST_OF_BETA * float(np.abs(beta).sum()) - likelihood

    most = np.full(len(shared.beta), MOST_BETA)
    return pattern_search(loss, shared.beta, -most, most, trials=4 * len(most))


def _mixture(shared: Shared, pupil: _Pupil) -> Mixture:
    shares = scipy.special.expit(shared._fields(pupil.lesson.features, pupil.near.own))
    apportion(shared.weights, shares, pupil.near.own)
    return Mixture(pupil.near, shares)


def _boldness_scores(shared: Shared, pupil: _Pupil) -> Doubles:
    """The mean log probability of the hidden words at each `_BOLDNESS`."""
    background, mixed = pupil.near.background, _mixture(shared, pupil).mixed()
    terms = Texts.posted(pupil.near.bags, pupil.hidden).terms
    terms = terms[background.counts[terms] > 0]
    doubtful, doubt = (mixed - background.probability) * ~background.clannish, 1 - _BOLDNESS[:, None]
    probabilities = (mixed[terms] - doubt * doubtful[terms]) / (1 - doubt * doubtful.sum())
    scores: Doubles = np.log(probabilities).mean(axis=1)
    return scores


def _trial(bags: Bags, shared: Shared, cohort: list[_Pupil]) -> tuple[Doubles, Longs]:
    """The evidence for each of the cohort as the author of each hidden post, and the true authors."""
    hidden = Texts.posted(bags, np.concatenate([pupil.hidden for pupil in cohort]))
    witness = Witness(hidden, bags.history, cohort[0].near.background)
    evidence = [witness.evidence(_mixture(shared, pupil)) for pupil in cohort]
    authors = np.repeat(np.arange(len(cohort)), [len(pupil.hidden) for pupil in cohort])
    return np.stack(evidence, axis=1), authors
