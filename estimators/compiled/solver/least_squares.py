"""The submodels of a wide model that is quadratic in its coordinates, each by one step.

The gradient and information at the narrow fit serve them all. Where the step's end is not seen to be
the maximum, the caller makes the ordinary fit.
"""

import math

from ...models.model import MAX_PARAMETERS
from ...status import OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Mask, Pointer, everywhere, spread
from ..simd.pointers import advanced, call, scratch
from .newton import EXPANSION, copy_point
from .slots import LOGLIK, STATUS, Data, Plan
from .step import eliminate, packed_at

_LOWER, _UPPER, _NARROW = 1, 2, 5  # rows of what the start kernel gives
_START_ROWS = 7 * MAX_PARAMETERS
_LEAST_PIVOT = 1e-8  # as a share of its diagonal entry
_AT_REST = 1e-16  # a squared gradient, in standard errors
BASE_ROWS = MAX_PARAMETERS + EXPANSION


@routine
def expand_at_narrow(plan: Plan, data: Data, narrow: Pointer, base: Pointer) -> Mask:
    """Fill `base` with the narrow fit's point and the expansion there. Says where no range has an end."""
    k, starts = plan.coordinates, scratch(_START_ROWS)
    call(plan.start, data, narrow, starts)
    unbounded = everywhere(True)
    for j in range(k):
        base[j] = starts[_NARROW * k + j]
        unbounded &= (starts[_LOWER * k + j] == -math.inf) & (starts[_UPPER * k + j] == math.inf)
    call(plan.evaluate, data, base, advanced(base, k))
    return unbounded


@routine
def fit_in_one_step(plan: Plan, data: Data, base: Pointer, size: int, result: Pointer) -> Mask:
    """Write `result` as `fit` does. Says where it is right."""
    k, gradient, information = (
        plan.coordinates,
        advanced(base, plan.coordinates + 1),
        advanced(base, 2 * plan.coordinates + 1),
    )
    point, step, matrix = scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS), scratch(EXPANSION)
    free, count = _free_coordinates(plan), 0
    for i in range(k):
        if free >> i & 1:
            step[count], place = gradient[i], packed_at(count, 0)
            for j in range(i + 1):
                if free >> j & 1:
                    matrix[place] = information[packed_at(i, j)]
                    place += 1
            count += 1
    eliminate(count, step, matrix)

    copy_point(base, k, point)
    is_right, row = everywhere(True), count
    for i in range(k - 1, -1, -1):
        if free >> i & 1:
            row -= 1
            pivot = matrix[packed_at(row, row)]
            is_right &= pivot > _LEAST_PIVOT * information[packed_at(i, i)]
            move = step[row] / pivot
            for later in range(row + 1, count):
                move -= matrix[packed_at(later, row)] * step[later]
            step[row] = move
            point[i] += move

    there = matrix
    call(plan.evaluate, data, point, there)
    for i in range(k):
        if free >> i & 1:
            is_right &= there[1 + i] * there[1 + i] <= _AT_REST * there[1 + k + packed_at(i, i)]
    call(plan.finish, data, point, result)
    result[size + LOGLIK], result[size + STATUS] = there[0], spread(OK)
    return is_right & (there[0] > -math.inf) & (there[0] < math.inf)


@inline
def _free_coordinates(plan: Plan) -> int:
    """A bit for each, counted from the first."""
    free = 0
    for j in range(plan.coordinates):
        free |= (~plan.held >> (plan.coordinates - 1 - j) & 1) << j
    return free
