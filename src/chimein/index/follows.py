"""Who follows whom, and since when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from chimein.events.schema import FOLLOWS, UNDATED, Follow, micros, micros_of, times_at
from chimein.ids import NOBODY, Ids
from chimein.index.timelines import Timelines
from chimein.kernels import Ints, Longs, record
from chimein.storage.arrays import Column, Contents, verify_fields, verify_times

FOLLOW = record(time=np.float64, micros=np.int64, order=np.int64, follower=np.int32, followee=np.int32)
_NONE = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Follows:
    """`by_follower` and `by_followee` list rows of `records`. An undated follow has always been there."""

    records: Column
    by_follower: Timelines
    by_followee: Timelines

    @classmethod
    def of(cls, table: pl.DataFrame, members: Ids) -> "Follows":
        records = Column.empty(FOLLOW)
        follows = cls(records, Timelines.empty(records.array), Timelines.empty(records.array))
        ends = members.add_all(table["follower"].to_list()), members.add_all(table["followee"].to_list())
        return follows.edited(_NONE, *ends, micros_of(table["followed_at"]))

    def find(self, follower: int, followee: int) -> Ints:
        """The row of this follow, if there is one."""
        rows = self.by_follower[follower]
        return rows.compress(self.records.array["followee"][rows] == followee)

    def adding(self, follows: Sequence[Follow], members: Ids) -> "Follows":
        """With more follows, by the rule of `distinct_follows`."""
        records, followees = self.records.array, {}
        times: dict[tuple[int, int], int] = {}
        replaced = []
        for follow in follows:
            pair = follower, followee = members.add(follow.follower), members.add(follow.followee)
            if follower not in followees:
                rows = self.by_follower[follower]
                followees[follower] = dict(
                    zip(records["followee"][rows].tolist(), rows.tolist(), strict=True)
                )
            row, time = followees[follower].get(followee, NOBODY), micros(follow.followed_at)
            known = times.get(pair, None if row == NOBODY else records["micros"][row])
            if follower != followee and (
                known is None or (time != UNDATED and (known == UNDATED or time < known))
            ):
                replaced += [row] if row != NOBODY and pair not in times else []
                times[pair] = time
        if not times:
            return self
        followers, followed = np.array(list(times), np.int32).T
        return self.edited(np.array(replaced, np.int32), followers, followed, np.array(list(times.values())))

    def edited(
        self, ended: Ints, followers: Ints = _NONE, followees: Ints = _NONE, times: Longs | Ints = _NONE
    ) -> "Follows":
        """Without the rows `ended`, and with new follows at `times` in microseconds."""
        new, rows = np.zeros(len(times), FOLLOW), np.arange(len(times), dtype=np.int32) + len(self.records)
        new["time"], new["micros"] = np.where(times == UNDATED, -math.inf, times / 1e6), times
        new["order"], new["follower"], new["followee"] = rows, followers, followees
        records = self.records.extended(new)
        old = records.array[ended]
        return Follows(
            records,
            self.by_follower.edited(records.array, (old["follower"], ended), (followers, rows)),
            self.by_followee.edited(records.array, (old["followee"], ended), (followees, rows)),
        )

    def table(self, members: Ids) -> pl.DataFrame:
        records = self.records.array[np.sort(self.by_follower.compacted().view.rows)]
        names = pl.Series(members.since(0) if len(records) else [], dtype=pl.String)
        ends = (names.gather(records[end].copy()) for end in ("follower", "followee"))
        return pl.DataFrame(dict(zip(FOLLOWS, [*ends, times_at(records["micros"].copy())], strict=True)))

    def to_contents(self) -> Contents:
        timelines = {
            "by_follower": self.by_follower.to_contents(),
            "by_followee": self.by_followee.to_contents(),
        }
        return {"records": self.records, **timelines}

    @classmethod
    def from_contents(cls, contents: Contents, members: int) -> "Follows":
        records = contents["records"].checked(FOLLOW, None)
        verify_fields(records.array, follower=range(members), followee=range(members))
        verify_times(records.array["micros"], UNDATED)
        lines = (
            Timelines.from_contents(contents[name], records.array) for name in ("by_follower", "by_followee")
        )
        return cls(records, *lines)
