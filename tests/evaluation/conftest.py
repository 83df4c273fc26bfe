from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from chimein import Community, parallel
from chimein.simulate import simulate


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine LightGBM's threads spend most of a tiny fit waiting for one another."""
    with parallel.threads(1):
        yield


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500, seed=1)


@pytest.fixture(scope="session")
def community(simulation):
    return simulation.community


@pytest.fixture(scope="session")
def linked(community):
    """Each reply links to the conversation that started just before its own."""
    names = community.conversations.names
    earlier = pl.col("conversation_id").replace_strict(names[1:], names[:-1], default=None)
    links = pl.when(pl.col("parent_id").is_not_null(), earlier.is_not_null()).then(pl.concat_list(earlier))
    return replace(community, posts=community.posts.with_columns(links=links))


@pytest.fixture(scope="session")
def written():
    """A community from (conversation, author, text, links), an hour apart. The last two are optional."""

    def community_of(log):
        start, names = datetime(2024, 1, 1, tzinfo=UTC), ("conversation_id", "author", "text", "links")
        posts = [
            {"post_id": f"p{row}", "created_at": start + timedelta(hours=row), "text": ""}
            | dict(zip(names, post, strict=False))
            for row, post in enumerate(log)
        ]
        return Community.of(pl.DataFrame(posts, infer_schema_length=None))

    return community_of
