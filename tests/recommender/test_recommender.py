from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import chimein
from chimein import ChimeinError, Community, Recommender, modelfile
from chimein.recommender import digest, editor, feed, fitting
from chimein.recommender.listing import Listing
from chimein.simulate import simulate


def ids(found):
    return [one.conversation_id for one in found]


def answers(recommender):
    latest = recommender.latest(3)
    return (
        [recommender.recommend(user, joined=user != "bo") for user in ("ada", "bo", "cy", "stranger")],
        [(recommender.audience(one), recommender.similar(one), recommender.thread(one)) for one in latest],
        recommender.profile("ada"),
        recommender.similar(text="Which telescope shows a comet?"),
        recommender.digest(users=["ada", "bo"]).rows(),
    )


def test_it_finds_replies_better_than_the_latest_conversations(recommender, future):
    ours, latest = [], []
    for post in future[:400]:
        if post["parent_id"]:
            ours.append(
                post["conversation_id"]
                in ids(recommender.recommend(post["author"], 3, at=post["created_at"]))
            )
            latest.append(post["conversation_id"] in recommender.latest(3))
        recommender.observe([post])
    assert recommender.trained
    assert np.mean(ours) > np.mean(latest) + 0.1


def test_saving_loading_and_batching_give_the_answers_of_never_stopping(
    fitted, recommender, future, past, tmp_path
):
    steady = Recommender().fit(past)
    for post in future:
        steady.observe([post])
    recommender.observe(pl.DataFrame(future[:300], past.posts.schema))
    recommender.save(tmp_path / "half.chimein")
    restarted = chimein.load(tmp_path / "half.chimein")
    restarted.observe(pd.DataFrame(future[250:][::-1]))
    assert answers(restarted) == answers(steady) != answers(fitted)


def test_a_conversation_and_a_member_count_from_their_first_post(recommender, say):
    stranger = recommender.recommend("new", 100)
    assert not any(one.personalised for one in stranger)
    say("new", "My telescope shows the nebula through a new eyepiece")
    stars, bread = (
        say("ada", "Which telescope eyepiece for a nebula?"),
        say("bo", "The dough needs more yeast"),
    )
    found = recommender.recommend("new", allow=[stars, bread])
    assert ids(found) == [stars, bread] and found[0].personalised
    assert any("telescope" in reason for reason in found[0].reasons)
    assert {stars, bread} <= set(ids(recommender.recommend("stranger")))


def test_a_summary_follows_its_conversation(recommender, say):
    opening = say("ada", "First words\n\nand the rest")
    assert recommender.conversation(opening).title == "First words"
    reply = say("bo", parent_id=opening)
    assert recommender.conversation(opening).people == 2
    recommender.delete(reply)
    assert recommender.conversation(opening).people == 1


def test_words_new_since_the_fit_are_matched(recommender, say):
    say("new", "zorblat quibbing frumious")
    like, unlike = say("x", "frumious zorblat quibbing"), say("y", "vorpal snicker galumph")
    assert ids(recommender.recommend("new", allow=[like, unlike])) == [like, unlike]


def test_reasons_name_who_replied_and_who_is_followed(recommender, say):
    mine = say("ada", author_name="Ada")
    assert mine not in ids(recommender.recommend("ada", 1000))
    say("bo", parent_id=mine, author_name="Bo")
    assert "Bo replied to you" in recommender.recommend("ada", allow=[mine])[0].reasons
    recommender.observe(follows=[{"follower": "fan", "followee": who} for who in ("ada", "bo")])
    say("cy", "ask @ADA", conversation_id=(theirs := say("dee")), author_name="Cy")
    assert (
        "Cy mentioned you"
        in {one.conversation_id: one for one in recommender.recommend("ada")}[theirs].reasons
    )
    assert any("you follow" in reason for one in recommender.recommend("fan") for reason in one.reasons)


@pytest.mark.usefixtures("floods_allowed")
def test_filters_hold_and_still_fill_the_list(fitted, past):
    threads = (
        past.posts.group_by("conversation_id")
        .agg(
            pl.first("channel"),
            people=pl.col("author").unique(),
            last=pl.max("created_at"),
            by=pl.last("author"),
        )
        .filter(pl.col("by") != "ada")
    )
    since, channel = threads["last"].sort()[-7], threads["channel"].min()
    some = sorted(threads["conversation_id"])[:5]
    for filters, holds in [
        ({}, pl.lit(True)),
        ({"joined": False}, ~pl.col("people").list.contains("ada")),
        ({"channels": channel}, pl.col("channel") == channel),
        ({"channels": ["no such channel"]}, pl.lit(False)),
        ({"active_since": since}, pl.col("last") >= since),
        ({"unanswered": True}, pl.col("people").list.len() == 1),
        ({"allow": [*some, "unknown"]}, pl.col("conversation_id").is_in(some)),
        ({"allow": []}, pl.lit(False)),
        ({"exclude": some}, ~pl.col("conversation_id").is_in(some)),
    ]:
        expected = set(threads.filter(holds)["conversation_id"])
        assert sorted(ids(fitted.recommend("ada", 10_000, **filters))) == sorted(expected), filters
        assert len(fitted.recommend("ada", 10, **filters)) == min(10, len(expected))


def test_diversity_spreads_topics(fitted):
    def topics(diversity):
        found = (fitted.recommend(user, diversity=diversity) for user in ("ada", "bo", "cy"))
        return sum(len({fitted.conversation(one).topic for one in ids(some)}) for some in found)

    assert topics(1) > topics(0)


def test_the_past_is_refused_and_skew_is_not(fitted, past):
    newest = past.posts["created_at"].max()
    assert fitted.recommend("ada", at=newest - timedelta(minutes=2)) == fitted.recommend("ada", at=newest)
    with pytest.raises(ChimeinError, match="has seen posts up to"):
        fitted.recommend("ada", at=newest - timedelta(hours=1))


def test_bots_are_neither_served_nor_invited_and_closed_conversations_are_not_shown(recommender, say):
    opening = say("new", "Which telescope?")
    best = recommender.audience(opening)[0].user
    closed = say(best, bot=True, closed=True)
    assert recommender.recommend(best) == []
    assert best not in [one.user for one in recommender.audience(opening, 1000)]
    assert closed not in ids(recommender.recommend("stranger")) and recommender.audience(closed) == []


def test_audience_and_similar_find_the_planted_topic(recommender, say, past):
    opening = say("new", "Which telescope eyepiece shows a nebula or a comet best?")
    like = [recommender.conversation(one).channel for one in ids(recommender.similar(opening, 5))]
    assert like == ["astronomy"] * 5
    invited = [one.user for one in recommender.audience(opening, 5)]
    stargazing = pl.col("channel").eq("astronomy").mean()
    assert "new" not in invited
    assert past.posts.filter(pl.col("author").is_in(invited)).select(stargazing).item() > (
        past.posts.select(stargazing).item()
    )


def test_a_filled_digest_is_the_feed_of_one_who_is_away_and_never_repeats_itself(fitted, past):
    now = past.posts["created_at"].max()
    first = fitted.digest(3, fill=True, active_within=timedelta(2))
    assert set(first["user"]) == set(past.posts.filter(pl.col("created_at") >= now - timedelta(2))["author"])
    user = first["user"][0]
    expected = fitted.recommend(user, 3, away=True, joined=False, active_since=now - timedelta(7))
    assert first.filter(user=user)["conversation_id"].to_list() == ids(expected)
    second = fitted.digest(3, fill=True, active_within=timedelta(2), sent=first)
    assert len(second) == len(first) and second.join(first, on=["user", "conversation_id"]).is_empty()


def test_routing_reaches_every_unanswered_question_within_the_cap(fitted, past):
    routes = fitted.route(2, per_person=1, active_within=timedelta(3))
    since = past.posts["created_at"].max() - timedelta(3)
    waiting = ids(fitted.recommend("stranger", 1000, unanswered=True, active_since=since))
    waiting = [name for name in waiting if "?" in fitted.thread(name)[0].text]
    assert sorted(routes["conversation_id"]) == sorted(2 * waiting) != []
    assert routes["user"].is_unique().all()


@pytest.mark.parametrize("posts", [0, 1, 2, 60])
def test_a_small_community_gets_the_fixed_rule_and_is_told(posts):
    community = simulate(posts).community if posts else Community.of(pl.DataFrame())
    recommender = Recommender().fit(community)
    assert not recommender.trained and "fixed rule" in recommender.notes[0]
    recommender.observe({"post_id": "x", "author": "new", "created_at": "2024-06-01T18:01", "text": ""})
    assert ids(recommender.recommend("stranger"))[0] == "x"


def test_a_bad_batch_changes_nothing(recommender, future):
    size = len(recommender)
    with pytest.raises(ChimeinError, match="post 2: created_at"):
        recommender.observe([future[0], future[1] | {"created_at": "soon"}])
    assert len(recommender) == size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"k": -1}, "k must"), ({"diversity": 2}, "diversity"), ({"chanel": "a"}, "no such filter: chanel")],
)
def test_a_bad_argument_is_named(fitted, arguments, message):
    with pytest.raises(ChimeinError, match=message):
        fitted.recommend("ada", **arguments)


def test_threads_may_ask_while_posts_arrive(recommender, fitted, future):
    with ThreadPoolExecutor(3) as pool:
        asking = [
            pool.submit(lambda: [len(recommender.recommend("ada")) for _ in range(50)]) for _ in range(2)
        ]
        for post in future[:200]:
            recommender.observe([post])
    assert all(job.result() == [10] * 50 for job in asking)


def test_conversations_that_have_closed_since_still_teach_the_ranker(past):
    archived = Community.of(past.posts[:1000].with_columns(closed=True))
    assert Recommender().fit(archived).trained


def test_routing_goes_down_the_list_when_the_likeliest_are_taken(recommender, say):
    asked = {say(f"new{i}", "Which telescope?") for i in range(80)}
    assert asked <= set(
        recommender.route(1, per_person=1, active_within=timedelta(hours=1))["conversation_id"]
    )


def test_allow_exclude_and_channels_work_wherever_conversations_are_listed(fitted):
    near = fitted.latest(1)[0]
    for listed in (
        lambda **scope: ids(fitted.recommend("ada", 30, **scope)),
        lambda **scope: ids(fitted.similar(near, 30, **scope)),
        lambda **scope: fitted.latest(30, **scope),
        lambda **scope: fitted.digest(3, active_within=timedelta(1), **scope)["conversation_id"].to_list(),
        lambda **scope: fitted.route(1, active_within=timedelta(9), **scope)["conversation_id"].to_list(),
    ):
        first, *_ = usual = listed()
        channel = fitted.conversation(first).channel
        assert set(listed(allow=[first])) == {first} and listed(allow=[]) == []
        assert first not in listed(exclude=iter([first])) and len(set(usual)) > 1
        assert {fitted.conversation(one).channel for one in listed(channels=[channel])} == {channel}


@pytest.mark.parametrize(
    ("module", "name", "job"),
    [
        (fitting, "boost", "refit"),
        (modelfile, "pack", "save"),
        (editor.Snapshot, "of", "save"),
        (digest, "answer_row", "digest"),
    ],
)
def test_feeds_are_answered_in_the_middle_of_a_long_job(
    recommender, say, monkeypatch, tmp_path, module, name, job
):
    say("ada")
    expected, answered, original = recommender.recommend("bo"), [], getattr(module, name)

    def pausing(*arguments):
        if not answered:
            answered.append(others.submit(recommender.recommend, "bo").result(timeout=60))
        return original(*arguments)

    monkeypatch.setattr(module, name, pausing)
    with ThreadPoolExecutor(1) as others:
        getattr(recommender, job)(*[tmp_path / "forum.chimein"] * (job == "save"))
    assert answered and all(one == expected for one in answered)


def test_a_reader_keeps_its_version_through_every_kind_of_change(recommender, future, past):
    snapshot = recommender.editor.snapshot

    def asked():
        return [feed.recommend(Listing.of(snapshot, user, 20, None, {}), None) for user in ("ada", "bo")]

    before = asked()
    recommender.observe(future)
    recommender.observe(past.posts.tail(200).with_columns(text=pl.lit("edited")))
    recommender.hide(before[0][0].conversation_id), recommender.forget("bo"), recommender.mute("ada", "cy")
    assert asked() == before != [recommender.recommend(user, 20) for user in ("ada", "bo")]


def test_endless_edits_do_not_grow_the_index_without_bound(recommender, past):
    recommender.mute("ada", "bo")
    before = answers(recommender)
    for likes in range(6):
        recommender.observe(past.posts.with_columns(likes=likes))
    assert len(recommender.editor.snapshot.index.rows) < 3 * len(past) and answers(recommender) == before
