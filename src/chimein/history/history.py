"""Posts as numbered rows, with the timelines that find them. How the log was batched makes no difference."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.events.schema import TIME
from chimein.events.threads import NO_PARENT
from chimein.history import clock
from chimein.history.columns import Column, Ragged
from chimein.history.events import Post, edited, to_seconds, to_time
from chimein.history.follows import Follows
from chimein.history.mentions import Mentions
from chimein.history.table import PostTable
from chimein.history.timelines import Timelines, TimelinesView
from chimein.ids import NOBODY, Ids
from chimein.kernels import Ints, Records
from chimein.modelfile import Contents
from chimein.text import Tokens, tokenise, wording_of

POST = np.dtype(
    [
        ("time", np.float64),
        ("author", np.int32),
        ("conversation", np.int32),  # NOBODY once the post is removed.
        ("parent", np.int32),
        ("recipient", np.int32),  # The author answered: the parent's or, if it names none, the starter.
        ("channel", np.int32),
        ("handle", np.int32),  # The key under which the author is mentioned.
        ("shares", np.float32),
        ("reply", np.bool_),  # It names a parent, which may be missing.
        ("bot", np.bool_),
        ("closed", np.bool_),
    ],
    align=True,
)


class HistoryView(NamedTuple):
    """A `History` as kernels read it. Timelines list rows of `posts`; the last two, rows of `follows`."""

    posts: Records
    everything: TimelinesView  # Under the one key 0.
    by_conversation: TimelinesView
    by_author: TimelinesView
    by_recipient: TimelinesView
    by_handle: TimelinesView
    follows: Records
    by_follower: TimelinesView
    by_followee: TimelinesView


class PostIndex(Protocol):
    """Something derived post by post, which a `History` keeps up to date. An edit is a removal and an add."""

    def add(self, rows: Ints) -> None: ...
    def remove(self, rows: Ints) -> None: ...


class History:
    """Rows start in the community's time order. A row is never reused, and an edit keeps its row and time."""

    def __init__(self, community: Community) -> None:
        posts, times = community.posts, community.seconds
        settled = clock.settle(times, float(times[len(times) // 2]) if len(times) else None)
        if settled is not times:
            placed = pl.Series("created_at", (settled * 1e6).round().astype(np.int64)).cast(TIME)
            posts = posts.with_columns(placed)
        self.table = PostTable(posts)
        self.simulated = community.simulated
        self.members, self.conversations = Ids(community.members.names), Ids(community.conversations.names)
        self.channels, channel_of = Ids.of(posts["channel"])
        self.lexicon = Ids()
        self.follows, self.mentions = Follows(community.follows, self.members), Mentions()
        self.everything, self.by_conversation = Timelines(), Timelines()
        self.by_author, self.by_recipient = Timelines(), Timelines()
        self._records, self._tokens = Column(POST), Ragged(np.int32)
        self._indexes: list[PostIndex] = []
        self._base_ids = posts["post_id"]
        self._orphans: defaultdict[str, list[int]] = defaultdict(list)
        orphans = np.flatnonzero(
            posts["parent_id"].is_not_null().to_numpy() & (community.parent_of == NOBODY)
        )
        for row, parent_id in zip(orphans.tolist(), posts["parent_id"].gather(orphans), strict=True):
            self._orphans[parent_id].append(row)

        names, name_of = Ids.of(posts["author_name"].fill_null(posts["author"]))
        self._records.grow_to(len(posts))
        for field, values in {
            "time": settled,
            "author": community.author_of,
            "conversation": community.conversation_of,
            "parent": community.parent_of,
            "recipient": NOBODY,
            "channel": channel_of,
            "handle": np.array([*map(self.mentions.handle, names.names), NOBODY])[name_of],
            "shares": posts["shares"].fill_null(0).to_numpy(),
            "reply": posts["parent_id"].is_not_null().to_numpy(),
            "bot": posts["bot"].fill_null(False).to_numpy(),
            "closed": posts["closed"].fill_null(False).to_numpy(),
        }.items():
            self.posts[field] = values
        rows = np.arange(len(posts), dtype=np.int32)
        self._enter(rows, wording_of(posts))
        self._address(rows)

    @property
    def posts(self) -> Records:
        return self._records.array

    @property
    def view(self) -> HistoryView:
        return HistoryView(
            self.posts,
            self.everything.view,
            self.by_conversation.view,
            self.by_author.view,
            self.by_recipient.view,
            self.mentions.by_handle.view,
            self.follows.records.array,
            self.follows.by_follower.view,
            self.follows.by_followee.view,
        )

    @cached_property
    def post_ids(self) -> Ids:
        return Ids(self._base_ids.to_list())

    @property
    def rows(self) -> Ints:
        """The rows of the posts that are there now, oldest first."""
        return self.everything[0].copy()

    def __len__(self) -> int:
        return len(self.everything[0])

    def newest(self) -> float:
        """The time of the newest post that can be believed."""
        return clock.newest(self.everything.times(0))

    def tokens(self, rows: Ints) -> Tokens:
        return Tokens(self.lexicon, *self._tokens.take(rows))

    def name_of(self, member: int) -> str:
        """The handle on the member's latest post, or else their id."""
        own = self.by_author[member]
        return (self.table[own[-1]].author_name if len(own) else None) or self.members[member]

    def community(self) -> Community:
        """The posts and follows that are there now."""
        return Community(self.table.take(self.rows), self.follows.table(), simulated=self.simulated)

    def to_contents(self) -> Contents:
        community = self.community()
        return {"posts": community.posts, "follows": community.follows, "simulated": self.simulated}

    @classmethod
    def from_contents(cls, contents: Contents) -> "History":
        return cls(Community(**contents))

    def attach(self, index: PostIndex) -> None:
        """Fill `index` with the posts so far, and keep it up to date."""
        index.add(np.sort(self.rows))
        self._indexes.append(index)

    def detach(self, index: PostIndex) -> None:
        self._indexes = [other for other in self._indexes if other is not index]

    def observe(self, posts: Sequence[Post]) -> None:
        """Add new posts and apply edits. A repeat, an older version or a removed post changes nothing."""
        given = np.array([to_seconds(post.created_at) for post in posts])
        times = clock.settle(given, float(self.everything.times(0)[-1]) if len(self) else None)
        placed: dict[str, float] = {}
        for post, time in zip(posts, times.tolist(), strict=True):
            placed.setdefault(post.post_id, time)
        fresh: dict[int, Post] = {}
        # Oldest first, so that a page of newest-first posts does not bring each reply before its parent.
        for post, stated in sorted(
            zip(posts, given.tolist(), strict=True), key=lambda one: placed[one[0].post_id]
        ):
            awaited = post.post_id in self._orphans
            if awaited or self.post_ids.find(post.post_id) in fresh:  # Rare, and simpler with all in place.
                self._write(fresh)
                fresh = {}
            row = self.post_ids.add(post.post_id)
            if row < len(self.posts):
                known = self.table[row]
                post = self._threaded(edited(known, post), fresh)
                if self.posts[row]["conversation"] == NOBODY or post == known:
                    continue
            elif stated == placed[post.post_id]:
                post = self._threaded(post, fresh)
            else:
                post = self._threaded(post._replace(created_at=to_time(placed[post.post_id])), fresh)
            fresh[row] = post
            if post.parent_id is not None and self.post_ids.find(post.parent_id) == NOBODY:
                self._orphans[post.parent_id].append(row)
            if awaited:
                self._write(fresh | self._adopted(post))
                fresh = {}
        self._write(fresh)

    def held(self, post_ids: Iterable[str]) -> Ints:
        """The rows of those of `post_ids` that are there now."""
        rows = np.unique(self.post_ids.find_all(post_ids))
        rows = rows[rows != NOBODY]
        return np.asarray(rows[self.posts["conversation"][rows] != NOBODY])

    def remove(self, rows: Ints) -> None:
        """Take out posts that are there now."""
        if len(rows):
            conversations = self.posts["conversation"][rows]
            self._leave(rows)
            self.posts["conversation"][rows] = NOBODY
            self._address(self._rows_of(conversations))

    def _threaded(self, post: Post, unwritten: dict[int, Post]) -> Post:
        """`post` with a conversation, by the rule of `Community`."""

        def conversation_of(post_id: str | None) -> str | None:
            row = self.post_ids.find(post_id)
            known = unwritten.get(row) or (self.table[row] if 0 <= row < len(self.posts) else None)
            return known and known.conversation_id

        if post.parent_id in NO_PARENT and conversation_of(post.parent_id) is None:
            post = post._replace(parent_id=None)
        if post.conversation_id is None:
            return post._replace(
                conversation_id=conversation_of(post.parent_id) or post.parent_id or post.post_id
            )
        # Replies that were read apart from their ancestors are filed under the id of the nearest one.
        if self.conversations.find(post.conversation_id) == NOBODY and post.parent_id is not None:
            inherited = conversation_of(post.parent_id)
            if inherited is not None and inherited == conversation_of(post.conversation_id):
                return post._replace(conversation_id=inherited)
        return post

    def _adopted(self, parent: Post) -> dict[int, Post]:
        """The posts to write again now that `parent` has come, with any that were filed under its id."""
        rows = [row for row in self._orphans.pop(parent.post_id) if self.posts[row]["conversation"] != NOBODY]
        children = {row: self.table[row] for row in rows}
        if all(child.conversation_id != parent.post_id for child in children.values()):
            return children
        filed = self.by_conversation[self.conversations.find(parent.post_id)].tolist()
        return children | {
            row: self.table[row]._replace(conversation_id=parent.conversation_id) for row in filed
        }

    def _write(self, posts: dict[int, Post]) -> None:
        if not posts:
            return
        rows = np.fromiter(posts, np.int32)
        changed = rows[rows < len(self.posts)]
        unsettled = self.posts["conversation"][changed]
        if len(changed):
            self._leave(changed)
        self._records.put(rows, np.array([self._record(row, post) for row, post in posts.items()], POST))
        self._enter(
            rows, [f"{post.title}\n{post.text}" if post.title else post.text for post in posts.values()]
        )
        # An edit, or a new opening post, can change whom the rest of its conversation answered.
        conversations = self.posts["conversation"][rows]
        opened = conversations[self.by_conversation.firsts(conversations) == rows]
        opened = opened[self.by_conversation.sizes(opened) > 1]
        if len(unsettled) or len(opened):
            moved = self.posts["conversation"][changed]
            rows = np.union1d(rows, self._rows_of(np.concatenate([unsettled, moved, opened])))
        self._address(rows)

    def _record(self, row: int, post: Post) -> tuple[float, ...]:
        self.table[row] = post
        return (
            to_seconds(post.created_at),
            self.members.add(post.author),
            self.conversations.add(post.conversation_id),
            self.post_ids.find(post.parent_id),
            NOBODY,
            self.channels.add(post.channel),
            self.mentions.handle(post.author_name or post.author),
            post.shares or 0,
            post.parent_id is not None,
            bool(post.bot),
            bool(post.closed),
        )

    def _enter(self, rows: Ints, wording: Sequence[str] | pl.Series) -> None:
        tokens, posts = tokenise(wording, self.lexicon), self.posts[rows]
        self._tokens.put(rows, tokens.ids, tokens.offsets)
        self.everything.add(np.zeros_like(rows), posts["time"], rows)
        self.by_conversation.add(posts["conversation"], posts["time"], rows)
        self.by_author.add(posts["author"], posts["time"], rows)
        self.mentions.add(rows, posts["time"], tokens)
        for index in self._indexes:
            index.add(rows)

    def _leave(self, rows: Ints) -> None:
        posts = self.posts[rows]
        for index in reversed(self._indexes):
            index.remove(rows)
        self.everything.remove(np.zeros_like(rows), posts["time"], rows)
        self.by_conversation.remove(posts["conversation"], posts["time"], rows)
        self.by_author.remove(posts["author"], posts["time"], rows)
        self.by_recipient.remove(posts["recipient"], posts["time"], rows)
        self.mentions.remove(rows, posts["time"], self.tokens(rows))
        self.posts["recipient"][rows] = NOBODY

    def _address(self, rows: Ints) -> None:
        """Work out whom each of `rows` answered. A parent dated after its reply was not there to answer."""
        posts = self.posts[rows]
        parents = self.posts[posts["parent"]]
        linked = (posts["parent"] != NOBODY) & (parents["conversation"] == posts["conversation"])
        linked &= parents["time"] <= posts["time"]
        openings = self.posts[self.by_conversation.firsts(posts["conversation"])]
        starters = np.where(posts["reply"] | openings["reply"], NOBODY, openings["author"])
        recipients = np.where(linked, parents["author"], starters)
        recipients[recipients == posts["author"]] = NOBODY
        changed = recipients != posts["recipient"]
        rows, posts, recipients = rows[changed], posts[changed], recipients[changed]
        if (posts["recipient"] != NOBODY).any():
            self.by_recipient.remove(posts["recipient"], posts["time"], rows)
        self.by_recipient.add(recipients, posts["time"], rows)
        self.posts["recipient"][rows] = recipients

    def _rows_of(self, conversations: Ints) -> Ints:
        found = [self.by_conversation[conversation] for conversation in np.unique(conversations).tolist()]
        return np.concatenate([np.empty(0, np.int32), *found])
