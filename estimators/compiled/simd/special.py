"""Special functions of `Lanes`, behind the symbolic ones in `estimators.functions`."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from ..runtime.jit import inline, routine
from .elementary import LOG_2, exp, expm1, log
from .lanes import Lanes, absolute, at_least, by_precision, multiply_add, spread, sqrt, where
from .polynomials import polynomial

_CENTRE = 4.0
_SHIFT = 10


def _scaled_tail(t: float) -> float:
    """(1 + x) times Mills' ratio at x = _CENTRE (1 + t)/(1 − t): smooth on [−1, 1], so a short series."""
    x = _CENTRE * (1 + t) / (1 - t)
    if x < 2:
        return (1 + x) * math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2) * math.sqrt(math.pi / 2)
    fraction = x
    for k in range(200, 0, -1):
        fraction = x + k / fraction
    return (1 + x) / fraction


_float64_tail, _float32_tail = (
    polynomial(chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(_scaled_tail), degree)).tolist())
    for degree in (23, 12)
)


@by_precision(lambda t: _float32_tail(t))
def _tail(t: Lanes) -> Lanes:
    return _float64_tail(t)


@inline
def right_density(z: Lanes) -> Lanes:
    """φ(z) where z ≥ 0. To the left it is not needed, and could take exp's slow path."""
    right = at_least(z, 0.0)
    return exp(-0.5 * right * right) * (1 / math.sqrt(2 * math.pi))


@inline
def mills_ratio(z: Lanes) -> Lanes:
    """Φ(−|z|)/φ(z)."""
    x = absolute(z)
    reciprocal = 1.0 / ((x + _CENTRE) * (1.0 + x))
    return _tail((x - _CENTRE) * (1.0 + x) * reciprocal) * (x + _CENTRE) * reciprocal


@inline
def log_ndtr_from(z: Lanes, density: Lanes, ratio: Lanes) -> Lanes:
    left, tail = z < 0.0, density * ratio
    rounded = 1.0 - tail
    lost = (1.0 - rounded) - tail
    return log(where(left, ratio, rounded)) + where(left, -0.5 * z * z - 0.5 * math.log(2 * math.pi), lost)


@inline
def reversed_hazard_from(z: Lanes, density: Lanes, ratio: Lanes) -> Lanes:
    left = z < 0.0
    return where(left, 1.0, density) / where(left, ratio, multiply_add(-density, ratio, 1.0))


@inline
def log_ndtr(z: Lanes) -> Lanes:
    return log_ndtr_from(z, right_density(z), mills_ratio(z))


@inline
def reversed_hazard(z: Lanes) -> Lanes:
    """φ(z)/Φ(z)."""
    return reversed_hazard_from(z, right_density(z), mills_ratio(z))


def _quantile_correction() -> list[float]:
    """z + r as a polynomial in 1/√r, to four decimals, where r² = −2 log Φ(z) and z ≤ 0."""
    x = np.sinh(np.linspace(0, 3.5, 40) ** 2)
    mills = np.array([_scaled_tail((each - _CENTRE) / (each + _CENTRE)) for each in x]) / (1 + x)
    r = np.sqrt(x * x + math.log(2 * math.pi) - 2 * np.log(mills))
    return np.polynomial.polynomial.polyfit(r**-0.5, r - x, 10).tolist()


_correction = polynomial(_quantile_correction())


@inline
def lower_tail(log_p: Lanes) -> Lanes:
    """The log of the lesser of p and 1 − p."""
    return where(log_p > -LOG_2, log(-expm1(log_p)), log_p)


@inline
def quantile_guess(target: Lanes) -> Lanes:
    """Nearly the z ≤ 0 with log Φ(z) = `target`."""
    r = sqrt(-2.0 * target)
    return _correction(1.0 / sqrt(r)) - r


@inline
def ndtri_exp_from(log_p: Lanes, target: Lanes, z: Lanes, density: Lanes, ratio: Lanes) -> Lanes:
    """One step of Halley's method from the guess z, reflected if p is above ½."""
    hazard = reversed_hazard_from(z, density, ratio)
    step = (target - log_ndtr_from(z, density, ratio)) / hazard
    z = z + step / (1.0 - 0.5 * step * (z + hazard))
    return where(log_p > -LOG_2, -z, z)


@routine
def ndtri_exp(log_p: Lanes) -> Lanes:
    """The z with log Φ(z) = `log_p`."""
    target = lower_tail(log_p)
    z = quantile_guess(target)
    return ndtri_exp_from(log_p, target, z, right_density(z), mills_ratio(z))


_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
_series = polynomial([b / ((2 * k + 1) * (2 * k + 2)) for k, b in enumerate(_BERNOULLI)])
_series_gradient = polynomial([b / (2 * k + 2) for k, b in enumerate(_BERNOULLI)])
_series_curvature = polynomial([b * k / (k + 1) for k, b in enumerate(_BERNOULLI)][1:])


@inline
def stirling(order: int, t: Lanes) -> Lanes:
    """What Stirling's formula leaves of log Γ(1/t), or its first or second derivative in t ≥ 0."""
    near = t > 1 / _SHIFT
    x = 1.0 / t
    s = where(near, 1.0 / (x + _SHIFT), t)
    value, gradient, curvature = s * _series(s * s), _series_gradient(s * s), s * _series_curvature(s * s)
    # The series serves for large x = 1/t; Γ(x + 1) = xΓ(x) brings a small x up to there.
    product, first, second = spread(1.0), spread(0.0), spread(0.0)
    for j in range(_SHIFT):
        second = second * (x + j) + 2.0 * first
        first = first * (x + j) + product
        product = product * (x + j)
    growth = log(t / s)
    if order == 0:
        return where(near, value + (x - 0.5) * growth - log(product) - _SHIFT * (log(s) + 1.0), value)
    first = first / product
    in_x = growth + 0.5 * (t - s) - first - s * s * gradient
    if order == 1:
        return where(near, -x * x * in_x, gradient)
    twice_in_x = (s - t) * (1.0 + 0.5 * (s + t)) + first * first - second / product
    twice_in_x += s * s * s * (s * curvature + 2.0 * gradient)
    return where(near, x * x * x * (x * twice_in_x + 2.0 * in_x), curvature)
