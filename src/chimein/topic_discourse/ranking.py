"""The best conversations for many members, one cache-sized tile of scores at a time."""

import numpy as np

from chimein import parallel
from chimein.ids import NOBODY
from chimein.kernels import Floats, Ints, Longs, step
from chimein.kernels.simd import WIDTH, largest, load, pad
from chimein.topic_discourse.preference import Interactions

TILE_MEMBERS, TILE_CONVERSATIONS = 128, 512


class Catalogue:
    """Conversations' vectors, [conversations, F], laid out for ranking."""

    def __init__(self, conversations: Floats) -> None:
        self.count = len(conversations)
        runs = parallel.even_shards(self.count, TILE_CONVERSATIONS)
        self.tiles = {run.start: pad(conversations[run].T) for run in runs}


def top(members: Floats, catalogue: Catalogue, k: int, excluded: Interactions) -> tuple[Ints, Floats]:
    """Each member's `k` highest dot products outside its row of `excluded`, best first.

    Returns conversations and scores, both [members, k]. `NOBODY` fills a row that runs out.
    """
    k = min(k, catalogue.count)
    found = np.full((len(members), k), NOBODY, np.int32)
    scores = np.full((len(members), k), -np.inf, np.float32)

    def work(run: slice) -> None:
        offsets = excluded.offsets[run.start : run.stop + 1]
        cursors = offsets[:-1].copy()
        for first, tile in catalogue.tiles.items():
            _keep_best(
                members[run] @ tile, first, catalogue.count, cursors, offsets, excluded.columns,
                found[run], scores[run],
            )  # fmt: skip

    if k:
        with parallel.plain_blas():
            parallel.run(work, parallel.even_shards(len(members), TILE_MEMBERS))
    return found, scores


@step
def _keep_best(
    tile: Floats,
    first: int,
    count: int,
    cursors: Longs,
    offsets: Longs,
    excluded: Ints,
    found: Ints,
    scores: Floats,
) -> None:
    """Merge a tile's scores into each row's sorted best. Most vectors are dismissed by their largest."""
    last = found.shape[1] - 1
    for row in range(len(tile)):
        while cursors[row] < offsets[row + 1] and excluded[cursors[row]] < first + tile.shape[1]:
            tile[row, excluded[cursors[row]] - first] = -np.inf
            cursors[row] += 1
        bar = scores[row, last]
        for start in range(0, tile.shape[1], WIDTH):
            if largest(load(tile, row, start)) <= bar:
                continue
            for column in range(start, min(start + WIDTH, count - first)):
                if tile[row, column] > bar:
                    place = last
                    while place and scores[row, place - 1] < tile[row, column]:
                        scores[row, place], found[row, place] = scores[row, place - 1], found[row, place - 1]
                        place -= 1
                    scores[row, place], found[row, place] = tile[row, column], first + column
                    bar = scores[row, last]
