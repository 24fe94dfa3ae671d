"""One safeguarded Newton step in each lane.

Where the Hessian is not negative definite, its pivots lose their sign. The last coordinate, a
departure, takes the Newton step of its profile, cut to its stride and range, and the others follow it.
"""

from typing import NamedTuple

from ..runtime.jit import inline
from ..simd.lanes import (
    Lanes,
    Mask,
    Pointer,
    absolute,
    any_lane,
    at_least,
    at_most,
    everywhere,
    spread,
    where,
)
from ..simd.pointers import advanced

_SMALLEST_PIVOT = 1e-280
_SETTLED = 0.3  # the others' decrement at which a waiting departure may move


class Limits(NamedTuple):
    """Each coordinate's range and longest step."""

    lower: Pointer
    upper: Pointer
    stride: Pointer


class Step(NamedTuple):
    # The squared Newton decrement: twice the predicted rise, and the squared length in standard errors.
    decrement: Lanes
    regular: Mask  # where it is a full Newton step, with a negative definite Hessian
    waiting: Mask  # where the departure still waits for the other coordinates to settle


@inline
def packed_at(i: int, j: int) -> int:
    return i * (i + 1) // 2 + j


@inline
def clipped(x: Lanes, limits: Limits, j: int) -> Lanes:
    return at_most(at_least(x, limits.lower[j]), limits.upper[j])


@inline
def eliminate(k: int, vector: Pointer, matrix: Pointer) -> Mask:
    """Factor a packed `matrix` as L|D|L' and solve L z = `vector`, both in place.

    D keeps its signs on the diagonal. The result says where all its entries but the last are positive.
    """
    definite = everywhere(True)
    for j in range(k - 1):
        pivot = matrix[packed_at(j, j)]
        definite &= pivot > 0.0
        reciprocal = 1.0 / at_least(absolute(pivot), _SMALLEST_PIVOT)
        for i in range(k - 1, j, -1):
            multiple = matrix[packed_at(i, j)] * reciprocal
            for m in range(j + 1, i + 1):
                matrix[packed_at(i, m)] -= multiple * matrix[packed_at(m, j)]
            matrix[packed_at(i, j)] = multiple
            vector[i] -= multiple * vector[j]
    return definite


@inline
def propose(
    k: int, point: Pointer, gradient: Pointer, limits: Limits, waiting: Mask, target: Pointer
) -> Step:
    """Write the next point to `target`. The packed information follows `gradient`; both are overwritten."""
    matrix, last = advanced(gradient, k), k - 1
    _hold_at_ends(k, point, limits, gradient, matrix)
    definite = eliminate(k, gradient, matrix)
    decrement = spread(0.0)
    for j in range(last):
        target[j] = gradient[j] / at_least(absolute(matrix[packed_at(j, j)]), _SMALLEST_PIVOT)
        decrement += target[j] * gradient[j]
    waiting &= ~(definite & (decrement < _SETTLED))

    curvature = matrix[packed_at(last, last)]
    landing, regular = _move_departure(last, point[last], gradient[last], curvature, limits, waiting)
    target[last] = landing - point[last]
    decrement += target[last] * gradient[last]

    share = _back_substitute(k, matrix, limits.stride, target)
    for j in range(k):
        target[j] = clipped(point[j] + share * target[j], limits, j)
    target[last] = where(share == 1.0, landing, target[last])
    return Step(decrement * share, definite & regular & (share == 1.0), waiting)


@inline
def _hold_at_ends(k: int, point: Pointer, limits: Limits, gradient: Pointer, matrix: Pointer) -> None:
    """Take out of the equations each coordinate but the last whose gradient points out of its range."""
    for j in range(k - 1):
        held = where(gradient[j] > 0.0, limits.upper[j], limits.lower[j]) == point[j]
        if any_lane(held):
            gradient[j] = where(held, 0.0, gradient[j])
            for i in range(k):
                place = packed_at(max(i, j), min(i, j))
                matrix[place] = where(held, 1.0 if i == j else 0.0, matrix[place])


@inline
def _move_departure(
    last: int, now: Lanes, gradient: Lanes, curvature: Lanes, limits: Limits, waiting: Mask
) -> tuple[Lanes, Mask]:
    """The departure's next value, and where it takes a full Newton step or stays at an end."""
    stride = limits.stride[last]
    wanted = where(waiting, 0.0, gradient / at_least(absolute(curvature), _SMALLEST_PIVOT))
    landing = clipped(now + at_most(at_least(wanted, -stride), stride), limits, last)
    pinned = (landing - now == 0.0) & ((landing == limits.lower[last]) | (landing == limits.upper[last]))
    return landing, ~waiting & (pinned | ((curvature > 0.0) & (absolute(wanted) <= stride)))


@inline
def _back_substitute(k: int, matrix: Pointer, stride: Pointer, step: Pointer) -> Lanes:
    """Solve L' x = `step` in place. Gives the share of x that keeps each coordinate within its stride."""
    share = spread(1.0)
    for j in range(k - 2, -1, -1):
        for i in range(j + 1, k):
            step[j] -= matrix[packed_at(i, j)] * step[i]
        too_long = absolute(step[j]) > stride[j]
        if any_lane(too_long):
            share = where(too_long, at_most(stride[j] / absolute(step[j]), share), share)
    return share
