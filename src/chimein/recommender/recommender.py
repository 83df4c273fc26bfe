"""The recommender's public face: strings in, results out, one caller at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from threading import RLock
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.errors import require
from chimein.history import Follow, Post, parse_events, to_id
from chimein.history.events import Time
from chimein.model import Model
from chimein.modelfile import Contents
from chimein.recommender import answers, batches, browsing, fitting, similarity
from chimein.recommender.answers import Filters
from chimein.recommender.boosting import MIN_QUESTIONS
from chimein.recommender.fitting import State
from chimein.recommender.removals import Removals
from chimein.recommender.results import (
    Conversation,
    Invitation,
    Member,
    Profile,
    Recommendation,
    Similar,
    ThreadPost,
)
from chimein.recommender.signals import GROUPS
from chimein.topic_discourse import WordModel

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, kw_only=True, eq=False)
class Recommender(Model[State]):
    """Ranks live conversations for a member, and members for a conversation. Safe to share among threads.

    Wherever there is an `at`, it is the moment of asking, and defaults to the newest post's time.
    """

    topics: int = 24
    without: tuple[str, ...] = ()
    """Groups of signals to leave out, for ablations."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.without) <= set(GROUPS), f"without takes a tuple of: {', '.join(GROUPS)}")
        vars(self).update(without=tuple(self.without), _lock=RLock())

    def fit(self, community: Community, *, removals: Removals | None = None) -> Self:
        """Learn from `community` and return this model. Its own removals, and any given, stay in force."""
        self._check(community)
        with vars(self)["_lock"]:
            removals = (removals or Removals()) | (self._state.live.removals if self.fitted else Removals())
            unused = [name for group in self.without for name in GROUPS[group]]
            return self._adopt(fitting.fit(community, removals, self.topics, self.seed, unused))

    def refit(self) -> Self:
        """Fit again on the posts and follows that it holds now."""
        with self._locked():
            return self.fit(self.community())

    def observe(self, posts: Any = (), follows: Any = ()) -> None:
        """Take in posts and follows, as records or data frames, with no refit. One bad record refuses all.

        A known `post_id` is an edit. Repeats change nothing, and any order is fine.
        """
        events = parse_events(posts, follows)
        with self._locked() as (live, *_):
            history, removals = live.history, live.removals
            history.observe([removals.placed(post) for post in events.posts if removals.admits(post)])
            history.follows.observe([follow for follow in events.follows if removals.admits(follow)])
            if events.withdrawn:
                live.erase(history.held(events.withdrawn))

    def recommend(
        self, user: str, k: int = 10, *, at: Time | None = None, **filters: Unpack[Filters]
    ) -> list[Recommendation]:
        """The `k` conversations that the member is likeliest to reply to, best first."""
        with self._locked() as state:
            return answers.recommend(state, to_id(user), k, at, filters)

    def audience(self, conversation_id: str, k: int = 10, *, at: Time | None = None) -> list[Invitation]:
        """The `k` members likeliest to join, of those who have not. Nobody, if it is closed."""
        with self._locked() as state:
            return answers.audience(state, to_id(conversation_id), k, at)

    def similar(self, conversation_id: str, k: int = 10) -> list[Similar]:
        """Open conversations of any age on the same subject, closest first."""
        with self._locked() as state:
            return similarity.similar(state.live, to_id(conversation_id), k)

    def digest(
        self,
        k: int = 10,
        *,
        at: Time | None = None,
        active_within: timedelta = batches.MONTH,
        sent: pl.DataFrame | None = None,
        cluster: "Client | str | None" = None,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """`recommend` for everyone who posted within a period, from the last week's conversations by default.

        `sent` is one or more earlier digests, whose pairs of user and conversation are left out.
        `cluster` is a Dask client or a scheduler's address. Each of its workers gets a copy of this model.
        """
        with self._locked() as state:
            return batches.digest(state, batches.Request(k, at, filters), active_within, sent, cluster)

    def route(
        self,
        k: int = 3,
        *,
        per_person: int = 3,
        at: Time | None = None,
        active_within: timedelta = batches.WEEK,
    ) -> pl.DataFrame:
        """Up to `k` invitations for each recent unanswered conversation, and `per_person` for any member."""
        with self._locked() as state:
            return batches.route(state, k, per_person, at, active_within)

    def delete(self, post_id: str) -> None:
        """Remove a post for good: a later copy of it is turned away too."""
        with self._locked() as (live, *_):
            live.removals.deleted.setdefault(to_id(post_id), None)
            live.erase(live.history.held([to_id(post_id)]))

    def forget(self, user: str) -> None:
        """Remove a member's posts and follows for good. The next fit clears what was learned from them."""
        with self._locked() as (live, *_):
            member = live.history.members.find(to_id(user))
            live.erase(np.array(live.history.by_author[member]))
            live.history.follows.forget(member)
            live.removals.forget(to_id(user))

    def unfollow(self, follower: str, followee: str) -> None:
        with self._locked() as (live, *_):
            live.history.follows.unfollow(*live.history.members.find_all(map(to_id, (follower, followee))))

    def hide(self, conversation_id: str) -> None:
        """Show a conversation to nobody, anywhere."""
        with self._removing() as removals:
            removals.hidden.add(to_id(conversation_id))

    def close(self, conversation_id: str) -> None:
        """Stop suggesting a conversation. It can still be looked up."""
        with self._removing() as removals:
            removals.closed.add(to_id(conversation_id))

    def reopen(self, conversation_id: str) -> None:
        """Undo `hide` and `close`."""
        with self._removing() as removals:
            removals.hidden.discard(to_id(conversation_id))
            removals.closed.discard(to_id(conversation_id))

    def dismiss(self, user: str, conversation_id: str) -> None:
        """Never suggest this conversation to this member."""
        with self._locked() as state:
            state.live.dismiss(to_id(user), to_id(conversation_id))

    def mute(self, user: str, author: str) -> None:
        """Keep the conversations that `author` starts, and their name, from `user`."""
        with self._removing() as removals:
            removals.part(to_id(user), to_id(author), removals.muted)

    def block(self, user: str, author: str) -> None:
        """`mute`, both ways."""
        with self._removing() as removals:
            removals.part(to_id(user), to_id(author), removals.blocked)

    def unmute(self, user: str, author: str) -> None:
        """Undo `user`'s `mute` and `block`."""
        with self._removing() as removals:
            removals.muted.discard((to_id(user), to_id(author)))
            removals.blocked.discard((to_id(user), to_id(author)))

    def accepts(self, event: Post | Follow | Mapping[str, Any]) -> bool:
        """False for a deleted post, and for a forgotten member's post or follow."""
        with self._locked() as (live, *_):
            return live.removals.admits(Post.parse(event) if isinstance(event, Mapping) else event)

    def conversation(self, conversation_id: str) -> Conversation:
        with self._locked() as state:
            return browsing.conversation(state.live, to_id(conversation_id))

    def thread(self, conversation_id: str, offset: int = 0, limit: int = 200) -> list[ThreadPost]:
        """A conversation's posts, oldest first."""
        with self._locked() as state:
            return browsing.thread(state.live, to_id(conversation_id), offset, limit)

    def profile(self, user: str) -> Profile:
        with self._locked() as state:
            return browsing.profile(state.live, to_id(user))

    def members(self, query: str = "", k: int = 20) -> list[Member]:
        """The member whose id is `query`, then those with it in their handle, most recently active first."""
        with self._locked() as state:
            return browsing.members(state.live, query, k)

    def latest(self, k: int = 20, topic: int | None = None) -> list[str]:
        """The ids of the most recently active open conversations."""
        with self._locked() as state:
            return browsing.latest(state.live, k, topic)

    def community(self) -> Community:
        """The posts and follows that it holds now."""
        with self._locked() as state:
            return state.live.history.community()

    def __len__(self) -> int:
        with self._locked() as state:
            return len(state.live.history)

    @property
    def words(self) -> WordModel:
        """The topics and discourse modes."""
        return self._state.live.words

    @property
    def simulated(self) -> bool:
        return self._state.live.history.simulated

    @property
    def trained(self) -> bool:
        """False if there were too few replies to learn from, so that a fixed rule ranks."""
        return self._state.conversation_ranker.trained

    @property
    def notes(self) -> tuple[str, ...]:
        """What an operator should be told about this fit."""
        if self.trained:
            learned = self._state.member_ranker.trained
            return (
                ()
                if learned
                else ("Too few conversations to learn audiences from: a fixed rule finds them.",)
            )
        return (
            f"Too few replies to learn from (it takes about {2 * MIN_QUESTIONS}), so a fixed rule ranks: "
            "activity, replies to the member, follows and words. A later fit on more posts will learn.",
        )

    @contextmanager
    def _locked(self) -> Iterator[State]:
        with vars(self)["_lock"]:
            yield self._state

    @contextmanager
    def _removing(self) -> Iterator[Removals]:
        with self._locked() as (live, *_):
            yield live.removals
            live.raise_bars()

    def _dump(self, state: State) -> Contents:
        with self._locked():
            return state.to_contents()

    def _restore(self, contents: Contents) -> State:
        return State.from_contents(contents)
