"""The columns `links` and `accepted`: how they are read, kept, indexed and forgotten."""

import csv
import json
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import chimein
from chimein import Recommender, modelfile
from chimein.errors import ModelFileError
from chimein.events.forgetting import alias
from chimein.events.parsing import parse_events
from chimein.events.schema import MOST_LINKS
from chimein.service.events import Event, action
from chimein.service.replica import Replica, pack
from chimein.service.store import Store
from chimein.storage.arrays import Column
from tests.events.reference import links_in_index
from tests.events.test_rules import FIRST, at, every_byte, fitted, held, post, reloaded, route  # noqa: F401

PLAIN = {"post_id": "p", "author": "ada", "created_at": "2024-01-01", "text": "Hello"}
SPELLINGS = [
    *('["7", "c8"]', '[7,"c8"]', "['7', 'c8']", "['7' 'c8']", "[7, c8]", "{7,c8}", '{7,"c8"}', "(7, 'c8')"),
    *("7,c8", "7, c8,", "7; c8", "7 c8", " 7\nc8 ", "7|c8", "7 c8 7"),
]


def from_csv(tmp_path, *rows):
    with (path := tmp_path / "posts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return chimein.read(path)


def from_json(tmp_path, *rows):
    (path := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return chimein.read(path)


def links_by_every_parser(value):
    record, other = PLAIN | {"links": value}, PLAIN | {"post_id": "q", "links": ["x", "y"]}
    return [
        parse_events(record).posts[0].links,
        parse_events(record | {"mood": "fine"}).posts[0].links,
        parse_events(pd.DataFrame([record, other])).posts[0].links,
        chimein.read([record]).posts["links"].to_list()[0],
        chimein.read([record, other]).posts["links"].to_list()[0],
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((text, ["7", "c8"]) for text in SPELLINGS),
        *((kind(["7", "c8"]), ["7", "c8"]) for kind in (list, tuple, set, np.array, pl.Series, pd.Series)),
        *((one, ["7"]) for one in (7, 7.0, "7", np.int64(7), np.array(7), np.array([7.0, np.nan]))),
        ([7, " c8\t", None, "", "7", pd.NA], ["7", "c8"]),
        (["a b", "c,d", "007", "NA", "e\0\ud83d"], ["a b", "c,d", "007", "NA", "e\ufffd\ufffd"]),
        ("a b; c d", ["a b", "c d"]),
        *((empty, []) for empty in ([], "[]", "{}", "[ ]", np.array([]))),
        *((nothing, None) for nothing in (None, "", " ", "null", np.nan, pd.NA)),
        *((other, None) for other in (True, {"self": "x"}, [{"url": "x"}], [["a"]], [1e17], at(1))),
        *((other, None) for other in ('{"self": "x"}', "[{'url': 'x'}]", "{'self': 'x'}", "[" * 9999 + "]")),
        (list(range(500)), list(map(str, range(MOST_LINKS)))),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_links_in_any_spelling(value, expected):
    assert links_by_every_parser(value) == [expected] * 5


def test_links_in_cells_of_files(tmp_path):
    rows = [PLAIN | {"post_id": f"p{n}", "links": text} for n, text in enumerate([*SPELLINGS, "[]", ""])]
    for read in from_csv, from_json:
        assert read(tmp_path, *rows).posts["links"].to_list() == [["7", "c8"]] * len(SPELLINGS) + [[], None]
    as_pandas_writes_numbers = [PLAIN | {"links": "7.0"}, PLAIN | {"post_id": "q", "links": ""}]
    assert from_csv(tmp_path, *as_pandas_writes_numbers).posts["links"].to_list() == [["7"], None]


@pytest.mark.parametrize("kind", [pl.List(pl.UInt8), pl.List(pl.Categorical), pl.Array(pl.Float32, 2)])
def test_links_in_typed_columns(kind, tmp_path):
    links = pl.Series("links", [["7", "8"], None]).cast(pl.List(kind.inner)).cast(kind)
    table = pl.DataFrame([PLAIN, PLAIN | {"post_id": "q"}]).with_columns(links)
    table.write_parquet(path := tmp_path / "posts.parquet")
    assert chimein.read(path).posts["links"].to_list() == [["7", "8"], None]
    assert [one.links for one in parse_events(table).posts] == [["7", "8"], None]


def test_only_a_plain_yes_is_accepted(tmp_path):
    cells = {"TRUE": True, "yes": True, 1: True, "f": False, 0: False, "": None, "2024-01-01": None, 3: None}
    rows = [PLAIN | {"post_id": f"p{n}", "accepted": cell} for n, cell in enumerate(cells)]
    for community in from_csv(tmp_path, *rows), from_json(tmp_path, *rows), chimein.read(rows):
        assert community.posts["accepted"].to_list() == list(cells.values())
        assert "accepted such as '2024-01-01' could not be read" in community.notes[0]
    assert [one.accepted for one in parse_events(rows).posts] == list(cells.values())


@pytest.mark.parametrize("name", ["links", "accepted"])
@pytest.mark.parametrize(
    "value",
    ["https://example.org/a?b=1", 12, 2.5, date(2024, 1, 1), at(1), {"self": "x"}, [{"url": "x"}], b"\xff"],
    ids=repr,
)
def test_a_column_that_means_something_else_is_noted_and_never_refused(name, value, tmp_path):
    table = pl.DataFrame([PLAIN | {name: value}])
    table.write_parquet(path := tmp_path / "posts.parquet")
    for source in path, table, [PLAIN | {name: value}]:
        community = chimein.read(source, strict=True)
        assert community.posts.select("text", "accepted").rows() == [("Hello", None)]
        assert name in community.notes[0]
    assert [one.text for one in parse_events(table).posts] == ["Hello"]
    assert chimein.read(path, columns={name: ""}).notes == ()


def test_the_new_names_do_not_change_which_files_and_rows_are_posts(tmp_path):
    both = PLAIN | {"_links": {"self": "x"}, "links": ["p"], "Accepted": 1, "ACCEPTED": 0}
    assert from_json(tmp_path, both).posts.select("links", "accepted").rows() == [(["p"], None)]
    assert len(from_json(tmp_path, {"id": 1, "links": {"next": "x"}, "data": [PLAIN]})) == 1
    total = dict.fromkeys(PLAIN, "") | {"links": "p"}
    assert from_csv(tmp_path, PLAIN | {"links": "p"}, total).notes == ()
    (tmp_path / "invitations.csv").write_text("id,accepted\n1,true\n")
    assert len(chimein.read(tmp_path)) == 1


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "json", "jsonl"])
def test_what_is_saved_reads_back(extension, tmp_path):
    values = [(["a b"], True), (["=c", 'd;"e"', "f,\tg\\", "é"], False), ([], None), (None, None)]
    rows = [post(f"p{n}", links=links, accepted=accepted) for n, (links, accepted) in enumerate(values)]
    chimein.read(rows).save(path := tmp_path / f"posts.{extension}")
    again = chimein.read(chimein.read(path), bots=["nobody"])
    assert again.posts.schema["links"] == pl.List(pl.String)
    assert again.posts.select("links", "accepted").rows() == values


LINKING = post("a", conversation_id="c", links=["first", "c", "later"], accepted=True)
INDEXED = {"first": ["a"], "later": ["a"]}, {"c": ["a"]}


def indexed(recommender):
    return links_in_index(recommender.editor.snapshot.index)


@pytest.mark.parametrize(
    ("edit", "kept", "expected"),
    [
        ({"links": None, "accepted": None}, (LINKING["links"], True), INDEXED),
        ({"links": []}, ([], True), ({}, {"c": ["a"]})),
        ({"links": "d", "accepted": False}, (["d"], False), ({"d": ["a"]}, {})),
        (
            {"conversation_id": "later"},
            (LINKING["links"], True),
            ({"first": ["a"], "c": ["a"]}, {"later": ["a"]}),
        ),
    ],
)
def test_an_edit(route, edit, kept, expected, tmp_path):  # noqa: F811
    recommender = route([LINKING, post("a") | edit])
    for model in recommender, reloaded(recommender, tmp_path):
        assert held(model, "links", "accepted") == [("a", *kept)]
        assert indexed(model) == expected


def test_only_posts_that_are_shown_are_indexed(tmp_path):
    recommender = reloaded(fitted(LINKING), tmp_path)
    before = recommender.editor.snapshot.index
    for remove, undo, name in ("delete", "undelete", "a"), ("hide", "unhide", "c"):
        getattr(recommender, remove)(name)
        assert indexed(recommender) == indexed(reloaded(recommender, tmp_path)) == ({}, {})
        getattr(recommender, undo)(name)
        assert indexed(recommender) == INDEXED
    recommender.delete("a")
    recommender.refit()
    assert "later" not in every_byte(recommender, tmp_path)
    assert links_in_index(before) == INDEXED


def test_a_conversation_that_is_only_linked_to_is_not_there():
    recommender = fitted(LINKING)
    assert recommender.latest() == ["c", "first"]
    with pytest.raises(chimein.ChimeinError, match="no conversation"):
        recommender.thread("later")


def test_a_file_of_format_2_takes_links(tmp_path, request):
    recommender = chimein.load(request.path.parents[1] / "stored" / "2-recommender.chimein")
    assert indexed(recommender) == indexed(reloaded(recommender, tmp_path)) == ({}, {})
    recommender.observe(LINKING)
    assert indexed(recommender) == indexed(reloaded(recommender, tmp_path)) == INDEXED
    assert modelfile.read(tmp_path / "forum.chimein").version == 3


@pytest.mark.parametrize(
    ("part", "name"), [("links", "items"), ("links", "offsets"), ("by_link", "rows"), ("by_solution", "rows")]
)
def test_a_number_out_of_range_is_refused(part, name, tmp_path):
    contents = fitted(LINKING).to_contents()
    arrays = contents["state"]["index"][part]
    wrong = Column(arrays[name].array + 3) if part == "links" else arrays[name] + 3
    contents["state"]["index"][part] = arrays | {name: wrong}
    modelfile.write(path := tmp_path / "damaged.chimein", "Recommender", contents)
    with pytest.raises(ModelFileError, match="damaged"):
        chimein.load(path)


THEIRS = [
    post("t1", "carol", 2, conversation_id="carol-1", links=["onlytheirs"]),
    post("t2", "cy", 3, conversation_id="carol-1", parent_id="t1"),
]
POINTING = post("y", "bo", 4, conversation_id="z", links=["first", "carol-1"])
STORIES = {
    "after": [THEIRS, [POINTING], "forget"],
    "before": ["forget", THEIRS, [POINTING]],
    "between": [THEIRS, "forget", [POINTING]],
    "their thread comes last": [[POINTING], "forget", THEIRS],
    "the link comes first": ["forget", [POINTING], THEIRS],
    "the link is hidden": ["forget", "hide", [POINTING], THEIRS, "unhide"],
    "under both ids": [THEIRS, [POINTING | {"links": ["first", "carol-1", alias("carol-1")]}], "forget"],
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("stored", [False, True])
def test_a_link_follows_a_forgotten_members_conversation_to_its_alias(story, stored, tmp_path):
    recommender = fitted()
    with closing(Store(str(tmp_path / "chimein.db"))) as store:
        store.migrate()
        store.start_with(pack(recommender), "origin")
        replica = Replica.current(store)
        for step in STORIES[story]:
            if isinstance(step, str):
                getattr(recommender, step)(name := "carol" if step == "forget" else "z")
                replica.commit(store, [[action(step, [name])]])
            else:
                recommender.observe(step)
                replica.commit(store, [[Event("post", one) for one in step]])
        recommender = Replica.current(store).recommender if stored else recommender
    export = chimein.read([FIRST, *THEIRS, POINTING])
    for again in len, Recommender.refit, lambda model: model.fit(export):
        again(recommender)
        assert held(recommender, "conversation_id", "links") == [
            ("t2", alias("carol-1"), None),
            ("y", "z", ["first", alias("carol-1")]),
        ]
        assert indexed(recommender) == ({"first": ["y"], alias("carol-1"): ["y"]}, {})
        saved = every_byte(recommender, tmp_path)
        assert "carol" not in saved and "onlytheirs" not in saved


def test_forget_finds_a_name_in_a_link_to_nothing_and_leaves_others_conversations():
    address = "https://m.example/users/carol/statuses/1"
    recommender = fitted(
        post("b", "cy", conversation_id="thanks-carol"),
        post("y", "bo", 2, links=["thanks-carol", "carol-9", "carolina"]),
    )
    recommender.forget("carol@m.example")
    recommender.observe(post("z", "bo", 3, links=address))
    assert held(recommender, "conversation_id", "links") == [
        ("b", "thanks-carol", None),
        ("y", "y", ["thanks-carol", alias("carol-9"), "carolina"]),
        ("z", "z", [alias(address)]),
    ]
