import numpy as np
import pytest
from pytest import approx

from chimein.events.parsing import parse_events
from chimein.index import ALWAYS, IndexWriter, Moment
from chimein.kernels import EMPTY
from chimein.personal import FRIENDS, OWN, DocumentTerms, Parameters, Workspace, enrich, learn, profile_of
from chimein.simulate import simulate


def indexed(community, parameters=None):
    index = IndexWriter.of(community).index
    return DocumentTerms.of(index, parameters or learn(index, before=len(community), seed=0))


def enriched(documents, user, moment=ALWAYS, work=None):
    """The community's share, and each term's own and friends' mass."""
    index, work = documents.index, work or Workspace.of()
    left = enrich(
        index.view, documents.view, documents.parameters.weights, index.members.find(user), moment, work
    )
    slots = np.flatnonzero(work.keys != EMPTY)
    return left, {documents.terms[work.keys[slot]]: tuple(work.mass[slot, [OWN, FRIENDS]]) for slot in slots}


@pytest.fixture(scope="module")
def community():
    return simulate(posts=800, seed=2).community


def test_document_terms_follow_an_edit_and_leave_the_earlier_version_alone(build):
    writer = IndexWriter.of(build([("ada", "The shaders, my shaders and #gl @bo 42"), ("bo", "shader")]))
    first = DocumentTerms.of(writer.index, learn(writer.index, before=2, seed=0))
    writer.observe(parse_events({"post_id": "p1", "text": "vulkan"}))
    later = first.following(writer.index)

    def contents(documents):
        return [
            [(documents.terms[t], share) for t, share in documents[row].tolist()]
            for row in documents.index.shown
        ]

    opening = [("shader", approx(2 / 3)), ("#gl", approx(1 / 3))]
    assert (contents(first), contents(later)) == ([opening, [("shader", 1)]], [opening, [("vulkan", 1)]])
    assert first.spellings([0], first.index.shown) == ["shaders"]
    assert later.view.probability[later.terms.find("vulkan")] == later.parameters.vocabulary.floor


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
    whole, past = (
        IndexWriter.of(community).index,
        IndexWriter.of(community.subset(np.arange(800) < 500)).index,
    )
    learned, expected = (learn(index, before=500, seed=0) for index in (whole, past))
    assert (learned.vocabulary.terms, learned.weights.tolist()) == (
        expected.vocabulary.terms,
        expected.weights.tolist(),
    )
    recounted = Parameters.from_contents(learned.recounted(whole, whole.shown).to_contents())
    assert recounted.vocabulary.total > learned.vocabulary.total
    assert np.array_equal(recounted.weights, learned.weights)
    assert len(learn(whole, before=0, seed=0).vocabulary) == 0


def test_a_profile_names_the_like_minded(clans):
    documents = indexed(clans)
    profile = profile_of(documents, documents.index.members.find("newcomer"), k=3)
    assert set(profile.friends) == {"sail0", "sail1", "sail2"}
    assert set(profile.words) < {"keel", "jib", "mast", "coffee"}  # What the newcomer wrote.
