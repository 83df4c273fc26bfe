"""Experiments on any community: replays of its history, and those of the two papers."""

from chimein.evaluation.huang_tables import huang
from chimein.evaluation.labels import modes
from chimein.evaluation.outreach import audience, digest
from chimein.evaluation.playback import Inviter, System
from chimein.evaluation.replies import ablation, replay
from chimein.evaluation.results import Results, TooSmallError
from chimein.evaluation.splitting import Scorer
from chimein.evaluation.zeng_tables import zeng

__all__ = [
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
    "replay",
    "zeng",
]
