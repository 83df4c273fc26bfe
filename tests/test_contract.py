"""What all three models promise alike, on a community with planted interests."""

import dataclasses
import json
import os
import zipfile

import numpy as np
import pytest

import chimein
from chimein import ChimeinError, PersonalLanguageModel, Recommender, TopicDiscourseModel, modelfile, parallel
from chimein.errors import ModelFileError, NotFittedError
from chimein.simulate import simulate

COMMUNITY = simulate(2000, seed=5).community
THREADS = COMMUNITY.posts.group_by("conversation_id", maintain_order=True).agg("text", "channel").tail(60)


def liking(model, user):
    """How much the model expects `user` to like each of the last conversations."""
    conversations = THREADS["conversation_id"].to_list()
    if isinstance(model, TopicDiscourseModel):
        return model.score(user, conversations)
    if isinstance(model, PersonalLanguageModel):
        member = model.member(user)
        return -np.log([member.perplexity(texts.to_list()) for texts in THREADS["text"]])
    scores = {one.conversation_id: one.score for one in model.recommend(user, 100, allow=conversations)}
    return np.array([scores.get(conversation, 0.0) for conversation in conversations])


@pytest.fixture(scope="module", params=[TopicDiscourseModel, PersonalLanguageModel, Recommender])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model(kind):
    with parallel.threads(2):
        return kind(seed=1).fit(COMMUNITY)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.chimein")
    return tmp_path / "model.chimein"


def test_a_newcomer_is_understood_from_their_posts_without_a_refit(path):
    model, channels = chimein.load(path), THREADS["channel"].list.first()
    before, channel = liking(model, "newcomer"), channels.mode().sort()[0]
    lately = COMMUNITY.posts.filter(channel=channel).join(THREADS, on="conversation_id", how="anti").tail(30)
    model.observe(
        [
            post | {"post_id": f"new{i}", "author": "newcomer", "author_name": None}
            for i, post in enumerate(lately.iter_rows(named=True))
        ]
    )
    gain, theirs = liking(model, "newcomer") - before, (channels == channel).to_numpy()
    assert gain[theirs].mean() > gain[~theirs].mean()


def test_an_unknown_member_gets_the_communitys_answer(model):
    assert np.isfinite(liking(model, "nobody")).all()
    np.testing.assert_array_equal(liking(model, "nobody"), liking(model, "no one"))


def test_spaces_around_an_id_do_not_make_it_another(model):
    np.testing.assert_array_equal(liking(model, " ada\x1f"), liking(model, "ada"))


def test_one_seed_gives_one_model_on_any_number_of_threads(kind, model):
    with parallel.threads(1):
        np.testing.assert_array_equal(liking(kind(seed=1).fit(COMMUNITY), "ada"), liking(model, "ada"))


def test_a_loaded_model_is_the_saved_one(kind, model, path):
    loaded = chimein.load(path, kind)
    assert repr(loaded) == repr(model) and loaded.simulated
    np.testing.assert_array_equal(liking(loaded, "ada"), liking(model, "ada"))


def test_settings_are_frozen_and_checked(kind, model):
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.seed = 2
    with pytest.raises(ChimeinError, match="seed"):
        kind(seed=-1)


def test_misuse_says_what_to_call(kind):
    with pytest.raises(NotFittedError, match="fit"):
        liking(kind(), "ada")
    with pytest.raises(ChimeinError, match=r"chimein\.read"):
        kind().fit(COMMUNITY.posts)


def test_a_cut_or_newer_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ModelFileError, match="cut short"):
        chimein.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(modelfile.MANIFEST, json.dumps({"version": modelfile.VERSION + 1}))
    with pytest.raises(ModelFileError, match="upgrade chimein"):
        chimein.load(path)


def test_a_failed_save_leaves_the_old_file(model, path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    saved = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == saved and list(path.parent.iterdir()) == [path]
