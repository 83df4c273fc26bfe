import numpy as np
import pytest
from scipy.special import softmax

from chimein import parallel
from chimein.ids import Ids
from chimein.kernels.simd import pad
from chimein.text import Tokens, tokenise
from chimein.topic_discourse import WordModel
from chimein.topic_discourse.corpus import Corpus
from chimein.topic_discourse.vocabulary import TopicVocabulary, word_uses

WORDS = ["oven", "dough", "comet", "the", "why", "?"]
TOPICAL = 3


def random_model(topics, modes):
    rng = np.random.default_rng(topics)
    counts = rng.gamma(1, 5, (len(WORDS), topics + modes + 1)).astype(np.float32)
    counts[TOPICAL:, :topics] = 0
    types = rng.gamma(3, 5, (modes, 3)).astype(np.float32)
    vocabulary = TopicVocabulary(Ids(WORDS), TOPICAL)
    return WordModel(vocabulary, counts, types, rng.integers(20, size=topics), rng.integers(20, size=modes))


def exact(model, text, theta, pi):
    """p(z, d | words), [K, D], and p(x | word, z, d), [V, 3, K, D], by enumeration."""
    topic, discourse, background = np.split(model.word_share.astype(float), [model.topics, -1], axis=1)
    sources = np.broadcast_arrays(topic[:, :, None], discourse[:, None, :], background[:, :, None])
    chances = np.stack(sources, axis=1) * model.type_share[:, None, :]
    words = [WORDS.index(word) for word in text.split() if word in WORDS]
    logs = np.log(chances.sum(axis=1))[words].sum(axis=0) + np.log(np.outer(theta, pi))
    return softmax(logs), chances / chances.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("topics", "modes"), [(3, 2), (20, 17)])
def test_the_sampler_draws_from_the_exact_posterior(topics, modes):
    model, text, copies = random_model(topics, modes), "why oven the comet oven ?", 200_000
    rng = np.random.default_rng(0)
    theta, pi = rng.dirichlet(np.ones(topics)), rng.dirichlet(np.ones(modes))
    bags = model.vocabulary.bags(tokenise([text])).take(np.zeros(copies, np.int64))
    first = np.zeros(copies, np.int32)
    corpus = Corpus.of(parallel.LocalShards([bags]), [np.arange(copies)], first, first)
    labels = np.zeros((copies, 2), np.uint8)
    for seed in range(8):
        counted = corpus.sweep(model, labels, pad(theta[None]), pad(pi[None]), 0.0, seed)

    joint, types = exact(model, text, theta, pi)
    drawn = np.bincount(labels.astype(int) @ [modes, 1], minlength=topics * modes) / copies
    assert (np.abs(drawn - joint.ravel()) < 4.5 * np.sqrt(joint.ravel() / copies) + 1e-5).all()
    uses = np.array([text.split().count(word) for word in WORDS])
    expected = uses[:, None, None, None] * types * joint
    by_source = np.c_[expected[:, 0].sum(2), expected[:, 1].sum(1), expected[:, 2].sum((1, 2))]
    np.testing.assert_allclose(counted.word_counts / copies, by_source, atol=0.006)
    np.testing.assert_allclose(counted.type_counts / copies, expected.sum((0, 2)).T, atol=0.015)
    assert not counted.word_counts[TOPICAL:, :topics].any()


@pytest.mark.parametrize(("topics", "modes"), [(1, 1), (3, 2), (16, 16), (40, 20)])
def test_a_reader_gives_the_exact_posterior_of_short_and_long_posts(topics, modes):
    model = random_model(topics, modes)
    texts = ["", "unheard", "why ?", "dough the comet", "oven dough comet the why ? " * 500]
    tokens = tokenise(texts)
    for text, *shares in zip(texts, *model.reader(tokens.lexicon).shares(tokens), strict=True):
        joint, _ = exact(model, text, model.topic_share, model.mode_share)
        np.testing.assert_allclose(shares[0], joint.sum(axis=1), atol=1e-4)
        np.testing.assert_allclose(shares[1], joint.sum(axis=0), atol=1e-4)


def test_a_reader_gives_the_same_bits_however_posts_arrive():
    model, rng = random_model(20, 10), np.random.default_rng(0)
    texts = [" ".join([*rng.choice(WORDS, 60), f"new{i}"]) for i in range(4000)]
    tokens = tokenise(texts)
    together = np.hstack(model.reader(tokens.lexicon).shares(tokens))
    lexicon = Ids()
    reader = WordModel.from_contents(model.to_contents()).reader(lexicon)
    for post in range(len(texts) - 1, 0, -97):
        alone = np.hstack(reader.shares(tokenise([texts[post]], lexicon)))
        np.testing.assert_array_equal(alone[0], together[post])


def test_the_vocabulary_keeps_stop_words_and_signs_out_of_topics():
    tokens = tokenise(["the oven #bread ! 42 7 @ada @bo http://a.org 🎉", "the oven"])
    unused = Tokens(Ids([*tokens.lexicon.names, "unused"]), tokens.ids, tokens.offsets)
    vocabulary = TopicVocabulary.of(word_uses(unused), 100)
    names = vocabulary.words.names
    assert names[: vocabulary.topical] == ["oven", "#bread"]
    assert set(names[vocabulary.topical :]) == {"the", "!", "NUMBER", "MENTION", "URL", "🎉"}
    assert len(TopicVocabulary.of(word_uses(tokens), 3)) == 3
