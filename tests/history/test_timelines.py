import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chimein.history import Moment, Timelines, before

ENTRIES = st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 5)), max_size=12)


def columns(entries):
    keys, times, rows = np.array(entries, float).reshape(-1, 3).T
    return keys.astype(np.int32), times.copy(), rows.astype(np.int32)


@given(
    st.lists(st.tuples(ENTRIES, st.sets(st.integers(0, 40))), max_size=6),
    st.integers(0, 5),
    st.integers(0, 40),
)
def test_timelines_equal_sorted_lists(steps, time, post):
    timelines, kept, count = Timelines(), [], 0
    for added, removed in steps:
        new = [(key, when, count + i) for i, (key, when) in enumerate(added)]
        count += len(new)
        timelines.add(*columns(new))
        kept += new
        timelines.remove(*columns([entry for entry in kept if entry[2] in removed]))
        kept = [entry for entry in kept if entry[2] not in removed]
    for key in range(-1, 6):
        expected = sorted((when, row) for k, when, row in kept if k == key and key >= 0)
        assert timelines[key].tolist() == [row for _, row in expected]
        start, end = before(timelines.view, key, Moment(float(time), post))
        assert end - start == sum(entry < (time, post) for entry in expected)
