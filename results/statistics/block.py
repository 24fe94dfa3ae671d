"""One SIMD pass over a block of replicates, which sums all that the means and their errors need."""

import math

import numpy as np

from ...estimators.compiled.runtime.jit import entry, inline, routine
from ...estimators.compiled.simd.lanes import WIDTH, Pointer, absolute, aligned, at_least, lane, spread, where
from ...estimators.compiled.simd.pointers import advanced, lanes_in
from .order import Middles, UpperTails, middles_and_tails
from .sums import (
    ABSOLUTE,
    CUBE,
    ERROR,
    FIRST_LOSS,
    INFINITE,
    RESIDUAL_CUBED,
    RESIDUAL_SQUARED,
    TOTALS,
    UNDEFINED,
    WEIGHT,
    WEIGHT_SQUARED,
    ErrorSums,
)

# The rows of a block. Those from ONE on are multiplied in pairs: 1, the controls, the squared errors.
_NARROW, _WIDE, _ONE, _CONTROLS, _LOSSES = 0, 1, 2, 3, 8

_HUGE = 1e70  # a larger error counts as infinite, as sums of its fourth power could overflow
_TILE = 32  # vectors of each row that stay in the fastest cache together


class Block:
    """Room for `size` replicates. Fill its rows, then call `sums`, which uses them up."""

    def __init__(self, methods: int, size: int) -> None:
        self._rows = aligned(_LOSSES + methods, -(-size // WIDTH) * WIDTH)
        self.narrow, self.wide = self._rows[_NARROW, :size], self._rows[_WIDE, :size]
        self.controls = self._rows[_CONTROLS:_LOSSES, :size]
        self.methods = self._rows[_LOSSES:, :size]

    def sums(
        self, is_weight: np.ndarray, truth: float, scale: float, start: int = 0, *, with_median: bool = True
    ) -> ErrorSums:
        """A method's row holds its estimates or, where `is_weight`, its weights on the wide fit."""
        count, size = self.methods.shape
        # Each method's absolute errors, and then the two deviations of the information.
        sizes, sums = aligned(count + 2, self._rows.shape[1]), np.zeros((2, ErrorSums.length(count)))
        lanes = aligned(sums.shape[1], WIDTH)
        widest_gap = _sum_block(
            self._rows, size, start, is_weight, float(truth), float(scale), sizes, lanes, sums[0]
        )
        if with_median:
            middles, tails = middles_and_tails(sizes[:count, :size])
        else:
            middles, tails = Middles.none(count), UpperTails.of(sizes[:count, :size])
        return ErrorSums(sums, widest_gap, middles, tails, UpperTails.of(sizes[count:, :size]))


@entry
def _sum_block(
    rows: np.ndarray,
    size: int,
    start: int,
    is_weight: np.ndarray,
    truth: float,
    scale: float,
    sizes: np.ndarray,
    lanes: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Fill `sizes`, and `sums` as `ErrorSums` lays them out. Returns the widest gap.

    `lanes` is room for each sum in each lane.
    """
    length, count = rows.shape[1] // WIDTH, len(is_weight)
    factors = FIRST_LOSS + count
    block, magnitudes = lanes_in(rows), lanes_in(sizes)
    for i in range(len(lanes)):
        lanes_in(lanes)[i] = spread(0.0)
    for i in range(rows.shape[1]):
        rows[_ONE, i] = 1.0
    for row in range(len(rows)):
        for i in range(size, rows.shape[1]):
            rows[row, i] = 0.0
    products = lanes_in(lanes)
    totals = advanced(products, 2 * factors**2)
    error_products = advanced(totals, count * TOTALS)
    others = advanced(error_products, count**2)

    widest = _sum_gaps(block, length, scale, others)
    _information_deviations(block, length, advanced(magnitudes, count * length), advanced(others, 1))
    errors = advanced(block, _LOSSES * length)
    for k in range(count):
        own_sizes, own_totals = advanced(magnitudes, k * length), advanced(totals, k * TOTALS)
        _sum_errors(block, length, _LOSSES + k, is_weight[k], truth, scale, own_sizes, own_totals)
    _multiply_rows(errors, length, count, error_products)
    for i in range(count * length):
        errors[i] *= errors[i]
    _multiply_rows(advanced(block, _ONE * length), length, factors, products)
    _sum_residuals(block, length, count, lanes, totals)

    for index in range(WIDTH):
        # Even and odd lanes hold even and odd replicates, which are the two folds of the cross-fit.
        fold = (start + index) % 2
        for i in range(factors**2):
            sums[fold * factors**2 + i] += lanes[i, index]
        for i in range(2 * factors**2, len(sums)):
            sums[i] += lanes[i, index]
    return widest


@inline
def _sum_gaps(block: Pointer, length: int, scale: float, squared_gaps: Pointer) -> float:
    widest = squares = spread(0.0)
    for i in range(length):
        distance = absolute(block[_WIDE * length + i] - block[_NARROW * length + i]) * scale
        distance = where(distance < _HUGE, distance, 0.0)
        widest = at_least(widest, distance)
        squares += distance * distance
    squared_gaps[0] = squares
    largest = 0.0
    for index in range(WIDTH):
        largest = max(largest, lane(widest, index))
    return largest


@inline
def _sum_errors(
    block: Pointer,
    length: int,
    row: int,
    is_weight: bool,
    truth: float,
    scale: float,
    sizes: Pointer,
    sums: Pointer,
) -> None:
    """Replace a method's row by its errors, with 0 for those that are only counted."""
    errors = cubes = absolutes = weights = squared_weights = undefined = infinite = spread(0.0)
    for i in range(length):
        real, value = block[_ONE * length + i], block[row * length + i]
        if is_weight:
            weight = where(value == value, value, 0.0)
            weights += weight
            squared_weights += weight * weight
            narrow, wide = block[_NARROW * length + i], block[_WIDE * length + i]
            mixed = (1.0 - value) * narrow + value * wide
            value = where(value == 0.0, narrow, where(value == 1.0, wide, mixed))
        error = (value - truth) * scale
        size = absolute(error)
        undefined += where(size != size, real, 0.0)
        infinite += where(size >= _HUGE, real, 0.0)
        sizes[i] = where(size < _HUGE, size, math.inf)
        error = where(size < _HUGE, error * real, 0.0)
        block[row * length + i] = error
        errors += error
        cubes += error * error * error
        absolutes += absolute(error)
    sums[ERROR], sums[CUBE], sums[ABSOLUTE] = errors, cubes, absolutes
    sums[WEIGHT], sums[WEIGHT_SQUARED] = weights, squared_weights
    sums[UNDEFINED], sums[INFINITE] = undefined, infinite


@routine
def _multiply_rows(rows: Pointer, length: int, count: int, products: Pointer) -> None:
    for tile in range(0, length, _TILE):
        for r in range(count):
            # Four sums at once hide the latency of each. Past the diagonal they repeat it, to no effect.
            for c0 in range(0, r + 1, 4):
                c1, c2, c3 = min(c0 + 1, r), min(c0 + 2, r), min(c0 + 3, r)
                out = advanced(products, r * count)
                s0 = s1 = s2 = s3 = spread(0.0)
                for i in range(tile, min(tile + _TILE, length)):
                    x = rows[r * length + i]
                    s0 += x * rows[c0 * length + i]
                    s1 += x * rows[c1 * length + i]
                    s2 += x * rows[c2 * length + i]
                    s3 += x * rows[c3 * length + i]
                out[c0], out[c1], out[c2], out[c3] = out[c0] + s0, out[c1] + s1, out[c2] + s2, out[c3] + s3
    for r in range(count):
        for c in range(r):
            products[c * count + r] = products[r * count + c]


@inline
def _information_deviations(block: Pointer, length: int, deviations: Pointer, squares: Pointer) -> None:
    """The controls are u, v, u² − I_uu, uv − I_uv and v² − I_vv, and I_uu and I_vv have mean 1."""
    for k in range(2):
        total = spread(0.0)
        for i in range(length):
            score, control = block[(_CONTROLS + k) * length + i], block[(_CONTROLS + 2 + 2 * k) * length + i]
            deviation = absolute(score * score - control - block[_ONE * length + i])
            deviations[k * length + i] = deviation
            total += deviation * deviation
        squares[k] = total


@inline
def _sum_residuals(block: Pointer, length: int, count: int, products: np.ndarray, totals: Pointer) -> None:
    """Regress each loss on 1 and the controls, and sum the squares and cubes of what is left."""
    slopes = np.empty((FIRST_LOSS, FIRST_LOSS + count))
    _solve_normal_equations(products, slopes)
    for k in range(count):
        squares = cubes = spread(0.0)
        for i in range(length):
            residual = block[(_LOSSES + k) * length + i]
            for factor in range(FIRST_LOSS):
                residual -= slopes[factor, FIRST_LOSS + k] * block[(_ONE + factor) * length + i]
            squares += residual * residual
            cubes += residual * residual * residual
        sums = advanced(totals, k * TOTALS)
        sums[RESIDUAL_SQUARED], sums[RESIDUAL_CUBED] = squares, cubes


@inline
def _solve_normal_equations(products: np.ndarray, slopes: np.ndarray) -> None:
    """Gauss-Jordan elimination, in which a control that adds nothing to the others gets slope 0."""
    for row in range(FIRST_LOSS):
        for column in range(slopes.shape[1]):
            slopes[row, column] = 0.0
            for index in range(WIDTH):
                slopes[row, column] += products[row * slopes.shape[1] + column, index]
    negligible = 1e-10 * slopes[0, 0]
    for pivot in range(FIRST_LOSS):
        reciprocal = 1 / slopes[pivot, pivot] if slopes[pivot, pivot] > negligible else 0.0
        for column in range(slopes.shape[1]):
            slopes[pivot, column] *= reciprocal
        for row in range(FIRST_LOSS):
            multiple = slopes[row, pivot] if row != pivot else 0.0
            for column in range(slopes.shape[1]):
                slopes[row, column] -= multiple * slopes[pivot, column]
