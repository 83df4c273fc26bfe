"""Boosted trees as flat arrays. Serving needs no LightGBM, and one walk gives scores and their causes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from chimein.kernels import Doubles, Floats, Ints, Records, kernel
from chimein.storage.arrays import Contents, checked, verify

_DEEPEST = 64

NODE = np.dtype([("signal", np.int32), ("threshold", np.float32), ("left", np.int32), ("value", np.float32)])
"""The right child follows the left. A leaf is its own left child, with a threshold that nothing passes."""


class Forest(NamedTuple):
    nodes: Records
    roots: Ints
    depths: Ints

    @classmethod
    def of(cls, trees: Sequence[dict[str, Any]]) -> "Forest":
        """From the `tree_info` of LightGBM's `dump_model`, for numeric splits and no missing values."""
        nodes: list[tuple[int, float, int, float]] = []
        roots, depths = [], []
        for tree in trees:
            roots.append(len(nodes))
            queue = [(tree["tree_structure"], 0)]
            for node, depth in queue:
                if "leaf_value" in node:
                    nodes.append((0, np.inf, len(nodes), node["leaf_value"]))
                    continue
                threshold = _rounded_down(node["threshold"])
                nodes.append(
                    (node["split_feature"], threshold, roots[-1] + len(queue), node["internal_value"])
                )
                queue += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
            depths.append(queue[-1][1])
        return cls(np.array(nodes, NODE), np.array(roots, np.int32), np.array(depths, np.int32))

    @classmethod
    def from_contents(cls, contents: Contents, signals: Sequence[int]) -> "Forest":
        """`signals` gives today's number for each of the file's. Every walk is checked to end at a leaf."""
        nodes = checked(contents["nodes"], NODE, None).copy()
        left, own = nodes["left"], np.arange(len(nodes))
        leaves = (left == own) & (nodes["threshold"] == np.inf)
        verify((leaves | ((own < left) & (left < len(nodes) - 1))).all(), "a tree's node is out of range")
        checked(nodes["signal"], np.int32, None, within=range(len(signals)))
        nodes["signal"] = np.array(signals)[nodes["signal"]]
        roots = checked(contents["roots"], np.int32, None, within=range(len(nodes)))
        return cls(nodes, roots, checked(contents["depths"], np.int32, len(roots), within=range(_DEEPEST)))


def _rounded_down(threshold: float) -> float:
    """The float32 that splits float32 values exactly where `threshold` does."""
    single = np.float32(np.clip(threshold, -3e38, 3e38))
    return float(single if float(single) <= threshold else np.nextafter(single, np.float32(-np.inf)))


# Fields are taken by subscript: nodes that were read from a file have no attributes in plain Python.
@kernel
def scores(forest: Forest, values: Floats) -> Doubles:
    """[rows]. All rows go down a tree level by level, so that no step waits for the one before."""
    total, at = np.zeros(len(values)), np.empty(len(values), np.uint32)
    for tree in range(len(forest.roots)):
        for row in range(len(values)):
            at[row] = forest.roots[tree]
        for _ in range(forest.depths[tree]):
            for row in range(len(values)):
                node = forest.nodes[at[row]]
                at[row] = node["left"] + (values[row, np.uint32(node["signal"])] > node["threshold"])
        for row in range(len(values)):
            total[row] += forest.nodes[at[row]]["value"]
    return total


@kernel
def contributions(forest: Forest, values: Floats) -> Doubles:
    """[rows, signals]: each split on a row's path is credited with the change in expected score."""
    credit = np.zeros(values.shape)
    for row in range(len(values)):
        for root in forest.roots:
            at = root
            while forest.nodes[at]["left"] != at:
                node = forest.nodes[at]
                at = node["left"] + (values[row, node["signal"]] > node["threshold"])
                credit[row, node["signal"]] += forest.nodes[at]["value"] - node["value"]
    return credit
