"""What released versions wrote must open, whole. Add to `stored/` when a format changes; never rewrite it."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import chimein
from chimein import modelfile
from chimein.service.replica import Replica
from chimein.service.store import Store

STORED = Path(__file__).with_name("stored")
ANSWERS, SECOND_ANSWERS, THIRD_ANSWERS = (
    json.loads((STORED / f"{n}-answers.json").read_text()) for n in (1, 2, 3)
)


def test_a_recommender_of_format_1():
    recommender = chimein.load(STORED / "1-recommender.chimein")
    assert (len(recommender), len(recommender.community().follows)) == (ANSWERS["posts"], ANSWERS["follows"])
    found = {one.conversation_id: one.score for one in recommender.recommend("ada", 3)}
    assert found == pytest.approx(ANSWERS["recommended"], abs=0.01)
    post = {"post_id": "new", "author": "bo", "created_at": 0, "text": ""}
    accepted = [recommender.accepts(post | change) for change in ({}, {"author": "cy"}, {"post_id": "p20"})]
    assert accepted == [True, False, False]
    assert not {"c3", "c4"} & set(recommender.latest(1000))


def test_the_papers_models_of_format_1():
    joint, personal = (chimein.load(STORED / f"1-{kind}.chimein") for kind in ("joint", "personal"))
    assert joint.score("ada", ["c1", "c2"]).tolist() == pytest.approx(ANSWERS["scores"], abs=1e-4)
    perplexity = personal.perplexity("ada", ["Which telescope shows the nebula?"])
    assert perplexity == pytest.approx(ANSWERS["perplexity"], rel=1e-3)


def opened(name, folder):
    with closing(Store(str(shutil.copy(STORED / name, folder)))) as store:
        store.migrate()
        return Replica.current(store).recommender


def test_a_store_of_revision_1(tmp_path):
    recommender = opened("1-store.db", tmp_path)
    assert len(recommender) == ANSWERS["posts"] + 1
    assert recommender.thread("late")[0].text == "Which telescope?"
    assert recommender.profile("zoe").friends == ("Ada",)
    assert not {"c3", "c4", "c5"} & set(recommender.latest(1000))


@pytest.mark.parametrize("name", ["recommender", "store"])
def test_a_recommender_of_format_2_and_a_store_of_revision_2(name, tmp_path):
    answers = SECOND_ANSWERS[name]
    recommender = (
        opened("2-store.db", tmp_path) if name == "store" else chimein.load(STORED / "2-recommender.chimein")
    )
    assert (len(recommender), len(recommender.community().follows)) == (answers["posts"], answers["follows"])
    found = {one.conversation_id: one.score for one in recommender.recommend("ada", 3)}
    assert found == pytest.approx(answers["recommended"], abs=0.01)
    assert list(map(list, recommender.removals())) == answers["removals"]
    assert [post.text for post in recommender.thread("c1")] == answers["texts"]
    assert not recommender.accepts({"post_id": "new", "author": "cy", "created_at": 0, "text": ""})


def test_a_recommender_of_format_3():
    recommender, answers = chimein.load(STORED / "3-recommender.chimein"), THIRD_ANSWERS
    posts = recommender.community().posts
    assert (len(posts), list(map(list, recommender.removals()))) == (answers["posts"], answers["removals"])
    assert list(map(list, posts.drop_nulls("links")["post_id", "links"].rows())) == answers["links"]
    assert posts.filter("accepted")["post_id"].to_list() == answers["accepted"]
    found = {one.conversation_id: one.score for one in recommender.recommend("ada", 3)}
    assert found == pytest.approx(answers["recommended"], abs=0.01)
    digest = recommender.digest(3, users=["ada"], fill=True)
    assert dict(digest["conversation_id", "score"].rows()) == pytest.approx(answers["digest"], abs=0.01)


@pytest.mark.parametrize(("version", "answers"), [(2, SECOND_ANSWERS), (3, THIRD_ANSWERS)], ids=["2", "3"])
def test_the_papers_models_of_later_formats(version, answers):
    joint, personal = (chimein.load(STORED / f"{version}-{kind}.chimein") for kind in ("joint", "personal"))
    assert joint.score("ada", ["c1", "c2"]).tolist() == pytest.approx(answers["scores"], abs=1e-4)
    perplexity = personal.perplexity("ada", ["Which telescope shows the nebula?"])
    assert perplexity == pytest.approx(answers["perplexity"], rel=1e-3)


def test_ids_that_format_1_kept_with_spaces_can_be_named():
    contents = modelfile.read(STORED / "1-recommender.chimein").contents
    history = contents["state"]["history"]
    history["posts"] = history["posts"].with_columns(pl.col("author", "post_id", "parent_id") + " ")
    recommender = chimein.Recommender.from_contents(contents)
    assert (
        recommender.profile("ada").posts
        == chimein.load(STORED / "1-recommender.chimein").profile("ada").posts
        > 0
    )
