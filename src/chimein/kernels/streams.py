"""Random numbers that come from a counter, so that no result depends on the threads."""

import numpy as np

from chimein.kernels.decorators import step


@step
def uniform(seed: int, counter: int) -> float:
    """The `counter`-th number in [0, 1) of the stream `seed` (SplitMix64), whichever thread asks."""
    # These wrap around on purpose. In plain Python the operators would warn of that, and the ufuncs do not.
    state = np.multiply(np.uint64(counter) + np.uint64(1), np.uint64(0x9E3779B97F4A7C15))
    state = np.add(state, np.uint64(seed))
    state = np.multiply(state ^ (state >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    state = np.multiply(state ^ (state >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return float((state ^ (state >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def stream(*path: int) -> int:
    """A seed for `uniform` that is unrelated to that of any other `path`, such as (seed, sweep)."""
    return int(np.random.SeedSequence(path).generate_state(1, np.uint64)[0] >> np.uint64(1))
