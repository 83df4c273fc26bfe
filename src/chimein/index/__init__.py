"""A community's posts as numbered rows with timelines: a snapshot that can be mapped, and a small tail."""

from chimein.index.index import SHOWN, Index, IndexView, LinksView, opening_of
from chimein.index.timelines import (
    ALWAYS,
    Moment,
    Timeline,
    Timelines,
    TimelinesView,
    earlier,
    just_before,
    latest_row,
    place_of,
    row_at,
    time_at,
    timeline,
)
from chimein.index.writer import IndexWriter

__all__ = [
    "ALWAYS",
    "SHOWN",
    "Index",
    "IndexView",
    "IndexWriter",
    "LinksView",
    "Moment",
    "Timeline",
    "Timelines",
    "TimelinesView",
    "earlier",
    "just_before",
    "latest_row",
    "opening_of",
    "place_of",
    "row_at",
    "time_at",
    "timeline",
]
