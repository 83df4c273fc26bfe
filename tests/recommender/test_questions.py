import math
from itertools import product

import polars as pl
import pytest

from chimein import Community, Recommender
from chimein.recommender.questions import waiting


def waits(recommender):
    snapshot = recommender.editor.snapshot
    return [snapshot.index.conversations[number] for number in waiting(snapshot, -math.inf, None, {})]


def holding(posts):
    rows = [
        {"post_id": f"p{i}", "author": f"a{i}", "created_at": 1e9 + i} | post for i, post in enumerate(posts)
    ]
    return Recommender().fit(Community.of(pl.DataFrame(rows)))


QUESTIONS = [
    "Which telescope?",
    "Error when installing the driver",
    "I can't get the mount to work",
    "How to align a finder",
    "Where can I buy a cheap eyepiece for under $50? I saw https://shop.example/x",
    "Version 2 was just released and it crashes on my laptop. Any ideas?",
    "Is the driver fixed in version 2?",
    "My deleted photos are back, why?",
    "¿Qué telescopio me recomendáis",
    "哪个望远镜最好？",
    "ما هو أفضل تلسكوب؟",
    "Ποιο τηλεσκόπιο να πάρω;",
    "Die Montierung funktioniert nicht",
]
OTHERS = [
    "Looking for cheap watches?",
    "Need a loan? Call now on +1 555 010 0199",
    "Tired of blurry views? We offer the best lenses: https://shop.example",
    "¿Buscas relojes baratos? Compra ahora",
    "Version 2.0 released\nIt fixes a crash. Questions? See the notes.",
    "We are happy to announce a star party. Who is coming?",
    "A photo of the moon: https://example.org/view?id=3",
    "[Solved] Which telescope?",
    "Which telescope? EDIT: never mind, found it",
]


def test_questions_are_told_from_adverts_and_announcements(recommender, say):
    texts = {say("new", text): text for text in QUESTIONS + OTHERS}
    assert [texts[name] for name in waits(recommender) if name in texts] == QUESTIONS


def test_emptied_posts_and_bots_do_not_ask(recommender, say):
    bodies = (
        "",
        "[removed]",
        "(post deleted by author)",
        "(post withdrawn by author, will be automatically deleted in 24 hours unless flagged)",
        "(Beitrag vom Verfasser gelöscht)",
    )
    names = {say("new", body, title="Which telescope?") for body in bodies}
    names.add(say("robot", "Which telescope?", bot=True))
    assert not names & set(waits(recommender))


def test_a_title_alone_asks_where_that_is_the_custom():
    assert len(waits(holding([{"title": "Which telescope?", "text": ""}] * 20))) == 20


@pytest.mark.parametrize(
    ("follow_ups", "still"),
    [
        (["Solved it, never mind"], False),
        (["I figured it out.", "Thanks for reading"], False),
        (["Ya funciona, gracias"], False),
        (["Bump"], True),
        (["Still not solved"], True),
        (["Has anyone solved this?"], True),
        (["I fixed the cable but it still fails"], True),
        (["Solved it", "Spoke too soon, the error is back"], True),
    ],
)
def test_the_starter_s_last_word_decides(recommender, say, follow_ups, still):
    question = say("new", "Why does the mount stall?")
    for text in follow_ups:
        say("new", text, parent_id=question)
    say("robot", "Marked as solved", parent_id=question, bot=True)
    assert (question in waits(recommender)) == still


def test_the_words_of_askers_are_learned_in_a_language_without_cues():
    things = list(product(("kaukoputki", "jalusta", "kamera", "okulaari", "suodatin"), range(8)))
    asking = [f"Osaako joku neuvoa miksi minun {thing} {n} ei toimi" for thing, n in things]
    telling = [f"Tässä on uusi {thing} {n} ja se oli todella hieno" for thing, n in things]
    texts = [asking[0], *(text + "?" for text in asking[1:]), *telling]
    assert waits(holding({"text": text} for text in texts)) == [f"p{i}" for i in range(len(asking))]
