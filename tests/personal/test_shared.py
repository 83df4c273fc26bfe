import json
import sys

import numpy as np
import polars as pl
import pytest
from pytest import approx

import chimein
from chimein import PersonalLanguageModel, parallel
from chimein.cli import main
from chimein.errors import InputError
from chimein.personal.document_terms import Matrix
from chimein.personal.fitting import TrainingExample, TrainingSet
from chimein.simulate import simulate


def test_like_minded_friends_get_the_weight(model):
    profile = model.profile("newcomer", k=12)
    alike = sum(share for friend, share in profile.friends.items() if friend.startswith("sail"))
    assert alike > 0.7 * sum(profile.friends.values())  # They are a quarter of the friends.
    assert {"rudder", "harbour", "spinnaker"} < set(profile.words)  # Words that the newcomer never wrote.


def test_a_follow_list_is_enough_and_a_stranger_gets_the_communitys_model(model, clans):
    guesses = model.attribute(["dough and crust", "tide and anchor"], ["newcomer", "lurker", "stranger"])
    assert [guess.author for guess in guesses] == ["lurker", "newcomer"]
    assert sum(guesses[0].probabilities.values()) == approx(1)
    words = " ".join(clans.posts["text"]).split()
    assert model.perplexity("stranger", ["keel"]) == approx(len(words) / words.count("keel"))


def test_empty_or_unknown_text_has_a_defined_answer(model):
    for guess in model.attribute(["", "zzz qqq"], ["sail0", "lurker"]):
        assert guess == ("sail0", {"sail0": 0.5, "lurker": 0.5})
    assert model.perplexity("sail0", ["zzz"]) == model.perplexity("sail0", []) == len(model.vocabulary)
    assert model.attribute([], ["sail0"]) == []


@pytest.mark.parametrize("weighting", ["shared", "fgm"])
def test_a_community_with_no_words(build, weighting):
    community = build([("ada", ""), ("ada", ""), ("bo", "")], [("ada", "bo")])
    for each in (community, community.subset(pl.lit(False))):
        model = PersonalLanguageModel(weighting=weighting, order=2).fit(each)
        assert model.perplexity("ada", ["keel"]) == 1
        assert model.attribute(["keel"], ["ada", "bo"])[0].probabilities == {"ada": 0.5, "bo": 0.5}
        assert model.profile("ada").words == {}


def test_a_signature_and_a_friends_handle_are_evidence(build):
    posts = [("AdaQuill", "keel"), ("BoMarsh", "keel"), ("cy", "jib"), ("di", "jib")]
    model = PersonalLanguageModel().fit(build(posts, [("AdaQuill", "cy"), ("BoMarsh", "di")]))
    guesses = model.attribute(["keel, Marsh", "keel @di", "keel @cy"], ["AdaQuill", "BoMarsh"])
    assert [guess.author for guess in guesses] == ["BoMarsh", "BoMarsh", "AdaQuill"]


def test_without_follows_friends_come_from_replies(build):
    posts = [
        ("bo", "keel"),
        ("ada", "jib", {"parent_id": "p0"}),
        ("cy", "mast", {"parent_id": "p1"}),
        ("di", "oven"),
    ]
    model = PersonalLanguageModel(relevant="friends").fit(build(posts))
    assert set(model.profile("ada").friends) == {"bo", "cy"}


def test_a_post_or_a_follow_counts_at_once(clans):
    model = PersonalLanguageModel().fit(clans)
    before = model.perplexity("eve", ["pedal"]), model.perplexity("eve", ["mulch"])
    model.observe(posts={"post_id": "x", "author": "eve", "created_at": 1.8e9, "text": "pedal pedal"})
    assert model.perplexity("eve", ["pedal"]) < before[0]
    model.observe(follows=[{"follower": "eve", "followee": f"grow{i}"} for i in range(3)])
    assert model.perplexity("eve", ["mulch"]) < before[1]


@pytest.mark.parametrize(
    "chosen", [{}, {"weighting": "fgm", "order": 2, "words": "content", "max_posts": 40}]
)
def test_batching_reloading_and_threads_change_nothing(tmp_path, chosen):
    community = simulate(posts=600, seed=3).community
    early, late = community.subset(np.arange(600) < 500), community.posts[500:].reverse()
    with parallel.threads(1):
        singly = PersonalLanguageModel(**chosen).fit(early)
    together = PersonalLanguageModel(**chosen).fit(early)
    together.observe(late)
    for post in late.iter_rows(named=True):
        singly.observe(post)
    singly.save(tmp_path / "model")
    users, texts = community.members.names[::5], late["text"].to_list()[:20]
    answers = [
        (model.attribute(texts, users), [model.profile(user) for user in users])
        for model in (together, singly, chimein.load(tmp_path / "model"))
    ]
    assert answers[0] == answers[1] == answers[2]


def test_following_thousands_costs_a_bounded_graph(build):
    posts = [(f"m{i % 1000}", f"keel word{i % 50}") for i in range(10_000)]
    model = PersonalLanguageModel(max_posts=500).fit(build(posts, [("fan", f"m{i}") for i in range(1000)]))
    assert model.member("fan").variables == 500


def test_the_gradient_is_the_likelihoods():
    rng = np.random.default_rng(0)

    def example(own, posts):
        shares = Matrix(rng.random(posts * 3) / 9, np.tile(np.arange(3), posts), 3 * np.arange(posts + 1))
        return TrainingExample(own, rng.normal(size=(posts, 2)), shares, rng.random(3) * 5, rng.random(3) / 9)

    training, weights = TrainingSet([example(2, 7), example(0, 4), example(3, 3)]), rng.normal(0, 0.5, (2, 5))
    steps = 1e-6 * np.eye(10).reshape(10, 2, 5)
    slopes = [
        (training.likelihood(weights + s)[0] - training.likelihood(weights - s)[0]) / 2e-6 for s in steps
    ]
    assert training.likelihood(weights)[1].ravel() == approx(slopes, abs=1e-6)


@pytest.mark.parametrize(
    "chosen",
    [
        {"weighting": "best"},
        {"smoother": "kneser-ney"},
        {"order": 3},
        {"smoothing": 0},
        {"smoothing": float("inf")},
        {"smoother": "absolute", "smoothing": 2},
        {"min_count": 0},
        {"weighting": "fgm", "max_posts": 10**6},
    ],
)
def test_bad_settings_are_refused(chosen):
    with pytest.raises(InputError):
        PersonalLanguageModel(**chosen)


@pytest.mark.parametrize(
    ("texts", "candidates"), [("keel", ["ada"]), ([None], ["ada"]), (["keel"], "ada"), (["keel"], [])]
)
def test_bad_questions_are_refused(model, texts, candidates):
    with pytest.raises(InputError):
        model.attribute(texts, candidates)


def test_the_command(model, tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["chimein", "attribute", str(tmp_path / "model"), *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    model.save(tmp_path / "model")
    (tmp_path / "texts").write_bytes("\ufeffdough crust\r\n\r\n".encode())
    code, printed, _ = run("keel jib", "--texts", str(tmp_path / "texts"), "-k", "1", "--json")
    found = [(row["text"], row["author"][:4]) for row in json.loads(printed)]
    assert (
        code == 0
        and found[0][1] in ("sail", "newc")
        and found[1] in [("dough crust", "bake"), ("dough crust", "lurk")]
    )
    code, _, said = run("keel", "-c", "sail0", "-c", "sial1")
    assert (code, said) == (1, "error: no member has the id 'sial1'\n")
