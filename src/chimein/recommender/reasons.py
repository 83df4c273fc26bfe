"""Reasons in plain words. One is given only if its signals raised the score and what it says is true."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from chimein.ids import NOBODY
from chimein.index import ALWAYS
from chimein.kernels import Doubles, Ints
from chimein.personal import OWN, Workspace, gather
from chimein.recommender.browsing import summary
from chimein.recommender.post_topics import FULL
from chimein.recommender.ranker import IMPERSONAL
from chimein.recommender.signals import GROUPS, SIGNALS
from chimein.recommender.signals.conversation import WINDOW
from chimein.recommender.signals.text import FRIENDS_POSTS, OWN_POSTS
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.telling import Wording
from chimein.recommender.visibility import is_kept_from, muted_by
from chimein.text import excerpt
from chimein.vectors import cosine

MOST = 3
NOTABLE = 0.1
"""The least rise in log odds that is worth a reason."""

_ALIKE, _MUCH_ALIKE = 0.5, 0.8
_SHARED, _HABITUAL = 0.12, 0.3
"""What a word must weigh in an earlier opening, and in a member's posts together, to be quoted."""
_USUAL_TOPIC, _USUAL_STARTER = 0.25, 0.05
"""The least shares of a member's latest posts that make a topic, or a starter, a habit of theirs."""
_POSTS, _TITLE_LENGTH = 64, 60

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
        return self.snapshot.index.by_author.latest(self.member, _POSTS)

    @cached_property
    def mutes(self) -> bool:
        """Whether a count of posts could include some that they do not see."""
        return len(muted_by(self.snapshot.exclusions, self.member)) > 0

    @cached_property
    def openings(self) -> Ints:
        """Of the conversations that they were in, but for those that a muted author opened."""
        index = self.snapshot.index
        rows = np.unique(index.by_conversation.firsts(index.posts["conversation"][self.rows]))
        return rows[~np.isin(index.posts["author"][rows], muted_by(self.snapshot.exclusions, self.member))]

    @cached_property
    def topics(self) -> Doubles:
        """Each topic's share of their latest posts, with room for one more."""
        shares = self.snapshot.topics.topics.array[self.rows].sum(axis=0)
        return np.asarray(shares / (shares.sum() + FULL))

    @cached_property
    def followees_posts(self) -> Ints:
        """Those in their personal model."""
        index = self.snapshot.index
        if not len(follows := index.follows.by_follower[self.member]):
            return follows
        work = Workspace.of(own=OWN_POSTS, friends=FRIENDS_POSTS)
        gather(index.view, self.member, ALWAYS, work)
        rows = work.rows[work.sizes[OWN] : work.sizes.sum()]
        followees = index.follows.records.array["followee"]
        heard = np.setdiff1d(followees[follows], muted_by(self.snapshot.exclusions, self.member))
        return rows[np.isin(index.posts["author"][rows], heard)]


@dataclass
class Case:
    """One member and one conversation, with their signals by name."""

    person: Person
    opening: int
    row: Any
    evidence: Any
    subject_told: bool = False
    named: str | None = None

    def name(self, role: str) -> str | None:
        index = self.person.snapshot.index
        member = index.posts["author"][self.opening] if role == "starter" else self.evidence[role]
        return None if member == NOBODY else index.name_of(member)

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self.person.snapshot.vectors, self.opening)

    def words(self, rows: Ints) -> str:
        """The opening post's most telling words among those of `rows`, unless its subject has been told."""
        if self.subject_told or self.row["joined"]:
            return ""
        least = min(_HABITUAL, _SHARED * (1 + len(rows) / 2))  # A newcomer has not repeated a word yet.
        words = self.wording.telling(self.person.snapshot.vectors, rows, least)
        self.subject_told = bool(words)
        return ", ".join(words)

    def precedent(self) -> tuple[str, str] | None:
        """What the member did in an earlier conversation that is plainly like this one, and its title."""
        snapshot, own = self.person.snapshot, int(self.evidence["precedent"])
        if own == NOBODY or self.row["joined"]:
            return None
        index, vectors = snapshot.index, snapshot.vectors
        conversation = int(index.posts["conversation"][own])
        if not len(firsts := index.by_conversation.between(conversation, 0, 1)):  # In a damaged file.
            return None
        first = int(firsts[0])
        likeness = cosine(vectors.vectors.array, first, vectors.vectors.array, self.opening)
        if (
            likeness < _ALIKE
            or (likeness < _MUCH_ALIKE and len(self.wording.shared(vectors, firsts, _SHARED)) < 2)
            or is_kept_from(snapshot.view, self.person.member, conversation)
        ):
            return None
        self.subject_told = True
        title = excerpt(summary(snapshot, conversation).title, _TITLE_LENGTH)
        return "started" if own == first and not index.posts["reply"][own] else "answered", title

    @property
    def channel(self) -> str:
        index = self.person.snapshot.index
        name = index.channels[index.posts["channel"][self.opening]]
        return f"channel {name}" if name.isdigit() else name


def _count(number: float, one: str, many: str) -> str:
    count = int(number)
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else f'{count:,}'} {one if count == 1 else many}"


def _ago(seconds: float) -> str:
    for unit, length in ("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60):
        if seconds >= length:
            return f"{_count(seconds // length, unit, unit + 's')} ago"
    return "just now"


def _lively(case: Case) -> str:
    row, opened = case.row, not case.person.snapshot.index.posts["reply"][case.opening]
    if case.person.lasting:
        return (
            "no reply yet"
            if row["size"] == 1 and opened
            else f"{_count(row['size'], 'post', 'posts')} so far"
        )
    if row["size"] == 1 and opened:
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


def _your_subject(case: Case) -> str | None:
    if precedent := case.precedent():
        return "like '{1}', which you {0}".format(*precedent)
    if words := case.words(case.person.rows):
        return f"close to what you write about: {words}"
    words = case.words(case.person.openings)
    return f"like conversations you have joined: {words}" if words else None


def _their_subject(case: Case) -> str | None:
    if precedent := case.precedent():
        return "{} '{}'".format(*precedent)
    if words := case.words(case.person.rows):
        return f"writes about {words}"
    words = case.words(case.person.openings)
    return f"has joined conversations about {words}" if words else None


def _followees_subject(case: Case) -> str | None:
    snapshot, rows = case.person.snapshot, case.person.followees_posts
    rows = rows[
        snapshot.index.posts["conversation"][rows] != snapshot.index.posts["conversation"][case.opening]
    ]
    return case.words(rows) if len(rows) else None


def _usual_starter(case: Case) -> str | None:
    joins = case.row["joined_starter"]
    if case.row["joined"] or joins < max(1 + case.person.lasting, _USUAL_STARTER * len(case.person.rows)):
        return None
    case.named = case.name("starter")
    return f"started by {case.named}; you joined {_count(joins, 'conversation', 'conversations')} of theirs"


def _acquaintance(case: Case) -> str | None:
    """Not for a digest: on a forum, the regular who answered a member is in most conversations."""
    name = None if case.row["joined"] or case.person.lasting else case.name("acquaintance")
    return None if name == case.named else name


def _usual_topic(case: Case) -> str | None:
    if case.subject_told or case.row["topic_match"] < math.log(2):
        return None
    topics = case.person.snapshot.topics
    topic = topics.topic_of(case.opening)
    clearly = topics.topics.array[case.opening, topic] >= 0.8 * FULL
    return topics.name_of(topic) if clearly and case.person.topics[topic] >= _USUAL_TOPIC else None


def _usual_channel(case: Case) -> str | None:
    return case.channel if case.row["channel_affinity"] >= 0.25 else None


class Reasons:
    """Each reason is some signals and a way to tell them. Of two that say much the same, the earlier is told.

    The first always holds, so it fills a silence; and it says the least, so it is told last. The last
    says little more.
    """

    def __init__(self, *reasons: tuple[Sequence[str], Callable[[Case], str | None]]) -> None:
        self._tellers = [tell for _, tell in reasons]
        self._signals = np.zeros((len(SIGNALS), len(reasons)))
        for reason, (signals, _) in enumerate(reasons):
            self._signals[[SIGNALS.index(name) for name in signals], reason] = 1

    def __call__(self, case: Case, contributions: Doubles, *, personal: bool = False) -> tuple[str, ...]:
        """With `personal`, the first and the last reason cannot stand alone, so there may be none."""
        credit = (contributions @ self._signals).tolist()
        notable = [i for i in range(1, len(credit)) if credit[i] >= NOTABLE]
        true = {i: text for i in notable if (text := self._tellers[i](case))}
        if personal and not true.keys() - {len(credit) - 1}:
            return ()
        told = [true[i] for i in sorted(true, key=lambda i: -credit[i])]
        if (credit[0] >= NOTABLE or not told) and (text := self._tellers[0](case)):
            told.append(text)
        return tuple(told[:MOST])


_ACTIVITY = *GROUPS["conversation"], *GROUPS["freshness"], "age_surprise", "size_surprise", "idle_surprise"
_TIES = (
    "answered_starter",
    "starter_answered",
    "starter_tie_idle",
    "latest_tie",
    "latest_tie_idle",
    "people_tie",
)
_FOLLOWS = "follows_starter", "followed_here"
_SUBJECT = tuple(
    name for name in (*GROUPS["personal"], *GROUPS["words"], *GROUPS["vectors"]) if name not in IMPERSONAL
)
_STARTER = "joined_starter", *GROUPS["factors"]
_TOPICS = "topic_match", "joined_topic_match"

why_join = Reasons(
    (_ACTIVITY, _lively),
    (("replied", "reply_idle", "replies"), _replied),
    (("mentioned",), _mentioned),
    (("joined", "started", "own_posts", "own_idle", "posts_since_own", "own_posts_since_own"), _news),
    (_FOLLOWS, _followed),
    (_STARTER, _usual_starter),
    (_TIES, _saying("{}, whom you have talked with, is here", _acquaintance)),
    (_SUBJECT, _your_subject),
    (("followees_match",), _saying("people you follow write about {}", _followees_subject)),
    (_TOPICS, _saying("on one of your topics: {}", _usual_topic)),
    (("channel_affinity",), _saying("in {}, where you post", _usual_channel)),
)

why_invite = Reasons(
    (GROUPS["habits"], _active),
    (("mentioned",), lambda case: "is mentioned here" if case.row["mentioned"] else None),
    (_FOLLOWS, lambda case: f"follows {case.name('starter')}" if case.row["follows_starter"] else None),
    (_TIES, _saying("has talked with {}", _acquaintance)),
    (_SUBJECT, _their_subject),
    (_TOPICS, _saying("knows the topic: {}", _usual_topic)),
    (("channel_affinity",), _saying("posts in {}", _usual_channel)),
)
