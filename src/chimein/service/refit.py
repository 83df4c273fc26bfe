"""One refit, in a process of its own, so that it can neither slow the service's threads nor crash it."""

import io
import os
import subprocess
import sys
import threading

from chimein import parallel
from chimein.errors import ChimeinError
from chimein.service.replica import Replica, pack, unpack
from chimein.service.store import Store

_LONGEST_MESSAGE = 2000  # In bytes. It must fit in the pipe, which is read only after the child has ended.


def start(store: Store, threads: int) -> "subprocess.Popen[bytes]":
    """Begin `refit` in a child, which ends when its stdin closes, and so never outlives the service."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(threads)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"CHIMEIN_STORE": store.address},  # Unlike arguments, hidden from other users.
        start_new_session=True,  # Ctrl-C is the service's to handle.
    )


def failure(child: "subprocess.Popen[bytes]") -> str:
    """Why a child from `start` has ended with an error, in one line."""
    message = child.stdout.read().decode(errors="replace") if child.stdout else ""
    return message or f"the refit ended with code {child.returncode}; the service's log says more"


def refit(store: Store) -> None:
    """Fit at the position of the last request, so that the model depends on the log and not on timing."""
    positions = store.positions()
    if positions.fitted < positions.last_request:
        replica = Replica.current(store, positions.last_request)
        if replica.fitted < replica.position:  # Or else another process has just done it.
            _publish_fit(replica, store)
    store.settle()


def _publish_fit(replica: Replica, store: Store) -> None:
    replica.recommender.refit()
    model = pack(replica.recommender)
    # The new model is about to become the only copy of the posts.
    if len(unpack(io.BytesIO(model))) != len(replica.recommender):
        raise ChimeinError("the new model does not hold every post")
    store.publish(model, replica.position)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    to_parent = os.dup(1)
    os.dup2(2, 1)  # Whatever else is printed goes to the log.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    try:
        with parallel.threads(int(sys.argv[1])):
            refit(Store(os.environ["CHIMEIN_STORE"]))
    except ChimeinError as error:
        os.write(to_parent, " ".join(str(error).split()).encode(errors="replace")[:_LONGEST_MESSAGE])
        sys.exit(1)
