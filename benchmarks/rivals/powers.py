"""A normal or logistic distribution function F raised to a power exp(s).

The likelihood is a long ridge in the plain parameters, so F's argument is z = median(s) + spread(s)·u,
with u linear in the coefficients. Newton's last coordinate is a bounded function t of s.
"""

import math

import numpy as np
import statsmodels.api as sm
from scipy import interpolate, optimize, special

from .logistic import binary_draws, fitter
from .numerics import jit, maximiser, workspace
from .rival import Rival, looped, signed_root

_KNOT_SPACING, _FIRST_KNOT = 0.02, -15.0
_ROOT_2PI = math.sqrt(math.tau)


def _standardiser(inverse, last):
    """A spline in s of the median and the quartile range, given the inverse of log F."""
    s = _FIRST_KNOT + _KNOT_SPACING * np.arange((last + 0.1 - _FIRST_KNOT) // _KNOT_SPACING)
    lower, median, upper = (inverse(math.log(p) / np.exp(s)) for p in (0.25, 0.5, 0.75))
    return interpolate.CubicSpline(s, np.column_stack([median, upper - lower]))


@jit
def _spline(table, s, column):
    """The value and two derivatives."""
    knot = int((s - _FIRST_KNOT) / _KNOT_SPACING)
    h = s - _FIRST_KNOT - knot * _KNOT_SPACING
    a, b, c, d = (
        table[0, knot, column],
        table[1, knot, column],
        table[2, knot, column],
        table[3, knot, column],
    )
    return ((a * h + b) * h + c) * h + d, (3 * a * h + 2 * b) * h + c, 6 * a * h + 2 * b


def _searcher(observe, power_at, k):
    """A search in k coefficients and t. With k = 3 the third multiplies y, and its Jacobian counts.

    `power_at(t)` gives s and two derivatives. `observe(y, terms, s)` reads z in the first row of `terms`,
    puts the derivatives in z, zz and zs in the others, and gives the total with its derivatives in s and ss.
    """

    @jit
    def expand(data, point, work):
        y, x, table, terms = data
        n, (s, s1, s2) = y.size, power_at(point[k])
        (m, m1, m2), (d, d1, d2) = _spline(table, s, 0), _spline(table, s, 1)
        a, b, c = point[0], point[1], point[2] if k == 3 else 0.0
        for i in range(n):
            terms[0, i] = m + d * (a + b * x[i] + c * y[i])
        value, slope, bend = observe(y, terms, s)
        g0 = gx = gy = h0 = hx = hy = hxx = hxy = hyy = c0 = cx = cy = 0.0
        for i in range(n):
            g, h, u = terms[1, i], terms[2, i], a + b * x[i] + c * y[i]
            moved = m1 + d1 * u
            cross = d * (h * moved + terms[3, i]) + d1 * g
            g0, gx, gy, h0, hx, hy = (
                g0 + g,
                gx + g * x[i],
                gy + g * y[i],
                h0 + h,
                hx + h * x[i],
                hy + h * y[i],
            )
            hxx, hxy, hyy = hxx + h * x[i] * x[i], hxy + h * x[i] * y[i], hyy + h * y[i] * y[i]
            c0, cx, cy = c0 + cross, cx + cross * x[i], cy + cross * y[i]
            slope += g * moved
            bend += moved * (h * moved + 2 * terms[3, i]) + g * (m2 + d2 * u)
        work[0, 0], work[1, 0], work[1, 1] = -d * d * h0, -d * d * hx, -d * d * hxx
        work[k, 0], work[k, 1], work[k + 1, 0], work[k + 1, 1] = -s1 * c0, -s1 * cx, d * g0, d * gx
        if k == 3:
            work[2, 0], work[2, 1], work[2, 2] = -d * d * hy, -d * d * hxy, n / c**2 - d * d * hyy
            work[k, 2], work[k + 1, 2] = -s1 * cy, d * gy + n / c
            value, slope, bend = (
                value + n * math.log(c * d),
                slope + n * d1 / d,
                bend + n * (d2 / d - (d1 / d) ** 2),
            )
        work[k, k], work[k + 1, k] = -bend * s1 * s1 - slope * s2, slope * s1
        return value

    climb = maximiser(expand)

    @jit
    def search(y, x, table, points, low, high, try_ends):
        """Move each row of `points` to its maximum, turn its t into s, and give the log-likelihoods."""
        heights, work, terms = np.empty(len(y)), workspace(k + 1), np.empty((4, x.size))
        start, other, stride = np.empty(k + 1), np.empty(k + 1), (high - low) / 5
        for r in range(len(y)):
            data, point = (y[r], x, table, terms), points[r]
            start[:] = point
            heights[r] = climb(data, point, work, low, high, stride, -math.inf)
            for end in (low, high):
                if try_ends and abs(point[k] - end) > 1e-9:
                    other[:] = start
                    other[k] = end
                    if climb(data, other, work, end, end, stride, heights[r] - 0.3) > heights[r] - 0.3:
                        height = climb(data, other, work, low, high, stride, heights[r] - 0.3)
                        if height > heights[r]:
                            heights[r] = height
                            point[:] = other
            point[k] = power_at(point[k])[0]
        return heights

    return search


@jit
def _observe_normal(y, terms, s):
    power, logs, product, squares = math.exp(s), 0.0, 1.0, 0.0
    for i in range(y.size):
        z = terms[0, i]
        if z < -20:
            r = 1 / (z * z)
            hazard = -z / (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r)))))
            logs -= z * z / 2 + math.log(hazard * _ROOT_2PI)
        else:
            tail = math.erfc(abs(z) / math.sqrt(2)) / 2
            below = tail if z < 0 else 1 - tail
            hazard = math.exp(-z * z / 2) / (_ROOT_2PI * below)
            if z > 4:
                logs -= tail * (1 + tail * (1 / 2 + tail / 3))
            else:
                product *= below
                if product < 1e-200:
                    logs, product = logs + math.log(product), 1.0
        squares += z * z
        terms[1, i], terms[2, i] = (power - 1) * hazard - z, (1 - power) * hazard * (z + hazard) - 1
        terms[3, i] = power * hazard
    logs += math.log(product)
    return y.size * s + (power - 1) * logs - squares / 2, y.size + power * logs, power * logs


@jit
def _observe_logistic(y, terms, s):
    power, value, slope, bend, product = math.exp(s), 0.0, 0.0, 0.0, 1.0
    for i in range(y.size):
        z = terms[0, i]
        e = math.exp(-abs(z))
        log_p = power * (min(z, 0.0) - (math.log(1 + e) if e > 1e-8 else e))
        q = (e if z > 0 else 1.0) / (1 + e)
        if y[i]:
            value, first, second = value + log_p, 1.0, 0.0
        else:
            miss = 1 - math.exp(log_p) if log_p < -1e-3 else -math.expm1(log_p)
            first = 1 - 1 / miss
            second, product = first / miss, product * miss
            if product < 1e-200:
                value, product = value + math.log(product), 1.0
        slope, bend = slope + first * log_p, bend + log_p * (first + second * log_p)
        terms[1, i], terms[2, i] = first * power * q, power * q * (second * power * q - first * (1 - q))
        terms[3, i] = power * q * (first + second * log_p)
    return value + math.log(product), slope, bend


@jit
def _normal_power(t):
    """t = 1/(1 + log(1 + λ)), negated."""
    grown = -1 / t - 1
    first, slope = -1 / math.expm1(-grown), 1 / t**2
    return grown - math.log(first), first * slope, first * slope * ((1 - first) * slope - 2 / t)


@jit
def _logistic_power(t):
    """t = η/(1 + η)."""
    slope = 1 / (t * (1 - t))
    return math.log(t / (1 - t)), slope, (2 * t - 1) * slope**2


_search_normal = _searcher(_observe_normal, _normal_power, 3)
_search_logistic = _searcher(_observe_logistic, _logistic_power, 2)


def _scipy_maximum(loglik, start, bounds, lasts):
    """The best of L-BFGS-B from each of `lasts` in the last parameter."""
    limits = [(None, None)] * len(start) + [bounds]
    with np.errstate(all="ignore"):
        tries = [
            optimize.minimize(lambda at: -loglik(at), [*start, last], bounds=limits, tol=1e-11)
            for last in lasts
        ]
    best = min(tries, key=lambda found: np.nan_to_num(found.fun, nan=np.inf))
    return best.x, -best.fun


def power_normal(rows, alpha, beta, sigma, power, *, ends, p, x):
    """The `ends` of λ's range are other maxima at small n only."""
    n, points, at = len(rows), rows[:, 0] - rows.mean(), x - rows.mean()
    spline, centre = _standardiser(special.ndtri_exp, math.log(ends[1])), alpha + beta * rows[:, 0]
    table, projector = np.ascontiguousarray(spline.c), np.linalg.pinv(np.column_stack([np.ones(n), points]))
    low, high, null = -1 / (1 + np.log1p([*ends, 1]))

    def draw(rng, size):
        return centre + sigma * special.ndtri(rng.random(size) ** (1 / power))

    def least_squares(y):
        mean, slope = projector @ y.T
        sd = np.sqrt((np.vecdot(y, y) - n * mean**2 - slope**2 * (points @ points)) / n)
        return mean + slope * at, sd, np.array([-mean, -slope, np.ones_like(sd)]) / (sd * spline(0)[1])

    def estimates(line, sd, point, height):
        (a, b, c, s), (median, spread) = point, spline(point[3]).T
        wide = ((special.ndtri_exp(math.log(p) / np.exp(s)) - median) / spread - a - b * at) / c
        return np.array([line + sd * special.ndtri(p), wide, signed_root(height + n * (np.log(sd) + 0.5), s)])

    def fit(y):
        line, sd, start = least_squares(y)
        found = np.column_stack([*start, np.full(len(y), null)]).copy()
        return estimates(line, sd, found.T, _search_normal(y, points, table, found, low, high, n < 100))

    def fit_one(y):
        def loglik(point):
            s = _normal_power(point[3])[0]
            median, spread = spline(s)
            z = median + spread * (point[0] + point[1] * points + point[2] * y)
            return n * (s + np.log(point[2] * spread)) + math.expm1(s) * special.log_ndtr(z).sum() - z @ z / 2

        line, sd, start = least_squares(y)
        (*coefficients, t), height = _scipy_maximum(loglik, start, (low, high), [null])
        return estimates(line, sd, [*coefficients, _normal_power(t)[0]], height)

    return Rival(draw, {"Numba": fit}, looped(fit_one))


def logistic_power(rows, alpha, beta, power, *, ends, x):
    """The `ends` of η's range are other maxima up to large n."""
    n, points, design = len(rows), rows[:, 0].copy(), np.insert(rows, 0, 1, axis=1)
    probabilities = special.expit(alpha + beta * points) ** power
    spline = _standardiser(lambda log_f: log_f - np.log(-np.expm1(log_f)), math.log(ends[1]))
    table, narrow_fit = np.ascontiguousarray(spline.c), fitter(design, probabilities)
    low, high = (end / (1 + end) for end in ends)

    def log_probability(point, x):
        median, spread = spline(point[2]).T
        return np.exp(point[2]) * special.log_expit(median + spread * (point[0] + point[1] * x))

    def estimates(narrow, narrow_height, point, height):
        z = signed_root(height - narrow_height, point[2])
        return np.array([special.expit(narrow @ [1, x]), np.exp(log_probability(point, x)), z])

    def fit(y):
        narrow, heights = narrow_fit(y @ design)
        found = np.column_stack([narrow / spline(0)[1], np.full(len(y), 0.5)])
        return estimates(
            narrow, heights, found.T, _search_logistic(y, points, table, found, low, high, n < 2000)
        )

    def fit_one(y):
        def loglik(point):
            log_p = log_probability([*point[:2], special.logit(point[2])], points)
            return np.where(y, log_p, np.log(1e-300 - np.expm1(log_p))).sum()

        narrow = sm.Logit(y, design).fit(disp=0)
        (a, b, t), height = _scipy_maximum(
            loglik, narrow.params / spline(0)[1], (low, high), [0.5, low, high]
        )
        return estimates(narrow.params, narrow.llf, [a, b, special.logit(t)], height)

    return Rival(binary_draws(probabilities), {"Numba": fit}, looped(fit_one))
