"""Which words go with asking in one community, learned from the openings that plainly ask."""

from dataclasses import dataclass

import numpy as np

from chimein.index import Index
from chimein.kernels import Doubles, Flags, Ints, Longs
from chimein.recommender.cues import QUESTION_MARK

FEWEST_EXAMPLES = 15
"""Of either kind, to learn from."""
_TOKENS_READ = 150
_SMOOTHING = 5.0
_TELLING = 0.5
"""A lower score is noise."""


@dataclass(frozen=True, eq=False)
class Askers:
    """Naive Bayes over tokens, stop words included. Question marks gave the labels, so they are left out."""

    index: Index
    rows: Ints
    asking: Flags
    tokens: Longs
    uses: Doubles
    """[2, tokens + 1]: how many of the other openings, and of those that ask, have each. The last is 0."""
    bar: float = np.inf

    @classmethod
    def of(cls, index: Index, rows: Ints, asking: Flags) -> "Askers":
        """From the opening posts at `rows`. With too few of either kind, it recognises nothing."""
        posts, written = _tokens(index, rows)
        tokens, place = np.unique(written, return_inverse=True)
        uses = np.zeros((2, len(tokens) + 1))
        np.add.at(uses, (asking[posts].astype(np.int64), place), 1)
        uses[:, [i for i, one in enumerate(tokens.tolist()) if QUESTION_MARK.search(index.lexicon[one])]] = 0
        blank = cls(index, rows, asking, tokens, uses)
        if min(asking.sum(), (~asking).sum()) < FEWEST_EXAMPLES or not uses.any(axis=1).all():
            return blank
        scores = blank.scores(rows)
        bar = max(float(np.quantile(scores[asking], 0.25)), _TELLING)
        # Where few ask, most of what sounds like a question is none.
        trusted = 2 * (scores[asking] >= bar).sum() > (scores >= bar).sum()
        return cls(index, rows, asking, tokens, uses, bar) if trusted else blank

    def recognises(self, row: int) -> bool:
        """Whether the post is worded like those that ask."""
        return self.bar < np.inf and bool(self.scores(np.array([row], np.int32))[0] >= self.bar)

    def scores(self, rows: Ints) -> Doubles:
        """Log odds over the root of the length. No post is evidence for itself."""
        posts, written = _tokens(self.index, rows)
        place = self.tokens.searchsorted(written)
        place[np.append(self.tokens, -1)[place] != written] = len(self.tokens)
        own = np.array([np.isin(rows, self.rows[self.asking == kind]) for kind in (False, True)])
        shares = self.uses.sum(axis=1, keepdims=True) / self.uses.sum()
        others, askers = np.log(np.maximum(self.uses[:, place] - own[:, posts], 0) / shares + _SMOOTHING)
        lengths = np.bincount(posts, minlength=len(rows))
        # Rounded, since the order of a sum over tokens depends on how they happen to be numbered.
        return np.asarray(np.bincount(posts, askers - others, len(rows)) / np.sqrt(lengths + 1)).round(6)


def _tokens(index: Index, rows: Ints) -> tuple[Longs, Longs]:
    """The distinct pairs of a place in `rows` and one of that post's first tokens."""
    tokens = index.tokens(rows)
    posts = np.repeat(np.arange(len(rows)), np.diff(tokens.offsets))
    early = np.arange(len(posts)) - tokens.offsets[posts] < _TOKENS_READ
    pairs = np.unique(posts[early] << 32 | tokens.ids[early])
    return pairs >> 32, pairs & 0xFFFFFFFF
