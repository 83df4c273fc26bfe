"""For each key, its rows in time order: a conversation's posts, a member's, the replies to them.

Kernels read these as of a `Moment`, so that replaying the past and answering now are the same code.
Each is a snapshot in compressed sparse rows, and a short sorted tail of edits. Neither ever changes.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Ints, Longs, Records, inlined, kernel, lending, record, step
from chimein.storage.arrays import Contents, checked, checked_offsets

EDIT = record(
    time=np.float64,
    order=np.int32,
    key=np.int32,
    row=np.int32,  # The row that the key has at this time and order; NOBODY if it has none any more.
    replaces=np.int32,  # 1 if the snapshot has a row there.
    rank=np.int32,  # The key's rows in the snapshot that come before.
    shift=np.int32,  # The rows that the key has gained, up to and with this edit.
    position=np.int32,  # Where it is in the key's timeline.
)
_NO_ROWS, _NO_EDITS = np.empty(0, np.int32), np.empty(0, EDIT)


class Moment(NamedTuple):
    """The instant just before a post was made. Posts of one time are in their order of arrival."""

    time: float
    order: int


ALWAYS = Moment(math.inf, 0)


class TimelinesView(NamedTuple):
    items: Records  # What the rows are rows of. It has the fields time and order.
    offsets: Longs
    rows: Ints
    edits: Records


class Timeline(NamedTuple):
    """One key's rows before some moment, which are `rows[start:end]` with `edits[first:last]`."""

    items: Records
    rows: Ints
    edits: Records
    start: int
    end: int
    first: int
    last: int
    length: int


@inlined
def just_before(time: float, order: int) -> Moment:
    """A `Moment` made inside a kernel. Going through here gives every moment one compiled type."""
    return Moment(float(time), np.int64(order))  # type: ignore[arg-type]


@lending
def timeline(timelines: TimelinesView, key: int, moment: Moment) -> Timeline:
    """The rows that `key` had before `moment`. Any key is valid."""
    items, offsets, rows, edits = timelines
    start, end, first, last = _bounds(offsets, edits, key)
    end, last, length = _cut(items, rows, edits, start, end, first, last, moment)
    return Timeline(items, rows, edits, start, end, first, last, length)


@lending
def earlier(line: Timeline, moment: Moment) -> Timeline:
    """The part of `line` that came before `moment`."""
    items, rows, edits, start, end, first, last, _ = line
    end, last, length = _cut(items, rows, edits, start, end, first, last, moment)
    return Timeline(items, rows, edits, start, end, first, last, length)


@inlined
def row_at(line: Timeline, position: int) -> int:
    """The row at `position`, counted from the oldest."""
    if not 0 <= position < line.length:  # Only in a file that was tampered with.
        return 0
    low, high = line.first, line.last
    while low < high:
        middle = (low + high) >> 1
        if line.edits[middle].position <= position:
            low = middle + 1
        else:
            high = middle
    if low == line.first:
        return int(line.rows[line.start + position])
    edit = line.edits[low - 1]
    if edit.position == position and edit.row != NOBODY:
        return int(edit.row)
    return int(line.rows[line.start + position - edit.shift])


@inlined
def latest_row(line: Timeline, back: int) -> int:
    """The row that is `back` places before the newest."""
    return row_at(line, line.length - 1 - back)


@inlined
def time_at(line: Timeline, position: int) -> float:
    return float(line.items[row_at(line, position)].time)


@inlined
def place_of(line: Timeline, row: int) -> int:
    """How many rows of `line` came before the item at `row`."""
    return earlier(line, just_before(line.items[row].time, line.items[row].order)).length


@dataclass(frozen=True, eq=False)
class Timelines:
    view: TimelinesView

    @classmethod
    def empty(cls, items: Records) -> "Timelines":
        return cls(TimelinesView(items, np.zeros(1, np.int64), _NO_ROWS, _NO_EDITS))

    def __getitem__(self, key: int) -> Ints:
        """The rows of `key`, oldest first."""
        return self.between(key, 0, 2**31)

    def between(self, key: int, start: int, stop: int) -> Ints:
        """`self[key][start:stop]`, at the cost of those rows alone."""
        return _between(self.view, int(key), int(start), int(stop))

    def latest(self, key: int, count: int) -> Ints:
        """Up to `count` of the newest rows of `key`, oldest first."""
        return self.between(key, -count, 2**31) if count else _NO_ROWS

    def count(self, key: int, moment: Moment = ALWAYS) -> int:
        return _count(self.view, int(key), moment)

    def keys(self) -> list[int]:
        """The keys that have a row."""
        return np.flatnonzero(np.diff(self.compacted().view.offsets)).tolist()

    def firsts(self, keys: Ints) -> Ints:
        """The oldest row of each key, or `NOBODY`."""
        return _firsts(self.view, np.ascontiguousarray(keys, np.int32))

    def edited(self, items: Records, removed: tuple[Ints, Ints], added: tuple[Ints, Ints]) -> "Timelines":
        """A version without some pairs of keys and rows, and with others. A negative key is skipped."""
        _, offsets, rows, edits = self.view
        if not len(removed[0]) and not len(added[0]):
            return Timelines(TimelinesView(items, offsets, rows, edits))
        keys, changed = np.concatenate([removed[0], added[0]]), np.concatenate([removed[1], added[1]])
        order = np.lexsort((items["order"][changed], items["time"][changed], keys))
        order = order[keys[order] >= 0]
        keys, changed = keys[order], changed[order]
        if not len(rows) and not len(edits):
            return Timelines(TimelinesView(items, np.append(0, np.bincount(keys).cumsum()), changed, edits))
        edits = _with_edits(
            TimelinesView(items, offsets, rows, edits), keys, changed, order >= len(removed[0])
        )
        edited = Timelines(TimelinesView(items, offsets, rows, edits))
        # Each change copies the edits, and folding them in copies the rest. This balances the two.
        return edited.compacted() if len(edits) > 4 * math.isqrt(len(rows) + len(offsets)) else edited

    def compacted(self) -> "Timelines":
        """The same timelines, with no edits."""
        if not len(self.view.edits):
            return self
        return Timelines(TimelinesView(self.view.items, *_compacted(self.view), _NO_EDITS))

    def to_contents(self) -> Contents:
        view = self.compacted().view
        return {"offsets": view.offsets, "rows": view.rows}

    @classmethod
    def from_contents(cls, contents: Contents, items: Records) -> "Timelines":
        rows = checked(contents["rows"], np.int32, None, within=range(len(items)))
        return cls(TimelinesView(items, checked_offsets(contents["offsets"], len(rows)), rows, _NO_EDITS))


@inlined
def _precedes(item: Any, time: float, order: int) -> bool:
    return bool(item.time < time or (item.time == time and item.order < order))


@step
def _bounds(offsets: Longs, edits: Records, key: int) -> tuple[int, int, int, int]:
    """Where the rows and the edits of `key` start and end."""
    start = end = 0
    if 0 <= key < len(offsets) - 1:
        start, end = offsets[key], offsets[key + 1]
    first, high = 0, len(edits)
    while first < high:
        middle = (first + high) >> 1
        if edits[middle].key < key:
            first = middle + 1
        else:
            high = middle
    last, high = first, len(edits) if first < len(edits) and edits[first].key == key else first
    while last < high:
        middle = (last + high) >> 1
        if edits[middle].key == key:
            last = middle + 1
        else:
            high = middle
    return start, end, first, last


@step
def _cut(
    items: Records, rows: Ints, edits: Records, start: int, end: int, first: int, last: int, moment: Moment
) -> tuple[int, int, int]:
    """Where the rows and the edits before `moment` end, and how many rows they make."""
    low, reach = start, 1
    while low < end:  # Most moments are recent, so the search gallops back from the newest row.
        middle = max(end - reach, (low + end) >> 1)
        if _precedes(items[rows[middle]], moment.time, moment.order):
            low = middle + 1
        else:
            end, reach = middle, min(4 * reach, end)
    low, middle = first, last - 1
    while low < last:
        if _precedes(edits[middle], moment.time, moment.order):
            low = middle + 1
        else:
            last = middle
        middle = (low + last) >> 1
    return end, last, end - start + (edits[last - 1].shift if last > first else 0)


@step
def _count(timelines: TimelinesView, key: int, moment: Moment) -> int:
    return timeline(timelines, key, moment).length


@kernel
def _between(timelines: TimelinesView, key: int, start: int, stop: int) -> Ints:
    line = timeline(timelines, key, just_before(math.inf, 0))
    start = max(start + line.length, 0) if start < 0 else start
    rows = np.empty(max(min(stop, line.length) - start, 0), np.int32)
    for i in range(len(rows)):
        rows[i] = row_at(line, start + i)
    return rows


@kernel
def _firsts(timelines: TimelinesView, keys: Ints) -> Ints:
    rows = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        line = timeline(timelines, keys[i], just_before(math.inf, 0))
        rows[i] = row_at(line, 0) if line.length else NOBODY
    return rows


@kernel
def _with_edits(timelines: TimelinesView, keys: Ints, changed: Ints, adding: Any) -> Records:
    """Merge sorted changes into the edits. Of those for one key, time and order, the last stands."""
    items, offsets, rows, old = timelines
    edits, count, taken = np.empty(len(old) + len(keys), EDIT), 0, 0
    for i in range(len(keys)):
        key, time, order = keys[i], items[changed[i]].time, items[changed[i]].order
        while taken < len(old) and (
            old[taken].key < key or (old[taken].key == key and _precedes(old[taken], time, order + 1))
        ):
            edits[count] = old[taken]
            count, taken = count + 1, taken + 1
        if count == 0 or edits[count - 1].key != key or _precedes(edits[count - 1], time, order):
            start, end, _, _ = _bounds(offsets, old, key)
            at, _, rank = _cut(items, rows, old, start, end, 0, 0, just_before(time, order))
            edit = edits[count]
            edit.key, edit.time, edit.order, edit.rank = key, time, order, rank
            edit.replaces = at < end and _precedes(items[rows[at]], time, order + 1)
            count += 1
        edits[count - 1].row = changed[i] if adding[i] else NOBODY
    for i in range(taken, len(old)):
        edits[count] = old[i]
        count += 1
    shift = 0
    for i in range(count):
        edit = edits[i]
        shift = shift if i > 0 and edits[i - 1].key == edit.key else 0
        edit.position = edit.rank + shift
        edit.shift = shift = shift + int(edit.row != NOBODY) - edit.replaces
    return edits[:count]


@kernel
def _compacted(timelines: TimelinesView) -> tuple[Longs, Ints]:
    _, old_offsets, old_rows, edits = timelines
    offsets = np.zeros(max(len(old_offsets), edits[-1].key + 2), np.int64)
    rows, count, edit = np.empty(len(old_rows) + len(edits), np.int32), 0, 0
    for key in range(len(offsets) - 1):
        start = at = old_offsets[min(key, len(old_offsets) - 1)]
        while True:
            more = edit < len(edits) and edits[edit].key == key
            stop = start + edits[edit].rank if more else old_offsets[min(key + 1, len(old_offsets) - 1)]
            for i in range(at, stop):
                rows[count + i - at] = old_rows[i]
            count += stop - at
            if not more:
                break
            rows[count] = edits[edit].row
            count += int(edits[edit].row != NOBODY)
            at, edit = stop + edits[edit].replaces, edit + 1
        offsets[key + 1] = count
    return offsets, rows[:count]
