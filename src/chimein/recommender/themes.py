"""The topics and modes as a person would read them, each with a post that may be shown now."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chimein.recommender.snapshot import Snapshot
from chimein.topic_discourse.examples import LONGEST, choose_examples

LATEST_POSTS, LATEST_OF_A_TOPIC = 5000, 200
"""Where examples are looked for, so that the time taken does not grow with the community."""


@dataclass(frozen=True)
class Example:
    post_id: str
    conversation_id: str
    excerpt: str


@dataclass(frozen=True)
class Theme:
    """A topic or a mode."""

    name: str
    share: float
    """Of the posts that the model was fitted on."""
    words: tuple[str, ...]
    example: Example | None


@dataclass(frozen=True)
class Themes:
    """Each is at the place of its number."""

    topics: tuple[Theme, ...]
    modes: tuple[Theme, ...]


def themes(snapshot: Snapshot, count: int, examples: bool) -> Themes:
    words = snapshot.topics.words
    found = tuple(
        map(
            Theme,
            words.topic_names() + words.mode_names(),
            words.topic_share.tolist() + words.mode_share.tolist(),
            map(tuple, words.topic_words(count) + words.mode_words(count)),
            _examples(snapshot) if examples else [None] * (words.topics + words.modes),
        )
    )
    return Themes(found[: words.topics], found[words.topics :])


def _examples(snapshot: Snapshot) -> Sequence[Example | None]:
    """Timelines hold only posts that may be shown, so nothing removed or hidden is read."""
    index, labels = snapshot.index, snapshot.topics
    of_topics = (
        labels.by_topic.latest(topic, LATEST_OF_A_TOPIC) for topic in range(snapshot.fitted.words.topics)
    )
    rows = np.unique(np.concatenate([index.everything.latest(0, LATEST_POSTS), *of_topics]))
    offsets = index.row_tokens.offsets.array
    rows = rows[~index.posts["bot"][rows] & (offsets[rows + 1] - offsets[rows] <= LONGEST)]
    rows = rows[np.lexsort((index.posts["order"][rows], index.posts["micros"][rows]))[::-1]]

    def example(row: int, excerpt: str) -> Example:
        return Example(
            index.post(row).post_id, index.conversations[index.posts["conversation"][row]], excerpt
        )

    chosen = choose_examples(
        labels.inferencer, index.tokens(rows), lambda at: index.field(rows[at], "text") or ""
    )
    return [one and example(rows[one.post], one.excerpt) for one in chosen]
