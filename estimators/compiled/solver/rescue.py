"""New starts for the lanes in which a climb found no clear maximum.

Far from a maximum, derivatives say little. A sweep uses none, and tries each coordinate at every
order of magnitude, so it needs no knowledge of the data's units.
"""

import math

from ...models.model import MAX_PARAMETERS
from ...status import FAILED, NO_MAXIMUM, OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, absolute, any_lane, everywhere, spread, where
from ..simd.pointers import call, scratch
from .ascent import maximise
from .climb import only_in
from .newton import EXPANSION, Maximum, Objective, copy_point, either, take_point
from .step import clipped

_RUNGS = 26
_FIRST_RUNG, _RUNG_RATIO = 1e-12, 10.0  # for a coordinate that has units
_FIRST_SHARE, _SHARE_RATIO = 0.02, 1.35  # of the stride, for one that has none
_FRESH_ROUNDS, _ROUNDS = 3, 6
_WALK_STEPS, _FIRST_WALK = 40, 0.1  # the second is a share of the coordinate's stride or size
_DOUBLINGS = 6  # of the distance at which a profile's peak is looked for
_PARABOLIC = 0.1  # how far two estimates of a profile's curvature may differ

# Differences in the log-likelihood.
_RISE = 1e-6
_PROFILE_FALL = 1e-4  # on both sides of a profile's maximum
_RIDGE_ROUNDING = 1e-3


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
            new = _along_profile(objective, other, wanted)
        else:
            new = maximise(objective, other, only_in(wanted))
        higher = new.loglik > best.loglik + _RISE
        settles = (best.status == FAILED) & (new.loglik > best.loglik - _RISE)
        settles |= new.clear & ~best.clear & (new.loglik > best.loglik - _RIDGE_ROUNDING)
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
def _along_profile(objective: Objective, point: Pointer, wanted: Mask) -> Maximum:
    """Climb the last coordinate's profile, along a ridge too bent or too narrow for Newton's steps."""
    k, last, other = objective.k, objective.k - 1, scratch(MAX_PARAMETERS)
    stride = objective.limits.stride[last]
    first = _FIRST_WALK * where(stride < math.inf, stride, absolute(point[last]))
    move, best = first, _profile(objective, point, spread(0.0), wanted, other)
    copy_point(other, k, point)
    for _ in range(_WALK_STEPS):
        new = _profile(objective, point, move, wanted, other)
        higher = new.loglik > best.loglik
        take_point(higher, other, k, point)
        best, move = either(higher, new, best), where(higher, 1.5, -0.4) * move

    # Rounding has peaks too, but only a true one falls as a parabola.
    peaked, curvature = everywhere(False), spread(0.0)
    falls, inner = _peak(objective, point, best, 0.5 * first, wanted)
    for doubling in range(_DOUBLINGS):
        still_falls, outer = _peak(objective, point, best, first * 2.0**doubling, wanted)
        curvature = where(peaked, curvature, outer)
        peaked |= (best.status == OK) & falls & still_falls & (absolute(inner - outer) < _PARABOLIC * outer)
        falls, inner = still_falls, outer
    copy_point(point, k, other)
    climbed = maximise(objective, other, only_in(wanted))
    peaked &= ~climbed.clear
    take_point(~peaked, other, k, point)
    return either(peaked, Maximum(best.loglik, spread(OK), curvature, everywhere(True)), climbed)


@routine
def _peak(
    objective: Objective, point: Pointer, top: Maximum, move: Lanes, wanted: Mask
) -> tuple[Mask, Lanes]:
    """Where the profile is below `top` at `move` to each side of `point`, and the curvature so shown."""
    falls, curvature, other = everywhere(True), spread(0.0), scratch(MAX_PARAMETERS)
    for side in (-1.0, 1.0):
        beside = _profile(objective, point, side * move, wanted, other)
        falls &= (beside.status == OK) & (beside.loglik < top.loglik - _PROFILE_FALL)
        curvature += (top.loglik - beside.loglik) / (move * move)
    return falls, curvature


@routine
def _profile(objective: Objective, point: Pointer, move: Lanes, wanted: Mask, out: Pointer) -> Maximum:
    """The maximum, whose place goes to `out`, with the last coordinate held at `move` from `point`."""
    last, limits = objective.k - 1, objective.limits
    lower, upper = limits.lower[last], limits.upper[last]
    copy_point(point, objective.k, out)
    out[last] = clipped(point[last] + move, limits, last)
    limits.lower[last] = limits.upper[last] = out[last]
    found = maximise(objective, out, only_in(wanted))
    limits.lower[last], limits.upper[last] = lower, upper
    return found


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
