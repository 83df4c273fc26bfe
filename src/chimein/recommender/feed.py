"""Conversations for a member, from candidates through the ranker to reasons."""

import numpy as np

from chimein.errors import require
from chimein.events.parsing import Time
from chimein.kernels import Doubles, Ints, Longs, Records
from chimein.recommender.candidates import conversations_for
from chimein.recommender.floods import survivors
from chimein.recommender.queries import Filters, criteria_of, query_at
from chimein.recommender.reasons import Case, Person, why_join
from chimein.recommender.results import Recommendation
from chimein.recommender.signals import describe
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import Criteria, visible

_SAMENESS_COST = 6.0
"""In log odds, at a diversity of 1, for a conversation on the very topic of one already chosen."""
_FLOODED = 0.15
"""The share of the latest conversations that floods may take before others are sought in their place."""


def recommend(
    snapshot: Snapshot, user: str, k: int, at: Time | None, filters: Filters, *, lasting: bool = False
) -> list[Recommendation]:
    index, ranker, diversity = (
        snapshot.index,
        snapshot.fitted.conversation_ranker,
        filters.get("diversity", 0.0),
    )
    require(0 <= diversity <= 1, f"diversity must be from 0 to 1, not {diversity}")
    member = index.members.find(user)
    query, criteria = query_at(index, member, at), criteria_of(index, k, filters)
    own = index.by_author.latest(member, 1)
    if index.posts["bot"][own].any() or not len(found := _candidates(snapshot, query, criteria, k)):
        return []
    signals = describe(snapshot.view, query, np.array([0, len(found)]), found)
    scores, openings = ranker.scores(signals.values), index.by_conversation.firsts(found)
    best = np.lexsort((-index.posts["order"][openings], -index.posts["time"][openings], -scores))
    best = best[survivors(snapshot, found[best], len(best) if diversity else k, member)]
    best = _spread(snapshot, best, scores, openings, k, diversity) if diversity else best
    person, known = (
        Person(snapshot, member, lasting),
        bool(len(own) or index.follows.by_follower.count(member)),
    )
    return [
        Recommendation(
            index.conversations[found[i]],
            float(scores[i]),
            why_join(Case(person, openings[i], signals.rows[i], signals.evidence[i]), credit),
            known,
        )
        for i, credit in zip(best.tolist(), ranker.contributions(signals.values, best), strict=True)
    ]


def _candidates(snapshot: Snapshot, query: Records, criteria: Criteria, k: int) -> Ints:
    if not criteria.any_conversation:
        return visible(snapshot.view, query, criteria, criteria.allowed.astype(np.int32))
    found, posts = _past_floods(snapshot, query, criteria, k), len(snapshot.index.rows)
    if len(found) < k and posts > criteria.depth:  # Narrow filters are worth a look at the whole log.
        return _past_floods(snapshot, query, criteria._replace(depth=posts), k)
    return found


def _past_floods(snapshot: Snapshot, query: Records, criteria: Criteria, k: int) -> Ints:
    """The candidates. If floods crowd the latest conversations, those are sought further back."""
    member, wanted = int(query["member"][0]), criteria.latest
    found = conversations_for(snapshot.view, query, criteria)
    latest, reach = found[:wanted], wanted
    # A short list has candidates to spare, and a flood that matters to it shows in a sample.
    sample = latest[:: 4 if 8 * k <= len(latest) else 1]
    if len(survivors(snapshot, sample, wanted, member)) >= (1 - _FLOODED) * len(sample):
        return found
    kept = survivors(snapshot, latest, wanted, member)
    while len(kept) < wanted and len(latest) == reach:
        reach *= 4
        latest = conversations_for(snapshot.view, query, criteria._replace(latest=reach))[:reach]
        kept = survivors(snapshot, latest, wanted, member)
    dropped = np.delete(latest[: kept[-1] + 1] if len(kept) == wanted else latest, kept)
    excluded = np.union1d(criteria.excluded, dropped)
    return conversations_for(snapshot.view, query, criteria._replace(excluded=excluded))


def _spread(
    snapshot: Snapshot, order: Longs, scores: Doubles, openings: Ints, k: int, diversity: float
) -> Longs:
    """Maximal marginal relevance, on the topics of the opening posts."""
    topics = snapshot.topics.topics.array[openings[order]].astype(np.float64)
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    remaining, sameness, chosen = scores[order], np.zeros(len(order)), []
    for _ in range(min(k, len(order))):
        chosen.append(best := int(np.argmax(remaining - _SAMENESS_COST * diversity * sameness)))
        remaining[best] = -np.inf
        sameness = np.maximum(sameness, topics @ topics[best])
    return order[chosen]
