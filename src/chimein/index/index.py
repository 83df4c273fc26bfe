"""One version of the index. It never changes, so whoever holds it needs no lock."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.events import clock
from chimein.events.log import Log
from chimein.events.merging import OUTLINE
from chimein.events.schema import UNDATED, Post, times_at
from chimein.events.threads import as_shown
from chimein.ids import NOBODY, Ids
from chimein.index.follows import Follows
from chimein.index.timelines import Timelines, TimelinesView, just_before, row_at, timeline
from chimein.kernels import Ints, Longs, Records, record, step
from chimein.storage.arrays import Column, Contents, Ragged, first_places, verify_fields, verify_times
from chimein.text import Tokens

SHOWN, HIDDEN, REMOVED = range(3)
"""A post's status. One that is hidden is whole, but in a hidden conversation."""

POST = record(
    time=np.float64,
    micros=np.int64,  # The same time, exactly.
    order=np.int32,  # The post's number in the log, which all its rows share.
    entry=np.int32,  # The version in the log that this row is of.
    author=np.int32,
    conversation=np.int32,
    parent=np.int32,  # The parent's `order`, if that post is known.
    recipient=np.int32,  # The author answered: the parent's or, if it names none, the starter.
    channel=np.int32,
    handle=np.int32,  # The key under which the author is mentioned.
    shares=np.float32,
    status=np.int8,
    reply=np.bool_,  # It names a parent, which may be missing.
    bot=np.bool_,
    closed=np.bool_,
)

ID_TABLES = "members", "conversations", "channels", "handles", "lexicon"
_OF_POSTS = "everything", "by_conversation", "by_author", "by_recipient", "by_handle", "withheld"
_OF_LINKS = "by_link", "by_solution"
TIMELINES = *_OF_POSTS, *_OF_LINKS


class IndexView(NamedTuple):
    """An `Index` as kernels read it. Timelines list rows of `posts`; the last two, rows of `follows`."""

    posts: Records
    everything: TimelinesView  # Under the one key 0.
    by_conversation: TimelinesView
    by_author: TimelinesView
    by_recipient: TimelinesView
    by_handle: TimelinesView
    withheld: TimelinesView
    follows: Records
    by_follower: TimelinesView
    by_followee: TimelinesView


class LinksView(NamedTuple):
    """Links and solutions as kernels read them. Apart from `IndexView`, as each array slows every call."""

    by_link: TimelinesView
    by_solution: TimelinesView
    link_offsets: (
        Longs  # A row links to the conversations `links[link_offsets[row] : link_offsets[row + 1]]`.
    )
    links: Ints


@dataclass(frozen=True, eq=False)
class Index:
    """A post that changes gets a new row, and the timelines let go of its old one.

    Only posts that may be shown are in the timelines or have tokens or links, so nothing that is
    computed from those can give away any other. `withheld` has the rest, by conversation.
    """

    log: Log
    rows: Column
    """Records of `POST`. Those of a snapshot are oldest first."""
    retired: Column
    """The rows that were shown and no longer are, for whatever is derived from an index to catch up with."""
    row_tokens: Ragged
    row_links: Ragged
    """The distinct conversations that each row links to, other than its own. Some may have no posts."""
    handle_of_token: Column
    members: Ids
    conversations: Ids
    channels: Ids
    handles: Ids
    """Mentions are kept by handle, not by member, since a handle may be mentioned before its owner posts."""
    lexicon: Ids
    everything: Timelines
    by_conversation: Timelines
    by_author: Timelines
    by_recipient: Timelines
    by_handle: Timelines
    withheld: Timelines
    by_link: Timelines
    """For each conversation, the posts of others that link to it."""
    by_solution: Timelines
    """For each conversation, its accepted posts."""
    follows: Follows
    held: int
    """The number of posts that are shown or hidden."""
    simulated: bool

    @property
    def posts(self) -> Records:
        return self.rows.array

    @cached_property
    def view(self) -> IndexView:
        follows = self.follows
        return IndexView(
            self.posts,
            *(getattr(self, name).view for name in _OF_POSTS),
            follows.records.array,  # type: ignore[call-arg]
            follows.by_follower.view,
            follows.by_followee.view,
        )

    @cached_property
    def links_view(self) -> LinksView:
        links = self.row_links
        return LinksView(self.by_link.view, self.by_solution.view, links.offsets.array, links.items.array)

    @property
    def shown(self) -> Ints:
        """The rows of the posts that may be shown, oldest first."""
        return self.everything[0]

    @cached_property
    def newest(self) -> float:
        """The time of the newest post that can be believed."""
        return clock.newest(self.posts["time"][self.everything.latest(0, clock.POSTS_READ)])

    def post(self, row: int) -> Post:
        return self.log.read(self.posts["entry"][row])

    def field(self, row: int, name: str) -> str | None:
        """One text field of `post(row)`, at a part of the cost."""
        value: str | None = self.log.field(self.posts["entry"][row], name)
        return value

    def latest_conversations(self, posts: int) -> Ints:
        """Those of the latest `posts` posts, the last to be active first."""
        found = self.posts["conversation"][self.everything.latest(0, posts)[::-1]]
        return np.asarray(found[first_places(found)])

    def wording(self, row: int) -> str:
        """A post's title, if it has one, and its text."""
        return "\n".join(filter(None, (self.field(row, "title"), self.field(row, "text"))))

    def changes_since(self, earlier: "Index | None") -> tuple[Ints, Ints]:
        """The rows that an earlier version showed and this one does not, and those that only it shows."""
        start = len(earlier.rows) if earlier else 0
        retired = self.retired.array[len(earlier.retired) if earlier else 0 :]
        added = np.flatnonzero(self.posts["status"][start:] == SHOWN).astype(np.int32) + np.int32(start)
        return (retired[retired < start], np.setdiff1d(added, retired)) if len(retired) else (retired, added)

    def tokens(self, rows: Ints) -> Tokens:
        return Tokens(self.lexicon, *self.row_tokens.take(rows))

    def name_of(self, member: int) -> str:
        """The handle on the member's latest post, or else their id."""
        own = self.by_author.latest(member, 1)
        return (self.field(own[0], "author_name") if len(own) else None) or self.members[member]

    def community(self, *, hidden: bool = False, content: bool = True) -> Community:
        """The posts that may be shown, and the follows. With `hidden`, those in hidden conversations too.

        Without `content`, their text may be left out, which saves a copy of it.
        """
        posts = self.posts[self.shown]
        if hidden:
            others = self.posts[self.withheld.compacted().view.rows]
            posts = np.concatenate([posts, others[others["status"] == HIDDEN]])
            posts = posts[np.lexsort((posts["order"], posts["micros"]))]
        records, names = (
            self.log.take(posts["entry"], None if content else OUTLINE),
            pl.Series(self.conversations.since(0), dtype=pl.String),
        )
        table = as_shown(
            records,
            names.gather(posts["conversation"].copy()).alias("conversation_id"),
            records["parent_id"].set(pl.Series(~posts["reply"]), None),
            times_at(posts["micros"].copy()).alias("created_at"),
        )
        return Community(table, self.follows.table(self.members), simulated=self.simulated)

    def to_contents(self) -> Contents:
        """All but the log. For a snapshot only: the rows of a tail would keep what was removed."""
        return {
            "rows": self.rows,
            "tokens": vars(self.row_tokens),
            "links": vars(self.row_links) if len(self.row_links.items) else None,
            "handle_of_token": self.handle_of_token,
            **{name: getattr(self, name).to_contents() for name in (*ID_TABLES, *TIMELINES, "follows")},
            "held": self.held,
            "simulated": self.simulated,
        }

    @classmethod
    def from_contents(cls, contents: Contents, log: Log) -> "Index":
        ids = {name: Ids.from_contents(contents[name]) for name in ID_TABLES}
        rows, tokens = contents["rows"].checked(POST, len(log)), len(ids["lexicon"])
        verify_times(rows.array["micros"], UNDATED)
        verify_fields(
            rows.array,
            order=range(len(log)),
            entry=range(len(log)),
            parent=range(NOBODY, len(log)),
            conversation=range(len(ids["conversations"])),
            author=range(NOBODY, len(ids["members"])),
            recipient=range(NOBODY, len(ids["members"])),
            channel=range(NOBODY, len(ids["channels"])),
            handle=range(NOBODY, len(ids["handles"])),
        )
        links = Ragged.empty(np.int32, len(rows))
        if contents.get("links") is not None:
            links = Ragged(**contents["links"]).checked(np.int32, len(rows), range(len(ids["conversations"])))
        if "links" not in contents:  # Format 2.
            contents = contents | dict.fromkeys(_OF_LINKS, Timelines.empty(rows.array).to_contents())
        return cls(
            log=log,
            rows=rows,
            retired=Column.empty(np.int32),
            row_tokens=Ragged(**contents["tokens"]).checked(np.int32, len(rows), range(tokens)),
            row_links=links,
            handle_of_token=contents["handle_of_token"].checked(
                np.int32, tokens, within=range(NOBODY, len(ids["handles"]))
            ),
            follows=Follows.from_contents(contents["follows"], len(ids["members"])),
            held=int(contents["held"]),
            simulated=bool(contents["simulated"]),
            **ids,  # type: ignore[arg-type]
            **{name: Timelines.from_contents(contents[name], rows.array) for name in TIMELINES},  # type: ignore[arg-type]
        )


@step
def opening_of(index: IndexView, conversation: int) -> int:
    """The row of the first post of a conversation that has one."""
    return row_at(timeline(index.by_conversation, conversation, just_before(np.inf, 0)), 0)
