"""Logistic regression by Newton's method. On separated data it stops when the likelihood no longer rises."""

import math

import numpy as np
import statsmodels.api as sm
from scipy import special

from .closed_forms import parabola
from .numerics import CONVERGED, jit, maximiser, sum_of_logs, workspace
from .rival import Rival, looped, signed_root


@jit
def _expand(data, point, work):
    """y enters only through `totals`, which is X'y."""
    columns, totals, p, w = data
    (k, n), value = columns.shape, 0.0
    for i in range(n):
        p[i] = point[0] + point[1] * columns[1, i]
    for j in range(2, k):
        for i in range(n):
            p[i] += point[j] * columns[j, i]
    for i in range(n):
        w[i] = 1 + math.exp(-abs(p[i]))
    value -= sum_of_logs(w)
    for i in range(n):
        value -= max(p[i], 0.0)
        larger = 1 / w[i]
        p[i], w[i] = larger if p[i] > 0 else 1 - larger, larger * (1 - larger)
    for j in range(k):
        fitted = first = own = 0.0
        for i in range(n):
            x = columns[j, i]
            fitted, first, own = fitted + p[i] * x, first + w[i] * x, own + w[i] * x * x
        work[k, j], work[j, 0], work[j, j] = totals[j] - fitted, first, own
        value += point[j] * totals[j]
        for m in range(1, j):
            cross = 0.0
            for i in range(n):
                cross += w[i] * columns[j, i] * columns[m, i]
            work[j, m] = cross
    return value


_climb = maximiser(_expand)


@jit
def _climb_each(columns, totals, points):
    """Move each row of `points` to its maximum, and give the log-likelihoods. The first column is 1."""
    k, n = columns.shape
    heights, work, p, w = np.empty(len(points)), workspace(k), np.empty(n), np.empty(n)
    for r in range(len(points)):
        heights[r] = _climb(
            (columns, totals[r], p, w), points[r], work, -math.inf, math.inf, math.inf, -math.inf
        )
    return heights


def _climb_batched(columns, totals, points):
    k, heights, active = len(columns), np.empty(len(points)), np.arange(len(points))
    products = (columns[:, None] * columns).reshape(k * k, -1).T
    for _ in range(30):
        logit = np.minimum(points[active] @ columns, 700)
        q = 1 / (1 + np.exp(logit))
        score = totals[active] - columns.sum(axis=1) + q @ columns.T
        information = ((q - q * q) @ products).reshape(-1, k, k) + 1e-10 * np.eye(k)
        step = np.linalg.solve(information, score[..., None])[..., 0]
        gain = np.vecdot(step, score)
        heights[active] = np.vecdot(points[active], totals[active]) + gain / 2
        done = gain < CONVERGED
        heights[active[done]] += np.log(q[done]).sum(axis=1)
        points[active] += step
        if not len(active := active[~done]):
            break
    return heights


def fitter(design, probabilities, climb=_climb_each):
    """The maximum is unique, so fits may start at the population's, from which the first step is free."""
    columns = np.ascontiguousarray(design.T)
    population = np.zeros((1, len(columns)))
    _climb_each(columns, (columns @ probabilities)[None], population)
    p = special.expit(design @ population[0])
    inverse = np.linalg.inv(columns * (p * (1 - p)) @ design)
    origin = population - p @ design @ inverse

    def fit(totals):
        points = origin + totals @ inverse
        return points, climb(columns, np.ascontiguousarray(totals), points)

    return fit


def binary_draws(probabilities):
    def draw(rng, size):
        y = rng.random(size)
        return np.less(y, probabilities, out=y)

    return draw


def _rival(design, coefficients, at):
    """The narrow model lacks the last column."""
    probabilities = special.expit(design @ coefficients)

    def estimates(narrow, narrow_height, wide, wide_height):
        z = signed_root(wide_height - narrow_height, wide[..., -1])
        return np.array([special.expit(narrow @ at[:-1]), special.expit(wide @ at), z])

    def both(climb):
        narrow, wide = fitter(design[:, :-1], probabilities, climb), fitter(design, probabilities, climb)

        def fit(y):
            totals = y @ design
            return estimates(*narrow(totals[:, :-1]), *wide(totals))

        return fit

    def fit_one(y):
        narrow = sm.Logit(y, design[:, :-1]).fit(coefficients[:-1], disp=0)
        wide = sm.Logit(y, design).fit(np.append(narrow.params, 0), disp=0)
        return estimates(narrow.params, narrow.llf, wide.params, wide.llf)

    fits = {"Numba": both(_climb_each), "NumPy": both(_climb_batched)}
    return Rival(binary_draws(probabilities), fits, looped(fit_one))


def logistic_quadratic(rows, *coefficients, x):
    design, at = parabola(rows, x)
    return _rival(design, coefficients, at)


def logistic_regression(rows, *coefficients, x):
    """The last covariate is the doubtful one."""
    return _rival(np.insert(rows, 0, 1, axis=1), coefficients, np.array([1, *x]))
