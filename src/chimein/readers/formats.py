"""The formats, in the order in which they are tried."""

from chimein.readers import bluesky, discourse, mastodon, mbox, reddit, stackexchange, twitter, zeng
from chimein.readers.base import Reader
from chimein.readers.delimited import Delimited
from chimein.readers.jsontable import JsonTable
from chimein.readers.parquet import Parquet
from chimein.readers.workbook import Workbook

READERS: tuple[type[Reader], ...] = (
    Parquet,
    Workbook,
    mbox.Mbox,
    stackexchange.StackExchange,
    reddit.Reddit,
    twitter.Twitter,
    mastodon.Mastodon,
    bluesky.Bluesky,
    discourse.Discourse,
    zeng.Zeng,
    JsonTable,
    Delimited,
)
