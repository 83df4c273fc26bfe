"""Filing rows in an index: all of a log's at once, or the few that a change touches."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from chimein.events.importing import Held
from chimein.events.log import Log
from chimein.events.merging import owners_in
from chimein.events.schema import DELETED_AUTHOR, UNDATED, gathered, links_of
from chimein.events.threads import place, whole_in
from chimein.ids import NOBODY, Ids
from chimein.index.follows import Follows
from chimein.index.index import HIDDEN, POST, REMOVED, SHOWN, TIMELINES, Index
from chimein.index.timelines import Timelines
from chimein.kernels import Ints, Longs, Records
from chimein.storage.arrays import Column, Ragged, first_places
from chimein.text import mention_of, tokenise, wording_of

MOST_MENTIONS = 10
"""Mentions past these in one post are ignored: they are spam, not an invitation."""

NO_ROWS = np.empty(0, np.int32)


class Content(NamedTuple):
    """What new rows hold besides their records. Rows are named by their places among the new ones."""

    wording: Sequence[str] | pl.Series
    linking: Ints
    """For each link, in rising order, the row that has it."""
    linked: Iterable[str]
    """For each link, the id that it names."""
    accepted: Ints


def snapshot(held: Held) -> Index:
    """The index of a whole log. The rows that are shown come first, oldest first."""
    records, follows, removals, simulated = held
    placed, log = place(records, removals.hidden), Log.of(records)
    kept = whole_in(records) & ~records["post_id"].is_in(list(removals.deleted)).to_numpy()
    hidden = placed.conversation_id.is_in(list(removals.hidden)).to_numpy()
    status = np.where(kept, np.where(hidden, HIDDEN, SHOWN), REMOVED)
    order = np.lexsort((placed.time, status != SHOWN))
    records, shown = gathered(records, order), pl.Series(status[order] == SHOWN)
    author = records["author"].replace(DELETED_AUTHOR, None)
    members, member_of = Ids.of(author.zip_with(shown, owners_in(records)))
    conversations, conversation_of = Ids.of(placed.conversation_id.gather(order))
    channels, channel_of = Ids.of(records["channel"])
    names, name_of = Ids.of(records["author_name"].fill_null(author).set(author.is_null() | ~shown, None))
    handles, posts = Ids(), np.zeros(len(records), POST)
    for field, values in {
        "time": placed.time[order] / 1e6,
        "micros": placed.time[order],
        "order": order,
        "entry": order,
        "author": member_of,
        "conversation": conversation_of,
        "parent": placed.parent[order],
        "recipient": NOBODY,
        "channel": channel_of,
        "handle": np.append(handles.add_all(map(mention_of, names.names)), NOBODY)[name_of],
        "shares": records["shares"].fill_null(0).to_numpy(),
        "status": status[order],
        "reply": placed.parent_id.is_not_null().to_numpy()[order],
        "bot": records["bot"].fill_null(False).to_numpy(),
        "closed": records["closed"].fill_null(False).to_numpy(),
    }.items():
        posts[field] = values
    blank = Index(
        log,
        Column.empty(POST),
        Column.empty(np.int32),
        Ragged.empty(np.int32),
        Ragged.empty(np.int32),
        Column.empty(np.int32),
        members,
        conversations,
        channels,
        handles,
        Ids(),
        **{name: Timelines.empty(posts) for name in TIMELINES},
        follows=Follows.of(follows, members),
        held=0,
        simulated=simulated,
    )
    wording = wording_of(records).fill_null("").set(~shown, "")
    accepted = records["accepted"].arg_true().cast(pl.Int32).to_numpy()
    index = refiled(blank, NO_ROWS, posts, Content(wording, *links_of(records), accepted))
    row_of = np.append(np.argsort(order), NOBODY).astype(np.int32)
    return addressed(index, np.arange(len(posts), dtype=np.int32), row_of[posts["parent"]])


def refiled(index: Index, leaving: Ints, new: Records, content: Content) -> Index:
    """A version without the rows `leaving`, and with `new` ones, which `addressed` must complete."""
    tokens = tokenise(content.wording, index.lexicon)
    entering = np.arange(len(new), dtype=np.int32) + len(index.rows)
    unseen = index.lexicon.since(len(index.handle_of_token))
    handles = np.array(
        [index.handles.add(token) if token[0] == "@" else NOBODY for token in unseen], np.int32
    )
    rows, handle_of_token = index.rows.extended(new), index.handle_of_token.extended(handles)
    row_tokens = index.row_tokens.extended(tokens.ids, tokens.offsets)
    row_links = index.row_links.extended(*_numbered_links(content, new, index.conversations))
    posts, status = rows.array, rows.array["status"]

    def filing(some: Ints, accepted: Ints) -> dict[str, tuple[Ints, Ints]]:
        if not len(some):
            return dict.fromkeys(TIMELINES, (NO_ROWS, NO_ROWS))
        visible = status[some] == SHOWN
        shown, others = some[visible], some[~visible]
        others = others[posts["micros"][others] != UNDATED]
        solutions = accepted[status[accepted] == SHOWN] if len(accepted) else NO_ROWS
        return {
            "everything": (np.zeros_like(shown), shown),
            "by_conversation": (posts["conversation"][shown], shown),
            "by_author": (posts["author"][shown], shown),
            "by_recipient": (posts["recipient"][shown], shown) if some is leaving else (NO_ROWS, NO_ROWS),
            "by_handle": _mentions(row_tokens, handle_of_token.array, shown),
            "withheld": (posts["conversation"][others], others),
            "by_link": _links(row_links, shown),
            "by_solution": (posts["conversation"][solutions], solutions),
        }

    solved = [row for row in leaving.tolist() if index.log.field(posts["entry"][row], "accepted")]
    removed, added = filing(leaving, np.array(solved, np.int32)), filing(entering, entering[content.accepted])
    return replace(
        index,
        rows=rows,
        retired=index.retired.extended(removed["everything"][1]),
        row_tokens=row_tokens,
        row_links=row_links,
        handle_of_token=handle_of_token,
        held=index.held
        + int(np.count_nonzero(new["status"] != REMOVED) - (status[leaving] != REMOVED).sum()),
        **{name: getattr(index, name).edited(posts, removed[name], added[name]) for name in TIMELINES},
    )


def addressed(index: Index, rows: Ints, parents: Ints) -> Index:
    """File new rows under their recipients. No reader has seen them yet, so they may be written to."""
    index.posts["recipient"][rows] = recipients = recipients_of(index, rows, parents)
    return replace(
        index, by_recipient=index.by_recipient.edited(index.posts, (NO_ROWS,) * 2, (recipients, rows))
    )


def recipients_of(index: Index, rows: Ints, parents: Ints) -> Ints:
    """Whom each post answered, given its parent's row."""
    author, conversation, status, reply = (
        index.posts[f] for f in ("author", "conversation", "status", "reply")
    )
    linked = (parents != NOBODY) & (conversation[parents] == conversation[rows]) & (status[parents] == SHOWN)
    starters = np.where(reply[rows], NOBODY, starters_of(index, conversation[rows]))
    recipients = np.where(linked, author[parents], starters)
    recipients[(recipients == author[rows]) | (status[rows] != SHOWN)] = NOBODY
    return recipients


def starters_of(index: Index, conversations: Ints) -> Ints:
    """Who opened each conversation. Nobody, if its first post answers a missing one."""
    if not len(index.rows):
        return np.full_like(conversations, NOBODY)
    openings = index.by_conversation.firsts(conversations)
    return np.where(
        (openings == NOBODY) | index.posts["reply"][openings], NOBODY, index.posts["author"][openings]
    )


def _numbered_links(content: Content, new: Records, conversations: Ids) -> tuple[Ints, Longs]:
    """The conversations that new rows link to, end to end, and their offsets."""
    if not len(rows := content.linking):
        return NO_ROWS, np.zeros(len(new) + 1, np.int64)
    # Those of withheld posts are numbered too: screening looks there for a forgotten member's ids.
    linked = conversations.add_all(content.linked)
    kept = first_places(rows.astype(np.int64) << 32 | linked)
    kept = kept[((new["status"][rows] == SHOWN) & (new["conversation"][rows] != linked))[kept]]
    return linked[kept], rows[kept].searchsorted(np.arange(len(new) + 1))


def _links(row_links: Ragged, rows: Ints) -> tuple[Ints, Ints]:
    """Pairs of a conversation and a row that links to it."""
    if not len(row_links.items):
        return NO_ROWS, NO_ROWS
    linked, offsets = row_links.take(rows)
    return linked, np.repeat(rows, np.diff(offsets))


def _mentions(row_tokens: Ragged, handle_of_token: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Distinct pairs of a handle and a row that mentions it."""
    tokens, offsets = row_tokens.take(rows)
    handles = handle_of_token[tokens]
    found = np.flatnonzero(handles != NOBODY)
    if not len(found):
        return NO_ROWS, NO_ROWS
    posts = offsets.searchsorted(found, "right") - 1
    early = np.arange(len(posts)) - posts.searchsorted(posts) < MOST_MENTIONS
    pairs = np.unique(posts[early] << 32 | handles[found[early]])
    return pairs.astype(np.int32), rows[pairs >> 32]
