"""Elementary functions of `Lanes`. Calls to the C library would take one lane at a time."""

import math
from fractions import Fraction

import numpy as np

from ..runtime.jit import inline
from . import single_precision
from .lanes import (
    WIDTH,
    Lanes,
    Mask,
    absolute,
    any_lane,
    at_least,
    at_most,
    by_precision,
    from_bits,
    lane,
    to_bits,
    where,
    with_lane,
)
from .polynomials import atanh_tail, economised, exp_tail

LOG_2 = math.log(2)
# log 2 in two parts, the first so short that its product with an exponent is exact.
_LOG_2_HIGH = round(LOG_2 * 2**32) / 2**32
_LOG_2_LOW = float(sum(Fraction(1, k * 2**k) for k in range(1, 100)) - Fraction(_LOG_2_HIGH))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_ORDINARY = 700.0
_TINY = float(np.finfo(float).tiny)
_ONE = 0x3FF << 52
_FRACTION = (1 << 52) - 1
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


_exp_tail, _atanh_tail = exp_tail(9), atanh_tail(6)
_sine_over_x = economised(
    [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(14)], 0, 0.25, 8
)
_cosine = economised([(-(math.pi**2)) ** k / math.factorial(2 * k) for k in range(14)], 0, 0.25, 8)


@inline
def _reduced_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """(e, s) with exp(x) = (1 + e) s, for |x| up to _ORDINARY."""
    rounded = x * (1 / LOG_2) + (_ROUNDER + 1023)
    k = rounded - (_ROUNDER + 1023)
    r = (x - k * _LOG_2_HIGH) - k * _LOG_2_LOW
    return r + r * r * _exp_tail(r), from_bits(to_bits(rounded) << 52)


@inline
def _exp_of_large(x: Lanes) -> Lanes:
    """As a square, which reaches both subnormals and overflow."""
    e, s = _reduced_exp(0.5 * at_most(at_least(x, -746.0), 710.0))
    return ((e * (2.0 + e)) * s + s) * s


@by_precision(single_precision.exp)
def exp(x: Lanes) -> Lanes:
    e, s = _reduced_exp(x)
    value, large = e * s + s, absolute(x) > _ORDINARY
    return where(large, _exp_of_large(x), value) if any_lane(large) else value


@by_precision(single_precision.expm1)
def expm1(x: Lanes) -> Lanes:
    e, s = _reduced_exp(x)
    value, large = e * s + (s - 1.0), absolute(x) > _ORDINARY
    return where(large, _exp_of_large(x) - 1.0, value) if any_lane(large) else value


@inline
def log_of_normal(x: Lanes) -> Lanes:
    """log x for finite x that is no subnormal, zero or negative."""
    shifted = to_bits(x) + (_ONE - _ROOT_HALF)
    k = from_bits((shifted >> 52) | to_bits(2.0**52)) - (2.0**52 + 1023)
    f = from_bits((shifted & _FRACTION) + _ROOT_HALF) - 1.0
    s = f / (2.0 + f)
    return k * LOG_2 + (f - s * (f - s * s * _atanh_tail(s * s)))


@inline
def _is_normal(x: Lanes) -> Mask:
    """Whether x is positive, finite and no subnormal. One comparison is much faster than two."""
    return x * 0.0 + x >= _TINY


@inline
def _log_of_unusual(x: Lanes) -> Lanes:
    subnormal = log_of_normal(x * 2.0**54) - 54 * LOG_2
    return where(x < 0.0, np.nan, where(x == 0.0, -np.inf, where(x < _TINY, subnormal, x)))


@by_precision(single_precision.log)
def log(x: Lanes) -> Lanes:
    value = log_of_normal(x)
    if any_lane(~_is_normal(x)):
        value = where(_is_normal(x), value, _log_of_unusual(x))
    return value


@inline
def log1p(x: Lanes) -> Lanes:
    rounded = 1.0 + x
    lost = (x - (rounded - 1.0)) / rounded
    return log(rounded) + where(absolute(lost) < 1.0, lost, 0.0)


@by_precision(single_precision.times)
def times(product: tuple[Lanes, Lanes], factor: Lanes) -> tuple[Lanes, Lanes]:
    """Extend a product kept as (fraction, power of 2), so that a sum of logs needs one log.

    A factor that is not a positive, normal number spoils the power for good. The next factor does not
    have to wait for that test, as it would if the fraction were spoilt.
    """
    raw = product[0] * factor
    power = from_bits((to_bits(raw) >> 52) | to_bits(2.0**52)) - (2.0**52 + 1023)
    return from_bits((to_bits(raw) & _FRACTION) | _ONE), product[1] + where(_is_normal(raw), power, np.nan)


@inline
def on_half_circle(r: Lanes) -> tuple[Lanes, Lanes]:
    """sin(πr) and cos(πr) for |r| ≤ ½."""
    return r * _sine_over_x(r * r), _cosine(r * r)


@inline
def sin_pi(x: Lanes) -> Lanes:
    """sin(πx)."""
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    return from_bits(to_bits(r * _sine_over_x(r * r)) ^ (to_bits(rounded) << 63))


@inline
def atan(x: Lanes) -> Lanes:
    for index in range(WIDTH):
        x = with_lane(x, index, math.atan(lane(x, index)))
    return x
