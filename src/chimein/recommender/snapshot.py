"""Everything that an answer is computed from. It never changes, so a reader takes one and needs no lock."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from chimein.index import Index
from chimein.personal import DocumentTerms, Parameters
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.post_topics import PostTopics
from chimein.recommender.ranker import CONVERSATION_RULE, MEMBER_RULE, Ranker
from chimein.recommender.results import Conversation
from chimein.recommender.signals import MODES
from chimein.recommender.view import SnapshotView
from chimein.storage.arrays import Contents, verify
from chimein.topic_discourse import WordModel


class Fitted(NamedTuple):
    """What a fit learns. It holds nothing about any one member or post."""

    words: WordModel
    personal: Parameters
    conversation_ranker: Ranker = Ranker(CONVERSATION_RULE)
    member_ranker: Ranker = Ranker(MEMBER_RULE)

    @classmethod
    def from_contents(cls, contents: Contents) -> "Fitted":
        fitted = cls(
            WordModel.from_contents(contents["words"]),
            Parameters.from_contents(contents["personal"]),
            Ranker.from_contents(contents["conversation_ranker"]),
            Ranker.from_contents(contents["member_ranker"]),
        )
        verify(fitted.words.modes == MODES, "it has the wrong number of modes")
        return fitted


@dataclass(frozen=True, eq=False)
class Snapshot:
    fitted: Fitted
    documents: DocumentTerms
    topics: PostTopics
    exclusions: Exclusions
    summaries: dict[int, Conversation] = field(default_factory=dict)
    """Those that have been asked for, by conversation. It only saves work."""

    @classmethod
    def of(cls, index: Index, fitted: Fitted, exclusions: Exclusions) -> "Snapshot":
        documents = DocumentTerms.of(index, fitted.personal)
        return cls(fitted, documents, PostTopics.of(documents, fitted.words), exclusions)

    def following(self, index: Index, exclusions: Exclusions) -> "Snapshot":
        """The snapshot of a later version of the index."""
        documents, topics, summaries = self.documents, self.topics, self.summaries.copy()
        if index is not self.index:
            documents = documents.following(index)
            topics = topics.following(documents)
        if index.log is not self.index.log or not exclusions.closes_as(self.exclusions):
            summaries.clear()
        elif summaries and len(added := index.posts[len(self.index.rows) :]):
            left = index.posts["conversation"][index.retired.array[len(self.index.retired) :]]
            for conversation in {*added["conversation"].tolist(), *left.tolist()}:
                summaries.pop(conversation, None)
        return Snapshot(self.fitted, documents, topics, exclusions, summaries)

    @property
    def index(self) -> Index:
        return self.documents.index

    @cached_property
    def view(self) -> SnapshotView:
        views = self.index.view, self.documents.view, self.topics.view
        return SnapshotView(
            *views, self.exclusions, self.fitted.personal.weights, self.fitted.words.topic_share
        )

    def to_contents(self) -> Contents:
        """All but the index, which must have no tail. Words that only removed posts had are left out."""
        documents = self.documents.without_unused_terms()
        fitted = self.fitted._replace(words=self.topics.words, personal=documents.parameters)
        parts = {**fitted._asdict(), "documents": documents, "topics": self.topics}
        return {name: part.to_contents() for name, part in parts.items()}

    @classmethod
    def from_contents(cls, contents: Contents, index: Index, exclusions: Exclusions) -> "Snapshot":
        fitted = Fitted.from_contents(contents)
        if "documents" not in contents:  # Format 1 held nothing that is derived.
            return cls.of(index, fitted, exclusions)
        documents = DocumentTerms.from_contents(contents["documents"], index, fitted.personal)
        return cls(
            fitted, documents, PostTopics.from_contents(contents["topics"], index, fitted.words), exclusions
        )
