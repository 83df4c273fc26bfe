"""Members for a conversation, from candidates through the ranker to reasons."""

import numpy as np

from chimein.events.parsing import Time
from chimein.kernels import Ints
from chimein.recommender.candidates import members_for
from chimein.recommender.queries import criteria_of, query_at, shown_conversation
from chimein.recommender.reasons import Case, Person, why_invite
from chimein.recommender.results import Invitation
from chimein.recommender.signals import Signals, describe
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible


def audience(snapshot: Snapshot, conversation_id: str, k: int, at: Time | None) -> list[Invitation]:
    conversation = shown_conversation(snapshot.index, conversation_id)
    return invitations(snapshot, conversation, likeliest_members(snapshot, conversation, k, at)[:k], at)


def likeliest_members(snapshot: Snapshot, conversation: int, k: int, at: Time | None) -> Ints:
    """Every candidate, best first: `k` at least, if the community has them."""
    index, query = snapshot.index, query_at(snapshot.index, at=at)
    if not len(visible(snapshot.view, query, criteria_of(index, k, {}), np.array([conversation], np.int32))):
        return np.empty(0, np.int32)
    found = members_for(snapshot.view, query, conversation, min(k, len(index.members)))
    scores = snapshot.fitted.member_ranker.scores(_signals(snapshot, conversation, found, at).values)
    return found[np.argsort(-scores, kind="stable")]


def invitations(snapshot: Snapshot, conversation: int, members: Ints, at: Time | None) -> list[Invitation]:
    if not len(members):
        return []
    index, ranker = snapshot.index, snapshot.fitted.member_ranker
    signals, (opening,) = (
        _signals(snapshot, conversation, members, at),
        index.by_conversation.between(conversation, 0, 1),
    )
    scores, credit = (
        ranker.scores(signals.values),
        ranker.contributions(signals.values, np.arange(len(members))),
    )
    return [
        Invitation(
            index.members[member],
            index.name_of(member),
            float(scores[i]),
            why_invite(
                Case(Person(snapshot, member), opening, signals.rows[i], signals.evidence[i]), credit[i]
            ),
        )
        for i, member in enumerate(members.tolist())
    ]


def _signals(snapshot: Snapshot, conversation: int, members: Ints, at: Time | None) -> Signals:
    queries = query_at(snapshot.index, at=at).repeat(len(members))
    queries["member"] = members
    return describe(
        snapshot.view, queries, np.arange(len(members) + 1), np.full(len(members), conversation, np.int32)
    )
