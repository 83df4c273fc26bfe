"""Digests of a post's titles, by which replies that repeat one are found after the post itself is erased."""

import re

from chimein.events.removals import digest
from chimein.events.schema import Post

_REPLY_PREFIX = re.compile(r"^(?:\s*(?:(?:re|aw|sv|fwd?)\s*:|\[[^\]]*\]))+")
_SLUG = re.compile(r"[^\W_]+(?:[-_][^\W_]+)+")


def title_digest(title: str) -> str:
    """The same for a title, for "Re:" and that title, and for its slug in an address."""
    plain = "".join(filter(str.isalnum, _REPLY_PREFIX.sub("", title.casefold())))
    return digest(plain or title)[:32]


def digests_of(post: Post) -> set[str]:
    """Of every title that the post has had, and of the slugs in its address, which sites cut short."""
    slugs = filter(_SLUG.fullmatch, path_of(post.url))
    return {*map(title_digest, [post.title, *slugs] if post.title else ()), *(post.past_titles or "").split()}


def path_of(url: str | None) -> list[str]:
    return re.sub(r"^\w+://[^/]*", "", url).split("/") if url else []


def joined(digests: set[str]) -> str | None:
    """As `Post.past_titles` holds them."""
    return " ".join(sorted(digests)) or None
