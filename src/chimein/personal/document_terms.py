"""The document-term matrix: each post's distinct terms, and the share of the post that each is (P[d])."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import NamedTuple

import numpy as np

from chimein import parallel
from chimein.ids import NOBODY, Ids
from chimein.index import Index
from chimein.kernels import EMPTY, Doubles, Ints, Longs, Records, kernel, record, slot_of, step
from chimein.personal.parameters import Parameters
from chimein.storage.arrays import Column, Contents, Ragged, checked, verify

ITEM = record(term=np.int32, share=np.float32)
_SHARD_POSTS = 65_536


class DocumentTermsView(NamedTuple):
    """The matrix for kernels. Post `row` is `items[offsets[row]:offsets[row + 1]]`, by first appearance."""

    offsets: Longs
    items: Records
    words: Ints  # Per post: its terms, repeats included.
    probability: Doubles  # Per term: the community's model, or a floor for a term outside it.


class Matrix(NamedTuple):
    """Compressed sparse rows, as SciPy takes them."""

    data: Doubles
    indices: Ints
    indptr: Ints


@dataclass(frozen=True, eq=False)
class DocumentTerms:
    """A document-term matrix with a row for each of one index's.

    `terms` starts with the vocabulary. Terms outside it follow, in the order in which they were met.
    """

    index: Index
    parameters: Parameters
    terms: Ids
    items: Ragged
    words: Column
    term_of_token: Column
    probability: Column

    @classmethod
    def of(cls, index: Index, parameters: Parameters) -> "DocumentTerms":
        vocabulary, columns = parameters.vocabulary, (Column.empty(np.int32), Column.empty(np.int32))
        blank = cls(
            index,
            parameters,
            Ids(vocabulary.terms),
            Ragged.empty(ITEM),
            *columns,
            Column(vocabulary.probability),
        )
        return blank.following(index)

    def following(self, index: Index) -> "DocumentTerms":
        """The matrix of a later version of the index."""
        if index.log is not self.index.log:  # It is a new snapshot, whose rows are numbered anew.
            return self.of(index, self.parameters)
        vocabulary, items, words = self.parameters.vocabulary, self.items, self.words
        term_of_token, probability = self.term_of_token, self.probability
        if unseen := index.lexicon.since(len(term_of_token)):
            term_of_token = term_of_token.extended(self.terms.add_all(vocabulary.terms_of(unseen)))
            probability = probability.extended(np.full(len(self.terms) - len(probability), vocabulary.floor))
        rows = np.arange(len(words), len(index.rows), dtype=np.int32)

        def count(shard: slice) -> tuple[Records, Longs, Ints]:
            tokens = index.tokens(rows[shard])
            return _count(term_of_token.array.take(tokens.ids), tokens.offsets)

        for some, offsets, counts in parallel.each(count, parallel.even_shards(len(rows), _SHARD_POSTS)):
            items, words = items.extended(some, offsets), words.extended(counts)
        return replace(
            self, index=index, items=items, words=words, term_of_token=term_of_token, probability=probability
        )

    @cached_property
    def view(self) -> DocumentTermsView:
        columns = self.items.offsets, self.items.items, self.words, self.probability
        return DocumentTermsView(*(column.array for column in columns))

    def __getitem__(self, row: int) -> Records:
        return self.items[row]

    def matrix(self, rows: Ints, listed: int) -> tuple[Matrix, Doubles]:
        """P[d] of each of `rows` over the first `listed` terms, and the share of its words among those."""
        view = self.view
        size = int((view.offsets[rows + 1] - view.offsets[rows]).sum())
        data, indices, indptr = np.empty(size), np.empty(size, np.int32), np.zeros(len(rows) + 1, np.int32)
        shares = np.zeros(len(rows))
        _fill(view, np.ascontiguousarray(rows), listed, Matrix(data, indices, indptr), shares)
        return Matrix(data[: indptr[-1]], indices[: indptr[-1]], indptr), shares

    def spellings(self, terms: Sequence[int], rows: Ints) -> list[str]:
        """Each term as the posts at `rows` most often write it, or its stem if they do not."""
        tokens = self.index.tokens(rows).ids
        written, lexicon = self.term_of_token.array[tokens], self.index.lexicon
        uses = [tokens[written == term].tolist() for term in terms]
        return [
            lexicon[mode(used)] if used else self.terms[term] for term, used in zip(terms, uses, strict=True)
        ]

    def without_unused_terms(self) -> "DocumentTerms":
        """Of a snapshot: with a placeholder for each term that only removed posts had."""
        vocabulary, used = self.parameters.vocabulary, np.zeros(len(self.terms), bool)
        used[self.view.items["term"]] = True
        if used[: len(vocabulary)].all():
            return self
        terms = [
            term if kept else f" {n}"
            for n, (term, kept) in enumerate(zip(self.terms.names, used, strict=True))
        ]
        parameters = replace(self.parameters, vocabulary=replace(vocabulary, terms=terms[: len(vocabulary)]))
        return replace(self, parameters=parameters, terms=Ids(terms))

    def to_contents(self) -> Contents:
        columns = {"words": self.words, "term_of_token": self.term_of_token, "probability": self.probability}
        return {"terms": self.terms.to_contents(), "items": vars(self.items), **columns}

    @classmethod
    def from_contents(cls, contents: Contents, index: Index, parameters: Parameters) -> "DocumentTerms":
        terms, items = (
            Ids.from_contents(contents["terms"]),
            Ragged(**contents["items"]).checked(ITEM, len(index.rows)),
        )
        checked(items.items.array["term"], np.int32, None, within=range(len(terms)))
        verify((contents["probability"].array > 0).all(), "a number is out of range")
        return cls(
            index,
            parameters,
            terms,
            items,
            contents["words"].checked(np.int32, len(index.rows)),
            contents["term_of_token"].checked(np.int32, len(index.lexicon), within=range(NOBODY, len(terms))),
            contents["probability"].checked(np.float64, len(terms)),
        )


@step
def _fill(documents: DocumentTermsView, rows: Ints, listed: int, matrix: Matrix, shares: Doubles) -> None:
    end = 0
    for post in range(len(rows)):
        start, share = end, 0.0
        for i in range(documents.offsets[rows[post]], documents.offsets[rows[post] + 1]):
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
