"""Related conversations, and the search for the nearest openings."""

from collections import Counter

import numpy as np
import pytest

from chimein import ChimeinError, Recommender
from chimein.recommender import openings, related, similarity
from chimein.recommender.openings import Point
from chimein.recommender.visibility import Criteria
from chimein.vectors import UNIT
from tests.planted import SUBJECTS, Forum, fitted_on, ids, planted, subject_of, text_on, words_of

QUESTION = "My dobsonian telescope loses collimation whenever the mirror cools"
NO_SENTENCE = np.zeros((1, 0), np.int8)


@pytest.fixture
def forum():
    return Forum.of()


def scores(found):
    return {one.conversation_id: one.score for one in found}


@pytest.mark.parametrize("words", [2, 5])
@pytest.mark.parametrize(("start", "most"), [(0, 0), (0, 1), (0, 40), (250, 40), (290, 40), (300, 40)])
def test_the_shortlist_is_the_nearest_by_signs_and_the_latest_of_equals(words, start, most):
    bits = np.random.default_rng(0).random((301, 64 * words)) < 0.5
    bits[297], bits[298] = bits[300], ~bits[300]
    signs, distances = np.packbits(bits, axis=1).view(np.uint64), (bits != bits[300]).sum(axis=1)
    expected = sorted(range(start, 300), key=lambda slot: (distances[slot], -slot))[:most]
    assert openings._shortlisted(signs[:300], signs[300], start, most).tolist() == sorted(expected)[::-1]


def test_nearest_equals_brute_force_through_every_kind_of_change(forum):
    recommender = forum.recommender
    point = Point(recommender.editor.snapshot.fitted.word_vectors.encode([QUESTION]).vectors, NO_SENTENCE)

    def check(snapshot):
        index, vectors = snapshot.index, snapshot.vectors
        texts = {}
        for post in index.community(hidden=False).posts.iter_rows(named=True):
            texts.setdefault(post["conversation_id"], f"{post['title'] or ''}\n{post['text']}")
        products = snapshot.fitted.word_vectors.encode(list(texts.values())).vectors @ point.vector[0].astype(
            int
        )
        closeness = dict(zip(texts, products.tolist(), strict=True))
        found = [index.conversations[one] for one in snapshot.openings.nearest(vectors, point, 10**6)]
        assert sorted(found) == sorted(texts)
        assert [closeness[name] for name in found] == sorted(closeness.values(), reverse=True)
        short = snapshot.openings.nearest(vectors, point, 10**6, 100)
        assert len({index.conversations[one] for one in short} & set(found[:10])) >= 8

    check(first := recommender.editor.snapshot)
    for change in (
        lambda: forum.say("new", "ada", QUESTION),
        lambda: recommender.observe({"post_id": "bread-1", "title": "Comet", "text": QUESTION}),
        lambda: recommender.delete("stars-6"),
        lambda: recommender.delete("stars-0"),
        lambda: recommender.hide("new"),
        lambda: recommender.forget("stars-fan1"),
        lambda: recommender.unhide("new"),
        lambda: forum.say("answer", "bo", "rye dough", parent_id="late"),
        lambda: forum.say("late", "cy", "comet orbit", created_at=forum.now - 600),
    ):
        change()
        check(recommender.editor.snapshot)
    check(Recommender.from_contents(recommender.to_contents()).editor.snapshot)
    latest = first.openings.nearest(first.vectors, point, 12)
    assert {first.index.conversations[one] for one in latest} == set(
        planted().posts["conversation_id"].unique(maintain_order=True)[-12:]
    )


@pytest.mark.parametrize("language", SUBJECTS)
def test_related_conversations_share_the_subject_and_the_words_shown(language):
    recommender, rng = fitted_on(language), np.random.default_rng(3)
    for number, subject in enumerate(SUBJECTS[language]):
        name, draft = f"{subject}-{number}", text_on(subject, rng, language)
        by_id, by_text = recommender.similar(name), recommender.similar(text=draft)
        assert name not in ids(by_id)
        for found in by_id, by_text:
            assert [subject_of(one) for one in ids(found)] == [subject] * 10
            assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
            assert 0 < found[-1].score <= found[0].score < 1
        for one in by_text:
            posts = planted(language).posts.filter(conversation_id=one.conversation_id)
            theirs = " ".join([*posts["title"].drop_nulls(), *posts["text"]])
            assert one.shared_words and all(word in draft and word in theirs for word in one.shared_words)


def test_the_signals_of_text_equal_plain_sums():
    snapshot = fitted_on().editor.snapshot
    model, draft = snapshot.fitted.word_vectors, "comet orbit telescope zorblat idea nebula mirror"
    request = similarity.Request(similarity.Asked.draft(snapshot, draft), 10, Criteria(closed=True))
    asked = model.encode([draft])
    weights = dict(asked.terms.tolist())
    for number, row in list(zip(*similarity.described(snapshot, request), strict=True))[::10]:
        posts = planted().posts.filter(conversation_id=snapshot.index.conversations[number])
        encoded = [model.encode([text]) for text in posts["title"].fill_null("") + "\n" + posts["text"]]
        cosines = [one.vectors[0].astype(int) @ asked.vectors[0] / UNIT**2 for one in encoded]
        shared = [
            sum(weight * weights.get(term, 0) for term, weight in one.terms.tolist()) for one in encoded
        ]
        uses = Counter(term for one in encoded for term in one.terms["term"].tolist())
        damping = 1.2 * (0.25 + 0.75 * len(posts) / related._USUAL_POSTS)
        expected = {
            "opening_vector": cosines[0],
            "opening_terms": shared[0],
            "best_post": max(shared),
            "coverage": sum(uses[term] / (uses[term] + damping) * weights[term] ** 2 for term in weights),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_a_duplicate_comes_first_at_once_and_a_draft_changes_nothing(forum):
    forum.say("first", "stars-fan0", QUESTION)
    lexicon = forum.recommender.editor.snapshot.index.lexicon
    size, draft = len(lexicon), "Collimation of a dobsonian drifts overnight"
    (best,) = forum.recommender.similar(text=draft, k=1)
    assert best.conversation_id == "first" and set(best.shared_words) == {"collimation", "dobsonian"}
    assert len(lexicon) == size
    assert ids(forum.recommender.similar(forum.say("second", "stars-fan1", draft), 1)) == ["first"]


def test_a_word_that_only_a_reply_has_finds_its_conversation(forum):
    forum.say("reply", "ada", "That is dobsonian collimation", parent_id="bread-1")
    assert "bread-1" in ids(forum.recommender.similar(text="dobsonian collimation", k=3))


def test_an_opening_with_no_words_is_read_by_its_replies(forum):
    forum.say("picture", "ada", "🙂"), forum.say("reply", "bo", "comet nebula orbit", parent_id="picture")
    assert {subject_of(name) for name in ids(forum.recommender.similar("picture"))} == {"stars"}


def test_closed_conversations_count_and_hidden_ones_do_not(forum):
    recommender = forum.recommender
    forum.say("old", "stars-fan0", QUESTION, closed=True)
    before = recommender.similar(text=QUESTION)
    recommender.close(before[1].conversation_id)
    assert recommender.similar(text=QUESTION) == before and before[0].conversation_id == "old"
    recommender.hide("old")
    assert "old" not in ids(recommender.similar(text=QUESTION, k=1000))


def test_answered_keeps_those_in_which_another_member_posted(forum):
    for name, author, more in ("own", "ada", {}), ("bot", "robot", {"bot": True}), ("real", "bo", {}):
        (
            forum.say(name, "ada", f"{QUESTION} {name}"),
            forum.say(f"{name}.1", author, "Yes", parent_id=name, **more),
        )
        found = ids(forum.recommender.similar(text=QUESTION, allow=[name], answered=True))
        assert found == [name] * (name == "real")
    found = ids(forum.recommender.similar(text="comet nebula", k=40, answered=True))
    assert len(found) == 40 and all(forum.recommender.conversation(name).people > 1 for name in found)


def test_solved_follows_the_accepted_post(forum):
    recommender = forum.recommender
    before = scores(recommender.similar(text=QUESTION, allow=["stars-6"]))
    assert recommender.similar(text=QUESTION, solved=True) == []
    recommender.observe([{"post_id": name, "accepted": True} for name in ("stars-6.1", "bread-1.2")])
    assert ids(recommender.similar(text=QUESTION, solved=True)) == ["stars-6"]
    assert ids(recommender.similar("stars-0", solved=True)) == ["stars-6", "bread-1"]
    found = recommender.similar(text=QUESTION, k=1000)
    assert {one.conversation_id for one in found if one.solved} == {"stars-6"}
    assert scores(recommender.similar(text=QUESTION, allow=["stars-6"]))["stars-6"] > before["stars-6"]
    recommender.delete("stars-6.1"), recommender.observe({"post_id": "bread-1.2", "accepted": False})
    assert recommender.similar(text=QUESTION, solved=True) == []


def test_links_from_like_conversations_bring_one_in_other_words():
    """The two runs differ in their links alone."""

    def with_links(links):
        forum = Forum.of()
        for n in range(5):
            forum.say(f"asked{n}", f"stars-fan{n}", f"dobsonian collimation {words_of('stars')[n]}")
            forum.say(f"told{n}", f"stars-fan{(n + 1) % 5}", "See this", parent_id=f"asked{n}", links=links)
        return forum.recommender

    def score(recommender):
        return scores(recommender.similar(text=QUESTION, k=50)).get("bread-1", 0)

    linked = with_links(["bread-1", "no such conversation"])
    assert score(linked) > score(with_links([])) == 0
    assert "bread-1" not in ids(linked.similar(text=QUESTION, k=50, exclude=["bread-1"]))
    for n in range(5):
        linked.delete(f"told{n}")
    assert score(linked) == 0


def test_a_narrow_filter_looks_past_the_shortlist(forum, monkeypatch):
    monkeypatch.setattr(similarity, "SHORTLIST", 10), monkeypatch.setattr(similarity, "OF_LATE", 10)
    forum.recommender.observe({"post_id": "bread-1.1", "accepted": True})
    assert ids(forum.recommender.similar("stars-0", solved=True)) == ["bread-1"]


@pytest.mark.parametrize("text", ["", " \n", "the and of", "?!", "@ada"])
def test_a_draft_that_says_nothing_is_like_nothing(text):
    assert fitted_on().similar(text=text) == []


@pytest.mark.parametrize(
    "text", ["https://a.example/b", "12345", "#zorblat", "x \ud83d\x00", "comet " * 50_000], ids=range(5)
)
def test_an_odd_draft_is_answered(text):
    assert len(fitted_on().similar(text=text, k=2)) == 2 * ("comet" in text)
    assert fitted_on().similar(text=text, k=0) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "a conversation_id or a text"),
        ({"conversation_id": "stars-0", "text": "comet"}, "not both"),
        ({"text": b"comet"}, "text must be a string"),
        ({"text": "comet", "k": -1}, "k must"),
        ({"text": "comet", "joined": False}, "no such filter: joined"),
        ({"conversation_id": "lost"}, "no conversation 'lost'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ChimeinError, match=message):
        fitted_on().similar(**arguments)


def test_a_vague_draft_scores_low_and_a_log_above_a_question_does_not_bury_it():
    recommender = fitted_on()
    assert recommender.similar(text="hobbyhub")[0].score < recommender.similar(text=QUESTION)[0].score / 10
    log = "".join(
        f"[10:{n % 60}:11][PID:{n}] File /usr/dough/oven.py, line {n}, in knead\n" for n in range(200)
    )
    found = ids(
        recommender.similar(text=f"Help\n{log}Which telescope shows a nebula, a comet or a galaxy?", k=3)
    )
    assert {name.partition("-")[0] for name in found} == {"stars"}
