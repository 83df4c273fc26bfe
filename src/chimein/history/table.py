"""The posts as people wrote them: a table from the last fit or load, and what has arrived since."""

import numpy as np
import polars as pl

from chimein.events.schema import POSTS
from chimein.history.events import Post
from chimein.kernels import Ints


class PostTable:
    def __init__(self, posts: pl.DataFrame) -> None:
        self._base = posts
        self._since: dict[int, Post] = {}

    def __getitem__(self, row: int) -> Post:
        return self._since.get(row) or Post(*self._base.row(int(row)))

    def __setitem__(self, row: int, post: Post) -> None:
        self._since[row] = post

    def take(self, rows: Ints) -> pl.DataFrame:
        """The posts at `rows`, in that order."""
        changed = np.flatnonzero(np.isin(rows, list(self._since)))
        since = pl.DataFrame([self._since[row] for row in rows[changed].tolist()], POSTS, orient="row")
        places = rows.astype(np.int64)
        places[changed] = len(self._base) + np.arange(len(changed))
        return pl.concat([self._base, since])[places]
