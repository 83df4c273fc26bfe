"""Of the conversations that a member has not seen, those that are for them."""

import math

import numpy as np

from chimein.index import Moment
from chimein.kernels import Doubles, Floats, Ints
from chimein.recommender.listing import Listing
from chimein.recommender.openings import Point
from chimein.recommender.ranker import IMPERSONAL, Ranker
from chimein.recommender.reasons import Case, Person, why_join
from chimein.recommender.results import Recommendation
from chimein.recommender.signals import describe
from chimein.recommender.signals.subjects import centre_of
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible
from chimein.storage.arrays import first_places

STRONG = math.log(1.75)
"""A match is strong if it makes the member this much likelier to join than a conversation taken at random."""
NEAREST = 100
REACH, MOST_REACH = 300, 100_000
"""The latest conversations that are searched by subject: with no period given, and at most."""
_USUAL, _USUAL_REACH = 32, 500


def matches(listing: Listing, fill: bool) -> list[Recommendation]:
    """Without `fill`, only strong matches that have a personal reason."""
    snapshot, found = listing.snapshot, listing.candidates()
    if not len(found) or not (fill or listing.personalised):
        return []
    found, ranker = with_nearest(listing, found), snapshot.fitted.interest_ranker
    asked = found if fill else np.append(found, _usual(snapshot))
    signals = describe(snapshot.view, listing.query, np.array([0, len(asked)]), asked)
    scores, openings = ranker.scores(signals.values), snapshot.index.by_conversation.firsts(found)
    person = Person(snapshot, listing.member, lasting=True)
    reasons: dict[int, tuple[str, ...]] = {}
    places = np.arange(len(found))
    if not fill:
        fit = _personal_part(ranker, signals.values)
        usual = fit[len(found) :][signals.rows["joined"][len(found) :] == 0]
        places = np.flatnonzero(fit[: len(found)] - usual.sum() / (len(usual) + 1) >= STRONG)
    credit = ranker.contributions(signals.values, np.arange(len(found)))
    while True:
        best = places[listing.best(found[places], scores[places])].tolist()
        for i in set(best) - reasons.keys():
            case = Case(person, openings[i], signals.rows[i], signals.evidence[i])
            reasons[i] = why_join(case, credit[i], personal=not fill)
        if all(reasons[i] for i in best):
            break
        places = np.setdiff1d(places, [i for i in best if not reasons[i]])
    names, known = snapshot.index.conversations, listing.personalised
    return [Recommendation(names[found[i]], float(scores[i]), reasons[i], known) for i in best]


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


def _usual(snapshot: Snapshot) -> Ints:
    """Some conversations of late, whatever the filters."""
    index = snapshot.index
    latest = index.posts["conversation"][index.everything.latest(0, 4 * _USUAL_REACH)[::-1]]
    latest = latest[first_places(latest)][:_USUAL_REACH]
    return np.asarray(latest[:: len(latest) // _USUAL + 1])


def _personal_part(ranker: Ranker, values: Floats) -> Doubles:
    return Ranker({name: weight for name, weight in ranker.rule.items() if name not in IMPERSONAL}).scores(
        values
    )
