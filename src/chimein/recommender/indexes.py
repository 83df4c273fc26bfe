"""What is derived from each post alone, such as its topics, kept up to date as posts come and go."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein import parallel
from chimein.history import Column, History, Timelines, TimelinesView
from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints, kernel
from chimein.personal import DocumentTerms, DocumentTermsView
from chimein.recommender.results import Conversation
from chimein.topic_discourse import WordModel

KEYWORDS = 4
FULL = 255
"""A topic's or a mode's share of a post is stored in one byte, of which this is all."""

_MOST_SUMMARIES = 10_000
_SHARD_POSTS = 262_144


class ThemesView(NamedTuple):
    topics: NDArray[np.uint8]  # [posts, K]
    modes: NDArray[np.uint8]  # [posts, D]
    keywords: Ints  # [posts, KEYWORDS]: terms of `DocumentTerms`, most telling first, padded with NOBODY.
    by_topic: TimelinesView
    by_keyword: TimelinesView


class Themes:
    """A post index: each post's topics, modes and keywords, and the posts of each topic and keyword."""

    def __init__(self, history: History, words: WordModel, documents: DocumentTerms) -> None:
        self._history, self._documents = history, documents
        self._reader = words.reader(history.lexicon)
        self.topics, self.modes = Column(np.uint8, words.topics), Column(np.uint8, words.modes)
        self.keywords = Column(np.int32, KEYWORDS)
        self.by_topic, self.by_keyword = Timelines(), Timelines()
        history.attach(self)

    @property
    def view(self) -> ThemesView:
        columns = self.topics.array, self.modes.array, self.keywords.array
        return ThemesView(*columns, self.by_topic.view, self.by_keyword.view)

    def add(self, rows: Ints) -> None:
        for shard in parallel.even_shards(len(rows), _SHARD_POSTS):
            topics, modes = self._reader.shares(self._history.tokens(rows[shard]))
            self.topics.put(rows[shard], topics * FULL + 0.5)
            self.modes.put(rows[shard], modes * FULL + 0.5)
        self.keywords.put(rows, _keywords(self._documents.view, rows))
        self._file(rows, Timelines.add)

    def remove(self, rows: Ints) -> None:
        self._file(rows, Timelines.remove)

    def _file(self, rows: Ints, change: Callable[[Timelines, Ints, Doubles, Ints], None]) -> None:
        times = self._history.posts["time"][rows]
        change(self.by_topic, self.topics.array[rows].argmax(axis=1).astype(np.int32), times, rows)
        change(
            self.by_keyword, self.keywords.array[rows].ravel(), times.repeat(KEYWORDS), rows.repeat(KEYWORDS)
        )


class Summaries(dict[int, Conversation]):
    """A post index that keeps the summaries of the conversations in demand, until their posts change."""

    def __init__(self, history: History) -> None:
        self._history = history
        history.attach(self)

    def keep(self, conversation: int, summary: Conversation) -> Conversation:
        if len(self) >= _MOST_SUMMARIES:
            self.clear()
        return self.setdefault(conversation, summary)

    def add(self, rows: Ints) -> None:
        for conversation in self._history.posts["conversation"][rows].tolist() if self else ():
            self.pop(conversation, None)

    remove = add


@kernel
def _keywords(documents: DocumentTermsView, rows: Ints) -> Ints:
    """The terms that set each post furthest apart from the community. Early ones count more: titles lead."""
    found, weights = np.empty((len(rows), KEYWORDS), np.int32), np.empty(KEYWORDS)
    for i in range(len(rows)):
        for place in range(KEYWORDS):
            found[i, place], weights[place] = NOBODY, -math.inf
        start, end = documents.spans[rows[i], 0], documents.spans[rows[i], 1]
        for item in range(start, end):
            term, share = documents.items[item].term, documents.items[item].share
            weight = -share * math.log(documents.probability[term]) / (10 + item - start)
            for place in range(KEYWORDS):
                if weight > weights[place]:
                    weight, weights[place] = weights[place], weight
                    term, found[i, place] = found[i, place], term
    return found
