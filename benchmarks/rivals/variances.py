"""Regression with variance σ²(1 + γx) ≥ 0.01σ², for x > 0: a scan of the profile, then Newton.

With u the place of x in its range, the variance is exp(s)(1 + (exp(t) − 1)u).
"""

import math

import numpy as np
import statsmodels.api as sm
from scipy import optimize, special

from .closed_forms import parabola
from .numerics import jit, maximiser, sum_of_logs, workspace
from .rival import Rival, looped, normal_draws, signed_root

_SEVERAL_MAXIMA_BELOW = 100  # the n below which the scan is worth its time
_SCAN_POINTS = 12


def _polisher(k):
    """For a polynomial in u with k coefficients, 2 or 3. The compiler drops the sums that k = 2 ignores."""

    @jit
    def expand(data, point, work):
        y, place, factors = data
        n, precision, ratio = y.size, math.exp(-point[k]), math.exp(point[k + 1])
        b0, b1, b2 = point[0], point[1], point[2] if k == 3 else 0.0
        w0 = w1 = w2 = w3 = w4 = e0 = e1 = e2 = f0 = f1 = f2 = q0 = q1 = q2 = h1 = h2 = 0.0
        for i in range(n):
            u = place[i]
            factors[i] = factor = 1 + (ratio - 1) * u
            inverse, residual, uu = 1 / factor, y[i] - b0 - u * (b1 + u * b2), u * u
            w, h = precision * inverse, ratio * u * inverse  # h is the slope of the log variance in t
            e = w * residual
            f, q = e * h, e * residual
            w0, w1, w2, w3, w4 = w0 + w, w1 + w * u, w2 + w * uu, w3 + w * u * uu, w4 + w * uu * uu
            e0, e1, e2, f0, f1, f2 = e0 + e, e1 + e * u, e2 + e * uu, f0 + f, f1 + f * u, f2 + f * uu
            q0, q1, q2, h1, h2 = q0 + q, q1 + q * h, q2 + q * h * h, h1 + h, h2 + h * h
        s, t, score = k, k + 1, k + 2
        work[0, 0], work[1, 0], work[1, 1] = w0, w1, w2
        work[s, 0], work[s, 1], work[t, 0], work[t, 1], work[score, 0], work[score, 1] = (
            e0,
            e1,
            f0,
            f1,
            e0,
            e1,
        )
        if k == 3:
            work[2, 0], work[2, 1], work[2, 2], work[s, 2], work[t, 2], work[score, 2] = (
                w2,
                w3,
                w4,
                e2,
                f2,
                e2,
            )
        work[s, s], work[t, s], work[t, t] = q0 / 2, q1 / 2, q2 + (h1 - h2 - q1) / 2
        work[score, s], work[score, t] = (q0 - n) / 2, (q1 - h1) / 2
        return -(n * point[k] + sum_of_logs(factors) + q0) / 2

    climb = maximiser(expand)

    @jit
    def polish(y, place, points, low, high):
        heights, work, factors = np.empty(len(y)), workspace(k + 2), np.empty(place.size)
        for r in range(len(y)):
            heights[r] = climb((y[r], place, factors), points[r], work, low, high, 1.5, -math.inf)
        return heights

    return polish


_POLISH = {k: _polisher(k) for k in (2, 3)}


def _rival(x, centre, sd, k, p, at):
    n, place, u = len(x), (x - x.min()) / np.ptp(x), (at - x.min()) / np.ptp(x)
    low, high = (math.log((1 + g * x.max()) / (1 + g * x.min())) for g in (-0.99 / x.max(), 1e5 / x.max()))
    design, row, level = np.vander(place, k, increasing=True), u ** np.arange(k), special.ndtri(p)

    grid = np.append(0, np.linspace(low, high, _SCAN_POINTS if n < _SEVERAL_MAXIMA_BELOW else 0))
    weights = 1 / (1 + np.expm1(grid)[:, None] * place)
    bases, triangles = np.linalg.qr(np.sqrt(weights)[..., None] * design)
    projector = np.einsum("gi,gik->ikg", np.sqrt(weights), bases).reshape(n, -1)
    inverses, scales = np.linalg.inv(triangles), np.exp(-np.log(weights).mean(axis=1))

    def estimates(narrow, variance, points, heights):
        wide = points[:k].T @ row + level * np.sqrt(np.exp(points[k]) * (1 + np.expm1(points[k + 1]) * u))
        z = signed_root(heights + n / 2 * (np.log(variance) + 1), points[k + 1] if k == 2 else 1)
        return np.array([narrow + level * np.sqrt(variance), wide, z])

    def fit(y):
        effects = (y @ projector).reshape(len(y), k, len(grid))
        squares = (y * y) @ weights.T - np.einsum("rkg,rkg->rg", effects, effects)
        every, best = np.arange(len(y)), (squares * scales).argmin(axis=1)
        coefficients = np.einsum("rij,rj->ri", inverses[best], effects[every, :, best])
        points = np.column_stack([coefficients, np.log(squares[every, best] / n), grid[best]])
        heights = _POLISH[k](y, place, points, low, high)
        variance = (squares[:, 0] + (effects[:, 2, 0] ** 2 if k == 3 else 0)) / n
        return estimates(effects[:, :2, 0] @ (row @ inverses[0])[:2], variance, points.T, heights)

    def fit_one(y):
        def weighted(t):
            return sm.WLS(y, design, 1 / (1 + math.expm1(t) * place)).fit()

        narrow = sm.OLS(y, design[:, :2]).fit()
        t = optimize.minimize_scalar(lambda t: -weighted(t).llf, bounds=(low, high)).x
        wide = weighted(t)
        point, height = (
            np.append(wide.params, [math.log(wide.ssr / n), t]),
            wide.llf + n / 2 * math.log(math.tau),
        )
        return estimates(narrow.params @ row[:2], narrow.ssr / n, point, height)

    return Rival(normal_draws(centre, sd), {"Numba": fit}, looped(fit_one))


def heteroscedastic(rows, alpha, beta, sigma, gamma, *, p, x):
    points = rows[:, 0]
    return _rival(points, alpha + beta * points, sigma * np.sqrt(1 + gamma * points), 2, p, x)


def quadratic_heteroscedastic(rows, alpha, beta, sigma, curvature, spread, *, p, x):
    points, centre = rows[:, 0], parabola(rows, x)[0] @ [alpha, beta, curvature]
    return _rival(points, centre, sigma * np.sqrt(1 + spread * points), 3, p, x)
