import polars as pl
import pytest

import chimein
from chimein import ChimeinError


def everywhere(recommender, user="ada"):
    """The conversations on every path that suggests one."""
    found = [*recommender.recommend(user, 10_000), *recommender.recommend(user, 20, away=True)]
    return {one.conversation_id for one in found} | set(
        recommender.digest(1000, users=[user], fill=True, joined=True)["conversation_id"]
    )


def reasons(recommender, user="ada"):
    return " ".join(reason for one in recommender.recommend(user, 50) for reason in one.reasons)


@pytest.fixture
def answered(say):
    """Ada's conversation, and Troll's reply to it."""
    mine = say("ada", "Which telescope?", author_name="Ada")
    return mine, say("troll", "None, @Ada", parent_id=mine, author_name="Troll")


def test_a_deleted_post_is_gone_from_reasons_and_stays_gone(recommender, answered):
    mine, reply = answered
    copy = recommender.community().posts.filter(post_id=reply)
    assert "Troll replied to you" in reasons(recommender)
    recommender.delete(reply)
    recommender.observe(copy)
    assert "Troll" not in reasons(recommender)
    assert [post.post_id for post in recommender.thread(mine)] == [mine]


@pytest.mark.parametrize("verb", ["hide", "close"])
def test_a_withdrawn_conversation_is_not_suggested_until_reopened(recommender, say, verb):
    getattr(recommender, verb)("early")
    near, _ = say("bo", "A dobsonian telescope"), say("new", "Which dobsonian?", conversation_id="early")
    assert ("early" in [one.conversation_id for one in recommender.similar(near, 1000)]) == (verb == "close")
    assert "early" not in everywhere(recommender) | {
        *recommender.latest(),
        *recommender.route()["conversation_id"],
    }
    if verb == "hide":
        with pytest.raises(ChimeinError, match="no conversation"):
            recommender.thread("early")
    else:
        assert recommender.conversation("early").closed and recommender.audience("early") == []
    recommender.reopen("early")
    assert "early" in everywhere(recommender)


def test_a_dismissal_is_one_members_own(recommender, say):
    opening = say("new")
    assert "ada" in [one.user for one in recommender.audience(opening, 1000)]
    recommender.dismiss("ada", opening)
    assert opening in everywhere(recommender, "bo") - everywhere(recommender, "ada")
    assert "ada" not in [one.user for one in recommender.audience(opening, 1000)]


@pytest.mark.parametrize("verb", ["mute", "block"])
def test_a_muted_author_is_never_shown_or_named(recommender, answered, say, verb):
    (mine, _), theirs, other = answered, say("troll", author_name="Troll"), say("ada")
    getattr(recommender, verb)("ada", "troll")
    assert not {mine, theirs} & everywhere(recommender)
    say("bo", parent_id=mine), say("troll", "@Ada again", parent_id=mine, author_name="Troll")
    assert mine in everywhere(recommender) and "Troll" not in reasons(recommender)
    assert "ada" not in [one.user for one in recommender.audience(theirs, 1000)]
    assert (other in everywhere(recommender, "troll")) == (verb == "mute")
    recommender.unmute("ada", "troll")
    assert theirs in everywhere(recommender)


def test_a_forgotten_member_leaves_the_file_and_then_the_fit(recommender, say, tmp_path):
    user, word, path = "zebedee_77", "xylophagous", tmp_path / "forum.chimein"
    for _ in range(30):
        say(user, f"a {word} telescope")
    recommender.observe(follows=[{"follower": user, "followee": "ada"}, {"follower": "bo", "followee": user}])
    recommender.mute("cy", user)
    export = recommender.refit().community()
    assert word in recommender.words.vocabulary.words.names

    recommender.forget(user)
    recommender.observe(export.posts.filter(author=user), export.follows)
    recommender.block("cy", user)
    recommender.save(path)
    assert user.encode() not in path.read_bytes() and word[:8].encode() not in path.read_bytes()
    assert word not in recommender.words.vocabulary.words.names

    again = chimein.load(path).fit(export)
    again.save(path)
    assert again.community().posts.equals(export.posts.filter(pl.col("author") != user))
    assert word[:8].encode() not in path.read_bytes()
    assert not again.recommend(user)[0].personalised


def test_an_anonymised_export_does_not_bring_a_forgotten_member_back(recommender):
    posts = recommender.community().posts.filter(author="ada").with_columns(author=None, author_name=None)
    recommender.forget("ada")
    size = len(recommender)
    recommender.observe(posts)
    assert len(recommender) == size


def test_deleting_an_opening_post_lifts_no_bar_and_makes_no_new_starter(recommender, say):
    closed, muted = say("bo", closed=True), say("troll")
    say("cy", parent_id=closed), say("cy", parent_id=muted), say("dee", parent_id=muted)
    recommender.mute("ada", "troll")
    recommender.delete(closed), recommender.delete(muted)
    assert not {closed, muted} & everywhere(recommender)
    (found,) = recommender.recommend("cy", allow=[muted])
    assert not any("started this" in reason or "replied" in reason for reason in found.reasons)


def test_nothing_escapes_a_hidden_conversation(recommender, say, future, tmp_path):
    secret = say("patient", "zebrafish diagnosis")
    first, second = say("bo", parent_id=secret), say("cy", parent_id=secret)
    recommender.hide(secret), recommender.delete(first), recommender.delete(12345)
    recommender.save(tmp_path / "forum.chimein")
    late = {"author": "dee", "created_at": future[0]["created_at"].timestamp() + 60, "text": "late"}
    for model in recommender, chimein.load(tmp_path / "forum.chimein"):
        before = model.latest()
        model.observe(
            [late | {"post_id": "a", "parent_id": first}, late | {"post_id": second, "author": "cy"}]
        )
        model.observe(
            chimein.read(
                [late | {"post_id": "b", "parent_id": second}, late | {"post_id": "c", "parent_id": "b"}]
            )
        )
        assert model.latest() == before
        assert "zebrafish" not in model.profile("patient").words


def test_a_post_that_comes_again_marked_private_is_erased(recommender, say):
    size, post_id = len(recommender), say("ada")
    recommender.observe(recommender.community().posts.filter(post_id=post_id).with_columns(private=True))
    assert len(recommender) == size


@pytest.mark.parametrize("removal", ["hide", "delete", "forget", "mark"])
def test_words_of_removed_posts_are_quoted_nowhere_and_form_no_topic(recommender, say, removal):
    words = "zebrafish quokka axolotl"
    secrets = [say(f"patient{n % 3}", f"{words} " * 5, conversation_id="ward") for n in range(90)]
    recommender.refit()

    def said():
        users = ["ada", "patient0"]
        answers = [(recommender.recommend(user, 50), recommender.profile(user)) for user in users]
        answers += [(recommender.audience(one), recommender.similar(one)) for one in recommender.latest(5)]
        answers.append(recommender.themes())
        return f"{answers} {recommender.words.summary(1000).rows()} {recommender.digest().rows()}"

    assert "zebrafish" in said()
    if removal == "mark":
        recommender.observe([{"post_id": name, "deleted": True} for name in secrets])
    else:
        for name in {"hide": ["ward"], "delete": secrets, "forget": ["patient0", "patient1", "patient2"]}[
            removal
        ]:
            getattr(recommender, removal)(name)
    assert not any(word in said() for word in words.split())
    learned = recommender.refit().editor.snapshot.fitted
    assert "zebrafish" not in learned.words.vocabulary.words.names + learned.personal.vocabulary.terms
    assert learned.words.topic_posts.sum() == len(recommender.community(hidden=False))


def test_a_muted_author_is_not_among_a_members_friends(recommender):
    friend = recommender.profile("ada").friends[0]
    recommender.mute("ada", recommender.members(friend, 1)[0].user)
    assert friend not in recommender.profile("ada").friends
