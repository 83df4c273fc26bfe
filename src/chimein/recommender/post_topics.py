"""Each post's topics, modes and keywords, and the posts of each topic and keyword."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein import parallel
from chimein.ids import NOBODY
from chimein.index import Index, Timelines, TimelinesView
from chimein.kernels import Ints, Longs, kernel, step
from chimein.personal import DocumentTerms, DocumentTermsView
from chimein.storage.arrays import Column, Contents, checked
from chimein.topic_discourse import Inferencer, WordModel
from chimein.topic_discourse.topic_names import spelt

KEYWORDS = 4
FULL = 255
"""A topic's or a mode's share of a post is stored in one byte, of which this is all."""

_SHARD_POSTS = 262_144


class PostTopicsView(NamedTuple):
    topics: NDArray[np.uint8]  # [posts, K]
    modes: NDArray[np.uint8]  # [posts, D]
    keywords: Ints  # [posts, KEYWORDS]: terms, most telling first, padded with NOBODY.
    by_topic: TimelinesView
    by_keyword: TimelinesView


@dataclass(frozen=True, eq=False)
class PostTopics:
    """Each column has a row for each of one index's."""

    index: Index
    inferencer: Inferencer
    topics: Column
    modes: Column
    keywords: Column
    by_topic: Timelines
    by_keyword: Timelines
    uses: Ints
    """How often the posts that may be shown use each of the model's words. An unused one is never quoted."""

    @classmethod
    def of(cls, documents: DocumentTerms, words: WordModel) -> "PostTopics":
        index = documents.index
        columns = (
            Column.empty(np.uint8, words.topics),
            Column.empty(np.uint8, words.modes),
            Column.empty(np.int32, KEYWORDS),
        )
        lines, uses = Timelines.empty(index.posts), np.zeros(len(words.vocabulary), np.int32)
        return cls(index, words.reader(index.lexicon), *columns, lines, lines, uses).following(documents)

    def following(self, documents: DocumentTerms) -> "PostTopics":
        """Those of a later version of the index."""
        index = documents.index
        inferencer = self.inferencer.caught_up()
        topics = self.topics
        modes = self.modes
        if index.log is not self.index.log:
            return self.of(documents, inferencer.words)
        rows = np.arange(len(topics), len(index.rows), dtype=np.int32)
        if not len(rows):
            return replace(self, index=index)
        changes = index.changes_since(self.index if len(topics) else None)
        for shard in parallel.even_shards(len(rows), _SHARD_POSTS):
            shares = inferencer.shares(index.tokens(rows[shard]))
            topics, modes = topics.extended(shares[0] * FULL + 0.5), modes.extended(shares[1] * FULL + 0.5)
        keywords, uses = self.keywords.extended(_keywords(documents.view, rows)), self.uses.copy()
        tokens = index.row_tokens
        for some, sign in zip(changes, (-1, 1), strict=True):
            _count_uses(
                tokens.offsets.array, tokens.items.array, inferencer.word_of_token.array, some, sign, uses
            )
        by_topic = ((topics.array[some].argmax(axis=1).astype(np.int32), some) for some in changes)
        by_keyword = ((keywords.array[some].ravel(), some.repeat(KEYWORDS)) for some in changes)
        lines = self.by_topic.edited(index.posts, *by_topic), self.by_keyword.edited(index.posts, *by_keyword)
        return PostTopics(index, inferencer, topics, modes, keywords, *lines, uses)

    @cached_property
    def view(self) -> PostTopicsView:
        columns = self.topics.array, self.modes.array, self.keywords.array
        return PostTopicsView(*columns, self.by_topic.view, self.by_keyword.view)

    @cached_property
    def words(self) -> WordModel:
        """The topics and modes, without the words that only removed or hidden posts had."""
        return self.inferencer.words.keeping(self.uses > 0)

    def topic_of(self, row: int) -> int:
        return int(self.topics.array[row].argmax())

    def name_of(self, topic: int) -> str:
        """`words.topic_names()[topic]`, cheaply; empty if the topic has no word that may be quoted."""
        return self._names[topic]

    @cached_property
    def _names(self) -> list[str]:
        return list(map(spelt, self.inferencer.words.topic_namer.chosen(self.uses > 0)))

    def to_contents(self) -> Contents:
        columns = {name: getattr(self, name) for name in ("topics", "modes", "keywords", "uses")}
        lines = {"by_topic": self.by_topic.to_contents(), "by_keyword": self.by_keyword.to_contents()}
        return {"word_of_token": self.inferencer.word_of_token, **columns, **lines}

    @classmethod
    def from_contents(cls, contents: Contents, documents: DocumentTerms, words: WordModel) -> "PostTopics":
        index = documents.index
        rows, known = len(index.rows), range(NOBODY, len(words.vocabulary))
        word_of_token = contents["word_of_token"].checked(np.int32, len(index.lexicon), within=known)
        return cls(
            index,
            Inferencer(words, index.lexicon, word_of_token),
            contents["topics"].checked(np.uint8, rows, words.topics),
            contents["modes"].checked(np.uint8, rows, words.modes),
            contents["keywords"].checked(
                np.int32, rows, KEYWORDS, within=range(NOBODY, len(documents.terms))
            ),
            Timelines.from_contents(contents["by_topic"], index.posts),
            Timelines.from_contents(contents["by_keyword"], index.posts),
            checked(contents["uses"], np.int32, len(words.vocabulary)),
        )


@step
def _count_uses(offsets: Longs, tokens: Ints, word_of: Ints, rows: Ints, sign: int, uses: Ints) -> None:
    for row in rows:
        for token in range(offsets[row], offsets[row + 1]):
            if word_of[tokens[token]] != NOBODY:
                uses[word_of[tokens[token]]] += sign


@kernel
def _keywords(documents: DocumentTermsView, rows: Ints) -> Ints:
    """The terms that set each post furthest apart from the community. Early ones count more: titles lead."""
    found, weights = np.empty((len(rows), KEYWORDS), np.int32), np.empty(KEYWORDS)
    for i in range(len(rows)):
        for place in range(KEYWORDS):
            found[i, place], weights[place] = NOBODY, -math.inf
        start, end = documents.offsets[rows[i]], documents.offsets[rows[i] + 1]
        for item in range(start, end):
            term, share = documents.items[item].term, documents.items[item].share
            weight = -share * math.log(documents.probability[term]) / (10 + item - start)
            for place in range(KEYWORDS):
                if weight > weights[place]:
                    weight, weights[place] = weights[place], weight
                    term, found[i, place] = found[i, place], term
    return found
