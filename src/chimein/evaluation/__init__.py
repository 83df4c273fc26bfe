"""Experiments on any community: replays of its history, and those of the two papers."""

from chimein.evaluation.ablations import ablation, taste_ablation
from chimein.evaluation.digests import digest
from chimein.evaluation.huang_tables import huang
from chimein.evaluation.invitations import audience
from chimein.evaluation.labels import modes
from chimein.evaluation.links import related
from chimein.evaluation.playback import Finder, Inviter, System
from chimein.evaluation.replies import replay
from chimein.evaluation.results import Results, TooSmallError
from chimein.evaluation.splitting import Scorer
from chimein.evaluation.zeng_tables import zeng

__all__ = [
    "Finder",
    "Inviter",
    "Results",
    "Scorer",
    "System",
    "TooSmallError",
    "ablation",
    "audience",
    "digest",
    "huang",
    "modes",
    "related",
    "replay",
    "taste_ablation",
    "zeng",
]
