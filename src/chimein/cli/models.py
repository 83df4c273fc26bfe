"""MODEL on the command line: a model file, or the store of a service that may be running."""

import sqlite3
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chimein.errors import ChimeinError, needs_extra, require

if TYPE_CHECKING:
    from chimein.recommender import Recommender, Removals
    from chimein.service.store import Store

Action = tuple[str, Sequence[str]]
"""The name of a `Recommender` method, and its arguments."""

_HAS_LOG = "SELECT 1 FROM sqlite_master WHERE name = 'chimein_log'"


def is_store(address: str) -> bool:
    if "://" in address:
        return address.startswith(("postgres", "sqlite"))
    path = Path(address).resolve()
    # Even a reader would leave files beside another program's database, unless it is told that none changes.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with suppress(OSError, sqlite3.Error):
        if path.is_file():
            with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
                return bool(database.execute(_HAS_LOG).fetchone())
    return False


def is_model(address: str) -> bool:
    """By name, so that a damaged model is reported as one; or else by content, since exports are ZIPs too."""
    from chimein.modelfile import MANIFEST

    if address.endswith(".chimein") or is_store(address):
        return True
    with suppress(OSError, zipfile.BadZipFile):
        return Path(address).is_file() and zipfile.Path(address, MANIFEST).exists()
    return False


def open_model(address: str) -> Any:
    from chimein import load

    return open_recommender(address) if is_store(address) else load(address)


def open_recommender(address: str) -> "Recommender":
    """From a store, it has every event that had been written when this was called."""
    from chimein import Recommender, load

    if not is_store(address):
        return load(address, Recommender)
    with _store(address) as store:
        from chimein.service.replica import Replica

        return Replica.current(store).recommender


def removals_in(address: str) -> "Removals":
    from chimein.events.removals import Removals

    return open_recommender(address).removals() if is_store(address) else Removals.in_file(address)


def locked(path: Path) -> AbstractContextManager[object]:
    """Keep other commands from changing a model file between this one's reading and writing it."""
    from filelock import FileLock

    return FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"))


@contextmanager
def changing(address: str) -> Iterator[tuple["Recommender", list[Action]]]:
    """Yield the recommender as it is, and a list. The actions put in it are stored when the block ends."""
    actions: list[Action] = []
    stored = is_store(address)
    require(
        stored or Path(address).is_file(), f"{address}: no such file; give a file that `chimein fit` wrote"
    )
    with nullcontext() if stored else locked(Path(address)):
        recommender = open_recommender(address)
        yield recommender, actions
        for kind, ids in actions:
            getattr(recommender, kind)(*ids)
        forgets = any(kind == "forget" for kind, _ in actions)  # Only a fit unlearns what their posts taught.
        if stored:
            _submit(actions, address, forgets)
        else:
            (recommender.refit() if forgets else recommender).save(address)


def _submit(actions: list[Action], address: str, forgets: bool) -> None:
    with _store(address) as store:
        from chimein.service import events, refit, replica

        store.migrate()
        replica.submit(store, [events.action(kind, ids) for kind, ids in actions])
        try:
            if forgets:  # There may be no service running to see to it.
                refit.refit(store)
        except ChimeinError as error:
            raise ChimeinError(f"the removal is stored; run this again to finish erasing: {error}") from error


@contextmanager
def _store(address: str) -> Iterator["Store"]:
    with needs_extra("serve"):
        from chimein.service.store import Store

    with closing(Store(address, create=False)) as store:
        store.check_revision()
        yield store
