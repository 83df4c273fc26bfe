from datetime import timedelta

import polars as pl
import pytest

from chimein import ChimeinError

HOUR = timedelta(hours=1)


@pytest.fixture
def asked(say):
    subjects = "nebula eyepiece", "sourdough starter", "bicycle chain"
    return [say(f"new{i}", f"Which {subject}?", channel=f"room{i}") for i, subject in enumerate(subjects)]


def test_earlier_invitations_count_toward_k_and_the_cap(recommender, asked):
    first = recommender.route(2, per_person=1, allow=asked[:2])
    assert recommender.route(2, sent=first, allow=asked[:2]).schema == first.schema
    second = recommender.route(3, per_person=1, sent=pl.concat([first, first]), allow=asked)
    assert second["conversation_id"].to_list() == [asked[0], asked[1], *[asked[2]] * 3]
    assert pl.concat([first, second])["user"].is_unique().all()
    assert recommender.route(3, sent=pl.concat([first, second]), allow=asked).is_empty()


def test_an_old_invitation_frees_its_member_but_is_not_repeated(recommender, asked):
    def invited(name, sent, k=1):
        return recommender.route(k, per_person=1, active_within=HOUR, sent=sent, allow=[name])[
            "user"
        ].to_list()

    sent = recommender.route(1, allow=asked[:1])
    assert sent["invited_at"].to_list() == [recommender.conversation(asked[-1]).started_at]
    (best,), old = sent["user"], sent.with_columns(pl.col("invited_at") - 2 * HOUR)
    assert invited(asked[0], old) == [] and invited(asked[0], old, 2) not in ([], [best])
    elsewhere = old.with_columns(conversation_id=pl.lit("another"))
    assert invited(asked[0], elsewhere) == [best]
    for undated in elsewhere.drop("invited_at"), elsewhere.with_columns(invited_at=None):
        assert invited(asked[0], undated) not in ([], [best])
    assert len(recommender.route(1, per_person=2, sent=pl.concat([sent, sent]), allow=asked[1:])) == 2


def test_people_and_channels_can_be_left_out(recommender, asked):
    usual = recommender.route(2, allow=asked)["user"]
    routes = recommender.route(2, allow=asked, exclude_users=usual, exclude_channels="room1")
    assert routes["conversation_id"].to_list() == [asked[0]] * 2 + [asked[2]] * 2
    assert not set(usual) & set(routes["user"])
    assert recommender.latest(2, exclude_channels=["room1", "no such room"]) == [asked[2], asked[0]]


def test_nobody_long_gone_is_invited(recommender, future):
    later = future[0]["created_at"] + timedelta(90)
    recommender.observe(
        {"post_id": f"late{i}", "author": author, "created_at": later + i * HOUR, "text": "Hello"}
        for i, author in enumerate(["ada", "bo", "ada", "bo"])
    )
    recommender.observe(
        {"post_id": "q", "author": "new", "created_at": later + 5 * HOUR, "text": "Which lens?"}
    )
    assert sorted(recommender.route(5)["user"]) == ["ada", "bo"]


def test_a_second_run_does_not_send_the_rest_of_a_flood(recommender, say):
    flood = [say("new", "Which eyepiece?"), say("new", "Which flour?")]
    sent = recommender.route(allow=flood[1:])
    assert len(sent) == 3 and recommender.route(sent=sent, allow=flood).is_empty()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": "ada"}, "sent needs"),
        ({"user": "a", "conversation_id": "c", "invited_at": "soon"}, "invited_at"),
    ],
)
def test_a_bad_sent_is_named(fitted, columns, message):
    with pytest.raises(ChimeinError, match=message):
        fitted.route(sent=pl.DataFrame([columns]))


def test_a_flood_s_accounts_are_not_invited_in_place_of_members(recommender, asked, future):
    time = future[0]["created_at"] + timedelta(minutes=1)
    recommender.observe(
        {"post_id": f"spam{i}", "author": f"seller{i}", "created_at": time, "text": f"Sapphire watches {i}"}
        for i in range(600)
    )
    invited = recommender.route(15, per_person=1, allow=asked)["user"]
    assert len(invited) == 45 and not [user for user in invited if "seller" in user]
