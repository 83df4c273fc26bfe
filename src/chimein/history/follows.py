"""Who follows whom, and since when."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from chimein.events.schema import FOLLOWS, TIME, seconds_of
from chimein.history.columns import Column
from chimein.history.events import Follow, to_seconds
from chimein.history.timelines import Timelines
from chimein.ids import Ids
from chimein.kernels import Doubles, Ints

FOLLOW = np.dtype([("time", np.float64), ("follower", np.int32), ("followee", np.int32)])


class Follows:
    """`by_follower` and `by_followee` list rows of `records`. An undated follow has always been there."""

    def __init__(self, table: pl.DataFrame, members: Ids) -> None:
        self.records = Column(FOLLOW)
        self.by_follower, self.by_followee = Timelines(), Timelines()
        self._members = members
        self._ended: list[int] = []
        times = np.nan_to_num(seconds_of(table["followed_at"]), nan=-np.inf)
        self._add(
            members.add_all(table["follower"].to_list()), members.add_all(table["followee"].to_list()), times
        )

    def followees(self, member: int) -> Ints:
        return self.records.array["followee"][self.by_follower[member]]

    def observe(self, follows: Sequence[Follow]) -> None:
        known: dict[int, set[int]] = {}
        new = []
        for follow in follows:
            follower, followee = self._members.add(follow.follower), self._members.add(follow.followee)
            if follower not in known:
                known[follower] = {follower, *self.followees(follower).tolist()}
            if followee not in known[follower]:
                known[follower].add(followee)
                new.append(
                    (follower, followee, to_seconds(follow.followed_at) if follow.followed_at else -np.inf)
                )
        if new:
            self._add(*map(np.array, zip(*new, strict=True)))

    def unfollow(self, follower: int, followee: int) -> None:
        self._remove(self.by_follower[follower][self.followees(follower) == followee])

    def forget(self, member: int) -> None:
        self._remove(np.concatenate([self.by_follower[member], self.by_followee[member]]))

    def table(self) -> pl.DataFrame:
        records = np.delete(self.records.array, self._ended)
        names = pl.Series(self._members.names, dtype=pl.String)
        times = (pl.Series(records["time"].copy()) * 1e6).round().cast(pl.Int64, strict=False).cast(TIME)
        columns = [names.gather(records["follower"].copy()), names.gather(records["followee"].copy()), times]
        return pl.DataFrame(dict(zip(FOLLOWS, columns, strict=True)))

    def _add(self, followers: Ints, followees: Ints, times: Doubles) -> None:
        rows = np.arange(len(times), dtype=np.int32) + len(self.records)
        self.records.extend(np.rec.fromarrays([times, followers, followees], FOLLOW))
        self.by_follower.add(followers, times, rows)
        self.by_followee.add(followees, times, rows)

    def _remove(self, rows: Ints) -> None:
        records = self.records.array[rows]
        self.by_follower.remove(records["follower"], records["time"], rows)
        self.by_followee.remove(records["followee"], records["time"], rows)
        self._ended += rows.tolist()
