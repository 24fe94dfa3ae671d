"""All that a climb knows between two steps, as rows in memory, so that it can go on in another lane."""

import math
from typing import NamedTuple

from ...status import FAILED
from ..runtime.jit import inline, routine
from ..simd.lanes import Lanes, Mask, Pointer, spread, where
from ..simd.pointers import advanced
from .step import Limits

# The rows of a climb's `state`.
BEST, STATUS, CURVATURE = range(3)  # at the best point
DECREMENT, PASSES = range(3, 5)  # of the step that led to the trial point, and how many were made
AT_START, EXPECTED = range(5, 7)  # the first log-likelihood, and what float32 found there
ACTIVE, WAITING, CLEAR, NEARLY_THERE, BLOCKED, OUT_OF_PASSES = range(7, 13)  # 1 or 0
_RIVAL_LOGLIK, _RIVAL_DEPARTURE, _FLOOR = range(13, 16)
STATE_ROWS, ROWS_A_COORDINATE = 16, 8


class Climb(NamedTuple):
    """One block's climbs."""

    state: Pointer
    start: Pointer
    point: Pointer  # the best so far
    trial: Pointer
    diagonal: Pointer  # of the information at the best point
    pivots: Pointer
    limits: Limits


class Rival(NamedTuple):
    """A maximum that is already known, or NaN. A climb is given up if it joins it or cannot beat it."""

    loglik: Lanes
    departure: Lanes  # its last coordinate
    floor: Lanes  # the log-likelihood that a climb must have in reach


@inline
def only_in(wanted: Mask) -> Rival:
    """No rival for the `wanted` lanes. The others do not set out."""
    return Rival(spread(math.nan), spread(math.nan), where(wanted, math.nan, math.inf))


@inline
def climb_rows(k: int) -> int:
    return STATE_ROWS + ROWS_A_COORDINATE * k


@inline
def climb_at(climbs: Pointer, block: int, k: int) -> Climb:
    state = advanced(climbs, block * climb_rows(k))
    rows = advanced(state, STATE_ROWS)
    return Climb(
        state=state,
        start=rows,
        point=advanced(rows, k),
        trial=advanced(rows, 2 * k),
        diagonal=advanced(rows, 3 * k),
        pivots=advanced(rows, 4 * k),
        limits=Limits(advanced(rows, 5 * k), advanced(rows, 6 * k), advanced(rows, 7 * k)),
    )


@inline
def rival_of(climb: Climb) -> Rival:
    return Rival(climb.state[_RIVAL_LOGLIK], climb.state[_RIVAL_DEPARTURE], climb.state[_FLOOR])


@inline
def holds(climb: Climb, row: int) -> Mask:
    return climb.state[row] > 0.0


@inline
def flag(truth: Mask) -> Lanes:
    return where(truth, 1.0, 0.0)


@routine
def begin(climb: Climb, k: int, start: Pointer, limits: Limits, rival: Rival) -> None:
    state = climb.state
    state[_RIVAL_LOGLIK], state[_RIVAL_DEPARTURE], state[_FLOOR] = rival
    state[EXPECTED] = spread(-math.inf)
    for j in range(k):
        climb.start[j], climb.limits.stride[j] = start[j], limits.stride[j]
        climb.limits.lower[j], climb.limits.upper[j] = limits.lower[j], limits.upper[j]
    begin_again(climb, k, start)


@routine
def begin_again(climb: Climb, k: int, start: Pointer) -> None:
    state, rival = climb.state, rival_of(climb)
    state[BEST] = state[AT_START] = spread(-math.inf)
    state[DECREMENT] = state[CURVATURE] = spread(math.inf)
    state[STATUS], state[PASSES] = spread(FAILED), spread(0.0)
    state[ACTIVE], state[WAITING] = flag(rival.floor != math.inf), flag(rival.loglik == rival.loglik)
    state[CLEAR] = state[NEARLY_THERE] = state[BLOCKED] = state[OUT_OF_PASSES] = spread(0.0)
    for j in range(k):
        climb.point[j] = climb.trial[j] = start[j]
        climb.diagonal[j] = climb.pivots[j] = spread(math.nan)
