import pytest

from chimein.simulate import simulate


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500, seed=1)


@pytest.fixture(scope="session")
def community(simulation):
    return simulation.community
