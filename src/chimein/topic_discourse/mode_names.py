"""A mode's name: the manners of speaking that it has more of than the other modes."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from chimein.kernels import Doubles, Floats
from chimein.text import Language, TokenKind, kind_of
from chimein.topic_discourse.manners import EMOJI, HASHTAG, PASTED, QUOTATIONS, SNIPPETS, SPOKEN, Manner

_MOSTLY_SIGNS = 0.27
_NOTICEABLE = 0.1
_SECOND = 0.7
"""A second manner is named too if it scores this share of the first."""

_NO_SIGNS = frozenset(".,?!。、' ")  # Marks of sentences, and the start of a word that may not be quoted.
_KINDS = {TokenKind.EMOJI: EMOJI, TokenKind.HASHTAG: HASHTAG}


class ModeName(NamedTuple):
    name: str
    cues: list[list[int]]
    """For each manner in the name, the words that show it in prose."""


def name_modes(
    words: Sequence[str], rates: Floats, lengths: Floats, share: Floats, language: Language
) -> list[ModeName]:
    """`rates` is [V, D]: each word's share of a mode's tokens. `lengths` has its mean tokens for a post."""
    kinds = list(map(kind_of, words))
    signs = [
        word == "NUMBER" or (kind == TokenKind.PUNCTUATION and word[0] not in _NO_SIGNS)
        for word, kind in zip(words, kinds, strict=True)
    ]
    pasted = np.array(signs, bool) @ rates > _MOSTLY_SIGNS
    by_kind = {
        cue: {w for w, k in zip(words, kinds, strict=True) if k == kind} for kind, cue in _KINDS.items()
    }
    numbers = {word: number for number, word in enumerate(words)}
    manners = PASTED + SPOKEN
    spellings = (manner.cues(language.code).union(by_kind.get(manner.signs, ())) for manner in manners)
    cues = [sorted(numbers[word] for word in some if word in numbers) for some in spellings]
    scores = _scores(manners, np.array([rates[some].sum(axis=0) for some in cues]), share * ~pasted)
    # Amid code, " and > quote nobody.
    scores[manners.index(QUOTATIONS), scores[manners.index(SNIPPETS)] > _SECOND] = 0
    cues[: len(PASTED)] = ([word for word in some if not signs[word]] for some in cues[: len(PASTED)])
    scores[: len(PASTED), ~pasted] = scores[len(PASTED) :, pasted] = 0

    names: dict[int, ModeName] = {}
    for mode in np.argsort(-scores.max(axis=0), kind="stable").tolist():
        best = [
            m
            for m in np.argsort(-scores[:, mode], kind="stable")[:3].tolist()
            if scores[m, mode] > _NOTICEABLE
        ]
        choices = [best[:1], *([best[0], other] for other in best[1:])] if best else []
        if len(best) > 1 and scores[best[1], mode] >= _SECOND * scores[best[0], mode]:
            choices.insert(0, best[:2])
        options = [
            ModeName(" and ".join(manners[m].name for m in choice), [cues[m] for m in choice])
            for choice in choices
        ] or [ModeName("pasted text" if pasted[mode] else "general discussion", [])]
        names[mode] = _unused(
            options, lengths[mode], {one.name: lengths[other] for other, one in names.items()}
        )
    return [names[mode] for mode in range(len(share))]


def _scores(manners: Sequence[Manner], found: Floats, weights: Floats) -> Doubles:
    """[manners, D]: high where a manner is plain to see, and commoner than in the community's prose."""
    plain = np.array([manner.plain for manner in manners])[:, None]
    usual = (found @ weights / max(weights.sum(), 1e-9))[:, None]
    lift = (found + plain / 10) / (usual + plain / 10)
    return np.asarray(np.minimum(found / plain, 1.5) * np.log(np.maximum(lift, 1)))


def _unused(options: Sequence[ModeName], length: float, taken: Mapping[str, float]) -> ModeName:
    """The first that no other mode has; failing that, the best with its posts' length or a number."""
    used, best = {frozenset(name.split(" and ")) for name in taken}, options[0]
    sized = best._replace(
        name=f"{best.name}, {'at length' if length > taken.get(best.name, 0) else 'in brief'}"
    )
    for option in (*options, sized):
        if frozenset(option.name.split(" and ")) not in used:
            return option
    return best._replace(name=next(name for n in count(2) if (name := f"{best.name} {n}") not in taken))
