"""For each key, its rows in time order: a conversation's posts, a member's, the replies to them.

Kernels read these as of a `Moment`, so that replaying the past and answering now are the same code.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from chimein.history.columns import Column
from chimein.kernels import Doubles, Ints, Records, inner, step

BLOCK = np.dtype([("start", np.int64), ("size", np.int32), ("room", np.int32)])
ENTRY = np.dtype([("time", np.float64), ("row", np.int32)])


class Moment(NamedTuple):
    """The instant just before `post` was made at `time`. Posts of one time are in order of arrival."""

    time: float
    post: int


ALWAYS = Moment(math.inf, 0)


class TimelinesView(NamedTuple):
    blocks: Records
    entries: Records


@step
def just_before(time: float, post: int) -> Moment:
    """A `Moment` made inside a kernel. Going through here gives every moment one compiled type."""
    return Moment(time, post)


@step
def before(timelines: TimelinesView, key: int, moment: Moment) -> tuple[int, int]:
    """The range of `timelines.entries` that `key` had before `moment`, oldest first. Any key is valid."""
    if not 0 <= key < len(timelines.blocks):
        return 0, 0
    start = low = timelines.blocks[key].start
    high = start + timelines.blocks[key].size
    middle = high - 1  # Live questions see everything, so the newest entry is tried first.
    while low < high:
        if _precedes(timelines.entries[middle], moment.time, moment.post):
            low = middle + 1
        else:
            high = middle
        middle = (low + high) // 2
    return start, low


class Timelines:
    """Each key owns one block of a shared array, and moves to a block twice the size when it is full."""

    def __init__(self) -> None:
        self._blocks, self._entries = Column(BLOCK), Column(ENTRY)

    @property
    def view(self) -> TimelinesView:
        return TimelinesView(self._blocks.array, self._entries.array)

    def __getitem__(self, key: int) -> Ints:
        """The rows of `key`, oldest first. The next change may overwrite them."""
        return self._of(key)["row"]

    def times(self, key: int) -> Doubles:
        return self._of(key)["time"]

    def sizes(self, keys: Ints) -> Ints:
        self._blocks.grow_to(int(keys.max(initial=-1)) + 1)
        return np.asarray(self._blocks.array["size"][keys])

    def firsts(self, keys: Ints) -> Ints:
        """The oldest row of each key, all of which have one."""
        return np.asarray(self._entries.array["row"][self._blocks.array["start"][keys]])

    def add(self, keys: Ints, times: Doubles, rows: Ints) -> None:
        """Insert rows, however late. A negative key is skipped."""
        keys, entries = _ordered(keys, times, rows)
        if len(keys):
            self._blocks.grow_to(int(keys[-1]) + 1)
            end = len(self._entries)
            self._entries.grow_to(end + _room_needed(self._blocks.array, keys))
            _merge_in(self._blocks.array, self._entries.array, end, keys, entries)

    def remove(self, keys: Ints, times: Doubles, rows: Ints) -> None:
        """Undo an `add` of the same values."""
        _strike_out(self._blocks.array, self._entries.array, *_ordered(keys, times, rows))

    def _of(self, key: int) -> Records:
        start, size, _ = self._blocks.array[key].item() if 0 <= key < len(self._blocks) else (0, 0, 0)
        return self._entries.array[start : start + size]


def _ordered(keys: Ints, times: Doubles, rows: Ints) -> tuple[Ints, Records]:
    order = np.lexsort((rows, times, keys))
    order = order[keys[order] >= 0]
    entries = np.empty(len(order), ENTRY)
    entries["time"], entries["row"] = times[order], rows[order]
    return keys[order].astype(np.int32, copy=False), entries


@inner
def _precedes(entry: Any, time: float, row: int) -> bool:
    return bool(entry.time < time or (entry.time == time and entry.row < row))


@inner
def _run_end(keys: Ints, first: int) -> int:
    end = first + 1
    while end < len(keys) and keys[end] == keys[first]:
        end += 1
    return end


@inner
def _new_room(blocks: Records, key: int, added: int) -> int:
    """The size of the block that `key` must move to, or 0 if it can stay."""
    size, room = blocks[key].size + added, blocks[key].room
    return int(max(size, 2 * room)) if size > room else 0


@step
def _room_needed(blocks: Records, keys: Ints) -> int:
    first = total = 0
    while first < len(keys):
        end = _run_end(keys, first)
        total += _new_room(blocks, keys[first], end - first)
        first = end
    return total


@step
def _merge_in(blocks: Records, entries: Records, free: int, keys: Ints, added: Records) -> None:
    first = 0
    while first < len(keys):
        end, block = _run_end(keys, first), blocks[keys[first]]
        room = _new_room(blocks, keys[first], end - first)
        if room > 0:
            for i in range(block.size):
                entries[free + i] = entries[block.start + i]
            block.start, block.room = free, room
            free += room
        # From the back, so that an append touches nothing older.
        old = block.start + block.size - 1
        for new in range(end - 1, first - 1, -1):
            while old >= block.start and not _precedes(entries[old], added[new].time, added[new].row):
                entries[old + new - first + 1] = entries[old]
                old -= 1
            entries[old + new - first + 1] = added[new]
        block.size += end - first
        first = end


@step
def _strike_out(blocks: Records, entries: Records, keys: Ints, struck: Records) -> None:
    first = 0
    while first < len(keys):
        end, block = _run_end(keys, first), blocks[keys[first]]
        oldest = just_before(struck[first].time, struck[first].row)
        _, kept = before(TimelinesView(blocks, entries), keys[first], oldest)
        for i in range(kept, block.start + block.size):
            if first < end and entries[i].row == struck[first].row:
                first += 1
            else:
                entries[kept] = entries[i]
                kept += 1
        block.size = kept - block.start
        first = end
