"""Work on an existing Dask cluster.

Everything that a worker holds is the result of a task, and nothing is scattered. So the scheduler can
make again whatever a dead worker had, and the answer does not change.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from chimein import parallel
from chimein.errors import InputError, needs_extra

if TYPE_CHECKING:
    from distributed import Client

Shard = TypeVar("Shard")
Result = TypeVar("Result")

CONNECT_SECONDS = 10


@contextmanager
def connected(cluster: "Client | str") -> Iterator["Cluster"]:
    """The cluster behind a scheduler's address, or behind a client, which is left open."""
    with needs_extra("cluster"):
        import dask.config
        from distributed import Client

    with ExitStack() as stack:
        # Parameters travel inside tasks on purpose, so Dask's advice to scatter them does not apply.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        if isinstance(cluster, str):
            try:
                client = Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {cluster!r}; give its address, as in tcp://HOST:8786"
                ) from error
            cluster = stack.enter_context(client)
        yield Cluster(cluster)


@dataclass(frozen=True)
class Cluster:
    client: Any

    def map(
        self, work: Callable[[Any, Any], Result], common: object, items: Iterable[object]
    ) -> Iterator[Result]:
        """Yield `work(common, item)` for each item, in order. `common` is sent once, and must pickle."""
        return self.shards(work, common, items).fetch()

    def shards(
        self, work: Callable[[Any, Any], Result], common: object, items: Iterable[object]
    ) -> "RemoteShards[Result]":
        """As `map`, but the results stay on the workers."""
        shared = _share(self.client, common)
        return RemoteShards(self.client, [_submit(self.client, work, item, shared) for item in items])


@dataclass(frozen=True)
class RemoteShards(parallel.Shards[Shard]):
    """`parallel.Shards` that a cluster's workers hold."""

    client: Any
    futures: list[Any]

    def map(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> Iterator[Result]:
        return self.derive(work, common, own).fetch()

    def derive(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> "RemoteShards[Result]":
        shared = _share(self.client, common)
        pairs = zip(self.futures, own, strict=True)
        return RemoteShards(
            self.client, [_submit(self.client, work, item, shard, shared) for shard, item in pairs]
        )

    def fetch(self) -> Iterator[Shard]:
        """Bring the shards here one at a time, letting go of each."""
        while self.futures:
            yield self.futures.pop(0).result()


def _share(client: Any, value: object) -> Any:
    return _submit(client, _itself, value)


def _submit(client: Any, work: Callable[..., Any], last: object, *futures: Any) -> Any:
    # Inside a partial, Dask does not search `last` for tasks and keys.
    return client.submit(partial(_call, work, last), *futures, pure=False)


def _call(work: Callable[..., Result], last: object, *first: object) -> Result:
    with parallel.threads(1):  # The worker has its own threads, one for each task.
        return work(*first, last)


def _itself(value: Result) -> Result:
    return value
