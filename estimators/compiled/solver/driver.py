"""The loops that Python calls: each group of replicates is drawn and fitted while it is in cache."""

import numpy as np

from ...models.model import MAX_PARAMETERS
from ..runtime.jit import entry, inline
from ..simd import streams
from ..simd.lanes import WIDTH, Lanes, Pointer, any_lane, everywhere, lane, spread, to_bits, with_lane
from ..simd.pointers import advanced, call, doubles_in, lanes_in, scratch
from .ascent import block_of
from .least_squares import BASE_ROWS, expand_at_narrow, fit_in_one_step
from .newton import take_point
from .search import RESULT_ROWS, WORK_ROWS, fit, fit_in_closed_form
from .slots import SUMMARY_ROWS, Data, Group, Truths
from .step import eliminate

_OUTPUTS = 2 * (MAX_PARAMETERS + 1) ** 2
ROOM_ROWS = 2 * RESULT_ROWS + WORK_ROWS  # for each block of a group


@inline
def _pointers(arrays: Data) -> Data:
    n, cell, design, sample, columns = arrays
    return Data(n, doubles_in(cell), doubles_in(design), lanes_in(sample), lanes_in(columns))


@inline
def _draw(draw: int, data: Data, key: tuple[int, int, int], replicate: Lanes) -> None:
    stream = scratch(4)
    streams.seed(stream, key, to_bits(replicate))
    call(draw, data, stream, stream)


@inline
def _load(samples: np.ndarray, block: int, columns: Pointer) -> None:
    for index in range(WIDTH):
        replicate = min(block * WIDTH + index, samples.shape[0] - 1)
        for place in range(samples.shape[1]):
            columns[place] = with_lane(columns[place], index, samples[replicate, place])


@inline
def _scatter(values: Pointer, count: int, rows: Pointer, blocks: int) -> None:
    for row in range(count):
        rows[row * blocks] = values[row]


@inline
def _set_truth(truths: Truths, turn: int, data: Data, outputs: Pointer) -> None:
    for j in range(truths.values.shape[1]):
        data.cell[1 + j] = truths.values[turn, j]
    call(truths.prepare_cell, data, outputs, outputs)


@entry
def run_kernel(address: int, arrays: Data, given: np.ndarray, out: np.ndarray) -> None:
    """Call a kernel for each block of the columns of `given`, and fill those of `out`."""
    arguments, results = scratch(_OUTPUTS), scratch(_OUTPUTS)
    blocks = given.shape[1] // WIDTH
    for block in range(blocks):
        for row in range(given.shape[0]):
            arguments[row] = lanes_in(given)[row * blocks + block]
        call(address, _pointers(arrays), arguments, results)
        _scatter(results, out.shape[0], advanced(lanes_in(out), block), blocks)


@entry
def draw_samples(
    draw: int, arrays: Data, key: tuple[int, int, int], replicates: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, indexed by replicate, then by column and observation together."""
    data = _pointers(arrays)
    for block in range(replicates.size // WIDTH):
        _draw(draw, data, key, lanes_in(replicates)[block])
        for index in range(min(WIDTH, out.shape[0] - block * WIDTH)):
            for place in range(out.shape[1]):
                out[block * WIDTH + index, place] = lane(data.columns[place], index)


@entry
def fit_replicates(
    prepare: int,
    plans: np.ndarray,
    probes: np.ndarray,
    ceiling: float,
    truths: Truths,
    arrays: Data,
    largest: Group,
    room: np.ndarray,
    key: tuple[int, int, int],
    replicates: np.ndarray,
    samples: np.ndarray,
    fits: np.ndarray,
    probed: np.ndarray,
) -> None:
    """Draw each of `replicates`, or take it from `samples` if there are any, and make each fit.

    `prepare` is the kernel that does either. `plans` are records of `Plan`, the narrow fit's first,
    and `probes` are records of `ProbeCall`. `room` has ROOM_ROWS for each block of `arrays`.
    """
    data, outputs = _pointers(arrays), scratch(_OUTPUTS)
    narrow = lanes_in(room)
    wide = advanced(narrow, largest.blocks * RESULT_ROWS)
    work = advanced(wide, largest.blocks * RESULT_ROWS)
    blocks, rows = replicates.size // WIDTH, fits.shape[1]
    base, stepped, first = scratch(BASE_ROWS), scratch(RESULT_ROWS), 0
    while first < blocks:
        turn, done = divmod(first, truths.blocks)
        if len(truths.values) and not done:
            _set_truth(truths, turn, data, outputs)
        members = min(largest.blocks, truths.blocks - done)
        group = Group(members, largest.sample, largest.columns, largest.observations)
        for member in range(group.blocks):
            own = block_of(data, group, member)
            if samples.shape[0] == 0:
                _draw(prepare, own, key, lanes_in(replicates)[first + member])
            else:
                _load(samples, first + member, own.columns)
                call(prepare, own, outputs, outputs)

        is_expanded = False
        for index in range(-1, len(plans)):
            results, is_stepped = wide if index > 0 else narrow, everywhere(False)
            if index > 0 and plans[index].squares:
                if not is_expanded:
                    expand_at_narrow(plans[index], data, narrow, base)
                    is_expanded = True
                is_stepped = fit_in_one_step(plans[index], data, narrow, base, rows - SUMMARY_ROWS, stepped)
            if index >= 0 and plans[index].coordinates and any_lane(~is_stepped):
                fit(plans[index], data, group, narrow, ceiling, rows - SUMMARY_ROWS, work, results)
            if any_lane(is_stepped):
                take_point(is_stepped, stepped, rows, results)
            for member in range(group.blocks):
                block, result = first + member, advanced(results, member * RESULT_ROWS)
                own = block_of(data, group, member)
                if index >= 0:
                    if not plans[index].coordinates:
                        fit_in_closed_form(plans[index], own, ceiling, rows - SUMMARY_ROWS, result)
                    _scatter(result, rows, advanced(lanes_in(fits), index * rows * blocks + block), blocks)
                for p in range(len(probes)):
                    if probes[p].fit == index:
                        call(probes[p].kernel, own, result, outputs)
                        out = advanced(lanes_in(probed), p * probed.shape[1] * blocks + block)
                        _scatter(outputs, probed.shape[1], out, blocks)
        first += members


@entry
def eliminate_each(k: int, packed: np.ndarray) -> None:
    """`eliminate` on each column of `packed`, which holds a vector and then a matrix."""
    work, blocks = scratch(_OUTPUTS), packed.shape[1] // WIDTH
    for block in range(blocks):
        for row in range(packed.shape[0]):
            work[row] = lanes_in(packed)[row * blocks + block]
        eliminate(k, work, advanced(work, k))
        _scatter(work, packed.shape[0], advanced(lanes_in(packed), block), blocks)


@entry
def project_controls(weights: np.ndarray, expansion: np.ndarray, out: np.ndarray) -> None:
    """Five controls from each replicate's score and information, by five rows of `weights`."""
    sums, blocks = scratch(5), expansion.shape[1] // WIDTH
    for block in range(blocks):
        for control in range(5):
            sums[control] = spread(0.0)
            for row in range(weights.shape[1]):
                if weights[control, row] != 0:
                    sums[control] += weights[control, row] * lanes_in(expansion)[row * blocks + block]
        u, v = sums[0], sums[1]
        sums[2], sums[3], sums[4] = u * u - sums[2], u * v - sums[3], v * v - sums[4]
        _scatter(sums, 5, advanced(lanes_in(out), block), blocks)
