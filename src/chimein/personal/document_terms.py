"""The document-term matrix: each post's distinct terms, and the share of the post that each is (P[d])."""

from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.history import Column, History, Ragged
from chimein.ids import NOBODY, Ids
from chimein.kernels import EMPTY, Doubles, Ints, Longs, Records, kernel, record, slot_of, step
from chimein.personal.parameters import Parameters

ITEM = record(term=np.int32, share=np.float32)
_SHARD_POSTS = 65_536


class DocumentTermsView(NamedTuple):
    """The matrix for kernels. Post `row` is `items[spans[row, 0]:spans[row, 1]]`, by first appearance."""

    spans: Longs
    items: Records
    words: Ints  # Per post: its terms, repeats included.
    probability: Doubles  # Per term: the community's model, or a floor for a term outside it.


class Matrix(NamedTuple):
    """Compressed sparse rows, as SciPy takes them."""

    data: Doubles
    indices: Ints
    indptr: Ints


class DocumentTerms:
    """A document-term matrix with a row for each post, kept up to date as the history changes.

    `terms` starts with the vocabulary. Terms outside it follow, in the order in which they were met.
    """

    def __init__(self, history: History, parameters: Parameters, *, attach: bool = True) -> None:
        """Without `attach`, only the posts given to `add` are indexed."""
        self.history, self.parameters = history, parameters
        self.terms = Ids(parameters.vocabulary.terms)
        self._items, self._words = Ragged(ITEM), Column(np.int32)
        self._term_of_token, self._probability = Column(np.int32), Column(np.float64)
        self._probability.extend(parameters.vocabulary.probability)
        if attach:
            history.attach(self)

    @property
    def view(self) -> DocumentTermsView:
        return DocumentTermsView(*self._items.view, self._words.array, self._probability.array)

    @property
    def term_of_token(self) -> Ints:
        return self._term_of_token.array

    def __getitem__(self, row: int) -> Records:
        return self._items[row]

    def add(self, rows: Ints) -> None:
        self._meet_new_tokens()

        def count(shard: slice) -> tuple[Ints, tuple[Records, Longs, Ints]]:
            tokens = self.history.tokens(rows[shard])
            return rows[shard], _count(self._term_of_token.array.take(tokens.ids), tokens.offsets)

        for part, (items, offsets, words) in parallel.each(
            count, parallel.even_shards(len(rows), _SHARD_POSTS)
        ):
            self._items.put(part, items, offsets)
            self._words.put(part, words)

    def remove(self, rows: Ints) -> None:
        self._items.put(rows, np.empty(0, ITEM), np.zeros(len(rows) + 1, np.int64))
        self._words.put(rows, 0)

    def matrix(self, rows: Ints, listed: int) -> tuple[Matrix, Doubles]:
        """P[d] of each of `rows` over the first `listed` terms, and the share of its words among those."""
        view = self.view
        size = int((view.spans[rows, 1] - view.spans[rows, 0]).sum())
        data, indices, indptr = np.empty(size), np.empty(size, np.int32), np.zeros(len(rows) + 1, np.int32)
        shares = np.zeros(len(rows))
        _fill(view, np.ascontiguousarray(rows), listed, Matrix(data, indices, indptr), shares)
        return Matrix(data[: indptr[-1]], indices[: indptr[-1]], indptr), shares

    def spellings(self, terms: Sequence[int], rows: Ints) -> list[str]:
        """Each term as the posts at `rows` most often write it, or its stem if they do not."""
        tokens = self.history.tokens(rows).ids
        written, lexicon = self.term_of_token[tokens], self.history.lexicon
        uses = [tokens[written == term].tolist() for term in terms]
        return [
            lexicon[mode(used)] if used else self.terms[term] for term, used in zip(terms, uses, strict=True)
        ]

    def _meet_new_tokens(self) -> None:
        vocabulary = self.parameters.vocabulary
        if new := self.history.lexicon.names[len(self._term_of_token) :]:
            self._term_of_token.extend(self.terms.add_all(vocabulary.terms_of(new)))
            self._probability.extend(np.full(len(self.terms) - len(self._probability), vocabulary.floor))


@step
def _fill(documents: DocumentTermsView, rows: Ints, listed: int, matrix: Matrix, shares: Doubles) -> None:
    end = 0
    for post in range(len(rows)):
        start, share = end, 0.0
        for i in range(documents.spans[rows[post], 0], documents.spans[rows[post], 1]):
            item = documents.items[i]
            if item.term < listed:
                matrix.data[end], matrix.indices[end] = item.share, item.term
                share += item.share
                end += 1
        scale = 1 / share
        for i in range(start, end):
            matrix.data[i] *= scale
        matrix.indptr[post + 1], shares[post] = end, share


@kernel
def _count(terms: Ints, offsets: Longs) -> tuple[Records, Longs, Ints]:
    """Count each post's terms. Returns all posts' items end to end, their offsets, and the word counts."""
    items, ends = np.empty(len(terms), ITEM), np.empty(len(offsets), np.int64)
    words, keys, places = np.empty(len(offsets) - 1, np.int32), np.empty(0, np.int32), np.empty(0, np.int32)
    ends[0] = end = 0
    for post in range(len(words)):
        size = 2
        while size < 2 * (offsets[post + 1] - offsets[post]):
            size *= 2
        if size > len(keys):
            keys, places = np.empty(size, np.int32), np.empty(size, np.int32)
        table = keys[:size]
        for slot in range(size):
            table[slot] = EMPTY
        words[post] = 0
        for token in range(offsets[post], offsets[post + 1]):
            term = np.int64(terms[token])
            if term != NOBODY:
                slot = slot_of(table, term)  # type: ignore[arg-type]
                if table[slot] == EMPTY:
                    table[slot], places[slot] = term, end
                    items[end].term, items[end].share = term, 0.0
                    end += 1
                items[places[slot]].share += 1
                words[post] += 1
        for item in range(ends[post], end):
            items[item].share /= words[post]
        ends[post + 1] = end
    return items[:end], ends, words
