"""Takes the climbs of a group of blocks to their ends, with as few idle lanes as it can.

A pass costs the same however many of its lanes are active. So a block climbs in place while most are,
and its stragglers go on in a spare block, where a lane is refilled as soon as it is done. A climb
takes the same steps in any lane.
"""

import math

from ...models.model import MAX_PARAMETERS
from ..runtime.jit import inline, routine
from ..simd.lanes import WIDTH, Pointer, absolute, any_lane, lane_count, spread, where
from ..simd.pointers import advanced, doubles_in, scratch, words_in
from .climb import (
    ACTIVE,
    AT_START,
    BEST,
    EXPECTED,
    ROWS_A_COORDINATE,
    STATE_ROWS,
    Climb,
    Rival,
    begin,
    begin_again,
    climb_at,
    climb_rows,
    holds,
)
from .newton import Maximum, Objective, advance, copy_point, either, take_point, verdict
from .slots import Data, Group

# Float32 hands over where the next decrement, about the square of this one over n, shows convergence.
_HANDOVER_PER_ROOT_N, _LARGEST_HANDOVER = 2e-4, 0.01
_FLOAT32_DISAGREES = 0.5  # in the log-likelihood
_STRAGGLERS = 5  # the most active lanes that are worth moving
_NOWHERE = -1

CLIMB_ROWS = STATE_ROWS + ROWS_A_COORDINATE * MAX_PARAMETERS


@inline
def block_of(data: Data, group: Group, block: int) -> Data:
    sample, columns = (
        advanced(data.sample, block * group.sample),
        advanced(data.columns, block * group.columns),
    )
    return Data(data.n, data.cell, data.design, sample, columns)


@routine
def maximise(objective: Objective, point: Pointer, rival: Rival) -> Maximum:
    """Move one block's `point` to a maximum, as `ascend` and `outcome` do for a group."""
    climb = climb_at(scratch(CLIMB_ROWS), 0, objective.k)
    begin(climb, objective.k, point, objective.limits, rival)
    if objective.evaluate_float32:
        _end(objective, objective.data, climb, _handover(objective), 0)
        _hand_over(climb, objective.k)
    _end(objective, objective.data, climb, 0.0, 0)
    return outcome(objective, climb, point)


@routine
def ascend(objective: Objective, group: Group, climbs: Pointer) -> None:
    """End the `climbs` that each block has begun. The `objective` is the first block's."""
    if objective.evaluate_float32:
        _end_all(objective, group, climbs, _handover(objective))
        for block in range(group.blocks):
            _hand_over(climb_at(climbs, block, objective.k), objective.k)
    _end_all(objective, group, climbs, 0.0)


@routine
def outcome(objective: Objective, climb: Climb, point: Pointer) -> Maximum:
    """One block's maximum after `ascend`. Its place goes to `point`.

    A climb in float32 only brings the start nearer, and is ignored where float64 disagrees with it.
    """
    k, state, best = objective.k, climb.state, verdict(objective, climb)
    copy_point(climb.point, k, point)
    misled = (state[EXPECTED] > -math.inf) & ~(
        absolute(state[AT_START] - state[EXPECTED]) < _FLOAT32_DISAGREES
    )
    if any_lane(misled):
        begin_again(climb, k, climb.start)
        state[ACTIVE] = where(misled, state[ACTIVE], 0.0)
        _end(objective, objective.data, climb, 0.0, 0)
        best = either(misled, verdict(objective, climb), best)
        take_point(misled, climb.point, k, point)
    return best


@inline
def _handover(objective: Objective) -> float:
    return min(_HANDOVER_PER_ROOT_N * math.sqrt(objective.data.n), _LARGEST_HANDOVER)


@inline
def _hand_over(climb: Climb, k: int) -> None:
    climb.state[EXPECTED] = climb.state[BEST]
    begin_again(climb, k, climb.point)


@inline
def _end(objective: Objective, data: Data, climb: Climb, handover: float, stragglers: int) -> None:
    """Climb in place until at most so many `stragglers` are left."""
    while lane_count(holds(climb, ACTIVE)) > stragglers:
        advance(objective, data, climb, handover)


@routine
def _end_all(objective: Objective, group: Group, climbs: Pointer, handover: float) -> None:
    stragglers = _STRAGGLERS if group.blocks > 1 else 0
    for block in range(group.blocks):
        data, climb = block_of(objective.data, group, block), climb_at(climbs, block, objective.k)
        _end(objective, data, climb, handover, stragglers)
    if stragglers:
        _end_stragglers(objective, group, climbs, handover)


@routine
def _end_stragglers(objective: Objective, group: Group, climbs: Pointer, handover: float) -> None:
    """Here a lane is known by its number in the group. The spare block's come last."""
    data, rows, end = objective.data, climb_rows(objective.k), group.blocks * WIDTH
    spare, spare_data = climb_at(climbs, group.blocks, objective.k), block_of(data, group, group.blocks)
    homes, waiting = words_in(scratch(1)), 0
    spare.state[ACTIVE] = spread(0.0)
    for index in range(WIDTH):
        homes[index] = _NOWHERE
    while True:
        for index in range(WIDTH):
            if _is_active(climbs, rows, end + index):
                continue
            if homes[index] != _NOWHERE:
                _copy_lane(climbs, rows, rows, end + index, homes[index])
                homes[index] = _NOWHERE
            while waiting < end and not _is_active(climbs, rows, waiting):
                waiting += 1
            if waiting < end:
                _copy_lane(climbs, rows, rows, waiting, end + index)
                _copy_lane(data.sample, group.sample, group.sample, waiting, end + index)
                _copy_lane(data.columns, group.columns, group.observations, waiting, end + index)
                homes[index], waiting = waiting, waiting + 1
        if not any_lane(holds(spare, ACTIVE)):
            return
        advance(objective, spare_data, spare, handover)


@inline
def _lane_of(blocks: Pointer, size: int, number: int) -> Pointer:
    """A lane's first double, among blocks of `size` rows."""
    return advanced(doubles_in(advanced(blocks, number // WIDTH * size)), number % WIDTH)


@inline
def _is_active(climbs: Pointer, size: int, number: int) -> bool:
    return _lane_of(climbs, size, number)[ACTIVE * WIDTH] > 0.0


@inline
def _copy_lane(blocks: Pointer, size: int, rows: int, source: int, target: int) -> None:
    given, taken = _lane_of(blocks, size, source), _lane_of(blocks, size, target)
    for row in range(rows):
        taken[row * WIDTH] = given[row * WIDTH]
