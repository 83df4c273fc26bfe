"""Several rows for one post: marks, partial edits, repeats and clashes."""

import polars as pl
import pytest

from chimein import read
from chimein.errors import InputError
from chimein.events.parsing import parse_events, to_id
from chimein.readers import BadRecordsWarning, posts_table


def post(id, **more):
    return {"post_id": id, "author": "ada", "created_at": 1.7e9, "text": "Hello"} | more


OTHERS = [post(f"other{number}") for number in range(20)]
MARK, PUBLIC = {"post_id": "p", "hidden": True}, post("p", hidden=False)


def shown(*sources, **options):
    return "p" in read([*sources], **options).posts["post_id"]


def test_within_a_source_the_order_of_rows_decides(save):
    assert shown(save([MARK, PUBLIC]))
    assert not shown(save([PUBLIC, MARK]))
    assert not shown(save([MARK, post("p")]))
    assert shown(save([MARK, PUBLIC], "a"), save([post("p")], "b"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("marked_at", "edited_at", "back"),
    [(None, None, False), (None, 2, False), (1, None, False), (1, 1, False), (2, 1, False), (1, 2, True)],
)
def test_across_files_a_mark_wins_unless_an_edit_outdates_it(save, order, marked_at, edited_at, back):
    files = save([MARK | {"edited_at": marked_at}], "a"), save([PUBLIC | {"edited_at": edited_at}], "b")
    assert shown(*files[::order]) == back


def test_a_reply_to_a_marked_post_stays_in_its_thread():
    community = read([post("a"), post("b", parent_id="a", private=True), post("c", parent_id="b")])
    assert community.posts.select("post_id", "conversation_id").rows() == [("a", "a"), ("c", "a")]
    assert community.records.filter("erased").select("post_id", "author", "text").rows() == [
        ("b", None, None)
    ]


def test_marks_alone_can_be_read_but_no_rows_cannot(save):
    for source in ([MARK], save([MARK], "a"), save("id,deleted\np,yes\n", "b")):
        community = read(source)
        assert len(community) == 0
        assert community.records.select("post_id", "public").rows() == [("p", False)]
        assert posts_table(source)["public"].to_list() == [False]
    with pytest.raises(InputError, match="no posts to read: there are no rows"):
        read([])
    with pytest.raises(InputError, match="no column for author, created_at, text"):
        read(save("id,deleted\np,yes\nq,no\n"))


def test_other_channels_are_not_marks_and_edits_follow_their_post():
    rows = [
        post("p", channel="open"),
        {"post_id": "p", "text": "Edited"},
        post("q", channel="staff"),
        post("r", channel="staff", hidden=True),
        post("s", channel="open"),
        post("s", channel="staff", hidden=True),
        {"post_id": "t", "hidden": True},
    ]
    records = read(rows, channels=["open"]).records
    assert records.select("post_id", "text", "public").rows() == [
        ("p", "Edited", None),
        ("s", None, False),
        ("t", None, False),
    ]


def test_a_partial_edit_keeps_earlier_values(save):
    whole = post("p", conversation_id="c", title="Tea", channel="open")
    edit = {"post_id": "p", "author": None, "text": None, "likes": 3}
    expected = read([whole | {"likes": 3}]).posts
    assert read([whole, edit]).posts.equals(expected)
    assert read([save("id,likes,edited_at\np,3,5\n", "a"), save([whole], "b")]).posts.equals(
        expected.with_columns(edited_at=pl.from_epoch(pl.lit(5)).cast(expected.schema["edited_at"]))
    )


def test_an_undated_row_with_no_dated_copy(save):
    with pytest.warns(BadRecordsWarning, match="line 21: created_at is empty"):
        assert len(read(save([*OTHERS, post("p", created_at=None)])).records) == 20
    community = read([*OTHERS, post("p", created_at=None, edited_at=1.8e9)])
    assert (len(community), len(community.records)) == (20, 21)
    assert "1 edit whose post is not here" in community.notes[0]


def test_the_same_id_from_another_author_is_a_bad_record(save):
    clash = [*OTHERS, post("other3", author="bo")]
    with pytest.warns(
        BadRecordsWarning, match=r"1 bad record in \S+posts: line 21: post_id 'other3' is used"
    ):
        community = read(save(clash))
    assert (len(community), len(community.notes), list(community.members.names)) == (20, 1, ["ada"])
    for source, options in ((clash, {}), (save(clash), {"strict": True})):
        with pytest.raises(InputError, match=r"(row|line) 21: post_id 'other3'"):
            read(source, **options)
    with pytest.raises(InputError, match=r"b, line 1: .*read one site at a time.*20 bad in 20"):
        read([save(OTHERS, "a"), save([each | {"author": "bo"} for each in OTHERS], "b")])


def test_notes_count_each_row_once(save):
    first = [post("a"), post("a"), post("b"), post("p"), post("q", private=True), post("r", deleted=True)]
    notes = read([save(first, "a"), save([post("p", private=True, hidden=False)], "b")]).notes
    assert [note.partition(" (")[0] for note in notes] == [
        "Left out 3 records: private",
        "Left out 1 record: deleted",
        "Kept the newest version of repeated posts: 3 rows became 2",
    ]


@pytest.mark.parametrize("given", [" a", "a\x1f", "\u3000a\x85", "a\0b", "a\ud83d"])
def test_ids_are_the_same_by_every_route(save, tmp_path, given):
    row = post(given, author=given)
    sources = [[row], save([row])]
    if given.isascii():
        sources += [pl.DataFrame([row]), save(pl.DataFrame([row]).write_csv(), "posts.csv")]
    assert parse_events(row).posts[0].post_id == to_id(given)
    for source in sources:
        read(source).save(tmp_path / "saved.parquet")
        assert read(tmp_path / "saved.parquet").posts["post_id", "author"].row(0) == (to_id(given),) * 2
    with pytest.raises(InputError, match="post_id is empty"):
        read(save([post("\x1f")]))
