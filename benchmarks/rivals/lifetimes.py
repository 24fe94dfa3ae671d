"""Exponential against Weibull and gamma: Newton on the profile likelihood of the shape."""

import math

import numpy as np
from scipy import special, stats

from .numerics import CONVERGED, jit, polygammas, sum_of_logs
from .rival import Rival, looped, signed_root


@jit
def _log_weibull(rng, size, rate, shape):
    log_y, log_rate = np.empty(size), math.log(rate)
    for r in range(size[0]):
        for i in range(size[1]):
            log_y[r, i] = math.log(rng.standard_exponential()) / shape - log_rate
    return log_y


@jit
def _weibull_profile(log_y):
    """For each row: the narrow log scale, the shape, the wide log scale and the likelihood's rise."""
    count, n = log_y.shape
    out = np.empty((4, count))
    for r in range(count):
        centre, shape = log_y[r].mean(), 1.0
        for attempt in range(100):
            s0 = s1 = s2 = s3 = 0.0
            for i in range(n):
                v = log_y[r, i] - centre
                w = math.exp(shape * v)
                s0, s1, s2, s3 = s0 + w, s1 + w * v, s2 + w * v * v, s3 + w * v * v * v
            if attempt == 0:
                narrow = math.log(s0 / n)
            m1, m2, m3 = s1 / s0, s2 / s0, s3 / s0
            variance, skew = m2 - m1 * m1, m3 - 3 * m1 * m2 + 2 * m1**3
            information = 1 / shape**2 + variance
            step = (1 / shape - m1) / information
            step /= max(1 + step * (skew / 2 - 1 / shape**3) / information, 0.5)  # Halley's correction
            shape = max(shape + step, shape / 4)
            if n * information * step * step < 1e3 * CONVERGED:  # the error is cubic in the step
                break
        wide = math.log(s0 / n) + step * (m1 + step * variance / 2)
        out[0, r], out[1, r], out[2, r] = narrow + centre, shape, wide / shape + centre
        out[3, r] = n * (math.log(shape) - wide + narrow)
    return out


def _weibull_profile_batched(log_y):
    n, centre = log_y.shape[1], log_y.mean(axis=1)
    v, shape, narrow = log_y - centre[:, None], np.ones(len(log_y)), None
    square = v * v
    for _ in range(100):
        w = np.exp(shape[:, None] * v)
        mean = w @ np.full(n, 1 / n)
        narrow = np.log(mean) if narrow is None else narrow
        m1, m2 = np.vecdot(w, v) / (n * mean), np.vecdot(w, square) / (n * mean)
        information = 1 / shape**2 + m2 - m1**2
        step = (1 / shape - m1) / information
        shape = np.maximum(shape + step, shape / 4)
        if n * (information * step**2).max() < CONVERGED:
            break
    wide = np.log(mean) + step * (m1 + step * (m2 - m1**2) / 2)
    return narrow + centre, shape, wide / shape + centre, n * (np.log(shape) - wide + narrow)


def _scipy_loop(family, p, to_y=np.asarray):
    def fit_one(sample):
        y = to_y(sample)
        narrow, wide = (1.0, 0, y.mean()), family.fit(y, 1.0, floc=0, scale=y.mean())
        rise = family.nnlf(narrow, y) - family.nnlf(wide, y)
        return -math.log1p(-p) * y.mean(), family.ppf(p, *wide), signed_root(rise, wide[0] - 1)

    return looped(fit_one)


def weibull(_x, rate, shape, *, p=0.5):
    level = math.log(-math.log1p(-p))

    def estimates(narrow, shape, wide, rise):
        return np.array([np.exp(narrow + level), np.exp(wide + level / shape), signed_root(rise, shape - 1)])

    fits = {
        "Numba": lambda log_y: estimates(*_weibull_profile(log_y)),
        "NumPy": lambda log_y: estimates(*_weibull_profile_batched(log_y)),
    }
    return Rival(
        lambda rng, size: _log_weibull(rng, size, rate, shape),
        fits,
        _scipy_loop(stats.weibull_min, p, np.exp),
        working=np.log,
    )


@jit
def _gamma_profile(y):
    """For each row: the mean, the shape and the likelihood's rise."""
    count, n = y.shape
    out = np.empty((3, count))
    for r in range(count):
        mean = y[r].mean()
        gap = math.log(mean) - sum_of_logs(y[r]) / n
        shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # within 1.5%
        for _ in range(2):  # Newton in 1/shape, which is then within 1e-9
            digamma, trigamma = polygammas(shape)
            shape = 1 / (1 / shape + (math.log(shape) - digamma - gap) / (shape - shape**2 * trigamma))
        out[0, r], out[1, r] = mean, shape
        out[2, r] = n * (shape * math.log(shape) - math.lgamma(shape) - (shape - 1) * (1 + gap))
    return out


def gamma(_x, rate, shape, *, p):
    def fit(y):
        mean, shape, rise = _gamma_profile(y)
        wide = special.gammaincinv(shape, p) * mean / shape
        return np.array([-math.log1p(-p) * mean, wide, signed_root(rise, shape - 1)])

    return Rival(
        lambda rng, size: rng.gamma(shape, 1 / rate, size), {"Numba": fit}, _scipy_loop(stats.gamma, p)
    )
