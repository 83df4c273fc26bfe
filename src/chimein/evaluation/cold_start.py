"""The protocol of Huang et al.: a few members who have written little, in a corpus of the paper's size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.evaluation.playback import is_person
from chimein.evaluation.results import require_enough
from chimein.text import wording_of

CANDIDATES, FEWEST_CANDIDATES = 15, 3
VALIDATION_POSTS, TEST_POSTS = 10, 20
FEWEST_POSTS, MOST_POSTS = 40, 150
"""Of a candidate. Training shares are taken of `MOST_POSTS` at most, so that a veteran starts cold too."""

OTHERS, POSTS_EACH = 500, 8
"""With these the corpus has about the paper's 4,322 posts."""


def choose_candidates(community: Community, seed: int) -> list[str]:
    """Members with enough posts and at least one friend."""
    writers = community.posts.filter(is_person(), pl.col("text") != "").group_by("author").len()
    able = writers.filter(
        pl.col("len") >= FEWEST_POSTS, pl.col("author").is_in(_ties(community)["member"].implode())
    )
    require_enough(len(able), FEWEST_CANDIDATES, "huang", f"members with {FEWEST_POSTS} posts and a friend")
    return able["author"].sort().shuffle(seed).head(CANDIDATES).to_list()


@dataclass(frozen=True, eq=False)
class ColdStartSplit:
    """One random split. `place` numbers each candidate's posts: test ones, validation ones, then training."""

    community: Community
    candidates: Sequence[str]
    posts: pl.DataFrame

    @classmethod
    def of(cls, community: Community, candidates: Sequence[str], seed: int) -> "ColdStartSplit":
        luck = np.random.default_rng(seed).permutation(len(community))
        posts = community.posts.with_columns(wording=wording_of(community.posts), luck=luck)
        posts = posts.filter(pl.col("author").is_not_null(), pl.col("text") != "").with_columns(
            place=pl.col("luck").rank("ordinal").cast(pl.Int64).over("author") - 1,
            written=pl.len().over("author").clip(upper_bound=MOST_POSTS),
            candidate=pl.col("author").is_in(list(candidates)),
        )
        return cls(community, candidates, posts)

    def test(self, user: str) -> list[str]:
        return self.posts.filter(pl.col("place") < TEST_POSTS, author=user)["wording"].to_list()

    def validation(self) -> pl.DataFrame:
        return self.posts.filter(
            "candidate", pl.col("place").is_between(TEST_POSTS, TEST_POSTS + VALIDATION_POSTS, "left")
        )

    def training(self, share: float) -> pl.DataFrame:
        """The candidates' posts. Those of a smaller share are among them."""
        start = TEST_POSTS + VALIDATION_POSTS
        count = (pl.col("written") * share).round().clip(1)
        return self.posts.filter("candidate", pl.col("place").is_between(start, start + count, "left"))

    def corpus(self, least: float, most: float) -> Community:
        """The training posts of the `least` share, and a few posts each by friends and then by strangers.

        Reply ties need both of their posts, so the other end of any training post's tie is kept too.
        """
        others, own = self.posts.filter(~pl.col("candidate")), self.training(most)
        linked = pl.col("post_id").is_in(own["parent_id"].implode()) | pl.col("parent_id").is_in(
            own["post_id"].implode()
        )
        followed = self.community.follows.filter(pl.col("follower").is_in(list(self.candidates)))["followee"]
        friend = (linked | pl.col("author").is_in(followed.implode())).any()
        people = (
            others.group_by("author").agg(pl.first("luck"), friend=friend).sort("friend", "luck").tail(OTHERS)
        )
        sampled = others.filter(
            linked | (pl.col("place") < POSTS_EACH) & pl.col("author").is_in(people["author"].implode())
        )
        kept = pl.concat([self.training(least), sampled])["post_id"]
        return self.community.subset(pl.col("post_id").is_in(kept.implode()))


def _ties(community: Community) -> pl.DataFrame:
    """The members who follow someone or, where no follows are known, have answered or been answered."""
    if len(community.follows):
        return community.follows.select(member="follower")
    replies = np.flatnonzero(community.parent_of >= 0)
    return community.posts[np.append(replies, community.parent_of[replies])].select(member="author")
