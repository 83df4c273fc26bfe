from datetime import timedelta

import numpy as np
import pytest

from chimein.recommender.floods import survivors

ADVERT = (
    "Which telescope? Luxury Geneva watches, sapphire dial, leather strap, courier to {} {} http://{}.example"
)
TEMPLATE = (
    "Issue summary: describe the behaviour, the browser and the environment. {} Technical details: firmware "
    "version, mount, operating platform, installation method. Traceback: driver socket timeout in serial "
    "handler, retry limit exceeded, watchdog reset, controller halted, buffer flushed, daemon terminated."
)
NEWS = "Comet fragment strikes Jupiter, observatory confirms bright impact flash tonight"
SUBJECTS = "nebula eyepiece", "sourdough starter", "bicycle chain", "tomato blight", "violin rosin"


def ids(found):
    return [one.conversation_id for one in found]


def surviving(recommender, names, k=100, user=""):
    snapshot = recommender.editor.snapshot
    ranked, member = snapshot.index.conversations.find_all(names), snapshot.index.members.find(user)
    return [names[place] for place in survivors(snapshot, ranked, k, member)]


@pytest.fixture
def asked(say):
    """Three different questions from one newcomer."""
    return [say("new", f"Which {subject}?") for subject in SUBJECTS[:3]]


def test_an_unanswered_starter_keeps_their_first_and_the_list_is_filled(recommender, asked):
    real = recommender.latest(6, exclude=asked)
    assert surviving(recommender, asked[::-1] + real, 4) == [asked[-1], *real[:3]]
    assert surviving(recommender, asked, 0) == surviving(recommender, []) == []


@pytest.mark.parametrize(
    ("author", "more", "places"),
    [("ada", {}, 3), ("new", {}, 1), ("cy", {"bot": True}, 1), ("puppet", {}, 1)],
)
def test_only_another_member_s_answer_lifts_the_limit(recommender, say, asked, author, more, places):
    say(author, parent_id=asked[0], **more)
    assert surviving(recommender, asked) == asked[:places]


def test_an_answer_anywhere_counts_until_it_is_deleted(recommender, say, asked):
    answer = say("bo", parent_id=say("new", parent_id=say("ada")))
    assert surviving(recommender, asked) == asked
    recommender.delete(answer)
    assert surviving(recommender, asked) == asked[:1]


def test_a_ring_counts_only_once_the_community_answers_it(recommender, say, asked):
    reply = say("puppet", parent_id=asked[0])
    say("new", parent_id=reply)
    assert surviving(recommender, asked) == asked[:1]
    say("ada", parent_id=reply)
    assert surviving(recommender, asked) == asked


def test_fresh_accounts_count_where_two_came_for_that_conversation_alone(recommender, say, asked):
    for puppet in "puppet", "another":
        say(puppet, parent_id=asked[0]), say(puppet, parent_id=asked[1])
    say("reader", parent_id=asked[2]), say("reader", parent_id=asked[2])
    assert surviving(recommender, asked) == asked[:1]
    say("passer-by", parent_id=asked[2])
    assert surviving(recommender, asked) == [asked[0], asked[2]]


def test_a_template_from_many_accounts_and_a_double_post_have_one_place_each(recommender, say):
    towns = "Paris", "Lisbon Portugal", "Oslo", "Lima Peru"
    adverts = [say(f"seller{i}", ADVERT.format(town, i, f"shop{i}")) for i, town in enumerate(towns)]
    twice = [say("ada", NEWS), say("ada", NEWS + " again!")]
    assert surviving(recommender, adverts + twice) == [adverts[0], twice[0]]


def test_questions_that_share_a_template_and_a_log_are_not_copies(recommender, say):
    own = (
        ("Focuser slips", "The crayford creeps under a heavy camera."),
        ("Dew heater", "My corrector fogs up."),
    )
    names = [say(f"new{i}", TEMPLATE.format(text), title=title) for i, (title, text) in enumerate(own)]
    assert surviving(recommender, names) == names


def test_two_lively_conversations_on_one_story_both_stay(recommender, say):
    names = [say("ada", NEWS), say("bo", NEWS)]
    for name, author in zip(names, ("bo", "ada"), strict=True):
        say("cy", parent_id=name)
        assert surviving(recommender, names) == names[:1]
        say(author, parent_id=name)
    assert surviving(recommender, names) == names


def test_a_member_keeps_every_conversation_that_they_posted_in(recommender, say):
    names = [say("ada", NEWS), say("ada", NEWS)]
    for name in names:
        say("ada", parent_id=say("bo", parent_id=name))
    assert surviving(recommender, names, user="cy") == names[:1]
    assert set(names) <= set(ids(recommender.recommend("bo")))


@pytest.mark.parametrize(("threads", "accounts"), [(10, 1), (10, 10), (600, 1), (600, 600)])
def test_a_flood_has_one_place_in_every_list_and_the_lists_stay_full(
    recommender, say, future, threads, accounts
):
    near, start = say("cy", "Which telescope for Geneva?"), future[0]["created_at"].timestamp() + 9
    before = recommender.latest(9)
    recommender.observe(
        {"post_id": f"spam{i}", "author": f"seller{i % accounts}", "created_at": start + i / 100}
        | {"text": f"Which telescope in Geneva has sapphire lenses and a leather strap, model {i}?"}
        for i in range(threads)
    )
    digest = recommender.digest(10, fill=True, active_within=timedelta(hours=2))
    for size, listed in (
        (10, ids(recommender.recommend("ada"))),
        (60, ids(recommender.recommend("ada", 60))),
        (10, ids(recommender.recommend("ada", diversity=0.5))),
        (10, ids(recommender.similar(near))),
        (10, recommender.latest(10)),
        (10, digest.filter(user="cy")["conversation_id"].to_list()),
    ):
        assert len(listed) == size and np.char.startswith(listed, "spam").sum() <= 1
    assert recommender.latest(10) == [f"spam{threads - 1}", *before]
    assert {name for name in recommender.route()["conversation_id"] if "spam" in name} == {"spam0"}
