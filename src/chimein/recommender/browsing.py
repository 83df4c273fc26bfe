"""Conversations and members as a person would look them up."""

import re

import numpy as np

from chimein.errors import require
from chimein.events.schema import DELETED_AUTHOR, Post, time_at
from chimein.events.titles import digests_of, title_digest
from chimein.ids import NOBODY
from chimein.index import ALWAYS, Index
from chimein.kernels import Ints
from chimein.personal import profile_of
from chimein.recommender.floods import survivors
from chimein.recommender.queries import Scope, criteria_of, query_at, shown_conversation
from chimein.recommender.results import Conversation, Member, Profile, ThreadPost
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import is_closed, muted_by, visible
from chimein.storage.arrays import first_places
from chimein.text import excerpt

TITLE_LENGTH = 100
PROFILE_POSTS = 200
BROWSED_POSTS = 50_000
"""How far back `members` and `latest` look."""
_MOST_SUMMARIES = 2_000
_HEADING = re.compile(r"\A[#* ]*\w{1,15}(?: \w{1,15}){0,2}[:* ]*\r?\n\s*(?=\w)")
"""A first line such as "Issue Summary", which a template put there."""


def conversation(snapshot: Snapshot, conversation_id: str) -> Conversation:
    known = snapshot.summaries.get(snapshot.index.conversations.find(conversation_id))
    return known or summary(snapshot, shown_conversation(snapshot.index, conversation_id))


def summary(snapshot: Snapshot, number: int) -> Conversation:
    if number in snapshot.summaries:
        return snapshot.summaries[number]
    index, rows = snapshot.index, snapshot.index.by_conversation[number]
    opening, authors = index.post(rows[0]), index.posts["author"][rows]
    words = (_own_title(index, number, rows[0], opening) or opening.text or "")[: 10 * TITLE_LENGTH]
    title = " ".join(words.strip().partition("\n\n")[0].split())
    found = Conversation(
        conversation_id=index.conversations[number],
        title=title if len(title) <= TITLE_LENGTH else title[:TITLE_LENGTH].rsplit(" ", 1)[0] + "…",
        starter=None if authors[0] == NOBODY else opening.author_name or opening.author,
        channel=opening.channel,
        url=opening.url,
        posts=len(rows),
        people=_distinct(authors),
        started_at=time_at(int(index.posts["micros"][rows[0]])),
        last_activity=time_at(int(index.posts["micros"][rows[-1]])),
        closed=is_closed(
            index.by_conversation.view, index.withheld.view, snapshot.exclusions, number, ALWAYS
        ),
        topic=snapshot.topics.topic_of(rows[0]),
    )
    if len(snapshot.summaries) < _MOST_SUMMARIES:
        snapshot.summaries[number] = found
    return found


def opening_excerpt(snapshot: Snapshot, conversation_id: str) -> str:
    """The start of the first post, without the words that already stand as its title."""
    index, title = snapshot.index, conversation(snapshot, conversation_id).title
    (row,) = index.by_conversation.between(shown_conversation(index, conversation_id), 0, 1)
    text = (index.field(row, "text") or "").strip()
    head, _, rest = text.replace("\r\n", "\n").partition("\n\n")
    text = rest if rest.strip() and " ".join(head.split()) == title else text
    return excerpt(_HEADING.sub("", text.strip()))


def _own_title(index: Index, conversation: int, row: int, post: Post) -> str | None:
    """The title of a conversation's first post, unless it repeats that of a removed post before it."""
    for removed in index.withheld.between(conversation, 0, 1) if post.title else ():
        earlier = index.posts["micros"][removed] <= index.posts["micros"][row]
        if earlier and title_digest(post.title or "") in digests_of(index.post(removed)):
            return None
    return post.title


def _distinct(authors: Ints) -> int:
    ordered = np.sort(authors)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]) + (ordered[0] != NOBODY))


def thread(snapshot: Snapshot, conversation_id: str, offset: int, limit: int) -> list[ThreadPost]:
    require(offset >= 0 and limit >= 0, f"offset and limit must be 0 or more, not {offset} and {limit}")
    index, labels, found = snapshot.index, snapshot.topics, []
    start, stop = min(offset, 2**31), min(offset + limit, 2**31)
    for row in index.by_conversation.between(
        shown_conversation(index, conversation_id), start, stop
    ).tolist():
        post, placed = index.post(row), index.posts[row]
        named = (None, None) if post.author == DELETED_AUTHOR else (post.author, post.author_name)
        found.append(
            ThreadPost(
                post.post_id,
                post.parent_id if placed["reply"] else None,
                *named,
                time_at(int(placed["micros"])),
                post.text or "",
                post.url,
                labels.topic_of(row),
                int(labels.modes.array[row].argmax()),
            )
        )
    return found


def profile(snapshot: Snapshot, user: str) -> Profile:
    index, labels, words = snapshot.index, snapshot.topics, snapshot.fitted.words
    member = index.members.find(user)
    rows, language = index.by_author.latest(member, PROFILE_POSTS), profile_of(snapshot.documents, member)
    topics, modes = words.topic_share, words.mode_share
    if len(rows):
        topics, modes = labels.topics.array[rows].sum(axis=0), labels.modes.array[rows].sum(axis=0)
    friends, muted = index.members.find_all(language.friends), muted_by(snapshot.exclusions, member)
    return Profile(
        user=user,
        name=index.name_of(member) if len(rows) else user,
        posts=index.by_author.count(member),
        topics=tuple((topics / topics.sum()).tolist()),
        modes=tuple((modes / modes.sum()).tolist()),
        words=tuple(language.words),
        friends=tuple(index.name_of(friend) for friend in friends.tolist() if friend not in muted),
    )


def members(snapshot: Snapshot, query: str, k: int) -> list[Member]:
    index, wanted = snapshot.index, query.strip().lstrip("@").lower()
    exact = index.members.find(query.strip())
    found = [exact] if index.by_author.count(exact) else []
    if len(found) < k:
        rows = index.everything.latest(0, BROWSED_POSTS)[::-1]
        rows = rows[(index.posts["author"][rows] != NOBODY) & ~index.posts["bot"][rows]]
        recent = index.posts[rows[first_places(index.posts["author"][rows])]]
        for member, handle in zip(recent["author"].tolist(), recent["handle"].tolist(), strict=True):
            if member != exact and wanted in index.handles[handle]:
                found.append(member)
                if len(found) == k:
                    break
    return [Member(index.members[m], index.name_of(m), index.by_author.count(m)) for m in found[:k]]


def latest(snapshot: Snapshot, k: int, topic: int | None, scope: Scope) -> list[str]:
    index, criteria = snapshot.index, criteria_of(snapshot.index, k, scope)
    recent = index.latest_conversations(BROWSED_POSTS)
    if topic is not None:
        recent = recent[
            snapshot.topics.topics.array[index.by_conversation.firsts(recent)].argmax(axis=1) == topic
        ]
    shown = visible(snapshot.view, query_at(index), criteria, recent)
    return [index.conversations[number] for number in shown[survivors(snapshot, shown, k)].tolist()]
