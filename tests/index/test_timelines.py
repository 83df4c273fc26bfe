import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chimein.index import Moment, Timelines
from chimein.kernels import record

ITEM = record(time=np.float64, order=np.int32)
# A key, a time, and the order of the item whose place the new one takes, if that is there.
ADDED = st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 5), st.integers(0, 60)), max_size=12)


def pairs(entries):
    return tuple(np.array([entry[at] for entry in entries], np.int32) for at in (0, 3))


@given(
    st.lists(st.tuples(ADDED, st.sets(st.integers(0, 40))), max_size=8), st.integers(0, 5), st.integers(0, 60)
)
def test_every_version_equals_sorted_lists_whatever_came_after(steps, time, order):
    items = np.zeros(100, ITEM)
    versions, row = [(Timelines.empty(items), [])], 0
    for added, orders in steps:
        timelines, kept = versions[-1]
        new = {order: (key, when) for key, when, order in added}
        removed = [entry for entry in kept if entry[2] in orders or entry[2] in new]
        entering = [(key, when, order, row + i) for i, (order, (key, when)) in enumerate(new.items())]
        for _, when, number, at in entering:
            items[at] = when, number
        row += len(entering)
        kept = [entry for entry in kept if entry not in removed] + entering
        versions.append((timelines.edited(items, pairs(removed), pairs(entering)), kept))
    for timelines, kept in versions:
        for key in range(-1, 6):
            expected = sorted(entry[1:] for entry in kept if entry[0] == key >= 0)
            rows = [entry[2] for entry in expected]
            assert timelines[key].tolist() == timelines.compacted()[key].tolist() == rows
            assert timelines.latest(key, 2).tolist() == rows[-2:]
            assert timelines.firsts(np.array([key])).tolist() == (rows[:1] or [-1])
            assert timelines.count(key, Moment(float(time), order)) == sum(
                e[:2] < (time, order) for e in expected
            )
