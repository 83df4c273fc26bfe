"""The joint model of topics, discourse modes and reply preference of Zeng et al. (NAACL 2018)."""

from chimein.topic_discourse.model import TopicDiscourseModel
from chimein.topic_discourse.words import Inferencer, WordModel

__all__ = ["Inferencer", "TopicDiscourseModel", "WordModel"]
