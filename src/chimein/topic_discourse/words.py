"""The text half of the model: topics, discourse modes and the background, as distributions over words."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chimein import parallel
from chimein.errors import require
from chimein.ids import NOBODY, Ids
from chimein.kernels import Doubles, Flags, Floats, Longs
from chimein.kernels.simd import pad, padded
from chimein.storage.arrays import Column, Contents, checked, verify
from chimein.text import Language, Tokens, tokenise
from chimein.topic_discourse.mode_names import ModeName, name_modes
from chimein.topic_discourse.sweeps import Labels, Priors, Tables, posteriors
from chimein.topic_discourse.topic_names import Candidate, TopicNamer, spelt
from chimein.topic_discourse.vocabulary import BagsOfWords, TopicVocabulary

WORD_SMOOTHING = 0.05
WORD_TYPES = ("topic", "discourse", "background")
TOPIC, DISCOURSE, BACKGROUND = range(3)
SHARD_TOKENS = 100_000
_UNSPELT = " "  # No token starts with a space.


@dataclass(frozen=True, eq=False, repr=False)
class WordModel:
    """What a community talks about, and how. It holds counts over words, and nothing about any member."""

    vocabulary: TopicVocabulary
    word_counts: Floats
    """[V, K + D + 1]: each word's uses under each topic, under each mode, and as background."""
    type_counts: Floats
    """[D, 3]: the words of each of `WORD_TYPES` in each mode's posts."""
    topic_posts: Longs
    mode_posts: Longs

    @property
    def topics(self) -> int:
        return len(self.topic_posts)

    @property
    def modes(self) -> int:
        return len(self.mode_posts)

    @cached_property
    def topic_share(self) -> Floats:
        """[K]: each topic's share of the community's posts."""
        return _normalised(self.topic_posts + 1)

    @property
    def mode_share(self) -> Floats:
        """[D]: each mode's share of the community's posts."""
        return _normalised(self.mode_posts + 1)

    @property
    def type_share(self) -> Floats:
        """[3, D]: τ, each mode's share of topic, discourse and background words."""
        return _normalised(self.type_counts.T + 1)

    @cached_property
    def word_share(self) -> Floats:
        """[V, K + D + 1]: φT, φD and φB side by side. Each column is a distribution over the words."""
        smoothed = self.word_counts + np.float32(WORD_SMOOTHING)
        smoothed[self.vocabulary.topical :, : self.topics] = 0
        return _normalised(smoothed)

    @cached_property
    def tables(self) -> Tables:
        topic, discourse, background = np.split(self.word_share, [self.topics, -1], axis=1)
        types = self.type_share
        other = types[DISCOURSE] * discourse + types[BACKGROUND] * background
        return Tables(pad(topic), pad(other), pad(types[[TOPIC]]))

    @cached_property
    def priors(self) -> tuple[Floats, Floats]:
        """`topic_share` and `mode_share`, as kernels read them."""
        return pad(self.topic_share[None]), pad(self.mode_share[None])

    @cached_property
    def ranked(self) -> list[Longs]:
        """The words of each topic and then of each mode, by their part in its divergence from the usual."""
        uses, ranked = self.word_counts.sum(axis=1) + 1, []
        # Against all words, filler such as "like" would seem to stand out in every topic.
        usual = [_normalised(uses[: self.vocabulary.topical])] * self.topics + [
            _normalised(uses)
        ] * self.modes
        for share, counts, overall in zip(self.word_share.T, self.word_counts.T, usual, strict=False):
            used = np.flatnonzero(counts[: len(overall)] >= 1)
            ranked.append(used[np.argsort(-share[used] * np.log(share[used] / overall[used] + 1e-9))])
        return ranked

    @cached_property
    def language(self) -> Language:
        return Language.of(self.vocabulary.words.names, self.word_counts.sum(axis=1).astype(np.int64))

    @cached_property
    def topic_namer(self) -> TopicNamer:
        return TopicNamer.of(self.vocabulary.words.names, self.word_counts, self.topic_share, self.language)

    @cached_property
    def named_topics(self) -> list[list[Candidate]]:
        return self.topic_namer.chosen(
            np.array([word[0] != _UNSPELT for word in self.vocabulary.words.names])
        )

    @cached_property
    def named_modes(self) -> list[ModeName]:
        lengths = (self.type_counts.sum(axis=1) / np.maximum(self.mode_posts, 1)).astype(np.float32)
        rates = self.tables.other[:, : self.modes]
        return name_modes(self.vocabulary.words.names, rates, lengths, self.mode_share, self.language)

    def keeping(self, kept: Flags) -> "WordModel":
        """The same model with a placeholder for each word that is not `kept`, so that it cannot be quoted."""
        if kept.all():
            return self
        names = (word if kept[n] else f"{_UNSPELT}{n}" for n, word in enumerate(self.vocabulary.words.names))
        return replace(self, vocabulary=replace(self.vocabulary, words=Ids(names)))

    def recounted(self, by_word: Longs, topic_words: Longs, labels: Labels) -> "WordModel":
        """The model for what `sweep` counted.

        Whether a word that is no topic word is discourse or background depends on the word and the mode
        alone. So those counts are split here by their expected values, and not word by word.
        """
        counts = np.empty(self.word_counts.shape, np.float32)
        counts[:, :-1] = by_word
        discourse = counts[:, self.topics : -1]
        background = discourse * self.word_share[:, -1:] * self.type_share[BACKGROUND]
        background /= self.tables.other[:, : self.modes]
        discourse -= np.minimum(background, discourse)
        counts[:, -1] = background.sum(axis=1)
        types = np.stack([topic_words, discourse.sum(axis=0), background.sum(axis=0)], 1, dtype=np.float32)
        topic_posts = np.bincount(labels[:, 0], minlength=self.topics)
        mode_posts = np.bincount(labels[:, 1], minlength=self.modes)
        return WordModel(self.vocabulary, counts, types, topic_posts, mode_posts)

    def log_likelihood(self) -> float:
        """The τ and φ terms of equation 5, at the assignments that were counted."""
        used = self.word_counts > 0
        words = self.word_counts[used] @ np.log(self.word_share[used], dtype=np.float64)
        return float(words + (self.type_counts.T * np.log(self.type_share)).sum())

    def topic_words(self, count: int = 10) -> list[list[str]]:
        """Each topic's most telling words: frequent in it, and less so elsewhere."""
        return self._telling(slice(0, self.topics), count)

    def mode_words(self, count: int = 10) -> list[list[str]]:
        """Each mode's most telling words: frequent in it, and less so elsewhere."""
        return self._telling(slice(self.topics, None), count)

    def topic_names(self) -> list[str]:
        """A distinct name for each topic, such as "solar, energy, tesla"."""
        return [spelt(name) or f"topic {topic}" for topic, name in enumerate(self.named_topics)]

    def mode_names(self) -> list[str]:
        """A distinct name for each mode, such as "questions". They are in English for any community."""
        return [named.name for named in self.named_modes]

    def summary(self, count: int = 10) -> pl.DataFrame:
        """Rows of kind ("topic" or "mode"), number, name, share of posts and top words, largest first."""
        table = pl.DataFrame(
            {
                "kind": ["topic"] * self.topics + ["mode"] * self.modes,
                "number": [*range(self.topics), *range(self.modes)],
                "name": self.topic_names() + self.mode_names(),
                "share": np.append(self.topic_share, self.mode_share).astype(np.float64).round(4),
                "words": self.topic_words(count) + self.mode_words(count),
            },
            schema_overrides={"words": pl.List(pl.String)},
        )
        return table.sort("kind", "share", descending=True, maintain_order=True)

    def word_types(self, text: str) -> list[tuple[str, str | None]]:
        """Each token with its likeliest of `WORD_TYPES`; None for one outside the vocabulary."""
        tokens = tokenise([text])
        (topic,), (mode,) = (shares.argmax(axis=1) for shares in self.reader(tokens.lexicon).shares(tokens))
        chances = self.word_share[:, [topic, self.topics + mode, -1]] * self.type_share[:, mode]
        return [
            (token, None if word == NOBODY else WORD_TYPES[chances[word].argmax()])
            for token, word in zip(tokens[0], self.vocabulary.numbers(tokens[0]), strict=True)
        ]

    def reader(self, lexicon: Ids) -> "Inferencer":
        """What reads posts that were tokenised with `lexicon`, which may go on growing."""
        return Inferencer(self, lexicon, Column.empty(np.int32)).caught_up()

    def posteriors(
        self, bags: BagsOfWords, topic_priors: Priors, mode_priors: Priors
    ) -> tuple[Floats, Floats]:
        """Each post's exact posterior over topics, [posts, K], and over modes, [posts, D]."""
        topics = np.empty((len(topic_priors.rows), self.topics), np.float32)
        modes = np.empty((len(topics), self.modes), np.float32)
        scratch = padded(2 * self.modes + 3, max(self.topics, self.modes))
        posteriors(bags, self.tables, topic_priors, mode_priors, topics, modes, scratch)
        return topics, modes

    @classmethod
    def blank(cls, topics: int, modes: int) -> "WordModel":
        """A model that has seen no words."""
        counts = np.zeros((0, topics + modes + 1), np.float32), np.zeros((modes, 3), np.float32)
        return cls(TopicVocabulary(Ids(), 0), *counts, np.zeros(topics, np.int64), np.zeros(modes, np.int64))

    def carried_to(self, vocabulary: TopicVocabulary, uses: Longs | Floats) -> "WordModel":
        """The same topics and modes over other words. A new word's `uses` favour no topic and no mode."""
        spread: Doubles = np.zeros((len(vocabulary), self.word_counts.shape[1]))
        spread[: vocabulary.topical, : self.topics] = 1 / self.topics
        spread[vocabulary.topical :, self.topics :] = np.append(np.full(self.modes, 0.5 / self.modes), 0.5)
        old = self.vocabulary.words.find_all(vocabulary.words.names)
        # What was a stop word has no uses in any topic, and sampling would be slow to give it some.
        old[: vocabulary.topical][old[: vocabulary.topical] >= self.vocabulary.topical] = NOBODY
        known = self.word_counts[old[old != NOBODY]]
        spread[old != NOBODY] = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
        counts = (spread * uses[:, None]).astype(np.float32)
        return WordModel(vocabulary, counts, self.type_counts, self.topic_posts, self.mode_posts)

    def merged(self, topics: int, modes: int) -> "WordModel":
        """The same model with its most alike topics, and modes, joined until this many are left."""
        by_topic, by_mode, background = np.split(self.word_counts, [self.topics, -1], axis=1)
        to_topic, to_mode = _grouping(by_topic, topics), _grouping(by_mode, modes)
        return WordModel(
            self.vocabulary,
            np.hstack([by_topic @ to_topic, by_mode @ to_mode, background], dtype=np.float32),
            (to_mode.T @ self.type_counts).astype(np.float32),
            self.topic_posts @ to_topic,
            self.mode_posts @ to_mode,
        )

    def to_contents(self) -> Contents:
        names = "word_counts", "type_counts", "topic_posts", "mode_posts"
        counts = {name: getattr(self, name) for name in names}
        return {"words": self.vocabulary.words.names, "topical": self.vocabulary.topical, "counts": counts}

    @classmethod
    def from_contents(cls, contents: Contents) -> "WordModel":
        words, counts = Ids(map(str, contents["words"])), contents["counts"]
        topics, modes = (checked(counts[name], np.int64, None) for name in ("topic_posts", "mode_posts"))
        verify(
            len(topics) and len(modes) and 0 <= contents["topical"] <= len(words), "a number is out of range"
        )
        return cls(
            TopicVocabulary(words, int(contents["topical"])),
            checked(counts["word_counts"], np.float32, len(words), len(topics) + len(modes) + 1),
            checked(counts["type_counts"], np.float32, len(modes), len(WORD_TYPES)),
            topics,
            modes,
        )

    def _telling(self, columns: slice, count: int) -> list[list[str]]:
        require(count >= 0, f"the number of words must be 0 or more, not {count}")
        ranked = (map(self.vocabulary.words.__getitem__, words) for words in self.ranked[columns])
        return [list(islice((word for word in words if word[0] != _UNSPELT), count)) for words in ranked]


@dataclass(frozen=True, eq=False)
class Inferencer:
    """Gives posts their topic and mode from their own words alone, whoever wrote them and wherever."""

    words: WordModel
    lexicon: Ids
    word_of_token: Column

    def caught_up(self) -> "Inferencer":
        """One that has looked up the tokens that the lexicon has gained."""
        unseen = self.lexicon.since(len(self.word_of_token))
        numbers = self.word_of_token.extended(self.words.vocabulary.numbers(unseen)) if unseen else None
        return self if numbers is None else replace(self, word_of_token=numbers)

    def shares(self, tokens: Tokens) -> tuple[Floats, Floats]:
        """Each post's posterior over topics, [posts, K], and modes, [posts, D], however posts are batched."""
        read = self.caught_up()._read
        if len(tokens.ids) <= SHARD_TOKENS:
            return read(tokens)
        topics = np.empty((len(tokens), self.words.topics), np.float32)
        modes = np.empty((len(tokens), self.words.modes), np.float32)

        def fill(shard: slice) -> None:
            topics[shard], modes[shard] = read(tokens.rows(shard))

        parallel.run(fill, parallel.weighted_shards(tokens.offsets, SHARD_TOKENS))
        return topics, modes

    def _read(self, tokens: Tokens) -> tuple[Floats, Floats]:
        bags = BagsOfWords.of(tokens, self.word_of_token.array, self.words.vocabulary.topical)
        rows = np.zeros(len(tokens), np.int32)
        return self.words.posteriors(bags, *(Priors(prior, rows) for prior in self.words.priors))


def _grouping(counts: Floats, groups: int) -> NDArray[np.int8]:
    """[columns, groups] of 0 and 1: Ward's clustering of the columns, by Hellinger distance."""
    grouping = np.eye(counts.shape[1], dtype=np.int8)
    while grouping.shape[1] > groups:
        grouped = counts @ grouping
        roots, sizes = np.sqrt(_normalised(grouped)), grouped.sum(axis=0) + 1
        costs = (1 - roots.T @ roots) / np.add.outer(1 / sizes, 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        kept, joined = np.unravel_index(costs.argmin(), costs.shape)
        grouping[:, kept] += grouping[:, joined]
        grouping = np.delete(grouping, joined, axis=1)
    return grouping


def _normalised(counts: NDArray[Any]) -> Floats:
    """Each column as shares of its sum; zeros where that is 0."""
    counts = counts.astype(np.float32, copy=False)
    return np.asarray(counts / np.maximum(counts.sum(axis=0), np.float32(1e-9)))
