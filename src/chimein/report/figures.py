"""The report's figures. Each takes its width in inches, and lays its panels out to fit."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from chimein.evaluation.huang_tables import FGM, OWN_SHARE
from chimein.evaluation.replies import OURS
from chimein.evaluation.zeng_tables import JOINT

WIDE, NARROW = 8.6, 3.7
LARGEST_TOPICS = 10

_ACCENT, _GREY, _LINE, _INK, _MUTED = "#0b7262", "#b4bdb8", "#e0e4df", "#17201d", "#5c6863"
_OTHERS = "#5c6863", "#d08a1d", "#4f7cc9", "#b5568c", "#8a6fd1", "#c4503c", "#7d9a2d", "#3aa6b9"
_HIGHLIGHTED = OURS, JOINT, FGM
_NAMES = {"ndcg@10": "nDCG@10", "map": "MAP"}
_TIME_STEPS = 40


def comparison(table: pl.DataFrame, width: float = WIDE) -> Figure:
    """Bars with intervals for the first metric of a table of comparisons, in one panel for each slice."""
    metric = table["metric"][0]
    table = table.filter(metric=metric)
    groups = table.partition_by("slice", maintain_order=True) if "slice" in table else [table]
    figure, panels = _panels(len(groups), width, 0.6 + 0.27 * len(groups[0]))
    for axes, group in zip(panels, groups, strict=True):
        values, low, high = group.select("value", "low", "high").to_numpy().T
        places, colours = (
            np.arange(len(group)),
            [_ACCENT if s in _HIGHLIGHTED else _GREY for s in group["system"]],
        )
        axes.barh(places, values, 0.68, color=colours)
        axes.hlines(places, low, high, color=_INK, linewidth=1.2)
        for place, value, end in zip(places, values, high, strict=True):
            axes.annotate(
                f"{value:.3f}",
                (end, place),
                (5, 0),
                textcoords="offset points",
                va="center",
                size=9,
                color=_INK,
            )
        axes.set_yticks(places, group["system"].to_list(), parse_math=False, color=_INK)
        axes.set(
            xticks=[], xlim=(0, 1.22 * table["high"].to_numpy().max() or 1), ylim=(len(group) - 0.5, -0.6)
        )
        axes.spines["bottom"].set_visible(False)
        _title(axes, group["slice"][0].capitalize() if "slice" in group else _NAMES.get(metric, metric))
        axes.set_title(f"n = {group['n'][0]:,}", loc="right", size=8.5, color=_MUTED)
    return figure


def trend(table: pl.DataFrame, along: str, label: str, width: float = WIDE) -> Figure:
    """A line with an interval for each system, as the column `along` grows."""
    figure, (axes,) = _panels(1, width, 3.3)
    _lines(axes, table.filter(metric=table["metric"][0]), along, label)
    axes.set_ylim(bottom=0)
    _legend(figure, axes, width)
    return figure


def smoothers(grid: pl.DataFrame, metric: str, width: float = WIDE) -> Figure:
    """Huang et al.'s tables 2 and 3, in one panel for each smoother."""
    groups = grid.filter(metric=metric).partition_by("smoother", maintain_order=True)
    figure, panels = _panels(len(groups), width, 2.8)
    for axes, group in zip(panels, groups, strict=True):
        _lines(axes, group, "share", "Share of posts that train")
        _title(axes, group["smoother"][0].title())
    _legend(figure, panels[-1], width)
    return figure


def own_shares(members: pl.DataFrame, width: float = WIDE) -> Figure:
    """Huang et al.'s figure 2: λu of each member under each smoother."""
    figure, (axes,) = _panels(1, width, 2.8)
    groups = members.partition_by("smoother", maintain_order=True)
    places = np.arange(1, len(groups[0]) + 1)
    for number, group in enumerate(groups):
        shift = 0.2 * (number - (len(groups) - 1) / 2)
        axes.bar(
            places + shift, group[OWN_SHARE], 0.2, color=_OTHERS[number], label=group["smoother"][0].title()
        )
    axes.set(xticks=places, xlabel="Member", ylabel=OWN_SHARE)
    _legend(figure, axes, width)
    return figure


def participation(table: pl.DataFrame, width: float = WIDE) -> Figure:
    """Zeng et al.'s figure 3: members by the number of conversations that they post in."""
    figure, (axes,) = _panels(1, width, 2.4)
    bars = axes.bar(np.arange(len(table)), table["members"], color=_ACCENT)
    axes.bar_label(bars, fmt="{:,.0f}", size=9, padding=2)
    axes.set(xlabel="Conversations posted in", yticks=[])
    axes.set_xticks(np.arange(len(table)), table["conversations"].to_list())
    return figure


def topics(posts: pl.DataFrame, names: list[str], width: float = WIDE) -> Figure:
    """The largest topics' shares over time, from the columns topic and created_at of posts in time order.

    Each step holds as many posts as any other, so that quiet years and wild dates take no room.
    """
    topic_of, steps = posts["topic"].to_numpy(), min(_TIME_STEPS, math.ceil(len(posts) / 50))
    shares = np.zeros((len(names), steps))
    np.add.at(shares, (topic_of, np.arange(len(posts)) * steps // len(posts)), steps / len(posts))
    largest = [t for t in np.argsort(-shares.sum(axis=1), kind="stable")[:LARGEST_TOPICS] if shares[t].any()]
    figure, panels = _panels(len(largest), width, 1.05)
    ticks = np.array([0.12, 0.5, 0.88])
    dates = posts["created_at"].gather((ticks * len(posts)).astype(np.int64)).dt.to_string("%-d %b %Y")
    for axes, topic in zip(panels, largest, strict=True):
        axes.stairs(shares[topic], np.linspace(0, 1, steps + 1), fill=True, color=_ACCENT, alpha=0.8)
        axes.set(yticks=[], xlim=(0, 1), ylim=(0, shares[topic].max()))
        axes.set_xticks(ticks, dates.to_list(), size=7.5)
        _title(axes, names[topic][:44])
        axes.set_title(f"{shares[topic].mean():.0%}", loc="right", size=8.5, color=_MUTED)
    return figure


def _panels(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    columns = 2 if count > 1 and width > 1.5 * NARROW else 1
    rows = math.ceil(count / columns)
    figure = Figure((width, height * rows), layout=ConstrainedLayoutEngine(h_pad=0.1, wspace=0.08))
    grid = figure.add_gridspec(rows, columns)
    panels = [figure.add_subplot(grid[place]) for place in range(count)]
    for axes in panels:
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(_LINE)
        axes.tick_params(length=0, pad=4, labelsize=9, labelcolor=_MUTED)
        for label in axes.xaxis.label, axes.yaxis.label:
            label.set(size=9, color=_MUTED)
    return figure, panels


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", size=9.5, color=_INK, parse_math=False)


def _lines(axes: Axes, table: pl.DataFrame, along: str, label: str) -> None:
    steps = table[along].unique(maintain_order=True).to_list()
    others = (_OTHERS[number % len(_OTHERS)] for number in range(len(table)))
    for (system,), rows in table.group_by("system", maintain_order=True):
        ours, places = system in _HIGHLIGHTED, np.arange(len(rows))
        colour = _ACCENT if ours else next(others)
        axes.plot(
            places,
            rows["value"],
            "o-",
            color=colour,
            linewidth=2.4 if ours else 1.2,
            markersize=3.5,
            label=system,
            zorder=2 + ours,
        )
        axes.fill_between(
            places, rows["low"], rows["high"], color=colour, alpha=0.14 if ours else 0.07, linewidth=0
        )
    axes.set_xticks(np.arange(len(steps)), _labels(steps))
    axes.set(
        xlabel=label, ylabel=_NAMES.get(table["metric"][0], table["metric"][0].capitalize()), axisbelow=True
    )
    axes.grid(axis="y", color=_LINE)
    if table["metric"][0] == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))


def _labels(steps: Iterable[object]) -> list[str]:
    return [f"{step:.0%}" if isinstance(step, float) else str(step) for step in steps]


def _legend(figure: Figure, axes: Axes, width: float) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper left", ncols=int(width / 1.7), frameon=False, fontsize=9
    )
