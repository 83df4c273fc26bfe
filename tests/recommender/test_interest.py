"""Digests and feeds for members who have been away, and how their ranker is trained."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from chimein import Community, Recommender
from chimein.index import IndexWriter
from chimein.recommender import adapting, examples, feed, fitting
from chimein.recommender.adapting import Choices, adapt, weights_for
from chimein.recommender.examples import Examples
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.signals import SIGNALS
from chimein.recommender.snapshot import Snapshot
from tests.planted import DAY, SUBJECTS, Forum, fitted_on, ids, planted, subject_of, text_on


@pytest.fixture
def forum():
    return Forum.of()


def listed(recommender, user, k=10, **more):
    return recommender.digest(k, users=[user], **more)["conversation_id"].to_list()


def subjects(names):
    return {subject_of(name) for name in names}


@pytest.mark.parametrize("language", SUBJECTS)
def test_a_digest_has_the_weeks_unjoined_conversations_on_each_members_subject(language):
    posts, digest = planted(language).posts, fitted_on(language).digest(100)
    recent = posts.filter(pl.col("created_at") >= pl.col("created_at").max() - timedelta(7))
    expected = {
        (user, name)
        for user in set(posts["author"])
        for name in set(recent["conversation_id"])
        if subject_of(user) == subject_of(name)
    } - set(posts.select("author", "conversation_id").iter_rows())
    found = set(digest.select("user", "conversation_id").iter_rows())
    assert len(found & expected) > 0.8 * len(expected) and len(found & expected) > 0.95 * len(found)
    for _, rows in digest.group_by("user"):
        assert rows["rank"].to_list() == list(range(1, len(rows) + 1))
        assert rows["score"].is_sorted(descending=True)


@pytest.mark.parametrize("language", SUBJECTS)
def test_one_post_is_a_profile(language):
    forum, rng = Forum.of(language), np.random.default_rng(5)
    for subject in SUBJECTS[language]:
        forum.say(f"{subject}-own", user := f"{subject}-writer", text_on(subject, rng, language))
        assert subjects(listed(forum.recommender, user, 3)) == {subject}


@pytest.mark.parametrize("language", SUBJECTS)
def test_one_follow_is_a_profile(language):
    recommender = Forum.of(language).recommender
    for subject in SUBJECTS[language]:
        recommender.observe(follows={"follower": f"{subject}-reader", "followee": f"{subject}-fan0"})
        assert subjects(listed(recommender, f"{subject}-reader", 3)) == {subject}


def test_weak_matches_come_only_with_fill(forum):
    strong, filled = (listed(forum.recommender, "stars-fan0", 20, fill=fill) for fill in (False, True))
    assert 0 < len(strong) < len(filled) == 20
    assert set(strong) < set(listed(forum.recommender, "stars-fan0", 1000, fill=True))
    others = [name for name in filled if subject_of(name) != "stars"]
    assert listed(forum.recommender, "stars-fan0", allow=others) == []


def test_a_member_with_no_match_gets_no_digest(forum):
    forum.say("own", "knitter", "Purl stitches in merino yarn")
    users = ["knitter", "stranger", "stars-fan0", "stars-fan0"]
    assert forum.recommender.digest(1, users=users)["user"].to_list() == ["stars-fan0"]
    assert forum.recommender.digest(1, users=users, fill=True)["user"].to_list() == users[:3]
    nobody = forum.recommender.digest(users=[])
    assert nobody.is_empty() and nobody.schema == forum.recommender.digest(1).schema


def test_a_forgotten_member_is_a_stranger_at_once(forum):
    forum.recommender.forget("stars-fan0")
    theirs, strangers = (
        forum.recommender.digest(users=[user], fill=True).drop("user", "name")
        for user in ("stars-fan0", "stranger")
    )
    assert theirs.equals(strangers)


def test_joined_conversations_are_left_out_unless_asked_for(forum):
    forum.say("mine", "stars-fan0", "Which telescope for a comet?")
    forum.say("reply", "stars-fan1", "A wide eyepiece", parent_id="mine")
    assert "mine" not in listed(forum.recommender, "stars-fan0", 1000, fill=True)
    assert "mine" in listed(forum.recommender, "stars-fan0", joined=True)


def test_a_row_has_an_excerpt_of_what_the_starter_says(forum):
    text = "Hi all,\nMy telescope loses the comet.\n```\nmount.slew(3)\n```"
    forum.say("new", "stars-fan1", text, title="Lost comet", url="https://forum.example/new")
    (row,) = forum.recommender.digest(users=["stars-fan0"], allow=["new"], fill=True).to_dicts()
    assert (row["title"], row["url"]) == ("Lost comet", "https://forum.example/new")
    assert row["excerpt"] == "My telescope loses the comet."


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("accounts", [1, 6])
def test_no_other_copy_of_a_flood_that_was_sent_is_sent(forum, accounts, fill):
    advert = "Cheap telescope eyepiece tripod mirror for every nebula comet galaxy, model {}"
    flood = {forum.say(f"spam{n}", f"seller{n % accounts}", advert.format(n)) for n in range(6)}
    first = forum.recommender.digest(30, users=["stars-fan0"], fill=fill)
    assert len(flood & set(first["conversation_id"])) == 1
    forum.say("real", "stars-fan1", "An eclipse and a meteor on one night, at full aperture")
    second = set(listed(forum.recommender, "stars-fan0", 30, sent=first, fill=fill))
    assert "real" in second and not second & {*flood, *first["conversation_id"]}
    assert len(flood & set(listed(forum.recommender, "stars-fan2", 30, sent=first, fill=fill))) == 1


def test_a_match_is_found_behind_hundreds_of_livelier_conversations(forum):
    rng = np.random.default_rng(0)
    forum.say("quiet", "stars-fan1", "Which telescope eyepiece for a comet or a nebula?")
    for n in range(250):
        forum.say(f"bread-new{n}", f"bread-fan{n % 5}", text_on("bread", rng))
    forum.say("own", "new", "A comet and a nebula in my telescope")
    assert "quiet" in listed(forum.recommender, "new", 20)
    assert "quiet" in ids(forum.recommender.recommend("new", 20, away=True))


def test_a_feed_for_one_who_is_away_goes_by_interest(forum):
    recommender, since = forum.recommender, forum.now - 7 * DAY
    away = recommender.recommend("stars-fan0", 3, away=True, joined=False, active_since=since)
    assert ids(away) == listed(recommender, "stars-fan0", 3, fill=True) and subjects(ids(away)) == {"stars"}


def test_silence_counts_as_away_only_for_conversations_not_joined(forum):
    def guesses_away(user, silence, joined):
        options = {"at": forum.now + silence, "joined": joined}
        ask = forum.recommender.recommend
        return ask(user, **options) != ask(user, away=False, **options)

    forum.say("own", "stars-fan0", "A comet")
    long = feed.AWAY.total_seconds() + 60
    assert guesses_away("stars-fan0", long, joined=False)
    assert not guesses_away("stars-fan0", long, joined=True)
    assert not guesses_away("stars-fan0", long - 120, joined=False)
    assert not guesses_away("stranger", long, joined=False)


NAMES = "subject_lift", "term_match", "answers_since_last"


def chosen_by(weights, queries, seed=0):
    """Queries of ten rows, of which one is chosen by the softmax of a rule over a sample of rows."""
    rng = np.random.default_rng(seed)
    features, chances = rng.normal(size=(queries * 10, len(NAMES))), rng.uniform(0.2, 1, queries * 10)
    features[:, 0] += np.log(chances)  # So that a fit that ignored the sampling would be wrong.
    values = np.zeros((len(features), len(SIGNALS)), np.float32)
    values[:, list(map(SIGNALS.index, NAMES))] = np.sinh(features)
    scores = (features @ weights - np.log(chances) + rng.gumbel(size=len(chances))).reshape(-1, 10)
    replied = (scores == scores.max(axis=1, keepdims=True)).ravel()
    return Examples(values, replied, chances, np.arange(queries + 1) * 10)


def rule_of(*weights):
    return dict(zip(NAMES, weights, strict=True))


@pytest.mark.parametrize("strength", [1.0, 200.0])
def test_adapted_weights_are_scipys_optimum(strength):
    given, prior = chosen_by([1.5, -0.5, -1.0], 300), np.array([0.3, 0.3, -0.4])
    features = np.arcsinh(given.values[:, list(map(SIGNALS.index, NAMES))].astype(float)).reshape(300, 10, 3)
    spreads = np.sqrt(features.var(axis=1).mean(axis=0))

    def objective(weights):
        scores = features @ weights - np.log(given.chances).reshape(300, 10)
        ridge = strength / 2 * (((weights - prior) * spreads) ** 2).sum()
        return logsumexp(scores, axis=1).sum() - scores.ravel()[given.replied].sum() + ridge

    expected = minimize(objective, prior, method="SLSQP", bounds=[(0, None), (0, None), (None, 0)]).x
    np.testing.assert_allclose(weights_for(Choices.of(given, NAMES), prior, strength), expected, atol=0.01)


def test_planted_weights_are_found_and_no_sign_changes():
    start = rule_of(0.3, 0.3, -0.4)
    found = adapt(chosen_by([1.2, 0.1, -0.8], 6000), start).rule
    assert found == pytest.approx(rule_of(1.2, 0.1, -0.8), abs=0.1)
    found = adapt(chosen_by([1.2, -1, 1], 2000), start).rule
    assert found["subject_lift"] > 0.3 and found["term_match"] == found["answers_since_last"] == 0


def test_the_rule_stays_if_labels_are_few_or_later_ones_disagree():
    start, other = rule_of(0.5, 0.5, -0.5), [2, 0, -2]
    assert adapt(chosen_by(other, adapting.MIN_QUERIES - 1), start).rule == start
    later = round(3000 * adapting.HELD_OUT)
    drifting = Examples.joined([chosen_by(other, 3000 - later), chosen_by([0.5, 0.5, -0.5], later, seed=1)])
    assert adapt(drifting, start).rule == start


def test_signals_that_are_left_out_get_no_weight():
    given, start = chosen_by([1, 1, -1], 500), rule_of(0.3, 0.3, -0.4)
    assert list(adapt(given, start, NAMES[1:]).rule) == ["subject_lift"]
    assert adapt(given, start, NAMES).rule == {}


def questions_of(index, start):
    return examples._digest_questions(index, start, examples.reply_rows(index, start))


def test_a_digests_question_is_labelled_with_the_conversations_that_were_joined(past):
    index, posts = IndexWriter.of(past).index, past.posts.with_row_index()
    opened, joined, debut = (
        {row[:-1]: row[-1] for row in posts.group_by(*keys).agg(pl.min("index")).iter_rows()}
        for keys in (["conversation_id"], ["author", "conversation_id"], ["author"])
    )
    openings = sorted(row for row in opened.values() if row >= 1000)
    cuts, expected = openings[:: examples.STRETCH], {}
    for cut, end in zip(cuts, [*cuts[1:], len(posts)], strict=True):
        for (user, name), row in joined.items():
            coming, latest = cut <= opened[name,] < min(end, row), cuts[0] <= cut <= row < end
            if debut[user,] < cut and (coming or (latest and opened[name,] < cut)):
                expected.setdefault((cut, user, coming), set()).add(name)
    questions = questions_of(index, 1000)
    found = {
        (one.row, index.members[one.member], one.coming is not None): {
            index.conversations[number] for number in one.joined
        }
        for one in questions
    }
    assert found == expected and {coming for *_, coming in found} == {False, True}
    assert all(set(one.joined) <= set(one.coming) for one in questions if one.coming is not None)


def test_interest_examples_use_nothing_after_their_moment_but_the_opening_asked_about(
    community, fitted, monkeypatch
):
    """The other side holds the posts and follows before the moment, and one coming opening."""
    monkeypatch.setattr(
        examples, "_sampled", lambda replied, *_: (np.arange(len(replied)), np.ones(len(replied)))
    )

    def snapshot_of(community):
        return Snapshot.of(IndexWriter.of(community).index, fitted.editor.snapshot.fitted, Exclusions())

    whole = snapshot_of(community)
    questions = questions_of(whole.index, len(fitted))
    coming, latest = ([one for one in questions if (one.coming is None) == kind] for kind in (False, True))
    for question in *coming[:: len(coming) // 6], *latest[:: len(latest) // 3]:
        posts, name = community.posts, whole.index.conversations[question.joined[0]]
        follows = community.follows.filter(pl.col("followed_at") < posts["created_at"][question.row])
        # The opening at the question's row marks the moment.
        known = pl.concat([posts[: question.row + 1], posts.filter(conversation_id=name)[:1]])
        part = snapshot_of(Community.of(known.unique("post_id", maintain_order=True), follows))
        own = question._replace(member=part.index.members.find(whole.index.members[question.member]))
        trained = examples.interest_examples(whole, [question], seed=0).values
        if question.coming is not None:
            own = own._replace(coming=part.index.conversations.find_all([name]))
            trained = trained[question.coming == question.joined[0]]
        expected = examples.interest_examples(part, [own], seed=0).values
        assert trained.shape == expected.shape and len(trained)
        assert [
            s for s, same in zip(SIGNALS, (trained == expected).all(axis=0), strict=True) if not same
        ] == []


def test_each_stage_is_described_by_models_that_have_not_seen_its_labels(monkeypatch):
    """Each learner is given the posts before a stage, and each question's labels come after them."""
    seen, asked, total = {"joint": [], "personal": [], "vectors": [], "draw": []}, [], len(planted())

    def spy(owner, name, note):
        original = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *given, **more: (note(*given, **more), original(*given, **more))[1]
        )

    learn, read_by = fitting.Trainer.learn, {}

    def learning(trainer, rows):
        """Word vectors are learned ahead of the stages, so each is known by what it read."""
        encoder = learn(trainer, rows)
        read_by[encoder.model] = rows.max() + 1
        seen["vectors"].append(rows.max() + 1)
        return encoder

    def asking(kind):
        def note(snapshot, questions, _):
            rows = [getattr(one, "row", one) for one in questions]
            counts = {counts[-1] for name, counts in seen.items() if name != "vectors"}
            asked.append((kind, min(rows), {*counts, read_by[snapshot.fitted.word_vectors]}))

        return note

    spy(fitting.TopicDiscourseModel, "fit", lambda _, posts, **__: seen["joint"].append(len(posts)))
    spy(fitting.personal, "learn", lambda _, before, **__: seen["personal"].append(before))
    spy(fitting.personal.Parameters, "recounted", lambda _, __, rows: seen["personal"].append(rows.max() + 1))
    monkeypatch.setattr(fitting.Trainer, "learn", learning)
    spy(fitting, "_draw", lambda _, count: seen["draw"].append(count))
    for kind in "conversation", "member", "interest":
        spy(examples, f"{kind}_examples", asking(kind))
    Recommender(topics=6).fit(planted())
    assert all(
        counts == [*(int(share * total) for share in fitting.STAGES), total] for counts in seen.values()
    )
    assert len(asked) == 3 * len(fitting.STAGES)
    assert [kind for kind, first, counts in asked if first < max(counts)] == []


def test_the_draw_of_a_subject_is_a_ridge_regression_on_the_people_so_far():
    snapshot, count = fitted_on().editor.snapshot, 700
    threads = (
        planted()
        .posts[:count]
        .with_row_index()
        .group_by("conversation_id")
        .agg(pl.min("index"), pl.col("author").n_unique().log())
    )
    vectors = snapshot.vectors.vectors.array[threads["index"]] / fitting.UNIT
    ridge = np.sqrt(fitting._DRAW_RIDGE) * np.eye(vectors.shape[1])
    people = np.append(threads["author"] - threads["author"].mean(), np.zeros(len(ridge)))
    expected = np.linalg.lstsq(np.vstack([vectors, ridge]), people)[0]
    np.testing.assert_allclose(fitting._draw(snapshot, count)[0], expected, atol=1e-5)


def test_lively_weak_matches_do_not_displace_the_best_strong_ones(forum):
    strong, rng = listed(forum.recommender, "stars-fan0", 3), np.random.default_rng(1)
    lively = [f"bread-new{n}" for n in range(20)]
    for reply in range(100):
        for n, name in enumerate(lively):
            author = f"bread-fan{(n + reply) % 5}"
            forum.say(f"{name}.{reply}", author, text_on("bread", rng), conversation_id=name)
    filled = listed(forum.recommender, "stars-fan0", 4, allow=[*strong, *lively], fill=True)
    assert len(strong) == 3 and set(strong) < set(filled)


def test_an_emptied_post_is_neither_sent_nor_related(forum):
    title = "telescope nebula eyepiece comet"
    forum.say("whole", "cy", "Which galaxy?", title=title)
    assert "whole" in listed(forum.recommender, "stars-fan0", 50)
    assert "whole" in ids(forum.recommender.similar(text=title))
    forum.recommender.observe({"post_id": "whole", "text": "(post deleted by author)"})
    assert "whole" not in listed(forum.recommender, "stars-fan0", 500, fill=True)
    assert "whole" not in ids(forum.recommender.similar(text=title))


def test_a_channel_alone_is_no_match(forum):
    forum.say("own", "ada", "zorblat quibbing", channel="help")
    forum.say("new", "bo", "flurn grackle", channel="help")
    (reasons,) = forum.recommender.digest(users=["ada"], allow=["new"], fill=True)["reasons"].to_list()
    assert "in help, where you post" in reasons and listed(forum.recommender, "ada", allow=["new"]) == []


def test_one_answer_does_not_let_a_flood_through(forum):
    rng = np.random.default_rng(2)
    names = [forum.say(f"spam{n}", "seller", text_on("stars", rng)) for n in range(10)]
    forum.say("stop", "stars-fan1", "Please stop.", parent_id="spam0")
    found = ids(forum.recommender.recommend("stars-fan0")), listed(forum.recommender, "stars-fan0")
    assert [1 <= len(set(one) & set(names)) <= 2 for one in found] == [True, True]
