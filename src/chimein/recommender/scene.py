"""Everything that candidates and signals are computed from, as one value that kernels can take."""

from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np

from chimein.history import History, HistoryView, Moment, TimelinesView, before, just_before
from chimein.ids import NOBODY
from chimein.kernels import Doubles, Floats, Ints, Records, inner
from chimein.personal import DocumentTerms, DocumentTermsView, Parameters
from chimein.recommender.bars import Bars
from chimein.recommender.indexes import Summaries, Themes, ThemesView
from chimein.recommender.removals import Removals
from chimein.topic_discourse import WordModel

QUESTION = np.dtype([("member", np.int64), ("now", np.float64), ("time", np.float64), ("post", np.int64)])
"""Who asks, and when. Only what came before the `Moment` (time, post) may be used; ages run to `now`."""


class Scene(NamedTuple):
    history: HistoryView
    documents: DocumentTermsView
    themes: ThemesView
    bars: Bars
    personal_weights: Doubles
    topic_share: Floats


class Live:
    """A history as two fitted models read it. It is derived from those three and from the removals alone."""

    def __init__(self, history: History, words: WordModel, personal: Parameters, removals: Removals) -> None:
        self.history, self.words, self.personal, self.removals = history, words, personal, removals
        self.documents = DocumentTerms(history, personal)
        self.themes = Themes(history, words, self.documents)
        self.summaries = Summaries(history)
        self._topic_share = words.topic_share
        self._bars: Bars | None = None
        self._barring = Lock()

    def raise_bars(self) -> None:
        """Bring a change of `removals` into effect, once there is a question: many may come in a row."""
        self._bars = None
        self.summaries.clear()

    def erase(self, rows: Ints) -> None:
        """Remove posts for good. What their place in a conversation kept from members stays kept."""
        history, removals = self.history, self.removals
        posts = history.table.take(rows)
        removals.deleted.update(zip(posts["post_id"], posts["conversation_id"], strict=True))
        removals.closed.update(posts.filter("closed")["conversation_id"])
        openings = posts.filter(history.by_conversation.firsts(history.posts["conversation"][rows]) == rows)
        for (starter,), started in openings.group_by("author"):
            for user in removals.avoiding(starter):
                removals.dismissed.update((user, name) for name in started["conversation_id"])
        history.remove(rows)
        self.raise_bars()

    def dismiss(self, user: str, conversation_id: str) -> None:
        if not self.removals.is_forgotten(user):
            self.removals.dismissed.add((user, conversation_id))
            self._bars = self._bars and self._bars.dismissing(self.history, user, conversation_id)

    @cached_property
    def topic_words(self) -> list[list[str]]:
        return self.words.topic_words(3)

    def close(self) -> None:
        """Stop following the history."""
        for index in self.summaries, self.themes, self.documents:
            self.history.detach(index)

    @property
    def scene(self) -> Scene:
        with self._barring:  # A batch asks from several threads.
            if self._bars is None:
                self._bars = Bars.of(self.removals, self.history)
        views = self.history.view, self.documents.view, self.themes.view
        return Scene(*views, self._bars, self.personal.weights, self._topic_share)


@inner
def opening_of(history: HistoryView, conversation: int) -> int:
    """The row of the first post of a conversation that has one."""
    return int(history.by_conversation.entries[history.by_conversation.blocks[conversation].start].row)


@inner
def last_own(history: HistoryView, member: int, conversation: int, moment: Moment) -> int:
    """The row of the member's latest post in the conversation, or `NOBODY`. Walks the shorter timeline."""
    start, end = before(history.by_conversation, conversation, moment)
    first, last = before(history.by_author, member, moment)
    posts, opened = history.posts, history.by_conversation.entries[start].time
    for back in range(1, min(end - start, last - first) + 1):
        row = history.by_conversation.entries[end - back].row
        if posts[row].author == member:
            return int(row)
        own = history.by_author.entries[last - back]
        if own.time < opened:
            break
        if posts[own.row].conversation == conversation:
            return int(own.row)
    return NOBODY


@inner
def place_of(timelines: TimelinesView, key: int, posts: Records, row: int) -> int:
    """How many posts of `key` came before the one at `row`."""
    start, end = before(timelines, key, just_before(posts[row].time, row))
    return end - start
