import csv
import io
import json
import subprocess
import sys
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from chimein import read
from chimein.community import Community
from chimein.errors import InputError
from chimein.events.schema import COPIES
from chimein.readers import BadRecordsWarning, follows_table, posts_table

HEADER = ["post_id", "parent_id", "author", "created_at", "text", "likes"]
ROWS = [
    ["007", "", "ada", "2024-03-04 10:00:00", "Hello, café; world", "3"],
    ["1234567890123456789", "007", "NA", "2024-03-15 11:30:00", 'She said "no"\nand left', "1200"],
    ["p3", "", "", "2024-04-01 09:00:00", "=1+1", ""],
]
EXPECTED = Community.of(
    pl.DataFrame(
        {
            "post_id": ["007", "1234567890123456789", "p3"],
            "parent_id": [None, "007", None],
            "author": ["ada", "NA", None],
            "created_at": [datetime.fromisoformat(row[3]).replace(tzinfo=UTC) for row in ROWS],
            "text": [row[4] for row in ROWS],
            "likes": [3, 1200, None],
        }
    )
).posts
DICTS = [dict(zip(HEADER, [cell or None for cell in row], strict=True)) for row in ROWS]


def table(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def many(count):
    return [[f"p{number}", "", "ada", "2024-03-04", "two\nlines", "1"] for number in range(count)]


SAVED = {
    "clean": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "mark and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
    "CR": table().replace("\n", "\r"),
    "spaces": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": "Forum export\n\nMade by:,someone\n" + table(),
    "empty rows": table([ROWS[0], [], [""] * 6, ["  "], *ROWS[1:], []]),
    "joined": table(ROWS[:1]) + table(ROWS[1:]),
    "header case": table(header=["Post ID", "parentId ", "AUTHOR", "Created At", "Text", "Likes"]),
    "synonyms": table(header=["id", "reply_to", "user", "timestamp", "body", "like_count"]),
    "database nulls": table([[cell or "NULL" for cell in row] for row in ROWS]),
    "zero for no parent": table([[row[0], row[1] or "0", *row[2:]] for row in ROWS]),
    "thousands": table().replace("1200", '"1,200"'),
    "unknown column": table([[*row, "x"] for row in ROWS], [*HEADER, "label"]),
    "JSON Lines": DICTS,
    "JSON array": json.dumps(DICTS, indent=1),
    "JSON under a key": json.dumps({"count": 3, "posts": DICTS}, indent=1),
    "JSON documents": "".join(json.dumps(row, indent=1) for row in DICTS),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_equals_the_clean_one(save, way):
    assert_frame_equal(read(save(SAVED[way])).posts, EXPECTED)


@pytest.mark.parametrize(
    "source",
    [DICTS, iter(DICTS), pl.DataFrame(DICTS), pl.LazyFrame(DICTS), pd.DataFrame(DICTS), EXPECTED.to_pandas()],
    ids=["dicts", "iterator", "polars", "lazy", "pandas", "typed pandas"],
)
def test_tables_in_memory(source):
    assert_frame_equal(read(source).posts, EXPECTED)


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import chimein, pandas as pd
frame = pd.DataFrame({"id": [1, 2], "parent_id": [None, 1], "user": ["a", None], "text": ["x", "y"],
    "created_at": pd.to_datetime(["2024-01-01 09:00"] * 2).tz_localize("Asia/Tokyo")}).set_index("id")
posts = chimein.read(frame).posts
print(posts.select("parent_id", "author").rows(), posts["created_at"][0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "[(None, 'a'), ('1', None)] 2024-01-01 00:00:00+00:00\n"


def workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes about this export"])
    sheet = book.create_sheet("Posts")
    for row in [["Forum"], [], HEADER, *rows]:
        sheet.append(row)
    sheet.cell(sheet.max_row, 5).data_type = "s"
    book.save(path)
    return path


def test_a_workbook_with_typed_cells(tmp_path):
    rows = [
        [*row[:3], datetime.fromisoformat(row[3]), row[4], int(row[5]) if row[5] else None] for row in ROWS
    ]
    assert_frame_equal(read(workbook(tmp_path / "posts.xlsx", rows)).posts, EXPECTED)


def test_rounded_ids_are_refused_by_name(save, tmp_path):
    for source in (
        save(table().replace("1234567890123456789", "9.06E+17")),
        workbook(tmp_path / "posts.xlsx", [[906_000_000_000_000_000, *ROWS[0][1:]]]),
        pd.DataFrame(DICTS).assign(post_id=[9.06e17, 1.0, 2.0]),
    ):
        with pytest.raises(InputError, match=r"(?i)post_id 9.06E\+17 was rounded"):
            read(source)


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (
            table().replace("author", "login"),
            "no column for author.*--column author=",
            {"columns": {"author": "login"}},
        ),
        (
            table([[*row, "x"] for row in ROWS], [*HEADER[:4], "body", "likes", "content"]),
            "'body' and 'content' could each be text.*--column text=body",
            {"columns": {"text": "body"}},
        ),
        (table().encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}),
        (table().encode("utf-16"), "not UTF-8.*--encoding utf-16", {"encoding": "utf-16"}),
        (json.dumps(DICTS).encode("utf-16"), "not UTF-8.*--encoding utf-16", {"encoding": "utf-16"}),
    ],
)
def test_an_unclear_table_names_the_option_that_settles_it(save, content, message, options):
    with pytest.raises(InputError, match=message):
        read(save(content))
    assert_frame_equal(read(save(content), **options).posts, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (table([]), "no posts"),
        (table().replace("2024-03-15", "soon"), "line 3: created_at 'soon 11:30:00' is not a time"),
        (table().replace("p3", ""), "line 5: post_id is empty"),
        (table()[:-55], "line 3: a quote is not closed"),
        (table().replace('"Hello, café; world"', "Hello, you"), "line 2: it has 7 cells"),
        (json.dumps(DICTS)[:-1], "cut off"),
        (json.dumps([DICTS[0] | {"author": {"id": 1}}]), "'author' holds lists or objects"),
    ],
)
def test_bad_input_gets_one_line(save, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(save(content))
    assert "\n" not in str(raised.value)
    assert "posts" in str(raised.value)


@pytest.mark.parametrize("flaw", ["p99,,ada,soon,text,1\n", "p99,,ada\n"])
def test_a_few_bad_rows_are_skipped_counted_and_located(save, flaw):
    path = save(table(many(20)) + flaw)
    with pytest.warns(BadRecordsWarning, match="1 bad record.*line 42"):
        community = read(path)
    assert len(community) == 20
    assert "line 42" in community.notes[0]
    with pytest.raises(InputError, match="line 42"):
        read(path, strict=True)


def test_tabs_without_quoting_keep_every_row(save):
    texts = ['"an opening', "the middle", 'a closing"', '"so" she said']
    rows = "".join(f"p{number}\tada\t2024-03-04\t{text}\n" for number, text in enumerate(texts))
    assert read(save("id\tuser\tdate\ttext\n" + rows)).posts["text"].to_list() == texts


def test_a_date_and_a_time_in_two_columns(save):
    posts = read(save("id,user,date,time,text\n1,ada,2024-03-04,10:30,hi\n")).posts
    assert posts["created_at"][0] == datetime(2024, 3, 4, 10, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("column", "shown", "withheld"),
    [
        ("visibility", "public", "direct"),
        ("visibility", "Public", "something new"),
        ("visibility", "public", "unlisted"),
        ("deleted_at", "", "2024-05-01"),
        ("is_private", "f", "t"),
        ("hidden", "FALSE", "TRUE"),
        ("is_public", "1", "0"),
        ("archetype", "regular", "private_message"),
    ],
)
def test_marked_rows_stay_out_even_with_an_older_copy(save, column, shown, withheld):
    marked = table([[*ROWS[0], shown], [*ROWS[1], withheld]], [*HEADER, column])
    community = read([save(marked, "new.csv"), save(table(), "old.csv")])
    assert community.posts["post_id"].to_list() == ["007", "p3"]


def test_data_explorer_gives_text_and_warns_of_its_row_limit(save):
    rows = [
        [number, 1, 7, "ada", "2024-01-31 12:00:00 UTC", "<p>Hi <b>all</b></p>", 1]
        for number in range(10_000)
    ]
    rows[0][-1] = 4
    community = read(
        save(table(rows, ["id", "topic_id", "user_id", "username", "created_at", "cooked", "post_type"]))
    )
    assert community.posts.select("author", "author_name", "text").unique().rows() == [("7", "ada", "Hi all")]
    assert len(community) == 9_999
    assert any("Data Explorer" in note for note in community.notes)


def test_the_plain_tables_keep_rows_as_they_are():
    posts = posts_table(DICTS[::-1] + DICTS)
    assert posts.schema == COPIES
    assert posts["post_id"].to_list() == [row["post_id"] for row in DICTS[::-1] + DICTS]
    assert posts["conversation_id"].null_count() == 6
    assert follows_table([{"source": 1, "target": 2}]).rows() == [("1", "2", None)]
    assert posts_table([]).is_empty()


def test_channels_bots_and_follows(save):
    rows = [row | {"channel": channel} for row, channel in zip(DICTS, ["Open", "open", "staff"], strict=True)]
    community = read(rows, save("Follower;Followee\nada;NA\n"), channels=["open"], bots=["NA"])
    assert community.posts["bot"].fill_null(False).to_list() == [False, True]
    assert community.follows.rows() == [("ada", "NA", None)]
    assert read(community) is community


CELLS = st.text(" ,;\t\"\n'=ab\\é", max_size=6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;|"))
def test_both_csv_parsers_agree(tmp_path_factory, cells, separator):
    rows = [
        [f"p{number}", "", author, "2024-03-04", text, "1"] for number, (author, text) in enumerate(cells)
    ]
    path = tmp_path_factory.getbasetemp() / "agree.csv"
    path.write_text(table(rows, delimiter=separator), encoding="utf-8")
    # Naming an encoding takes the file past Polars' parser.
    assert_frame_equal(read(path).posts, read(path, encoding="utf-8").posts)
