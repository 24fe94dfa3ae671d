"""Exact tests of separation in binary regression.

With aᵢ = ±xᵢ, signed by yᵢ, a direction d separates if every aᵢ'd ≥ 0 and some aᵢ'd > 0. By
Stiemke's lemma there is none exactly when −Σaᵢ lies in the cone of the aᵢ. By Farkas's, c'd ≥ 0 for
every such d exactly when c lies in that cone. Non-negative least squares decides both.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.jit import entry, inline, routine

# Both are relative to the target's length.
_TOLERANCE = 1e-9  # a residual that counts as 0
_LEAST_GRADIENT = 1e-13
_ITERATIONS_PER_COLUMN = 20


class Workspace(NamedTuple):
    signs: np.ndarray  # of the observations
    target: np.ndarray
    residual: np.ndarray
    active: np.ndarray  # the rows that have weight
    weights: np.ndarray
    solution: np.ndarray  # the active rows' weights by unconstrained least squares
    basis: np.ndarray  # Q' and R of the active rows
    triangle: np.ndarray


def workspace(n: int, k: int) -> Workspace:
    vectors = {name: np.empty(k) for name in ("target", "residual", "weights", "solution")}
    squares = {name: np.empty((k, k)) for name in ("basis", "triangle")}
    return Workspace(signs=np.empty(n), active=np.empty(k, np.int64), **vectors, **squares)


@routine
def _in_cone(a: np.ndarray, work: Workspace) -> bool:
    """Whether `work.target` is in the cone of the signed rows, by Lawson and Hanson's active-set method."""
    target, residual, active, weights = work.target, work.residual, work.active, work.weights
    k, size, used = a.shape[1], _squared_length(target), 0
    for j in range(k):
        residual[j] = target[j]
    for _ in range(_ITERATIONS_PER_COLUMN * (k + 1)):
        if used == k or _squared_length(residual) <= _TOLERANCE**2 * size:
            return True
        entering, gradient = _steepest_row(a, work.signs, residual)
        if gradient <= _LEAST_GRADIENT * math.sqrt(size):
            return False
        active[used], weights[used] = entering, 0.0
        factored, used = used, used + 1
        while True:
            for m in range(factored, used):
                _orthogonalise(a, m, work)
            _least_squares(used, work)
            leaving = _move_weights(used, work.solution, weights)
            if leaving < 0:
                break
            factored, used = leaving, used - 1
            for m in range(leaving, used):
                active[m], weights[m] = active[m + 1], weights[m + 1]
    return False


@inline
def _squared_length(vector: np.ndarray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] ** 2
    return total


@inline
def _steepest_row(a: np.ndarray, signs: np.ndarray, residual: np.ndarray) -> tuple[int, float]:
    """The signed row whose weight would reduce the residual fastest, and how fast."""
    row, steepest = -1, 0.0
    for i in range(a.shape[0]):
        gradient = 0.0
        for j in range(a.shape[1]):
            gradient += a[i, j] * residual[j]
        if signs[i] * gradient > steepest:
            row, steepest = i, signs[i] * gradient
    return row, steepest


@inline
def _orthogonalise(a: np.ndarray, m: int, work: Workspace) -> None:
    """Bring the mth active row into the QR factors, by modified Gram-Schmidt."""
    k, row, basis, triangle = a.shape[1], work.active[m], work.basis, work.triangle
    for j in range(k):
        basis[m, j] = work.signs[row] * a[row, j]
    for r in range(m + 1):
        product = 0.0
        for j in range(k):
            product += basis[m, j] * basis[r, j]
        triangle[r, m] = product if r < m else math.sqrt(product)
        for j in range(k):
            basis[m, j] = basis[m, j] - product * basis[r, j] if r < m else basis[m, j] / triangle[m, m]


@inline
def _least_squares(used: int, work: Workspace) -> None:
    """Fill `solution` and `residual` with the regression of `target` on the active rows."""
    target, residual, solution, basis = work.target, work.residual, work.solution, work.basis
    for j in range(len(target)):
        residual[j] = target[j]
    for m in range(used):
        solution[m] = 0.0
        for j in range(len(target)):
            solution[m] += basis[m, j] * residual[j]
        for j in range(len(target)):
            residual[j] -= solution[m] * basis[m, j]
    for m in range(used - 1, -1, -1):
        for r in range(m + 1, used):
            solution[m] -= work.triangle[m, r] * solution[r]
        solution[m] /= work.triangle[m, m]


@inline
def _move_weights(used: int, solution: np.ndarray, weights: np.ndarray) -> int:
    """Move `weights` towards `solution` until one of them is 0. Gives its place, or −1 if they arrive."""
    share, leaving = 1.0, -1
    for m in range(used - 1, -1, -1):
        if solution[m] < 0 and weights[m] / (weights[m] - solution[m]) < share:
            share, leaving = weights[m] / (weights[m] - solution[m]), m
    for m in range(used):
        weights[m] += share * (solution[m] - weights[m])
    return leaving


@entry
def separation(
    designs: np.ndarray,
    y: np.ndarray,
    targets: np.ndarray,
    complete: np.ndarray,
    leaning: np.ndarray,
    work: Workspace,
) -> None:
    """For each sample in `y`, find whether it is separated, and if so the limit of each c'β.

    `designs` has one design for all, or one for each. `complete` comes true where complete separation
    is already known, and leaves true where there is any. `leaning` comes as the sign of each c'β at
    the solver's last point, and leaves as ±1 for ±∞, 0 for a finite limit and NaN for none.
    """
    signs, target = work.signs, work.target
    for sample in range(y.shape[0]):
        which = sample if designs.shape[0] > 1 else 0
        a, known = designs[which], complete[sample]
        for i in range(y.shape[1]):
            signs[i] = 2 * y[sample, i] - 1
        if not known:
            for j in range(a.shape[1]):
                target[j] = 0.0
                for i in range(a.shape[0]):
                    target[j] -= signs[i] * a[i, j] / a.shape[0]
            complete[sample] = not _in_cone(a, work)
        if not complete[sample]:
            continue
        for t in range(targets.shape[1]):
            sign = leaning[t, sample]
            for j in range(a.shape[1]):
                target[j] = sign * targets[which, t, j]
            along = _in_cone(a, work)
            for j in range(a.shape[1]):
                target[j] = -target[j]
            against = not known and _in_cone(a, work)
            leaning[t, sample] = sign * (int(along) - int(against)) if along or against else math.nan
