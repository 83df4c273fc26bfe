import json

import pytest

import chimein
from chimein.text import excerpt


def test_planted_topics_and_modes_are_named_and_shown(fitted):
    themes = fitted.themes()
    for subject in "guitar", "bike", "tent":
        theme = next(topic for topic in themes.topics if subject in topic.name)
        assert any(word in theme.example.excerpt.lower() for word in theme.name.split(", "))
    for manner, sign in ("questions", "?"), ("links", "http"), ("thanks", "!"), ("agreement", ","):
        assert sign in next(mode for mode in themes.modes if manner in mode.name).example.excerpt
    every = themes.topics + themes.modes
    assert len({theme.name for theme in every}) == len(every)


def test_an_example_is_a_post_of_its_own_topic_or_mode(fitted):
    for kind, themes in zip(("topic", "mode"), vars(fitted.themes()).values(), strict=True):
        for number, example in ((n, theme.example) for n, theme in enumerate(themes) if theme.example):
            (post,) = (
                one for one in fitted.thread(example.conversation_id) if one.post_id == example.post_id
            )
            assert (getattr(post, kind), excerpt(post.text)) == (number, example.excerpt)


@pytest.mark.parametrize("removal", ["delete", "hide", "forget"])
def test_a_removed_example_is_replaced_at_once(recommender, removal):
    gone = max(recommender.themes().modes, key=lambda mode: mode.share).example
    (author,) = (
        one.author for one in recommender.thread(gone.conversation_id) if one.post_id == gone.post_id
    )
    getattr(recommender, removal)(
        {"delete": gone.post_id, "hide": gone.conversation_id, "forget": author}[removal]
    )
    themes = recommender.themes()
    assert gone not in [theme.example for theme in themes.topics + themes.modes]
    assert max(themes.modes, key=lambda mode: mode.share).example


def test_a_name_loses_a_word_with_the_last_post_that_has_it(recommender):
    topic = int(recommender.words.topic_share.argmax())
    word = recommender.editor.snapshot.topics.name_of(topic).split(", ")[0]
    for post_id, title, text in recommender.community().posts.select("post_id", "title", "text").rows():
        if word in f"{title} {text}".lower():
            recommender.delete(post_id)
    name = recommender.editor.snapshot.topics.name_of(topic)
    assert name == recommender.words.topic_names()[topic]
    assert word not in name.split(", ")


@pytest.mark.parametrize("text", ["", "> only a quote", "```\ncode\n```"])
def test_posts_without_prose_give_no_example(text):
    post = {"post_id": "p", "author": "ada", "created_at": 0, "text": text}
    themes = chimein.Recommender().fit(chimein.read([post])).themes()
    assert not any(theme.example for theme in themes.topics + themes.modes)


def test_the_command_shows_names_and_examples(fitted, command, tmp_path):
    fitted.save(path := tmp_path / "m.chimein")
    asking = next(mode for mode in fitted.themes().modes if "questions" in mode.name)
    (row,) = (row for row in json.loads(command("topics", path, "--json").out) if row["name"] == asking.name)
    assert (row["example_post_id"], row["example_excerpt"]) == (
        asking.example.post_id,
        asking.example.excerpt,
    )
    shown = command("topics", path).out
    assert asking.name in shown
    assert asking.example.excerpt[:30] in shown
    assert "URL" not in shown
