"""What released versions wrote must open, whole. Add to `stored/` when a format changes; never rewrite it."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import chimein
from chimein.service.replica import Replica
from chimein.service.store import Store

STORED = Path(__file__).with_name("stored")
ANSWERS = json.loads((STORED / "1-answers.json").read_text())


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


def test_a_store_of_revision_1(tmp_path):
    with closing(Store(str(shutil.copy(STORED / "1-store.db", tmp_path)))) as store:
        store.migrate()
        replica = Replica.load(store)
        replica.catch_up(store, store.positions().head)
    recommender = replica.recommender
    assert len(recommender) == ANSWERS["posts"] + 1
    assert recommender.thread("late")[0].text == "Which telescope?"
    assert recommender.profile("zoe").friends == ("Ada",)
    assert not {"c3", "c4", "c5"} & set(recommender.latest(1000))
