"""What a community would put in a digest without a recommender."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import islice

import numpy as np

from chimein.community import Community
from chimein.evaluation.keywords import OpeningWords
from chimein.evaluation.orderings import Rule
from chimein.evaluation.playback import K, Record
from chimein.kernels import Doubles, Ints

_PROFILE = 50


class Summary(Rule):
    """Most recently active first. It goes by the posts' times, since a digest's replay reorders them."""

    def __init__(self) -> None:
        self._active: dict[str, datetime] = {}
        self._size: Counter[str] = Counter()
        self._joined: defaultdict[str | None, dict[str, datetime]] = defaultdict(dict)

    def tops(self, users: Sequence[str], pool: Sequence[str]) -> list[list[str]]:
        """For each member, the best of the pool that they have not posted in."""
        return [
            list(islice((one for one in order if one not in self._joined[user]), K))
            for user, order in zip(users, self._orders(users, pool), strict=True)
        ]

    def _orders(self, users: Sequence[str], pool: Sequence[str]) -> Iterable[Sequence[str]]:
        return [sorted(pool, key=self._standing, reverse=True)] * len(users)

    def _standing(self, conversation: str) -> tuple[int, datetime]:
        return 0, self._active[conversation]

    def _count(self, post: Record) -> None:
        conversation, time = post["conversation_id"], post["created_at"]
        self._active[conversation] = time
        self._size[conversation] += 1
        self._joined[post["author"]].setdefault(conversation, time)


class Popular(Summary):
    """Most replies first, as a forum's own summary e-mail has them."""

    def _standing(self, conversation: str) -> tuple[int, datetime]:
        return self._size[conversation], self._active[conversation]


class Profile(Summary):
    """By TF-IDF cosine with the opening posts of the last 50 conversations that the member joined."""

    def __init__(self) -> None:
        super().__init__()
        self._words = OpeningWords()

    def fit(self, community: Community) -> None:
        self._words.fit(community)
        super().fit(community)

    def observe(self, posts: list[Record], follows: list[Record]) -> None:
        self._words.observe(posts, follows)
        super().observe(posts, follows)

    def _orders(self, users: Sequence[str], pool: Sequence[str]) -> Iterator[Sequence[str]]:
        vector = cache(self._vector)
        for user in users:
            joined, profile = self._joined[user], np.zeros(len(self._words.stems))
            for stems, weights in map(vector, sorted(joined, key=joined.__getitem__)[-_PROFILE:]):
                profile[stems] += weights
            scores = {one: profile[vector(one)[0]] @ vector(one)[1] for one in pool}
            yield sorted(pool, key=scores.__getitem__, reverse=True)

    def _vector(self, conversation: str) -> tuple[Ints, Doubles]:
        """Of length 1, over the stems that another opening has too."""
        words = self._words
        text = words.texts[words.conversations.find(conversation)]
        stems, counts = np.unique(text, return_counts=True)
        spread = np.array([words.spread[stem] for stem in stems.tolist()])
        weights = (1 + np.log(counts)) * (1 + np.log((1 + len(words.texts)) / (1 + spread))) * (spread > 1)
        return stems, weights / (np.linalg.norm(weights) or 1)
