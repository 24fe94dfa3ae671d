"""The submodels of a wide model that is fitted by least squares, each with no pass over the sample.

The expansion of the mean of squares at the narrow fit is exact, and serves them all. Where rounding
could matter, the caller makes the ordinary fit.
"""

import math

from ...models.model import MAX_PARAMETERS
from ...status import OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Mask, Pointer, spread
from ..simd.pointers import advanced, call, scratch
from .newton import EXPANSION, copy_point
from .slots import LOGLIK, MAX_EXTRA_STARTS, STATUS, Data, Plan
from .step import eliminate, packed_at

_NARROW = 5  # among the points that the start kernel gives
_START_ROWS = 7 * MAX_PARAMETERS + MAX_EXTRA_STARTS
_LEAST_PIVOT = 1e-6  # as a share of its diagonal entry
_LEAST_LEFT = 1e-3  # of the narrow fit's squares
_TIE = 1e-9
BASE_ROWS = MAX_PARAMETERS + 1 + EXPANSION


@routine
def expand_at_narrow(plan: Plan, data: Data, narrow: Pointer, base: Pointer) -> None:
    """Fill `base` with the narrow fit's point, and then the expansion there."""
    k, starts = plan.coordinates, scratch(_START_ROWS)
    call(plan.start, data, narrow, starts)
    copy_point(advanced(starts, _NARROW * k), k, base)
    call(plan.squares, data, base, advanced(base, k))


@routine
def fit_in_one_step(
    plan: Plan, data: Data, narrow: Pointer, base: Pointer, size: int, result: Pointer
) -> Mask:
    """Write `result` as `fit` does. Says where it is right."""
    k = plan.coordinates
    gradient, information = advanced(base, k + 1), advanced(base, 2 * k + 1)
    point, step, matrix = scratch(_START_ROWS), scratch(MAX_PARAMETERS), scratch(EXPANSION)
    count = 0
    for i in range(k):
        if _is_free(plan, i):
            step[count], place = gradient[i], packed_at(count, 0)
            for j in range(i + 1):
                if _is_free(plan, j):
                    matrix[place] = information[packed_at(i, j)]
                    place += 1
            count += 1
    eliminate(count, step, matrix)

    copy_point(base, k, point)
    is_right, height, row = narrow[size + STATUS] == OK, base[k], count
    for i in range(k - 1, -1, -1):
        if _is_free(plan, i):
            row -= 1
            pivot = matrix[packed_at(row, row)]
            is_right &= pivot > _LEAST_PIVOT * information[packed_at(i, i)]
            move = step[row] / pivot
            height += 0.5 * move * step[row]
            for later in range(row + 1, count):
                move -= matrix[packed_at(later, row)] * step[later]
            step[row] = move
            point[i] += move
    point[k] = height
    call(plan.from_squares, data, point, result)
    result[size + STATUS], loglik = spread(OK), result[size + LOGLIK]
    is_right &= height < _LEAST_LEFT * base[k]
    return is_right & (loglik >= narrow[size + LOGLIK] - _TIE) & (loglik < math.inf)


@inline
def _is_free(plan: Plan, coordinate: int) -> bool:
    return not plan.held >> (plan.coordinates - 1 - coordinate) & 1
