"""What operators and members have asked not to see. It outlives every fit, save and re-import."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from chimein import modelfile
from chimein.community import Community
from chimein.files import PathLike
from chimein.history import Follow, Post
from chimein.modelfile import Contents


def digest(user: str) -> str:
    """What is kept of a forgotten member's id: enough to turn their posts away, and no more."""
    return hashlib.sha256(user.encode(errors="replace")).hexdigest()


@dataclass
class Removals:
    """Pairs are (member, conversation) for `dismissed`, and (member, author) for `muted` and `blocked`."""

    deleted: dict[str, str | None] = field(default_factory=dict)
    """Each post's conversation, if it was known, so that a late reply to it still finds its place."""
    forgotten: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    closed: set[str] = field(default_factory=set)
    dismissed: set[tuple[str, str]] = field(default_factory=set)
    muted: set[tuple[str, str]] = field(default_factory=set)
    blocked: set[tuple[str, str]] = field(default_factory=set)

    def __or__(self, other: "Removals") -> "Removals":
        return Removals(**{name: entries | getattr(other, name) for name, entries in vars(self).items()})

    def forget(self, user: str) -> None:
        self.forgotten.add(digest(user))
        self.dismissed = {pair for pair in self.dismissed if pair[0] != user}
        self.muted = {pair for pair in self.muted if user not in pair}
        self.blocked = {pair for pair in self.blocked if user not in pair}

    def part(self, user: str, other: str, pairs: set[tuple[str, str]]) -> None:
        """Add to `muted` or `blocked`, unless that would write a forgotten id down again."""
        if not (self.is_forgotten(user) or self.is_forgotten(other)):
            pairs.add((user, other))

    def mutes(self) -> set[tuple[str, str]]:
        """Every (member, author) kept apart. A block is a mute both ways."""
        return self.muted | self.blocked | {(author, user) for user, author in self.blocked}

    def avoiding(self, author: str) -> list[str]:
        return [user for user, other in self.mutes() if other == author]

    def is_forgotten(self, user: str | None) -> bool:
        return bool(self.forgotten) and user is not None and digest(user) in self.forgotten

    def admits(self, event: Post | Follow) -> bool:
        if isinstance(event, Follow):
            return not (self.is_forgotten(event.follower) or self.is_forgotten(event.followee))
        return event.post_id not in self.deleted and not self.is_forgotten(event.author)

    def placed(self, post: Post) -> Post:
        """`post`, in its parent's conversation if that parent was deleted and it names no other."""
        conversation_id = self.deleted.get(post.parent_id or "")
        if conversation_id is not None and post.conversation_id in (None, post.parent_id):
            return post._replace(conversation_id=conversation_id)
        return post

    def cleared(self, community: Community) -> Community:
        """`community` without deleted posts and forgotten members."""
        if not (self.deleted or self.forgotten):
            return community
        posts, follows = community.posts, community.follows
        everyone = pl.concat([posts["author"], follows["follower"], follows["followee"]]).unique()
        gone = [user for user in everyone if self.is_forgotten(user)]
        return replace(
            community,
            posts=posts.remove(pl.col("post_id").is_in(list(self.deleted)) | pl.col("author").is_in(gone)),
            follows=follows.remove(pl.col("follower").is_in(gone) | pl.col("followee").is_in(gone)),
        )

    def to_contents(self) -> Contents:
        listed = {name: sorted(entries) for name, entries in vars(self).items()}
        return listed | {"deleted": sorted(self.deleted.items())}

    @classmethod
    def in_file(cls, path: PathLike) -> "Removals":
        """Those of a saved model, without the cost of loading it."""
        return cls.from_contents(modelfile.read(path)[1]["state"].get("removals", {}))

    @classmethod
    def from_contents(cls, contents: Contents) -> "Removals":
        sets: dict[str, Any] = {
            name: {entry if isinstance(entry, str) else tuple(entry) for entry in entries}
            for name, entries in contents.items()
        }
        sets["deleted"] = dict(contents.get("deleted", ()))
        return cls(**sets)
