"""Which conversations are questions that still wait for an answer."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chimein.events.parsing import Time
from chimein.ids import NOBODY
from chimein.index import Index
from chimein.kernels import Ints
from chimein.recommender import cues
from chimein.recommender.askers import FEWEST_EXAMPLES, Askers
from chimein.recommender.batches import posts_since
from chimein.recommender.queries import Scope, criteria_of, query_at
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible
from chimein.text.tokens import normalise

_STUDIED_POSTS = 20_000
_STUDIED_OPENINGS = 500
_TITLE_ONLY = 0.2
"""Where this share of the titled openings have no body, that is a custom and not an emptied post."""
_ENDS = 1_500
"""The characters read at each end of a post. The middle of a long one is a log."""
_EARLY = 500
_FOLLOW_UPS = 10
_MARK, _REQUEST, _TROUBLE, _ENOUGH = 2.0, 1.5, 1.25, 1.0
"""What each kind of cue weighs. A question has more than enough."""


def waiting(snapshot: Snapshot, since: float, at: Time | None, scope: Scope) -> Ints:
    """The open, unanswered questions with a post since a time, longest waiting first. Floods are left in."""
    index = snapshot.index
    criteria = criteria_of(index, 0, scope)._replace(unanswered=True, since=since)
    found = np.unique(posts_since(index, since)["conversation"])
    found, judge = visible(snapshot.view, query_at(index, at=at), criteria, found), Judge(snapshot)
    asked = [number for number in found.tolist() if judge.asks(number) and not judge.is_settled(number)]
    started = index.posts["micros"][index.by_conversation.firsts(np.array(asked, np.int32))].tolist()
    ordered = sorted(zip(started, map(index.conversations.__getitem__, asked), asked, strict=True))
    return np.array([number for *_, number in ordered], np.int32)


def is_emptied(index: Index, conversation: int) -> bool:
    """Whether the opening post says only that it is gone, as "(post deleted by author)" does."""
    (row,) = index.by_conversation.between(conversation, 0, 1).tolist()
    body = (index.field(row, "text") or "").strip()
    return (
        len(body) <= _EARLY and any(map(str.isalpha, body)) and bool(cues.EMPTIED.fullmatch(normalise(body)))
    )


@dataclass(frozen=True, eq=False)
class Judge:
    """Reads conversations by their numbers. Keep one for many: it studies the community on first need."""

    snapshot: Snapshot

    @property
    def index(self) -> Index:
        return self.snapshot.index

    def asks(self, conversation: int) -> bool:
        """Whether the opening post asks something or reports trouble, and is no advert or announcement."""
        (row,) = self.index.by_conversation.between(conversation, 0, 1).tolist()
        title, body = self._read(row, "title"), self._read(row, "text")
        if self.index.posts["bot"][row] or (title and cues.EMPTIED.fullmatch(title) and title[0] in "[("):
            return False
        if cues.EMPTIED.fullmatch(body) and (body or not title or not self._titles_stand_alone):
            return False
        score = _asking(title, body)
        # In English the cues miss so little that learned words only add mistakes.
        learns = self.snapshot.fitted.personal.vocabulary.language.code != "en"
        return score > _ENOUGH or (learns and score >= 0 and self._askers.recognises(row))

    def is_settled(self, conversation: int) -> bool:
        """Whether the starter's last word on the matter is that they need no answer."""
        lines, authors = self.index.by_conversation, self.index.posts["author"]
        (opening,) = lines.between(conversation, 0, 1).tolist()
        title, body = self._read(opening, "title"), self._read(opening, "text")
        if cues.TAGGED_SOLVED.search(_headline(title, body)):
            return True
        edit = cues.EDIT.search(body)
        said = [body[edit.start() :]] if edit else []
        for row in lines.latest(conversation, _FOLLOW_UPS).tolist():
            if row != opening and authors[row] == authors[opening] != NOBODY:
                said.append(self._read(row, "text"))
        return next((verdict for verdict in map(_settles, reversed(said)) if verdict is not None), False)

    def _read(self, row: int, field: str) -> str:
        text = normalise(self.index.field(row, field) or "").strip()
        return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"

    @cached_property
    def _askers(self) -> Askers:
        rows = self._openings.tolist()
        asking = [_asking(self._read(row, "title"), self._read(row, "text")) > _ENOUGH for row in rows]
        return Askers.of(self.index, self._openings, np.array(asking, bool))

    @cached_property
    def _openings(self) -> Ints:
        index = self.index
        rows = index.by_conversation.firsts(index.latest_conversations(_STUDIED_POSTS))
        return np.asarray(rows[~index.posts["bot"][rows] & ~index.posts["reply"][rows]][:_STUDIED_OPENINGS])

    @cached_property
    def _titles_stand_alone(self) -> bool:
        field = self.index.field
        bare = [not field(row, "text") for row in self._openings.tolist() if field(row, "title")]
        return sum(bare) >= max(FEWEST_EXAMPLES, _TITLE_ONLY * len(bare))


def _headline(title: str, body: str) -> str:
    return title or body.partition("\n")[0][:120]


def _prose(text: str) -> str:
    return cues.LINK.sub(" ", cues.NOT_PROSE.sub(" ", text))


def _asking(title: str, body: str) -> float:
    """The weight of the cues for a question, less that of those for an advert or an announcement."""
    text, headline = _prose(f"{title}\n{body}"), _prose(_headline(title, body))
    marked, request, personal = (
        bool(cue.search(text)) for cue in (cues.QUESTION_MARK, cues.REQUEST, cues.FIRST_PERSON)
    )
    # Any long post mentions a problem somewhere. One that reports it does so early.
    trouble, troubled = bool(cues.TROUBLE.search(text[:_EARLY])), bool(cues.TROUBLE.search(headline))
    score = _MARK * marked + _REQUEST * request + _TROUBLE * trouble + 0.75 * troubled + 0.25 * personal
    # A member may well ask for a cheap telescope. An advert has two such signs, and seldom says "I".
    signs: float = min(len(set(cues.SELLING.findall(text))), 3) + min(len(set(cues.PITCH.findall(text))), 3)
    if signs:
        signs += bool(cues.LINK.search(body)) + ("!" in text) / 2 - 1.5 * personal - troubled
        selling = cues.PITCH.search(text) or not marked or signs > 2  # One may ask about a price.
        score -= 2 * signs if signs >= 2 and selling else 0
    score -= 2.5 * bool(cues.ANNOUNCING.search(text)) * (0.5 if personal and (marked or troubled) else 1)
    if cues.HEADLINE.search(headline) and not (
        troubled or cues.REQUEST.search(cues.HEADLINE.sub("", headline))
    ):
        score -= 1 if personal and marked else 2.5
    return score


def _settles(text: str) -> bool | None:
    """True if a starter's later words say that it is solved, False if they ask again, and else None."""
    text = _prose(text)
    for found in reversed(list(cues.SOLVED.finditer(text))):
        clause, rest = re.split(r"[.,;:!?\n。，]", text[: found.start()])[-1], text[found.end() :]
        if not cues.DOUBT.search(clause):
            more = cues.UNSOLVED.search(re.split(r"[.!\n。]", rest)[0])
            return not (cues.QUESTION_MARK.search(rest) or (more and cues.TROUBLE.search(rest, more.end())))
    again = cues.QUESTION_MARK.search(text) or (cues.UNSOLVED.search(text) and cues.TROUBLE.search(text))
    return False if again else None
