"""Every signal by name. To add one, name it here and set `row.<name>` in its group's module."""

import numpy as np

from chimein.kernels import record

MODES = 8
"""Discourse modes are signals, one each, so the recommender's number of them is fixed."""

NEVER = 1e10
"""The seconds since something that has not happened."""

GROUPS = {
    "conversation": (
        "age",
        "idle",
        "idle_2",
        "idle_4",
        "idle_8",
        "posts_since_start",
        "posts_since_last",
        "posts_since_3",
        "posts_since_8",
        "size",
        "people",
        "heat",
        "joiner_heat",
        "joiner_idle",
        "posts_10_minutes",
        "posts_hour",
        "posts_day",
        "direct_replies",
        "direct_heat",
        "recent_people",
        "first_wait",
        "latest_is_joiner",
        "latest_is_direct",
        "opening_words",
        "latest_words",
        "starter_posts",
        "starter_draw",
        "starter_past_size",
        "latest_author_posts",
        "community_pace",
        "community_slow_pace",
        "hour",
    ),
    "membership": (
        "joined",
        "started",
        "own_posts",
        "own_idle",
        "posts_since_own",
        "own_posts_since_own",
        "replied",
        "reply_idle",
        "replies",
        "mentioned",
        "own_posts_since_last",
        "own_posts_since_start",
        "start_gap",
    ),
    "ties": (
        "answered_starter",
        "starter_answered",
        "joined_starter",
        "starter_tie_idle",
        "latest_tie",
        "latest_tie_idle",
        "people_tie",
        "people_met",
        "follows_starter",
        "followed_here",
        "channel_affinity",
        "channel_heat",
    ),
    "habits": (
        "member_posts",
        "member_idle",
        "member_idle_4",
        "member_idle_16",
        "member_tenure",
        "member_month",
        "member_year",
        "join_rate",
        "join_share",
        "start_share",
        "answer_share",
        "usual_age",
        "usual_size",
        "usual_idle",
        "age_surprise",
        "size_surprise",
        "idle_surprise",
        "hour_affinity",
        "member_draw",
    ),
    "freshness": ("answers_since_start", "answers_since_last"),
    "topics": (
        "topic_match",
        "joined_topic_match",
        "discourse_match",
        *(f"mode_{mode}" for mode in range(MODES)),
    ),
    "factors": ("starter_match",),
    "personal": ("opening_lift", "recent_lift", "own_lift", "friends_match", "followees_match"),
    "words": ("joined_word_match", "keyword_posts", "term_match"),
    "vectors": (
        "subject_lift",
        "writing_lift",
        "encoder_lift",
        "subject_match",
        "writing_match",
        "subject_density",
        "subject_draw",
    ),
}

SIGNALS = tuple(name for names in GROUPS.values() for name in names)
ROW = record(**dict.fromkeys(SIGNALS, np.float32))
"""Read the signal "size" as `row["size"]`: without the compiler, `row.size` is NumPy's own."""
FIRST_MODE = SIGNALS.index("mode_0")

EVIDENCE = record(replier=np.int32, mentioner=np.int32, acquaintance=np.int32, precedent=np.int32)
"""The members that a reason may name, and the member's own post in the likest conversation; or `NOBODY`."""
