"""One fit: the highest of the climbs from a model's starts."""

import math
from typing import Any

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, OK
from ..runtime.jit import routine
from ..simd.lanes import Pointer, absolute, any_lane, at_least, at_most, spread, where
from ..simd.pointers import advanced, call, scratch
from .newton import copy_point, maximise, step_from_guess, take_point

MAX_EXTRA_STARTS = 16
_FAR = 100.0  # squared standard errors
_MARGIN = 8.0  # how far below the best a climb may seem to end, and yet go on
_START = 5 * MAX_PARAMETERS + MAX_EXTRA_STARTS


@routine
def fit(search: Pointer, data: Any, narrow: Pointer, ceiling: float, size: int, result: Pointer) -> None:
    """Write `size` parameters, the extreme of the predictor, the log-likelihood and the status.

    `search` holds five kernels (0 for none), the numbers of coordinates and extra starts, a bit for
    each coordinate that is held at γ₀, counted from the last, and whether to pass over a start
    that is far from the best maximum so far.
    """
    start, evaluate, finish, guess = search[0], (search[1], search[2]), search[3], search[4]
    k, extra, held, skips_far_starts = search[5], search[6], search[7], search[8]
    first, point, other = scratch(_START), scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS)
    call(start, data, narrow, first)
    limits, last, no_rival = advanced(first, k), k - 1, (spread(math.nan), spread(math.nan), spread(math.nan))
    lower, upper = limits, advanced(limits, k)
    for j in range(k):
        if held >> (last - j) & 1:
            first[j] = lower[j] = upper[j] = first[4 * k + j]
        point[j] = first[j] = at_most(at_least(first[j], lower[j]), upper[j])
    if guess:
        step_from_guess(guess, data, k, point, limits)
    best, status, bend = maximise(evaluate, data, k, point, limits, ceiling, no_rival)
    if guess and any_lane(status != OK):
        # Only an ordinary maximum is sure not to depend on the start.
        again = status != OK
        copy_point(first, k, other)
        height, outcome, _ = maximise(evaluate, data, k, other, limits, ceiling, no_rival)
        best, status = where(again, height, best), where(again, outcome, status)
        take_point(again, other, k, point)

    for attempt in range(0 if held & 1 else extra):
        copy_point(first, k, other)
        other[last] = at_most(at_least(first[5 * k + attempt], lower[last]), upper[last])
        distance = absolute(bend) * (other[last] - point[last]) * (other[last] - point[last])
        wanted = (status == FAILED) | ~(distance > (_FAR if skips_far_starts else math.inf))
        if not any_lane(wanted):
            continue
        known = where(status == FAILED, -math.inf, best)
        rival = known, point[last], where(wanted, known - _MARGIN, math.inf)
        height, outcome, curvature = maximise(evaluate, data, k, other, limits, ceiling, rival)
        higher = wanted & (outcome != FAILED) & (height > where(status == FAILED, best - 1e-6, best + 1e-9))
        best, status = where(higher, height, best), where(higher, outcome, status)
        bend = where(higher, curvature, bend)
        take_point(higher, other, k, point)

    # A climb can stop on a plateau that rises, by less than it can see, to an end of the range.
    if k > 0 and not held & 1:
        end = where(point[last] - lower[last] < upper[last] - point[last], lower[last], upper[last])
        level = (status == OK) & (absolute(bend) * (end - point[last]) * (end - point[last]) < 1e-3)
        if any_lane(level):
            copy_point(point, k, other)
            other[last] = lower[last] = upper[last] = where(level, end, point[last])
            height, outcome, _ = maximise(evaluate, data, k, other, limits, ceiling, no_rival)
            level &= (outcome <= EDGE) & (height > best - 1e-9)
            best, status = where(level, height, best), where(level, EDGE, status)
            take_point(level, other, k, point)
    call(finish, data, point, result)
    result[size + 1], result[size + 2] = best, status
