"""Terms and vectors of texts, against plain TF-IDF and a plain sum."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache
from zlib import crc32

import numpy as np
import pytest
import Stemmer

import chimein
from chimein.index import IndexWriter
from chimein.text import tokenise
from chimein.vectors import DIMENSIONS, MOST_TERMS, UNIT, Trainer, WordVectors, cosine, quantised, terms
from tests.planted import SUBJECTS, planted, text_on, words_of

LOG = "\n".join(
    f"2024-01-02 10:00:{n:02} [{word}:{n}7] {word}({{id={n}04}}) -> /var/{word}/{n};"
    for n, word in enumerate(words_of("boats") * 4)
)
TEMPLATE = "Before you post tick each box about " + " ".join(words_of("boats"))


def learned(community):
    index = IndexWriter.of(community).index
    return Trainer(index, seed=0).learn(index.shown).model


@cache
def model_of(language):
    return learned(planted(language))


@pytest.fixture
def model():
    return model_of("en")


def term_of(word):
    return crc32(Stemmer.Stemmer("en").stemWord(word).encode()) & 2**30 - 1


def weights_of(model, text):
    return dict(model.encode([text]).terms.tolist())


def likeness(model, first, second):
    return cosine(vectors := model.encode([first, second]).vectors, 0, vectors, 1)


def plain_tf_idf(model, text):
    """Of words with spaces between them."""
    rarity, uses = dict(zip(model.terms.tolist(), model.rarity.tolist(), strict=True)), Counter()
    half = terms._HALF_WEIGHT_AT
    for word in (word for word in text.split() if word not in model.language.stop_words):
        weight = (half / (half + len(uses))) ** 2
        uses[term_of(word)] = min(uses[term_of(word)] + weight, terms._MOST_USES)
    weights = Counter(
        {
            term: (math.sqrt(n) if n <= 1 else 1 + math.log(n) / 2) * rarity.get(term, model.new_rarity)
            for term, n in uses.items()
        }
    )
    kept = dict(weights.most_common(MOST_TERMS))
    return {term: weight / math.hypot(*kept.values()) for term, weight in kept.items()}


@pytest.mark.parametrize("length", [1, 2, 9, MOST_TERMS, 400])
def test_weights_are_tf_idf_and_a_vector_is_their_sum(model, length):
    rng = np.random.default_rng(length)
    words = [*" ".join(SUBJECTS["en"].values()).split(), "the", "and", "telescopes", "zorblat", "quibbing"]
    texts = [" ".join(["comet", *rng.choice(words, length - 1)]) for _ in range(5)]
    encoded = replace(model, phrases=model.phrases[:0]).encode(texts)
    for i, text in enumerate(texts):
        expected = plain_tf_idf(model, text)
        assert dict(encoded.terms[slice(*encoded.offsets[i : i + 2])].tolist()) == pytest.approx(
            expected, rel=1e-5
        )
        total = list(expected.values()) @ model.vectors_of(model.words_of(np.array([*expected], np.int32)))
        centred = total / np.linalg.norm(total) - model.average
        unit = np.clip(UNIT * centred / np.linalg.norm(centred), -127, 127)
        np.testing.assert_allclose(encoded.vectors[i], unit, atol=0.501)


def test_rarity_is_inverse_document_frequency(model):
    posts = planted().posts.select("title", "text").fill_null("").iter_rows()
    having = Counter(word for title, text in posts for word in {*title.split(), *text.split()})
    words = "hobbyhub", "telescope", "tuesday"
    rarity = model.rarity[model.words_of(np.array(list(map(term_of, words)), np.int32))]
    assert np.ptp(rarity + np.log([having[word] + 1 for word in words])) < 1e-5
    assert model.new_rarity >= model.rarity.max()


@pytest.mark.parametrize("text", ["", "   ", "the and of", "?! ... @ada 12", "🙂"])
def test_a_text_that_says_nothing_has_no_terms_and_no_vector(model, text):
    encoded = model.encode([text, "comet", text])
    assert encoded.offsets.tolist() == [0, 0, 1, 1]
    assert encoded.vectors.any(axis=1).tolist() == [False, True, False]


def test_case_endings_and_hashtags_make_no_new_term(model):
    assert weights_of(model, "COMETS") == weights_of(model, "#comet") == {term_of("comet"): pytest.approx(1)}


def test_a_text_is_encoded_alike_in_any_batch_and_lexicon(model):
    texts = ["comet orbit", LOG, "", "zorblat rye", TEMPLATE]
    np.testing.assert_array_equal(
        model.encode(texts).vectors, [model.encode([text]).vectors[0] for text in texts]
    )
    encoder = model.encoder(lexicon := tokenise(["rye loaf"]).lexicon)
    tokens = tokenise(texts, lexicon)
    np.testing.assert_array_equal(encoder.caught_up().encode(tokens).vectors, model.encode(texts).vectors)


@pytest.mark.parametrize("language", SUBJECTS)
def test_words_of_one_subject_are_nearest_in_any_language(language):
    model, rng = model_of(language), np.random.default_rng(1)
    assert model.language.code == language
    halves = [
        [" ".join(rng.choice(words_of(subject, language)[half], 3)) for subject in SUBJECTS[language]]
        for half in (slice(6), slice(6, None))
    ]
    left, right = (model.encode(texts).vectors.astype(int) for texts in halves)
    assert (left @ right.T).argmax(axis=1).tolist() == list(range(6))


def test_texts_with_unknown_words_in_common_match(model):
    assert likeness(model, "zorblat frumious", "frumious zorblat") > 0.9
    assert likeness(model, "zorblat frumious", "vorpal galumph") < 0.5


@pytest.mark.parametrize(
    "shape", ["{} \n{}", "Strange trouble here once again, so do look at this:\n{1}\n{0}"]
)
def test_a_pasted_log_does_not_swamp_a_question(model, shape):
    post = shape.format("Which telescope and eyepiece would show me a nebula or a comet?", LOG)
    assert likeness(model, post, "galaxy orbit planet") > likeness(model, post, "anchor mast keel") + 0.1


def test_a_log_still_counts_where_it_is_all_that_a_post_says(model):
    post = f"Help!\n{LOG}"
    assert likeness(model, post, "anchor mast keel") > likeness(model, post, "galaxy orbit planet") + 0.3


def test_a_template_is_learned_and_does_not_swamp_a_question(model):
    rng = np.random.default_rng(2)
    forms = [
        {"post_id": f"form{n}", "author": "ada", "created_at": "2024-03-01"}
        | {"text": f"{TEMPLATE} {text_on(subject, rng)}"}
        for n, subject in enumerate([*SUBJECTS["en"]] * terms.PHRASE_POSTS)
    ]
    knowing = learned(chimein.read([*planted().posts.to_dicts(), *forms]))

    def share_of_the_question(model):
        weights = weights_of(model, f"{TEMPLATE} telescope nebula eyepiece comet")
        return sum(weights[term_of(word)] ** 2 for word in words_of("stars")[:4])

    assert share_of_the_question(model) < 0.5 < share_of_the_question(knowing)


def test_a_saved_model_encodes_alike(model):
    texts, opened = ["comet zorblat", LOG], WordVectors.from_contents(model.to_contents())
    np.testing.assert_array_equal(opened.encode(texts).vectors, model.encode(texts).vectors)


@pytest.mark.parametrize("width", [100, DIMENSIONS, 384])
def test_the_cosine_of_quantised_rows(width):
    rows = np.random.default_rng(0).normal(0.5, 1, (6, width)) * [[0], [1e-3], [1], [1], [-1], [1e3]]
    small, units = quantised(rows), rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-99)
    found = [[cosine(small, i, small, j) for j in range(6)] for i in range(6)]
    np.testing.assert_allclose(found, units @ units.T, atol=0.01)
