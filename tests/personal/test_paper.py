import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from chimein import PersonalLanguageModel
from chimein.errors import InputError, UnknownIdError
from chimein.personal.heldout import FLOOR
from chimein.personal.search import pattern_search
from chimein.personal.smoothing import SMOOTHERS

WEIGHTINGS = ["base", "cosine", "ps", "lr", "fgm", "shared"]
SAILING = ["rudder harbour tide", "anchor spinnaker keel weather", "tide mast rudder anchor"]

members = st.sampled_from(["ada", "bo", "cy", "di"])
texts = st.lists(st.sampled_from(["keel", "jib", "oven", "the", "!", "#tag", "@bo", "海洋"]), max_size=6).map(
    " ".join
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    posts=st.lists(st.tuples(members, texts), max_size=8),
    follows=st.lists(st.tuples(members, members), max_size=6),
    smoother=st.sampled_from([*SMOOTHERS, None]),
    weighting=st.sampled_from(WEIGHTINGS),
    order=st.sampled_from([1, 2]),
    words=st.sampled_from(["all", "content"]),
    after=texts,
)
def test_every_model_is_a_distribution(build, posts, follows, after, **chosen):
    model = PersonalLanguageModel(**chosen).fit(build([*posts, ("bo", "keel jib")], follows))
    model.observe({"post_id": "new", "author": "ada", "created_at": 1.8e9, "text": "unheard keel"})
    for user in ("ada", "cy", "nobody"):
        distribution = model.member(user).distribution(after)
        assert distribution.sum() == approx(1) and distribution.min() > 0


@pytest.mark.parametrize(
    ("smoother", "smoothing", "expected"),
    [
        ("additive", 1, [4 / 7, 2 / 7, 1 / 7]),
        ("absolute", 0.5, [(2.5 + 0.5) / 4, (0.5 + 0.25) / 4, 0.25 / 4]),
        ("jelinek-mercer", 0.5, [0.625, 0.25, 0.125]),
        ("dirichlet", 12, [9 / 16, 4 / 16, 3 / 16]),
        (lambda counts, community: counts / counts.sum(), None, [0.75, 0.25, 0]),
    ],
)
def test_smoothers_by_hand(build, smoother, smoothing, expected):
    community = build([("ada", "keel keel"), ("ada", "keel jib"), ("bo", "keel jib oven oven")])
    model = PersonalLanguageModel(weighting="base", smoother=smoother, smoothing=smoothing).fit(community)
    floored = (1 - FLOOR) * np.array(expected) + FLOOR * np.array([0.5, 0.25, 0.25])
    assert model.member("ada").distribution() == approx(floored)
    assert model.perplexity("ada", ["keel", "oven unheard"]) == approx((floored[0] * floored[2]) ** -0.5)
    (guess,) = model.attribute(["keel jib"], ["ada", "nobody"])
    assert guess.probabilities["ada"] == approx(1 / (1 + 0.5 * 0.25 / (floored[0] * floored[1])))


@pytest.mark.parametrize("weighting", ["cosine", "ps", "lr", "fgm"])
def test_the_search_finds_the_like_minded(model, weighting):
    found = model.variant(weighting=weighting).member("newcomer", held_out=SAILING)
    base = model.variant(weighting="base").member("newcomer")
    unseen = ["harbour anchor rudder jib", "spinnaker tide coffee"]
    assert found.perplexity(unseen) < 0.9 * base.perplexity(unseen)
    alike = sum(share for friend, share in found.profile(12).friends.items() if friend.startswith("sail"))
    assert alike > 0.45 * found.friends_share  # They are a quarter of the friends.
    assert found.variables == 12 * 12
    assert (found.edges > 0, len(found.alpha), len(found.beta)) == {
        "lr": (False, 5, 0),
        "fgm": (True, 5, 2),
    }.get(weighting, (False, 0, 0))


def test_a_callers_feature_is_weighed(model):
    def rides(near):
        return near.matrix[:, [model.vocabulary.index("pedal")]].toarray().ravel() > 0

    extended = model.variant(
        weighting="fgm", features={"rides": rides}, pair_features={"any": lambda n, p, c: c}
    )
    found, plain = (
        m.member("lurker", held_out=["pedal"], posts=[f"p{i}" for i in range(80)])
        for m in (extended, model.variant(weighting="fgm"))
    )
    assert found.alpha["rides"] > 1 and "any" in found.beta
    assert found.perplexity(["pedal"]) < 0.8 * plain.perplexity(["pedal"])
    with pytest.raises(InputError, match="cannot be saved"):
        extended.to_contents()
    with pytest.raises(InputError, match="'bad' must give finite numbers"):
        model.variant(weighting="lr", features={"bad": lambda near: [1.0]}).member("newcomer")


def test_the_search_can_aim_at_attribution(model):
    fgm, rivals = model.variant(weighting="fgm"), {"bake0": ["dough yeast crust"], "sail0": ["keel jib"]}
    found = fgm.member("newcomer", held_out=SAILING, rivals=rivals)
    bases = [model.variant(weighting="base").member(rival) for rival in rivals]
    texts = [*SAILING, "dough yeast crust"]
    assert [guess.author for guess in fgm.attribute(texts, [*bases, found])] == ["newcomer"] * 3 + ["bake0"]


def test_relevant_posts(build):
    community = build(
        [("ada", "keel"), ("bo", "jib"), ("cy", "oven"), ("di", "mast")],
        [("ada", "bo"), ("bo", "cy"), ("bo", "ada"), ("di", "ada")],
    )
    model = PersonalLanguageModel().fit(community)
    for relevant, expected in {
        "friends": {"bo"},
        "friends-of-friends": {"bo", "cy"},
        "circle": {"bo", "di"},
    }.items():
        assert set(model.variant(relevant=relevant).profile("ada").friends) == expected
    assert set(model.member("ada", posts=["p2"]).profile().posts) == {"p2"}
    with pytest.raises(UnknownIdError, match="p9"):
        model.member("ada", posts=["p2", "p9"])


def test_bigrams_know_word_order(build):
    unigrams = PersonalLanguageModel(weighting="base").fit(build([("ada", "keel jib mast")] * 5))
    assert unigrams.perplexity("ada", ["keel jib mast"]) == approx(
        unigrams.perplexity("ada", ["mast jib keel"])
    )
    bigrams = unigrams.variant(order=2)
    assert bigrams.perplexity("ada", ["keel jib mast"]) < 2 < 4 < bigrams.perplexity("ada", ["mast jib keel"])


def test_pattern_search_finds_a_bounded_minimum():
    found = pattern_search(lambda x: ((x - [0.3, 5]) ** 2).sum(), np.zeros(2), -np.ones(2), np.ones(2))
    assert found == approx([0.3, 1], abs=0.01)
