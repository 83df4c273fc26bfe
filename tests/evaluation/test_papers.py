"""The papers' experiments: their splits leak nothing, and their baselines learn what was planted."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from chimein import PersonalLanguageModel, TopicDiscourseModel, evaluation
from chimein.evaluation import cold_start, huang_tables, zeng_tables
from chimein.evaluation.splitting import DEVELOPMENT, TEST, TRAINING, Split
from chimein.simulate import simulate

MARK = " zzheldout" * 5


def marked(community, held_out):
    """Held-out posts all gain a common word, and answer the first post instead."""
    posts = community.posts.with_columns(
        text=pl.when(held_out).then(pl.col("text") + MARK).otherwise("text"),
        parent_id=pl.when(held_out).then(pl.first("post_id")).otherwise("parent_id"),
    )
    return replace(community, posts=posts)


class Oracle:
    def __init__(self, community):
        self.pairs, self.fits = set(community.posts.select("author", "conversation_id").rows()), []

    def fit(self, community):
        self.fits.append(community)

    def score(self, user, conversations):
        return [(user, conversation) in self.pairs for conversation in conversations]


@pytest.fixture(scope="module")
def zeng(community):
    oracle = Oracle(community)
    return oracle, evaluation.zeng(community, scorers={"Oracle": oracle})


@pytest.fixture
def main_table_only(monkeypatch):
    monkeypatch.setattr(zeng_tables, "_SHORTER_HISTORIES", ())
    monkeypatch.setattr(zeng_tables, "_VARIANTS", {})


def test_each_conversation_is_cut_in_order(community):
    parts = (
        community.posts.with_columns(part=Split(community).part_of).group_by("conversation_id").agg("part")
    )
    by_size = {len(row): row for row in parts["part"].to_list()}
    assert by_size[1] == [TRAINING]
    assert by_size[2] == [TRAINING, TEST]
    assert by_size[8] == [TRAINING] * 6 + [DEVELOPMENT, TEST]


def test_a_scorer_of_ones_own_is_fitted_on_training_posts_alone(zeng, community):
    oracle, results = zeng
    for fit, history in zip(oracle.fits, (0.25, 0.5, 0.75), strict=True):
        assert fit.posts.equals(community.posts.filter(Split(community, history).part_of == TRAINING))
    assert set(results.table.filter(system="Oracle")["value"]) == {1}


def test_every_learner_beats_chance(zeng):
    maps = dict(zeng[1].table.filter(slice="all replies", metric="map").select("system", "value").rows())
    assert min(maps[name] for name in (*zeng_tables.LEARNERS, "Posted before")) > 2 * maps["Random"]
    assert zeng[1]["coherence"]["c_v"].min() > 0.4


def test_held_out_posts_change_no_score_of_zeng(zeng, community, main_table_only):
    changed = evaluation.zeng(marked(community, pl.Series(Split(community, 0.75).part_of != TRAINING)))
    assert changed.details.equals(
        zeng[1].details.filter(pl.col("system").is_in(set(changed.details["system"])))
    )


@pytest.mark.parametrize("negatives", [20, None])
def test_pools(community, negatives):
    split = Split(community)
    for pool in split.pools(TEST, split.members_in(TEST), negatives, seed=0):
        own = community.author_of == pool.member
        right, earlier = (
            set(community.conversation_of[own & part])
            for part in (split.part_of == TEST, split.part_of < TEST)
        )
        assert set(pool.conversations[pool.right]) == right
        assert set(pool.conversations[~pool.new]) == (earlier & right if negatives else earlier)
        assert len(set(pool.conversations)) == (
            len(right) + 20 if negatives else len(community.conversations)
        )


def test_the_search_chooses_on_the_development_part(community, monkeypatch, main_table_only):
    learners = {name: (make, {}) for name, (make, _) in zeng_tables.LEARNERS.items()}
    learners["Joint model"] = TopicDiscourseModel, {"ridge": (1e6, 50)}
    monkeypatch.setattr(zeng_tables, "LEARNERS", learners)
    tried = evaluation.zeng(community, search=True)["search"].filter(system="Joint model")
    assert tried.filter("chosen")["settings"].to_list() == ["ridge=50"]
    split, model = Split(community), TopicDiscourseModel(ridge=50)
    members = np.random.default_rng(0).permutation(split.members_in(DEVELOPMENT))
    scores = split.judge({"model": model.fit(split.training)}, DEVELOPMENT, members, 100, seed=0)
    assert tried["map"].max() == pytest.approx(scores.filter(slice="all replies")["map"].mean())


def test_modes_agree_with_planted_labels_in_a_column(simulation):
    frame = simulation.community.posts.with_columns(act=simulation.post_modes)
    nmi = dict(evaluation.modes(frame, "act").table.select("system", "nmi").rows())
    assert nmi["modes"] > 0.4 > 0.1 > max(nmi["topics"], nmi["shuffled modes"])


@pytest.mark.parametrize("follows", [True, False])
def test_huang_holds_test_posts_back_from_every_model(monkeypatch, follows):
    community = simulate(1200, members=30, seed=2).community
    community = community if follows else replace(community, follows=community.follows.clear())
    monkeypatch.setattr(cold_start, "CANDIDATES", 3)
    monkeypatch.setattr(huang_tables, "_CONSTANTS", {"dirichlet": (300.0,)})
    shown, draws = {}, []
    fit, observe, draw = (
        PersonalLanguageModel.fit,
        PersonalLanguageModel.observe,
        cold_start.ColdStartSplit.of,
    )

    def fitting(model, corpus):
        shown[model] = draws[-1], set(corpus.posts["post_id"])
        return fit(model, corpus)

    def observing(model, posts):
        shown[model][1].update(post["post_id"] for post in posts)
        observe(model, posts)

    monkeypatch.setattr(
        cold_start.ColdStartSplit, "of", lambda *given: draws.append(draw(*given)) or draws[-1]
    )
    monkeypatch.setattr(PersonalLanguageModel, "fit", fitting)
    monkeypatch.setattr(PersonalLanguageModel, "observe", observing)
    results = evaluation.huang(community, splits=2, shares=[0.01, 0.1])

    saw_validation = []
    for split, ids in shown.values():
        own = split.posts.filter("candidate", pl.col("post_id").is_in(ids))
        assert own["place"].min() >= cold_start.TEST_POSTS
        assert set(own["post_id"]) - set(split.validation()["post_id"]) == set(split.training(0.1)["post_id"])
        saw_validation.append(len(ids & set(split.validation()["post_id"])))
    assert saw_validation == [0, 30, 0, 30]  # Only the control does.
    perplexity = dict(results.table.filter(share=0.01, metric="perplexity").select("system", "value").rows())
    assert max(perplexity["FGM"], perplexity["Base + validation"]) < perplexity["Base"]
    assert results["graphs"]["most"][0] <= 250
