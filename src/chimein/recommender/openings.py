"""Every conversation's opening post, laid out for finding the nearest to a vector."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Bytes, Ints, kernel
from chimein.kernels.simd import bit_count
from chimein.recommender.post_vectors import PostVectors
from chimein.storage.arrays import Column, Contents, verify
from chimein.vectors import DIMENSIONS, PretrainedEncoder, cosine

Signs = NDArray[np.uint64]

SHORTLIST = 2000
"""How many openings, nearest by the signs of their vectors, are compared exactly."""


class OpeningsView(NamedTuple):
    slots: Ints  # By conversation; NOBODY for one with nothing to show. Later numbers may be missing.
    rows: Ints  # By slot, as the rest are.
    signs: Signs
    sentences: Bytes  # From a pretrained encoder. With none, it has no columns.


class Point(NamedTuple):
    """What is searched for: one row of each kind of vector. `sentence` may have no columns."""

    vector: Bytes
    sentence: Bytes


@dataclass(frozen=True, eq=False)
class Openings:
    """A conversation whose first post changes takes a new slot, and its old one is passed over."""

    index: Index
    pretrained: PretrainedEncoder | None
    slots: Column
    rows: Column
    signs: Column
    sentences: Column

    @classmethod
    def of(cls, vectors: PostVectors, pretrained: PretrainedEncoder | None) -> "Openings":
        width, numbers = pretrained.width if pretrained else 0, Column.empty(np.int32)
        columns = Column.empty(np.uint64, (DIMENSIONS + width) // 64), Column.empty(np.int8, width)
        blank = cls(vectors.index, pretrained, numbers, numbers, *columns)
        return blank._reopened(vectors, np.arange(len(vectors.index.conversations), dtype=np.int32))

    def following(self, vectors: PostVectors) -> "Openings":
        """Those of a later version of the index."""
        index = vectors.index
        if index.log is not self.index.log:
            return self.of(vectors, self.primed())
        touched = index.posts["conversation"][np.concatenate(index.changes_since(self.index))]
        return self._reopened(vectors, np.unique(touched) if len(touched) > 1 else touched)

    def _reopened(self, vectors: PostVectors, conversations: Ints) -> "Openings":
        index, slots = vectors.index, self.slots
        rows = index.by_conversation.firsts(conversations)
        changed = np.flatnonzero(rows != _listed(slots.array, self.rows.array, conversations))
        if not len(changed):
            return replace(self, index=index)
        changed = changed[np.argsort(rows[changed], kind="stable")]
        conversations, rows = conversations[changed], rows[changed]
        opened = rows[rows != NOBODY]
        numbers = np.append(np.full(len(rows) - len(opened), NOBODY), len(self.rows) + np.arange(len(opened)))
        if conversations.min() < len(slots):
            earlier = slots.array[conversations[conversations < len(slots)]]
            self.primed(earlier[earlier != NOBODY])  # A like gives an opening a new row with the same text.
            slots = Column(slots.array.copy())  # Readers hold the old column.
        slots = slots.extended(np.full(max(conversations.max() + 1 - len(slots), 0), NOBODY))
        slots.array[conversations] = numbers
        sentences = self.sentences_of(map(index.wording, opened), len(opened))
        signs = _signs(Point(vectors.vectors.array[opened], sentences))
        columns = self.rows.extended(opened), self.signs.extended(signs), self.sentences.extended(sentences)
        return Openings(index, self.pretrained, slots, *columns)

    def sentences_of(self, texts: Iterable[str], count: int) -> Bytes:
        return self.pretrained.encode(list(texts)) if self.pretrained else np.zeros((count, 0), np.int8)

    def primed(self, slots: Ints | slice = slice(None)) -> PretrainedEncoder | None:
        """The pretrained encoder, told of these openings so that it does not encode them again."""
        if self.pretrained:
            texts = list(map(self.index.wording, self.rows.array[slots]))
            self.pretrained.remember(texts, self.sentences.array[slots])
        return self.pretrained

    @cached_property
    def view(self) -> OpeningsView:
        return OpeningsView(self.slots.array, self.rows.array, self.signs.array, self.sentences.array)

    def nearest(self, vectors: PostVectors, point: Point, latest: int, shortlist: int = SHORTLIST) -> Ints:
        """Up to `shortlist` of the `latest` conversations to have been opened, the nearest first."""
        slots = _shortlisted(self.view.signs, _signs(point)[0], max(len(self.rows) - latest, 0), shortlist)
        conversations = self.index.posts["conversation"][self.view.rows[slots]]
        current = self.view.slots.take(conversations, mode="clip") == slots
        cosines = _cosines(self.view, vectors.vectors.array, point, slots[current])
        return np.asarray(conversations[current][np.argsort(-cosines, kind="stable")])

    def to_contents(self) -> Contents:
        return {name: getattr(self, name) for name in OpeningsView._fields}

    @classmethod
    def from_contents(
        cls, contents: Contents, index: Index, pretrained: PretrainedEncoder | None
    ) -> "Openings":
        rows = contents["rows"].checked(np.int32, None, within=range(len(index.rows)))
        width = pretrained.width if pretrained else 0
        last = index.posts["conversation"][rows.array].max(initial=NOBODY)
        verify(last < len(contents["slots"]) <= len(index.conversations), "an array is cut")
        return cls(
            index,
            pretrained,
            contents["slots"].checked(np.int32, None, within=range(NOBODY, len(rows))),
            rows,
            contents["signs"].checked(np.uint64, len(rows), (DIMENSIONS + width) // 64),
            contents["sentences"].checked(np.int8, len(rows), width),
        )


def _signs(point: Point) -> Signs:
    return np.packbits(np.hstack(point) > 0, axis=1).view(np.uint64)


@kernel
def _listed(slots: Ints, rows: Ints, conversations: Ints) -> Ints:
    listed = np.full(len(conversations), NOBODY, np.int32)
    for i in range(len(conversations)):
        if conversations[i] < len(slots) and slots[conversations[i]] != NOBODY:
            listed[i] = rows[slots[conversations[i]]]
    return listed


@kernel
def _shortlisted(signs: Signs, wanted: Signs, start: int, most: int) -> Ints:
    """The `most` slots from `start` on that differ in the fewest signs, latest first."""
    distances, counts = np.empty(len(signs) - start, np.uint16), np.zeros(64 * len(wanted) + 1, np.int64)
    for slot in range(start, len(signs)):
        distance = bit_count(signs[slot, 0] ^ wanted[0]) + bit_count(signs[slot, 1] ^ wanted[1])
        for word in range(2, len(wanted)):
            distance += bit_count(signs[slot, word] ^ wanted[word])
        distances[slot - start] = distance
        counts[distance] += 1
    found, count = np.empty(min(most, len(distances)), np.int32), 0
    furthest, ties = 0, len(found)
    while ties > counts[furthest]:
        furthest, ties = furthest + 1, ties - counts[furthest]
    for at in range(len(distances) - 1, -1, -1):
        if distances[at] <= furthest and (distances[at] < furthest or ties > 0):
            ties -= distances[at] == furthest
            found[count] = start + at
            count += 1
    return found


@kernel
def _cosines(openings: OpeningsView, vectors: Bytes, point: Point, slots: Ints) -> NDArray[np.float64]:
    cosines = np.empty(len(slots))
    for i in range(len(slots)):
        cosines[i] = cosine(vectors, openings.rows[slots[i]], point.vector, 0)
        cosines[i] += 2 * cosine(point.sentence, 0, openings.sentences, slots[i])
    return cosines
