"""Reasons in plain words. One is given only if its signals raised the score and what it says is true."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints
from chimein.recommender.signals import GROUPS, SIGNALS
from chimein.recommender.signals.conversation import WINDOW
from chimein.recommender.signals.text import OWN_POSTS, TERMS
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import muted_by

MOST = 3
NOTABLE = 0.1
"""The least rise in log odds that is worth a reason."""

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass
class Person:
    """The member whom reasons are about."""

    snapshot: Snapshot
    member: int
    lasting: bool = False
    """Whether they will read the reasons days from now, as in a digest."""

    @cached_property
    def rows(self) -> Ints:
        return self.snapshot.index.by_author.latest(self.member, OWN_POSTS)

    @cached_property
    def mutes(self) -> bool:
        """Whether a count of posts could include some that they do not see."""
        return len(muted_by(self.snapshot.exclusions, self.member)) > 0

    @cached_property
    def terms(self) -> Counter[int]:
        return Counter(term for row in self.rows.tolist() for term in _terms(self.snapshot, row))

    @cached_property
    def answered_terms(self) -> Counter[int]:
        index = self.snapshot.index
        openings = index.by_conversation.firsts(index.posts["conversation"][self.rows])
        return Counter(term for row in set(openings.tolist()) for term in _terms(self.snapshot, row))


@dataclass
class Case:
    """One member and one conversation, with their signals by name."""

    person: Person
    opening: int
    row: Any
    evidence: Any
    quoted: set[int] = field(default_factory=set)

    def name(self, role: str) -> str | None:
        index = self.person.snapshot.index
        member = index.posts["author"][self.opening] if role == "starter" else self.evidence[role]
        return None if member == NOBODY else index.name_of(member)

    def words(self, uses: Counter[int]) -> str:
        """The opening post's most telling words among `uses`, if no other reason has quoted them."""
        snapshot = self.person.snapshot
        shared = [term for term in _terms(snapshot, self.opening) if term in uses and term not in self.quoted]
        if not shared or self.row["started"]:
            return ""
        usual = snapshot.documents.view.probability
        shared.sort(key=lambda term: math.sqrt(uses[term]) * math.log(usual[term]))
        self.quoted.update(shared[:3])
        return ", ".join(snapshot.documents.spellings(shared[:3], np.array([self.opening], np.int32)))

    @property
    def topic(self) -> str:
        topics = self.person.snapshot.topics
        return ", ".join(topics.top_words(topics.topic_of(self.opening), 3))

    @property
    def channel(self) -> str:
        index = self.person.snapshot.index
        name = index.channels[index.posts["channel"][self.opening]]
        return f"channel {name}" if name.isdigit() else name


def _terms(snapshot: Snapshot, row: int) -> list[int]:
    terms: list[int] = snapshot.documents[row]["term"][:TERMS].tolist()
    return terms


def _count(number: float, one: str, many: str) -> str:
    count = int(number)
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else f'{count:,}'} {one if count == 1 else many}"


def _ago(seconds: float) -> str:
    for unit, length in ("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60):
        if seconds >= length:
            return f"{_count(seconds // length, unit, unit + 's')} ago"
    return "just now"


def _lively(case: Case) -> str:
    row = case.row
    if case.person.lasting:
        return f"{_count(row['size'], 'post', 'posts')} so far"
    if row["size"] == 1 and not case.person.snapshot.index.posts["reply"][case.opening]:
        return f"started {_ago(row['age'])}, with no reply yet"
    for signal, period in ("posts_hour", "hour"), ("posts_day", "day"):
        if row[signal] >= 2:
            posts = "or more posts" if row[signal] == WINDOW else "posts"
            return f"{_count(row[signal], 'post', posts)} in the last {period}"
    return f"last active {_ago(row['idle'])}"


def _active(case: Case) -> str:
    row = case.row
    if row["member_month"] >= 2:
        return f"{_count(row['member_month'], 'post', 'posts')} in the last 30 days"
    return f"last posted {_ago(row['member_idle'])}" if row["member_posts"] else "has not posted yet"


def _replied(case: Case) -> str | None:
    return f"{case.name('replier') or 'someone'} replied to you" if case.row["replied"] else None


def _mentioned(case: Case) -> str | None:
    return f"{case.name('mentioner') or 'someone'} mentioned you" if case.row["mentioned"] else None


def _news(case: Case) -> str | None:
    news = "news" if case.person.mutes else _count(case.row["posts_since_own"], "new post", "new posts")
    if case.row["started"]:
        return f"you started this, and it has {news}"
    return f"{news} since yours" if case.row["joined"] else None


def _followed(case: Case) -> str | None:
    if case.row["follows_starter"] and case.row["followed_here"] == 1:
        return f"started by {case.name('starter')}, whom you follow"
    here = case.row["followed_here"]
    return _count(here, "person you follow is here", "people you follow are here") if here else None


def _saying(template: str, detail: Callable[[Case], str | None]) -> Callable[[Case], str | None]:
    """A reason that holds wherever there is a `detail` to put in it."""
    return lambda case: template.format(found) if (found := detail(case)) else None


def _own_words(case: Case) -> str:
    return case.words(case.person.terms)


def _answered_words(case: Case) -> str:
    return case.words(case.person.answered_terms)


def _acquaintance(case: Case) -> str | None:
    return None if case.row["joined"] else case.name("acquaintance")


def _usual_topic(case: Case) -> str | None:
    return case.topic if case.row["topic_match"] > math.log(2) else None


def _usual_channel(case: Case) -> str | None:
    return case.channel if case.row["channel_affinity"] >= 0.25 else None


class Reasons:
    """Each reason is some signals and a way to tell them.

    The first always holds, so it fills a silence; and it says the least, so it is told last.
    """

    def __init__(self, *reasons: tuple[Sequence[str], Callable[[Case], str | None]]) -> None:
        self._tellers = [tell for _, tell in reasons]
        self._signals = np.zeros((len(SIGNALS), len(reasons)))
        for reason, (signals, _) in enumerate(reasons):
            self._signals[[SIGNALS.index(name) for name in signals], reason] = 1

    def __call__(self, case: Case, contributions: Doubles) -> tuple[str, ...]:
        credit = (contributions @ self._signals).tolist()
        told: list[str] = []
        for reason in sorted(range(len(credit)), key=lambda reason: (reason == 0, -credit[reason])):
            if credit[reason] >= NOTABLE and len(told) < MOST and (text := self._tellers[reason](case)):
                told.append(text)
        return tuple(told) or (self._tellers[0](case) or "",)


_ACTIVITY = *GROUPS["conversation"], "age_surprise", "size_surprise", "idle_surprise"
_TIES = (
    "answered_starter",
    "starter_answered",
    "starter_tie_idle",
    "latest_tie",
    "latest_tie_idle",
    "people_tie",
)
_FOLLOWS = "follows_starter", "followed_here"
_OWN_WORDS = *GROUPS["personal"], "keyword_posts"
_TOPICS = "topic_match", "joined_topic_match"

why_join = Reasons(
    (_ACTIVITY, _lively),
    (("replied", "reply_idle", "replies"), _replied),
    (("mentioned",), _mentioned),
    (("joined", "started", "own_posts", "own_idle", "posts_since_own", "own_posts_since_own"), _news),
    (_FOLLOWS, _followed),
    (_TIES, _saying("{}, whom you have talked with, is here", _acquaintance)),
    (_OWN_WORDS, _saying("close to what you write about: {}", _own_words)),
    (("joined_word_match",), _saying("like conversations you have joined: {}", _answered_words)),
    (_TOPICS, _saying("on one of your topics: {}", _usual_topic)),
    (("channel_affinity",), _saying("in {}, where you post", _usual_channel)),
)

why_invite = Reasons(
    (GROUPS["habits"], _active),
    (("mentioned",), lambda case: "is mentioned here" if case.row["mentioned"] else None),
    (_FOLLOWS, lambda case: f"follows {case.name('starter')}" if case.row["follows_starter"] else None),
    (_TIES, _saying("has talked with {}", _acquaintance)),
    (_OWN_WORDS, _saying("writes about {}", _own_words)),
    (("joined_word_match",), _saying("has joined conversations about {}", _answered_words)),
    (_TOPICS, _saying("knows the topic: {}", _usual_topic)),
    (("channel_affinity",), _saying("posts in {}", _usual_channel)),
)
