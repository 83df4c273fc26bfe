"""The posts that mention each handle."""

import numpy as np

from chimein.history.columns import Column
from chimein.history.timelines import Timelines
from chimein.ids import NOBODY, Ids
from chimein.kernels import Doubles, Ints
from chimein.text import Tokens, mention_of

MAX_PER_POST = 10
"""Mentions past these are ignored: they are spam, not an invitation."""


class Mentions:
    """Kept by handle rather than by member, since a handle may be mentioned before its owner posts."""

    def __init__(self) -> None:
        self.by_handle = Timelines()
        self.handles = Ids()
        self._handle_of_token = Column(np.int32)

    def handle(self, name: str | None) -> int:
        return NOBODY if name is None else self.handles.add(mention_of(name))

    def add(self, rows: Ints, times: Doubles, tokens: Tokens) -> None:
        self.by_handle.add(*self._entries(rows, times, tokens))

    def remove(self, rows: Ints, times: Doubles, tokens: Tokens) -> None:
        self.by_handle.remove(*self._entries(rows, times, tokens))

    def _entries(self, rows: Ints, times: Doubles, tokens: Tokens) -> tuple[Ints, Doubles, Ints]:
        new = tokens.lexicon.names[len(self._handle_of_token) :]
        self._handle_of_token.extend([self.handles.add(t) if t[0] == "@" else NOBODY for t in new])
        handles = self._handle_of_token.array[tokens.ids]
        found = np.flatnonzero(handles != NOBODY)
        posts = tokens.offsets.searchsorted(found, "right") - 1
        early = np.arange(len(posts)) - posts.searchsorted(posts) < MAX_PER_POST
        return handles[found[early]], times[posts[early]], rows[posts[early]]
