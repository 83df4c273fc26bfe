"""What a feed and a digest share: the candidates for a member, and the choice of the best of them."""

from typing import NamedTuple

import numpy as np

from chimein.errors import require
from chimein.events.parsing import Time
from chimein.index import Index
from chimein.kernels import Doubles, Ints, Longs, Records
from chimein.recommender.candidates import conversations_for
from chimein.recommender.floods import survivors
from chimein.recommender.queries import Filters, criteria_of, query_at
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import Criteria, visible

_SAMENESS_COST = 6.0
"""In log odds, at a diversity of 1, for a conversation on the very topic of one already chosen."""
_FLOODED = 0.15
"""The share of the latest conversations that floods may take before others are sought in their place."""


class Listing(NamedTuple):
    """One member's request, in numbers."""

    snapshot: Snapshot
    member: int
    query: Records
    criteria: Criteria
    k: int
    diversity: float
    sent: Ints = np.empty(0, np.int32)
    """Conversations that the member has been told of. Each keeps the one place of its flood."""

    @classmethod
    def of(cls, snapshot: Snapshot, user: str, k: int, at: Time | None, filters: Filters) -> "Listing":
        index, diversity = snapshot.index, filters.get("diversity", 0.0)
        require(0 <= diversity <= 1, f"diversity must be from 0 to 1, not {diversity}")
        member = index.members.find(user)
        return cls(
            snapshot, member, query_at(index, member, at), criteria_of(index, k, filters), k, diversity
        )

    @property
    def personalised(self) -> bool:
        index = self.snapshot.index
        return bool(index.by_author.count(self.member) or index.follows.by_follower.count(self.member))

    def candidates(self) -> Ints:
        """None at all for a bot."""
        snapshot, member, query, criteria, k, *_ = self
        index = snapshot.index
        if index.posts["bot"][index.by_author.latest(member, 1)].any():
            return np.empty(0, np.int32)
        if not criteria.any_conversation:
            return visible(snapshot.view, query, criteria, criteria.allowed.astype(np.int32))
        found, posts = _past_floods(snapshot, query, criteria, k), len(index.rows)
        if len(found) < k and posts > criteria.depth:  # Narrow filters are worth a look at the whole log.
            return _past_floods(snapshot, query, criteria._replace(depth=posts), k)
        return found

    def best(self, found: Ints, scores: Doubles) -> Longs:
        """The places in `found` of the `k` to show, in order."""
        snapshot, member, _, _, k, diversity, sent = self
        best = best_first(snapshot.index, found, scores)
        kept = survivors(
            snapshot, np.append(sent, found[best]), len(sent) + (len(best) if diversity else k), member
        )
        best = best[kept[kept >= len(sent)] - len(sent)]
        return _spread(snapshot, best, scores, found, k, diversity) if diversity else best[:k]


def best_first(index: Index, conversations: Ints, scores: Doubles) -> Longs:
    """Their order by score. Of equals, the one that started last comes first."""
    openings = index.by_conversation.firsts(conversations)
    return np.lexsort((-index.posts["order"][openings], -index.posts["time"][openings], -scores))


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
    snapshot: Snapshot, order: Longs, scores: Doubles, found: Ints, k: int, diversity: float
) -> Longs:
    """Maximal marginal relevance, on the topics of the opening posts."""
    topics = snapshot.topics.topics.array[snapshot.index.by_conversation.firsts(found[order])].astype(
        np.float64
    )
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    remaining, sameness, chosen = scores[order], np.zeros(len(order)), []
    for _ in range(min(k, len(order))):
        chosen.append(best := int(np.argmax(remaining - _SAMENESS_COST * diversity * sameness)))
        remaining[best] = -np.inf
        sameness = np.maximum(sameness, topics @ topics[best])
    return order[chosen]
