"""What operators and members have asked not to see. It outlives every fit, save and import."""

import hashlib
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, get_args

import msgspec
import polars as pl

from chimein import modelfile
from chimein.events.schema import RECORDS, Follow, Mark, micros
from chimein.files import PathLike
from chimein.storage.arrays import Contents

Pair = tuple[str, str]


class Removal(NamedTuple):
    """One line of a list of removals. `kind` is the call that made it."""

    kind: str
    user: str | None
    target: str
    """A post, a conversation or another member. For `forget`, the digest of the member's id."""


def digest(text: str) -> str:
    """What is kept of a forgotten member's id: enough to turn their posts away, and no more."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass
class Removals:
    deleted: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    closed: set[str] = field(default_factory=set)
    reopened: set[str] = field(default_factory=set)
    """Conversations that are open whatever their posts' `closed` says."""
    dismissed: set[Pair] = field(default_factory=set)
    """Of member and conversation."""
    muted: set[Pair] = field(default_factory=set)
    """Of member and author, as is `blocked`."""
    blocked: set[Pair] = field(default_factory=set)
    unfollowed: dict[Pair, tuple[int, int | None]] = field(default_factory=dict)
    """By follower and followee, in microseconds: when it ended, and when it began if it was known."""
    marks: set[Mark] = field(default_factory=set)
    forgotten: set[str] = field(default_factory=set)
    """The digests of members' ids."""
    aliases: set[str] = field(default_factory=set)
    """The ids that stand for ones with a forgotten member's name in them."""
    titles: dict[Pair, int] = field(default_factory=dict)
    """By conversation and digest: when a forgotten member wrote a title, which replies may repeat."""
    outline: pl.DataFrame = field(default_factory=RECORDS.to_frame, compare=False, repr=False)
    """The known posts without their content, since a fresh export may lack those that link a thread."""

    def __or__(self, other: "Removals") -> "Removals":
        both = Removals(**{name: entries | getattr(other, name) for name, entries in self._entries()})
        both.reopened -= both.closed
        both.outline = pl.concat([self.outline, other.outline]).unique(
            "post_id", keep="last", maintain_order=True
        )
        return both

    def __bool__(self) -> bool:
        return any(entries for _, entries in self._entries()) or not self.outline["public"].all()

    def __iter__(self) -> Iterator[Removal]:
        for kind, ids in ("delete", self.deleted), ("hide", self.hidden), ("close", self.closed):
            yield from (Removal(kind, None, target) for target in sorted(ids))
        pairs = {"dismiss": self.dismissed, "mute": self.muted, "block": self.blocked}
        for kind, entries in (pairs | {"unfollow": set(self.unfollowed)}).items():
            yield from (Removal(kind, *pair) for pair in sorted(entries))
        yield from (Removal("forget", None, target) for target in sorted(self.forgotten))

    def copy(self) -> "Removals":
        return Removals(**{name: copy(entries) for name, entries in self._entries()})

    def forget(self, user: str) -> None:
        """Add the member's digest, and drop every entry that holds their id."""
        self.forgotten.add(digest(user))
        self.dismissed = {pair for pair in self.dismissed if pair[0] != user}
        self.muted = {pair for pair in self.muted if user not in pair}
        self.blocked = {pair for pair in self.blocked if user not in pair}
        self.unfollowed = {pair: times for pair, times in self.unfollowed.items() if user not in pair}
        self.marks.discard(("author", user))

    def is_forgotten(self, *users: str | None) -> bool:
        """Whether any of `users` is."""
        return bool(self.forgotten) and any(user and digest(user) in self.forgotten for user in users)

    def mutes(self, user: str, author: str) -> bool:
        """A block is a mute both ways."""
        return (user, author) in self.muted or not self.blocked.isdisjoint([(user, author), (author, user)])

    def admits(self, follow: Follow) -> bool:
        """False for a forgotten member's follow, and for one that is not dated after its `unfollow`."""
        ended = self.unfollowed.get((follow.follower, follow.followee))
        if ended is not None and micros(follow.followed_at) <= ended[0]:
            return False
        return not self.is_forgotten(follow.follower, follow.followee)

    def to_contents(self) -> Contents:
        return {
            name: sorted(entries.items() if isinstance(entries, dict) else entries)
            for name, entries in self._entries()
        }

    @classmethod
    def from_contents(cls, contents: Contents) -> "Removals":
        entries = {}
        for name, empty in cls()._entries():
            kind = cls.__annotations__[name]
            listed: Any = list[tuple[get_args(kind)]] if isinstance(empty, dict) else kind  # type: ignore[misc]
            entries[name] = type(empty)(msgspec.convert(contents[name], listed))
        return cls(**entries)

    @classmethod
    def in_file(cls, path: PathLike) -> "Removals":
        """Those of a saved model, without the cost of opening its index."""
        from chimein.events.stored import removals_in  # It needs this class.

        saved = modelfile.read(path)
        with modelfile.checking(path):
            return removals_in(saved)

    def _entries(self) -> list[tuple[str, Any]]:
        return [(each.name, getattr(self, each.name)) for each in fields(self) if each.compare]
