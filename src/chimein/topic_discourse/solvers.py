"""Two ways to lower an `Objective`, in place: by blocks of rows, or by the paper's L-BFGS."""

from collections.abc import Callable

import numpy as np

from chimein import parallel
from chimein.kernels import Doubles, Floats, Ints, Longs, step
from chimein.kernels.simd import WIDTH, load, pad, padded, repeat, store, total
from chimein.topic_discourse.preference import SHARD_ROWS, Interactions, Objective, Preferences, Side, link

CONJUGATE_STEPS = 3
LBFGS_STEPS = 20


def block_step(objective: Objective, preferences: Preferences) -> None:
    """Improve every member, then every conversation, then κT, κD and a."""
    members, conversations = preferences.members, preferences.conversations
    RowSolver(objective, preferences, conversations).improve(members, objective.joined, objective.mode_counts)
    RowSolver(objective, preferences, members).improve(
        conversations, objective.posters, objective.topic_counts
    )
    for side, counts in (members, objective.mode_counts), (conversations, objective.topic_counts):
        if counts is not None:
            _improve_peakiness(objective, side, counts)
        if len(side.factors):  # Moving the mean bias into a changes no score and lowers the ridge.
            mean = float(side.factors[:, -1].mean(dtype=np.float64))
            side.factors[:, -1] -= mean
            preferences.offset += mean


def lbfgs_step(objective: Objective, preferences: Preferences, steps: int = LBFGS_STEPS) -> None:
    """Step 1 of the paper (equation 8): all parameters at once."""
    from scipy.optimize import minimize

    members, conversations = preferences.members, preferences.conversations

    def packed(of: Preferences) -> Doubles:
        scalars = [of.members.peakiness, of.conversations.peakiness, of.offset]
        return np.concatenate([of.members.factors.ravel(), of.conversations.factors.ravel(), scalars])

    def unpack(point: Doubles) -> None:
        members.factors.ravel()[:] = point[: members.factors.size]
        conversations.factors.ravel()[:] = point[members.factors.size : -3]
        members.peakiness, conversations.peakiness, preferences.offset = point[-3:].tolist()

    def evaluate(point: Doubles) -> tuple[float, Doubles]:
        unpack(point)
        value, gradient = objective.value_and_gradient(preferences)
        return value, packed(gradient)

    unpack(minimize(evaluate, packed(preferences), jac=True, method="L-BFGS-B", options={"maxiter": steps}).x)


SOLVERS: dict[str, Callable[[Objective, Preferences], None]] = {"blocks": block_step, "lbfgs": lbfgs_step}


class RowSolver:
    """Improves rows of one side while the `other` side is held still.

    A row's curvature has three parts: a Gram matrix that all rows share; the link's, which is at most a
    multiple of one fixed matrix (Böhning's bound); and one rank for each of the row's pairs. In the basis
    that makes the first two diagonal, a conjugate-gradient step costs O(pairs·F) with no F² term, and a
    row with n pairs is solved exactly in n + 1 steps.
    """

    def __init__(self, objective: Objective, preferences: Preferences, other: Side) -> None:
        self._objective = objective
        own = preferences.members if other is preferences.conversations else preferences.conversations
        runs = parallel.even_shards(len(other.factors), SHARD_ROWS)
        size = other.factors.shape[1]

        # A score is row · design + shift, where design = (weights · the other's γ and δ, 1).
        weights = preferences.weights
        self._shifts = other.factors[:, -1] + np.float32(preferences.offset)

        def moments(run: slice) -> Doubles:
            block = other.factors[run]
            products = np.empty((size + 1, size + 1))
            products[:-1, :-1] = block.T @ block
            products[-1] = products[:, -1] = np.append(np.ones(len(block), np.float32) @ block, len(block))
            return products

        products = sum(parallel.each(moments, runs), np.zeros((size + 1, size + 1)))
        to_design = np.delete(np.diag(np.append(weights, [0, 1])), -2, axis=1)
        gram = to_design.T @ products @ to_design + objective.ridge * np.eye(size)
        pull = to_design.T @ (products[:, -2] + preferences.offset * products[:, -1])

        bound = np.zeros((size, size))
        width = own.linked.stop - own.linked.start
        bound[own.linked, own.linked] = (np.eye(width) - 1 / width) / 2
        variances, axes = np.linalg.eigh(gram)
        whiten = axes / np.sqrt(np.maximum(variances, objective.ridge))
        spectrum, rotation = np.linalg.eigh(whiten.T @ bound @ whiten)
        basis = whiten @ rotation
        self._into, self._basis = pad(np.linalg.inv(basis).T), pad(basis)
        self._constants = pad(np.stack([pull @ basis, np.maximum(spectrum, 0)]))

        self._design = padded(len(other.factors), size)
        projection = pad(to_design @ basis)

        def project(run: slice) -> None:
            np.matmul(other.factors[run], projection[:-1], out=self._design[run])
            self._design[run] += projection[-1]

        parallel.run(project, runs)

    def improve(self, side: Side, pairs: Interactions, counts: Floats | None) -> None:
        """Move each row of `side`, given its `pairs` and its label `counts`."""
        objective, width = self._objective, side.linked.stop - side.linked.start

        def work(run: slice) -> None:
            factors = side.factors[run]
            rows = factors @ self._into
            if counts is None:
                stiffness, slopes = np.zeros(len(rows), np.float32), np.zeros_like(rows)
            else:
                # The kernel works on half of the objective.
                rate = np.float32(objective.text_weight * side.peakiness / 2)
                posts = counts[run] @ np.ones(counts.shape[1], np.float32)
                excess = posts[:, None] * side.shares(run)[:, :width] - counts[run, :width]
                slopes = excess @ (rate * self._basis[side.linked])
                stiffness = rate * np.float32(side.peakiness) * posts
            own = Interactions(pairs.offsets[run.start : run.stop + 1], pairs.columns)
            _descend(
                rows, slopes, stiffness, self._constants, *own, self._design, self._shifts,
                float(objective.confidence), padded(4, rows.shape[1]),
            )  # fmt: skip
            np.matmul(rows, self._basis.T, out=factors)

        load_before = pairs.offsets + np.arange(len(pairs.offsets))
        parallel.run(work, parallel.weighted_shards(load_before, 2 * SHARD_ROWS))


def _improve_peakiness(objective: Objective, side: Side, counts: Floats) -> None:
    """A Newton step on κ, within a range where the curvature changes little."""
    _, (_, slope, curvature) = link(side.factors, side.linked, side.peakiness, counts)
    slope = objective.text_weight * slope + 2 * objective.ridge * side.peakiness
    curvature = objective.text_weight * curvature + 2 * objective.ridge
    reach = abs(side.peakiness) / 2 + 0.1
    side.peakiness -= float(np.clip(slope / curvature, -reach, reach))


PULL, SPECTRUM = range(2)
RESIDUAL, DIRECTION, CURVED, DIAGONAL = range(4)


@step
def _descend(
    rows: Floats,
    slopes: Floats,
    stiffness: Floats,
    constants: Floats,
    offsets: Longs,
    columns: Ints,
    design: Floats,
    shifts: Floats,
    confidence: float,
    work: Floats,
) -> None:
    """Preconditioned conjugate gradients for each of `rows`, in the basis that `RowSolver` describes."""
    width = rows.shape[1]
    for row in range(len(rows)):
        start, end = offsets[row], offsets[row + 1]
        for column in range(0, width, WIDTH):
            slope = load(rows, row, column) + load(constants, PULL, column) + load(slopes, row, column)
            store(work, RESIDUAL, column, repeat(0) - slope)
            store(
                work, DIAGONAL, column, repeat(1) + repeat(stiffness[row]) * load(constants, SPECTRUM, column)
            )
            store(work, DIRECTION, column, repeat(0))
        for pair in range(start, end):
            other = columns[pair]
            score = _dot(rows, row, design, other) + shifts[other]
            _add(work, RESIDUAL, confidence - (confidence - 1) * score, design, other)
        previous = np.inf
        for _ in range(min(end - start + 1, CONJUGATE_STEPS)):
            sums = repeat(0)
            for column in range(0, width, WIDTH):
                residual = load(work, RESIDUAL, column)
                scaled = residual / load(work, DIAGONAL, column)
                store(work, CURVED, column, scaled)
                sums += residual * scaled
            size = total(sums)
            if size < 1e-12:
                break
            for column in range(0, width, WIDTH):
                direction = load(work, CURVED, column) + repeat(size / previous) * load(
                    work, DIRECTION, column
                )
                store(work, DIRECTION, column, direction)
                store(work, CURVED, column, direction * load(work, DIAGONAL, column))
            for pair in range(start, end):
                other = columns[pair]
                _add(work, CURVED, (confidence - 1) * _dot(work, DIRECTION, design, other), design, other)
            length = np.float64(size / _dot(work, DIRECTION, work, CURVED))
            _add(rows, row, length, work, DIRECTION)
            _add(work, RESIDUAL, -length, work, CURVED)
            previous = size


@step
def _dot(left: Floats, left_row: int, right: Floats, right_row: int) -> float:
    sums = repeat(0)
    for column in range(0, left.shape[1], WIDTH):
        sums += load(left, left_row, column) * load(right, right_row, column)
    return total(sums)


@step
def _add(target: Floats, row: int, times: float, source: Floats, source_row: int) -> None:
    for column in range(0, target.shape[1], WIDTH):
        store(
            target, row, column, load(target, row, column) + repeat(times) * load(source, source_row, column)
        )
