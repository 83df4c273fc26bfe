"""What the feed and the digest lose when the recommender is fitted without some of its signals."""

from collections.abc import Iterator, Mapping

import polars as pl

from chimein.evaluation import digests, replies
from chimein.evaluation.issues import Issues
from chimein.evaluation.playback import METRICS, Playback
from chimein.evaluation.replies import OURS, QUESTIONS, sliced
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import compare
from chimein.readers import Source, read
from chimein.recommender import GROUPS, Recommender

# The factors are learned together with the topics, so they carry text too.
_JOINT = "topics", "factors"
_LEFT_OUT = {group: (group,) for group in GROUPS} | {
    "the joint model": _JOINT,
    "both models": (*_JOINT, "personal"),
    "all text": (*_JOINT, "personal", "words", "vectors"),
}
_OF_TASTE = "vectors", "words", "the joint model", *_JOINT, "personal", "ties", "all text"


def ablation(
    source: Source,
    *,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """The replay again without each group of signals, without the papers' models, and without any text."""
    playback = Playback(read(source), validation)
    asked = replies.replies_in(playback, questions, "ablation")
    details = replies.answered(playback, asked, _variants(_LEFT_OUT, encoder, seed))
    table = compare(sliced(details, replies.SLICES), METRICS, by=["slice"], against=OURS, seed=seed)
    return playback.results("ablation", {"ranking": ("The replay with signals left out", table)}, details)


def taste_ablation(
    source: Source,
    *,
    questions: int = QUESTIONS,
    validation: bool = False,
    encoder: str | None = None,
    seed: int = 0,
) -> Results:
    """The digests again without each source of a member's taste, newcomers apart."""
    playback = Playback(read(source), validation)
    issues = Issues(playback, questions, "taste-ablation")
    variants = _variants({name: _LEFT_OUT[name] for name in _OF_TASTE}, encoder, seed)
    details = pl.concat(digests.chosen(playback, issues, name, variant)[name] for name, variant in variants)
    table = compare(sliced(details, digests.SLICES), METRICS, by=["slice"], against=OURS, seed=seed)
    return playback.results("taste-ablation", {"ranking": ("Digests with signals left out", table)}, details)


def _variants(
    left_out: Mapping[str, tuple[str, ...]], encoder: str | None, seed: int
) -> Iterator[tuple[str, Recommender]]:
    """One at a time, since each holds the whole history."""
    yield OURS, Recommender(seed=seed, encoder=encoder)
    for name, groups in left_out.items():
        yield f"without {name}", Recommender(seed=seed, encoder=encoder, without=groups)
