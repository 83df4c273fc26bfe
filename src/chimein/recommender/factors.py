"""The joint model's member factors, which tell whose conversations draw the same people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from chimein.ids import NOBODY, Ids
from chimein.kernels import Bytes, Floats, Ints, Longs, positions_in
from chimein.kernels.simd import WIDTH, pad
from chimein.storage.arrays import Column, Contents, checked, verify

FACTOR_UNIT = 127


class MemberFactors(NamedTuple):
    """Members are known by a hash of their id, so that these outlast any numbering and spell no name."""

    keys: Longs = np.empty(0, np.int64)  # Sorted.
    factors: Bytes = np.empty((0, WIDTH), np.int8)

    @classmethod
    def of(cls, members: Ids, factors: Floats, starters: Ints) -> "MemberFactors":
        """Each member's direction from the average starter's. `starters` has one for each conversation."""
        units, keys = _units(factors), _keys(members.names)
        units = _units(units - units[starters].sum(axis=0) / (len(starters) + 1))
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], np.rint(pad(units[order]) * FACTOR_UNIT).astype(np.int8))

    @classmethod
    def from_contents(cls, contents: Contents) -> "MemberFactors":
        keys = checked(contents["keys"], np.int64, None)
        factors = checked(contents["factors"], np.int8, len(keys), None)
        verify(factors.shape[1] % WIDTH == 0, "an array is cut")
        return cls(keys, factors)


@dataclass(frozen=True, eq=False)
class FactorRows:
    """Where the factors of each of an index's members are; `NOBODY` for one who came after the fit."""

    model: MemberFactors
    members: Ids
    rows: Column

    @classmethod
    def of(cls, model: MemberFactors, members: Ids) -> "FactorRows":
        return cls(model, members, Column.empty(np.int32)).following(members)

    def following(self, members: Ids) -> "FactorRows":
        if members is not self.members:
            return self.of(self.model, members)
        if len(members) == len(self.rows):
            return self
        found = positions_in(self.model.keys, _keys(members.since(len(self.rows))))
        return replace(self, rows=self.rows.extended(found))

    def without_strangers(self) -> "FactorRows":
        """Without the factors of members whom the index no longer knows, such as forgotten ones."""
        kept = np.unique(self.rows.array[self.rows.array != NOBODY])
        model = MemberFactors(self.model.keys[kept], self.model.factors[kept])
        return FactorRows(model, self.members, Column(positions_in(kept, self.rows.array)))

    @classmethod
    def from_contents(cls, rows: Column, model: MemberFactors, members: Ids) -> "FactorRows":
        verify(len(rows) <= len(members), "an array is cut")
        return cls(model, members, rows.checked(np.int32, None, within=range(NOBODY, len(model.keys))))


def _keys(names: Sequence[str]) -> Longs:
    return np.array([xxh3_64_intdigest(name.encode(errors="replace")) >> 1 for name in names], np.int64)


def _units(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))
