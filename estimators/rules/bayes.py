"""Bayes rules: the posterior mean of a under any prior (5.10), and the built-in priors."""

import math
from functools import lru_cache

import numpy as np

from ..numerics.typing import Array
from .custom import Function
from .priors import EXTENT, LARGEST_Z, UNDERFLOW, Prior
from .rule import Curve
from .table import Table

# The exponent that minimises the largest regret R(a) − a²/(1 + a²) among neutral Weibull priors.
WALS_EXPONENT = 0.887630
_NEAR_ZERO = 1e-7  # below this z, â(z)/z is taken to be its limit


@lru_cache(maxsize=64)
def posterior_mean(prior: Prior) -> Curve:
    (left, left_slope), (right, right_slope) = _tail(prior, -1), _tail(prior, 1)

    def estimate(z: Array) -> Array:
        within = np.clip(z, left, right)
        return prior.posterior(within)[0] + np.where(z < 0, left_slope, right_slope) * (z - within)

    trials = np.geomspace(0.01, LARGEST_Z, 30)
    if not np.allclose(estimate(trials), -estimate(-trials), rtol=1e-9, atol=1e-11):
        return Function(estimate)
    # By symmetry â(0) is 0 but for rounding, which would swamp â(z)/z at small z.
    (rounding,), (slope_at_zero,) = prior.posterior(np.zeros(1))
    return Table(
        lambda z: np.where(z < _NEAR_ZERO, slope_at_zero, (estimate(z) - rounding) / z),
        inner=slope_at_zero,
        outer=right_slope,
    )


def _tail(prior: Prior, sign: int) -> tuple[float, float]:
    """The z beyond which â continues as a straight line, and that line's slope.

    A prior is cut off at EXTENT, or where its density underflows. The posterior must not feel that.
    """
    end = 0 if sign < 0 else -1
    outermost = sign * prior.points[end]
    if outermost < EXTENT - 1 and prior.log_masses[end] > UNDERFLOW + 50:
        return sign * 1e6, 0.0
    z = sign * np.geomspace(1, LARGEST_Z, 81)
    means, variances = prior.posterior(z)
    last = max(np.flatnonzero(sign * means + 9 * np.sqrt(variances) < outermost), default=0)
    return z[last], min(round(variances[last], 9), 1.0)


def uniform(m: float) -> Curve:
    """Bayes, for a uniform on [−m, m] (5F)."""
    return posterior_mean(Prior.from_log_density(np.zeros_like, -m, m))


def tanh(m: float) -> Curve:
    """Bayes, for a = ±m: m tanh(mz), which is minimax for m up to 1.0567 (5G)."""
    return posterior_mean(Prior.at([-m, m]))


def bickel(m: float) -> Curve:
    """Bayes, for Bickel's prior cos²(πa/2m) on [−m, m] (5.13)."""
    return posterior_mean(Prior.from_density(lambda a: np.sin(np.pi / 2 * (m - np.abs(a)) / m) ** 2, -m, m))


def laplace() -> Curve:
    """Bayes, for the Laplace prior with median |a| = 1; with several departures, for each part."""
    return posterior_mean(neutral_weibull(1))


def wals() -> Curve:
    """Bayes, for the reflected Weibull prior of weighted-average least squares."""
    return posterior_mean(neutral_weibull(WALS_EXPONENT))


def neutral_weibull(exponent: float) -> Prior:
    """The reflected Weibull prior that makes narrow and wide equally likely to be the better."""
    return Prior.from_log_density(
        lambda a: (exponent - 1) * np.log(np.abs(a)) - math.log(2) * np.abs(a) ** exponent
    )
