"""Reasons name a true precedent or telling words, and quote nothing that is kept from the member."""

import re

import pytest

from chimein import Recommender
from tests.planted import LINK, NAME, SUBJECTS, WEEKDAY, Forum, planted, subject_of, words_of

PRECEDENT = re.compile(r"like '(.*)', which you (answered|started)")
WORDS = re.compile(r"(?:writes? about:?|you have joined:|conversations about) (.*)")
TITLE, TEXT = "Dobsonian collimation", "My dobsonian telescope loses collimation as the mirror cools"
AGAIN = "Collimation of a dobsonian telescope mirror"


@pytest.fixture
def forum():
    return Forum.of()


def reasons(recommender, user, name):
    """From every list that could tell this member of this conversation."""
    found = [
        *recommender.recommend(user, allow=[name], away=False),
        *recommender.recommend(user, allow=[name], away=True),
        *(one for one in recommender.audience(name, 1000) if one.user == user),
    ]
    digests = (recommender.digest(users=[user], allow=[name], fill=fill) for fill in (False, True))
    return {reason for one in found for reason in one.reasons} | {
        reason for digest in digests for some in digest["reasons"] for reason in some
    }


def quoted(told):
    return {word for reason in told if (found := WORDS.search(reason)) for word in found[1].split(", ")}


@pytest.mark.parametrize(("author", "verb"), [("ada", "started"), ("bo", "answered")])
def test_a_reason_names_the_earlier_conversation(forum, author, verb):
    (
        forum.say("earlier", "ada", TEXT, title=TITLE),
        forum.say("reply", "bo", "Check the eyepiece", parent_id="earlier"),
    )
    forum.say("other", author, "My rye dough has no crust", title="Flat loaf")
    told = reasons(forum.recommender, author, forum.say("new", "cy", AGAIN))
    assert f"like '{TITLE}', which you {verb}" in told and not any("Flat loaf" in reason for reason in told)


def digested(language):
    """The user, conversation and reasons of each row, for some regulars and some who only follow."""
    recommender = Forum.of(language).recommender
    recommender.observe(
        follows=[
            {"follower": f"{subject}-reader", "followee": f"{subject}-fan0"} for subject in SUBJECTS[language]
        ]
    )
    users = [f"{subject}-{kind}" for subject in SUBJECTS[language] for kind in ("fan0", "fan2", "reader")]
    return recommender.digest(20, users=users, fill=True).select("user", "conversation_id", "reasons").rows()


@pytest.mark.parametrize("language", SUBJECTS)
def test_every_precedent_is_the_members_own_and_on_the_subject(language):
    posts = planted(language).posts
    named = [
        (user, name, *found.groups())
        for user, name, told in digested(language)
        for found in filter(None, map(PRECEDENT.fullmatch, told))
    ]
    assert named
    for user, name, title, verb in named:
        (earlier,) = posts.filter(title=title)["conversation_id"]
        authors = posts.filter(conversation_id=earlier)["author"].to_list()
        assert subject_of(earlier) == subject_of(name) and earlier != name
        assert user in authors and (authors[0] == user) == (verb == "started")


@pytest.mark.parametrize("language", ["en", "de"])
def test_every_quoted_word_tells_the_subject(language):
    words = {(subject_of(name), word) for _, name, told in digested(language) for word in quoted(told)}
    assert words and [word for subject, word in words if word not in words_of(subject, language)] == []


def assert_no_reason(language, stray, words):
    """Ada's posts on stars have `stray` in common with one on boats, which has so many words of its own."""
    forum, stars, boats = Forum.of(language), words_of("stars", language), words_of("boats", language)
    for n in range(3):
        forum.say(f"own{n}", "ada", " ".join([stray, *stars[n : n + 4]]))
    forum.recommender.observe(follows={"follower": "fan", "followee": "ada"})
    unlike = forum.say("unlike", "bo", " ".join([stray, *boats[:words]]))
    like = forum.say("like", "cy", " ".join([stray, *stars[:words]]))
    for user in "ada", "fan":
        told = reasons(forum.recommender, user, unlike)
        assert not quoted(told) and not any(map(PRECEDENT.match, told)), told
        assert quoted(reasons(forum.recommender, user, like)) <= set(stars)


@pytest.mark.parametrize("words", [1, 12])
@pytest.mark.parametrize("language", SUBJECTS)
def test_the_communitys_name_and_a_link_are_no_reason(language, words):
    assert_no_reason(language, f"{NAME[language]} {LINK}", words)


@pytest.mark.parametrize("words", [12, 2])
@pytest.mark.parametrize("language", ["en", "de"])
def test_a_stray_weekday_is_no_reason(language, words):
    assert_no_reason(language, WEEKDAY[language], words)


def test_words_are_quoted_where_no_one_conversation_is_alike(forum):
    for n, name in enumerate(["bread-1", "bikes-2", "music-4"]):
        forum.say(f"own{n}", "ada", TEXT, parent_id=name)
    told = reasons(forum.recommender, "ada", forum.say("new", "cy", AGAIN))
    assert set() < quoted(told) <= {"collimation", "dobsonian", "telescope", "mirror"}
    assert not any(map(PRECEDENT.match, told))


REMOVALS = {
    "delete": lambda recommender: recommender.delete("earlier"),
    "mark": lambda recommender: recommender.observe({"post_id": "earlier", "deleted": True}),
    "edit": lambda recommender: recommender.observe({"post_id": "earlier", "title": "Gone", "text": "Gone"}),
    "hide": lambda recommender: recommender.hide("earlier"),
    "forget": lambda recommender: recommender.forget("troll"),
    "mute": lambda recommender: recommender.mute("bo", "troll"),
    "block": lambda recommender: recommender.block("troll", "bo"),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_no_title_or_word_of_text_that_is_kept_from_the_member_is_quoted(forum, removal):
    recommender = forum.recommender
    forum.say("earlier", "troll", TEXT, title=TITLE)
    title = f"Re: {TITLE}" if removal in ("delete", "mark", "hide", "forget") else None
    forum.say("reply", "bo", "Look at a nebula", parent_id="earlier", title=title)
    forum.say("new", "cy", AGAIN)
    assert f"like '{TITLE}', which you answered" in reasons(recommender, "bo", "new")
    REMOVALS[removal](recommender)
    for one in recommender, Recommender.from_contents(recommender.to_contents()):
        told = " ".join(reasons(one, "bo", "new")).lower()
        assert not re.search("dobsonian|collimation|troll", told), told


@pytest.mark.parametrize("removal", ["delete", "hide", "forget", "mute"])
def test_no_word_of_a_followed_members_removed_text_is_quoted(forum, removal):
    recommender = forum.recommender
    forum.say("earlier", "troll", TEXT, title=TITLE), forum.say("new", "cy", AGAIN)
    recommender.observe(follows={"follower": "bo", "followee": "troll"})
    assert quoted(reasons(recommender, "bo", "new"))
    REMOVALS[removal](recommender)
    assert not quoted(reasons(recommender, "bo", "new"))


def test_a_digest_gives_a_personal_reason_and_none_that_goes_stale(forum):
    for told in forum.recommender.digest()["reasons"].to_list():
        assert not re.search("so far|no reply yet", told[0])
        assert not re.search(r"\bago\b|just now|in the last", " ".join(told))
