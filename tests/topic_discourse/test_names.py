from collections import Counter

import numpy as np
import pytest

from chimein.topic_discourse import WordModel
from chimein.topic_discourse.vocabulary import TopicVocabulary

ENGLISH = {"the": 600, "and": 300, "to": 300, ".": 300}


def planted(topics, modes=({},), background=ENGLISH):
    """A model with these counts. Every mode has the background's words too."""
    columns = [*topics, *(Counter(mode) + Counter(background) for mode in modes), {}]
    vocabulary = TopicVocabulary.of(sum(map(Counter, columns), Counter()), 1000)
    counts = np.array(
        [[some.get(word, 0) for some in columns] for word in vocabulary.words.names], np.float32
    )
    types = np.array([[0, total, 0] for total in counts.sum(axis=0)[len(topics) : -1]], np.float32)
    return WordModel(vocabulary, counts, types, np.full(len(topics), 50), np.full(len(modes), 50))


def test_a_topic_is_named_by_readable_words_of_its_own():
    ours = {"acme": 200}
    model = planted(
        [
            ours | {"battery": 90, "batteries": 80, "x86_64": 70, "solar": 60, "panel": 50, "roof": 5},
            ours | {"ai": 95, "computer": 80, "html": 70, "q": 60},
            ours | {"#sourdough": 90, "sourdough": 80, "oven": 70, "flour": 60},
        ]
    )
    assert model.topic_names() == ["battery, solar, panel", "ai, computer, html", "#sourdough, oven, flour"]
    kept = np.array([word != "solar" for word in model.vocabulary.words.names])
    assert "solar" not in model.keeping(kept).topic_names()[0]


def test_alike_and_empty_topics_have_distinct_names():
    same = {"oven": 90, "flour": 80, "yeast": 70, "crust": 60}
    others = [{word: 50} for word in ("comet", "planet", "nebula", "orbit", "lens")]
    names = planted([same, same, {}, *others]).topic_names()
    assert names[:3] == ["oven, flour, yeast", "oven, flour, yeast, crust", "topic 2"]


def test_pairs_of_characters_are_joined_into_words():
    model = planted(
        [{"サー": 50, "ーバ": 50, "バー": 50, "設定": 20}, {"料理": 50}], background={"です": 900}
    )
    assert model.topic_names() == ["サーバー, 設定", "料理"]


@pytest.mark.parametrize(
    ("background", "thanks", "own"),
    [
        (ENGLISH, "thanks", "my"),
        ({"der": 600, "und": 600, ".": 300}, "danke", "ich"),
        ({"и": 600, "что": 600, ".": 300}, "спасибо", "я"),
    ],
)
def test_modes_are_named_for_their_manner(background, thanks, own):
    modes = {
        "questions": {"?": 90},
        "thanks": {thanks: 50},
        "links": {"URL": 90},
        "replies to others": {"MENTION": 200},
        "first-hand accounts": {own: 150},
        "code": dict.fromkeys("{};()", 300),
        "emoji": {"🎉": 90},
        "general discussion": {},
    }
    assert planted([{"oven": 9}], list(modes.values()), background).mode_names() == list(modes)


def test_a_cue_word_counts_only_in_its_language():
    polish = {"się": 600, "że": 600, "jest": 300}
    names = planted([{"piec": 9}], [{"i": 150}, {"?": 90}], polish).mode_names()
    assert names == ["general discussion", "questions"]


def test_alike_modes_have_distinct_names():
    names = planted([{"oven": 9}], [{}, {"the": 900}, {}, {}]).mode_names()
    assert names == [f"general discussion{end}" for end in ("", ", at length", ", in brief", " 2")]
