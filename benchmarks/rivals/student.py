"""Normal against Student's t with 0 ≤ γ ≤ 4: the kurtosis says whether γ = 0 is a maximum."""

import math

import numpy as np
from scipy import optimize, special, stats

from .numerics import jit, maximiser, polygammas, sum_of_logs, workspace
from .rival import Rival, looped, signed_root

_LOWEST, _HIGHEST = 1e-5, 4.0
_SEVERAL_MAXIMA_BELOW = 100  # the n below which a second start is worth its time


@jit
def _draw(rng, size, xi, sigma, gamma):
    """Bailey's polar method, which is faster than NumPy's normal over a root of a gamma."""
    y = np.empty(size)
    for r in range(size[0]):
        for i in range(size[1]):
            w = 2.0
            while w > 1:
                u, v = 2 * rng.random() - 1, 2 * rng.random() - 1
                w = u * u + v * v
            y[r, i] = xi + sigma * u * math.sqrt((w ** (-2 * gamma) - 1) / (gamma * w))
    return y


@jit
def _normaliser(gamma):
    """The log of the density's constant over the normal's, and two derivatives."""
    if gamma < 0.03:
        square = gamma * gamma
        value = gamma * (square / 24 - square**2 / 20 - 0.25)
        return value, square / 8 - square**2 / 4 - 0.25, gamma * (0.25 - square)
    half = 0.5 / gamma
    (above, above2), (below, below2) = polygammas(half + 0.5), polygammas(half)
    slope, bend = above - below - gamma, above2 - below2 + 2 * gamma**2
    value = math.lgamma(half + 0.5) - math.lgamma(half) - math.log(half) / 2
    return value, -2 * half**2 * slope, 4 * half**4 * bend + 8 * half**3 * slope


@jit
def _expand(data, point, work):
    """In ξ, log σ and γ."""
    y, factors = data
    n, xi, precision, gamma = y.size, point[0], math.exp(-point[1]), point[2]
    zw = rw = ww = zww = rww = 0.0
    zrww = rrww = 0.0
    for i in range(n):
        z = (y[i] - xi) * precision
        factors[i] = factor = 1 + gamma * z * z
        w = 1 / factor
        a, b = z * w, z * z * w
        zw, rw, ww, zww, rww = zw + a, rw + b, ww + w * (2 * w - 1), zww + a * w, rww + a * a
        zrww, rrww = zrww + a * b, rrww + b * b
    logs, more, (constant, slope, bend) = sum_of_logs(factors), 1 + gamma, _normaliser(gamma)
    work[0, 0], work[1, 0], work[1, 1] = more * ww * precision**2, 2 * more * zww * precision, 2 * more * rww
    work[2, 0], work[2, 1] = (more * zrww - zw) * precision, more * rrww - rw
    work[2, 2] = logs / gamma**3 - rw / gamma**2 - more / (2 * gamma) * rrww - n * bend
    work[3, 0], work[3, 1] = more * zw * precision, more * rw - n
    work[3, 2] = (logs / gamma - more * rw) / (2 * gamma) + n * slope
    return n * (constant - point[1]) - more / (2 * gamma) * logs


_climb = maximiser(_expand)


@jit
def _fit(y):
    """For each row: the mean and s.d., then ξ, σ, γ and the likelihood's rise."""
    count, n = y.shape
    out, point, work, factors = np.empty((6, count)), np.empty(3), workspace(3), np.empty(n)
    for r in range(count):
        mean, m2, m4 = y[r].mean(), 0.0, 0.0
        for i in range(n):
            square = (y[r, i] - mean) ** 2
            m2, m4 = m2 + square / n, m4 + square * square / n
        log_sd, excess = math.log(m2) / 2, m4 / m2**2 - 3
        narrow = best = -n * (log_sd + 0.5)
        out[0, r] = out[2, r] = mean
        out[1, r] = out[3, r] = math.sqrt(m2)
        out[4, r] = 0.0
        for attempt in range(0 if excess > 0 else 1, 2 if n < _SEVERAL_MAXIMA_BELOW else 1):
            gamma = 1.0 if attempt else max(excess / (6 + 4 * excess), _LOWEST)
            point[0], point[2] = mean, gamma
            point[1] = log_sd + (-0.7 if attempt else math.log(1 - 2 * gamma) / 2)
            height = _climb(
                (y[r], factors), point, work, _LOWEST, _HIGHEST, 0.4, best - 1 if attempt else -math.inf
            )
            if height > best:
                best, out[2, r], out[3, r], out[4, r] = height, point[0], math.exp(point[1]), point[2]
        out[5, r] = best - narrow
    return out


def student_t(_x, xi, sigma, gamma, *, p):
    normal_quantile = special.ndtri(p)

    def fit(y):
        mean, sd, xi, sigma, gamma, rise = _fit(y)
        quantile = np.full(len(y), normal_quantile)
        quantile[gamma > 0] = special.stdtrit(1 / gamma[gamma > 0], p)
        return np.array([mean + sd * normal_quantile, xi + sigma * quantile, signed_root(rise)])

    def fit_one(y):
        def loss(point):
            return stats.t.nnlf((1 / point[2], point[0], math.exp(point[1])), y)

        bounds = [(None, None), (None, None), (1e-6, _HIGHEST)]
        found = optimize.minimize(loss, [y.mean(), math.log(y.std()), 0.05], bounds=bounds, tol=1e-11)
        xi, log_sigma, gamma = found.x
        z = signed_root(stats.norm.nnlf((y.mean(), y.std()), y) - found.fun)
        return (
            y.mean() + y.std() * normal_quantile,
            xi + math.exp(log_sigma) * special.stdtrit(1 / gamma, p),
            z,
        )

    return Rival(lambda rng, size: _draw(rng, size, xi, sigma, gamma), {"Numba": fit}, looped(fit_one))
