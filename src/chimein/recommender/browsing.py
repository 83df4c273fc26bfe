"""Conversations and members as a person would look them up."""

import numpy as np

from chimein.errors import require
from chimein.history import to_time
from chimein.ids import NOBODY
from chimein.kernels import Ints
from chimein.personal import profile_of
from chimein.recommender import candidates
from chimein.recommender.answers import question_at, shown_conversation, wanted_by
from chimein.recommender.results import Conversation, Member, Profile, ThreadPost
from chimein.recommender.scene import Live

TITLE_LENGTH = 100
PROFILE_POSTS = 200
BROWSED_POSTS = 50_000
"""How far back `members` and `latest` look."""


def conversation(live: Live, conversation_id: str) -> Conversation:
    number = live.history.conversations.find(conversation_id)
    return live.summaries.get(number) or live.summaries.keep(number, _summary(live, conversation_id))


def _summary(live: Live, conversation_id: str) -> Conversation:
    history = live.history
    rows = history.by_conversation[shown_conversation(live, conversation_id)]
    opening, latest, authors = history.table[rows[0]], history.posts[rows[-1]], history.posts["author"][rows]
    title = " ".join(
        (opening.title or opening.text)[: 10 * TITLE_LENGTH].strip().partition("\n\n")[0].split()
    )
    return Conversation(
        conversation_id=conversation_id,
        title=title if len(title) <= TITLE_LENGTH else title[:TITLE_LENGTH].rsplit(" ", 1)[0] + "…",
        starter=opening.author and (opening.author_name or opening.author),
        channel=opening.channel,
        url=opening.url,
        posts=len(rows),
        people=_distinct(authors),
        started_at=to_time(opening.created_at),
        last_activity=to_time(history.table[rows[-1]].created_at),
        closed=bool(opening.closed or latest["closed"] or conversation_id in live.removals.closed),
        topic=int(live.themes.topics.array[rows[0]].argmax()),
    )


def _distinct(authors: Ints) -> int:
    ordered = np.sort(authors)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]) + (ordered[0] != NOBODY))


def thread(live: Live, conversation_id: str, offset: int, limit: int) -> list[ThreadPost]:
    require(offset >= 0 and limit >= 0, f"offset and limit must be 0 or more, not {offset} and {limit}")
    rows = live.history.by_conversation[shown_conversation(live, conversation_id)][offset : offset + limit]
    topics, modes = (
        shares.array[rows].argmax(axis=1).tolist() for shares in (live.themes.topics, live.themes.modes)
    )
    posts = [live.history.table[row] for row in rows.tolist()]
    return [
        ThreadPost(
            p.post_id, p.parent_id, p.author, p.author_name, to_time(p.created_at), p.text, p.url, topic, mode
        )
        for p, topic, mode in zip(posts, topics, modes, strict=True)
    ]


def profile(live: Live, user: str) -> Profile:
    history = live.history
    member = history.members.find(user)
    hidden = history.conversations.find_all(live.removals.hidden)
    rows, language = history.by_author[member], profile_of(live.documents, member, without=hidden)
    topics, modes = live.words.topic_share, live.words.mode_share
    if len(rows):
        topics, modes = (
            c.array[rows[-PROFILE_POSTS:]].sum(axis=0) for c in (live.themes.topics, live.themes.modes)
        )
    return Profile(
        user=user,
        name=history.name_of(member) if len(rows) else user,
        posts=len(rows),
        topics=tuple((topics / topics.sum()).tolist()),
        modes=tuple((modes / modes.sum()).tolist()),
        words=tuple(language.words),
        friends=tuple(history.name_of(history.members.find(friend)) for friend in language.friends),
    )


def members(live: Live, query: str, k: int) -> list[Member]:
    history, wanted = live.history, query.strip().lstrip("@").lower()
    recent = history.posts[history.everything[0][: -BROWSED_POSTS - 1 : -1]]
    recent = recent[(recent["author"] != NOBODY) & ~recent["bot"]]
    recent = recent[np.sort(np.unique(recent["author"], return_index=True)[1])]
    exact = history.members.find(query.strip())
    found = [exact] if len(history.by_author[exact]) else []
    for member, handle in zip(recent["author"].tolist(), recent["handle"].tolist(), strict=True):
        if len(found) >= k:
            break
        if member != exact and wanted in history.mentions.handles[handle]:
            found.append(member)
    return [Member(history.members[m], history.name_of(m), len(history.by_author[m])) for m in found[:k]]


def latest(live: Live, k: int, topic: int | None) -> list[str]:
    history = live.history
    recent = history.posts["conversation"][history.everything[0][: -BROWSED_POSTS - 1 : -1]]
    recent = recent[np.sort(np.unique(recent, return_index=True)[1])]
    if topic is not None:
        recent = recent[
            live.themes.topics.array[history.by_conversation.firsts(recent)].argmax(axis=1) == topic
        ]
    shown = candidates.allowed(
        live.scene, question_at(history, NOBODY, None), wanted_by(history, k, {}), recent
    )
    return [history.conversations[number] for number in shown[:k].tolist()]
