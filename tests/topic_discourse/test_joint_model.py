import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linear_sum_assignment
from typer.testing import CliRunner

import chimein
from chimein import ChimeinError, Community, TopicDiscourseModel, parallel
from chimein.cli import app
from chimein.simulate import simulate
from chimein.text import tokenise, wording_of
from chimein.topic_discourse import training

WORLD = simulate(posts=6000, seed=3)
FORUM = WORLD.community
EARLY = FORUM.subset(np.arange(len(FORUM)) < 4500)
PLANTED = {"topics": len(WORLD.topic_names), "modes": len(WORLD.mode_names)}
EVERY = FORUM.conversations.names


@pytest.fixture(scope="module")
def model():
    return TopicDiscourseModel(**PLANTED).fit(FORUM)


def agreement(found, planted):
    """The share of posts that are right under the best renaming of the labels."""
    table = np.zeros((found.max() + 1, planted.max() + 1))
    np.add.at(table, (found.to_numpy(), planted), 1)
    return table[linear_sum_assignment(-table)].sum() / len(found)


def assert_same(one, other):
    assert one.labels.equals(other.labels)
    np.testing.assert_array_equal(one.words.word_counts, other.words.word_counts)
    for user in "ada", "kai", "a stranger":
        np.testing.assert_array_equal(one.score(user, [*EVERY, "new"]), other.score(user, [*EVERY, "new"]))


def ranks(model, pairs):
    """The mean share of conversations that score below each pair's."""
    return np.mean([(model.score(u, EVERY) < model.score(u, [c])).mean() for u, c in pairs.rows()])


def test_planted_topics_and_modes_are_recovered(model):
    assert agreement(model.labels["topic"], WORLD.post_topics) > 0.95
    assert agreement(model.labels["mode"], WORLD.post_modes) > 0.95


def test_a_warm_up_on_a_sample_recovers_them_too(monkeypatch):
    monkeypatch.setattr(training, "WARM_UP_WORDS", 40_000)
    # From so small a sample, a few seeds merge two topics.
    fits = (TopicDiscourseModel(**PLANTED, seed=seed).fit(FORUM) for seed in range(9))
    assert np.median([agreement(fit.labels["topic"], WORLD.post_topics) for fit in fits]) > 0.95


def test_one_seed_gives_one_model_on_any_number_of_threads(model):
    for count in 1, 2, 3:
        with parallel.threads(count):
            assert_same(model, TopicDiscourseModel(**PLANTED).fit(FORUM))
    assert not TopicDiscourseModel(**PLANTED, seed=1).fit(FORUM).labels.equals(model.labels)


def test_ready_tokens_from_a_larger_lexicon_change_nothing(model):
    lexicon = tokenise(["zebra words that the forum lacks"]).lexicon
    tokens = tokenise(wording_of(FORUM.posts), lexicon)
    assert_same(model, TopicDiscourseModel(**PLANTED).fit(FORUM, tokens=tokens))


def test_a_loaded_model_scores_exactly_as_the_saved_one(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = chimein.load(tmp_path / "m")
    assert_same(model, loaded)
    assert loaded.recommend_all().equals(model.recommend_all())


def test_score_is_equation_4():
    model = TopicDiscourseModel(topics=4, modes=3, topic_weight=0.7, rounds=2).fit(EARLY)
    state = model.to_contents()["state"]
    u, c = state["members"]["factors"][EARLY.members.find("ada")], state["conversations"]["factors"]
    expected = 0.7 * c[:, :4] @ u[:4] + 0.3 * c[:, 4:7] @ u[4:7] + u[7] + c[:, 7] + state["offset"]
    np.testing.assert_allclose(model.score("ada", EARLY.conversations.names), expected, atol=1e-5)
    assert model.score("ada", ["unknown"])[0] == pytest.approx(expected.mean(), abs=1e-5)


@pytest.mark.parametrize("joined", [True, False])
def test_recommendations_are_the_best_scores_that_are_allowed(model, joined):
    everyone = model.recommend_all(5, joined)
    posts = FORUM.posts.unique("conversation_id", keep="last") if joined else FORUM.posts
    for user in "ada", "kai", "a stranger":
        barred = set(posts.filter(author=user)["conversation_id"])
        scores = dict(zip(EVERY, model.score(user, EVERY), strict=True))
        best = sorted(scores.keys() - barred, key=scores.get, reverse=True)[:5]
        assert [each.conversation_id for each in model.recommend(user, 5, joined)] == best
        assert everyone.filter(user=user)["conversation_id"].to_list() == (best if " " not in user else [])


def test_a_continued_fit_keeps_the_meaning_of_topics_and_modes():
    first = TopicDiscourseModel(**PLANTED).fit(EARLY)
    second = TopicDiscourseModel(**PLANTED, seed=9).fit(FORUM, start=first.words)
    for label in "topic", "mode":
        assert (second.labels[label][: len(EARLY)] == first.labels[label]).mean() > 0.85


def test_fold_in_learns_new_members_and_conversations():
    model = TopicDiscourseModel(**PLANTED).fit(EARLY)
    late = FORUM.posts[len(EARLY) :].drop_nulls("author")
    new = late.filter(~pl.col("conversation_id").is_in(EARLY.conversations.names))
    pairs, words = new.select("author", "conversation_id")[::10], model.words
    before = ranks(model, pairs)
    model.observe(FORUM)
    assert ranks(model, pairs) > max(0.8, before + 0.2)
    assert agreement(model.labels["topic"][len(EARLY) :], WORLD.post_topics[len(EARLY) :]) > 0.8
    assert model.words is words
    model.observe(FORUM)
    assert len(model.labels) == len(FORUM)


def test_an_observed_reply_finds_its_conversation_through_its_parent():
    model = TopicDiscourseModel(rounds=3).fit(EARLY)
    parent = EARLY.posts.drop_nulls("parent_id").row(-1, named=True)
    reply = {"post_id": "x", "parent_id": parent["post_id"], "author": "newcomer", "text": "me too"}
    model.observe(chimein.read([reply | {"created_at": "2030-01-01"}]))
    offered = {each.conversation_id for each in model.recommend("newcomer", 10**9, joined=False)}
    assert set(EARLY.conversations.names) - offered == {parent["conversation_id"]}


def test_mixtures_and_word_types(model):
    busiest = FORUM.posts["conversation_id"].mode().sort()[0]
    topics = model.labels.filter(FORUM.posts["conversation_id"] == busiest)["topic"]
    assert model.conversation_mixture(busiest).topics.argmax() == topics.mode()[0]
    modes = model.labels.filter(FORUM.posts["author"] == "ada")["mode"].to_numpy()
    np.testing.assert_allclose(model.member_mixture("ada").modes, np.bincount(modes) / len(modes), atol=0.1)
    np.testing.assert_array_equal(model.member_mixture("a stranger").topics, model.words.topic_share)
    types = dict(model.words.word_types("Does anyone know sourdough? Qwertz"))
    assert (types["sourdough"], types["anyone"], types["qwertz"]) == ("topic", "discourse", None)


@pytest.mark.parametrize(
    "settings",
    [
        {"text_weight": 0},
        {"topic_weight": 0},
        {"topic_weight": 1},
        {"solver": "lbfgs", "rounds": 3},
        {"restarts": 1},
        {"topics": 256, "modes": 1, "rounds": 2, "vocabulary": 100},
    ],
    ids=str,
)
def test_other_settings_learn_who_joins_what(settings):
    model = TopicDiscourseModel(**PLANTED | {"rounds": 5} | settings).fit(EARLY)
    assert ranks(model, EARLY.posts.drop_nulls("author").select("author", "conversation_id")[::50]) > 0.7


def test_a_small_community_is_fitted_as_with_scaled_settings():
    size = len(EARLY.members) * len(EARLY.conversations)
    scaled = TopicDiscourseModel(**PLANTED, rounds=2, small_below=4 * size)
    by_hand = TopicDiscourseModel(
        **PLANTED, rounds=2, small_below=0, confidence=100, ridge=25, text_weight=2.5
    )
    assert_same(scaled.fit(EARLY), by_hand.fit(EARLY))


def test_the_fit_stops_when_little_changes():
    fitted = TopicDiscourseModel(rounds=200, tolerance=0.05).fit(EARLY)
    assert 2 < fitted.to_contents()["state"]["rounds"] < 50


@pytest.mark.parametrize(
    "posts",
    [
        FORUM.posts[:0],
        FORUM.posts[:1],
        FORUM.posts[:200].with_columns(text=pl.lit(""), title=None),
        FORUM.posts[:200].with_columns(text=pl.lit("the ?"), title=None),
        FORUM.posts[:200].with_columns(author=pl.lit("ada")),
        FORUM.posts[:200].with_columns(author=None),
        FORUM.posts[:200].with_columns(conversation_id=pl.lit("c1")),
    ],
    ids=["empty", "one post", "no text", "no topic words", "one member", "no members", "one conversation"],
)
def test_odd_communities_give_finite_answers(posts, tmp_path):
    TopicDiscourseModel(**PLANTED, restarts=1, rounds=3).fit(Community.of(posts)).save(tmp_path / "m")
    model = chimein.load(tmp_path / "m")
    for _ in range(2):
        assert np.isfinite(model.score("ada", ["c1", "nowhere"])).all()
        assert np.isfinite(model.recommend_all()["score"].to_numpy()).all()
        for mixture in model.member_mixture("ada"), model.conversation_mixture("c1"):
            assert [shares.sum() for shares in mixture] == pytest.approx([1, 1])
        assert len(model.words.summary()) == model.topics + model.modes
        model.observe(Community.of(FORUM.posts[200:260]))


@pytest.mark.parametrize(
    "settings",
    [
        {"topics": 0},
        {"modes": 300},
        {"topics": 2.5},
        {"ridge": float("nan")},
        {"solver": "sgd"},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ChimeinError, match=f"^{next(iter(settings))} must be"):
        TopicDiscourseModel(**settings)


def test_misuse_gets_one_line(model):
    for call, message in [
        (lambda: TopicDiscourseModel().score("ada", []), "call fit"),
        (lambda: TopicDiscourseModel().fit("posts.csv"), "chimein.read"),
        (lambda: TopicDiscourseModel(topics=2).fit(FORUM, start=model.words), "2 topics"),
        (lambda: TopicDiscourseModel().fit(FORUM, tokens=tokenise(["one"])), "one text for each"),
        (lambda: model.score("ada", "c1"), "a list"),
        (lambda: model.observe([{"post_id": "p"}]), "author is missing"),
        (lambda: model.recommend("ada", -1), "k must be"),
    ]:
        with pytest.raises(ChimeinError, match=message):
            call()


def test_the_topics_command(model, tmp_path):
    model.save(path := str(tmp_path / "m"))
    assert "simulated" in CliRunner().invoke(app, ["topics", path]).stdout
    rows = json.loads(CliRunner().invoke(app, ["topics", path, "--json", "--words", "3"]).stdout)
    topics = [set(row["words"]) for row in rows if row["kind"] == "topic"]
    assert (len(topics), len(rows)) == (model.topics, model.topics + model.modes)
    assert (
        sum(any(words <= set(planted) for planted in WORLD.topic_words) for words in topics)
        >= len(topics) - 2
    )
