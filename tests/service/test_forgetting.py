"""After `forget`, no byte of a file or a store tells of the member. All that is theirs starts with zq."""

import re
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest

import chimein
from benchmarks.servers import Service, wait_for
from chimein.service.replica import Replica
from chimein.service.store import Store
from chimein.simulate import simulate

BACKGROUND = simulate(400).community.posts.select(
    "post_id", "conversation_id", "author", "created_at", "text"
)
TITLE = "Zqtitle of my zqillness"

# The member's id, and how their posts' ids are made.
SITES = {
    "mastodon": ("zqvera@social.example", "https://social.example/users/zqvera/statuses/{}"),
    "bluesky": ("did:plc:zqabc123", "at://did:plc:zqabc123/app.bsky.feed.post/{}"),
    "mail": ("zqmarta@example.org", "<{}.zqmarta@example.org>"),
    "forum": ("zqolga", "ZqOlga-{}"),
    "numbers": ("zq77", "numbered{}"),
}
MEMBERS = [member for member, _ in SITES.values()]


def thread_of(site):
    """They open a thread, answer in it, and reply in another. Every row has the title."""
    (member, own), latest = SITES[site], BACKGROUND["created_at"].max()
    theirs = {
        "author": member,
        "author_name": f"Zqhandle{site}",
        "text": "zqsecret zqwords about the telescope " * 5,
    }
    slug = "https://forum.example/t/zqtitle-of-my-zqillness/9"
    shared = {"title": TITLE, "conversation_id": None if site == "mail" else own.format(1)}
    rows = [
        {"post_id": own.format(1), "parent_id": None, "url": slug} | theirs | shared,
        {"post_id": f"{site}-a", "parent_id": own.format(1), "url": f"{slug}/2"} | shared,
        {"post_id": own.format(2), "parent_id": f"{site}-a", "url": own.format(2)} | theirs | shared,
        {"post_id": f"{site}-b", "parent_id": own.format(2)} | shared | {"title": f"Re: {TITLE}"},
        {"post_id": f"{site}-c", "parent_id": own.format(1)} | shared | {"title": f"RE: re: {TITLE}"},
        {"post_id": own.format(3), "conversation_id": "c1"} | theirs,
        {"post_id": own.format(4), "title": "Zqalone"} | theirs,
        {"post_id": own.format(5)} | theirs,
        {"post_id": f"{site}-d", "parent_id": own.format(5)},
    ]
    others = {"author": "bo", "text": f"my own words on {site}"}
    return [others | row | {"created_at": latest + timedelta(minutes=n)} for n, row in enumerate(rows)]


POSTS = [
    row | {"created_at": row["created_at"].isoformat()}
    for row in [*BACKGROUND.to_dicts(), *(row for site in SITES for row in thread_of(site))]
]
FOLLOWS = [
    {"follower": a, "followee": b} for one in MEMBERS for a, b in ((one, "ada"), ("ada", one), ("cy", one))
]
ACTIONS = [
    action
    for member, own in SITES.values()
    for action in [
        ("mute", {"user": "cy", "author": member}),
        ("block", {"user": member, "author": "dee"}),
        ("unfollow", {"follower": "cy", "followee": member}),
        ("dismiss", {"user": "ada", "conversation_id": own.format(1)}),
        ("dismiss", {"user": member, "conversation_id": "c2"}),
        ("close", {"conversation_id": own.format(4)}),
        ("hide", {"conversation_id": own.format(5)}),
        ("delete", {"post_id": own.format(3)}),
    ]
]


def traces(content):
    """Each is long enough not to turn up by chance among a model's numbers."""
    names = b"vera|abc123|marta|olga|handle|secret|words|title|illness|alone"
    return {found[0] for found in re.finditer(rb"[ -~]{0,30}zq(?:%s|77)[ -~]{0,20}" % names, content)}


def check_what_stays(recommender):
    posts = recommender.community(hidden=False).posts
    for site in SITES:
        replies = posts.filter(pl.col("post_id").str.starts_with(f"{site}-"))
        assert replies["post_id"].to_list() == [f"{site}-{letter}" for letter in "abc"]
        assert set(replies["text"]) == {f"my own words on {site}"}
        (conversation,) = set(replies["conversation_id"])
        assert recommender.recommend("eve", allow=[conversation])
        assert not recommender.recommend("ada", allow=[conversation])
        assert not recommender.recommend("cy", allow=[conversation])
    assert len(posts) == len(BACKGROUND) + 3 * len(SITES)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    recommender = chimein.Recommender(topics=4).fit(chimein.read(POSTS, FOLLOWS))
    for kind, ids in ACTIONS:
        getattr(recommender, kind)(**ids)
    recommender.save(path := tmp_path_factory.mktemp("forgetting") / "forum.chimein")
    return path


@pytest.fixture
def path(original, tmp_path, unpacked):
    assert traces(unpacked(original.read_bytes()))
    (tmp_path / original.name).write_bytes(original.read_bytes())
    return tmp_path / original.name


@pytest.mark.parametrize("then", ["nothing", "observe", "refit", "fit"])
def test_forget_and_save(path, unpacked, then):
    recommender = chimein.load(path)
    for member in MEMBERS:
        recommender.forget(member)
    recommender.save(path)
    recommender = chimein.load(path)
    if then == "observe":
        recommender.observe(POSTS, FOLLOWS)
        for kind, ids in ACTIONS:
            getattr(recommender, kind)(**ids)
    elif then != "nothing":
        recommender.refit() if then == "refit" else recommender.fit(chimein.read(POSTS, FOLLOWS))
    recommender.save(path)
    assert not traces(unpacked(path.read_bytes()))
    check_what_stays(recommender)
    check_what_stays(chimein.load(path))


def test_the_command_and_a_fit_on_the_same_export(path, unpacked, command, tmp_path):
    assert command("remove", path, *(f"--member={member}" for member in MEMBERS)).status == 0
    chimein.read(POSTS, FOLLOWS).save(tmp_path / "export.parquet")
    for _ in range(2):
        assert not traces(unpacked(path.read_bytes()))
        assert "zq" not in command("topics", path, "--words", 5000, "--json").out
        check_what_stays(chimein.load(path))
        assert command("fit", tmp_path / "export.parquet", "-o", path).status == 0


@pytest.mark.parametrize("start", ["from the model", "from requests", "forgotten in the model"])
def test_the_service(path, address, unpacked, command, request, start):
    def send_everything():
        service.tell("posts", POSTS)
        service.tell("follows", FOLLOWS)
        for action in ACTIONS:
            service.tell(*action)

    def stored():
        if "://" in address:
            postgres = request.getfixturevalue("postgres")
            postgres.run("psql", address, "-c", "ANALYZE", "-c", "CHECKPOINT")
            files = postgres.files_of(address)
        else:
            files = path.parent.glob("chimein.db*")
        content = b"".join(file.read_bytes() for file in files).lower()
        with closing(Store(address)) as store:
            model = store.model()[1].getvalue()
        return content + (model and unpacked(model)) + service.log.read_bytes().lower()

    source = [] if start == "from requests" else [path]
    with Service(path.parent, *source, "--store", address, "--refit-every", 0) as service:
        send_everything()
        assert traces(stored())
        if start == "forgotten in the model":
            service.kill()
            command("remove", path, *(f"--member={member}" for member in MEMBERS))
            service.start()
        else:
            for member in MEMBERS:
                service.tell("forget", {"user": member})
        assert "zq" not in str(service.ask("conversations", k=100) + service.ask("removals")).lower()
        wait_for(lambda: not service.ask("status")["erasing"])
        assert not traces(stored())
        send_everything()
        assert not traces(stored())
        service.tell("refit")
        service.await_refit()
        assert not traces(stored())
    with closing(Store(address)) as store:
        check_what_stays(Replica.current(store).recommender)
