"""What an experiment gives: tidy tables, and the same laid out for people."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs

from chimein.errors import InputError, require


class TooSmallError(InputError):
    """The community has too little of what an experiment needs."""


def require_enough(found: int, least: int, experiment: str, what: str) -> None:
    if found < least:
        raise TooSmallError(
            f"this community is too small for the {experiment} experiment, "
            f"which needs {least} {what}; it has {found}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """`results.table` is the main table, and `results[name]` any of them."""

    experiment: str
    captioned: Mapping[str, tuple[str, pl.DataFrame]]
    """Each table with its caption, by name, the main one first."""
    details: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The scores behind the main table, one row for each system and question."""
    notes: tuple[str, ...] = ()
    validation: bool = False
    """Whether the newest fifth of the posts was left out."""

    @property
    def names(self) -> list[str]:
        return list(self.captioned)

    @property
    def table(self) -> pl.DataFrame:
        return self[self.names[0]]

    def __getitem__(self, name: str) -> pl.DataFrame:
        require(name in self.captioned, f"there is no table {name!r}; there are {', '.join(self.names)}")
        return self.captioned[name][1]

    def tidy(self) -> pl.DataFrame:
        """Every table in one, told apart by the column `table`. A validation run has a column to say so."""
        named = (self[name].select(pl.lit(name).alias("table"), pl.all()) for name in self.names)
        whole = pl.concat((t.cast({cs.enum(): pl.String}) for t in named), how="diagonal_relaxed")
        return whole.with_columns(validation=True) if self.validation else whole

    def readable(self) -> list[tuple[str, pl.DataFrame]]:
        """Each caption and table, with comparisons as a column of text for each metric."""
        suffix = " (validation slice)" * self.validation
        return [
            (caption + suffix, _side_by_side(table) if "against" in table else table)
            for caption, table in self.captioned.values()
        ]

    def __repr__(self) -> str:
        caption, table = self.readable()[0]
        with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_hide_column_data_types=True, fmt_str_lengths=40):
            return "\n".join([caption, str(table), f"Tables: {', '.join(self.names)}", *self.notes])


def _side_by_side(table: pl.DataFrame) -> pl.DataFrame:
    keys = table.columns[: table.columns.index("metric")]
    lead, against = table["metric"][0], table["against"][0]
    rows = []
    for key, group in table.group_by(keys, maintain_order=True):
        cells, first = dict(zip(keys, key, strict=True)), group.row(0, named=True)
        for metric, value, low, high in group.select("metric", "value", "low", "high").iter_rows():
            digits = _digits(value)
            cells[metric] = f"{value:.{digits}f} ±{(high - low) / 2:.{digits}f}"
        digits, half = _digits(first["value"]), (first["difference_high"] - first["difference_low"]) / 2
        stars = "**" if first["p_value"] < 0.01 else "*" if first["p_value"] < 0.05 else ""
        paired = f"{first['difference']:+.{digits}f} ±{half:.{digits}f} {stars}".strip()
        rows.append(
            cells | {f"{lead} vs {against}": "" if first["system"] == against else paired, "n": first["n"]}
        )
    return pl.DataFrame(rows, infer_schema_length=None)


def _digits(value: float) -> int:
    return 3 if value < 10 else 0
