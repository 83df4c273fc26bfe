"""A member's model in words: what sets them apart, and whose posts it leans on."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from chimein.index import ALWAYS
from chimein.kernels import Doubles, Ints
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.live import Workspace, enrich

_SPARE_WORDS = 200  # Room for the stop words and punctuation that a model may know, but nobody wants listed.


@dataclass(frozen=True)
class LanguageProfile:
    """The words, friends and posts that characterise a member's model, each in descending order."""

    words: dict[str, float]
    """How many times likelier the word is from this member than from the community."""
    friends: dict[str, float]
    """By member id: the share of the model that comes from their posts."""
    posts: dict[str, float]
    """By post id: the share of the model that comes from each post by a friend (λd)."""

    @classmethod
    def of(
        cls, documents: DocumentTerms, member: int, rows: Ints, shares: Doubles, k: int
    ) -> "LanguageProfile":
        """Profile the model that gives `shares` to the posts at `rows`, and the rest to the community."""
        index, (matrix, _) = documents.index, documents.matrix(rows, len(documents.terms))
        terms, first, place = np.unique(matrix.indices, return_index=True, return_inverse=True)
        mass = np.bincount(place, matrix.data * np.repeat(shares, np.diff(matrix.indptr)))
        usual = documents.view.probability[terms]
        lift = mass / usual + 1 - shares.sum()
        # By each term's part of the divergence from the community: lift alone would list one-off typos.
        best = np.lexsort((first, -usual * lift * np.log(np.maximum(lift, 1))))[: k + _SPARE_WORDS]
        best = best[lift[best] > 1]
        spelt = zip(documents.spellings(terms[best].tolist(), rows), lift[best].tolist(), strict=True)
        words = dict([pair for pair in spelt if documents.parameters.vocabulary.is_content(pair[0])][:k])

        friends: Counter[int] = Counter()
        posts: Counter[int] = Counter()
        authors = index.posts["author"][rows].tolist()
        for row, author, share in zip(rows.tolist(), authors, shares.tolist(), strict=True):
            if author != member and share > 0:
                posts[row] = share
                friends[author] += share * (author >= 0)
        return cls(
            words,
            {index.members[friend]: share for friend, share in (+friends).most_common(k)},
            {index.post(row).post_id: share for row, share in posts.most_common(k)},
        )


def profile_of(documents: DocumentTerms, member: int, k: int = 10) -> LanguageProfile:
    """A member's top `k` words, friends and posts, from their last 200 posts and 200 of their friends'."""
    work = Workspace.of(own=200, friends=200)
    enrich(documents.index.view, documents.view, documents.parameters.weights, member, ALWAYS, work)
    count = work.sizes.sum()
    return LanguageProfile.of(documents, member, work.rows[:count], work.shares[:count], k)
