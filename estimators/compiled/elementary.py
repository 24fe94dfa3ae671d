"""Branch-free elementary functions of `Lanes`. Calls to the C library would take one lane at a time."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from .jit import inline
from .lanes import (
    WIDTH,
    Lanes,
    absolute,
    at_least,
    at_most,
    from_bits,
    lane,
    lanes,
    primitive,
    to_bits,
    where,
    with_lane,
)

LOG_2 = math.log(2)
# log 2 in two parts, the first so short that its product with an exponent is exact.
_LOG_2_HIGH = round(LOG_2 * 2**32) / 2**32
_LOG_2_LOW = float(sum(Fraction(1, k * 2**k) for k in range(1, 100)) - Fraction(_LOG_2_HIGH))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_TINY = float(np.finfo(float).tiny)
_ONE = 0x3FF << 52
_FRACTION = (1 << 52) - 1
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


def polynomial(coefficients: Sequence[float]) -> Any:
    """A compiled function that evaluates these coefficients, constant term first."""

    @primitive((lanes,), lanes)
    def evaluate(builder: Any, x: Any) -> Any:
        # Even and odd powers apart, which halves the chain of dependent steps.
        def horner(terms: Sequence[float], at: Any) -> Any:
            value = x.type([float(terms[-1])] * WIDTH)
            for term in terms[-2::-1]:
                value = add_product(x.type([float(term)] * WIDTH), value, at)
            return value

        def add_product(term: Any, a: Any, b: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=("contract",)), term, flags=("contract",))

        square = builder.fmul(x, x)
        return add_product(horner(coefficients[::2], square), horner(coefficients[1::2], square), x)

    return evaluate


def _economised(series: Sequence[float], low: float, high: float, degree: int) -> Any:
    """A polynomial of lower degree, as accurate on [low, high] as the power series allows."""
    tail = np.polynomial.Polynomial([0.0] * (degree + 1) + list(series[degree + 1 :]))
    folded = np.polynomial.Chebyshev.interpolate(tail, degree, (low, high)).convert(kind=type(tail))
    return polynomial(np.add(series[: degree + 1], folded.coef).tolist())


_exp_tail = _economised([1 / math.factorial(k + 2) for k in range(16)], -LOG_2 / 2, LOG_2 / 2, 9)
_atanh_tail = _economised([2 / (2 * k + 3) for k in range(12)], 0, (3 - 2 * math.sqrt(2)) ** 2, 6)
_sine_over_x = _economised(
    [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(14)], 0, 0.25, 8
)


@inline
def _reduced_exp(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """(e, s, t) with exp(x) = (1 + e) s t. Two powers of 2 reach both subnormals and overflow."""
    x = at_most(at_least(x, -746.0), 710.0)
    rounded = x * (1 / LOG_2) + (_ROUNDER + 2046)
    k = rounded - (_ROUNDER + 2046)
    r = (x - k * _LOG_2_HIGH) - k * _LOG_2_LOW
    half = (to_bits(rounded) >> 1) << 52
    return r + r * r * _exp_tail(r), from_bits(half), from_bits((to_bits(rounded) << 52) - half)


@inline
def exp(x: Lanes) -> Lanes:
    e, s, t = _reduced_exp(x)
    return (e * s + s) * t


@inline
def expm1(x: Lanes) -> Lanes:
    e, s, t = _reduced_exp(x)
    return where(x < 40.0, e * (s * t) + (s * t - 1.0), (e * s + s) * t)


@inline
def log_of_normal(x: Lanes) -> Lanes:
    """log x for finite x that is no subnormal, zero or negative."""
    shifted = to_bits(x) + (_ONE - _ROOT_HALF)
    k = from_bits((shifted >> 52) | to_bits(2.0**52)) - (2.0**52 + 1023)
    f = from_bits((shifted & _FRACTION) + _ROOT_HALF) - 1.0
    s = f / (2.0 + f)
    return k * LOG_2 + (f - s * (f - s * s * _atanh_tail(s * s)))


@inline
def log(x: Lanes) -> Lanes:
    subnormal = x < _TINY
    value = log_of_normal(where(subnormal, x * 2.0**54, x)) - where(subnormal, 54 * LOG_2, 0.0)
    exceptional = where(x == 0.0, -np.inf, where(x < 0.0, np.nan, x))
    return where((x > 0.0) & (x < np.inf), value, exceptional)


@inline
def log1p(x: Lanes) -> Lanes:
    rounded = 1.0 + x
    lost = (x - (rounded - 1.0)) / rounded
    return log(rounded) + where(absolute(lost) < 1.0, lost, 0.0)


@inline
def times(product: tuple[Lanes, Lanes], factor: Lanes) -> tuple[Lanes, Lanes]:
    """Extend a product kept as (fraction, biased exponents), so that a sum of logs needs one log."""
    fraction, exponents = product
    raw = fraction * factor
    exponents = from_bits(to_bits(exponents) + (to_bits(raw) >> 52))
    # A factor that is not a positive, normal number spoils the product for good.
    normal = (raw >= _TINY) & (raw < np.inf)
    return where(normal, from_bits((to_bits(raw) & _FRACTION) | _ONE), np.nan), exponents


@inline
def log_of_product(product: tuple[Lanes, Lanes], count: int) -> Lanes:
    """The log of `count` factors given to `times`, starting from (1, 0)."""
    fraction, exponents = product
    power = from_bits(to_bits(exponents) | to_bits(2.0**52)) - (2.0**52 + 1023.0 * count)
    return log(fraction) + power * LOG_2


@inline
def sin_pi(x: Lanes) -> Lanes:
    """sin(πx)."""
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    return from_bits(to_bits(r * _sine_over_x(r * r)) ^ (to_bits(rounded) << 63))


def _lane_by_lane(function: Any) -> Any:
    @inline
    def apply(x: Lanes) -> Lanes:
        for index in range(WIDTH):
            x = with_lane(x, index, function(lane(x, index)))
        return x

    return apply


atan = _lane_by_lane(math.atan)
erf = _lane_by_lane(math.erf)
