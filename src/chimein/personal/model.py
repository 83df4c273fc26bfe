"""The public class: settings, an index of posts, and members' models built from it on demand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self, get_args
from weakref import WeakSet

import numpy as np
import scipy

from chimein import progress
from chimein.community import Community, events_in
from chimein.errors import UnknownIdError, require
from chimein.events.parsing import clean_id
from chimein.events.schema import Events
from chimein.ids import NOBODY
from chimein.index import Index, IndexWriter
from chimein.kernels import Doubles, Ints
from chimein.model import Model
from chimein.personal.attribution import AuthorshipFeatures, Guess
from chimein.personal.background import Background, Tally
from chimein.personal.bigrams import BigramCounts
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.factors import Factors
from chimein.personal.features import (
    LOCAL_FEATURES,
    PAIR_FEATURES,
    PAPERS_FEATURES,
    LocalFeature,
    PairFeature,
)
from chimein.personal.heldout import FLOOR, HeldOut
from chimein.personal.member import MemberModel, PostMixture
from chimein.personal.mixing import FRIENDS, prior_weights
from chimein.personal.neighbourhood import Neighbourhood, Relevant, latest_posts, relevant_posts
from chimein.personal.parameters import Parameters
from chimein.personal.profile import LanguageProfile
from chimein.personal.search import Weighting
from chimein.personal.shared import Shared, learn_shared
from chimein.personal.smoothing import SMOOTHERS, Base, smoothed_base
from chimein.personal.texts import Texts
from chimein.personal.vocabulary import TermVocabulary
from chimein.storage.arrays import Contents, checked

WeightingName = Literal["shared", "fgm", "lr", "ps", "cosine", "base"]
Words = Literal["all", "content"]

_SHARED_POSTS, _PAPERS_POSTS, _MOST_SEARCHED_POSTS = 8192, 250, 2000


class _Posts:
    """The latest document-term matrix for one vocabulary. Variants with another share its writer."""

    def __init__(self, writer: IndexWriter, parameters: Parameters, beside: "_Posts | None" = None) -> None:
        self.writer, self.documents = writer, DocumentTerms.of(writer.index, parameters)
        self._variants: WeakSet[_Posts] = WeakSet() if beside is None else beside._variants
        self._variants.add(self)

    def observe(self, events: Events) -> None:
        self.writer.observe(events)
        self.writer.tidy()
        for variant in self._variants:
            variant.documents = variant.documents.following(self.writer.index)


@dataclass(frozen=True, eq=False)
class _State:
    posts: _Posts
    background: Background
    shared: Shared | None
    pairs: BigramCounts | None

    @property
    def documents(self) -> DocumentTerms:
        return self.posts.documents


@dataclass(frozen=True, kw_only=True, eq=False)
class PersonalLanguageModel(Model[_State]):
    """A language model for every member, enriched from the posts around them (Huang et al. 2016)."""

    weighting: WeightingName = "shared"
    """How relevant posts are weighed: by parameters learned across members, or in one of the paper's ways."""
    smoother: str | Base | None = None
    """A name in `SMOOTHERS`, or a function. By default Dirichlet, which "shared" learns for itself."""
    smoothing: float | None = None
    """The named smoother's one constant."""
    order: int = 1
    relevant: Relevant | None = None
    """By default "circle" for the shared weighting, and "friends" for the paper's."""
    max_posts: int | None = None
    """Relevant posts per member: by default 8,192 for the shared weighting, and 250 for the paper's."""
    words: Words = "all"
    """Every token, or only stems of content words and hashtags."""
    min_count: int = 1
    features: Mapping[str, LocalFeature] = field(default_factory=dict)
    """Local features to add."""
    pair_features: Mapping[str, PairFeature] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in {
            "weighting": get_args(WeightingName),
            "smoother": (self.smoother,) if callable(self.smoother) else (*SMOOTHERS, None),
            "order": (1, 2),
            "relevant": (*get_args(Relevant), None),
            "words": get_args(Words),
        }.items():
            value = getattr(self, name)
            require(value in choices, f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
        if self.smoothing is not None:
            require(not callable(self.smoother), "smoothing is for a named smoother; leave it out")
            most = SMOOTHERS[str(self.smoother or "dirichlet")].most
            require(
                0 < self.smoothing <= most and math.isfinite(self.smoothing),
                f"smoothing must be over 0 and at most {most:g}",
            )
        require(self.min_count >= 1, f"min_count must be at least 1, not {self.min_count}")
        self._check_size(1 if self.max_posts is None else self.max_posts)

    def fit(self, community: Community) -> Self:
        self._check(community)
        with progress.stage("Learning members' language"):
            return self._learn(self._index(IndexWriter.of(community)))

    def variant(self, **settings: Any) -> Self:
        """A fitted model with other settings, without reading the text again.

        The two share their posts, so what one observes both know. They share the vocabulary too, unless
        `words` or `min_count` differs.
        """
        other, state = replace(self, **settings), self._state
        if settings.keys() <= {"smoother", "smoothing"}:  # Nothing that is learned depends on these.
            return other._adopt(state)
        if (other.words, other.min_count) != (self.words, self.min_count):
            return other._learn(other._index(state.posts.writer, state.posts))
        return other._learn(state.posts, state)

    def observe(self, posts: Any = (), follows: Any = ()) -> None:
        """Take in new posts and follows, as records or data frames. Members' models follow at once."""
        self._state.posts.observe(events_in(posts, follows))

    @property
    def simulated(self) -> bool:
        return self._state.documents.index.simulated

    @property
    def vocabulary(self) -> list[str]:
        """The terms that every member's model is a distribution over, commonest first."""
        return list(self._state.documents.parameters.vocabulary.terms)

    @property
    def members(self) -> list[str]:
        """Everyone who has posted, follows or is followed."""
        index = self._state.documents.index
        lines = index.by_author, index.follows.by_follower, index.follows.by_followee
        return sorted(index.members[member] for member in set().union(*(each.keys() for each in lines)))

    def member(
        self,
        user: str,
        *,
        held_out: Sequence[str] | None = None,
        posts: Sequence[str] | None = None,
        rivals: Mapping[str, Sequence[str]] | None = None,
    ) -> MemberModel:
        """The model of `user`. For someone unknown it is the community's.

        The paper's weightings search for the least perplexity on the `held_out` texts or, with `rivals`
        (each one's held-out texts), for the best attribution. `posts` are the ids of the relevant posts.
        """
        state, factors = self._state, self._factors
        near = self._neighbourhood(user, posts)
        alpha, beta, edges = np.zeros(0), np.zeros(0), 0
        if state.shared is not None:
            shares, edges = state.shared.weigh(near, factors)
            alpha, beta = state.shared.weights[FRIENDS], state.shared.beta
            if self.smoother is None and self.smoothing is None:
                return self._model(
                    user, PostMixture(near, shares, boldness=state.shared.boldness), alpha, beta, edges
                )
            relevant = shares[near.own :]
        elif self.weighting == "base":
            relevant = np.zeros(len(near) - near.own)
        else:
            weighting = Weighting(self.weighting, near, factors)
            point = self._search(weighting, near, held_out, rivals or {})
            _, relevant, alpha, beta, edges = weighting.at(point)
        own = np.full(near.own, (1 - relevant.sum()) / max(near.own, 1))
        mixture = PostMixture(near, (1 - FLOOR) * np.concatenate([own, relevant]), self._base)
        return self._model(user, mixture, alpha, beta, edges)

    def perplexity(self, user: str, texts: Sequence[str]) -> float:
        """How surprised the member's model is by `texts`, per word (equation 11)."""
        return self.member(user).perplexity(texts)

    def profile(self, user: str, k: int = 10) -> LanguageProfile:
        """The `k` words that most set the member apart, and the `k` friends and posts that weigh most."""
        return self.member(user).profile(k)

    def attribute(self, texts: Sequence[str], candidates: Sequence[str | MemberModel]) -> list[Guess]:
        """Who wrote each text (equation 12). A candidate is a member's id, or a model from `member`."""
        require(not isinstance(candidates, str), "give a list of candidates, not one string")
        named = {each.user if isinstance(each, MemberModel) else str(each): each for each in candidates}
        require(bool(named), "give at least one candidate")
        state, read = self._state, Texts.read(self._state.documents, texts)
        authorship = AuthorshipFeatures(read, state.documents.index, state.background)
        scores = np.empty((read.shape[0], len(named)))
        for column, (user, given) in zip(scores.T, progress.track(named.items(), "Scoring"), strict=True):
            model = given if isinstance(given, MemberModel) else self.member(user)
            require(
                model._documents.parameters is state.documents.parameters,
                f"the model of {user!r} has another vocabulary; use `variant`",
            )
            if state.shared is None or self.order > 1:
                column[:] = model.score(read)
            else:
                column[:] = (authorship.evidence(model._mixture) * state.shared.trust).sum(axis=1)
        users = list(named)
        return [
            Guess(users[row.argmax()], dict(zip(users, scipy.special.softmax(row).tolist(), strict=True)))
            for row in scores
        ]

    @property
    def _factors(self) -> Factors:
        local = LOCAL_FEATURES if self.weighting == "shared" else PAPERS_FEATURES
        return Factors({**local, **self.features}, {**PAIR_FEATURES, **self.pair_features})

    def _check_size(self, posts: int) -> None:
        most = 8 * _SHARED_POSTS if self.weighting == "shared" else _MOST_SEARCHED_POSTS
        require(1 <= posts <= most, f"{self.weighting!r} takes 1 to {most:,} relevant posts, not {posts:,}")

    def _index(self, writer: IndexWriter, beside: _Posts | None = None) -> _Posts:
        index = writer.index
        vocabulary = TermVocabulary.of(
            index.tokens(index.shown), self.min_count, every_token=self.words == "all"
        )
        return _Posts(writer, Parameters(vocabulary, prior_weights(0)), beside)

    def _learn(self, posts: _Posts, known: _State | None = None) -> Self:
        documents, index, shared, pairs = posts.documents, posts.writer.index, None, None
        if known is None or self.weighting == "shared":
            tally = Tally.of(documents, index.shown)
        if self.weighting == "shared":
            shared = learn_shared(documents, tally, self._factors, partial(self._gather, index), self.seed)
        if self.order > 1:
            pairs = (known and known.pairs) or BigramCounts.of(
                Texts.posted(documents, index.shown), np.ones(index.everything.count(0))
            )
        return self._adopt(_State(posts, known.background if known else tally.background(), shared, pairs))

    def _gather(self, index: Index, member: int, own: Ints) -> Ints:
        if self.weighting == "base":
            return own[:0]
        shared = self.weighting == "shared"
        relevant = self.relevant or ("circle" if shared else "friends")
        return relevant_posts(
            index, member, own, relevant, self.max_posts or (_SHARED_POSTS if shared else _PAPERS_POSTS)
        )

    def _neighbourhood(self, user: str, posts: Sequence[str] | None) -> Neighbourhood:
        state, index = self._state, self._state.documents.index
        member = index.members.find(clean_id(str(user)))
        own = latest_posts(index, member)
        if posts is None:
            relevant = self._gather(index, member, own)
        else:
            posts = list(dict.fromkeys(posts))
            self._check_size(len(posts) or 1)
            relevant = np.fromiter(
                map(state.posts.writer.shown_row, map(clean_id, map(str, posts))), np.int32
            )
            if NOBODY in relevant:
                raise UnknownIdError(f"no post has the id {posts[relevant.argmin()]!r}")
        return Neighbourhood(state.documents, state.background, member, own, relevant)

    def _base(self, near: Neighbourhood) -> Doubles:
        return smoothed_base(near, self.smoother or "dirichlet", self.smoothing)

    def _search(
        self,
        weighting: Weighting,
        near: Neighbourhood,
        held_out: Sequence[str] | None,
        rivals: Mapping[str, Sequence[str]],
    ) -> Doubles:
        documents = self._state.documents
        if held_out is not None:
            texts = Texts.read(documents, held_out)
        else:  # The member's latest third stands in, and is kept from the model while it is searched for.
            hidden, own, relevant = np.split(near.rows, [(near.own + 1) // 3, near.own])
            texts, near = (
                Texts.posted(documents, hidden),
                Neighbourhood(documents, near.background, near.member, own, relevant),
            )
            weighting = Weighting(self.weighting, near, self._factors)
        community = FLOOR * near.background.probability
        others = [
            (
                (1 - FLOOR) * self._base(self._neighbourhood(rival, ())) + community,
                Texts.read(documents, theirs),
            )
            for rival, theirs in rivals.items()
        ]
        return weighting.search(HeldOut(near, self._base(near), texts, others))

    def _model(
        self, user: str, mixture: PostMixture, alpha: Doubles, beta: Doubles, edges: int
    ) -> MemberModel:
        local, pair = self._factors
        alphas, betas = (
            dict(zip(local, alpha.tolist(), strict=False)),
            dict(zip(pair, beta.tolist(), strict=False)),
        )
        return MemberModel(str(user), alphas, betas, edges, mixture, self._state.documents, self._state.pairs)

    def _dump_settings(self) -> Contents:
        own_code = callable(self.smoother) or self.features or self.pair_features
        require(
            not own_code, "a model file holds no code, so a model with your own functions cannot be saved"
        )
        return super()._dump_settings()

    def _dump(self, state: _State) -> Contents:
        return {
            **state.posts.writer.snapshot().to_contents(),
            "vocabulary": state.documents.parameters.vocabulary.to_contents(),
            # "clannishness" is the key that format 1 gives to specificity.
            "background": {"counts": state.background.counts, "clannishness": state.background.specificity},
            "shared": state.shared and state.shared.to_contents(self._factors),
            "pairs": state.pairs and {"keys": state.pairs.keys, "counts": state.pairs.counts},
        }

    def _restore(self, contents: Contents) -> _State:
        parameters = Parameters(TermVocabulary.from_contents(contents["vocabulary"]), prior_weights(0))
        terms, background, pairs = len(parameters.vocabulary), contents["background"], contents["pairs"]
        if pairs:
            keys = checked(pairs["keys"], np.int64, None, within=range(max(terms, 1) << 32))
            pairs = BigramCounts(keys, checked(pairs["counts"], np.float64, len(keys)))
        return _State(
            _Posts(IndexWriter.from_contents(contents), parameters),
            Background(
                checked(background["counts"], np.int64, terms),
                checked(background["clannishness"], np.float64, terms),
            ),
            Shared.from_contents(contents["shared"], self._factors) if self.weighting == "shared" else None,
            pairs,
        )
