"""The posts that one member's model draws on, and what feature functions need to know about them."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy

from chimein.ids import NOBODY
from chimein.index import ALWAYS, Index, IndexView, Moment
from chimein.kernels import Doubles, Flags, Ints, Longs, Records, kernel
from chimein.personal.background import Background
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.relevant import FRIEND, find_follows, find_friends, friends_posts, own_posts
from chimein.storage.arrays import first_places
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
        self.documents, self.index, self.background, self.member = (
            documents,
            documents.index,
            background,
            member,
        )
        self.friends = friends_of(self.index, member, own)["member"]
        rows = np.concatenate([own, relevant])
        matrix, listed = documents.matrix(rows, len(background.counts))
        worded = listed > 0
        self.own, self.rows = int(worded[: len(own)].sum()), rows[worded]
        self.listed: Doubles = listed[worded]
        """The share of each post's words that are in the vocabulary."""
        self.words: Doubles = (documents.view.words[self.rows] * self.listed).round()
        self.posts: Records = self.index.posts.take(self.rows)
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
        return ties_of(self.index, self.authors, followers=False)

    @cached_property
    def authors_followers(self) -> Ties:
        return ties_of(self.index, self.authors, followers=True)

    @cached_property
    def followers(self) -> Longs:
        return ties_of(self.index, np.array([self.member]), followers=True).member

    @cached_property
    def mentioning(self) -> Flags:
        return np.isin(self.rows, mentions_of(self.index, self.member))

    def count(self, ties: Ties, among: Longs | None = None) -> Doubles:
        """For each post: how many `ties` its author has, in all or `among` some members."""
        of = ties.of if among is None else ties.of[np.isin(ties.member, among)]
        return np.bincount(of, minlength=len(self.authors))[self.author_of].astype(np.float64)


def latest_posts(index: Index, member: int) -> Ints:
    return index.by_author.latest(member, MOST_OWN_POSTS)[::-1].copy()


def friends_of(index: Index, member: int, own: Ints) -> Records:
    friends = np.zeros(MOST_FRIENDS, FRIEND)
    return friends[: find_friends(index.view, member, own, ALWAYS, friends)]


def ties_of(index: Index, members: Longs, *, followers: bool) -> Ties:
    """Each of `members`' friends, or else their followers."""
    room, own = np.zeros(MOST_FRIENDS, FRIEND), np.zeros(_POSTS_FOR_TIES, np.int32)
    return Ties(*_ties(index.view, members, followers, ALWAYS, room, own))


def mentions_of(index: Index, member: int) -> Ints:
    handle = index.handles.find(mention_of(index.name_of(member))) if member != NOBODY else NOBODY
    return index.by_handle.latest(handle, _MOST_MENTIONS)[::-1]


def relevant_posts(index: Index, member: int, own: Ints, relevant: Relevant, most: int) -> Ints:
    """Up to `most` posts by others, for a member who has written `own` (newest first)."""
    people, near = friends_of(index, member, own), [own[:0]]
    if relevant == "friends-of-friends":
        people = _joined(people, ties_of(index, people["member"].copy(), followers=False).member, member)
    elif relevant == "circle":
        people = _joined(people, ties_of(index, np.array([member]), followers=True).member, member)
        near = [mentions_of(index, member), *(_around(index, row) for row in own[:_THREADS])]
    people = people[:most]
    rows = np.zeros(min(most, POSTS_PER_FRIEND * len(people)), np.int32)
    rows = np.concatenate([*near, rows[: friends_posts(index.view, people, ALWAYS, rows)]])
    rows = rows[first_places(rows)]
    return rows.compress(index.posts["author"][rows] != member)[:most]


def _joined(friends: Records, others: Longs, member: int) -> Records:
    more = np.zeros(len(others), FRIEND)
    more["member"], more["met"] = others, math.inf
    people = np.concatenate([friends, more[others != member]])
    return people[first_places(people["member"])[: 2 * MOST_FRIENDS]]


def _around(index: Index, row: int) -> Ints:
    post = index.posts[row]
    at = index.by_conversation.count(post["conversation"], Moment(float(post["time"]), 0))
    start, stop = max(at - _POSTS_EITHER_SIDE, 0), at + _POSTS_EITHER_SIDE + 1
    return index.by_conversation.between(post["conversation"], start, stop)


@kernel
def _ties(
    index: IndexView, members: Longs, followers: bool, moment: Moment, room: Records, own: Ints
) -> tuple[Longs, Longs]:
    of, tied = np.empty(len(members) * len(room), np.int64), np.empty(len(members) * len(room), np.int64)
    total = 0
    for i in range(len(members)):
        if followers:
            count = find_follows(index, index.by_followee, members[i], moment, room)
        else:
            posts = own_posts(index, members[i], moment, own)
            count = find_friends(index, members[i], own[:posts], moment, room)
        for k in range(count):
            of[total], tied[total] = i, room[k].member
            total += 1
    return of[:total], tied[:total]
