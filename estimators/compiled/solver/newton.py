"""One safeguarded Newton solver for every model, climbing WIDTH likelihoods at once.

Each lane keeps its own best point, so it takes the steps that it would take alone.
"""

import math
import threading
from typing import Any, NamedTuple

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, NO_MAXIMUM, OK
from ..runtime.jit import callback, inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, absolute, any_lane, everywhere, types, where
from ..simd.pointers import KERNEL, advanced, call, scratch
from .climb import (
    ACTIVE,
    AT_START,
    BEST,
    BLOCKED,
    CLEAR,
    CURVATURE,
    DECREMENT,
    NEARLY_THERE,
    OUT_OF_PASSES,
    PASSES,
    STATUS,
    WAITING,
    Climb,
    Rival,
    climb_at,
    flag,
    holds,
    rival_of,
)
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

# Differences in the log-likelihood.
_ROUNDING, _RELATIVE_ROUNDING, _FLOAT32_ROUNDING = 1e-9, 1e-13, 1e-5
_SHORT_FALL, _VERY_SHORT_FALL = 1e-3, 1e-7  # what is forgiven after such steps
_SAME_MAXIMUM, _ABOVE_RIVAL = 0.01, 0.5

# Shares of the departure's stride.
_SAME_PLACE, _TRAVELLING = 0.03, 0.003

# What is kept of a step that fell, and of one that left the likelihood's domain.
_BACKTRACK, _BACKTRACK_UNDEFINED = 0.35, 0.1

_MOST_UNROLLED, _ANY = 5, -1
_STEPPER = types.void(*KERNEL.args[:5], types.intp, types.intp, types.float64, types.float64, KERNEL.args[-1])
_steppers: dict[int, Any] = {}
_lock = threading.Lock()


class Objective(NamedTuple):
    """The log-likelihoods of one block of samples."""

    evaluate: int  # a kernel's address
    evaluate_float32: int  # or 0
    stepper: int  # from `stepper_address`
    data: Data
    k: int  # the number of coordinates
    limits: Limits
    ceiling: float  # a log-likelihood that shows that there is no maximum


class Maximum(NamedTuple):
    loglik: Lanes
    status: Lanes
    curvature: Lanes  # of the last coordinate's profile
    clear: Mask  # where Newton's steps converged to it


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


@routine
def step_from_guess(guess: int, objective: Objective, point: Pointer) -> None:
    """Move `point` to one step from the point that `guess` gives, with its gradient and information."""
    k, target, out = objective.k, scratch(MAX_PARAMETERS), scratch(EXPANSION)
    call(guess, objective.data, point, out)
    step = propose(k, out, advanced(out, k), objective.limits, everywhere(False), target)
    take_point(step.regular & (step.decrement < _TRUSTED), target, k, point)


@inline
def advance(objective: Objective, data: Data, climb: Climb, handover: float) -> None:
    """One pass over `data`, and a step in each active lane. With a `handover` above 0, it is in float32."""
    evaluate = objective.evaluate_float32 if handover > 0 else objective.evaluate
    call(objective.stepper, data, (evaluate, objective.k, objective.ceiling, handover), climb.state)


def stepper_address(k: int) -> int:
    """The machine code behind `advance`, for k coordinates. With few, its loops are unrolled.

    Called by address, it is compiled once, and not again with each routine that leads to it.
    """
    unrolled = k if k <= _MOST_UNROLLED else _ANY

    def stepper(
        n: int, cell: Pointer, design: Pointer, sample: Pointer, columns: Pointer,
        evaluate: int, k: int, ceiling: float, handover: float, state: Pointer,
    ) -> None:  # fmt: skip
        count = k if unrolled == _ANY else unrolled
        data = Data(n, cell, design, sample, columns)
        _advance(evaluate, count, ceiling, handover, data, climb_at(state, 0, count))

    with _lock:
        if unrolled not in _steppers:
            stepper.__qualname__ = "stepper" if unrolled == _ANY else f"stepper_{unrolled}"
            _steppers[unrolled] = callback(stepper, _STEPPER)
        return _steppers[unrolled].address


@inline
def _advance(evaluate: int, k: int, ceiling: float, handover: float, data: Data, climb: Climb) -> None:
    last, in_float32 = k - 1, handover > 0
    state, _, point, trial, diagonal, pivots, limits = climb
    target, entries, out = scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS), scratch(EXPANSION)
    call(evaluate, data, trial, out)
    loglik, gradient, information = out[0], advanced(out, 1), advanced(out, 1 + k)
    best, decrement, active = state[BEST], state[DECREMENT], holds(climb, ACTIVE)
    state[AT_START] = where(active & (state[PASSES] == 0.0), loglik, state[AT_START])
    unbounded = active & (loglik >= ceiling)
    for j in range(k):
        entries[j] = information[packed_at(j, j)]
    step = propose(k, trial, gradient, limits, holds(climb, WAITING), target)

    rounding = _rounding(loglik, decrement, data.n, in_float32)
    accepted = active & ~unbounded & _is_acceptable(loglik, best, rounding, step, decrement)
    drifting = everywhere(False)
    if not in_float32 and _is_watchful(ceiling) and any_lane(accepted & (step.decrement < _VERY_SHORT)):
        drifting = is_drifting(k, trial, target, entries, information, pivots, limits)
    arrived = _has_converged(step, decrement) & ~drifting
    converged = accepted & (arrived | (~step.waiting & (step.decrement < handover)))
    climbing = accepted & ~converged
    bounded = (limits.lower[last] > -math.inf) | (limits.upper[last] < math.inf)
    travelling = bounded & _is_travelling(target[last] - trial[last], limits.stride[last])
    flat = climbing & ~step.waiting & (step.decrement < _FLAT) & ~travelling
    flat &= (decrement < math.inf) | ~drifting  # it takes two points to be sure of a drift
    given_up = climbing & _loses_to(rival_of(climb), loglik, step, target[last], limits.stride[last])

    # An accepted trial becomes the best point. From any other, the lane backtracks.
    shrink = where(loglik > -math.inf, _BACKTRACK, _BACKTRACK_UNDEFINED)
    for j in range(k):
        point[j] = where(converged, target[j], where(accepted | unbounded, trial[j], point[j]))
        trial[j] = where(accepted, target[j], point[j] + shrink * (trial[j] - point[j]))
        diagonal[j] = where(accepted, entries[j], diagonal[j])
        pivots[j] = where(accepted, information[packed_at(j, j)], pivots[j])
    state[BEST] = where(converged, loglik + 0.5 * step.decrement, where(accepted | unbounded, loglik, best))
    state[CURVATURE] = where(accepted, information[packed_at(last, last)], state[CURVATURE])
    state[DECREMENT] = where(accepted, step.decrement, decrement * shrink)
    state[WAITING] = where(accepted, flag(step.waiting), state[WAITING])
    stuck = ~accepted & ((state[BEST] == -math.inf) | (state[DECREMENT] < _STUCK))

    at_rest = step.regular & ~drifting & (step.decrement < _VERY_SHORT)
    state[NEARLY_THERE] = where(accepted, flag(at_rest & ~given_up), state[NEARLY_THERE])
    undefined = active & ~((loglik > -math.inf) & (step.decrement < math.inf))
    freed = accepted & step.regular & (step.decrement < _SHORT)
    state[BLOCKED] = flag((holds(climb, BLOCKED) | undefined) & ~freed)
    clear, level = holds(climb, CLEAR) | converged | (flat & at_rest), flat & bounded & ~drifting
    state[CLEAR] = flag(clear)
    state[STATUS] = where(clear | level, OK, where(unbounded | flat, NO_MAXIMUM, state[STATUS]))

    active &= ~(converged | flat | unbounded | given_up | stuck)
    state[PASSES] += 1.0
    spent = active & (state[PASSES] >= (_MAX_FLOAT32_ITERATIONS if in_float32 else _MAX_ITERATIONS))
    state[ACTIVE], state[OUT_OF_PASSES] = flag(active & ~spent), flag(holds(climb, OUT_OF_PASSES) | spent)


@routine
def verdict(objective: Objective, climb: Climb) -> Maximum:
    """What a climb in float64 has found, once it is over."""
    k, n = objective.k, objective.data.n
    state, _, point, _, diagonal, pivots, limits = climb
    status, clear, nearly_there = state[STATUS], holds(climb, CLEAR), holds(climb, NEARLY_THERE)
    if _is_watchful(objective.ceiling):
        unfinished, floor = (status == FAILED) & (state[BEST] > -math.inf), rival_of(climb).floor
        # Rounding in the data can keep the last steps from shrinking.
        status = where(unfinished & nearly_there, OK, status)
        diverged = (status == OK) & is_lost(k, point, pivots, diagonal, limits, n * UNRESOLVED)
        unfinished &= ~nearly_there & ~(floor == floor)
        if any_lane(unfinished):
            lost = is_lost(k, point, pivots, diagonal, limits, n * NEARLY_UNRESOLVED)
            # One that is still rising, or is stopped by overflow or the domain's end, has no maximum either.
            stopped = holds(climb, OUT_OF_PASSES) | holds(climb, BLOCKED)
            diverged |= unfinished & (lost | stopped | is_on_ridge(k, pivots, diagonal))
        status, clear = where(diverged, NO_MAXIMUM, status), clear & ~diverged
    status = where((status == OK) & _is_at_an_end(point, k, limits), EDGE, status)
    return Maximum(state[BEST], status, state[CURVATURE], clear)


@inline
def _is_watchful(ceiling: float) -> bool:
    """With a ceiling, the test for separation decides whether there is a maximum."""
    return ceiling == math.inf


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
