import pytest

from chimein import Recommender
from chimein.simulate import simulate

FITTED = 3000


@pytest.fixture(scope="session")
def community():
    return simulate(4000, seed=3).community


@pytest.fixture(scope="session")
def past(community):
    return community.subset(community.seconds < community.seconds[FITTED])


@pytest.fixture(scope="session")
def future(community):
    return community.posts[FITTED:].to_dicts()


@pytest.fixture(scope="session")
def fitted(past):
    """Shared: for tests that change nothing."""
    return Recommender().fit(past)


@pytest.fixture
def recommender(fitted):
    return Recommender.from_contents(fitted.to_contents())


@pytest.fixture
def say(recommender, future):
    """Posts something just after the fit, and returns the post's id."""
    said = []

    def say(author, text="hello", **more):
        said.append(f"said{len(said)}")
        time = future[0]["created_at"].timestamp() + len(said)
        recommender.observe({"post_id": said[-1], "author": author, "created_at": time, "text": text, **more})
        return said[-1]

    return say
