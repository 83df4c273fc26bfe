"""Related conversations: which links count, what a system is shown, and the search that is the baseline."""

import math

import pytest

from chimein import evaluation
from chimein.evaluation.keywords import Bm25


class Spy:
    """Puts the conversation before this one second."""

    def fit(self, community):
        self.log, self.asked = community.posts["conversation_id"].to_list(), []
        self.fits = [len(self.log)]

    def observe(self, posts, follows):
        self.log += [post["conversation_id"] for post in posts]

    def refit(self):
        self.fits.append(len(self.log))

    def similar(self, conversation_id, k):
        self.asked.append(self.log.index(conversation_id) == len(self.log) - 1)
        return ["x", list(dict.fromkeys(self.log))[-2]]


def test_a_system_is_asked_at_the_opening_post_and_refits_twice(linked):
    spy = Spy()
    results = evaluation.related(linked, systems={"spy": spy})
    assert spy.fits == [600, 900, 1200] and all(spy.asked)
    assert results.table.filter(system="spy")["value"].to_list() == pytest.approx([1, 1 / math.log2(3)])
    assert results.table["system"].unique(maintain_order=True).to_list() == ["chimein", "bm25", "spy"]


def test_only_others_links_to_earlier_conversations_count(written):
    log = []
    for n in range(50):
        log += [
            (f"c{n}", "ada", "", ["c0"]),
            (f"c{n}", "ada", "", ["c1"]),
            (f"c{n}", "bo", "", ["c0", "c2", f"c{n}", f"c{n + 1}", "nowhere"]),
            (f"c{n}", "cy", "", ["c2", "c3"]),
        ]
    details = evaluation.related(written(log), systems={"chimein": Spy()}).details.filter(system="chimein")
    assert details.select("unit", "right").rows() == [(f"c{n}", ["c2", "c3"]) for n in range(20, 50)]


def test_too_few_links_are_told(community, linked):
    with pytest.raises(evaluation.TooSmallError, match="needs the column links"):
        evaluation.related(community)
    with pytest.raises(evaluation.TooSmallError, match="needs 20 conversations whose replies link to an"):
        evaluation.related(linked.posts.head(60))


def test_bm25_by_hand(written):
    texts = "The cats, the cat and the dog", "A dog", "Birds", "cat dogs"
    community, search = written([*zip("abcd", "wxyz", texts, strict=True), ("c", "w", "cat cat")]), Bm25()
    search.fit(community.subset(community.posts["conversation_id"] == "a"))
    search.observe(community.posts[1:].to_dicts(), [])
    cat, dog = math.log(1 + 2.5 / 2.5), math.log(1 + 1.5 / 3.5)
    long, short = (1.5 * (0.25 + 0.75 * words / 1.75) for words in (3, 1))
    assert search.scores(3)[:3] == pytest.approx(
        [cat * 2 / (2 + long) + dog / (1 + long), dog / (1 + short), 0]
    )
    assert search.similar("d", 9) == ["a", "b", "c"]
