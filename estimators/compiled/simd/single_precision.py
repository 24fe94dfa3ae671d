"""The elementary functions in float32: about six digits, and NaN where they cannot give that."""

import math
from typing import Any

import numpy as np

from ..runtime.jit import inline
from .lanes import Lanes, at_least, in_both_precisions, ir, lanes, where
from .polynomials import atanh_tail, exp_tail

_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2.0**23 + 127  # adding it leaves a whole number, as a biased exponent, in the low bits
_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
_exp_tail, _atanh_tail = exp_tail(3), atanh_tail(1)


def _words(x: Any, value: int) -> Any:
    """A constant, with a word for each number in `x`."""
    return ir.VectorType(ir.IntType(32), x.type.count)([value] * x.type.count)


def _bits(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, _words(x, 0).type)


def _above_root_half(builder: Any, x: Any) -> Any:
    return builder.sub(_bits(builder, x), _words(x, _ROOT_HALF))


@in_both_precisions(lanes)
def _power_of_two(builder: Any, rounded: Any) -> Any:
    return builder.bitcast(builder.shl(_bits(builder, rounded), _words(rounded, 23)), rounded.type)


@in_both_precisions(lanes)
def _exponent(builder: Any, x: Any) -> Any:
    """The k with x/2ᵏ between √½ and √2."""
    return builder.sitofp(builder.ashr(_above_root_half(builder, x), _words(x, 23)), x.type)


@in_both_precisions(lanes)
def _fraction(builder: Any, x: Any) -> Any:
    """x/2ᵏ for that k."""
    low = builder.and_(_above_root_half(builder, x), _words(x, 2**23 - 1))
    return builder.bitcast(builder.add(low, _words(x, _ROOT_HALF)), x.type)


@inline
def _reduced_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """(e, s) with exp(x) = (1 + e) s."""
    x = where(x > 88.0, math.nan, at_least(x, -88.0))  # the power of 2 is then exactly 0
    rounded = x * (1 / _LOG_2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG_2
    return r + r * r * _exp_tail(r), _power_of_two(rounded)


@inline
def _if_normal(x: Lanes, value: Lanes) -> Lanes:
    return where(x * 0.0 + x > 1e-37, value, math.nan)


def exp(x: Lanes) -> Lanes:
    e, s = _reduced_exp(x)
    return e * s + s


def expm1(x: Lanes) -> Lanes:
    e, s = _reduced_exp(x)
    return e * s + (s - 1.0)


def log(x: Lanes) -> Lanes:
    f = _fraction(x) - 1.0
    s = f / (2.0 + f)
    return _if_normal(x, _exponent(x) * _LOG_2 + s * (2.0 + s * s * _atanh_tail(s * s)))


def times(product: tuple[Lanes, Lanes], factor: Lanes) -> tuple[Lanes, Lanes]:
    raw = product[0] * factor
    return _fraction(raw), product[1] + _if_normal(raw, _exponent(raw))
