"""The newest posts as issues of a digest: what each chooses from, and who went on to join what."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from chimein.evaluation.playback import Playback, is_person

STRETCH, POOL = 50, 100
TASTE, AHEAD = "taste", "ahead"

_ISSUES = pl.Schema(
    {
        "seen": pl.Int64(),
        "end": pl.Int64(),
        "kind": pl.String(),
        "previews": pl.List(pl.Int64),
        "pool": pl.List(pl.String),
        "oldest": pl.Int64(),
        "newest": pl.Int64(),
    }
)


class Issues:
    """The history is cut wherever `STRETCH` more conversations have started.

    At each cut, `AHEAD` is asked, then the stretch's opening posts are shown, then `TASTE` is asked. Neither
    sees more than its own protocol allows, so one fit serves both.
    """

    def __init__(self, playback: Playback, most: int, experiment: str) -> None:
        posts = playback.posts.with_columns(
            opening=pl.col("conversation_id").is_first_distinct(),
            first=pl.struct("author", "conversation_id").is_first_distinct(),
            written=pl.int_range(1, pl.len() + 1).over("author"),
        )
        issues = pl.DataFrame(list(_cuts(posts, playback.fitted)), _ISSUES, orient="row")
        what = "members who join a recent conversation"
        self.questions = playback.spaced(_readers(posts, issues), most, experiment, what, each="kind")
        """One row for each issue and member, with their `right` answers and the posts they had `written`."""
        readers = self.questions.group_by("seen", "kind").agg(users="user")
        self.table = issues.join(readers, ["seen", "kind"], maintain_order="left").with_columns(
            at=pl.lit(posts["created_at"]).gather("newest"),
            active_since=pl.lit(posts["created_at"]).gather("oldest"),
        )
        """One row for each issue, with its `pool` and `users`, in the order of `questions`."""


def _cuts(posts: pl.DataFrame, fitted: int) -> Iterator[tuple[object, ...]]:
    """Rows of `_ISSUES`. Each conversation of a pool had its last post from row `oldest` to `newest`."""
    conversations = posts["conversation_id"].to_list()
    openings = posts.filter("opening", pl.col("row") >= fitted)["row"].to_list()
    for number, (start, end) in enumerate(pairwise([*openings[::STRETCH], len(posts)])):
        active: dict[str, int] = {}
        for row in reversed(range(start)):
            active.setdefault(conversations[row], row)
            if len(active) == POOL:
                break
        yield start, end, AHEAD, [], list(active), min(active.values(), default=0), start - 1
        new = openings[number * STRETCH : (number + 1) * STRETCH]
        yield start, len(posts), TASTE, new, [conversations[row] for row in new], start, new[-1]


def _readers(posts: pl.DataFrame, issues: pl.DataFrame) -> pl.DataFrame:
    """Those who had posted before an issue, and join some of its pool before its `end`."""
    joins = posts.filter("first", ~pl.col("opening"), is_person()).select("conversation_id", "author", "row")
    return (
        issues.select("seen", "end", "kind", conversation_id="pool")
        .explode("conversation_id")
        .join(joins, "conversation_id", maintain_order="left_right")
        .filter(pl.col("row").is_between("seen", "end", "left"))
        .group_by("seen", "kind", user="author", maintain_order=True)
        .agg(right="conversation_id")
        .join_asof(
            posts.select("written", seen=pl.col("row") + 1, user="author"),
            on="seen",
            by="user",
            check_sortedness=False,
        )
        .drop_nulls("written")
        .with_columns(unit="user")
    )
