import pytest
from hypothesis import given
from hypothesis import strategies as st

from chimein import ChimeinError
from chimein.text import excerpt


@pytest.mark.parametrize(
    "passed_over",
    [
        "> You said this.\n&gt; And this.",
        "On Monday, Ada wrote:\n> You said this.",
        '[quote="ada"]\nYou said this.\n[/quote]',
        "```python\nimport this\n```",
        "    import this",
        "if (ready) {\nrun(fast);\n}",
        "2024-06-02 10:00:01 worker started\n[ERROR] it stopped\nweb_1  | listening",
        'Traceback (most recent call last):\n  File "a.py", line 1, in main',
        "https://example.org/a",
        "![screenshot](upload://a.png)",
        "Hi all!",
        "Hello, everyone.",
        "Liebe Kollegen,",
    ],
)
def test_what_is_not_prose_shows_only_if_there_is_nothing_else(passed_over):
    assert excerpt(f"{passed_over}\n\nWhy is  my\nbread flat?") == "Why is my bread flat?"
    assert excerpt(passed_over) == " ".join(passed_over.split())


@pytest.mark.parametrize(
    ("text", "length", "expected"),
    [
        ("one two three", 13, "one two three"),
        ("one two, three", 13, "one two…"),
        ("我的面包为什么发不起来", 5, "我的面包…"),
        ("Hi, it crashes\nat once", 200, "Hi, it crashes at once"),
        ("See [the guide](https://example.org).\n-- \nAda Quill", 200, "See the guide."),
        ("It fails:\n```\nnever closed", 200, "It fails:"),
        ("", 200, ""),
    ],
)
def test_excerpt(text, length, expected):
    assert excerpt(text, length) == expected


@given(st.text(), st.integers(1, 40))
def test_an_excerpt_is_one_line_within_its_length(text, length):
    assert len(excerpt(text, length)) <= length
    assert len(excerpt(text, length).splitlines()) <= 1


def test_a_length_must_leave_room():
    with pytest.raises(ChimeinError, match="1 or more"):
        excerpt("text", 0)
