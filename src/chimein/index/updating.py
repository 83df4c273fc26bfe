"""Bringing an index in step with a few changed posts, to the same result as building it again."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from chimein.events.merging import owner_of
from chimein.events.removals import Removals
from chimein.events.schema import DELETED_AUTHOR, Post, micros
from chimein.events.threads import COUNTER, NO_PARENT, Links, is_whole, label_of, thread
from chimein.ids import NOBODY
from chimein.index.building import NO_ROWS, Content, addressed, recipients_of, refiled, starters_of
from chimein.index.index import HIDDEN, POST, REMOVED, SHOWN, Index
from chimein.kernels import Ints, Records
from chimein.text import mention_of


class Position(NamedTuple):
    conversation_id: str
    micros: int
    parent: int
    reply: bool


class Updater:
    """Knows each post's latest row. Posts are named by their numbers in the log."""

    def __init__(self, snapshot: Index) -> None:
        self._log, self._snapshot = snapshot.log, snapshot.posts
        self._first_rows: Ints | None = None
        self._rows: dict[int, int] = {}

    def row_of(self, number: int) -> int:
        """The post's latest row, or `NOBODY` if it has none yet."""
        if number in self._rows or not 0 <= number < len(self._snapshot):
            return self._rows.get(number, NOBODY)
        if self._first_rows is None:
            rows = np.zeros(len(self._snapshot), np.int32)
            rows[self._snapshot["order"]] = np.arange(len(rows))
            self._first_rows = rows
        return int(self._first_rows[number])

    def updated(self, index: Index, removals: Removals, moved: Iterable[int], edited: Iterable[int]) -> Index:
        """`moved` posts are new, or may have another place. `edited` ones keep theirs."""
        posts = self._with_descendants(moved)
        places = self._threaded(index, posts, removals.hidden)
        answers = set()
        for number in set(edited) - places.keys():
            posts[number], row = self._log[number], index.posts[self.row_of(number)]
            places[number] = Position(
                index.conversations[row["conversation"]], row["micros"], row["parent"], row["reply"]
            )
            answers.update(self._log.replies_to(posts[number].post_id))
        numbers = sorted(places)
        new = np.array([self._record(index, removals, n, posts[n], places[n]) for n in numbers], POST)
        old = self._rows_of(numbers)
        same = old != NOBODY
        if same.any():
            for field in "entry", "conversation", "micros", "parent", "status", "reply":
                same &= index.posts[field][old] == new[field]
            answers.update(new["order"][same].tolist())
            new, old = new[~same], old[~same]
        if not len(new):
            return index
        start, old = len(index.rows), old[old != NOBODY]
        conversations = np.append(new["conversation"], index.posts["conversation"][old])
        before, index = index, self._refiled(index, old, new, [posts[n] for n in new["order"].tolist()])
        if len(old) or answers or (index.by_conversation.firsts(conversations) >= start).any():
            restarted = conversations[starters_of(index, conversations) != starters_of(before, conversations)]
            index = self._readdressed(index, start, answers, restarted)
        rows = np.arange(start, len(index.rows), dtype=np.int32)
        return addressed(index, rows, self._rows_of(index.posts["parent"][start:].tolist()))

    def _readdressed(self, index: Index, start: int, answers: Collection[int], restarted: Ints) -> Index:
        """New rows for older posts that now answer someone else, since their parent or starter changed."""
        threads = [index.by_conversation[conversation] for conversation in set(restarted.tolist())]
        rows = np.concatenate([NO_ROWS, self._rows_of(answers), *threads])
        if not len(rows := rows[rows < start]):
            return index
        rows = np.unique(rows)
        recipients = recipients_of(index, rows, self._rows_of(index.posts["parent"][rows].tolist()))
        rows = rows[recipients != index.posts["recipient"][rows]]
        return self._refiled(index, rows, index.posts[rows], [index.post(row) for row in rows.tolist()])

    def _refiled(self, index: Index, leaving: Ints, new: Records, posts: list[Post]) -> Index:
        if not len(new):
            return index
        self._rows.update((number, len(index.rows) + i) for i, number in enumerate(new["order"].tolist()))
        wording = [
            "\n".join(part for part in (post.title, post.text) if part) if status == SHOWN else ""
            for post, status in zip(posts, new["status"].tolist(), strict=True)
        ]
        linking = np.array([at for at, post in enumerate(posts) for _ in post.links or ()], np.int32)
        linked = [name for post in posts for name in post.links or ()]
        accepted = np.array([at for at, post in enumerate(posts) if post.accepted], np.int32)
        return refiled(index, leaving, new, Content(wording, linking, linked, accepted))

    def _rows_of(self, numbers: Iterable[int]) -> Ints:
        return np.fromiter(map(self.row_of, numbers), np.int32)

    def _with_descendants(self, numbers: Iterable[int]) -> dict[int, Post]:
        posts, waiting = {}, list(numbers)
        while waiting:
            if (number := waiting.pop()) not in posts:
                posts[number] = self._log[number]
                waiting += self._log.replies_to(posts[number].post_id)
        return posts

    def _threaded(self, index: Index, posts: dict[int, Post], hidden: Collection[str]) -> dict[int, Position]:
        """Thread `posts` under those of their parents that stay where they are."""
        if not posts:
            return {}
        parents = {number: self._log.find(post.parent_id) for number, post in posts.items()}
        numbers = sorted({*posts, *parents.values()} - {NOBODY})
        position = {number: at for at, number in enumerate(numbers)}
        links, labels, replies = [], [], []
        for number in numbers:
            if (post := posts.get(number)) is None:
                row, named = (
                    index.posts[self.row_of(number)],
                    self._log.field(self._log.entry_of(number), "conversation_id"),
                )
                replies.append(False)
                labels.append(index.conversations[row["conversation"]])
                links.append((NOBODY, 0, False, _hashed(named), False, row["micros"]))
                continue
            replies.append(parents[number] != NOBODY or post.parent_id not in (None, *NO_PARENT))
            labels.append(label_of(post, replies[-1], hidden))
            ids = (
                _hashed(post.parent_id),
                bool(COUNTER.match(post.parent_id or "")),
                _hashed(post.conversation_id),
            )
            links.append(
                (position.get(parents[number], NOBODY), *ids, labels[-1] in hidden, micros(post.created_at))
            )
        root, times, cut = (
            column.tolist() for column in thread(Links(*map(np.array, zip(*links, strict=True))))
        )
        for at in cut:
            replies[at], parents[numbers[at]], labels[at] = (
                False,
                NOBODY,
                label_of(posts[numbers[at]], False, hidden),
            )
        return {
            number: Position(labels[root[at]], times[at], parents[number], replies[at])
            for number, at in position.items()
            if number in posts
        }

    def _record(
        self, index: Index, removals: Removals, number: int, post: Post, place: Position
    ) -> tuple[float, ...]:
        status = HIDDEN if place.conversation_id in removals.hidden else SHOWN
        status = status if is_whole(post) and post.post_id not in removals.deleted else REMOVED
        author = None if post.author == DELETED_AUTHOR or status != SHOWN else post.author
        return (
            place.micros / 1e6,
            place.micros,
            number,
            self._log.entry_of(number),
            index.members.add(author if status == SHOWN else owner_of(post)),
            index.conversations.add(place.conversation_id),
            place.parent,
            NOBODY,
            index.channels.add(post.channel),
            index.handles.add(author and mention_of(post.author_name or author)),
            post.shares or 0,
            status,
            place.reply,
            bool(post.bot),
            bool(post.closed),
        )


def _hashed(name: str | None) -> int:
    return 0 if name is None else hash(name)
