"""The recommender's public face: strings in, results out."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import RLock
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from chimein.community import Community, events_in
from chimein.errors import require
from chimein.events.forgetting import stored_id
from chimein.events.importing import imported
from chimein.events.parsing import Time, parse_events, to_id, to_time
from chimein.events.removals import Removals
from chimein.events.schema import Events, micros
from chimein.index import IndexWriter
from chimein.model import Model
from chimein.progress import stage
from chimein.recommender import audience, batches, browsing, digest, feed, fitting, routing, similarity
from chimein.recommender.boosting import MIN_QUERIES
from chimein.recommender.editor import Editor
from chimein.recommender.listing import Listing
from chimein.recommender.queries import (
    Filters,
    Scope,
    checked_filters,
    clean_ids,
    criteria_of,
    shown_conversation,
)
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
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.themes import Themes, themes
from chimein.storage.arrays import Contents
from chimein.topic_discourse import WordModel
from chimein.vectors import PretrainedEncoder

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, kw_only=True, eq=False)
class Recommender(Model[Editor]):
    """Ranks live conversations for a member, and members for a conversation.

    Threads may share one: changes take turns, and questions wait for nothing. Wherever a question has an
    `at`, it is the moment of asking, and defaults to the newest post's time.
    """

    topics: int = 24
    without: tuple[str, ...] = ()
    """Groups of signals to leave out, for ablations."""
    encoder: str | None = None
    """A pretrained sentence encoder in ONNX, beside the word vectors: its name on the hub, or its folder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.without) <= set(GROUPS), f"without takes a tuple of: {', '.join(GROUPS)}")
        encoder = None if self.encoder is None else str(self.encoder)
        vars(self).update(without=tuple(self.without), encoder=encoder, _turn=RLock())

    def fit(self, community: Community, *, removals: Removals | None = None) -> Self:
        """Learn from `community` and return this model. Its own removals, and any given, stay in force."""
        self._check(community)
        with vars(self)["_turn"]:
            if self.fitted:
                removals = self.removals() if removals is None else removals | self.removals()
            with stage("Reading the posts"):
                writer = IndexWriter.of(community, removals)
            return self._learn(writer)

    def refit(self) -> Self:
        """Fit again on the posts and follows that it holds now."""
        with self._editing() as editor:
            return self._learn(IndexWriter.holding(imported(editor.held())))

    def observe(self, posts: Any = (), follows: Any = ()) -> None:
        """Take in posts and follows, as records or data frames, with no refit. One bad record refuses all.

        A known `post_id` is an edit. Repeats change nothing, and any order is fine.
        """
        events = posts if isinstance(posts, Events) else events_in(posts, follows)
        with self._editing() as editor:
            editor.observe(events)

    def recommend(
        self,
        user: str,
        k: int = 10,
        *,
        at: Time | None = None,
        away: bool | None = None,
        **filters: Unpack[Filters],
    ) -> list[Recommendation]:
        """The `k` conversations that the member is likeliest to reply to, best first.

        `away` says whether they are catching up, when what a conversation is about matters more than how
        live it is. By default that counts in part, with `joined=False`, after a week without a post.
        """
        return feed.recommend(Listing.of(self._snapshot, to_id(user), k, at, checked_filters(filters)), away)

    def audience(self, conversation_id: str, k: int = 10, *, at: Time | None = None) -> list[Invitation]:
        """The `k` members likeliest to join, of those who have not. Nobody, if it is closed."""
        return audience.audience(self._snapshot, to_id(conversation_id), k, at)

    def similar(
        self,
        conversation_id: str | None = None,
        k: int = 10,
        *,
        text: str | None = None,
        answered: bool = False,
        solved: bool = False,
        **scope: Unpack[Scope],
    ) -> list[Similar]:
        """Conversations on the subject of one, or of a draft's `text`, best first. Closed ones count.

        `answered` keeps those in which someone answered the starter; `solved`, those with an accepted post.
        """
        require((conversation_id is None) != (text is None), "give a conversation_id or a text, and not both")
        require(text is None or isinstance(text, str), f"text must be a string, not {type(text).__name__}")
        snapshot = self._snapshot
        criteria = criteria_of(snapshot.index, k, checked_filters(scope, Scope))
        asked = (
            similarity.Asked.opening(snapshot, shown_conversation(snapshot.index, to_id(conversation_id)))
            if text is None
            else similarity.Asked.draft(snapshot, text)
        )
        criteria = criteria._replace(closed=True, answered=bool(answered))
        return similarity.similar(
            snapshot, similarity.Request(asked, min(k, len(snapshot.index.conversations)), criteria, solved)
        )

    def digest(
        self,
        k: int = 10,
        *,
        users: Iterable[str] | None = None,
        fill: bool = False,
        at: Time | None = None,
        active_within: timedelta = batches.MONTH,
        sent: pl.DataFrame | None = None,
        cluster: "Client | str | None" = None,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """Up to `k` of the last week's conversations for each member: those that suit them, of any pace.

        It is for `users`, or else for everyone who posted within a period. Weak matches are left out unless
        `fill` is set, and so are conversations that the member has joined unless `joined` is.
        `sent` is one or more earlier digests, whose pairs of user and conversation are left out.
        `cluster` is a Dask client or a scheduler's address. Each of its workers gets a copy of this model.
        """
        request = digest.DigestRequest(k, at, checked_filters(filters), fill)
        return digest.digest(
            self._state, request, None if users is None else clean_ids(users), active_within, sent, cluster
        )

    def route(
        self,
        k: int = 3,
        *,
        per_person: int = 3,
        at: Time | None = None,
        active_within: timedelta = batches.WEEK,
        sent: pl.DataFrame | None = None,
        exclude_users: Iterable[str] | None = None,
        **scope: Unpack[Scope],
    ) -> pl.DataFrame:
        """Up to `k` invitations for each recent question that waits, and `per_person` for any member.

        `sent` is one or more earlier routes. Their pairs are not repeated, and count toward `k`. They count
        toward `per_person` too, until their `invited_at` is older than `active_within`.
        """
        users = clean_ids(() if exclude_users is None else exclude_users)
        scope = checked_filters(scope, Scope)
        request = routing.RouteRequest(k, per_person, at, active_within, sent, users, scope)
        return routing.route(self._snapshot, request)

    def delete(self, post_id: str) -> None:
        """Remove a post: a later copy of it is turned away too. The next fit erases its text."""
        with self._editing() as editor:
            editor.set_deleted(to_id(post_id), True)

    def undelete(self, post_id: str) -> None:
        """Undo `delete`. If a fit has erased the post since, it comes back with its next copy."""
        with self._editing() as editor:
            editor.set_deleted(to_id(post_id), False)

    def forget(self, user: str) -> None:
        """Remove a member's posts and follows for good. The next fit clears what was learned from them."""
        with self._editing() as editor:
            editor.forget(to_id(user))

    def unfollow(self, follower: str, followee: str, at: Time | None = None) -> None:
        """End a follow, by default now. Only a follow that is dated after this is a new one."""
        ended = micros(datetime.now(UTC) if at is None else to_time(at, "at"))
        with self._editing() as editor:
            editor.set_unfollowed((to_id(follower), to_id(followee)), ended)

    def refollow(self, follower: str, followee: str) -> None:
        """Undo `unfollow`."""
        with self._editing() as editor:
            editor.set_unfollowed((to_id(follower), to_id(followee)), None)

    def hide(self, conversation_id: str) -> None:
        """Show a conversation to nobody, anywhere."""
        with self._editing() as editor:
            editor.set_hidden(to_id(conversation_id), True)

    def unhide(self, conversation_id: str) -> None:
        """Undo `hide`, and leave a closed conversation closed."""
        with self._editing() as editor:
            editor.set_hidden(to_id(conversation_id), False)

    def close(self, conversation_id: str) -> None:
        """Stop suggesting a conversation. It can still be looked up."""
        with self._editing() as editor:
            editor.set_closed(to_id(conversation_id), True)

    def reopen(self, conversation_id: str) -> None:
        """Undo `hide` and `close`, and open a conversation that its posts say is closed."""
        with self._editing() as editor:
            editor.set_hidden(to_id(conversation_id), False)
            editor.set_closed(to_id(conversation_id), False)

    def dismiss(self, user: str, conversation_id: str) -> None:
        """Never suggest this conversation to this member."""
        with self._editing() as editor:
            editor.set_dismissed(to_id(user), to_id(conversation_id), True)

    def undismiss(self, user: str, conversation_id: str) -> None:
        """Undo `dismiss`."""
        with self._editing() as editor:
            editor.set_dismissed(to_id(user), to_id(conversation_id), False)

    def mute(self, user: str, author: str) -> None:
        """Keep the conversations that `author` starts, and their name, from `user`."""
        with self._editing() as editor:
            editor.set_apart((to_id(user), to_id(author)), muted=True)

    def block(self, user: str, author: str) -> None:
        """`mute`, both ways."""
        with self._editing() as editor:
            editor.set_apart((to_id(user), to_id(author)), blocked=True)

    def unmute(self, user: str, author: str) -> None:
        """Undo `user`'s `mute` and `block`."""
        with self._editing() as editor:
            editor.set_apart((to_id(user), to_id(author)), muted=False, blocked=False)

    def removals(self) -> Removals:
        """A copy of the removals in force, to iterate over or to give to another model's `fit`."""
        return self._state.removals()

    def accepts(self, record: Mapping[str, Any]) -> bool:
        """False for a deleted post, a forgotten member's post or follow, and a follow that has ended."""
        removals = self._state.writer.removals
        if "follower" in record:
            return removals.admits(parse_events(follows=record).follows[0])
        (post,), log = parse_events(record).posts, self._state.writer.log
        known = log.find(post_id := stored_id(post.post_id, removals))
        gone = post_id in removals.deleted or (known >= 0 and log[known].forgotten)
        return not (gone or removals.is_forgotten(post.author))

    def conversation(self, conversation_id: str) -> Conversation:
        return browsing.conversation(self._snapshot, to_id(conversation_id))

    def thread(self, conversation_id: str, offset: int = 0, limit: int = 200) -> list[ThreadPost]:
        """A conversation's posts, oldest first."""
        return browsing.thread(self._snapshot, to_id(conversation_id), offset, limit)

    def profile(self, user: str) -> Profile:
        return browsing.profile(self._snapshot, to_id(user))

    def members(self, query: str = "", k: int = 20) -> list[Member]:
        """The member whose id is `query`, then those with it in their handle, most recently active first."""
        return browsing.members(self._snapshot, query, k)

    def latest(self, k: int = 20, topic: int | None = None, **scope: Unpack[Scope]) -> list[str]:
        """The ids of the most recently active open conversations."""
        return browsing.latest(self._snapshot, k, topic, checked_filters(scope, Scope))

    def themes(self, words: int = 10, *, examples: bool = True) -> Themes:
        """Each topic and mode with its name, share, top words and a typical post."""
        return themes(self._snapshot, words, examples)

    def community(self, *, hidden: bool = True) -> Community:
        """The posts and follows that it holds now. `hidden=False` leaves out hidden conversations."""
        return self._snapshot.index.community(hidden=hidden)

    def __len__(self) -> int:
        return self._snapshot.index.held

    @property
    def words(self) -> WordModel:
        """The topics and discourse modes."""
        return self._snapshot.topics.words

    @property
    def simulated(self) -> bool:
        return self._snapshot.index.simulated

    @property
    def trained(self) -> bool:
        """False if there were too few replies to learn from, so that a fixed rule ranks."""
        return self._snapshot.fitted.conversation_ranker.trained

    @property
    def notes(self) -> tuple[str, ...]:
        """What an operator should be told about this fit."""
        if not self.trained:
            return (
                f"Too few replies to learn from (it takes about {2 * MIN_QUERIES}), so a fixed rule ranks: "
                "activity, replies to the member, follows and words. A later fit on more posts will learn.",
            )
        if not self._snapshot.fitted.member_ranker.trained:
            return ("Too few conversations to learn audiences from: a fixed rule finds them.",)
        return ()

    @property
    def editor(self) -> Editor:
        """For the service, which decides what to store before it changes anything."""
        return self._state

    @property
    def _snapshot(self) -> Snapshot:
        return self._state.snapshot

    @contextmanager
    def _editing(self) -> Iterator[Editor]:
        """A change waits for a fit that is under way, which would otherwise lose it."""
        with vars(self)["_turn"]:
            yield self._state

    def _learn(self, writer: IndexWriter) -> Self:
        unused = [name for group in self.without for name in GROUPS[group]]
        pretrained = self._snapshot.openings.primed() if self.fitted else None
        if self.encoder is not None and pretrained is None:
            pretrained = PretrainedEncoder.named(self.encoder)
        settings = fitting.Settings(self.topics, self.seed, unused, pretrained)
        return self._adopt(Editor(writer, fitting.fit(writer.index, writer.removals, settings)))

    def _dump(self, state: Editor) -> Contents:
        return state.to_contents()

    def _restore(self, contents: Contents) -> Editor:
        return Editor.from_contents(contents)
