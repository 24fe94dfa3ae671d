"""Exact tests of separation in binary regression.

With aᵢ = ±xᵢ, signed by yᵢ, a direction d separates if every aᵢ'd ≥ 0 and some aᵢ'd > 0. By
Stiemke's lemma there is none exactly when −Σaᵢ lies in the cone of the aᵢ. By Farkas's, c'd ≥ 0 for
every such d exactly when c lies in that cone. Non-negative least squares decides both.
"""

import math
from typing import Any

import numpy as np

from ..runtime.jit import entry, routine

_TOLERANCE = 1e-9


@routine
def _in_cone(a: np.ndarray, signs: np.ndarray, target: np.ndarray, work: Any) -> bool:
    """Lawson and Hanson's active-set method, with the active rows' QR factors made by Gram-Schmidt."""
    n, k = a.shape
    basis, triangle, residual, weights, solution, chosen = work
    size, used, factored = 0.0, 0, 0
    for j in range(k):
        residual[j] = target[j]
        size += target[j] ** 2
    for _ in range(20 * k + 20):
        left, steepest, entering = 0.0, 0.0, -1
        for j in range(k):
            left += residual[j] ** 2
        if used == k or left <= _TOLERANCE**2 * size:
            return True
        for i in range(n):
            slope = 0.0
            for j in range(k):
                slope += a[i, j] * residual[j]
            if signs[i] * slope > steepest:
                steepest, entering = signs[i] * slope, i
        if steepest <= 1e-13 * math.sqrt(size):
            return False
        chosen[used], weights[used] = entering, 0.0
        used += 1
        while True:
            for m in range(factored, used):
                for j in range(k):
                    basis[m, j] = signs[chosen[m]] * a[chosen[m], j]
                for r in range(m + 1):
                    product = 0.0
                    for j in range(k):
                        product += basis[m, j] * basis[r, j]
                    triangle[r, m] = product if r < m else math.sqrt(product)
                    for j in range(k):
                        basis[m, j] = (
                            basis[m, j] - product * basis[r, j] if r < m else basis[m, j] / triangle[m, m]
                        )
            factored = used
            for j in range(k):
                residual[j] = target[j]
            for m in range(used):
                solution[m] = 0.0
                for j in range(k):
                    solution[m] += basis[m, j] * residual[j]
                for j in range(k):
                    residual[j] -= solution[m] * basis[m, j]
            share, leaving = 1.0, -1
            for m in range(used - 1, -1, -1):
                for r in range(m + 1, used):
                    solution[m] -= triangle[m, r] * solution[r]
                solution[m] /= triangle[m, m]
                if solution[m] < 0 and weights[m] / (weights[m] - solution[m]) < share:
                    share, leaving = weights[m] / (weights[m] - solution[m]), m
            for m in range(used):
                weights[m] += share * (solution[m] - weights[m])
            if leaving < 0:
                break
            used, factored = used - 1, leaving
            for m in range(leaving, used):
                chosen[m], weights[m] = chosen[m + 1], weights[m + 1]
    return False


@entry
def separation(
    designs: np.ndarray,
    y: np.ndarray,
    targets: np.ndarray,
    complete: np.ndarray,
    leaning: np.ndarray,
    work: Any,
) -> None:
    """For each sample in `y`, find whether it is separated, and if so the limit of each c'β.

    `designs` has one design for all, or one for each. `complete` comes true where complete separation
    is already known, and leaves true where there is any. `leaning` comes as the sign of each c'β at
    the solver's last point, and leaves as ±1 for ±∞, 0 for a finite limit and NaN for none.
    """
    signs, target, cone_work = work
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
            complete[sample] = not _in_cone(a, signs, target, cone_work)
        for t in range(targets.shape[1] if complete[sample] else 0):
            sign = leaning[t, sample]
            for j in range(a.shape[1]):
                target[j] = sign * targets[which, t, j]
            along = _in_cone(a, signs, target, cone_work)
            for j in range(a.shape[1]):
                target[j] = -target[j]
            against = not known and _in_cone(a, signs, target, cone_work)
            leaning[t, sample] = sign * (int(along) - int(against)) if along or against else math.nan


def workspace(n: int, k: int) -> Any:
    square, vector = (np.empty((k, k)) for _ in range(2)), (np.empty(k) for _ in range(3))
    return np.empty(n), np.empty(k), (*square, *vector, np.empty(k, np.int64))
