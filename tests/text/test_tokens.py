import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein import ChimeinError, parallel
from chimein.ids import Ids
from chimein.text import Language, TokenKind, kind_of, mention_of, tokenise, wording_of
from chimein.text.tokens import MAX_TEXT_LENGTH

seeded = settings(derandomize=True, deadline=None, max_examples=100)


def split(text):
    return tokenise([text])[0]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t STOP, ok?!", "don't stop , ok ? !"),
        ("so....... 'what'", "so ... ' what '"),
        ("see https://www.Example.org/a?b=c and www.x.io.", "see ://example.org and ://x.io"),
        ("http://a.cn/x看看", "://a.cn 看看"),
        ("@Ada.L, u/bo-2 me@host #Big_News", "@ada.l , @bo-2 me @ host #big_news"),
        ("fish &amp; chips &gt; pie", "fish & chips > pie"),
        ("ｆｕｌｌ cafe\u0301", "full café"),
        ("我喜欢猫。好", "我喜 喜欢 欢猫 。 好"),
        ("Привет, हिन्दी", "привет , हिन्दी"),
        ("ok👍🏽👩\u200d🔬🇫🇷🇩🇪❤\ufe0f", "ok 👍🏽 👩\u200d🔬 🇫🇷 🇩🇪 ❤"),
        (" \n\x00\t", ""),
        ("a\ud800b", "a ? b"),
    ],
)
def test_social_text(text, tokens):
    assert split(text) == tokens.split()


@seeded
@given(st.text("abc1_' \n.,!?", max_size=40))
def test_plain_text_splits_as_a_regular_expression_does(text):
    found = re.finditer(r"\w+(?:'\w+)*|(\S)\1*", text)
    assert split(text) == [match[0][:3] if match[1] else match[0] for match in found]


@seeded
@given(st.lists(st.text(max_size=20) | st.text("hw tps:/.u@#猫", max_size=12), max_size=6))
def test_a_text_is_split_alike_alone_and_among_others(texts):
    tokens = tokenise(texts)
    assert [tokens[i] for i in range(len(texts))] == [split(text) for text in texts]
    assert all(kind_of(token) in TokenKind for token in tokens.lexicon.names)


def test_many_shards_of_distinct_words_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    texts = [" ".join(map("{:x}".format, rng.integers(10**6, size=20))) for _ in range(10_000)]
    expected = Counter(" ".join(texts).split())
    for count, source in (1, texts), (2, pl.Series(texts)):
        with parallel.threads(count):
            tokens = tokenise(source)
        assert tokens.lexicon.names == list(expected)
        assert tokens.counts().tolist() == list(expected.values())
        assert tokens[9_999] == texts[-1].split()


def test_a_lexicon_keeps_its_numbers_as_it_grows():
    lexicon = Ids()
    tokenise(["one two http://a.org/1"], lexicon)
    assert tokenise(["three www.a.org one"], lexicon).ids.tolist() == [3, 2, 0]


def test_rows_and_take():
    tokens = tokenise(["a b", "", "c", "d e"])
    assert [tokens.rows(slice(2, 4))[i] for i in (0, 1)] == [["c"], ["d", "e"]]
    assert [tokens.take(np.array([3, 1, 0]))[i] for i in (0, 1, 2)] == [["d", "e"], [], ["a", "b"]]


def test_long_texts_and_words_are_cut():
    assert len(split("a " * MAX_TEXT_LENGTH)) == MAX_TEXT_LENGTH // 2
    assert split("x" * 500 + " y") == ["x" * 48, "y"]


def test_kinds():
    assert [kind_of(token) for token in split("word 42 http://a.b @ada #tag 🎉 ###")] == list(TokenKind)


def test_a_handle_matches_its_mention():
    assert mention_of("@Ada@example.social") == split("hi @ADA")[1]


def test_a_title_is_read_with_the_text():
    posts = pl.DataFrame({"title": ["Help", None], "text": ["it broke", "why?"]})
    assert wording_of(posts).to_list() == ["Help\nit broke", "why?"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("the cat and the dog were with us", "en"),
        ("der Hund und die Katze sind nicht hier", "de"),
        ("", "en"),
    ],
)
def test_language(text, code):
    tokens = tokenise([text])
    assert Language.of(tokens.lexicon.names, tokens.counts()).code == code


def test_stems_and_stop_words():
    assert Language("en").stems(["running"]) == ["run"]
    assert Language("zh").stems(["喜欢"]) == ["喜欢"]
    with pytest.raises(ChimeinError, match="no stop words"):
        _ = Language("xx").stop_words


@pytest.mark.parametrize(
    ("code", "function_words", "subjects"),
    [
        ("en", "the you that don't would", "computer html ai web page test home microsoft ml js"),
        ("de", "der und dass", "mensch zeit suche startseite gott"),
        ("fr", "les c'est qu'il", "état valeur droite l'état"),
        ("es", "el porque", "trabajo estado tiempo"),
        ("pt", "não uma", "sistema trabalho viagem"),
        ("ru", "и это", "война деньги москва книга"),
        ("cs", "ale jsem", "design email"),
        ("zh", "我们 因为", "电脑"),
    ],
)
def test_stop_words_are_function_words(code, function_words, subjects):
    assert set(function_words.split()) <= Language(code).stop_words
    assert not set(subjects.split()) & Language(code).stop_words
