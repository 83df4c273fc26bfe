"""Of the conversations that a member has not seen, those that are for them."""

import math
from functools import cache

import numpy as np

from chimein.index import Index, Moment
from chimein.kernels import Doubles, Ints, Longs
from chimein.recommender.listing import Listing
from chimein.recommender.openings import Point
from chimein.recommender.questions import is_emptied
from chimein.recommender.ranker import IMPERSONAL, Ranker
from chimein.recommender.reasons import Case, Person, why_join
from chimein.recommender.results import Recommendation
from chimein.recommender.signals import Signals, describe
from chimein.recommender.signals.subjects import centre_of
from chimein.recommender.visibility import visible
from chimein.storage.arrays import first_places

STRONG = math.log(1.75)
"""A match is strong if it makes the member this much likelier to join than a conversation taken at random."""
KEPT = 3
"""The strong matches that keep a place when weak ones compete, however lively those are."""
NEAREST = 100
REACH, MOST_REACH = 300, 100_000
"""The latest conversations that are searched by subject: with no period given, and at most."""
_USUAL, _USUAL_REACH = 32, 500


def matches(listing: Listing, fill: bool) -> list[Recommendation]:
    """Strong matches that have a personal reason. With `fill`, any others compete for places too."""
    snapshot, found = listing.snapshot, listing.candidates()
    if not len(found) or not (fill or listing.personalised):
        return []
    found, ranker, index = with_nearest(listing, found), snapshot.fitted.interest_ranker, snapshot.index
    asked = np.append(found, _usual(index))
    signals = describe(snapshot.view, listing.query, np.array([0, len(asked)]), asked)
    scores, credit = (
        ranker.scores(signals.values),
        ranker.contributions(signals.values, np.arange(len(found))),
    )
    person, openings = Person(snapshot, listing.member, lasting=True), index.by_conversation.firsts(found)

    @cache
    def reasons(i: int, personal: bool) -> tuple[str, ...]:
        case = Case(person, openings[i], signals.rows[i], signals.evidence[i])
        return () if is_emptied(index, found[i]) else why_join(case, credit[i], personal=personal)

    def chosen(places: Longs, order: Doubles, personal: bool) -> list[int]:
        """Reasons are slow, so only those of the best are sought, until all of the best have one."""
        while True:
            best: list[int] = places[listing.best(found[places], order[places])].tolist()
            if not (unfit := [i for i in best if not reasons(i, personal)]):
                return best
            places = np.setdiff1d(places, unfit)

    best = chosen(_strong(ranker, signals, len(found)), scores, True)
    if fill:
        first = np.where(np.isin(np.arange(len(asked)), best[:KEPT]), np.ptp(scores) + 1, 0)
        best = sorted(chosen(np.arange(len(found)), scores + first, False), key=lambda i: -scores[i])
    names, known = index.conversations, listing.personalised
    return [Recommendation(names[found[i]], float(scores[i]), reasons(i, not fill), known) for i in best]


def _strong(ranker: Ranker, signals: Signals, candidates: int) -> Longs:
    """The places of the strong matches. The rows of `signals` after the candidates' are the usual ones."""
    personal = Ranker({name: weight for name, weight in ranker.rule.items() if name not in IMPERSONAL})
    fit = personal.scores(signals.values)
    usual = fit[candidates:][signals.rows["joined"][candidates:] == 0]
    return np.flatnonzero(fit[:candidates] - usual.sum() / (len(usual) + 1) >= STRONG)


def with_nearest(listing: Listing, found: Ints) -> Ints:
    """`found`, and the recent conversations that are nearest to the member's subjects."""
    snapshot, member, query, criteria, k, *_ = listing
    if not criteria.any_conversation or not (centre := centre_of(snapshot.view, member)).any():
        return found
    everything, openings = snapshot.index.everything, snapshot.openings
    # No more conversations have started in a period than posts were made.
    posts = everything.count(0) - everything.count(0, Moment(criteria.since, 0))
    reach = REACH if criteria.since == -math.inf else min(posts, MOST_REACH)
    point = Point(centre, np.zeros((1, 0), np.int8))
    near = visible(
        snapshot.view, query, criteria, openings.nearest(snapshot.vectors, point, reach, 5 * NEAREST)
    )
    both = np.append(found, near[: max(NEAREST, k)])
    return both[first_places(both)]


def _usual(index: Index) -> Ints:
    """Some conversations of late, whatever the filters."""
    latest = index.latest_conversations(4 * _USUAL_REACH)[:_USUAL_REACH]
    return latest[:: len(latest) // _USUAL + 1]
