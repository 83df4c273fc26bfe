import pytest

from chimein import parallel
from chimein.simulate import simulate


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine LightGBM's threads spend most of a tiny fit waiting for one another."""
    with parallel.threads(1):
        yield


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500, seed=1)


@pytest.fixture(scope="session")
def community(simulation):
    return simulation.community
