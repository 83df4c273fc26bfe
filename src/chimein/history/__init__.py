"""A community's log as flat arrays that grow, and that kernels can read as of any moment."""

from chimein.history.columns import Column, Ragged, RaggedView
from chimein.history.events import Follow, Post, parse_events, parse_posts, to_id, to_seconds, to_time
from chimein.history.history import History, HistoryView, PostIndex
from chimein.history.timelines import ALWAYS, Moment, Timelines, TimelinesView, before, just_before

__all__ = [
    "ALWAYS",
    "Column",
    "Follow",
    "History",
    "HistoryView",
    "Moment",
    "Post",
    "PostIndex",
    "Ragged",
    "RaggedView",
    "Timelines",
    "TimelinesView",
    "before",
    "just_before",
    "parse_events",
    "parse_posts",
    "to_id",
    "to_seconds",
    "to_time",
]
