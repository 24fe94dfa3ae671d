"""New starts for the lanes in which a climb found no clear maximum.

Far from a maximum, derivatives say little. A sweep uses none, and tries each coordinate at every
order of magnitude, so it needs no knowledge of the data's units.
"""

import math

from ...models.model import MAX_PARAMETERS
from ...status import FAILED, NO_MAXIMUM
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, absolute, any_lane, spread, where
from ..simd.pointers import call, scratch
from .newton import EXPANSION, Maximum, Objective, copy_point, either, maximise, only_in, take_point
from .step import clipped

_RUNGS = 26
_FIRST_RUNG, _RUNG_RATIO = 1e-12, 10.0  # for a coordinate that has units
_FIRST_SHARE, _SHARE_RATIO = 0.02, 1.35  # of the stride, for one that has none
_FRESH_ROUNDS, _ROUNDS = 3, 6
_WALK_STEPS, _FIRST_WALK = 20, 0.1  # the second is a share of the coordinate's stride or size
_RISE = 1e-6  # in log-likelihood


@routine
def rescued(objective: Objective, origin: Pointer, point: Pointer, best: Maximum) -> Maximum:
    """Sweep and climb, from `origin` and then from the best point, until each lane's maximum is clear."""
    k, other = objective.k, scratch(MAX_PARAMETERS)
    # With a ceiling, the test for separation decides whether there is a maximum.
    wanted = ~best.clear & (best.loglik < objective.ceiling)
    if objective.ceiling < math.inf:
        wanted &= best.status == FAILED
    for attempt in range(_ROUNDS):
        if not any_lane(wanted):
            break
        copy_point(origin if attempt < _FRESH_ROUNDS else point, k, other)
        if attempt == 1:
            # Coefficients of 0 are right in any units, and cause no overflow.
            for j in range(k):
                has_units = objective.limits.stride[j] == math.inf
                other[j] = where(has_units, clipped(spread(0.0), objective.limits, j), other[j])
        # Scales come first: a location means nothing until its scale is about right.
        _sweep(objective, other, attempt == 0)
        if attempt >= _FRESH_ROUNDS and k > 1:
            _walk_profile(objective, other, wanted)
        new = maximise(objective, other, only_in(wanted))
        higher = new.loglik > best.loglik + _RISE
        settles = ((best.status == FAILED) | (new.clear & ~best.clear)) & (new.loglik > best.loglik - _RISE)
        # Where no maximum was in sight, a further rise that ends nowhere confirms it.
        status = where((best.status == NO_MAXIMUM) & (new.status == FAILED), NO_MAXIMUM, new.status)
        taken = wanted & (higher | settles)
        best = either(taken, Maximum(new.loglik, status, new.curvature, new.clear), best)
        take_point(taken, other, k, point)
        if attempt >= _FRESH_ROUNDS - 1:
            wanted &= ~best.clear
        if attempt >= _FRESH_ROUNDS:
            wanted &= higher
    return best


@routine
def _walk_profile(objective: Objective, point: Pointer, wanted: Mask) -> None:
    """Climb the last coordinate's profile. That follows a ridge which bends too fast for Newton's steps."""
    k, last, limits, other = objective.k, objective.k - 1, objective.limits, scratch(MAX_PARAMETERS)
    lower, upper, stride = limits.lower[last], limits.upper[last], limits.stride[last]
    move, best = _FIRST_WALK * where(stride < math.inf, stride, absolute(point[last])), spread(-math.inf)
    for step in range(_WALK_STEPS):
        copy_point(point, k, other)
        if step > 0:
            other[last] = clipped(point[last] + move, limits, last)
        limits.lower[last] = limits.upper[last] = other[last]
        loglik = maximise(objective, other, only_in(wanted)).loglik
        limits.lower[last], limits.upper[last] = lower, upper
        higher = wanted & (loglik > best)
        take_point(higher, other, k, point)
        best, move = where(higher, loglik, best), where(higher, 1.5, -0.4) * move


@routine
def _sweep(objective: Objective, point: Pointer, only_scales: bool) -> None:
    """Move each coordinate in turn to the best rung of a ladder around its value, or around 0."""
    k, limits, out = objective.k, objective.limits, scratch(EXPANSION)
    best = _usable_loglik(objective, point, out)
    for turn in range(k if only_scales else 3 * k):
        j, scales_turn = turn % k, turn // k != 1
        unitless = limits.stride[j] < math.inf
        movable = (unitless if scales_turn else ~unitless) & (limits.lower[j] < limits.upper[j])
        if not any_lane(movable):
            continue
        centre, chosen = point[j], point[j]
        rung = where(unitless, _FIRST_SHARE * limits.stride[j], _FIRST_RUNG)
        for _ in range(_RUNGS):
            for side in range(4):
                move = rung if side % 2 else -rung
                point[j] = clipped(centre + move if side < 2 else move, limits, j)
                loglik = _usable_loglik(objective, point, out)
                higher: Mask = movable & (loglik > best + _RISE)
                best, chosen = where(higher, loglik, best), where(higher, point[j], chosen)
            rung = rung * where(unitless, _SHARE_RATIO, _RUNG_RATIO)
        point[j] = chosen


@inline
def _usable_loglik(objective: Objective, point: Pointer, out: Pointer) -> Lanes:
    """The log-likelihood, or −∞ where it or a derivative is not finite."""
    call(objective.evaluate, objective.data, point, out)
    zero = spread(0.0)
    for row in range(1 + objective.k * (objective.k + 3) // 2):
        zero += 0.0 * out[row]
    return where(zero == 0.0, out[0], -math.inf)
