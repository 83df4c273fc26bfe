"""Conversations like a given one, or like a draft: candidates, signals, and the words that they share."""

from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Ints, Records
from chimein.recommender import related
from chimein.recommender.floods import survivors
from chimein.recommender.openings import SHORTLIST, Point
from chimein.recommender.queries import query_at
from chimein.recommender.related import NEIGHBOURS, ROW, TEXT_RULE, Question, weighed
from chimein.recommender.results import Similar
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.telling import Wording
from chimein.recommender.visibility import Criteria, visible
from chimein.text import tokenise

NEAREST, NEAREST_OF_LATE, BY_KEYWORDS = 100, 50, 100
"""How many candidates each source gives."""
OF_LATE = 500
KEYWORDS, PER_KEYWORD = 12, 48
_FIRST_POSTS = 5


class Asked(NamedTuple):
    question: Question
    wording: Wording

    @classmethod
    def draft(cls, snapshot: Snapshot, text: str) -> "Asked":
        tokens = tokenise([text])
        encoder = snapshot.fitted.word_vectors.encoder(tokens.lexicon)
        encoded = encoder.encode(tokens)
        point = Point(encoded.vectors, snapshot.openings.sentences_of([text], 1))
        return cls(
            Question(encoded.terms, point, NOBODY), Wording(encoder, tokens.ids, encoded.terms, point.vector)
        )

    @classmethod
    def opening(cls, snapshot: Snapshot, conversation: int) -> "Asked":
        """By its first post that says anything."""
        rows = snapshot.index.by_conversation.between(conversation, 0, _FIRST_POSTS).tolist()
        row = next((row for row in rows if len(snapshot.vectors.terms[row])), rows[0])
        wording, openings = Wording.of(snapshot.vectors, row), snapshot.openings.view
        point = Point(wording.vector, openings.sentences[[openings.slots[conversation]]])
        return cls(Question(wording.terms.copy(), point, conversation), wording)


def similar(snapshot: Snapshot, asked: Asked, k: int, criteria: Criteria, solved: bool) -> list[Similar]:
    index, (found, rows) = snapshot.index, described(snapshot, asked, k, criteria, solved)
    scores, openings = weighed(rows, related.RULE) + related.BIAS, index.by_conversation.firsts(found)
    best = np.lexsort((-index.posts["order"][openings], -index.posts["time"][openings], -scores))
    return [
        Similar(
            index.conversations[found[i]],
            float(1 / (1 + np.exp(-scores[i]))),
            asked.wording.shared(
                snapshot.vectors.terms.take(index.by_conversation.between(found[i], 0, _FIRST_POSTS))[0]
            ),
            bool(rows["solved"][i]),
        )
        for i in best[survivors(snapshot, found[best], k)].tolist()
    ]


def described(
    snapshot: Snapshot, asked: Asked, k: int, criteria: Criteria, solved: bool = False
) -> tuple[Ints, Records]:
    """The candidates that may be shown, and their signals."""
    index, view, question = snapshot.index, snapshot.view, asked.question
    query, own = query_at(index), np.array([question.conversation], np.int32)

    def shown(found: Ints, most: int | None = None) -> Ints:
        found = found[index.by_solution.firsts(found) != NOBODY] if solved else found
        return visible(view, query, criteria, found[found != own[0]])[:most]

    def by_text(found: Ints) -> Records:
        rows = np.zeros(len(found), ROW)
        related.describe_text(view.index, view.vectors, view.openings, question, found, rows)
        return rows

    if not len(question.terms):
        return own[:0], np.zeros(0, ROW)
    most, opened = max(NEAREST, 2 * k), len(snapshot.openings.rows)
    if criteria.any_conversation or len(criteria.allowed) > SHORTLIST:
        shortlist, near = max(SHORTLIST, most), own[:0]
        while True:  # Narrow filters and floods are worth a longer look.
            near = shown(snapshot.openings.nearest(snapshot.vectors, question.point, opened, shortlist))
            if (
                len(kept := survivors(snapshot, near, max(k, NEAREST // 4))) >= max(k, NEAREST // 4)
                or shortlist >= opened
            ):
                break
            shortlist *= 8
        late = snapshot.openings.nearest(snapshot.vectors, question.point, OF_LATE)
        sources = (
            near[:most],
            near[kept],
            shown(late, NEAREST_OF_LATE),
            shown(_by_keywords(snapshot, asked), BY_KEYWORDS),
        )
        found = np.unique(np.concatenate(sources))
    else:
        found = shown(criteria.allowed.astype(np.int32))
    rows = by_text(found)
    neighbours = np.append(own, found[_in_order(snapshot, found, rows)[:NEIGHBOURS]])
    if len(index.row_links.items):
        linked = shown(np.setdiff1d(related.linked_from(view.index, index.links_view, neighbours), found))
        found, rows = np.append(found, linked), np.append(rows, by_text(linked))
    rows["text_rank"][_in_order(snapshot, found, rows)] = np.log1p(np.arange(len(found)) / 3)
    related.describe_standing(view.index, index.links_view, neighbours, found, rows)
    return found, rows


def _in_order(snapshot: Snapshot, found: Ints, rows: Records) -> Ints:
    posts, openings = snapshot.index.posts, snapshot.index.by_conversation.firsts(found)
    return np.lexsort(
        (-posts["order"][openings], -posts["time"][openings], -weighed(rows, TEXT_RULE))
    ).astype(np.int32)


def _by_keywords(snapshot: Snapshot, asked: Asked) -> Ints:
    """Conversations with a post on one of the text's weightiest words, the best matched first."""
    documents, lines, terms = snapshot.documents, snapshot.topics.by_keyword, asked.question.terms
    terms = terms[np.argsort(-terms["weight"], kind="stable")[:KEYWORDS]]
    keys = documents.terms.find_all(
        documents.parameters.vocabulary.terms_of(asked.wording.spelt(terms["term"]))
    )
    rows = [lines.latest(key, PER_KEYWORD)[::-1] for key in keys.tolist()]
    found = snapshot.index.posts["conversation"][np.concatenate(rows)]
    distinct, firsts, places = np.unique(found, return_index=True, return_inverse=True)
    weights = np.bincount(places, terms["weight"].repeat(list(map(len, rows))))
    return np.asarray(distinct[np.lexsort((firsts, -weights))])
