"""The one parser of posts and follows, behind `chimein.read`, `observe` and the HTTP service."""

from chimein.events.parsing.records import parse_events
from chimein.events.parsing.scalars import Time, to_id, to_seconds, to_time
from chimein.events.parsing.values import clean_id

__all__ = ["Time", "clean_id", "parse_events", "to_id", "to_seconds", "to_time"]
