"""One fit: the highest of the climbs from a model's starts."""

import math
from typing import NamedTuple

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, NO_MAXIMUM, OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Pointer, absolute, any_lane, everywhere, spread, where
from ..simd.pointers import advanced, call, scratch
from .ascent import CLIMB_ROWS, ascend, block_of, maximise, outcome
from .climb import Climb, Rival, begin, climb_at, flag, only_in
from .newton import Maximum, Objective, copy_point, either, step_from_guess, take_point
from .rescue import rescued
from .slots import LOGLIK, MAX_EXTRA_STARTS, STATUS, SUMMARY_ROWS, Data, Group, Plan
from .step import Limits, clipped

# Distances of the departure, in squared standard errors.
_FAR = 100.0
_PLATEAU = 1e-3

# Differences in the log-likelihood.
_MARGIN = 8.0  # how far below the best a climb may seem to end, and yet go on
_TIE = 1e-9
_TIE_WITH_FAILURE = _TIE_WITH_NARROW = 1e-6

_MAXIMUM_ROWS = len(Maximum._fields)

# The most rows that a block needs, for a fit's result and for the work on it.
RESULT_ROWS = MAX_PARAMETERS + SUMMARY_ROWS
WORK_ROWS = _MAXIMUM_ROWS + 8 * MAX_PARAMETERS + MAX_EXTRA_STARTS + CLIMB_ROWS


class _Starts(NamedTuple):
    """What the start kernel gives, in its order and in working coordinates."""

    first: Pointer
    limits: Limits
    null: Pointer  # γ₀, for the departures
    narrow: Pointer  # in a wide fit, the narrow estimates
    default: Pointer  # the parameters' declared values
    extra: Pointer  # further values of the last coordinate


class _Search(NamedTuple):
    """One block's part in a fit."""

    objective: Objective
    best: Pointer  # the rows of the highest `Maximum` so far
    point: Pointer  # its place
    starts: _Starts


@routine
def fit(
    plan: Plan,
    data: Data,
    group: Group,
    narrow: Pointer,
    ceiling: float,
    size: int,
    work: Pointer,
    results: Pointer,
) -> None:
    """Write `size` parameters to each block's `results`, and then the rows EXTREME, LOGLIK and STATUS.

    The climbs that most samples need are made by the whole group at once, and the rest by each block.
    """
    k, climbs = plan.coordinates, advanced(work, group.blocks * _search_rows(plan))
    last_is_free = not plan.held & 1
    for start in range(-1, plan.extra_starts if last_is_free else 0):
        for block in range(group.blocks):
            search, climb = _search(plan, data, group, ceiling, work, block), climb_at(climbs, block, k)
            if start < 0:
                _begin_first(plan, search, advanced(narrow, block * RESULT_ROWS), climb)
            else:
                _begin_extra(plan, search, start, climb)
        ascend(_search(plan, data, group, ceiling, work, 0).objective, group, climbs)
        for block in range(group.blocks):
            search, climb = _search(plan, data, group, ceiling, work, block), climb_at(climbs, block, k)
            if start < 0:
                _take_first(plan, search, climb)
            else:
                _take_extra(search, climb)
    for block in range(group.blocks):
        summary, result = advanced(narrow, block * RESULT_ROWS + size), advanced(results, block * RESULT_ROWS)
        search = _search(plan, data, group, ceiling, work, block)
        objective, starts, point, best = search.objective, search.starts, search.point, _best(search)
        if plan.nests_narrow:
            best = _from_narrow_fit(objective, starts, summary, point, best)
        if any_lane(~best.clear):
            if plan.nests_narrow:
                take_point(summary[STATUS] <= EDGE, starts.narrow, k, starts.default)
            best = rescued(objective, starts.default, point, best)
        if last_is_free:
            best = _from_end_of_plateau(objective, point, best)
        call(plan.finish, objective.data, point, result)
        result[size + LOGLIK], result[size + STATUS] = best.loglik, best.status


@routine
def fit_in_closed_form(plan: Plan, data: Data, ceiling: float, size: int, result: Pointer) -> None:
    """`fit`, for one block, where there is no coordinate to climb in."""
    call(plan.evaluate, data, result, result)
    loglik = result[0]
    call(plan.finish, data, result, result)
    result[size + LOGLIK] = loglik
    result[size + STATUS] = where(loglik >= ceiling, NO_MAXIMUM, where(loglik > -math.inf, OK, FAILED))


@inline
def _search_rows(plan: Plan) -> int:
    return _MAXIMUM_ROWS + 8 * plan.coordinates + plan.extra_starts


@inline
def _search(plan: Plan, data: Data, group: Group, ceiling: float, work: Pointer, block: int) -> _Search:
    k, best = plan.coordinates, advanced(work, block * _search_rows(plan))
    point, out = advanced(best, _MAXIMUM_ROWS), advanced(best, _MAXIMUM_ROWS + k)
    limits = Limits(lower=advanced(out, k), upper=advanced(out, 2 * k), stride=advanced(out, 3 * k))
    starts = _Starts(
        first=out,
        limits=limits,
        null=advanced(out, 4 * k),
        narrow=advanced(out, 5 * k),
        default=advanced(out, 6 * k),
        extra=advanced(out, 7 * k),
    )
    objective = Objective(
        plan.evaluate, plan.evaluate_float32, plan.stepper, block_of(data, group, block), k, limits, ceiling
    )
    return _Search(objective, best, point, starts)


@inline
def _best(search: _Search) -> Maximum:
    return Maximum(search.best[0], search.best[1], search.best[2], search.best[3] > 0.0)


@inline
def _keep(search: _Search, best: Maximum) -> None:
    search.best[0], search.best[1] = best.loglik, best.status
    search.best[2], search.best[3] = best.curvature, flag(best.clear)


@inline
def _begin_first(plan: Plan, search: _Search, narrow: Pointer, climb: Climb) -> None:
    k, starts, limits = plan.coordinates, search.starts, search.starts.limits
    call(plan.start, search.objective.data, narrow, starts.first)
    for j in range(k):
        if plan.held >> (k - 1 - j) & 1:
            starts.first[j] = limits.lower[j] = limits.upper[j] = starts.null[j]
        starts.first[j] = search.point[j] = clipped(starts.first[j], limits, j)
        starts.narrow[j] = clipped(starts.narrow[j], limits, j)
        starts.default[j] = clipped(starts.default[j], limits, j)
    if plan.guess:
        step_from_guess(plan.guess, search.objective, search.point)
    begin(climb, k, search.point, limits, _no_rival())


@inline
def _take_first(plan: Plan, search: _Search, climb: Climb) -> None:
    objective, other = search.objective, scratch(MAX_PARAMETERS)
    best = outcome(objective, climb, search.point)
    # Only an ordinary maximum is sure not to depend on the start.
    again = best.status != OK
    if plan.guess and any_lane(again):
        copy_point(search.starts.first, objective.k, other)
        best = either(again, maximise(objective, other, only_in(again)), best)
        take_point(again, other, objective.k, search.point)
    _keep(search, best)


@inline
def _begin_extra(plan: Plan, search: _Search, index: int, climb: Climb) -> None:
    k, last, other = plan.coordinates, plan.coordinates - 1, scratch(MAX_PARAMETERS)
    best, point, starts = _best(search), search.point, search.starts
    copy_point(starts.first, k, other)
    other[last] = clipped(starts.extra[index], starts.limits, last)
    failed, too_far = best.status == FAILED, _FAR if plan.skip_far_starts else math.inf
    wanted = failed | ~(_squared_distance(best, other[last] - point[last]) > too_far)
    known = where(failed, -math.inf, best.loglik)
    rival = Rival(loglik=known, departure=point[last], floor=where(wanted, known - _MARGIN, math.inf))
    begin(climb, k, other, starts.limits, rival)


@inline
def _take_extra(search: _Search, climb: Climb) -> None:
    """A lane that did not set out has failed."""
    best, other = _best(search), scratch(MAX_PARAMETERS)
    new = outcome(search.objective, climb, other)
    to_beat = where(best.status == FAILED, best.loglik - _TIE_WITH_FAILURE, best.loglik + _TIE)
    higher = (new.status != FAILED) & (new.loglik > to_beat)
    _keep(search, either(higher, new, best))
    take_point(higher, other, search.objective.k, search.point)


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
