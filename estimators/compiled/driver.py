"""The loops that Python calls: over blocks of replicates, drawing each and fitting it while it is in cache."""

import math
from typing import Any

import numpy as np

from ..model import MAX_PARAMETERS
from ..status import FAILED
from . import streams
from .jit import entry, inline, routine
from .lanes import WIDTH, Pointer, any_lane, lane, spread, to_bits, where, with_lane
from .newton import eliminate, maximise, step_from_guess
from .pointers import advanced, call, doubles_in, lanes_in, scratch, words_in

MAX_EXTRA_STARTS = 16
_OUTPUTS = 2 * (MAX_PARAMETERS + 1) ** 2
_START = 5 * MAX_PARAMETERS + MAX_EXTRA_STARTS
_FIT = MAX_PARAMETERS + 3

# What a kernel's `data` is made from: n, and the arrays of its four kinds of slot.
Arrays = tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@inline
def _data(arrays: Arrays) -> Any:
    n, cell, design, sample, columns = arrays
    return n, doubles_in(cell), doubles_in(design), lanes_in(sample), lanes_in(columns)


@inline
def _draw(draw: int, data: Any, key: tuple[int, int, int], replicate: Any) -> None:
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


@entry
def run_kernel(address: int, arrays: Arrays, given: np.ndarray, out: np.ndarray) -> None:
    """Call a kernel for each block of the columns of `given`, and fill those of `out`."""
    arguments, results = scratch(_OUTPUTS), scratch(_OUTPUTS)
    blocks = given.shape[1] // WIDTH
    for block in range(blocks):
        for row in range(given.shape[0]):
            arguments[row] = lanes_in(given)[row * blocks + block]
        call(address, _data(arrays), arguments, results)
        _scatter(results, out.shape[0], advanced(lanes_in(out), block), blocks)


@entry
def draw_samples(
    draw: int, arrays: Arrays, key: tuple[int, int, int], replicates: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, indexed by replicate, then by column and observation together."""
    data = _data(arrays)
    for block in range(replicates.size // WIDTH):
        _draw(draw, data, key, lanes_in(replicates)[block])
        for index in range(min(WIDTH, out.shape[0] - block * WIDTH)):
            for place in range(out.shape[1]):
                out[block * WIDTH + index, place] = lane(data[4][place], index)


@routine
def _fit(search: Pointer, data: Any, narrow: Pointer, ceiling: float, size: int, result: Pointer) -> None:
    """Write `size` parameters, the extreme of the predictor, the log-likelihood and the status.

    `search` holds five kernels (0 for none), the numbers of coordinates and extra starts, and a bit for each
    coordinate that is held at γ₀, counted from the last.
    """
    start, evaluate, finish, guess = search[0], (search[1], search[2]), search[3], search[4]
    k, extra, held = search[5], search[6], search[7]
    first, point, other = scratch(_START), scratch(MAX_PARAMETERS), scratch(MAX_PARAMETERS)
    call(start, data, narrow, first)
    limits = advanced(first, k)
    for j in range(k):
        if held >> (k - 1 - j) & 1:
            first[j] = limits[j] = limits[k + j] = first[4 * k + j]
        point[j] = first[j] = _clipped(first[j], limits[j], limits[k + j])
    if guess:
        step_from_guess(guess, data, k, point, limits)
    best, status = maximise(evaluate, data, k, point, limits, ceiling, (spread(math.nan), spread(math.nan)))

    for attempt in range(0 if held & 1 else extra):
        for j in range(k):
            other[j] = first[j]
        other[k - 1] = _clipped(first[5 * k + attempt], limits[k - 1], limits[2 * k - 1])
        known = where(status == FAILED, -math.inf, best)
        height, outcome = maximise(evaluate, data, k, other, limits, ceiling, (known, point[k - 1]))
        higher = (outcome != FAILED) & (height > where(status == FAILED, best - 1e-6, best + 1e-9))
        if any_lane(higher):
            best, status = where(higher, height, best), where(higher, outcome, status)
            for j in range(k):
                point[j] = where(higher, other[j], point[j])
    call(finish, data, point, result)
    result[size + 1], result[size + 2] = best, status


@inline
def _clipped(x: Any, lower: Any, upper: Any) -> Any:
    return where(x < lower, lower, where(x > upper, upper, x))


@entry
def fit_replicates(
    prepare: int,
    searches: np.ndarray,
    probes: np.ndarray,
    ceiling: float,
    arrays: Arrays,
    key: tuple[int, int, int],
    replicates: np.ndarray,
    samples: np.ndarray,
    fits: np.ndarray,
    probed: np.ndarray,
) -> None:
    """Draw each of `replicates`, or take it from `samples` if there are any, and make each search.

    `prepare` is the kernel that does either. The first search is the narrow fit. A probe is a kernel
    and the search whose estimates it is given, or −1 for none.
    """
    data = _data(arrays)
    narrow, wide, results = scratch(_FIT), scratch(_FIT), scratch(_OUTPUTS)
    blocks, rows = replicates.size // WIDTH, fits.shape[1]
    for block in range(blocks):
        if samples.shape[0] == 0:
            _draw(prepare, data, key, lanes_in(replicates)[block])
        else:
            _load(samples, block, data[4])
            call(prepare, data, results, results)

        for s in range(-1, searches.shape[0]):
            result = wide if s > 0 else narrow
            if s >= 0:
                _fit(
                    advanced(words_in(searches), s * searches.shape[1]),
                    data,
                    narrow,
                    ceiling,
                    rows - 3,
                    result,
                )
                _scatter(result, rows, advanced(lanes_in(fits), s * rows * blocks + block), blocks)
            for p in range(probes.shape[0]):
                if probes[p, 1] == s:
                    call(probes[p, 0], data, result, results)
                    _scatter(
                        results,
                        probed.shape[1],
                        advanced(lanes_in(probed), p * probed.shape[1] * blocks + block),
                        blocks,
                    )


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
