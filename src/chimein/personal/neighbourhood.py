"""The posts that one member's model draws on, and what feature functions need to know about them."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy

from chimein.history import ALWAYS, History, HistoryView, Moment
from chimein.ids import NOBODY
from chimein.kernels import Doubles, Flags, Ints, Longs, Records, kernel
from chimein.personal.background import Background
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.relevant import FRIEND, find_follows, find_friends, friends_posts, own_posts
from chimein.text import mention_of

Relevant = Literal["circle", "friends", "friends-of-friends"]

MOST_OWN_POSTS = 512
MOST_FRIENDS = 400
POSTS_PER_FRIEND = 40
_MOST_MENTIONS = 256
_THREADS, _POSTS_EITHER_SIDE = 32, 8
_POSTS_FOR_TIES = 32  # Other members' reply ties come from this many of their posts.


class Ties(NamedTuple):
    """A list of ties: `member[i]` is tied to the member at index `of[i]` of some list of members."""

    of: Longs
    member: Longs


class Neighbourhood:
    """The posts behind one member's model. Arrays have an entry per post, the member's `own` first.

    Posts with no term in the vocabulary are left out.
    """

    def __init__(
        self, documents: DocumentTerms, background: Background, member: int, own: Ints, relevant: Ints
    ) -> None:
        self.documents, self.history, self.background, self.member = (
            documents,
            documents.history,
            background,
            member,
        )
        self.friends = friends_of(self.history, member, own)["member"]
        rows = np.concatenate([own, relevant])
        matrix, listed = documents.matrix(rows, len(background.counts))
        worded = listed > 0
        self.own, self.rows = int(worded[: len(own)].sum()), rows[worded]
        self.listed: Doubles = listed[worded]
        """The share of each post's words that are in the vocabulary."""
        self.words: Doubles = (documents.view.words[self.rows] * self.listed).round()
        self.posts: Records = self.history.posts.take(self.rows)
        """A record for each post, with the fields time, author, conversation, channel and shares."""
        parts = matrix.data, matrix.indices, matrix.indptr[np.append(True, worded)]
        self.matrix = scipy.sparse.csr_array(parts, (len(self.rows), len(background.counts)))
        """Each post's distribution over terms, P[d], as a sparse (posts, vocabulary) matrix."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def base(self) -> Doubles:
        """P[u] before smoothing (equation 1): (vocabulary,), all 0 for a member with no words."""
        end = self.matrix.indptr[self.own]
        summed = np.bincount(self.matrix.indices[:end], self.matrix.data[:end], self.matrix.shape[1])
        return summed / max(self.own, 1)

    @cached_property
    def norms(self) -> Doubles:
        return np.sqrt(np.add.reduceat(np.square(self.matrix.data), self.matrix.indptr[:-1]))

    @cached_property
    def authors(self) -> Longs:
        """The distinct authors, which `author_of` indexes."""
        return np.unique(self.posts["author"]).astype(np.int64)

    @cached_property
    def author_of(self) -> Longs:
        return self.authors.searchsorted(self.posts["author"])

    @cached_property
    def authors_friends(self) -> Ties:
        return ties_of(self.history, self.authors, followers=False)

    @cached_property
    def authors_followers(self) -> Ties:
        return ties_of(self.history, self.authors, followers=True)

    @cached_property
    def followers(self) -> Longs:
        return ties_of(self.history, np.array([self.member]), followers=True).member

    @cached_property
    def mentioning(self) -> Flags:
        return np.isin(self.rows, mentions_of(self.history, self.member))

    def count(self, ties: Ties, among: Longs | None = None) -> Doubles:
        """For each post: how many `ties` its author has, in all or `among` some members."""
        of = ties.of if among is None else ties.of[np.isin(ties.member, among)]
        return np.bincount(of, minlength=len(self.authors))[self.author_of].astype(np.float64)


def latest_posts(history: History, member: int) -> Ints:
    return history.by_author[member][::-1][:MOST_OWN_POSTS].copy()


def friends_of(history: History, member: int, own: Ints) -> Records:
    friends = np.zeros(MOST_FRIENDS, FRIEND)
    return friends[: find_friends(history.view, member, own, ALWAYS, friends)]


def ties_of(history: History, members: Longs, *, followers: bool) -> Ties:
    """Each of `members`' friends, or else their followers."""
    room, own = np.zeros(MOST_FRIENDS, FRIEND), np.zeros(_POSTS_FOR_TIES, np.int32)
    return Ties(*_ties(history.view, members, followers, ALWAYS, room, own))


def mentions_of(history: History, member: int) -> Ints:
    handle = (
        history.mentions.handles.find(mention_of(history.name_of(member))) if member != NOBODY else NOBODY
    )
    return history.mentions.by_handle[handle][::-1][:_MOST_MENTIONS]


def relevant_posts(history: History, member: int, own: Ints, relevant: Relevant, most: int) -> Ints:
    """Up to `most` posts by others, for a member who has written `own` (newest first)."""
    people, near = friends_of(history, member, own), [own[:0]]
    if relevant == "friends-of-friends":
        people = _joined(people, ties_of(history, people["member"].copy(), followers=False).member, member)
    elif relevant == "circle":
        people = _joined(people, ties_of(history, np.array([member]), followers=True).member, member)
        near = [mentions_of(history, member), *(_around(history, row) for row in own[:_THREADS])]
    people = people[:most]
    rows = np.zeros(min(most, POSTS_PER_FRIEND * len(people)), np.int32)
    rows = np.concatenate([*near, rows[: friends_posts(history.view, people, ALWAYS, rows)]])
    rows = rows[_firsts(rows)]
    return rows.compress(history.posts["author"][rows] != member)[:most]


def _joined(friends: Records, others: Longs, member: int) -> Records:
    more = np.zeros(len(others), FRIEND)
    more["member"], more["met"] = others, math.inf
    people = np.concatenate([friends, more[others != member]])
    return people[_firsts(people["member"])[: 2 * MOST_FRIENDS]]


def _firsts(values: Ints | Longs) -> Longs:
    """The index of the first occurrence of each distinct value, in ascending order."""
    return np.sort(np.unique(values, return_index=True)[1])


def _around(history: History, row: int) -> Ints:
    post = history.posts[row]
    at = history.by_conversation.times(post["conversation"]).searchsorted(post["time"])
    return history.by_conversation[post["conversation"]][
        max(at - _POSTS_EITHER_SIDE, 0) : at + _POSTS_EITHER_SIDE + 1
    ]


@kernel
def _ties(
    history: HistoryView, members: Longs, followers: bool, moment: Moment, room: Records, own: Ints
) -> tuple[Longs, Longs]:
    of, tied = np.empty(len(members) * len(room), np.int64), np.empty(len(members) * len(room), np.int64)
    total = 0
    for i in range(len(members)):
        if followers:
            count = find_follows(history, history.by_followee, members[i], moment, room)
        else:
            posts = own_posts(history, members[i], moment, own)
            count = find_friends(history, members[i], own[:posts], moment, room)
        for k in range(count):
            of[total], tied[total] = i, room[k].member
            total += 1
    return of[:total], tied[:total]
