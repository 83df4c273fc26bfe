import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein.errors import InputError
from chimein.events.parsing import parse_events, to_id, to_seconds, to_time
from chimein.events.parsing.plain import NotPlainError, plain_follow, plain_post
from chimein.events.schema import DELETED_AUTHOR, Follow, Post, table_of

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC)
WHOLE = {"post_id": "p", "author": "ada", "created_at": NOON, "text": "Hello"}
UNRELATED = {"mood": "fine"}  # Any unknown key sends a record to the parser of columns.

examples = settings(derandomize=True, max_examples=150, deadline=None)
strings = st.text(
    st.sampled_from("a7é \t\n\0\x1c\x1f\x85\xa0\u2028\u3000\u200b\ufeff\ud83d\ude00"), max_size=4
)
ids = strings | st.integers(-(2**64), 2**64) | st.sampled_from([DELETED_AUTHOR, "9.06E+17", "null"])
zones = st.none() | st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
datetimes = st.datetimes(timezones=zones)
numbers = st.integers(0, 19).flatmap(lambda digits: st.integers(-(10**digits), 10**digits))
iso = st.builds(
    datetime.isoformat, datetimes, st.sampled_from("T "), st.sampled_from(["auto", "minutes", "milliseconds"])
)
times = datetimes | iso | st.dates().map(str) | numbers | numbers.map(str) | st.floats(-1e12, 1e13)
flags = st.none() | st.booleans()
posts = st.fixed_dictionaries(
    {"post_id": ids, "author": st.none() | ids},
    optional={
        **dict.fromkeys(("conversation_id", "parent_id", "author_name", "channel"), st.none() | ids),
        **dict.fromkeys(("created_at", "edited_at"), st.none() | times),
        **dict.fromkeys(("text", "title", "url"), st.none() | strings),
        **dict.fromkeys(("likes", "shares"), st.none() | numbers),
        "links": st.none() | ids | st.lists(ids, max_size=3),
        **dict.fromkeys(("bot", "closed", "accepted", "hidden", "deleted", "public", "visible"), flags),
    },
)
follows = st.fixed_dictionaries({"follower": ids, "followee": ids}, optional={"followed_at": times})


def one(**fields):
    return parse_events(WHOLE | fields).posts[0]


def outcome(*records):
    """The last post, or what is wrong with it."""
    try:
        return parse_events(records).posts[-1]
    except InputError as error:
        return str(error).partition(": ")[2]


def plain_ones(records, parse):
    def is_plain(record):
        try:
            return bool(parse(record))
        except NotPlainError:
            return False

    return list(filter(is_plain, records))


@examples
@given(st.lists(posts, max_size=6), st.lists(follows, max_size=3))
def test_the_shortcut_agrees_with_the_parser_of_columns(posts, follows):
    given = plain_ones(posts, plain_post), plain_ones(follows, plain_follow)
    assert parse_events(*given) == parse_events(*([each | UNRELATED for each in some] for some in given))


@pytest.mark.parametrize("spell", [int, float, str, "{}.0".format, " {} ".format, np.int64])
@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_a_number_since_1970_in_any_unit_and_spelling(spell, unit):
    value, expected = spell(1712011200 * unit), datetime(2024, 4, 1, 22, 40, tzinfo=UTC)
    assert one(created_at=value).created_at == one(edited_at=value).edited_at == to_time(value) == expected
    assert to_seconds(value) == 1712011200


ODD_VALUES = [
    *("20240315", 20240315, 45000, "45000", "15 March 2024", "03/04/2024", "2024-W11-5", "soon", "", "n/a"),
    *("1,200", "1_000", 2.5, 7.0, 9.06e17, 2**70, True, 0, float("nan"), float("inf"), NOON, NOON.date()),
    *([1], {"a": 1}, " x\x1f", "\ud83d", Decimal(3), np.float32(2), pd.NaT, pd.NA),
]


@pytest.mark.parametrize("field", ["post_id", "parent_id", "created_at", "text", "likes", "bot", "hidden"])
def test_a_value_is_read_the_same_whatever_is_beside_it(field):
    for value in ODD_VALUES:
        record = WHOLE | {field: value}
        alone = outcome(record)
        assert outcome(record | UNRELATED) == alone
        for other in (1712011200, NOON.isoformat() if field == "created_at" else "12"):
            assert outcome(WHOLE | {field: other}, record) == alone


@examples
@given(strings)
def test_one_rule_of_ids(text):
    if not text.strip():
        with pytest.raises(InputError, match=r"^member is empty"):
            to_id(text, "member")
        assert outcome(WHOLE | {"post_id": text}).startswith("post_id is empty")
        assert one(author=text).author is one(author=text, **UNRELATED).author is None
        return
    clean = to_id(text)
    assert clean == to_id(clean) == clean.strip()
    assert b"\0" not in clean.encode()
    for extra in ({}, UNRELATED):
        post = one(post_id=text, parent_id=text, author=text, **extra)
        [follow] = parse_events(follows={"follower": text, "followee": "b"} | extra).follows
        assert {post.post_id, post.parent_id, post.author, follow.follower} == {clean}
        assert table_of([post])["post_id"].item() == clean


def test_every_space_that_python_knows_is_stripped():
    spaces = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
    frame = pl.DataFrame({"post_id": [f"{space}a{space}" for space in spaces]})
    assert {post.post_id for post in parse_events(frame).posts} == {"a"}


@pytest.mark.parametrize(
    "time",
    [
        "20240315T120000Z",
        "2024-W11-5T12",
        "2024-03-15_12:00",
        "2024-03-15T12:00:00,0",
        "2024-03-15T17:30:15+05:30:15",
        "\x1f2024-03-15T12:00 ",
        pd.Timestamp(NOON),
        NOON.astimezone(ZoneInfo("Asia/Kathmandu")),
        NOON.replace(tzinfo=None),
        np.float64(NOON.timestamp()),
    ],
)
def test_times_that_observe_has_always_taken(time):
    assert one(created_at=time).created_at == to_time(time) == NOON


def test_other_values_that_observe_has_always_taken():
    post = one(post_id=np.int64(7), parent_id="1e+5", likes="1_000", shares=2.0, bot=1, closed=np.False_)
    assert (post.post_id, post.parent_id, post.likes, post.shares) == ("7", "1e+5", 1000, 2)
    assert (post.bot, post.closed) == (True, False)
    assert one(edited_at="0001-01-01T00:00:00Z", **UNRELATED).edited_at.year == 1
    assert one(title=float("nan"), edited_at=pd.NaT, bot=float("nan")) == one()
    assert to_time("20240315") == to_time(date(2024, 3, 15)) == NOON.replace(hour=0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"created_at": "soon"}, "created_at is 'soon'; give a time"),
        ({"created_at": False}, "created_at is False; give a time"),
        ({"edited_at": "03/04/2024"}, "edited_at is '03/04/2024'; give a time"),
        ({"likes": "many"}, "likes is 'many'; give a whole number"),
        ({"text": ["a"]}, "text is ['a']; give it as text"),
        ({"hidden": {}}, "hidden is {}; give true or false"),
        ({"author": 9.06e17}, "author is 9.06e+17; give it as text"),
        ({"post_id": None}, "post_id is empty"),
    ],
)
def test_an_error_names_the_post_and_the_field(fields, message):
    with pytest.raises(InputError) as error:
        parse_events([Post("first"), WHOLE, WHOLE | fields])
    assert str(error.value).startswith(f"post 3: {message}")


@pytest.mark.parametrize("source", ["text", 7, None, [[1]], {}, {"text": "a"}, pl.DataFrame({"a": [1]})])
def test_what_is_no_post_is_refused(source):
    with pytest.raises(InputError, match=r"^post 1: "):
        parse_events(source)
    with pytest.raises(InputError, match=r"^follow 1: "):
        parse_events(follows=source)


@pytest.mark.parametrize("extra", [{}, UNRELATED])
def test_an_edit_may_be_partial(extra):
    records = [
        WHOLE | {"author": None, "text": None},
        {"post_id": "p", "text": ""},
        WHOLE | {"created_at": None, "author": DELETED_AUTHOR},
        {"post_id": "p", "deleted": True},
    ]
    events = parse_events(record | extra for record in records)
    assert events.partial == [(1, "author"), (1, "created_at"), (2, "created_at")]
    assert [post.text for post in events.posts] == [None, "", "Hello", None]
    assert events.posts[2].author == DELETED_AUTHOR
    assert parse_events({"post_id": "p", "author_name": "Ada"}).posts == [Post("p", author_name="Ada")]


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_frames_and_other_names(frame):
    events = parse_events(
        frame({"id": [1, 2], "timestamp": [NOON, None], "body": ["a", None]}),
        frame({"source": [1], "target": ["b"]}),
    )
    assert events.posts == [Post("1", created_at=NOON, text="a"), Post("2")]
    assert events.partial == [(0, "author"), (1, "author"), (1, "created_at")]
    assert events.follows == [Follow("1", "b")]
    assert not parse_events(frame()).posts


@pytest.mark.parametrize(
    ("fields", "public"),
    [
        ({}, None),
        ({"hidden": None, "deleted_at": "", "visibility": None, "public": float("nan")}, None),
        ({"post_type": "question"}, None),
        ({"hidden": False}, True),
        ({"visibility": "Public"}, True),
        ({"is_deleted": "no", "private": None}, True),
        ({"hidden": False, "deleted": True}, False),
        ({"public": True, "deleted_at": NOON}, False),
        ({"visibility": "unlisted"}, False),
        ({"visible": 0, "likes": "many", "created_at": "03/04/2024"}, False),
        ({"topic_id": 1, "post_type": 4}, False),
    ],
)
def test_privacy_columns(fields, public):
    assert one(**fields).public is public


def test_a_source_cannot_set_what_the_rules_do():
    assert one(erased=True, forgotten=True, owner="bo", versions="{}") == one()


def test_importing_the_parser_is_light():
    code = "import sys, chimein.events.parsing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "chimein.readers", "selectolax", "pandas"} & set(loaded.split())
