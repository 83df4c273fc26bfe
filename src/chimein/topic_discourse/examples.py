"""A post to show for each topic and mode."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints
from chimein.text import Tokens, excerpt, prose_of, tokenise
from chimein.topic_discourse.words import Inferencer

LONGEST = 400
"""In tokens. A longer post makes a poor example, and a caller need not offer it."""

_SHORTLIST = 20
_OPENING = 40  # Tokens: about an excerpt.
_SURE = 0.8  # Beyond this, a higher posterior mostly means a longer post.
_ENOUGH_WORDS, _AMPLE_TOKENS = 10, 100


class Chosen(NamedTuple):
    post: int
    excerpt: str


def choose_examples(reader: Inferencer, tokens: Tokens, text_of: Callable[[int], str]) -> list[Chosen | None]:
    """For each topic and then each mode, one of the posts that are mainly its own, if any has prose.

    `text_of` reads a post of `tokens`, and is called for a few only. Of equal posts the first wins.
    """
    shown = cache(lambda post: excerpt(prose_of(text_of(post))))
    shortlists = [
        [post for post in posts[np.argsort(-merit, kind="stable")[:_SHORTLIST]].tolist() if shown(post)]
        for posts, merit in _merits(reader, tokens, own_only=True)
    ]
    # Excerpts are judged afresh: what made a post typical may be in the part that is left out.
    listed = sorted({post for posts in shortlists for post in posts})
    excerpts = tokenise(list(map(shown, listed)))
    merits = _merits(reader.words.reader(excerpts.lexicon), excerpts, own_only=False)
    chosen: list[Chosen | None] = []
    for posts, (_, merit) in zip(shortlists, merits, strict=True):
        taken, merit_of = (
            {one.excerpt for one in chosen if one},
            dict(zip(listed, merit.tolist(), strict=True)),
        )
        best = max(
            (post for post in posts if shown(post) not in taken), key=merit_of.__getitem__, default=None
        )
        chosen.append(None if best is None else Chosen(best, shown(best)))
    return chosen


def _merits(reader: Inferencer, tokens: Tokens, *, own_only: bool) -> Iterator[tuple[Ints, Doubles]]:
    """For each topic and mode, some posts and how typical, readable and true to its name each is."""
    words, lengths = reader.words, np.diff(tokens.offsets)
    present = np.arange(_OPENING) < lengths[:, None]
    openings = np.full(present.shape, NOBODY, np.int32)
    places = tokens.offsets[:-1, None] + np.arange(_OPENING)
    openings[present] = reader.caught_up().word_of_token.array[tokens.ids[places[present]]]

    # The last place is for `NOBODY`: words outside the vocabulary are often garbled.
    is_plain = np.array(
        [
            *(
                word.replace("'", "").isalpha() and not word.isupper()
                for word in words.vocabulary.words.names
            ),
            False,
        ]
    )
    plain = is_plain[openings].sum(axis=1)
    readable = (
        np.minimum(plain / _ENOUGH_WORDS, 1) * np.minimum(plain / (0.7 * present.sum(axis=1) + 1e-9), 1) ** 2
    )
    readable *= np.sqrt(_AMPLE_TOKENS / np.maximum(lengths, _AMPLE_TOKENS))

    cues = [[candidate.numbers for candidate in name] for name in words.named_topics]
    cues_of = iter(cues + [named.cues for named in words.named_modes])
    for shares in reader.shares(tokens):
        likeliest = shares.argmax(axis=1)
        for label, share in enumerate(shares.T):
            posts = np.flatnonzero((likeliest == label) | (not own_only)).astype(np.int32)
            typical = np.minimum(share[posts], _SURE) + 0.2
            yield posts, typical * readable[posts] * _borne_out(openings[posts], next(cues_of))


def _borne_out(openings: Ints, cues: Sequence[Sequence[int]]) -> Doubles:
    """Grows with each part of a name that a post shows, and a little with repeats."""
    found = np.full(len(openings), 0.3)
    for some in cues:
        found += np.minimum(np.isin(openings, some).sum(axis=1), 3) ** 0.3
    return found
