"""Conversations like a given one, or like a draft: candidates, signals, and the words that they share."""

from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Ints, Records
from chimein.recommender import related
from chimein.recommender.floods import survivors
from chimein.recommender.listing import best_first
from chimein.recommender.openings import SHORTLIST, Point
from chimein.recommender.queries import query_at
from chimein.recommender.questions import is_emptied
from chimein.recommender.related import NEIGHBOURS, ROW, TEXT_RULE, Question, weighed
from chimein.recommender.results import Similar
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.telling import Wording
from chimein.recommender.visibility import Criteria, visible
from chimein.text import tokenise

NEAREST, NEAREST_OF_LATE, BY_KEYWORDS = 100, 100, 100
"""How many candidates each source gives."""
OF_LATE = 1000
KEYWORDS, PER_KEYWORD = 12, 48
_FIRST_POSTS = 5


class Asked(NamedTuple):
    question: Question
    wording: Wording

    @classmethod
    def draft(cls, snapshot: Snapshot, text: str) -> "Asked":
        tokens = tokenise([text])
        encoder = snapshot.fitted.word_vectors.encoder(tokens.lexicon)
        encoded, pretrained = encoder.encode(tokens), snapshot.openings.pretrained
        sentence = pretrained.encode_once(text) if pretrained else np.zeros((1, 0), np.int8)
        point = Point(encoded.vectors, sentence)
        return cls(Question(encoded.terms, point, NOBODY), Wording(encoder, tokens.ids, encoded.terms))

    @classmethod
    def opening(cls, snapshot: Snapshot, conversation: int) -> "Asked":
        """By its first post that says anything."""
        rows = snapshot.index.by_conversation.between(conversation, 0, _FIRST_POSTS).tolist()
        row = next((row for row in rows if len(snapshot.vectors.terms[row])), rows[0])
        wording, openings = Wording.of(snapshot.vectors, row), snapshot.openings.view
        vector = snapshot.vectors.vectors.array[row : row + 1]
        point = Point(vector, openings.sentences[[openings.slots[conversation]]])
        return cls(Question(wording.terms, point, conversation), wording)


class Request(NamedTuple):
    asked: Asked
    k: int
    criteria: Criteria
    solved: bool = False


def similar(snapshot: Snapshot, request: Request) -> list[Similar]:
    index, wording, (found, rows) = snapshot.index, request.asked.wording, described(snapshot, request)
    scores = related.log_odds(rows, pretrained=snapshot.fitted.pretrained is not None) - wording.vagueness()
    best = best_first(index, found, scores)
    if request.asked.question.conversation == NOBODY:
        best = best[related.has_something_in_common(rows)[best]]
    while True:
        kept = best[survivors(snapshot, found[best], request.k)].tolist()
        if not (emptied := [i for i in kept if is_emptied(index, found[i])]):
            break
        best = best[~np.isin(best, emptied)]
    return [
        Similar(
            index.conversations[found[i]],
            float(1 / (1 + np.exp(-scores[i]))),
            wording.shared(snapshot.vectors, index.by_conversation.between(found[i], 0, _FIRST_POSTS)),
            bool(rows["solved"][i]),
        )
        for i in kept
    ]


def described(snapshot: Snapshot, request: Request) -> tuple[Ints, Records]:
    """The candidates that may be shown, and their signals."""
    index, view, question = snapshot.index, snapshot.view, request.asked.question

    def by_text(found: Ints) -> Records:
        rows = np.zeros(len(found), ROW)
        related.describe_text(view.index, view.vectors, view.openings, question, found, rows)
        return rows

    search = _Search(snapshot, request, query_at(index))
    found = search.candidates() if len(question.terms) else np.empty(0, np.int32)
    rows = by_text(found)
    order = best_first(index, found, weighed(rows, TEXT_RULE))
    neighbours = np.append(np.int32(question.conversation), found[order[:NEIGHBOURS]])
    if len(index.row_links.items):
        linked = search.shown(
            np.setdiff1d(related.linked_from(view.index, index.links_view, neighbours), found)
        )
        found, rows = np.append(found, linked), np.append(rows, by_text(linked))
        order = best_first(index, found, weighed(rows, TEXT_RULE))
    related.describe_standing(view.index, index.links_view, neighbours, found, rows)
    related.describe_order(rows, order)
    return found, rows


class _Search(NamedTuple):
    snapshot: Snapshot
    request: Request
    query: Records

    def candidates(self) -> Ints:
        snapshot, asked, k, criteria = (
            self.snapshot,
            self.request.asked,
            self.request.k,
            self.request.criteria,
        )
        if not criteria.any_conversation and len(criteria.allowed) <= SHORTLIST:
            return self.shown(criteria.allowed.astype(np.int32))
        late = snapshot.openings.nearest(snapshot.vectors, asked.question.point, OF_LATE)
        sources = self._nearest(max(NEAREST, 2 * k)), self.shown(late, NEAREST_OF_LATE)
        return np.unique(np.concatenate([*sources, self.shown(self._by_keywords(), BY_KEYWORDS)]))

    def shown(self, found: Ints, most: int | None = None) -> Ints:
        """The first `most` of `found` that may be shown."""
        snapshot, (asked, _, criteria, solved), query = self
        found = found[found != asked.question.conversation]
        found = found[snapshot.index.by_solution.firsts(found) != NOBODY] if solved else found
        kept = visible(snapshot.view, query, criteria, found[:most])
        if most is None or len(kept) == min(most, len(found)):
            return kept
        return np.append(kept, visible(snapshot.view, query, criteria, found[most:]))[:most]

    def _nearest(self, most: int) -> Ints:
        """Narrow filters and floods are worth a longer look."""
        snapshot, asked, k = self.snapshot, self.request.asked, self.request.k
        openings, shortlist, depth = snapshot.openings, max(SHORTLIST, most), most
        while True:
            nearest = openings.nearest(snapshot.vectors, asked.question.point, len(openings.rows), shortlist)
            near = self.shown(nearest, depth)
            kept = near[survivors(snapshot, near, 2 * k)]
            if len(kept) == 2 * k or (shortlist >= len(openings.rows) and len(near) < depth):
                return np.append(near[:most], kept)
            shortlist, depth = (8 * shortlist, depth) if len(near) < depth else (shortlist, 8 * depth)

    def _by_keywords(self) -> Ints:
        """Conversations with a post on one of the text's weightiest words, the best matched first."""
        documents, lines = self.snapshot.documents, self.snapshot.topics.by_keyword
        words, weights = self.request.asked.wording.keywords(KEYWORDS)
        keys = documents.terms.find_all(documents.parameters.vocabulary.terms_of(words))
        rows = [lines.latest(key, PER_KEYWORD)[::-1] for key in keys.tolist()]
        found = self.snapshot.index.posts["conversation"][np.concatenate(rows)]
        distinct, firsts, places = np.unique(found, return_index=True, return_inverse=True)
        return np.asarray(
            distinct[np.lexsort((firsts, -np.bincount(places, weights.repeat(list(map(len, rows))))))]
        )
