"""Poisson and binomial counts, each from one uniform draw, so their parameters may change with the row."""

import math

from ..runtime.jit import inline, routine
from .elementary import exp, log, log1p
from .lanes import Lanes, any_lane, at_least, floor, spread, sqrt, where
from .special import ndtri_exp, stirling

_FROM_ZERO = 30.0  # the mean up to which a search starts at 0, and not at the mean
_NEARLY_NORMAL = 1e5  # the variance from which Cornish and Fisher's expansion is right to 10⁻⁶ in chance
_NO_MASS = 1e-20


@routine
def poisson_count(u: Lanes, mean: Lanes) -> Lanes:
    start = where(mean > _FROM_ZERO, floor(mean), 0.0)
    log_mass = -mean
    if any_lane(start > 0.0):
        log_mass = where(start > 0.0, _log_poisson(start, mean), log_mass)
    count = _count(u, start, exp(log_mass), mean, spread(0.0), mean)
    return where(mean >= 0.0, count, math.nan)


@routine
def binomial_count(u: Lanes, trials: Lanes, chance: Lanes) -> Lanes:
    flipped = chance > 0.5
    p = where(flipped, 1.0 - chance, chance)
    mean, odds = trials * p, p / (1.0 - p)
    start = where(mean > _FROM_ZERO, floor(mean), 0.0)
    log_mass = trials * log1p(-p)
    if any_lane(start > 0.0):
        # Two Poisson counts, given their total.
        joint = _log_poisson(start, mean) + _log_poisson(trials - start, trials - mean)
        log_mass = where(start > 0.0, joint - _log_poisson(trials, trials), log_mass)
    count = _count(u, start, exp(log_mass), trials * odds, odds, mean)
    valid = (p >= 0.0) & (trials >= 0.0) & (trials == floor(trials))
    return where(valid, where(flipped, trials - count, count), math.nan)


@routine
def _log_poisson(k: Lanes, mean: Lanes) -> Lanes:
    """The log-probability of a count above 0, without the cancellation of k log(mean) and log k!."""
    return k * log1p((mean - k) / k) - (mean - k) - 0.5 * log(2 * math.pi * k) - stirling(0, 1.0 / k)


@inline
def _count(u: Lanes, start: Lanes, mass: Lanes, a: Lanes, b: Lanes, mean: Lanes) -> Lanes:
    """For the law with P(k + 1)/P(k) = (a − bk)/(k + 1) and P(`start`) = `mass`.

    The counts, taken outwards from `start`, use up u until none is left.
    """
    variance = mean / (1.0 + b)
    large, two_sided = variance > _NEARLY_NORMAL, any_lane(start > 0.0)
    count, left, above, below, step = start, u - mass, mass, where(start > 0.0, mass, 0.0), 0.0
    going = (left > 0.0) & ~large
    while any_lane(going):
        step += 1.0
        above = above * (at_least(a - b * (start + (step - 1.0)), 0.0) / (start + step))
        count, left = where(going & (above > 0.0), start + step, count), left - above
        if two_sided:
            below = where(start >= step, below * (start - step + 1.0) / (a - b * (start - step)), 0.0)
            count, left = where(going & (left > 0.0) & (below > 0.0), start - step, count), left - below
        going &= (left > 0.0) & (above + below > _NO_MASS)
    if any_lane(large):
        z, skew = ndtri_exp(log(u)), (1.0 - b) / (1.0 + b)
        count = where(large, floor(mean + sqrt(variance) * z + skew * (z * z - 1.0) / 6.0 + 0.5), count)
    return count
