"""Each platform's JSON, XML and TSV. Whatever must stay out says "secret"."""

import json
import random
import warnings
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from chimein import read
from chimein.errors import InputError
from chimein.events.parsing.markup import text_of
from chimein.readers import BadRecordsWarning
from chimein.text.tokens import mention_of, tokenise

TIME = "2024-03-04T10:00:00.000Z"
LATER = "2024-03-04T11:00:00.000Z"


def rows(community, *columns):
    assert not community.posts["text"].str.contains("secret").any()
    return sorted(community.posts.select(columns).rows(), key=lambda row: row[0])


def assert_mentions(community, post_id, author):
    text = dict(rows(community, "post_id", "text"))[post_id]
    name = community.posts.filter(author=author)["author_name"][0]
    assert mention_of(name) in tokenise([text])[0]


def comment(id, body="secret", **more):
    about = {"link_id": "t3_a", "parent_id": "t3_a", "author": "bo", "subreddit": "tea"}
    return {"id": id, "body": body, "created_utc": 1709546400} | about | more


def submission(id, **more):
    return {
        "id": id,
        "title": "Tea &amp; cake",
        "selftext": "",
        "author": "Ada-1",
        "created_utc": "1709546000",
    } | more


REDDIT = [
    submission("a", locked=True, permalink="/r/tea/a"),
    comment("a", "Yes /u/Ada-1, 1 &lt; 2 \ud83d", created_utc=1709546400.0, score="7"),
    comment("b", "left behind", author="[deleted]", parent_id=10),
    comment("c", "Rules", author="AutoModerator", score=float("nan")),
    comment("d"),
    comment("d", "[deleted]"),
    comment("e", _meta={"was_deleted_later": True}),
    comment("f", link_id="t3_p", subreddit_type="private"),
    comment("g", link_id="t3_n"),
    submission("n", over_18=True, selftext="secret"),
    submission("r", selftext="secret", removed_by_category="moderator"),
]


@pytest.mark.parametrize("as_array", [False, True])
def test_reddit(save, as_array):
    community = read(save(json.dumps(REDDIT) if as_array else REDDIT))
    assert rows(community, "post_id", "parent_id", "author", "bot", "text") == [
        ("t1_a", "t3_a", "bo", False, "Yes /u/Ada-1, 1 < 2 \ufffd"),
        ("t1_b", "t3_a", None, False, "left behind"),
        ("t1_c", "t3_a", "AutoModerator", True, "Rules"),
        ("t3_a", None, "Ada-1", False, ""),
    ]
    assert community.posts.select("title", "url", "closed").row(0) == (
        "Tea & cake",
        "https://www.reddit.com/r/tea/a",
        True,
    )
    assert_mentions(community, "t1_a", "Ada-1")


def test_reddit_edits_channels_and_archived_threads(save):
    new = save(
        [comment("a", "new", edited=1709550000), submission("a", archived=True, subreddit="tea")], "new"
    )
    old = save([comment("a", "old"), submission("z", archived=True, created_utc=1e9, subreddit="Tea")], "old")
    other = save([comment("b", subreddit="coffee")], "other")
    community = read([new, old, other], channels=["TEA"])
    assert [(*row[:2], bool(row[2])) for row in rows(community, "post_id", "text", "closed")] == [
        ("t1_a", "new", False),
        ("t3_a", "", False),
        ("t3_z", "", True),
    ]


def test_a_stream_that_starts_and_ends_in_mid_record(save):
    line = json.dumps(comment("a", "whole"))
    path = save(f"{line[20:]}\n{line}\n{line[:20]}")
    with pytest.warns(BadRecordsWarning, match="2 bad records.*line 1.*line 3"):
        assert len(read(path)) == 1
    with pytest.raises(InputError, match="line 1"):
        read(path, strict=True)


def tweet(id, text="secret", user="1", protected=False, **more):
    author = {"id_str": user, "screen_name": f"User_{user}", "protected": protected}
    return {
        "id": float(id),
        "id_str": id,
        "text": text,
        "user": author,
        "created_at": "Mon Mar 04 10:00:00 +0000 2024",
    } | more


BIG = "1234567890123456789"
TWITTER_V1 = [
    {"statuses": [tweet(BIG, "cut…", extended_tweet={"full_text": "whole &amp; long"}), tweet("5")]},
    tweet("2", "@user_1 yes", "2", in_reply_to_status_id_str=BIG),
    tweet("3", "secret RT", "3", retweeted_status=tweet(BIG, "cut…")),
    tweet("4", user="4", protected=True),
    {"delete": {"status": {"id_str": "5"}}},
    tweet("6", withheld_in_countries=["XX"]),
    {"limit": {"track": 4}},
]


def test_twitter_v1(save):
    community = read(save(TWITTER_V1))
    assert rows(community, "post_id", "conversation_id", "text") == [
        (BIG, BIG, "whole & long"),
        ("2", BIG, "@user_1 yes"),
    ]
    assert_mentions(community, "2", "1")


def tweet_v2(id, text="secret", **more):
    return {"id": id, "text": text, "author_id": "1", "created_at": TIME, "conversation_id": id} | more


REFERENCES = [{"type": "quoted", "id": "9"}, {"type": "replied_to", "id": "2"}]
TWITTER_V2 = [
    {
        "data": [
            tweet_v2(
                "2", "cut", note_tweet={"text": "fixed"}, created_at=LATER, edit_history_tweet_ids=["1", "2"]
            ),
            tweet_v2("4", referenced_tweets=[{"type": "retweeted", "id": "2"}]),
            tweet_v2("5", author_id="5"),
            tweet_v2("6", edit_history_tweet_ids=["6", "7"]),
        ],
        "includes": {
            "users": [{"id": "1", "username": "ada"}, {"id": "5", "username": "eve", "protected": True}],
            "tweets": [tweet_v2("1", "a longer secret", edit_history_tweet_ids=["1"])],
        },
    },
    tweet_v2(
        "3",
        "yes",
        conversation_id="2",
        referenced_tweets=REFERENCES,
        author_id="2",
        author={"id": "2", "username": "bo"},
    ),
    {"data": {"delete": {"tweet": {"id": "7"}}}},
]


def test_twitter_v2(save):
    community = read(save(TWITTER_V2))
    assert rows(community, "post_id", "conversation_id", "parent_id", "author_name", "text") == [
        ("1", "1", None, "ada", "fixed"),
        ("3", "1", "1", "bo", "yes"),
    ]
    assert community.records.filter(pl.col("erased").is_null())["created_at"].n_unique() == 1
    with pytest.raises(InputError, match=r"no author_id or created_at.*tweet\.fields"):
        read(save([{"data": [{"id": "1", "text": "hi", "edit_history_tweet_ids": ["1"]}]}]))


def status(id, content="secret", acct="ada", server="one.example", flags=None, **more):
    account = {"acct": acct, "url": f"https://{server}/@{acct}"} | (flags or {})
    about = {"uri": f"https://{server}/{id}", "created_at": TIME, "visibility": "public"}
    return {"id": id, "content": content, "account": account} | about | more


MENTION = '<p><span class="h-card"><a href="#">@<span>ada</span></a></span> yes<br>indeed</p>'
MASTODON = [
    {
        "ancestors": [status("1", "<p>Hello</p>", spoiler_text="food")],
        "descendants": [status("3", visibility="direct")],
    },
    status("2", MENTION, "bo@far.example", in_reply_to_id="1", flags={"bot": True}),
    status("4", visibility="private"),
    status("5", visibility="local"),
    status("6", "quiet", visibility="unlisted"),
    status("7", reblog=status("8", visibility="private")),
    status("9", visibility="private", reblog=status("10")),
    status("11", "shy", acct="cy", flags={"discoverable": False}),
    status("12", acct="dee", flags={"suspended": True}),
]


def test_mastodon(save):
    community = read(save(MASTODON))
    assert rows(community, "post_id", "parent_id", "author", "title", "text", "bot") == [
        ("https://one.example/1", None, "ada@one.example", "food", "Hello", None),
        ("https://one.example/2", "https://one.example/1", "bo@far.example", None, "@ada yes\nindeed", True),
    ]
    assert_mentions(community, "https://one.example/2", "ada@one.example")
    assert len(rows(read(save(MASTODON), include=["unlisted"]), "text")) == 4


def test_mastodon_ids_belong_to_their_server(save):
    files = [
        save([status("1", "a")], "a"),
        save([status("1", "b", server="two.example")], "b"),
        save([status("2", "c", server="two.example", in_reply_to_id="1")], "c"),
        save([status("2", "d", server="three.example", in_reply_to_id="1")], "d"),
    ]
    assert rows(read(files), "text", "parent_id")[2:] == [
        ("c", "https://two.example/1"),
        ("d", "three.example/1"),
    ]


def uri(did, key):
    return f"at://{did}/app.bsky.feed.post/{key}"


def view(did, key, text="secret", labels=(), **record):
    author = {"did": did, "handle": f"{did}.bsky.social", "labels": [{"val": label} for label in labels]}
    return {
        "uri": uri(did, key),
        "author": author,
        "indexedAt": TIME,
        "record": {"text": text, "createdAt": TIME} | record,
    }


ROOT = {"uri": uri("ada", "1")}
REPLY = view(
    "bo", "2", "@ada.bsky.social, yes", reply={"root": ROOT, "parent": ROOT}, createdAt="2999-01-01T00:00:00Z"
)
BLUESKY = [
    {"feed": [{"post": view("cy", "3")}, {"post": view("dee", "4", labels=["!no-unauthenticated"])}]},
    {
        "thread": {
            "post": REPLY,
            "parent": {"post": view("ada", "1", "Hello") | {"threadgate": {"record": {"allow": []}}}},
            "replies": [{"uri": uri("cy", "3"), "notFound": True}, {"uri": uri("eve", "5"), "blocked": True}],
        }
    },
]


def test_bluesky_views(save):
    community = read(save(BLUESKY))
    time = datetime(2024, 3, 4, 10, tzinfo=UTC)
    assert rows(community, "author", "parent_id", "created_at", "closed") == [
        ("ada", None, time, True),
        ("bo", ROOT["uri"], time + timedelta.resolution, True),
    ]
    assert_mentions(community, uri("bo", "2"), "ada")


def event(wire, did, kind, key, record=None):
    commit = {"operation": "create" if record else "delete", "collection": f"app.bsky.{kind}", "rkey": key}
    commit |= {"record": record} if record else {}
    if wire == 1:
        return {"did": did, "time_us": 1709546400_000000, "kind": "commit", "commit": commit}
    return {"$type": "message", "payload": {"did": did, "seq": 1, "time": TIME} | commit}


def jetstream(wire):
    return [
        event(wire, "ada", "feed.post", "2"),
        event(wire, "ada", "feed.post", "1", {"text": "Hello", "createdAt": "0000-01-01T00:00:00Z"}),
        event(wire, "ada", "feed.post", "2", {"text": "secret", "createdAt": TIME}),
        event(wire, "eve", "feed.post", "3", {"text": "secret", "createdAt": TIME}),
        *(event(wire, did, "feed.like", "4", {"subject": ROOT}) for did in ("bo", "cy", "cy", "dee")),
        event(wire, "dee", "feed.like", "4"),
        *(event(wire, did, "graph.follow", "5", {"subject": "ada"}) for did in ("bo", "cy", "dee", "eve")),
        event(wire, "cy", "graph.follow", "5"),
        event(wire, "ada", "graph.block", "6", {"subject": "dee"}),
        {"did": "eve", "time_us": 1709546400_000000, "kind": "account", "account": {"active": False}},
    ]


@pytest.mark.parametrize("wire", [1, 2])
def test_jetstream(save, wire):
    community = read(save(jetstream(wire)))
    time = datetime(2024, 3, 4, 10, tzinfo=UTC)
    assert rows(community, "post_id", "likes", "created_at") == [(ROOT["uri"], 2, time)]
    assert community.follows.rows() == [("bo", "ada", time)]


def forum_post(id, number, cooked="secret", **more):
    about = {"topic_id": 7, "user_id": 1, "username": "ada", "created_at": TIME, "post_type": 1}
    return {"id": id, "post_number": number, "cooked": cooked} | about | more


def topic(id, posts, **more):
    about = {"title": "Tea", "archetype": "regular", "category_id": 5, "visible": True}
    return (
        {"id": id, "post_stream": {"posts": posts, "stream": [post["id"] for post in posts]}} | about | more
    )


QUOTING = (
    '<aside class="quote"><blockquote>secret</blockquote></aside><p>No <img class="emoji" alt=":wink:"></p>'
)
DISCOURSE = [
    topic(
        7,
        [
            forum_post(70, 1, "<p>Hello</p>", actions_summary=[{"id": 2, "count": 3}]),
            forum_post(71, 2, post_type=4),
            forum_post(72, 3, hidden=True),
            forum_post(73, 4, user_deleted=True),
            forum_post(75, 6, QUOTING, reply_to_post_number=1, user_id=-1),
        ],
        closed=True,
    ),
    topic(8, [], archetype="private_message"),
    topic(9, [forum_post(90, 1, topic_id=9)], visible=False),
    {"latest_posts": [forum_post(80, 1, topic_id=8), forum_post(100, 1, topic_id=10, category_id=None)]},
]


def test_discourse(save):
    assert rows(
        read(save(DISCOURSE)), "post_id", "parent_id", "title", "text", "likes", "channel", "bot", "closed"
    ) == [
        ("70", None, "Tea", "Hello", 3, "5", False, True),
        ("75", "70", None, "No :wink:", 0, "5", True, True),
    ]


def test_discourse_warns_of_a_part_and_distrusts_a_signed_in_export(save):
    part = topic(7, [forum_post(70, 1, "Hello", can_edit=True)])
    part["post_stream"]["stream"] += [71, 72]
    path = save([part, topic(8, [forum_post(80, 1, topic_id=8)], category_id=3)])
    with pytest.raises(InputError, match=r"signed in.*--channel"):
        read(path)
    community = read(path, channels=["5"])
    assert rows(community, "post_id") == [("70",)]
    assert any("lack 2 posts" in note for note in community.notes)


def xml(table, *rows):
    body = "".join(f'  <row CreationDate="2024-03-04T10:00:00.000" {row} />\r\n' for row in rows)
    return f'\ufeff<?xml version="1.0"?>\r\n<!-- A licence -->\r\n<{table}>\r\n{body}</{table}>'


QUESTIONS = xml(
    "posts",
    'Id="2" PostTypeId="2" ParentId="1" Body="&lt;code&gt;a &amp;amp;lt; b&lt;/code&gt;&#x0E;"',
    'Id="1" PostTypeId="1" OwnerUserId="7" Title="Why?" Body="&lt;p&gt;So&lt;/p&gt;" ClosedDate="2024-04-01"',
    'Id="3" PostTypeId="2" ParentId="1" Body="secret" DeletionDate="2024-04-01"',
    'Id="4" PostTypeId="5" Body="secret"',
)


def test_stack_exchange(save, tmp_path):
    save(QUESTIONS, "Posts.xml")
    save(
        xml(
            "comments", 'Id="1" PostId="2" UserId="-1" Text="@AdaKing see"', 'Id="2" PostId="3" Text="secret"'
        ),
        "Comments.xml",
    )
    save(xml("users", 'Id="7" DisplayName="Ada King"'), "Users.xml")
    save(xml("votes", 'Id="1"'), "Votes.xml")
    community = read(tmp_path, timezone="Asia/Tokyo")
    assert rows(community, "post_id", "conversation_id", "parent_id", "author", "text", "closed") == [
        ("1", "1", None, "7", "So", True),
        ("2", "1", "1", None, "a &lt; b", True),
        ("c1", "1", "2", "-1", "@AdaKing see", True),
    ]
    assert community.posts["created_at"][0].hour == 10
    assert_mentions(community, "c1", "7")
    with pytest.raises(InputError, match="truncated"):
        read(save(QUESTIONS[:-9]))
    with pytest.warns(BadRecordsWarning, match="line 5"):
        read(save(QUESTIONS.replace("Why?", "&undeclared;")))


ZENG = 'c\tp1\tnull\t"Hi\thi\tada{}\nc\tp2\tp1\tso"\tso\tbo{}\nc\tada bo\n'


def test_zeng(save):
    untimed = read(save(ZENG.format("", "")))
    assert untimed.posts.select("parent_id", "text").rows() == [(None, '"Hi'), ("p1", 'so"')]
    assert any("order of its lines" in note for note in untimed.notes)
    timed = read(save(ZENG.format("\t1709546460\t3\t0", "\t1709546400\t1\t0")))
    assert timed.posts.select("post_id", "likes").rows() == [("p1", 3), ("p2", 1)]
    assert timed.records["created_at"].dt.epoch("s").to_list() == [1709546460, 1709546400]


@pytest.mark.parametrize("export", [REDDIT, TWITTER_V2, MASTODON, BLUESKY])
def test_what_is_left_out_is_a_tombstone_with_no_content(save, export):
    records = read(save(export)).records
    marks = records.filter(~pl.col("public"))
    assert len(marks)
    assert marks["erased"].all()
    assert "secret" not in records.write_json()


def test_marks_on_authors_and_conversations_are_kept(save):
    community = read(save(REDDIT))
    assert community.marks == {("conversation_id", "t3_p"), ("conversation_id", "t3_n")}
    assert set(community.records.filter(~pl.col("public"))["post_id"]) >= {"t1_f", "t1_g", "t3_n"}
    again = read(community, bots=["bo"])
    assert again.marks == community.marks
    assert again.records.drop("bot").sort("post_id").equals(community.records.drop("bot").sort("post_id"))
    only_a_notice = read(save([{"delete": {"status": {"id": 1}}}, {"user_protect": {"id": 2}}]))
    assert (len(only_a_notice), only_a_notice.marks) == (0, {("author", "2")})
    assert only_a_notice.records.select("post_id", "public").rows() == [("1", False)]


def test_replies_to_a_marked_status_stay_in_its_thread(save):
    thread = [
        status("1", "Hello"),
        status("2", visibility="private", in_reply_to_id="1"),
        status("3", "Yes", in_reply_to_id="2"),
    ]
    assert read(save(thread)).posts["conversation_id"].to_list() == ["https://one.example/1"] * 2


def test_a_later_copy_in_an_export_brings_a_post_back(save):
    assert len(read(save([status("1", visibility="private"), status("1", "Hello")]))) == 1
    assert len(read(save([forum_post(1, 1, hidden=True), forum_post(1, 1, "Hello")]))) == 1


def test_format_overrides(save):
    path = save([comment("a", "[deleted]"), comment("b", "x")])
    assert len(read(path)) == 1
    assert len(read(path, format="jsonl")) == 2
    with pytest.raises(InputError, match="--format takes"):
        read(path, format="usenet")
    with pytest.raises(InputError, match="'account' is missing"):
        read(path, format="mastodon")


def test_deep_markup_is_cut_off():
    assert text_of("start" + "<i>" * 100_000 + "end") == "start"


def damaged(value, chance):
    if chance.random() < 0.03:
        return chance.choice([None, 7, 1e300, "x", "", [], [None], {}, {"a": 1}, True, "\ud83d"])
    if isinstance(value, dict):
        return {key: damaged(each, chance) for key, each in value.items() if chance.random() > 0.01}
    return [damaged(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "export", [REDDIT, TWITTER_V1, TWITTER_V2, MASTODON, BLUESKY, jetstream(2), DISCOURSE]
)
def test_damaged_records_give_posts_or_a_clear_error(save, export):
    chance, readable = random.Random(0), 0
    for _ in range(25):
        try:
            with warnings.catch_warnings(action="ignore", category=BadRecordsWarning):
                posts = read(save([damaged(record, chance) for record in export])).posts
        except InputError:
            continue
        assert not any(
            posts[column].has_nulls() for column in ("post_id", "conversation_id", "created_at", "text")
        )
        readable += 1
    assert readable
