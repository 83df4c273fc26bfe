"""The factor graph's features. To add one, write a function and list it in a table at the end.

A local feature gives a number for each post of a `Neighbourhood`. A pair feature is given some of the
posts and their cosines (posts, posts), and gives a symmetric array like those: 0 for no edge.
"""

from collections.abc import Callable

import numpy as np

from chimein.kernels import Doubles, Flags, Longs
from chimein.personal.neighbourhood import Neighbourhood

LocalFeature = Callable[[Neighbourhood], Doubles | Flags]
PairFeature = Callable[[Neighbourhood, Longs, Doubles], Doubles]

_PAPERS_MIN_COUNT = 5
_CATEGORIES = 100
_PRIOR_WORDS = 1000
_DAY = 86_400.0


def similarity(near: Neighbourhood) -> Doubles:
    """The cosine of P[u] and P[d]."""
    cosines: Doubles = near.matrix @ near.base / (near.norms * (np.sqrt(np.square(near.base).sum()) or 1))
    return cosines


def quality(near: Neighbourhood) -> Doubles:
    """Equation 4: the share of the post's words that the community has used five times or more."""
    usual: Doubles = near.matrix @ (near.background.counts >= _PAPERS_MIN_COUNT).astype(np.float64)
    return usual * near.listed


def popularity(near: Neighbourhood) -> Doubles:
    shares: Doubles = near.posts["shares"].clip(0).astype(np.float64)
    return np.log1p(shares)


def common_friends(near: Neighbourhood) -> Doubles:
    return np.log1p(near.count(near.authors_friends, near.friends))


def authors_friends(near: Neighbourhood) -> Doubles:
    return np.log1p(near.count(near.authors_friends))


def authors_followers(near: Neighbourhood) -> Doubles:
    return np.log1p(near.count(near.authors_followers))


def common_followers(near: Neighbourhood) -> Doubles:
    """The cosine of the member's followers and the author's."""
    sizes: Doubles = near.count(near.authors_followers) * len(near.followers)
    return near.count(near.authors_followers, near.followers) / np.sqrt(np.maximum(sizes, 1))


def is_friend(near: Neighbourhood) -> Flags:
    return np.isin(near.posts["author"], near.friends)


def is_follower(near: Neighbourhood) -> Flags:
    return np.isin(near.posts["author"], near.followers)


def length(near: Neighbourhood) -> Doubles:
    return np.log(near.words)


def time_apart(near: Neighbourhood) -> Doubles:
    """The log of the days between the post and the member's nearest."""
    if not near.own:
        return np.zeros(len(near))
    times = near.posts["time"]
    own = np.concatenate([[-np.inf], np.sort(times[: near.own]), [np.inf]])
    after = own.searchsorted(times)
    days: Doubles = np.minimum(own[after] - times, times - own[after - 1]) / _DAY
    return np.log1p(days)


def same_conversation(near: Neighbourhood) -> Flags:
    return np.isin(near.posts["conversation"], near.posts["conversation"][: near.own])


def mentions_member(near: Neighbourhood) -> Flags:
    return near.mentioning


def kindred_author(near: Neighbourhood) -> Doubles:
    """How much the author, over all their posts here, uses the member's specific terms."""
    background, matrix = near.background, near.matrix
    found = np.flatnonzero(((near.base > 0) & background.specific).take(matrix.indices))
    posts = matrix.indptr.searchsorted(found, "right") - 1
    pairs, place = np.unique(
        near.author_of[posts] * len(near.base) + matrix.indices[found], return_inverse=True
    )
    authors, terms = np.divmod(pairs, len(near.base))
    uses = np.bincount(place, matrix.data[found] * near.words[posts])
    kinship = background.specificity[terms] * np.log1p(uses / (_PRIOR_WORDS * background.probability[terms]))
    return np.log1p(np.bincount(authors, kinship, len(near.authors)))[near.author_of]


def related_authors(near: Neighbourhood, posts: Longs, cosines: Doubles) -> Doubles:
    """Equation 7: the cosine, if the two authors are the same or one is a friend of the other."""
    authors, author_of = np.unique(near.author_of[posts], return_inverse=True)
    ties, members = near.authors_friends, near.authors[authors]
    inside = np.isin(ties.of, authors) & np.isin(ties.member, members)
    related = np.diag(members >= 0)
    related[authors.searchsorted(ties.of[inside]), members.searchsorted(ties.member[inside])] = True
    return np.where((related | related.T)[author_of][:, author_of], cosines, 0)


def same_category(near: Neighbourhood, posts: Longs, cosines: Doubles) -> Doubles:
    """Equation 8: the cosine, if the two posts have the same commonest term among the top hundred."""
    category = np.minimum.reduceat(near.matrix.indices, near.matrix.indptr[:-1])[posts]
    return np.where((category == category[:, None]) & (category < _CATEGORIES), cosines, 0)


PAPERS_FEATURES: dict[str, LocalFeature] = {
    "sim": similarity,
    "oov": quality,
    "pop": popularity,
    "cmf": common_friends,
    "af": authors_friends,
}
LOCAL_FEATURES: dict[str, LocalFeature] = {
    # One post's `sim` finds the same news, not the same kind of member; `kindred_author` takes its place.
    **{name: feature for name, feature in PAPERS_FEATURES.items() if name != "sim"},
    "followers": authors_followers,
    "common_followers": common_followers,
    "friend": is_friend,
    "follower": is_follower,
    "length": length,
    "time_apart": time_apart,
    "same_conversation": same_conversation,
    "mention": mentions_member,
    "kindred_author": kindred_author,
}
PAIR_FEATURES: dict[str, PairFeature] = {"rel": related_authors, "cat": same_category}
