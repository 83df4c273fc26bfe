"""What the replays fit: the ablations' groups, the encoder, and the history of a validation run."""

import polars as pl
import pytest

from chimein import Recommender, evaluation
from chimein.recommender import GROUPS

REPLAYS = "replay", "digest", "audience", "related", "ablation", "taste_ablation"


@pytest.fixture
def fits(monkeypatch):
    """Each recommender that was fitted, with its posts. None of them learns or answers anything."""
    fitted, nothing = [], pl.DataFrame(schema=["user", "rank", "conversation_id"])
    monkeypatch.setattr(Recommender, "fit", lambda self, community: fitted.append((self, community.posts)))
    for name in "observe", "refit", "recommend", "audience", "similar":
        monkeypatch.setattr(Recommender, name, lambda *_, **__: [])
    monkeypatch.setattr(Recommender, "digest", lambda *_, **__: nothing)
    monkeypatch.setattr(Recommender, "notes", ())
    return fitted


def left_out(results, fits):
    names = results.table["system"].unique(maintain_order=True)
    assert set(results.table["against"]) == {"chimein"}
    return {name: set(recommender.without) for name, (recommender, _) in zip(names, fits, strict=True)}


def test_the_ablation_leaves_out_each_group(community, fits):
    assert left_out(evaluation.ablation(community, questions=20), fits) == {
        "chimein": set(),
        **{f"without {group}": {group} for group in GROUPS},
        "without the joint model": {"topics", "factors"},
        "without both models": {"topics", "factors", "personal"},
        "without all text": {"topics", "factors", "personal", "words", "vectors"},
    }


def test_the_ablation_of_taste_fits_once_for_each_row(community, fits):
    assert left_out(evaluation.taste_ablation(community), fits) == {
        "chimein": set(),
        **{f"without {one}": {one} for one in ("vectors", "words", "topics", "factors", "personal", "ties")},
        "without the joint model": {"topics", "factors"},
        "without all text": {"topics", "factors", "personal", "words", "vectors"},
    }


def test_planted_taste_is_lost_without_text(community):
    posts = community.posts.drop("channel")  # A channel gives its topic away, as do the follows.
    table = evaluation.taste_ablation(posts).table.filter(system="without all text", metric="ndcg@10")
    assert table["slice"].to_list() == ["taste", "taste, newcomers", "taste, others", "ahead"]
    assert table["difference_high"][0] < 0


@pytest.mark.parametrize("experiment", REPLAYS)
def test_validation_is_the_same_protocol_without_the_newest_fifth(linked, fits, experiment):
    run = getattr(evaluation, experiment)
    results = run(linked, validation=True, encoder="some/encoder", seed=3)
    assert {(one.encoder, one.seed, len(posts)) for one, posts in fits} == {
        ("some/encoder", 3, 480 if experiment == "related" else 960)
    }
    older = run(linked.subset(pl.int_range(pl.len()) < 1200), seed=3)
    assert results.details.equals(older.details)
    assert results.tidy().equals(older.tidy().with_columns(validation=True))
    assert "validation slice" in repr(results) and "validation" not in repr(older).lower()
