"""The live recommender: candidates, signals, a ranker trained on the community's own index, and reasons."""

from chimein.events.removals import Removal, Removals
from chimein.recommender.queries import Filters, Scope
from chimein.recommender.recommender import Recommender
from chimein.recommender.results import (
    Conversation,
    Invitation,
    Member,
    Profile,
    Recommendation,
    Similar,
    ThreadPost,
)
from chimein.recommender.signals import GROUPS
from chimein.recommender.themes import Example, Theme, Themes

__all__ = [
    "GROUPS",
    "Conversation",
    "Example",
    "Filters",
    "Invitation",
    "Member",
    "Profile",
    "Recommendation",
    "Recommender",
    "Removal",
    "Removals",
    "Scope",
    "Similar",
    "Theme",
    "Themes",
    "ThreadPost",
]
