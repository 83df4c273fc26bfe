"""Which of a table's columns plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from chimein.errors import InputError
from chimein.events.parsing.lenient import LENIENT
from chimein.events.schema import COPIES, FOLLOWS

PRIVACY_COLUMNS = {
    "deleted": "is_deleted",
    "deleted_at": "",
    "user_deleted": "",
    "removed": "is_removed",
    "hidden": "is_hidden",
    "private": "is_private",
    "protected": "",
    "whisper": "is_whisper",
    "read_restricted": "",
    "public": "is_public",
    "visible": "is_visible",
    "visibility": "",
    "archetype": "",
    "post_type": "",
}


class UnrecognisedError(InputError):
    """A file is in no known format. One that merely lies in a folder or an archive is passed over."""


class CellError(InputError):
    """One cell makes its whole column unreadable. `cell` is its row or, where that is not known, its text."""

    def __init__(self, message: str, cell: int | str = 0, role: str = "") -> None:
        super().__init__(message)
        self.cell, self.role = cell, role


def plain_name(name: object) -> str:
    """A column's name without case, spacing or punctuation: "Post ID" and "postId" are both "postid"."""
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass(frozen=True)
class Layout:
    """A kind of table that can be read."""

    rows: str
    schema: pl.Schema
    required: tuple[str, ...]
    """The columns that a table of new rows must have."""
    keys: tuple[str, ...]
    """Those that must have a value in each row."""
    ids: tuple[str, ...]
    names: tuple[str, ...]
    """Labels that are compared as ids are, and so follow their rule."""
    synonyms: Mapping[str, str]
    """Each role's other names. Those after a "|" count only if none before it is there."""

    @cached_property
    def _tiers(self) -> dict[str, list[set[str]]]:
        return {
            role: [set(map(plain_name, tier.split())) for tier in f"{role}|{others}".split("|")]
            for role, others in self.synonyms.items()
        }

    @cached_property
    def _roles(self) -> dict[str, str]:
        roles = [role for role in self.schema if role not in PRIVACY_COLUMNS and role not in LENIENT]
        return {name: role for role in roles for tier in self._tiers[role] for name in tier}

    def resemblance(self, names: Iterable[object], chosen: Mapping[str, str]) -> int:
        """How many roles `names` could play. A header has at least two."""
        roles = self._roles | {plain_name(name): role for role, name in chosen.items() if name}
        return len({roles[name] for name in map(plain_name, names) if name in roles})

    def match(
        self,
        names: Sequence[str],
        chosen: Mapping[str, str],
        source: str,
        required: Sequence[str] | None = None,
    ) -> dict[str, int]:
        """The position in `names` of each role that one of them plays."""
        plain = [plain_name(name) for name in names]
        listed = ", ".join(repr(name[:30]) for name in names[:20] if name) or "none"
        refusal = UnrecognisedError if self.resemblance(names, chosen) < 2 else InputError
        found: dict[str, int] = {}
        for role, name in chosen.items():
            if role in self.synonyms and name and plain_name(name) in plain:
                found[role] = names.index(name) if name in names else plain.index(plain_name(name))
            elif role in self.synonyms and name:
                raise refusal(f"{source} has no column {name!r}: its columns are {listed}")
        for role, tiers in self._tiers.items():
            for tier in () if role in chosen else tiers:
                places = [at for at, name in enumerate(plain) if name in tier and at not in found.values()]
                if len(places) > 1 and role in LENIENT:  # Such as "links" and "_links".
                    places = [at for at in places if names[at] == role][:1]
                if len(places) > 1:
                    raise refusal(
                        f"{source}: {' and '.join(repr(names[at]) for at in places)} could each be {role}: "
                        f"choose one, as in --column {role}={names[places[0]]}"
                    )
                if places:
                    found[role] = places[0]
                    break
        if missing := [
            role for role in (self.required if required is None else required) if role not in found
        ]:
            raise refusal(
                f"{source} has no column for {', '.join(missing)}: its columns are {listed}; "
                f"name one with --column {missing[0]}=NAME"
            )
        return found


POSTS_LAYOUT = Layout(
    "posts",
    COPIES,
    required=("post_id", "author", "created_at", "text"),
    keys=("post_id",),
    ids=("post_id", "conversation_id", "parent_id", "author"),
    names=("author_name", "channel"),
    synonyms={
        "post_id": "id message_id msg_id comment_id tweet_id status_id",
        "conversation_id": "thread_id topic_id discussion_id conv_id root_id link_id | conversation thread",
        "parent_id": "parent parent_post_id parent_comment_id reply_to reply_to_id in_reply_to "
        "in_reply_to_id in_reply_to_status_id in_reply_to_tweet_id",
        "author": "author_id user_id member_id account_id | user member poster sender "
        "| author_name username screen_name handle",
        "created_at": "timestamp created created_utc creation_date created_date posted posted_at "
        "published_at sent_at datetime | date | time",
        "time_of_day": "time",
        "text": "body content message comment post_text full_text | cooked | raw",
        "author_name": "username screen_name handle | user",
        "channel": "subreddit category forum board | category_id",
        "title": "subject topic_title thread_title",
        "url": "permalink",
        "likes": "like_count favorite_count favourites_count | upvotes",
        "shares": "share_count retweet_count repost_count reblogs_count | retweets",
        "edited_at": "",
        "bot": "is_bot",
        "closed": "is_closed | locked",
        "links": "",
        "accepted": "is_accepted",
        **PRIVACY_COLUMNS,
    },
)
FOLLOWS_LAYOUT = Layout(
    "follows",
    FOLLOWS,
    required=("follower", "followee"),
    keys=("follower", "followee"),
    ids=("follower", "followee"),
    names=(),
    synonyms={
        "follower": "follower_id | source from",
        "followee": "followee_id followed followed_id following following_id follows | target to",
        "followed_at": "created_at timestamp since | date",
    },
)
