"""One safeguarded Newton solver for every model, climbing WIDTH likelihoods at once.

Each lane keeps its own best point, so it takes the steps that it would take alone. Where the Hessian
is not negative definite, its pivots lose their sign. The last coordinate, a departure, takes the
Newton step of its profile, cut to its stride and range, and the others follow it.
"""

import math
from typing import Any

from ...models.model import MAX_PARAMETERS
from ...status import EDGE, FAILED, NO_MAXIMUM, OK
from ..runtime.jit import inline, routine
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
from ..simd.pointers import advanced, call, scratch

# A step's gain is twice the rise that it promises, which is its squared length in standard errors.
CONVERGED = 1e-6  # after such a step, the error is of the order of 1e-6 standard errors
_FLAT = 1e-11
_SETTLED = 0.3
_TRUSTED = 100.0
_MAX_ROUNDS = 300
_ROUGH_ROUNDS = 16
_EXPANSION = MAX_PARAMETERS * (MAX_PARAMETERS + 5) // 2

# The height and last coordinate of a maximum already known, or NaN, and the height to be in reach of.
Rival = tuple[Lanes, Lanes, Lanes]


@inline
def _at(i: int, j: int) -> int:
    return i * (i + 1) // 2 + j


@inline
def copy_point(source: Pointer, k: int, point: Pointer) -> None:
    for j in range(k):
        point[j] = source[j]


@inline
def take_point(chosen: Mask, source: Pointer, k: int, point: Pointer) -> None:
    for j in range(k):
        point[j] = where(chosen, source[j], point[j])


@routine
def eliminate(k: int, vector: Pointer, matrix: Pointer) -> Mask:
    """Factor a packed `matrix` as L|D|L' and solve L z = `vector`, both in place.

    D keeps its signs on the diagonal. The result says where all its entries but the last are positive.
    """
    definite = everywhere(True)
    for j in range(k):
        pivot = matrix[_at(j, j)]
        if j < k - 1:
            definite &= pivot > 0.0
            reciprocal = 1.0 / at_least(absolute(pivot), 1e-280)
            for i in range(k - 1, j, -1):
                multiple = matrix[_at(i, j)] * reciprocal
                for m in range(j + 1, i + 1):
                    matrix[_at(i, m)] -= multiple * matrix[_at(m, j)]
                matrix[_at(i, j)] = multiple
                vector[i] -= multiple * vector[j]
    return definite


@inline
def _hold(k: int, j: int, held: Mask, gradient: Pointer, matrix: Pointer) -> None:
    gradient[j] = where(held, 0.0, gradient[j])
    for i in range(k):
        place = _at(max(i, j), min(i, j))
        matrix[place] = where(held, 1.0 if i == j else 0.0, matrix[place])


@routine
def _propose(
    k: int, point: Pointer, gradient: Pointer, limits: Pointer, waiting: Mask, target: Pointer
) -> tuple[Lanes, Mask, Mask]:
    """Write the next point to `target`. Gives its gain, where it is a true Newton step, and where the
    last coordinate still waits for the others to settle.
    """
    matrix, lower, upper, stride = advanced(gradient, k), limits, advanced(limits, k), advanced(limits, 2 * k)
    last = k - 1
    for j in range(last):
        outward = where(gradient[j] > 0.0, upper[j], lower[j]) == point[j]
        if any_lane(outward):
            _hold(k, j, outward, gradient, matrix)
    regular = eliminate(k, gradient, matrix)
    gain = spread(0.0)
    for j in range(last):
        target[j] = gradient[j] / at_least(absolute(matrix[_at(j, j)]), 1e-280)
        gain += target[j] * gradient[j]
    waiting &= ~(regular & (gain < _SETTLED))

    curvature = matrix[_at(last, last)]
    wanted = where(waiting, 0.0, gradient[last] / at_least(absolute(curvature), 1e-280))
    landing = point[last] + at_most(at_least(wanted, -stride[last]), stride[last])
    landing = at_most(at_least(landing, lower[last]), upper[last])
    target[last] = landing - point[last]
    gain += target[last] * gradient[last]
    pinned = (target[last] == 0.0) & ((landing == lower[last]) | (landing == upper[last]))
    regular &= ~waiting & (pinned | ((curvature > 0.0) & (absolute(wanted) <= stride[last])))

    share = spread(1.0)
    for j in range(last - 1, -1, -1):
        for i in range(j + 1, k):
            target[j] -= matrix[_at(i, j)] * target[i]
        too_long = absolute(target[j]) > stride[j]
        if any_lane(too_long):
            share = where(too_long, at_most(stride[j] / absolute(target[j]), share), share)
    for j in range(k):
        target[j] = at_most(at_least(point[j] + share * target[j], lower[j]), upper[j])
    target[last] = where(share == 1.0, landing, target[last])
    return gain * share, regular & (share == 1.0), waiting


@routine
def step_from_guess(guess: int, data: Any, k: int, point: Pointer, limits: Pointer) -> None:
    """Move `point` to one step from the point that `guess` gives, with its gradient and information."""
    target, out = scratch(MAX_PARAMETERS), scratch(_EXPANSION)
    call(guess, data, point, out)
    gain, regular, _ = _propose(k, out, advanced(out, k), limits, everywhere(False), target)
    take_point(regular & (gain < _TRUSTED), target, k, point)


@routine
def _climb(
    evaluate: int,
    near: float,
    data: Any,
    k: int,
    point: Pointer,
    limits: Pointer,
    ceiling: float,
    rival: Rival,
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """One climb, rough if `near` is above 0. Gives the height, status, curvature and first height."""
    trial, target, out = scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS), scratch(_EXPANSION)
    best, gain, status = spread(-math.inf), spread(math.inf), spread(FAILED)
    lower, upper, stride = limits, advanced(limits, k), advanced(limits, 2 * k)
    active, waiting, last = everywhere(True), rival[0] == rival[0], k - 1
    first, bend, n, roughly = best, gain, data[0], near > 0
    copy_point(point, k, trial)

    for attempt in range(_ROUGH_ROUNDS if roughly else _MAX_ROUNDS):
        call(evaluate, data, trial, out)
        value = out[0]
        if attempt == 0:
            first = value
        unbounded = active & (value >= ceiling)
        if k == 0:
            return value, where(unbounded, NO_MAXIMUM, where(value > -math.inf, OK, FAILED)), bend, first
        promise, regular, still_waiting = _propose(k, trial, advanced(out, 1), limits, waiting, target)
        rounding = 1e-9 + 1e-13 * absolute(value)
        rounding = 1e-5 * (n + absolute(value)) if roughly else where(gain < 1e-4, 1e-7, rounding)
        risen = (value > -math.inf) & (value >= best - rounding)
        # Where rounding in the data hides a small rise, a falling gain still shows that the step was good.
        risen |= regular & (promise < 0.1 * gain) & (gain < 1e-2) & (value >= best - 1e-3)
        accepted = active & ~unbounded & risen & (promise < math.inf)
        waiting = (accepted & still_waiting) | (~accepted & waiting)

        # Near a maximum the gains fall ever faster. On the way to one at infinity they fall steadily.
        converged = accepted & regular & (promise < CONVERGED) & (promise <= 0.1 * gain)
        converged |= accepted & ~waiting & (promise < near)
        travelling = (stride[last] < math.inf) & (absolute(target[last] - trial[last]) > 0.003 * stride[last])
        bounded = (lower[last] > -math.inf) | (upper[last] < math.inf)
        flat = accepted & ~converged & ~waiting & (promise < _FLAT) & ~(bounded & travelling)
        joined = (
            regular
            & (absolute(target[last] - rival[1]) < 0.03 * stride[last])
            & (value + promise < rival[0] + 0.5)
        )
        joined &= absolute(value + 0.5 * promise - rival[0]) < 0.01
        given_up = accepted & ~converged & (joined | (value + 2.0 * promise < rival[2]))

        shrink = where(value > -math.inf, 0.35, 0.1)
        for j in range(k):
            point[j] = where(converged, target[j], where(accepted | unbounded, trial[j], point[j]))
            trial[j] = where(accepted, target[j], point[j] + shrink * (trial[j] - point[j]))
        best = where(converged, value + 0.5 * promise, where(accepted | unbounded, value, best))
        bend = where(accepted, out[1 + k + _at(last, last)], bend)
        gain = where(accepted, promise, gain * shrink)
        stuck = ~accepted & ((best == -math.inf) | (gain < 1e-14))

        status = where(converged | (flat & bounded), OK, where(unbounded | flat, NO_MAXIMUM, status))
        active &= ~(converged | flat | unbounded | given_up | stuck)
        if not any_lane(active):
            break

    for j in range(k):
        at_end = ((point[j] == lower[j]) | (point[j] == upper[j])) & (lower[j] < upper[j])
        status = where(at_end & (status == OK), EDGE, status)
    return best, status, bend, first


@routine
def maximise(
    kernels: tuple[int, int],
    data: Any,
    k: int,
    point: Pointer,
    limits: Pointer,
    ceiling: float,
    rival: Rival,
) -> tuple[Lanes, Lanes, Lanes]:
    """Move `point` to a maximum; give its log-likelihood, status and the last coordinate's curvature.

    `limits` are lower ends, upper ends and strides. `kernels` evaluate the likelihood exactly and,
    unless the address is 0, in single precision. That one only brings the start nearer, and is
    ignored where the exact height there disagrees with it.

    A log-likelihood at `ceiling` shows that there is no maximum. A climb is given up if it joins
    its `rival`, or cannot come near it.
    """
    exact, rough = kernels
    start, expected = scratch(MAX_PARAMETERS), spread(-math.inf)
    if rough:
        copy_point(point, k, start)
        # So near that the next step's gain, about the square of this one's over n, is below CONVERGED.
        near = min(2e-4 * math.sqrt(data[0]), 0.01)
        expected = _climb(rough, near, data, k, point, limits, ceiling, rival)[0]
    best, status, bend, first = _climb(exact, 0.0, data, k, point, limits, ceiling, rival)
    misled = (expected > -math.inf) & ~(absolute(first - expected) < 0.5)
    if any_lane(misled):
        height, outcome, curvature, _ = _climb(exact, 0.0, data, k, start, limits, ceiling, rival)
        best, status = where(misled, height, best), where(misled, outcome, status)
        bend = where(misled, curvature, bend)
        take_point(misled, start, k, point)
    return best, status, bend
