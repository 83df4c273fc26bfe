"""Find the conversations that each member of a community will want to join."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chimein.community import Community
    from chimein.errors import ChimeinError
    from chimein.loading import load
    from chimein.personal import PersonalLanguageModel
    from chimein.readers import read
    from chimein.recommender import Recommender
    from chimein.topic_discourse import TopicDiscourseModel

__all__ = [
    "ChimeinError",
    "Community",
    "PersonalLanguageModel",
    "Recommender",
    "TopicDiscourseModel",
    "load",
    "read",
]

# Imported on first use, so that `chimein --help` does not wait for Polars and Numba.
_HOMES = {
    "ChimeinError": "errors",
    "Community": "community",
    "PersonalLanguageModel": "personal",
    "Recommender": "recommender",
    "TopicDiscourseModel": "topic_discourse",
    "load": "loading",
    "read": "readers",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'chimein' has no attribute {name!r}")
    return getattr(import_module(f"chimein.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
