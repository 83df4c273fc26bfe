"""Each post's weighted terms and its vector, and the posts that answer another member."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.ids import NOBODY
from chimein.index import Index, Timelines, TimelinesView
from chimein.kernels import Bytes, Ints, Longs, Records
from chimein.storage.arrays import Column, Contents, Ragged, verify, verify_fields
from chimein.vectors import DIMENSIONS, MOST_TERMS, TERM, TOKEN, TextEncoder, WordVectors

_SHARD_POSTS = 16_384


class PostVectorsView(NamedTuple):
    offsets: Longs
    terms: Records  # Post `row` has `terms[offsets[row]:offsets[row + 1]]`.
    vectors: Bytes
    answers: TimelinesView  # Under the one key 0.


@dataclass(frozen=True, eq=False)
class PostVectors:
    """Each column has a row for each of one index's."""

    index: Index
    encoder: TextEncoder
    terms: Ragged
    vectors: Column
    answers: Timelines

    @classmethod
    def of(cls, index: Index, encoder: TextEncoder) -> "PostVectors":
        columns = Ragged.empty(TERM), Column.empty(np.int8, DIMENSIONS)
        return cls(index, encoder, *columns, Timelines.empty(index.posts)).following(index)

    def following(self, index: Index) -> "PostVectors":
        """Those of a later version of the index."""
        if index.log is not self.index.log:
            return self.of(index, self.encoder.model.encoder(index.lexicon))
        encoder, terms, vectors = self.encoder.caught_up(), self.terms, self.vectors
        rows = np.arange(len(vectors), len(index.rows), dtype=np.int32)
        if not len(rows):
            return replace(self, index=index)
        shards = parallel.even_shards(len(rows), _SHARD_POSTS)
        for part in parallel.each(lambda shard: encoder.encode(index.tokens(rows[shard])), shards):
            terms, vectors = terms.extended(part.terms, part.offsets), vectors.extended(part.vectors)

        def answers(some: Ints) -> tuple[Ints, Ints]:
            some = some[index.posts["recipient"][some] != NOBODY] if len(some) else some
            return np.zeros_like(some), some

        changes = map(answers, index.changes_since(self.index if len(self.vectors) else None))
        return PostVectors(index, encoder, terms, vectors, self.answers.edited(index.posts, *changes))

    @cached_property
    def view(self) -> PostVectorsView:
        columns = self.terms.offsets.array, self.terms.items.array, self.vectors.array
        return PostVectorsView(*columns, self.answers.view)

    def to_contents(self) -> Contents:
        columns = {"tokens": self.encoder.tokens, "terms": vars(self.terms), "vectors": self.vectors}
        return columns | {"answers": self.answers.to_contents()}

    @classmethod
    def from_contents(cls, contents: Contents, index: Index, model: WordVectors) -> "PostVectors":
        tokens = contents["tokens"].checked(TOKEN, len(index.lexicon))
        verify_fields(tokens.array, word=range(model.words))
        terms = Ragged(**contents["terms"]).checked(TERM, len(index.rows))
        verify(np.diff(terms.offsets.array).max(initial=0) <= MOST_TERMS, "a number is out of range")
        return cls(
            index,
            TextEncoder(model, index.lexicon, tokens),
            terms,
            contents["vectors"].checked(np.int8, len(index.rows), DIMENSIONS),
            Timelines.from_contents(contents["answers"], index.posts),
        )
