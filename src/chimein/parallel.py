"""A map over shards. The shards depend on the data alone, so any number of threads gives one result."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from chimein.errors import require

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads that work may use here: the limit in force, or else every core of this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or cores or 1


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads inside the block; None means every core."""
    require(count is None or count >= 1, f"threads must be at least 1, not {count}")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def even_shards(count: int, size: int) -> list[slice]:
    """Cut `count` rows into runs of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def weighted_shards(offsets: NDArray[np.int64], size: int) -> list[slice]:
    """Cut ragged rows (`offsets`: rows + 1) into runs that hold about `size` items each."""
    cuts = np.searchsorted(offsets, np.arange(offsets[0] + size, offsets[-1], size))
    return [slice(*bounds) for bounds in pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1}))]


def each(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """Yield `work(shard)` in order, holding only a few results at a time. `work` should release the GIL."""
    count = thread_count()
    if count == 1 or (isinstance(shards, Sized) and len(shards) <= 1):
        yield from map(work, shards)
        return
    pool = _pool(count, os.getpid())
    running: deque[Future[Result]] = deque()
    for shard in shards:
        running.append(pool.submit(work, shard))
        if len(running) > 2 * count:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def run(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> list[Result]:
    """`work(shard)` for every shard, in order."""
    return list(each(work, shards))


def ahead(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """`map`, on one more thread that works ahead of the caller, if more than one may be used."""
    if thread_count() == 1:
        return map(work, shards)
    pool = ThreadPoolExecutor(1, "chimein", initializer=_limit.set, initargs=(1,))
    results = pool.map(work, shards)
    pool.shutdown(wait=False)
    return results


class Shards(ABC, Generic[Shard]):
    """Data that stays where it is, here or on a cluster, while work is sent to it.

    `work(shard, common, own)` gets one object that all shards share, and its shard's entry of `own`.
    It must change none of the three, since a cluster may run it twice.
    """

    @abstractmethod
    def map(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> Iterator[Result]:
        """Bring the results back, in order."""

    @abstractmethod
    def derive(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> "Shards[Result]":
        """Leave the results where they are made, as new shards."""


@dataclass(frozen=True)
class LocalShards(Shards[Shard]):
    """`Shards` in this process, worked on by its threads."""

    shards: list[Shard]

    def map(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> Iterator[Result]:
        return each(lambda pair: work(pair[0], common, pair[1]), zip(self.shards, own, strict=True))

    def derive(
        self, work: Callable[[Shard, Any, Any], Result], common: object, own: Iterable[object]
    ) -> Shards[Result]:
        return LocalShards(list(self.map(work, common, own)))


def plain_blas() -> AbstractContextManager[object]:
    """Keep BLAS to one thread in the block: its own threads would fight ours, and reorder its sums."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool(count: int, _process: int) -> ThreadPoolExecutor:
    # Keyed by process because threads do not survive a fork. Inside a worker, a nested map runs
    # inline, since waiting for the same pool could deadlock.
    return ThreadPoolExecutor(count, "chimein", initializer=_limit.set, initargs=(1,))
