"""The default weighting: one set of parameters, learned by hiding most of established members' posts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from chimein import parallel
from chimein.index import Index
from chimein.kernels import Doubles, Ints, Longs
from chimein.personal.attribution import PRIOR_TRUST, AuthorshipFeatures, fit_trust
from chimein.personal.background import Tally
from chimein.personal.document_terms import DocumentTerms, Matrix
from chimein.personal.factors import MOST_BETA, Edges, Factors
from chimein.personal.fitting import TrainingExample, TrainingSet
from chimein.personal.member import PostMixture
from chimein.personal.mixing import BIAS, FRIENDS, OWN, apportion, prior_weights
from chimein.personal.neighbourhood import Neighbourhood, latest_posts
from chimein.personal.propagation import Graph
from chimein.personal.search import pattern_search
from chimein.personal.texts import Texts
from chimein.storage.arrays import Contents, checked, checked_weight

LINKED_POSTS = 64
"""Pair terms join this many of a member's weightiest relevant posts."""

_COHORT = 24
_MOST_COHORTS = 24
_MOST_TERMS = 11_000_000  # In all the examples' posts: this bounds a fit's time and memory.
_HIDDEN_POSTS = 24
_KEPT_POSTS = (0, 1, 1, 1, 2, 3, 5, 8, 20, 100)
_BOLDNESS = np.linspace(1, 0.1, 10)
_COST_OF_BETA = 5.0

Gather = Callable[[int, Ints], Ints]
"""A function that takes a member and their own posts, and gives their relevant posts."""


@dataclass(frozen=True, eq=False)
class Shared:
    weights: Doubles
    """The weights of own and of friends' posts, as `mixing` lays them out."""
    beta: Doubles
    trust: Doubles
    """The weight of each of the `AuthorshipFeatures`."""
    boldness: float = 1.0
    """The value for `PostMixture.boldness`."""

    def weigh(self, near: Neighbourhood, factors: Factors) -> tuple[Doubles, int]:
        """The weight λ of each post in the member's model, and the number of edges in their graph."""
        fields = self._fields(_describe(near, factors), near.own)
        shares, edges = scipy.special.expit(fields), 0
        if self.beta.any():
            posts = _weightiest(fields, near.own)
            links = factors.connect(near, posts)
            shares[posts], edges = _marginals(fields[posts], links, self.beta), len(links.first)
        apportion(self.weights, shares, near.own)
        return shares, edges

    def to_contents(self, factors: Factors) -> Contents:
        """What a model file stores. Weights go by feature name, so a file outlives a new feature."""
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
        beta = np.array([checked_weight(contents["beta"].get(name, 0.0)) for name in factors.pair])
        return cls(
            weights,
            beta,
            checked(contents["trust"], np.float64, len(PRIOR_TRUST)),
            float(contents["boldness"]),
        )

    def _fields(self, features: Doubles, own: int) -> Doubles:
        parts = (features[:own], self.weights[OWN]), (features[own:], self.weights[FRIENDS])
        return np.concatenate([np.einsum("pf,f->p", part, its[:BIAS]) + its[BIAS] for part, its in parts])


class _Newcomer(NamedTuple):
    """An established member with most of their posts hidden."""

    near: Neighbourhood
    hidden: Ints
    example: TrainingExample


def learn_shared(
    documents: DocumentTerms, tally: Tally, factors: Factors, gather: Gather, seed: int
) -> Shared:
    """Learn α and the mixing from hidden words' likelihood, then β, and then the trust for attribution."""
    cohorts: list[list[_Newcomer]] = []
    for members in _cohorts(documents.index, np.random.default_rng(seed)):
        if newcomers := _simulate_newcomers(documents, tally, factors, gather, members):
            cohorts.append(newcomers)
        if sum(map(_terms_in, cohorts)) > _MOST_TERMS:
            break
    shared = Shared(prior_weights(len(factors.local)), np.zeros(len(factors.pair)), PRIOR_TRUST)
    if not cohorts:
        return shared
    newcomers = [newcomer for cohort in cohorts for newcomer in cohort]
    shared = replace(shared, weights=TrainingSet([newcomer.example for newcomer in newcomers]).fit())
    shared = replace(shared, beta=_best_beta(shared, newcomers[: 2 * _COHORT], factors))
    boldness = _BOLDNESS[
        np.sum([_boldness_scores(shared, newcomer) for newcomer in newcomers], axis=0).argmax()
    ]
    trust = fit_trust([_trial(documents, shared, cohort) for cohort in cohorts])
    return replace(shared, boldness=float(boldness), trust=trust)


def _cohorts(index: Index, rng: np.random.Generator) -> Iterator[dict[int, Ints]]:
    """Groups of members, each with their latest posts shuffled. A group is a small part of the community."""
    authors = index.posts["author"][index.shown]
    members, first, posts = np.unique(authors[authors >= 0], return_index=True, return_counts=True)
    order = np.argsort(first)
    order = order[posts[order] > 1]
    # Those with more to hide come sooner, but the busiest must not crowd out the rest.
    order = order[np.argsort(rng.exponential(size=len(order)) / np.minimum(posts[order], _HIDDEN_POSTS) ** 2)]
    size = min(_COHORT, max(2, len(members) // 8))
    for part in parallel.even_shards(len(order), size)[:_MOST_COHORTS]:
        yield {
            member: rng.permutation(latest_posts(index, member)) for member in members[order[part]].tolist()
        }


def _simulate_newcomers(
    documents: DocumentTerms, tally: Tally, factors: Factors, gather: Gather, members: dict[int, Ints]
) -> list[_Newcomer]:
    """Simulate newcomers: hide all but a few posts of each of `members`, and make an example of each."""
    index, conversation = documents.index, documents.index.posts["conversation"]
    kept = {
        member: _newest_first(index, member, posts[: min(_KEPT_POSTS[i % len(_KEPT_POSTS)], len(posts) // 2)])
        for i, (member, posts) in enumerate(members.items())
    }
    everything = np.concatenate([index.by_author[member] for member in members])
    remaining = np.concatenate([*kept.values()])
    unwritten = np.setdiff1d(everything, remaining)
    background = tally.swapping(Tally.of(documents, everything), Tally.of(documents, remaining)).background()
    community = background.probability * (background.counts > 0)
    # Learning from every term would chase the day's news, which says nothing of who is writing.
    pooled = ~background.specific
    pooled[:1] = True

    def newcomer(member: int) -> _Newcomer:
        own, posts = kept[member], members[member]
        # Posts of one conversation quote each other, which would teach copying.
        hidden = posts[~np.isin(conversation[posts], conversation[own])][:_HIDDEN_POSTS]
        relevant = gather(member, own)
        relevant = relevant[
            ~np.isin(relevant, unwritten) & ~np.isin(conversation[relevant], conversation[hidden])
        ]
        near = Neighbourhood(documents, background, member, own, relevant)
        texts, listed = documents.matrix(hidden, len(community))
        matrix = Matrix(near.matrix.data, near.matrix.indices, near.matrix.indptr)
        features, words = _describe(near, factors), documents.view.words[hidden] * listed
        return _Newcomer(
            near, hidden, TrainingExample.of(near.own, features, matrix, (texts, words), community, pooled)
        )

    newcomers: list[_Newcomer] = []
    for each in map(newcomer, members):
        if len(each.near) and len(each.example.counts):
            newcomers.append(each)
        if _terms_in(newcomers) > _MOST_TERMS:
            break
    return newcomers


def _terms_in(newcomers: Iterable[_Newcomer]) -> int:
    return sum(newcomer.near.matrix.nnz for newcomer in newcomers)


def _newest_first(index: Index, member: int, rows: Ints) -> Ints:
    latest = latest_posts(index, member)
    return latest[np.isin(latest, rows)]


def _describe(near: Neighbourhood, factors: Factors) -> Doubles:
    """The posts' features, centred over the relevant posts, since many grow with a member's history.

    The member's own posts have one feature, their length, in the first column.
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


def _best_beta(shared: Shared, newcomers: list[_Newcomer], factors: Factors) -> Doubles:
    """Search for the pair weights β. Edges cost time, so β stays 0 unless the gain is clear."""
    training = TrainingSet([newcomer.example for newcomer in newcomers])
    fields = [shared._fields(newcomer.example.features, newcomer.near.own) for newcomer in newcomers]
    linked = [_weightiest(its, newcomer.near.own) for newcomer, its in zip(newcomers, fields, strict=True)]
    edges = [factors.connect(newcomer.near, posts) for newcomer, posts in zip(newcomers, linked, strict=True)]

    def loss(beta: Doubles) -> float:
        marginals = [scipy.special.expit(its) for its in fields]
        for result, its, posts, links in zip(marginals, fields, linked, edges, strict=True):
            result[posts] = _marginals(its[posts], links, beta)
        likelihood, _, _ = training.judge(shared.weights, np.concatenate(marginals))
        return _COST_OF_BETA * float(np.abs(beta).sum()) - likelihood

    most = np.full(len(shared.beta), MOST_BETA)
    return pattern_search(loss, shared.beta, -most, most, trials=4 * len(most))


def _mixture(shared: Shared, newcomer: _Newcomer) -> PostMixture:
    shares = scipy.special.expit(shared._fields(newcomer.example.features, newcomer.near.own))
    apportion(shared.weights, shares, newcomer.near.own)
    return PostMixture(newcomer.near, shares)


def _boldness_scores(shared: Shared, newcomer: _Newcomer) -> Doubles:
    """The mean log probability of the hidden words at each `_BOLDNESS`."""
    background, mixed = newcomer.near.background, _mixture(shared, newcomer).mixed()
    terms = Texts.posted(newcomer.near.documents, newcomer.hidden).terms
    terms = terms[background.counts[terms] > 0]
    doubtful, doubt = (mixed - background.probability) * ~background.specific, 1 - _BOLDNESS[:, None]
    probabilities = (mixed[terms] - doubt * doubtful[terms]) / (1 - doubt * doubtful.sum())
    scores: Doubles = np.log(probabilities).mean(axis=1)
    return scores


def _trial(documents: DocumentTerms, shared: Shared, cohort: list[_Newcomer]) -> tuple[Doubles, Longs]:
    """The evidence for each of the cohort as the author of each hidden post, and the true authors."""
    hidden = Texts.posted(documents, np.concatenate([newcomer.hidden for newcomer in cohort]))
    authorship = AuthorshipFeatures(hidden, documents.index, cohort[0].near.background)
    evidence = [authorship.evidence(_mixture(shared, newcomer)) for newcomer in cohort]
    authors = np.repeat(np.arange(len(cohort)), [len(newcomer.hidden) for newcomer in cohort])
    return np.stack(evidence, axis=1), authors
