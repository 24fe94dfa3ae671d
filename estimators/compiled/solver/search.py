"""One fit: the highest of the climbs from a model's starts."""

import math
from typing import NamedTuple

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, NO_MAXIMUM, OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Pointer, absolute, any_lane, everywhere, spread, where
from ..simd.pointers import advanced, call, scratch
from .newton import (
    Maximum,
    Objective,
    Rival,
    copy_point,
    either,
    maximise,
    only_in,
    step_from_guess,
    take_point,
)
from .rescue import rescued
from .slots import LOGLIK, MAX_EXTRA_STARTS, STATUS, Data, Plan
from .step import Limits, clipped

# Distances of the departure, in squared standard errors.
_FAR = 100.0
_PLATEAU = 1e-3

# Differences in the log-likelihood.
_MARGIN = 8.0  # how far below the best a climb may seem to end, and yet go on
_TIE = 1e-9
_TIE_WITH_FAILURE = _TIE_WITH_NARROW = 1e-6

_START_ROWS = 7 * MAX_PARAMETERS + MAX_EXTRA_STARTS


class _Starts(NamedTuple):
    """What the start kernel gives, in its order and in working coordinates."""

    first: Pointer
    limits: Limits
    null: Pointer  # γ₀, for the departures
    narrow: Pointer  # in a wide fit, the narrow estimates
    default: Pointer  # the parameters' declared values
    extra: Pointer  # further values of the last coordinate


@routine
def fit(plan: Plan, data: Data, narrow: Pointer, ceiling: float, size: int, result: Pointer) -> None:
    """Write `size` parameters to `result`, and then the rows EXTREME, LOGLIK and STATUS."""
    k, point = plan.coordinates, scratch(MAX_PARAMETERS)
    starts = _starts(plan, data, narrow, scratch(_START_ROWS))
    objective = Objective(plan.evaluate, plan.evaluate_float32, data, k, starts.limits, ceiling)
    best = _from_first_start(plan, objective, starts, point)
    last_is_free = k > 0 and not plan.held & 1
    if last_is_free:
        best = _from_extra_starts(plan, objective, starts, point, best)
    if k > 0 and plan.nests_narrow:
        best = _from_narrow_fit(objective, starts, advanced(narrow, size), point, best)
    if k > 0 and any_lane(~best.clear):
        if plan.nests_narrow:
            take_point(narrow[size + STATUS] <= EDGE, starts.narrow, k, starts.default)
        best = rescued(objective, starts.default, point, best)
    if last_is_free:
        best = _from_end_of_plateau(objective, point, best)
    call(plan.finish, data, point, result)
    result[size + LOGLIK], result[size + STATUS] = best.loglik, best.status


@inline
def _starts(plan: Plan, data: Data, narrow: Pointer, out: Pointer) -> _Starts:
    k = plan.coordinates
    call(plan.start, data, narrow, out)
    limits = Limits(lower=advanced(out, k), upper=advanced(out, 2 * k), stride=advanced(out, 3 * k))
    starts = _Starts(
        first=out,
        limits=limits,
        null=advanced(out, 4 * k),
        narrow=advanced(out, 5 * k),
        default=advanced(out, 6 * k),
        extra=advanced(out, 7 * k),
    )
    for j in range(k):
        if plan.held >> (k - 1 - j) & 1:
            starts.first[j] = limits.lower[j] = limits.upper[j] = starts.null[j]
        starts.first[j] = clipped(starts.first[j], limits, j)
        starts.narrow[j] = clipped(starts.narrow[j], limits, j)
        starts.default[j] = clipped(starts.default[j], limits, j)
    return starts


@inline
def _from_first_start(plan: Plan, objective: Objective, starts: _Starts, point: Pointer) -> Maximum:
    k, other = objective.k, scratch(MAX_PARAMETERS)
    copy_point(starts.first, k, point)
    if plan.guess:
        step_from_guess(plan.guess, objective, point)
    best = maximise(objective, point, _no_rival())
    # Only an ordinary maximum is sure not to depend on the start.
    again = best.status != OK
    if plan.guess and any_lane(again):
        copy_point(starts.first, k, other)
        best = either(again, maximise(objective, other, only_in(again)), best)
        take_point(again, other, k, point)
    return best


@inline
def _from_extra_starts(
    plan: Plan, objective: Objective, starts: _Starts, point: Pointer, best: Maximum
) -> Maximum:
    k, last, other = objective.k, objective.k - 1, scratch(MAX_PARAMETERS)
    too_far = _FAR if plan.skip_far_starts else math.inf
    for index in range(plan.extra_starts):
        copy_point(starts.first, k, other)
        other[last] = clipped(starts.extra[index], starts.limits, last)
        failed = best.status == FAILED
        wanted = failed | ~(_squared_distance(best, other[last] - point[last]) > too_far)
        if not any_lane(wanted):
            continue
        known = where(failed, -math.inf, best.loglik)
        rival = Rival(loglik=known, departure=point[last], floor=where(wanted, known - _MARGIN, math.inf))
        new = maximise(objective, other, rival)
        to_beat = where(failed, best.loglik - _TIE_WITH_FAILURE, best.loglik + _TIE)
        higher = wanted & (new.status != FAILED) & (new.loglik > to_beat)
        best = either(higher, new, best)
        take_point(higher, other, k, point)
    return best


@inline
def _from_narrow_fit(
    objective: Objective, starts: _Starts, summary: Pointer, point: Pointer, best: Maximum
) -> Maximum:
    """The wide model holds the narrow one, so a maximum below the narrow fit is not the highest."""
    k, other = objective.k, scratch(MAX_PARAMETERS)
    below = (best.loglik < summary[LOGLIK] - _TIE_WITH_NARROW) & (best.loglik < objective.ceiling)
    if any_lane(below):
        copy_point(starts.narrow, k, other)
        new = maximise(objective, other, only_in(below))
        higher = below & (new.loglik > best.loglik)
        best = either(higher, new, best)
        take_point(higher, other, k, point)
        unbounded = (
            below & (summary[STATUS] == NO_MAXIMUM) & (best.loglik < summary[LOGLIK] - _TIE_WITH_NARROW)
        )
        supremum = Maximum(summary[LOGLIK], spread(NO_MAXIMUM), best.curvature, everywhere(False))
        best = either(unbounded, supremum, best)
    return best


@inline
def _from_end_of_plateau(objective: Objective, point: Pointer, best: Maximum) -> Maximum:
    """A climb can stop on a plateau that rises, by less than it can see, to an end of the range.

    This closes the departure's limits, so it must come last.
    """
    k, last, other = objective.k, objective.k - 1, scratch(MAX_PARAMETERS)
    lower, upper = objective.limits.lower, objective.limits.upper
    end = where(point[last] - lower[last] < upper[last] - point[last], lower[last], upper[last])
    level = (best.status == OK) & (_squared_distance(best, end - point[last]) < _PLATEAU)
    if any_lane(level):
        copy_point(point, k, other)
        other[last] = lower[last] = upper[last] = where(level, end, point[last])
        new = maximise(objective, other, _no_rival())
        level &= (new.status <= EDGE) & (new.loglik > best.loglik - _TIE)
        best = either(level, Maximum(new.loglik, spread(EDGE), new.curvature, new.clear), best)
        take_point(level, other, k, point)
    return best


@inline
def _squared_distance(maximum: Maximum, move: Lanes) -> Lanes:
    return absolute(maximum.curvature) * move * move


@inline
def _no_rival() -> Rival:
    return only_in(everywhere(True))
