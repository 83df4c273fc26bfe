"""One question, from candidates through the ranker to reasons."""

import math
from collections.abc import Iterable
from typing import Any, TypedDict, cast

import numpy as np

from chimein.errors import UnknownIdError, require
from chimein.history import History, to_seconds, to_time
from chimein.history.clock import SKEW
from chimein.history.events import Time
from chimein.ids import NOBODY, Ids
from chimein.kernels import Doubles, Ints, Longs, Records
from chimein.recommender import candidates
from chimein.recommender.candidates import Wanted
from chimein.recommender.fitting import State
from chimein.recommender.reasons import Case, Person, why_invite, why_join
from chimein.recommender.results import Invitation, Recommendation
from chimein.recommender.scene import QUESTION, Live
from chimein.recommender.signals import Signals, describe

_SAMENESS_COST = 6.0
"""In log odds, at a diversity of 1, for a conversation on the very topic of one already chosen."""


class Filters(TypedDict, total=False):
    joined: bool
    """False leaves out conversations that the member has posted in."""
    channels: Iterable[str] | None
    active_since: Time | None
    unanswered: bool
    """Only conversations in which nobody but the starter has posted."""
    allow: Iterable[str] | None
    """Rank these conversations and no others."""
    exclude: Iterable[str] | None
    diversity: float
    """From 0 to 1: how far to trade score for a spread of topics."""


def question_at(history: History, member: int, at: Time | None) -> Records:
    newest = history.newest()
    if at is None:
        return np.array([(member, newest, math.inf, 0)], QUESTION)
    asked = to_seconds(at, "at")
    require(
        asked >= newest - SKEW or not len(history),
        f"at is {to_time(at):%Y-%m-%d %H:%M:%S}, but this model has seen posts up to "
        f"{to_time(newest):%Y-%m-%d %H:%M:%S} UTC; ask later, or fit on the posts before that moment",
    )
    now = max(asked, newest)
    return np.array([(member, now, now + SKEW, 0)], QUESTION)


def shown_conversation(live: Live, conversation_id: str) -> int:
    conversation = live.history.conversations.find(conversation_id)
    if not len(live.history.by_conversation[conversation]) or conversation_id in live.removals.hidden:
        raise UnknownIdError(f"there is no conversation {conversation_id!r}; check its id")
    return conversation


def reusable(filters: Filters) -> Filters:
    """A copy whose lists can be read once for each member."""
    copy: Any = dict(filters)
    for name in "channels", "allow", "exclude":
        if copy.get(name) is not None:
            copy[name] = _listed(copy[name])
    return cast(Filters, copy)


def wanted_by(history: History, k: int, filters: Filters) -> Wanted:
    unknown = filters.keys() - Filters.__annotations__.keys()
    require(
        not unknown, f"no such filter: {', '.join(sorted(unknown))}; use {', '.join(Filters.__annotations__)}"
    )
    require(k >= 0, f"k must be 0 or more, not {k}")
    since, channels = filters.get("active_since"), filters.get("channels")
    return Wanted(
        latest=max(candidates.LATEST, min(2 * int(k), len(history.conversations))),
        joined=bool(filters.get("joined", True)),
        unanswered=bool(filters.get("unanswered", False)),
        since=-math.inf if since is None else to_seconds(since, "active_since"),
        any_channel=channels is None,
        channels=_numbers(history.channels, channels),
        excluded=_numbers(history.conversations, filters.get("exclude")),
    )


def recommend(
    state: State, user: str, k: int, at: Time | None, filters: Filters, *, lasting: bool = False
) -> list[Recommendation]:
    live, history, ranker = state.live, state.live.history, state.conversation_ranker
    diversity = filters.get("diversity", 0.0)
    require(0 <= diversity <= 1, f"diversity must be from 0 to 1, not {diversity}")
    scene, member = live.scene, history.members.find(user)
    question, wanted = question_at(history, member, at), wanted_by(history, k, filters)
    own = history.by_author[member]
    if len(own) and history.posts["bot"][own[-1]]:
        return []
    if (allow := filters.get("allow")) is None:
        found = candidates.conversations_for(scene, question, wanted)
        if (
            len(found) < k and len(history) > wanted.depth
        ):  # Narrow filters are worth a look at the whole log.
            found = candidates.conversations_for(scene, question, wanted._replace(depth=len(history)))
    else:
        found = candidates.allowed(
            scene, question, wanted, _numbers(history.conversations, allow).astype(np.int32)
        )
    if not len(found):
        return []
    signals = describe(scene, question, np.array([0, len(found)]), found)
    scores, openings = ranker.scores(signals.values), history.by_conversation.firsts(found)
    best = np.lexsort((-openings, -scores))
    best = _spread(live, best, scores, openings, k, diversity) if diversity else best[:k]
    person, known = Person(live, member, lasting), bool(len(own) or len(history.follows.by_follower[member]))
    return [
        Recommendation(
            history.conversations[found[i]],
            float(scores[i]),
            why_join(Case(person, openings[i], signals.rows[i], signals.evidence[i]), credit),
            known,
        )
        for i, credit in zip(best.tolist(), ranker.contributions(signals.values, best), strict=True)
    ]


def audience(state: State, conversation_id: str, k: int, at: Time | None) -> list[Invitation]:
    return invitations(state, conversation_id, likeliest_members(state, conversation_id, k, at)[:k], at)


def likeliest_members(state: State, conversation_id: str, k: int, at: Time | None) -> Ints:
    """Every candidate, best first: `k` at least, if the community has them."""
    history, scene = state.live.history, state.live.scene
    conversation = shown_conversation(state.live, conversation_id)
    question, wanted = question_at(history, NOBODY, at), wanted_by(history, k, {})
    if not len(candidates.allowed(scene, question, wanted, np.array([conversation], np.int32))):
        return np.empty(0, np.int32)
    found = candidates.members_for(scene, question, conversation, min(k, len(history.members)))
    scores = state.member_ranker.scores(_for_members(state.live, conversation, found, at).values)
    return found[np.argsort(-scores, kind="stable")]


def invitations(state: State, conversation_id: str, members: Ints, at: Time | None) -> list[Invitation]:
    if not len(members):
        return []
    live, history, ranker = state.live, state.live.history, state.member_ranker
    conversation = history.conversations.find(conversation_id)
    signals, opening = _for_members(live, conversation, members, at), history.by_conversation[conversation][0]
    scores, credit = (
        ranker.scores(signals.values),
        ranker.contributions(signals.values, np.arange(len(members))),
    )
    return [
        Invitation(
            history.members[member],
            history.name_of(member),
            float(scores[i]),
            why_invite(Case(Person(live, member), opening, signals.rows[i], signals.evidence[i]), credit[i]),
        )
        for i, member in enumerate(members.tolist())
    ]


def _for_members(live: Live, conversation: int, members: Ints, at: Time | None) -> Signals:
    questions = question_at(live.history, NOBODY, at).repeat(len(members))
    questions["member"] = members
    return describe(
        live.scene, questions, np.arange(len(members) + 1), np.full(len(members), conversation, np.int32)
    )


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))  # A lone string is one name.


def _numbers(ids: Ids, names: Iterable[str] | None) -> Longs:
    found = set() if names is None else set(map(ids.find, _listed(names)))
    return np.array(sorted(found - {NOBODY}), np.int64)


def _spread(live: Live, order: Longs, scores: Doubles, openings: Ints, k: int, diversity: float) -> Longs:
    """Maximal marginal relevance, on the topics of the opening posts."""
    topics = live.themes.topics.array[openings[order]].astype(np.float64)
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    remaining, sameness, chosen = scores[order], np.zeros(len(order)), []
    for _ in range(min(k, len(order))):
        chosen.append(best := int(np.argmax(remaining - _SAMENESS_COST * diversity * sameness)))
        remaining[best] = -np.inf
        sameness = np.maximum(sameness, topics @ topics[best])
    return order[chosen]
