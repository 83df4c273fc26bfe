"""Random events of every kind give the reference's community and answers, by every route."""

import io
import tempfile
from copy import deepcopy
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from scipy.special import logit

import chimein
from chimein import ChimeinError, PersonalLanguageModel, Recommender, TopicDiscourseModel
from chimein.events.removals import digest
from chimein.events.schema import micros, time_at
from chimein.service import refit
from chimein.service.events import Event, action
from chimein.service.replica import Replica, pack, unpack
from chimein.service.store import Store
from tests.events.reference import NEVER, Reference, links_in_index

pytestmark = pytest.mark.usefixtures("floods_allowed")

START = 1_700_000_000_000_000
USERS = ["ada", "bo", "cy"]
POSTS = [f"p{n}" for n in range(6)]
DRAFT = "A comet in the dough"
OPTIONAL = "title", "links", "accepted"
users, post_ids = st.sampled_from(USERS), st.sampled_from(POSTS)
conversations = st.sampled_from(["c0", "c1", "lost", *POSTS[:3]])
times = st.integers(0, 3).map(lambda n: START + n * 1_000_000)


def rarely(values):
    return st.one_of(st.none(), st.none(), values)


@st.composite
def copies(draw):
    name = draw(post_ids)
    usual = USERS[POSTS.index(name) % 3]
    copy = {
        "post_id": name,
        "author": draw(st.sampled_from([usual] * 8 + [None, None, "bo"])),
        "created_at": draw(times),
        "text": draw(st.sampled_from([None, "", "comet orbit", "rye dough @ada", "comet rye"])),
        "conversation_id": draw(st.none() | st.sampled_from([None, "c0", "c1", "p0", "p1"])),
        "parent_id": draw(st.none() | st.sampled_from([*POSTS, "lost"])),
        "title": draw(rarely(st.sampled_from([f"On {name}", f"About {name}"]))),
        "links": draw(st.none() | st.lists(conversations, max_size=3, unique=True)),
        "accepted": draw(st.none() | st.booleans()),
        "edited_at": draw(rarely(times)),
        "closed": draw(rarely(st.sampled_from([False, False, True]))),
        "hidden": draw(rarely(st.booleans())),
    }
    if (copy["edited_at"] or copy["hidden"]) and draw(st.booleans()):
        copy["created_at"] = None
    return copy


def as_sent(copy):
    return copy | {
        name: copy[name] and time_at(copy[name]).isoformat() for name in ("created_at", "edited_at")
    }


def told(reference, batch):
    """The reference after a batch, or None if a copy clashes."""
    reference, closed = (
        deepcopy(reference),
        {name for name, post in reference.posts.items() if post.get("closed", [0])[0]},
    )
    for copy in batch:
        if reference.clashes(copy):
            return None
        reference.post(copy)
    for name, post in reference.posts.items():
        if reference.value(post, "closed") and name not in closed:
            reference.reopened.discard(reference.conversation(name))
    return reference


def rows_in(community):
    columns = "post_id", "conversation_id", "parent_id", "author", "created_at", "text", *OPTIONAL
    return [(*row[:4], micros(row[4]), *row[5:]) for row in community.posts.select(columns).iter_rows()]


def rows_of(reference):
    rows = []
    for name in sorted((name for names in reference.threads().values() for name in names), key=reference.key):
        author, text, *rest = (
            reference.value(reference.posts[name], f) for f in ("author", "text", *OPTIONAL)
        )
        place = reference.conversation(name), reference.parent(name)
        rows.append((name, *place, author, reference.key(name)[0], text or "", *rest))
    return rows


def digested(recommender, **options):
    rows = recommender.digest(100, users=USERS, **options).select("user", "conversation_id", "score")
    return {(user, name): score for user, name, score in rows.iter_rows()}


def related(recommender, conversation_id=None, **options):
    """Log odds, since small chances would all pass for equal."""
    return {
        one.conversation_id: logit(one.score) for one in recommender.similar(conversation_id, 100, **options)
    }


class EveryRoute(RuleBasedStateMachine):
    """The library and the service get every event. `read` and the papers' models get the posts alone."""

    @initialize(batch=st.lists(copies(), max_size=6))
    def begin(self, batch):
        first = {
            "post_id": "first",
            "author": "dee",
            "created_at": START - 1,
            "text": "comet orbit",
            "edited_at": None,
        }
        batch = [copy for copy in batch if copy["created_at"]]
        batch = [first, *batch] if told(Reference(), batch) else [first]
        self.sent = list(map(as_sent, batch))
        self.reference, self.plain = told(Reference(), batch), told(Reference(), batch)
        community = chimein.read(self.sent)
        self.library = Recommender(topics=2).fit(community)
        self.personal = PersonalLanguageModel(weighting="base").fit(community)
        self.joint = TopicDiscourseModel(topics=2, modes=2, rounds=1, restarts=1).fit(community)
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(str(Path(self.folder.name, "chimein.db")))
        self.store.migrate()
        self.store.start_with(pack(self.library), "origin")
        self.replica = Replica.current(self.store)

    def teardown(self):
        if hasattr(self, "store"):
            self.store.close()
            self.folder.cleanup()

    @rule(batch=st.lists(copies(), min_size=1, max_size=4))
    def observe(self, batch):
        records, after = list(map(as_sent, batch)), told(self.reference, batch)
        (outcome,) = self.replica.commit(self.store, [[Event("post", record) for record in records]])
        assert isinstance(outcome, ChimeinError) == (after is None)
        if after is None:
            with pytest.raises(ChimeinError, match="different authors"):
                self.library.observe(records)
        else:
            self.library.observe(records)
            self.reference = after
        if after := told(self.plain, batch):
            self.plain, self.sent = after, self.sent + records
            self.personal.observe(records)
            self.joint.observe(records)

    def act(self, kind, *ids):
        getattr(self.library, kind)(*ids)
        self.replica.commit(self.store, [[action(kind, ids)]])

    @rule(name=post_ids, undo=st.booleans())
    def delete(self, name, undo):
        self.act("undelete" if undo else "delete", name)
        (self.reference.removed["delete"].discard if undo else self.reference.removed["delete"].add)(name)

    @rule(name=conversations, kind=st.sampled_from(["hide", "unhide", "close", "reopen"]))
    def withdraw(self, name, kind):
        self.act(kind, name)
        reference, removed = self.reference, self.reference.removed
        if kind in removed:
            removed[kind].add(name)
        else:
            removed["hide"].discard(name)
        if kind in ("close", "reopen"):
            reference.reopened.discard(name)
        if kind == "reopen":
            removed["close"].discard(name)
            reference.reopened |= {name} if reference.closed_by_site(name) else set()

    @rule(user=users, name=conversations, undo=st.booleans())
    def dismiss(self, user, name, undo):
        self.act("undismiss" if undo else "dismiss", user, name)
        if user not in self.reference.removed["forget"]:
            (self.reference.removed["dismiss"].discard if undo else self.reference.removed["dismiss"].add)(
                (user, name)
            )

    @rule(
        pair=st.permutations(USERS).map(lambda some: tuple(some[:2])),
        kind=st.sampled_from(["mute", "block", "unmute"]),
    )
    def mute(self, pair, kind):
        self.act(kind, *pair)
        removed = self.reference.removed
        if kind == "unmute":
            removed["mute"].discard(pair), removed["block"].discard(pair)
        elif removed["forget"].isdisjoint(pair):
            removed[kind].add(pair)

    @rule(pair=st.tuples(users, users), time=st.none() | times)
    def follow(self, pair, time):
        record = {"follower": pair[0], "followee": pair[1], "followed_at": time and time_at(time).isoformat()}
        self.library.observe(follows=record)
        self.replica.commit(self.store, [[Event("follow", record)]])
        self.followed(pair, time)

    def followed(self, pair, time):
        reference = self.reference
        if (time or NEVER) > reference.ended.get(pair, [NEVER - 1])[0] and reference.removed[
            "forget"
        ].isdisjoint(pair):
            dates = {time, reference.follows.get(pair)} - {None}
            reference.follows.update({pair: min(dates, default=None)} if pair[0] != pair[1] else {})

    @rule(pair=st.tuples(users, users), time=times)
    def unfollow(self, pair, time):
        self.library.unfollow(*pair, at=time_at(time))
        self.replica.commit(
            self.store, [[Event("unfollow", action("unfollow", pair).fields | {"at": time_at(time)})]]
        )
        reference = self.reference
        if reference.removed["forget"].isdisjoint(pair):
            ended, *since = reference.ended.get(pair, [time])
            if pair in reference.follows and (reference.follows[pair] or NEVER) <= time:
                since = [reference.follows.pop(pair)]
            reference.ended[pair] = max(time, ended), *since

    @rule(pair=st.tuples(users, users))
    def refollow(self, pair):
        self.act("refollow", *pair)
        for since in self.reference.ended.pop(pair, [0])[1:]:
            self.followed(pair, since)

    @rule(user=st.sampled_from(["ada", "nobody", "no one"]))
    def forget(self, user):
        self.act("forget", user)
        reference, removed = self.reference, self.reference.removed
        started = [
            name
            for name in reference.threads()
            if name not in removed["hide"] and reference.authors(name)[0] == user
        ]
        removed["dismiss"] |= {(one, name) for one in USERS for name in started if reference.mutes(one, user)}
        removed["dismiss"] = {pair for pair in removed["dismiss"] if pair[0] != user}
        for kind in "mute", "block":
            removed[kind] = {pair for pair in removed[kind] if user not in pair}
        for pairs in reference.follows, reference.ended:
            for pair in [pair for pair in pairs if user in pair]:
                del pairs[pair]
        removed["forget"].add(user)
        for post in reference.posts.values():
            if reference.value(post, "author") == user:
                reference.erase(post, "for good")

    @rule()
    def save_and_load(self):
        for name in "library", "personal", "joint":
            getattr(self, name).save(path := Path(self.folder.name, "model.chimein"))
            setattr(self, name, chimein.load(path))
        self.replica = Replica.current(self.store)

    @rule()
    def refit(self):
        self.library.refit()
        self.replica.commit(self.store, [[Event("refit", {})]])
        refit.refit(self.store)
        self.replica = Replica.current(self.store)
        for name in self.reference.removed["delete"] & self.reference.posts.keys():
            self.reference.erase(self.reference.posts[name], self.reference.posts[name]["gone"] or "for now")

    @invariant()
    def the_library_and_the_service_agree_with_the_reference(self):
        reference, removed = self.reference, self.reference.removed
        for recommender in self.library, self.replica.recommender:
            community = recommender.community()
            assert rows_in(community) == rows_of(reference) and len(recommender) == len(community)
            assert links_in_index(recommender.editor.snapshot.index) == reference.links()
            follows = {(a, b): time and micros(time) for a, b, time in community.follows.iter_rows()}
            assert follows == reference.follows
            assert set(recommender.latest(100)) == reference.listed()
            for user in USERS:
                assert {one.conversation_id for one in recommender.recommend(user, 100)} == reference.feed(
                    user
                )
            feeds = {(user, name) for user in USERS for name in reference.feed(user)}
            unjoined = {(user, name) for user, name in feeds if user not in reference.authors(name)}
            assert digested(recommender, fill=True, joined=True).keys() == feeds
            assert digested(recommender).keys() <= digested(recommender, fill=True).keys() == unjoined
            assert related(recommender, text=DRAFT, solved=True).keys() <= reference.links()[1].keys()
            for name, posts in reference.threads().items():
                self.check_conversation(recommender, name, posts)
            listed = {
                (kind, (user and (user, target)) or target) for kind, user, target in recommender.removals()
            }
            expected = {
                (kind, digest(one) if kind == "forget" else one) for kind in removed for one in removed[kind]
            }
            assert listed == expected | {("unfollow", pair) for pair in reference.ended}

    def check_conversation(self, recommender, name, posts):
        reference = self.reference
        if name in reference.removed["hide"]:
            for ask in (
                recommender.thread,
                recommender.conversation,
                recommender.audience,
                recommender.similar,
            ):
                with pytest.raises(ChimeinError, match="no conversation"):
                    ask(name)
            return
        assert [post.post_id for post in recommender.thread(name)] == posts
        assert recommender.conversation(name).closed == reference.is_closed(name)
        assert related(recommender, name).keys() <= reference.threads().keys() - reference.removed["hide"] - {
            name
        }
        shown = {
            author
            for one in reference.threads().keys() - reference.removed["hide"]
            for author in reference.authors(one)
        }
        welcome = {
            user
            for user in [*USERS, "dee"]
            if name in reference.listed()
            and user not in reference.authors(name)
            and not reference.is_kept_from(user, name)
        }
        assert welcome & shown <= {one.user for one in recommender.audience(name)} <= welcome

    @invariant()
    def an_index_that_was_kept_up_scores_as_one_built_afresh(self):
        rebuilt = unpack(io.BytesIO(pack(self.library)))
        assert links_in_index(rebuilt.editor.snapshot.index) == self.reference.links()
        for user in USERS:
            ours, theirs = (
                [(one.conversation_id, one.score) for one in r.recommend(user)]
                for r in (self.library, rebuilt)
            )
            assert dict(ours) == pytest.approx(dict(theirs), abs=1e-4)
        for ask in (
            digested,
            partial(digested, fill=True, joined=True),
            partial(related, text=DRAFT),
            *(
                partial(related, conversation_id=name)
                for name in self.reference.threads().keys() - self.reference.removed["hide"]
            ),
        ):
            assert ask(self.library) == pytest.approx(ask(rebuilt), abs=1e-4)

    @invariant()
    def read_and_the_papers_models_agree_with_the_reference(self):
        rows = rows_of(self.plain)
        assert rows_in(chimein.read(self.sent)) == rows
        assert rows_in(self.personal._state.documents.index.community()) == rows
        state = self.joint._state
        known = state.posts.select("post_id", "conversation", "member").iter_rows()
        assert {
            (name, state.conversations[c], state.members[m] if m >= 0 else None) for name, c, m in known
        } == {(row[0], row[1], row[3]) for row in rows}
        assert {one.conversation_id for one in self.joint.recommend("stranger", 100)} == {
            row[1] for row in rows
        }


TestEveryRoute = EveryRoute.TestCase
TestEveryRoute.settings = settings(max_examples=30, stateful_step_count=25)
