"""Everything that an answer is computed from. It never changes, so a reader takes one and needs no lock."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chimein.index import Index
from chimein.kernels import Floats
from chimein.personal import DocumentTerms, Parameters
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.factors import FactorRows, MemberFactors
from chimein.recommender.openings import Openings
from chimein.recommender.post_topics import PostTopics
from chimein.recommender.post_vectors import PostVectors
from chimein.recommender.ranker import CONVERSATION_RULE, INTEREST_RULE, MEMBER_RULE, Ranker
from chimein.recommender.results import Conversation
from chimein.recommender.signals import MODES
from chimein.recommender.view import SnapshotView
from chimein.storage.arrays import WEIGHTS, Contents, checked, verify
from chimein.topic_discourse import WordModel
from chimein.vectors import DIMENSIONS, PretrainedEncoder, TextEncoder, Trainer, WordVectors


class Fitted(NamedTuple):
    """What a fit learns. It names no member or post."""

    words: WordModel
    personal: Parameters
    word_vectors: WordVectors
    factors: MemberFactors = MemberFactors()
    draw: Floats = np.zeros((1, DIMENSIONS), np.float32)
    """The direction of the openings that more people join."""
    conversation_ranker: Ranker = Ranker(CONVERSATION_RULE)
    member_ranker: Ranker = Ranker(MEMBER_RULE)
    interest_ranker: Ranker = Ranker(INTEREST_RULE)
    pretrained: PretrainedEncoder | None = None

    def to_contents(self) -> Contents:
        parts = "words", "personal", "word_vectors", "conversation_ranker", "member_ranker", "interest_ranker"
        return {name: getattr(self, name).to_contents() for name in parts} | {
            "factors": self.factors._asdict(),
            "draw": self.draw,
            "pretrained": self.pretrained and self.pretrained.to_contents(),
        }

    @classmethod
    def from_contents(cls, contents: Contents, index: Index) -> "Fitted":
        words = WordModel.from_contents(contents["words"])
        personal = Parameters.from_contents(contents["personal"])
        verify(words.modes == MODES, "it has the wrong number of modes")
        feed, audience = (
            Ranker.from_contents(contents[f"{kind}_ranker"]) for kind in ("conversation", "member")
        )
        if "word_vectors" not in contents:  # Before format 3. They take seconds to learn.
            vectors = Trainer(index, seed=0).learn(index.shown, rounds=2).model
            return cls(words, personal, vectors, conversation_ranker=feed, member_ranker=audience)
        return cls(
            words,
            personal,
            WordVectors.from_contents(contents["word_vectors"]),
            MemberFactors.from_contents(contents["factors"]),
            checked(contents["draw"], np.float32, 1, DIMENSIONS, within=WEIGHTS),
            feed,
            audience,
            Ranker.from_contents(contents["interest_ranker"]),
            None
            if contents["pretrained"] is None
            else PretrainedEncoder.from_contents(contents["pretrained"]),
        )


@dataclass(frozen=True, eq=False)
class Snapshot:
    fitted: Fitted
    documents: DocumentTerms
    topics: PostTopics
    vectors: PostVectors
    openings: Openings
    factors: FactorRows
    exclusions: Exclusions
    summaries: dict[int, Conversation] = field(default_factory=dict)
    """Those that have been asked for, by conversation. It only saves work."""

    @classmethod
    def of(
        cls, index: Index, fitted: Fitted, exclusions: Exclusions, encoder: TextEncoder | None = None
    ) -> "Snapshot":
        """`encoder` is `fitted.word_vectors.encoder(index.lexicon)`, if that is at hand."""
        documents = DocumentTerms.of(index, fitted.personal)
        topics = PostTopics.of(documents, fitted.words)
        return cls(fitted, documents, topics, *_from_vectors(index, fitted, encoder), exclusions)

    def following(self, index: Index, exclusions: Exclusions) -> "Snapshot":
        """The snapshot of a later version of the index."""
        documents, topics, vectors, openings = self.documents, self.topics, self.vectors, self.openings
        if index is not self.index:
            documents, vectors = documents.following(index), vectors.following(index)
            topics, openings = topics.following(documents), openings.following(vectors)
        summaries, factors = self.summaries.copy(), self.factors.following(index.members)
        if index.log is not self.index.log or not exclusions.closes_as(self.exclusions):
            summaries.clear()
        elif summaries and len(added := index.posts[len(self.index.rows) :]):
            left = index.posts["conversation"][index.retired.array[len(self.index.retired) :]]
            for conversation in {*added["conversation"].tolist(), *left.tolist()}:
                summaries.pop(conversation, None)
        return Snapshot(self.fitted, documents, topics, vectors, openings, factors, exclusions, summaries)

    @property
    def index(self) -> Index:
        return self.documents.index

    @cached_property
    def view(self) -> SnapshotView:
        fitted, parts = self.fitted, (self.index, self.documents, self.topics, self.vectors, self.openings)
        return SnapshotView(
            *(part.view for part in parts),  # type: ignore[arg-type]
            self.exclusions,  # type: ignore[call-arg]
            fitted.personal.weights,
            fitted.words.topic_share,
            self.factors.model.factors,
            self.factors.rows.array,
            fitted.draw,
        )

    def to_contents(self) -> Contents:
        """All but the index, which must have no tail. What only removed posts gave is left out."""
        documents, factors = self.documents.without_unused_terms(), self.factors.without_strangers()
        fitted = self.fitted._replace(
            words=self.topics.words, personal=documents.parameters, factors=factors.model
        )
        parts = {
            "documents": documents,
            "topics": self.topics,
            "vectors": self.vectors,
            "openings": self.openings,
        }
        derived = {name: part.to_contents() for name, part in parts.items()}  # type: ignore[attr-defined]
        return fitted.to_contents() | derived | {"factor_rows": factors.rows}

    @classmethod
    def from_contents(cls, contents: Contents, index: Index, exclusions: Exclusions) -> "Snapshot":
        fitted = Fitted.from_contents(contents, index)
        if "documents" not in contents:  # Format 1 held nothing that is derived.
            return cls.of(index, fitted, exclusions)
        documents = DocumentTerms.from_contents(contents["documents"], index, fitted.personal)
        topics = PostTopics.from_contents(contents["topics"], documents, fitted.words)
        if "word_vectors" not in contents:
            return cls(fitted, documents, topics, *_from_vectors(index, fitted, None), exclusions)
        return cls(
            fitted,
            documents,
            topics,
            PostVectors.from_contents(contents["vectors"], index, fitted.word_vectors),
            Openings.from_contents(contents["openings"], index, fitted.pretrained),
            FactorRows.from_contents(contents["factor_rows"], fitted.factors, index.members),
            exclusions,
        )


def _from_vectors(
    index: Index, fitted: Fitted, encoder: TextEncoder | None
) -> tuple[PostVectors, Openings, FactorRows]:
    vectors = PostVectors.of(index, encoder or fitted.word_vectors.encoder(index.lexicon))
    return vectors, Openings.of(vectors, fitted.pretrained), FactorRows.of(fitted.factors, index.members)
