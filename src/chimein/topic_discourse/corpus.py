"""A community's posts as shards of word bags, kept in this process or on a cluster's workers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Flags, Floats, Ints, Longs
from chimein.kernels.simd import padded
from chimein.parallel import Shards
from chimein.topic_discourse.sweeps import Labels, Priors, Tables, sweep
from chimein.topic_discourse.vocabulary import BagsOfWords
from chimein.topic_discourse.words import WordModel


class Shard(NamedTuple):
    """What a worker keeps. It never changes, so a lost shard can be made again."""

    bags: BagsOfWords
    posts: Longs
    """Each post's row in the corpus."""
    conversation_of: Ints
    member_of: Ints
    """Positions in the `Place`'s lists."""


class Place(NamedTuple):
    """The rows of the corpus that a shard holds, and the conversations and members it needs priors for."""

    posts: Longs
    conversations: Ints
    members: Ints


class Draw(NamedTuple):
    """What every shard needs for one sweep."""

    tables: Tables
    topics: int
    modes: int
    own: float
    seed: int


@dataclass(frozen=True)
class Corpus:
    """Counts are whole numbers and draws are keyed by post, so no result depends on the sharding."""

    shards: Shards[Shard]
    places: list[Place]
    conversation_of: Ints
    member_of: Ints
    """`NOBODY` for a deleted account."""

    @classmethod
    def of(
        cls, bags: Shards[BagsOfWords], posts: list[Longs], conversation_of: Ints, member_of: Ints
    ) -> "Corpus":
        """`posts` lists the rows that each shard of `bags` holds."""
        places, positions = [], []
        for rows in posts:
            conversations, conversation_at = _distinct(conversation_of[rows])
            members, member_at = _distinct(member_of[rows])
            places.append(Place(rows, conversations, members))
            positions.append((rows, conversation_at, member_at))
        return cls(bags.derive(_placed, None, positions), places, conversation_of, member_of)

    def __len__(self) -> int:
        return len(self.conversation_of)

    def subset(self, keep: Flags) -> "Corpus":
        """Only the posts where `keep` holds, with conversations and members numbered afresh."""
        kept = [np.flatnonzero(keep[place.posts]) for place in self.places]
        row_of = np.cumsum(keep) - 1
        posts = [row_of[place.posts[rows]] for place, rows in zip(self.places, kept, strict=True)]
        member_of = _distinct(np.append(np.int32(NOBODY), self.member_of[keep]))[1][1:] - 1
        conversation_of = _distinct(self.conversation_of[keep])[1]
        return Corpus.of(self.shards.derive(_taken, None, kept), posts, conversation_of, member_of)

    def sweep(
        self,
        words: WordModel,
        labels: Labels,
        topic_priors: Floats,
        mode_priors: Floats,
        own: float,
        seed: int,
    ) -> WordModel:
        """Draw `labels` again in place, and count the words. The last mode prior is for deleted accounts."""
        draw = Draw(words.tables, words.topics, words.modes, own, seed)
        given = (
            (
                labels.take(at.posts, 0),
                topic_priors.take(at.conversations, 0),
                mode_priors.take(at.members, 0),
            )
            for at in self.places
        )
        word_counts = np.zeros((len(words.vocabulary), words.topics + words.modes), np.int64)
        topic_words = np.zeros(words.modes, np.int64)
        for place, (drawn, by_word, by_mode) in zip(
            self.places, self.shards.map(_sweep, draw, given), strict=True
        ):
            labels.view(np.uint16)[place.posts, 0] = drawn.view(np.uint16)[:, 0]
            word_counts += by_word
            topic_words += by_mode
        return words.recounted(word_counts, topic_words, labels)


def _distinct(numbers: Ints) -> tuple[Ints, Ints]:
    distinct, positions = np.unique(numbers, return_inverse=True)
    return distinct, positions.astype(np.int32)


def _placed(bags: BagsOfWords, _: None, positions: tuple[Longs, Ints, Ints]) -> Shard:
    return Shard(bags, *positions)


def _taken(shard: Shard, _: None, posts: Longs) -> BagsOfWords:
    return shard.bags.take(posts)


def _sweep(shard: Shard, draw: Draw, given: tuple[Labels, Floats, Floats]) -> tuple[Labels, Ints, Longs]:
    labels = given[0].copy()  # A task that is run again must find its input as it was.
    priors = Priors(given[1], shard.conversation_of), Priors(given[2], shard.member_of)
    word_counts = np.zeros((len(draw.tables.topic), draw.topics + draw.modes), np.int32)
    topic_words = np.zeros(draw.modes, np.int64)
    scratch = padded(2, max(draw.topics, draw.modes))
    sweep(
        shard.bags,
        draw.tables,
        *priors,
        draw.own,
        draw.seed,
        shard.posts,
        labels,
        word_counts,
        topic_words,
        scratch,
    )
    return labels, word_counts, topic_words
