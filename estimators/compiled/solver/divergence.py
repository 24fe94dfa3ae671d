"""Signs that a climb is running off to infinity, though its steps promise no more rise."""

import math

from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, absolute, at_least, everywhere, where
from .step import Limits, packed_at

_SMALL_MOVE = 0.005  # of a coordinate's size
_STEADY = 0.25  # the relative change in a pivot over a step near a maximum
_COLLINEAR, _SINGULAR = 1e-3, 1e-5  # a pivot's share of its diagonal entry
_FAR_OUT, _NO_INFORMATION = 5.0, 1e-13
_NO_INFORMATION_ON_LOG = 1e-5

# One observation's information about a coordinate's relative change, beyond which rounding is all it sees.
UNRESOLVED, NEARLY_UNRESOLVED = 1e27, 1e18


@inline
def is_drifting(
    k: int,
    point: Pointer,
    target: Pointer,
    diagonal: Pointer,
    factors: Pointer,
    earlier: Pointer,
    limits: Limits,
) -> Mask:
    """Whether a coordinate heads for infinity as its curvature fades, by long steps or along a ridge.

    `diagonal` and `factors` are the information's, and `earlier` holds its pivots at the point before.
    """
    drifting = everywhere(False)
    for j in range(k):
        move, pivot = target[j] - point[j], factors[packed_at(j, j)]
        is_long = absolute(move) > _SMALL_MOVE * where(limits.stride[j] < math.inf, 1.0, absolute(point[j]))
        steady = absolute(pivot - earlier[j]) < _STEADY * pivot
        on_ridge = (absolute(pivot) < _COLLINEAR * diagonal[j]) & (limits.lower[j] < limits.upper[j])
        is_open = _is_open(move, limits, j) | (on_ridge & _is_open(point[j], limits, j))
        drifting |= (is_long | on_ridge) & ~steady & is_open
    return drifting


@routine
def is_lost(k: int, point: Pointer, pivots: Pointer, diagonal: Pointer, limits: Limits, most: float) -> Mask:
    """Whether a coordinate is so far out that it has no effect, or has information above `most`."""
    lost = everywhere(False)
    for j in range(k):
        size = absolute(point[j])
        unitless = limits.stride[j] < math.inf
        square = where(unitless, at_least(size * size, 1.0), size * size)
        idle = (size > _FAR_OUT) & (absolute(pivots[j]) * square < _NO_INFORMATION)
        idle |= unitless & (absolute(pivots[j]) < _NO_INFORMATION_ON_LOG)
        lost |= (idle & _is_open(point[j], limits, j)) | (absolute(diagonal[j]) * square > most)
    return lost


@routine
def is_on_ridge(k: int, pivots: Pointer, diagonal: Pointer) -> Mask:
    """For a climb that cannot go on: whether it has come to a level ridge."""
    on_ridge = everywhere(False)
    for j in range(k):
        on_ridge |= absolute(pivots[j]) < _SINGULAR * absolute(diagonal[j])
    return on_ridge


@inline
def _is_open(direction: Lanes, limits: Limits, j: int) -> Mask:
    return absolute(where(direction > 0.0, limits.upper[j], limits.lower[j])) == math.inf
