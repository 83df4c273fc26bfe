"""Learning: a warm-up on the text alone, then the paper's alternation of equations 8 and 9."""

from dataclasses import dataclass, replace

import numpy as np

from chimein.kernels import Floats, Ints, stream
from chimein.kernels.simd import pad
from chimein.progress import track
from chimein.topic_discourse.corpus import Corpus
from chimein.topic_discourse.preference import Interactions, Objective, Preferences, Side, tally
from chimein.topic_discourse.settings import Hyperparameters
from chimein.topic_discourse.solvers import SOLVERS
from chimein.topic_discourse.sweeps import MAX_LABELS, Labels
from chimein.topic_discourse.words import WordModel

FINDING_SWEEPS = 20
REFINING_SWEEPS = 10
SETTLING_SWEEPS = 3
MOST_SPARES = 14
WARM_UP_WORDS = 2_000_000
"""Beyond this, the warm-up reads a sample of the conversations."""
TOPIC_SMOOTHING, MODE_SMOOTHING = 0.05, 2.0


@dataclass(frozen=True)
class Fit:
    words: WordModel
    preferences: Preferences
    labels: Labels
    rounds: int


def train(settings: Hyperparameters, seed: int, corpus: Corpus, start: WordModel, continuing: bool) -> Fit:
    """The best of the restarts. `start` is over the corpus's vocabulary; if `continuing`, it has learned."""
    members, conversations = (
        int(of.max(initial=-1)) + 1 for of in (corpus.member_of, corpus.conversation_of)
    )
    objective = settings.objective(
        Interactions.of(corpus.member_of, corpus.conversation_of, members),
        Interactions.of(corpus.conversation_of, corpus.member_of, conversations),
        members * conversations,
    )

    def attempt(number: int) -> Fit:
        words, labels = _warm_up(corpus, start, continuing, stream(seed, number, 0))
        return _alternate(settings, objective, corpus, words, labels, stream(seed, number, 1))

    def value(fit: Fit) -> float:
        linked = with_counts(objective, settings, corpus.member_of, corpus.conversation_of, fit.labels)
        return linked.value(fit.preferences) - objective.text_weight * fit.words.log_likelihood()

    return min(map(attempt, range(1 + settings.restarts)), key=value) if settings.restarts else attempt(0)


def with_counts(
    objective: Objective, settings: Hyperparameters, member_of: Ints, conversation_of: Ints, labels: Labels
) -> Objective:
    """`objective` with the labels of these posts behind its two links."""
    members, conversations = len(objective.joined.offsets) - 1, len(objective.posters.offsets) - 1
    return replace(
        objective,
        topic_counts=tally(conversation_of, labels[:, 0], conversations, settings.topics),
        mode_counts=tally(member_of, labels[:, 1], members + 1, settings.modes)[:-1],
    )


def mode_priors(members: Side, words: WordModel, rows: slice | Ints = slice(None)) -> Floats:
    """π of `rows`, and then the community's modes, for deleted accounts."""
    return np.vstack([members.shares(rows), pad(words.mode_share[None])])


def _warm_up(corpus: Corpus, words: WordModel, continuing: bool, seed: int) -> tuple[WordModel, Labels]:
    """Find topics and modes before the factors are tied to them.

    Most members have one post, and a π fitted to that post's random label would hold it there for good.
    """
    sample, share = corpus, WARM_UP_WORDS / max(float(words.word_counts.sum()), 1)
    if share < 0.5:
        chosen = np.random.default_rng(seed).random(corpus.conversation_of.max() + 1) < share
        chosen[corpus.conversation_of[0]] = True
        sample = corpus.subset(chosen[corpus.conversation_of])
    if not continuing:
        # A sampler rarely parts two subjects that share a topic. So find too many, and merge the most alike.
        sizes = (min(size * 8 // 5, size + MOST_SPARES, MAX_LABELS) for size in (words.topics, words.modes))
        spare = WordModel.blank(*sizes).carried_to(words.vocabulary, words.word_counts.sum(axis=1))
        found, _ = _collapsed_sweeps(sample, spare, False, FINDING_SWEEPS, stream(seed, 0))
        words = found.merged(words.topics, words.modes)
    words, labels = _collapsed_sweeps(sample, words, True, REFINING_SWEEPS, stream(seed, 1))
    if sample is not corpus:
        return _collapsed_sweeps(corpus, words, True, SETTLING_SWEEPS, stream(seed, 2))
    return words, labels


def _collapsed_sweeps(
    corpus: Corpus, words: WordModel, continuing: bool, sweeps: int, seed: int
) -> tuple[WordModel, Labels]:
    """Sweeps in which a post's prior is the labels of the other posts of its conversation and its author."""
    rng = np.random.default_rng(seed)
    conversations, members = corpus.conversation_of.max(initial=-1) + 1, corpus.member_of.max(initial=-1) + 2
    labels = np.empty((len(corpus), 2), np.uint8)
    labels[:, 0] = rng.integers(words.topics, size=conversations)[corpus.conversation_of]
    labels[:, 1] = rng.integers(words.modes, size=len(corpus))
    for number in track(range(sweeps), f"{'Refining' if continuing else 'Finding'} topics and modes"):
        # Labels drawn at random say nothing about topics that already have a meaning.
        counted, own = (slice(0), 0.0) if continuing and not number else (slice(None), 1.0)
        topics = tally(corpus.conversation_of[counted], labels[counted, 0], conversations, words.topics)
        modes = tally(corpus.member_of[counted], labels[counted, 1], members, words.modes)
        topics += pad(np.full((1, words.topics), TOPIC_SMOOTHING))
        modes += pad(np.full((1, words.modes), MODE_SMOOTHING))
        words = corpus.sweep(words, labels, topics, modes, own, stream(seed, number))
    return words, labels


def _alternate(
    settings: Hyperparameters,
    objective: Objective,
    corpus: Corpus,
    words: WordModel,
    labels: Labels,
    seed: int,
) -> Fit:
    sizes = len(objective.joined.offsets) - 1, len(objective.posters.offsets) - 1
    preferences = Preferences.random(*sizes, words.topics, words.modes, settings.topic_weight, seed)
    conversations = preferences.conversations
    if settings.text_weight:
        conversations.align(tally(corpus.conversation_of, labels[:, 0], sizes[1], words.topics))
    for number in track(range(settings.rounds), "Learning who joins what"):
        if number and settings.text_weight:
            priors = conversations.shares(), mode_priors(preferences.members, words)
            words = corpus.sweep(words, labels, *priors, 0.0, stream(seed, number))
        if settings.text_weight:
            objective = with_counts(objective, settings, corpus.member_of, corpus.conversation_of, labels)
        before = conversations.factors.copy()
        SOLVERS[settings.solver](objective, preferences)
        if np.linalg.norm(conversations.factors - before) <= settings.tolerance * np.linalg.norm(before):
            break
    return Fit(words, preferences, labels, number + 1)
