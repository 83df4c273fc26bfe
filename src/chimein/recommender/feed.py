"""Conversations for a member who is here now, from candidates through the ranker to reasons."""

from datetime import timedelta

import numpy as np

from chimein.kernels import Doubles
from chimein.recommender.interest import with_nearest
from chimein.recommender.listing import Listing
from chimein.recommender.reasons import Case, Person, why_join
from chimein.recommender.results import Recommendation
from chimein.recommender.signals import describe

AWAY = timedelta(days=7)
CATCHING_UP = 0.25
"""How much of a list of new conversations goes by interest alone, for a member who has been silent."""


def recommend(listing: Listing, away: bool | None) -> list[Recommendation]:
    snapshot, found = listing.snapshot, listing.candidates()
    if not len(found):
        return []
    share = _catching_up(listing) if away is None else float(away)
    found = with_nearest(listing, found) if share else found
    signals = describe(snapshot.view, listing.query, np.array([0, len(found)]), found)
    live, lasting = snapshot.fitted.conversation_ranker, snapshot.fitted.interest_ranker
    scores, by_interest = live.scores(signals.values), np.zeros(len(found), bool)
    if share:
        chances = (1 - share) * _chances(scores), share * _chances(lasting.scores(signals.values))
        scores, by_interest = np.log(chances[0] + chances[1] + 1e-300), chances[1] > chances[0]
    best, person = listing.best(found, scores), Person(snapshot, listing.member)
    credit = live.contributions(signals.values, best)
    if by_interest[best].any():
        credit[by_interest[best]] = lasting.contributions(signals.values, best[by_interest[best]])
    openings, known = snapshot.index.by_conversation.firsts(found[best]).tolist(), listing.personalised
    return [
        Recommendation(
            snapshot.index.conversations[found[i]],
            float(scores[i]),
            why_join(Case(person, opening, signals.rows[i], signals.evidence[i]), one),
            known,
        )
        for i, opening, one in zip(best.tolist(), openings, credit, strict=True)
    ]


def _catching_up(listing: Listing) -> float:
    """Silence is only a hint that a member has been away: most read far more often than they post."""
    if listing.criteria.joined or not listing.personalised:
        return 0.0
    index = listing.snapshot.index
    last = index.posts["time"][index.by_author.latest(listing.member, 1)]
    return 0.0 if (last > listing.query["now"][0] - AWAY.total_seconds()).any() else CATCHING_UP


def _chances(scores: Doubles) -> Doubles:
    odds = np.exp(scores - scores.max())
    return np.asarray(odds / odds.sum())
