import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from chimein import cli

# No deadline: the first example of a test may wait for the compiler.
settings.register_profile("chimein", derandomize=True, deadline=None, database=None)
settings.load_profile("chimein")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `chimein` with some arguments. An error that would be a traceback fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["chimein", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return Outcome(end.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def floods_allowed(monkeypatch):
    """For tests of other rules, which expect every conversation that those let through."""
    for module in "listing", "browsing":
        monkeypatch.setattr(
            f"chimein.recommender.{module}.survivors", lambda _, ranked, k, *__: np.arange(len(ranked))[:k]
        )
