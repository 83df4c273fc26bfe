import numpy as np
import pytest
from pytest import approx

from chimein.history import ALWAYS, History, Moment, parse_posts
from chimein.kernels import EMPTY
from chimein.personal import FRIENDS, OWN, DocumentTerms, Parameters, Workspace, enrich, learn, profile_of
from chimein.simulate import simulate


def indexed(community, parameters=None):
    history = History(community)
    return DocumentTerms(history, parameters or learn(history, before=len(history), seed=0))


def enriched(documents, user, moment=ALWAYS, work=None):
    """The community's share, and each term's own and friends' mass."""
    history, work = documents.history, work or Workspace.of()
    left = enrich(
        history.view, documents.view, documents.parameters.weights, history.members.find(user), moment, work
    )
    slots = np.flatnonzero(work.keys != EMPTY)
    return left, {documents.terms[work.keys[slot]]: tuple(work.mass[slot, [OWN, FRIENDS]]) for slot in slots}


@pytest.fixture(scope="module")
def community():
    return simulate(posts=800, seed=2).community


def test_document_terms_follow_new_posts_edits_and_removals(build):
    documents = indexed(build([("ada", "The shaders, my shaders and #gl @bo 42"), ("bo", "shader")]))

    def document(row):
        return [(documents.terms[term], share) for term, share in documents[row].tolist()]

    assert document(0) == [("shader", approx(2 / 3)), ("#gl", approx(1 / 3))]
    assert documents.spellings([0], documents.history.rows) == ["shaders"]
    documents.history.observe(
        parse_posts({"post_id": "p1", "author": "bo", "created_at": 1.7e9, "text": "vulkan"})
    )
    assert document(1) == [("vulkan", 1)]
    assert documents.view.probability[documents.terms.find("vulkan")] == documents.parameters.vocabulary.floor
    documents.history.remove(np.array([0], np.int32))
    assert document(0) == []


@pytest.mark.parametrize("budget", [(24, 24, 48), (2, 3, 2)])
def test_the_model_sums_to_one_within_any_budget(community, budget):
    documents, work = indexed(community), Workspace.of(*budget)
    for user in [*community.members.names, "stranger"]:
        left, masses = enriched(documents, user, work=work)
        assert left + np.sum([*masses.values()]) == approx(1)
        assert len(masses) <= (budget[0] + budget[1]) * budget[2]
    assert (left, masses) == (1, {})


@pytest.mark.parametrize("with_follows", [True, False])
def test_a_moment_sees_nothing_later(community, with_follows):
    follows = community.follows if with_follows else community.follows.clear()
    whole = indexed(type(community)(community.posts, follows))
    earlier = follows.filter(follows["followed_at"] < community.posts["created_at"][500])
    past = indexed(type(community)(community.posts[:500], earlier), whole.parameters)
    for user in community.members.names:
        assert enriched(whole, user, Moment(community.seconds[500], 500)) == enriched(past, user)


def test_learning_reads_only_the_rows_before(community):
    whole, past = History(community), History(community.subset(np.arange(800) < 500))
    learned, expected = (learn(history, before=500, seed=0) for history in (whole, past))
    assert (learned.vocabulary.terms, learned.weights.tolist()) == (
        expected.vocabulary.terms,
        expected.weights.tolist(),
    )
    recounted = Parameters.from_contents(learned.recounted(whole).to_contents())
    assert recounted.vocabulary.total > learned.vocabulary.total
    assert recounted.weights is learned.weights
    assert len(learn(whole, before=0, seed=0).vocabulary) == 0


def test_a_profile_names_the_like_minded(clans):
    documents = indexed(clans)
    profile = profile_of(documents, documents.history.members.find("newcomer"), k=3)
    assert set(profile.friends) == {"sail0", "sail1", "sail2"}
    assert set(profile.words) < {"keel", "jib", "mast", "coffee"}  # What the newcomer wrote.
