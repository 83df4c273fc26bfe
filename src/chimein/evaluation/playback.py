"""A community's history, handed to a system in time order and never ahead of the question."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol

import numpy as np
import polars as pl

from chimein import progress
from chimein.community import Community
from chimein.errors import require
from chimein.evaluation import metrics
from chimein.evaluation.results import Results, require_enough
from chimein.events.schema import seconds_of
from chimein.recommender import Recommender

K = 10
METRICS = (f"ndcg@{K}", f"recall@{K}", f"mrr@{K}")
FITTED_SHARE = 0.8
FEWEST_QUESTIONS = 20

Record = dict[str, Any]

# An export holds these as they were on the day it was made.
_KNOWN_LATER = "likes", "shares", "closed", "accepted", "edited_at"


class Learner(Protocol):
    def fit(self, community: Community) -> object:
        """Learn from the oldest posts."""

    def observe(self, posts: list[Record], follows: list[Record]) -> None:
        """Take in what has happened since the last call: rows of the community's tables, oldest first."""


class System(Learner, Protocol):
    """What `replay` and `digest` can score. `chimein.Recommender` is one."""

    def recommend(
        self, user: str, k: int, *, at: datetime, joined: bool, active_since: datetime | None
    ) -> Sequence[Any]:
        """Up to `k` conversation ids, or objects with a `conversation_id`, best first.

        Without `joined`, conversations that the member has posted in are never right.
        """


class Inviter(Learner, Protocol):
    """What `audience` can score. `chimein.Recommender` is one."""

    def audience(self, conversation_id: str, k: int) -> Sequence[Any]:
        """Up to `k` member ids, or objects with a `user`, best first."""


class Finder(Learner, Protocol):
    """What `related` can score. `chimein.Recommender` is one. If it has a `refit()`, that is called too."""

    def similar(self, conversation_id: str, k: int) -> Sequence[Any]:
        """Up to `k` ids of other conversations, or objects with a `conversation_id`, best first."""


class Playback:
    """Systems are fitted on the first of `shares` of the posts, and may refit at the others.

    With `validation`, the history ends where the newest fifth would begin.
    """

    def __init__(
        self, community: Community, validation: bool = False, shares: Sequence[float] = (FITTED_SHARE,)
    ) -> None:
        posts = community.posts.head(int(len(community) * FITTED_SHARE)) if validation else community.posts
        blanks = (pl.lit(None, posts[name].dtype).alias(name) for name in _KNOWN_LATER)
        follows = community.follows.sort("followed_at", maintain_order=True)  # Undated ones come first.
        self._community = replace(community, posts=posts.with_columns(blanks), follows=follows)
        self._followed = np.nan_to_num(seconds_of(follows["followed_at"]), nan=-np.inf)
        self._validation, self._dropped = validation, len(community) - len(posts)
        self._period = "validation slice" if validation else f"newest {1 - shares[0]:.0%}"
        self.posts = self._community.posts.with_row_index("row").cast({"row": pl.Int64})
        self.fitted, *self._refits = (int(len(posts) * share) for share in shares)

    def spaced(
        self, questions: pl.DataFrame, most: int, experiment: str, what: str, each: str | None = None
    ) -> pl.DataFrame:
        """Up to `most` of the questions, or of those with each value of a column, evenly spaced."""
        require(most >= FEWEST_QUESTIONS, f"questions must be at least {FEWEST_QUESTIONS}, not {most}")
        require_enough(len(questions), FEWEST_QUESTIONS, experiment, f"{what} in its {self._period}")
        chosen = pl.int_range(pl.len()) % ((pl.len() - 1) // min(most, len(questions)) + 1) == 0
        return questions.filter(chosen.over(each) if each else chosen)

    def play(self, name: str, system: Learner, questions: pl.DataFrame) -> Iterator[Record]:
        """Fit `system`, then yield each question once it has been shown the first `seen` posts.

        A question may list later rows as `previews`. They are shown before their turn, and not again.
        """
        posts, follows = self._community.posts, self._community.follows
        seen, followed = self.fitted, self._follows_by(self.fitted)
        with progress.stage(f"Fitting {name}"):
            system.fit(replace(self._community, posts=posts.head(seen), follows=follows.head(followed)))
        later_posts, later_follows = (t.iter_rows(named=True) for t in (posts[seen:], follows[followed:]))
        previewed: set[int] = set()

        def show(stop: int, previews: Sequence[int] = ()) -> None:
            nonlocal seen, followed
            due = zip(range(seen, stop), later_posts, strict=False)
            new_posts = [post for row, post in due if row not in previewed]
            new_posts += [posts.row(row, named=True) for row in previews]
            new_follows = [next(later_follows) for _ in range(followed, self._follows_by(stop))]
            seen, followed = stop, followed + len(new_follows)
            previewed.update(previews)
            if new_posts or new_follows:
                system.observe(new_posts, new_follows)

        for question in progress.track(questions.iter_rows(named=True), f"Asking {name}", len(questions)):
            for stop in self._refits:
                if seen <= stop < question["seen"] and hasattr(system, "refit"):
                    show(stop)
                    system.refit()
            show(question["seen"], question.get("previews", ()))
            yield question

    def results(
        self,
        experiment: str,
        tables: Mapping[str, tuple[str, pl.DataFrame]],
        details: pl.DataFrame,
        ours: Learner | None = None,
    ) -> Results:
        """The tables, with what a reader should know of this history and of the fit of `ours`."""
        notes = ["This community is simulated."] * self._community.simulated
        if self._validation:
            notes.append(f"Validation slice: the newest fifth, {self._dropped:,} posts, was left out.")
        if undated := self._community.follows["followed_at"].null_count():
            notes.append(
                f"{undated:,} follows have no date and count as known from the start, which may flatter."
            )
        notes += ours.notes if isinstance(ours, Recommender) else ()
        return Results(experiment, tables, details, tuple(notes), self._validation)

    def _follows_by(self, seen: int) -> int:
        return int(self._followed.searchsorted(self._community.seconds[seen - 1], "right"))


def ids_of(answer: Iterable[Any], attribute: str, name: str, most: int = K) -> list[str]:
    ids = [str(getattr(one, attribute, one)) for one in answer]
    require(
        len(set(ids)) == len(ids) <= most,
        f"{name} must answer with at most {most} distinct ids, not {ids!r:.200}",
    )
    return ids


def judged(questions: pl.DataFrame, name: str, tops: Sequence[list[str]]) -> pl.DataFrame:
    """`questions` with a system's answers, and how well each matches the column `right`."""
    rows = []
    for top, right in zip(tops, questions["right"].to_list(), strict=True):
        ranks = [rank for rank, one in enumerate(top, 1) if one in right]
        rows.append(
            (
                metrics.ndcg(ranks, len(right), K),
                metrics.recall(ranks, len(right), K),
                metrics.reciprocal_rank(ranks),
            )
        )
    scores = pl.DataFrame(rows, METRICS, orient="row")
    return questions.with_columns(*scores, system=pl.lit(name), top=pl.Series(tops, dtype=pl.List(pl.String)))


def is_person() -> pl.Expr:
    return pl.col("author").is_not_null() & ~pl.col("bot").fill_null(False)
