"""The live recommender: candidates, signals, a ranker trained on the community's own history, and reasons."""

from chimein.recommender.answers import Filters
from chimein.recommender.recommender import Recommender
from chimein.recommender.removals import Removals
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

__all__ = [
    "GROUPS",
    "Conversation",
    "Filters",
    "Invitation",
    "Member",
    "Profile",
    "Recommendation",
    "Recommender",
    "Removals",
    "Similar",
    "ThreadPost",
]
