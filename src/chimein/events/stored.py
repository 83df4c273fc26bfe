"""The log in a model file of any format."""

import polars as pl

from chimein.events.follows import distinct_follows
from chimein.events.forgetting import forgetting
from chimein.events.importing import Held
from chimein.events.log import Log
from chimein.events.parsing.columns import FOLLOWS_LAYOUT, POSTS_LAYOUT
from chimein.events.parsing.values import as_ids
from chimein.events.removals import Removals
from chimein.events.schema import FOLLOWS, POSTS, RECORDS, Post, before_links, conform, table_of, with_rows
from chimein.modelfile import Saved
from chimein.storage.arrays import Contents, checked_table


def from_first_format(state: Contents) -> Held:
    """Format 1 held threaded posts, and each deleted post's conversation in place of a tombstone."""
    posts = checked_table(state["history"]["posts"], before_links(POSTS), "post_id")
    follows = checked_table(state["history"]["follows"], FOLLOWS)
    posts, follows = _with_clean_ids(posts), _with_clean_ids(follows).drop_nulls(["follower", "followee"])
    given = state.get("removals", {})
    deleted = dict(given.get("deleted", ()))
    removals = Removals.from_contents(Removals().to_contents() | given | {"deleted": list(deleted)})
    gone = table_of(Post(name, thread, erased=True) for name, thread in deleted.items() if thread is not None)
    records = pl.concat([conform(posts, RECORDS), gone.join(posts, on="post_id", how="anti")])
    records = with_rows(records, forgetting(records, removals))
    return Held(records, distinct_follows(follows), removals, bool(state["history"]["simulated"]))


def _with_clean_ids(table: pl.DataFrame) -> pl.DataFrame:
    """Format 1 kept the spaces around ids from some files, and no call can name such an id."""
    names = [name for name in (*POSTS_LAYOUT.ids, *FOLLOWS_LAYOUT.ids) if name in table]
    clean = table.with_columns(as_ids(table[name]) for name in names)
    if "post_id" in table and clean["post_id"].drop_nulls().n_unique() < len(table):  # No post may be lost.
        return clean.with_columns(table["post_id"], table["parent_id"])
    return clean


def removals_in(saved: Saved) -> Removals:
    """A recommender's removals, with their outline. The other models have none."""
    state = saved.contents["state"]
    if saved.kind != "Recommender":
        return Removals()
    if saved.version == 1:
        first = from_first_format(state)
        removals, log = first.removals, Log.of(first.records)
    else:
        removals, log = Removals.from_contents(state["removals"]), Log.from_contents(state["log"])
    removals.outline = log.outline()
    return removals
