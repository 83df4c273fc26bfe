"""The kernels over posts: draw each one's topic, mode and word types, or give their exact posterior.

With word types summed out, a post's likelihood under topic z and mode d is
Π_w (τ[d,T]·φT[z,w] + τ[d,D]·φD[d,w] + τ[d,B]·φB[w]). The product is kept as a mantissa and an exponent,
so it takes no logarithm and never underflows, however long the post.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chimein.kernels import Floats, Ints, Longs, inlined, step, uniform
from chimein.kernels.simd import (
    WIDTH,
    exponent,
    larger,
    largest,
    load,
    mantissa,
    repeat,
    store,
    total,
    two_to,
)
from chimein.topic_discourse.vocabulary import BagsOfWords

Labels = NDArray[np.uint8]
"""[posts, 2]: each post's topic and mode."""

MAX_LABELS = 256
TOPICS, MODES = range(2)
NEGLIGIBLE = -80.0
"""Likelihoods are floored at 2 to this power of the best, which keeps clear of slow subnormal numbers."""


class Tables(NamedTuple):
    """The word distributions as the kernels read them: a row for each word, padded to whole SIMD vectors."""

    topic: Floats
    """[V, K]: φT."""
    other: Floats
    """[V, D]: τ[d,D]·φD + τ[d,B]·φB."""
    rates: Floats
    """[1, D]: τ[d,T]."""


class Priors(NamedTuple):
    """Post `i` has the prior weights `shares[rows[i]]`. The shares are padded to whole SIMD vectors."""

    shares: Floats
    rows: Ints


@step
def sweep(
    bags: BagsOfWords,
    tables: Tables,
    topic_priors: Priors,
    mode_priors: Priors,
    own: float,
    seed: int,
    numbers: Longs,
    labels: Labels,
    word_counts: Ints,
    topic_words: Longs,
    scratch: Floats,
) -> None:
    """One Gibbs step for each post (equation 9, given the words): update `labels` and add to the counts.

    `own` is taken off the prior weight of a post's present label. Random numbers depend on `seed` and
    the post's entry in `numbers` alone. `word_counts` is [V, K + D]: a mode's column takes its posts'
    discourse and background words together. `topic_words` counts the rest of them, for each mode.
    """
    words, bounds = bags
    topics = word_counts.shape[1] - len(topic_words)
    for post in range(len(labels)):
        start, middle, end = bounds[2 * post], bounds[2 * post + 1], bounds[2 * post + 2]
        counter = 3 * numbers[post]
        top = _likelihood(words, start, middle, tables, TOPICS, int(labels[post, 1]), scratch, 0)
        topic = _draw(scratch, top, topic_priors, post, labels[post, 0], own, uniform(seed, counter))
        top = _likelihood(words, start, end, tables, MODES, topic, scratch, 0)
        mode = _draw(scratch, top, mode_priors, post, labels[post, 1], own, uniform(seed, counter + 1))
        labels[post, 0], labels[post, 1] = topic, mode

        state, found = np.uint64(uniform(seed, counter + 2) * 2.0**53), 0
        for at in range(start, middle):
            word = np.uint32(words[np.uint64(at)])
            # The ufuncs wrap around without a warning.
            state = np.add(np.multiply(state, np.uint64(6364136223846793005)), np.uint64(1442695040888963407))
            chance = np.float32(state >> np.uint64(40)) * np.float32(2.0**-24)
            as_topic = tables.rates[0, np.uint8(mode)] * tables.topic[word, np.uint8(topic)]
            is_topic = chance * (as_topic + tables.other[word, np.uint8(mode)]) < as_topic
            word_counts[word, np.uint32(topic if is_topic else topics + mode)] += 1
            found += is_topic
        topic_words[mode] += found
        for at in range(middle, end):
            word_counts[np.uint32(words[np.uint64(at)]), np.uint32(topics + mode)] += 1


@step
def posteriors(
    bags: BagsOfWords,
    tables: Tables,
    topic_priors: Priors,
    mode_priors: Priors,
    topic_shares: Floats,
    mode_shares: Floats,
    scratch: Floats,
) -> None:
    """Fill in each post's exact marginals, [posts, K] and [posts, D]. `scratch` has 2·D + 3 rows."""
    words, bounds = bags
    topics, modes = topic_shares.shape[1], mode_shares.shape[1]
    plain, marginal = 2 * modes, 2 * modes + 2
    for post in range(len(topic_shares)):
        start, middle, end = bounds[2 * post], bounds[2 * post + 1], bounds[2 * post + 2]
        _likelihood(words, middle, end, tables, MODES, 0, scratch, plain)  # Alike for every topic.
        top = np.float32(-np.inf)
        for mode in range(modes):
            best = _likelihood(words, start, middle, tables, TOPICS, mode, scratch, 2 * mode)
            top = max(top, best + scratch[plain + 1, mode])
        for column in range(0, topics, WIDTH):
            store(scratch, marginal, column, repeat(0))
        evidence = 0.0
        for mode in range(modes):
            weight = repeat(scratch[plain, mode] * mode_priors.shares[mode_priors.rows[post], mode])
            shift, joint_sum = repeat(scratch[plain + 1, mode] - top), repeat(0)
            for column in range(0, topics, WIDTH):
                scale = two_to(larger(load(scratch, 2 * mode + 1, column) + shift, repeat(NEGLIGIBLE)))
                prior = load(topic_priors.shares, topic_priors.rows[post], column)
                joint = load(scratch, 2 * mode, column) * scale * prior * weight
                store(scratch, marginal, column, load(scratch, marginal, column) + joint)
                joint_sum += joint
            mode_shares[post, mode] = total(joint_sum)
            evidence += mode_shares[post, mode]
        for topic in range(topics):
            topic_shares[post, topic] = scratch[marginal, topic] / evidence
        for mode in range(modes):
            mode_shares[post, mode] /= evidence


@inlined
def _likelihood(
    words: Ints, start: int, end: int, tables: Tables, of: int, given: int, out: Floats, row: int
) -> np.float32:
    """The likelihood `of` each topic `given` a mode, or of each mode given a topic.

    Mantissas go in `out[row]` and exponents in the row below. Returns the top exponent.
    """
    top, held = repeat(-np.inf), np.uint8(given)
    for column in range(0, tables.topic.shape[1] if of == TOPICS else tables.other.shape[1], WIDTH):
        rate = repeat(tables.rates[0, held]) if of == TOPICS else load(tables.rates, 0, column)
        product, power = repeat(1), repeat(0)
        for at in range(start, end):
            word = np.uint32(words[np.uint64(at)])
            if of == TOPICS:
                product *= rate * load(tables.topic, word, column) + repeat(tables.other[word, held])
            else:
                product *= rate * repeat(tables.topic[word, held]) + load(tables.other, word, column)
            product, power = mantissa(product), power + exponent(product)
        store(out, row, column, product)
        store(out, row + 1, column, power)
        top = larger(top, power)
    return np.float32(largest(top))


@inlined
def _draw(
    scratch: Floats, top: np.float32, priors: Priors, post: int, present: np.uint8, own: float, chance: float
) -> int:
    """Draw a label from the prior times the likelihood in the first two rows of `scratch`."""
    row, width = priors.rows[post], priors.shares.shape[1]
    scratch[0, present] *= 1 - own / priors.shares[row, present]
    weights = repeat(0)
    for column in range(0, width, WIDTH):
        scale = two_to(larger(load(scratch, 1, column) - repeat(top), repeat(NEGLIGIBLE)))
        weight = load(scratch, 0, column) * scale * load(priors.shares, row, column)
        store(scratch, 0, column, weight)
        weights += weight
    # Just short of the sum, so that rounding cannot carry the draw into the padding.
    left = np.float32(chance * 0.99999 * total(weights))
    first = 0
    while first + WIDTH < width and left >= total(load(scratch, 0, first)):
        left -= total(load(scratch, 0, first))
        first += WIDTH
    label = first
    for column in range(first, first + WIDTH):
        left -= scratch[0, np.uint64(column)]
        label += left >= 0
    return label
