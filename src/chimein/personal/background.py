"""Statistics of each term over the whole community: its frequency, and how specific it is to a few."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Doubles, Flags, Ints, Longs, kernel
from chimein.personal.document_terms import DocumentTerms, DocumentTermsView

_GRID_POINTS = 64
_LEAST_SPECIFICITY = 0.15
_USES, _POSTS, _AUTHORS = range(3)


@dataclass(frozen=True, eq=False)
class Background:
    """The community's background model. Each array has an entry for every term of the vocabulary."""

    counts: Longs
    specificity: Doubles
    """The log of how many times fewer members use the term than would if its posts fell at random.

    Near 0 for "today" and for the day's news; high for a home town or a pet subject.
    """

    @cached_property
    def specific(self) -> Flags:
        return self.specificity >= _LEAST_SPECIFICITY

    @cached_property
    def probability(self) -> Doubles:
        return np.maximum(self.counts, 1) / max(int(self.counts.sum()), 1)


@dataclass(frozen=True, eq=False)
class Tally:
    """Term counts over a set of posts. Those of different members can be added and subtracted."""

    terms: Longs  # (3, vocabulary): uses, posts and authors.
    members: Longs  # (members,): the distinct terms of each of their posts, summed.

    @classmethod
    def of(cls, documents: DocumentTerms, rows: Ints) -> "Tally":
        authors = documents.index.posts["author"][rows]
        order = np.argsort(authors, kind="stable")
        terms = np.zeros((3, len(documents.parameters.vocabulary)), np.int64)
        members = np.zeros(len(documents.index.members), np.int64)
        _tally(documents.view, rows[order], authors[order], terms, members, np.full(terms.shape[1], NOBODY))
        return cls(terms, members)

    def swapping(self, old: "Tally", new: "Tally") -> "Tally":
        return Tally(self.terms - old.terms + new.terms, self.members - old.members + new.members)

    def background(self) -> Background:
        sizes, members = np.unique(self.members[self.members > 0], return_counts=True)
        grid = np.geomspace(1, max(self.terms[_POSTS].max(initial=0), 2), _GRID_POINTS)
        chance = -np.expm1(-np.outer(grid, sizes / max(self.members.sum(), 1)))
        expected = np.interp(self.terms[_POSTS], grid, (chance * members).sum(axis=1))
        surplus = np.log((expected + 1) / (self.terms[_AUTHORS] + 1))
        return Background(self.terms[_USES], surplus.clip(0) * (self.terms[_POSTS] > 1))


@kernel
def _tally(
    documents: DocumentTermsView, rows: Ints, authors: Ints, terms: Longs, members: Longs, last: Longs
) -> None:
    """Add the posts to the counts. `rows` are grouped by author, so `last` shows a term's new authors."""
    for post in range(len(rows)):
        row, author = rows[post], authors[post]
        for i in range(documents.offsets[row], documents.offsets[row + 1]):
            term = documents.items[i].term
            if term < len(last):
                terms[_USES, term] += int(documents.items[i].share * documents.words[row] + 0.5)
                if author != NOBODY:
                    terms[_POSTS, term] += 1
                    terms[_AUTHORS, term] += last[term] != author
                    last[term] = author
                    members[author] += 1
