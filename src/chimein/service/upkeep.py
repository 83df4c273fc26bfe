"""Deciding when to refit, and seeing each refit through."""

import logging
import subprocess
import threading
import time

from chimein import parallel
from chimein.errors import ChimeinError
from chimein.service import refit
from chimein.service.events import Event
from chimein.service.follower import POLL, Follower

FIRST_FIT = 200
"""A young community does not wait for the schedule: it is refitted at this many posts, and as it doubles."""
FIRST_PAUSE, LONGEST_PAUSE = 2.0, 600.0

logger = logging.getLogger("chimein")


class Upkeep:
    """Requests are events in the log, so they outlive a crash, and any process may carry them out."""

    def __init__(self, follower: Follower, every: float) -> None:
        """`every` is the seconds between scheduled refits; 0 means only on request."""
        self.failures = 0
        self.error: str | None = None
        """Why the last refit failed, until one succeeds."""
        self._follower, self._every = follower, every
        self._threads = parallel.thread_count()
        self._started_at = time.time()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="chimein-upkeep", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while not self._stopping.wait(POLL):
            try:
                positions = self._follower.positions
                # An erasure that is held up must not stop the schedule.
                if positions.fitted >= positions.last_request and self._is_due():
                    self._follower.write([Event("refit", {})]).result()
                if (
                    self._follower.positions.settled < self._follower.positions.last_request
                    and not self._refit()
                ):
                    continue  # Another process is trying, and the last error stands until it succeeds.
                self.error, pause = None, FIRST_PAUSE
            except (ChimeinError, OSError) as error:
                self.error, self.failures = str(error), self.failures + 1
                logger.error("The refit is not finished; next try in %.0f s: %s", pause, error)
                self._pause(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _pause(self, seconds: float) -> None:
        """Wait, but no longer than until another process has finished the work."""
        settled, deadline = self._follower.positions.settled, time.monotonic() + seconds
        while time.monotonic() < deadline and self._follower.positions.settled == settled:
            if self._stopping.wait(POLL):
                return

    def _is_due(self) -> bool:
        positions, replica = self._follower.positions, self._follower.replica
        if not self._every or positions.head == positions.fitted or replica.fitted != positions.fitted:
            return False
        doubled = len(replica.recommender) >= max(FIRST_FIT, 2 * replica.fitted_posts)
        return doubled or time.time() - (positions.fitted_at or self._started_at) >= self._every

    def _refit(self) -> bool:
        """Carry out the requests so far. False if it is another process's turn."""
        store = self._follower.store
        with store.turn_to_refit() as ours:
            positions = store.positions()
            if ours and positions.settled < positions.last_request:
                logger.info("Refitting")
                with refit.start(store, self._threads) as child:
                    self._await(child)
        if not ours:
            self._stopping.wait(1)
        return ours

    def _await(self, child: "subprocess.Popen[bytes]") -> None:
        while child.poll() is None:
            if self._stopping.wait(POLL):
                child.kill()
                return
        if child.returncode:
            raise ChimeinError(refit.failure(child))
