"""One safeguarded Newton solver for every model, climbing WIDTH likelihoods at once.

Each lane keeps its own best point, so it takes the steps that it would take alone.
"""

import math
from typing import NamedTuple

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, NO_MAXIMUM, OK
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, absolute, any_lane, everywhere, spread, where
from ..simd.pointers import advanced, call, scratch
from .divergence import NEARLY_UNRESOLVED, UNRESOLVED, is_drifting, is_lost, is_on_ridge
from .slots import Data
from .step import Limits, Step, packed_at, propose

_MAX_ITERATIONS, _MAX_FLOAT32_ITERATIONS = 300, 16
EXPANSION = MAX_PARAMETERS * (MAX_PARAMETERS + 5) // 2

# Thresholds for a step's decrement.
_TRUSTED = 100.0  # the longest step that is taken from a guess
_SHORT, _VERY_SHORT = 1e-2, 1e-4  # rounding may hide the rise of such steps
_CONVERGED = 1e-6  # after such a step, the error is of the order of 1e-6 standard errors
_FLAT = 1e-11
_STUCK = 1e-14
_FAST_FALL = 0.1  # of the previous decrement
# Float32 hands over where the next decrement, about the square of this one over n, is below _CONVERGED.
_HANDOVER_PER_ROOT_N, _LARGEST_HANDOVER = 2e-4, 0.01

# Differences in the log-likelihood.
_ROUNDING, _RELATIVE_ROUNDING, _FLOAT32_ROUNDING = 1e-9, 1e-13, 1e-5
_SHORT_FALL, _VERY_SHORT_FALL = 1e-3, 1e-7  # what is forgiven after such steps
_SAME_MAXIMUM, _ABOVE_RIVAL = 0.01, 0.5
_FLOAT32_DISAGREES = 0.5

# Shares of the departure's stride.
_SAME_PLACE, _TRAVELLING = 0.03, 0.003

# What is kept of a step that fell, and of one that left the likelihood's domain.
_BACKTRACK, _BACKTRACK_UNDEFINED = 0.35, 0.1


class Objective(NamedTuple):
    """The log-likelihoods of one block of samples."""

    evaluate: int  # a kernel's address
    evaluate_float32: int  # or 0
    data: Data
    k: int  # the number of coordinates
    limits: Limits
    ceiling: float  # a log-likelihood that shows that there is no maximum


class Maximum(NamedTuple):
    loglik: Lanes
    status: Lanes
    curvature: Lanes  # of the last coordinate's profile
    clear: Mask  # where Newton's steps converged to it


class Rival(NamedTuple):
    """A maximum that is already known, or NaN. A climb is given up if it joins it or cannot beat it."""

    loglik: Lanes
    departure: Lanes  # its last coordinate
    floor: Lanes  # the log-likelihood that a climb must have in reach


@inline
def copy_point(source: Pointer, k: int, point: Pointer) -> None:
    for j in range(k):
        point[j] = source[j]


@inline
def take_point(chosen: Mask, source: Pointer, k: int, point: Pointer) -> None:
    for j in range(k):
        point[j] = where(chosen, source[j], point[j])


@inline
def either(chosen: Mask, new: Maximum, old: Maximum) -> Maximum:
    loglik, status = where(chosen, new.loglik, old.loglik), where(chosen, new.status, old.status)
    clear = (chosen & new.clear) | (~chosen & old.clear)
    return Maximum(loglik, status, where(chosen, new.curvature, old.curvature), clear)


@inline
def only_in(wanted: Mask) -> Rival:
    """No rival for the `wanted` lanes. The others give up at once."""
    return Rival(spread(math.nan), spread(math.nan), where(wanted, math.nan, math.inf))


@routine
def step_from_guess(guess: int, objective: Objective, point: Pointer) -> None:
    """Move `point` to one step from the point that `guess` gives, with its gradient and information."""
    k, target, out = objective.k, scratch(MAX_PARAMETERS), scratch(EXPANSION)
    call(guess, objective.data, point, out)
    step = propose(k, out, advanced(out, k), objective.limits, everywhere(False), target)
    take_point(step.regular & (step.decrement < _TRUSTED), target, k, point)


@routine
def maximise(objective: Objective, point: Pointer, rival: Rival) -> Maximum:
    """Move `point` to a maximum.

    A climb in float32 only brings the start nearer, and is ignored where float64 disagrees with it.
    """
    start, expected = scratch(MAX_PARAMETERS), spread(-math.inf)
    if objective.evaluate_float32:
        copy_point(point, objective.k, start)
        handover = min(_HANDOVER_PER_ROOT_N * math.sqrt(objective.data.n), _LARGEST_HANDOVER)
        expected = _climb(objective, handover, point, rival)[0].loglik
    best, at_start = _climb(objective, 0.0, point, rival)
    misled = (expected > -math.inf) & ~(absolute(at_start - expected) < _FLOAT32_DISAGREES)
    if any_lane(misled):
        best = either(misled, _climb(objective, 0.0, start, rival)[0], best)
        take_point(misled, start, objective.k, point)
    return best


@routine
def _climb(objective: Objective, handover: float, point: Pointer, rival: Rival) -> tuple[Maximum, Lanes]:
    """One climb, and the log-likelihood at its start. With a `handover` above 0, in float32 down to that."""
    k, last, limits, in_float32 = objective.k, objective.k - 1, objective.limits, handover > 0
    evaluate = objective.evaluate_float32 if in_float32 else objective.evaluate
    trial, target, out = scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS), scratch(EXPANSION)
    best, at_start, status = spread(-math.inf), spread(-math.inf), spread(FAILED)
    decrement, curvature = spread(math.inf), spread(math.inf)  # of the step that led to `trial`
    active, waiting = everywhere(True), rival.loglik == rival.loglik
    clear, nearly_there, blocked = everywhere(False), everywhere(False), everywhere(False)
    # With a ceiling, the test for separation decides whether there is a maximum.
    watchful = not in_float32 and objective.ceiling == math.inf
    # The information's diagonal at `trial`; its diagonal and pivots at the best point.
    entries, diagonal, pivots = scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS)
    for j in range(k):
        trial[j], diagonal[j], pivots[j] = point[j], spread(math.nan), spread(math.nan)

    for iteration in range(_MAX_FLOAT32_ITERATIONS if in_float32 else _MAX_ITERATIONS):
        call(evaluate, objective.data, trial, out)
        loglik, gradient, information = out[0], advanced(out, 1), advanced(out, 1 + k)
        if iteration == 0:
            at_start = loglik
        unbounded = active & (loglik >= objective.ceiling)
        if k == 0:
            status = where(unbounded, NO_MAXIMUM, where(loglik > -math.inf, OK, FAILED))
            return Maximum(loglik, status, curvature, status == OK), at_start
        for j in range(k):
            entries[j] = information[packed_at(j, j)]
        step = propose(k, trial, gradient, limits, waiting, target)

        rounding = _rounding(loglik, decrement, objective.data.n, in_float32)
        accepted = active & ~unbounded & _is_acceptable(loglik, best, rounding, step, decrement)
        waiting = (accepted & step.waiting) | (~accepted & waiting)
        drifting = everywhere(False)
        if watchful and any_lane(accepted & (step.decrement < _VERY_SHORT)):
            drifting = is_drifting(k, trial, target, entries, information, pivots, limits)
        arrived = _has_converged(step, decrement) & ~drifting
        converged = accepted & (arrived | (~waiting & (step.decrement < handover)))
        climbing = accepted & ~converged
        bounded = (limits.lower[last] > -math.inf) | (limits.upper[last] < math.inf)
        travelling = bounded & _is_travelling(target[last] - trial[last], limits.stride[last])
        flat = climbing & ~waiting & (step.decrement < _FLAT) & ~travelling
        flat &= (decrement < math.inf) | ~drifting  # it takes two points to be sure of a drift
        given_up = climbing & _loses_to(rival, loglik, step, target[last], limits.stride[last])

        # An accepted trial becomes the best point. From any other, the lane backtracks.
        shrink = where(loglik > -math.inf, _BACKTRACK, _BACKTRACK_UNDEFINED)
        for j in range(k):
            point[j] = where(converged, target[j], where(accepted | unbounded, trial[j], point[j]))
            trial[j] = where(accepted, target[j], point[j] + shrink * (trial[j] - point[j]))
            diagonal[j] = where(accepted, entries[j], diagonal[j])
            pivots[j] = where(accepted, information[packed_at(j, j)], pivots[j])
        best = where(converged, loglik + 0.5 * step.decrement, where(accepted | unbounded, loglik, best))
        curvature = where(accepted, information[packed_at(last, last)], curvature)
        decrement = where(accepted, step.decrement, decrement * shrink)
        stuck = ~accepted & ((best == -math.inf) | (decrement < _STUCK))

        at_rest = step.regular & ~drifting & (step.decrement < _VERY_SHORT)
        nearly_there = (accepted & at_rest) | (~accepted & nearly_there)
        undefined = active & ~((loglik > -math.inf) & (step.decrement < math.inf))
        blocked = (blocked | undefined) & ~(accepted & step.regular & (step.decrement < _SHORT))
        clear |= converged | (flat & at_rest)
        level = flat & bounded & ~drifting
        status = where(clear | level, OK, where(unbounded | flat, NO_MAXIMUM, status))
        nearly_there &= ~given_up
        active &= ~(converged | flat | unbounded | given_up | stuck)
        if not any_lane(active):
            break

    if watchful:
        n, unfinished = objective.data.n, (status == FAILED) & (best > -math.inf)
        # Rounding in the data can keep the last steps from shrinking.
        status = where(unfinished & nearly_there, OK, status)
        diverged = (status == OK) & is_lost(k, point, pivots, diagonal, limits, n * UNRESOLVED)
        unfinished &= ~nearly_there & ~(rival.floor == rival.floor)
        if any_lane(unfinished):
            lost = is_lost(k, point, pivots, diagonal, limits, n * NEARLY_UNRESOLVED)
            # One that is still rising, or is stopped by overflow or the domain's end, has no maximum either.
            diverged |= unfinished & (lost | active | blocked | is_on_ridge(k, pivots, diagonal))
        status, clear = where(diverged, NO_MAXIMUM, status), clear & ~diverged
    status = where((status == OK) & _is_at_an_end(point, k, limits), EDGE, status)
    return Maximum(best, status, curvature, clear), at_start


@inline
def _rounding(loglik: Lanes, previous: Lanes, n: int, in_float32: bool) -> Lanes:
    """How far the log-likelihood may seem to fall in a step whose decrement was `previous`."""
    if in_float32:
        return _FLOAT32_ROUNDING * (n + absolute(loglik))
    return where(previous < _VERY_SHORT, _VERY_SHORT_FALL, _ROUNDING + _RELATIVE_ROUNDING * absolute(loglik))


@inline
def _is_acceptable(loglik: Lanes, best: Lanes, rounding: Lanes, step: Step, previous: Lanes) -> Mask:
    risen = (loglik > -math.inf) & (loglik >= best - rounding)
    # Where rounding in the data hides a small rise, a falling decrement still shows that the step was good.
    nearer = step.regular & (step.decrement < _FAST_FALL * previous) & (previous < _SHORT)
    return (risen | (nearer & (loglik >= best - _SHORT_FALL))) & (step.decrement < math.inf)


@inline
def _has_converged(step: Step, previous: Lanes) -> Mask:
    """Near a maximum the decrements fall ever faster. On the way to one at infinity they fall steadily."""
    return step.regular & (step.decrement < _CONVERGED) & (step.decrement <= _FAST_FALL * previous)


@inline
def _is_travelling(move: Lanes, stride: Lanes) -> Mask:
    return (stride < math.inf) & (absolute(move) > _TRAVELLING * stride)


@inline
def _loses_to(rival: Rival, loglik: Lanes, step: Step, departure: Lanes, stride: Lanes) -> Mask:
    """Whether the climb heads for the rival's own maximum, or four times its predicted rise falls short."""
    joins = step.regular & (absolute(departure - rival.departure) < _SAME_PLACE * stride)
    joins &= loglik + step.decrement < rival.loglik + _ABOVE_RIVAL
    joins &= absolute(loglik + 0.5 * step.decrement - rival.loglik) < _SAME_MAXIMUM
    return joins | (loglik + 2.0 * step.decrement < rival.floor)


@inline
def _is_at_an_end(point: Pointer, k: int, limits: Limits) -> Mask:
    at_end = everywhere(False)
    for j in range(k):
        lower, upper = limits.lower[j], limits.upper[j]
        at_end |= ((point[j] == lower) | (point[j] == upper)) & (lower < upper)
    return at_end
