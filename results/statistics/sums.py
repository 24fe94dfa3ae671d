"""One SIMD pass over a block of replicates, which sums all that the means and their errors need."""

import math
from dataclasses import dataclass

import numpy as np

from ...estimators.compiled.runtime.jit import entry, inline
from ...estimators.compiled.simd.lanes import WIDTH, Pointer, absolute, aligned, at_least, spread, where
from ...estimators.compiled.simd.pointers import advanced, lanes_in
from .order import OrderStatistics, UpperTails

# The rows of a block. Those from ONE on are multiplied in pairs: 1, the controls, the squared errors.
_NARROW, _WIDE, _ONE, _CONTROLS, _LOSSES = 0, 1, 2, 3, 8
FIRST_LOSS = _LOSSES - _ONE
_TOTALS = 9
ERROR, CUBE, ABSOLUTE, WEIGHT, WEIGHT_SQUARED, UNDEFINED, INFINITE = range(7)
# Of what is left of a loss after its regression on the controls within a block.
RESIDUAL_SQUARED, RESIDUAL_CUBED = 7, 8

_HUGE = 1e70  # a larger error counts as infinite, as sums of its fourth power could overflow
_TILE = 32  # vectors of each row that stay in the fastest cache together


@dataclass(frozen=True)
class ErrorSums:
    """Sums over replicates of the scaled errors of several methods for one estimand."""

    products: np.ndarray  # (parity, row, row): 1, five controls, then each method's squared error
    totals: np.ndarray  # (method, total)
    widest_gap: float  # the largest finite scaled distance between narrow and wide
    squared_gaps: float  # the sum of the squares of those distances
    order: OrderStatistics  # of the absolute errors
    # How far the observed information along u, and along v, is from its mean: the controls' wild part.
    information_tails: UpperTails
    information_squares: np.ndarray

    def merged(self, other: "ErrorSums") -> "ErrorSums":
        with np.errstate(invalid="ignore"):
            products = self.products + other.products
        return ErrorSums(
            products,
            self.totals + other.totals,
            max(self.widest_gap, other.widest_gap),
            self.squared_gaps + other.squared_gaps,
            self.order.merged(other.order),
            self.information_tails.merged(other.information_tails),
            self.information_squares + other.information_squares,
        )


class Block:
    """Room for `size` replicates. Fill its rows, then call `sums`, which uses them up."""

    def __init__(self, methods: int, size: int) -> None:
        padded = -(-size // WIDTH) * WIDTH
        self._rows = aligned(_LOSSES + methods, padded)
        self._rows[:, size:] = 0
        real = self._rows[:, :size]
        real[_ONE] = 1
        self.narrow, self.wide = real[_NARROW], real[_WIDE]
        self.controls = real[_CONTROLS:_LOSSES]
        self.methods = real[_LOSSES:]

    def sums(self, is_weight: np.ndarray, truth: float, scale: float, start: int = 0) -> ErrorSums:
        """A method's row holds its estimates or, where `is_weight`, its weights on the wide fit."""
        count, size = self.methods.shape
        factors = FIRST_LOSS + count
        magnitudes = aligned(count, self._rows.shape[1])
        products, totals, gap = (
            aligned(factors, factors, WIDTH),
            aligned(count, _TOTALS, WIDTH),
            aligned(2, WIDTH),
        )
        products[:] = 0
        _sum_block(self._rows, is_weight, float(truth), float(scale), magnitudes, products, totals, gap)
        information, information_squares = aligned(2, self._rows.shape[1]), aligned(2, WIDTH)
        _information_deviations(self._rows, information, information_squares)
        _sum_residuals(self._rows, products, np.empty((FIRST_LOSS, factors)), totals)
        # Even and odd lanes hold even and odd replicates, which are the two folds of the cross-fit.
        with np.errstate(invalid="ignore"):
            folds = (np.ones(WIDTH // 2) @ products.reshape(factors, factors, -1, 2)).transpose(2, 0, 1)
        order = OrderStatistics.of(magnitudes[:, :size])
        return ErrorSums(
            folds[::-1] if start % 2 else folds,
            totals.sum(axis=2),
            float(gap[0].max()),
            float(gap[1].sum()),
            order,
            UpperTails.of(information[:, :size]),
            information_squares.sum(axis=1),
        )


@entry
def _sum_block(
    rows: np.ndarray,
    is_weight: np.ndarray,
    truth: float,
    scale: float,
    magnitudes: np.ndarray,
    products: np.ndarray,
    totals: np.ndarray,
    gap: np.ndarray,
) -> None:
    length = rows.shape[1] // WIDTH
    block = lanes_in(rows)
    widest = squares = spread(0.0)
    for i in range(length):
        distance = absolute(block[_WIDE * length + i] - block[_NARROW * length + i]) * scale
        distance = where(distance < _HUGE, distance, 0.0)
        widest = at_least(widest, distance)
        squares += distance * distance
    lanes_in(gap)[0], lanes_in(gap)[1] = widest, squares
    for k in range(len(is_weight)):
        sizes, sums = advanced(lanes_in(magnitudes), k * length), advanced(lanes_in(totals), k * _TOTALS)
        _square_errors(block, length, _LOSSES + k, is_weight[k], truth, scale, sizes, sums)
    _multiply_rows(advanced(block, _ONE * length), length, len(products), lanes_in(products))


@inline
def _square_errors(
    block: Pointer,
    length: int,
    row: int,
    is_weight: bool,
    truth: float,
    scale: float,
    sizes: Pointer,
    sums: Pointer,
) -> None:
    """Replace a method's row by its squared errors, with 0 for those that are only counted."""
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
        square = error * error
        block[row * length + i] = square
        errors += error
        cubes += square * error
        absolutes += absolute(error)
    sums[ERROR], sums[CUBE], sums[ABSOLUTE] = errors, cubes, absolutes
    sums[WEIGHT], sums[WEIGHT_SQUARED] = weights, squared_weights
    sums[UNDEFINED], sums[INFINITE] = undefined, infinite


@inline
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


@entry
def _information_deviations(rows: np.ndarray, deviations: np.ndarray, squares: np.ndarray) -> None:
    """The controls are u, v, u² − I_uu, uv − I_uv and v² − I_vv, and I_uu and I_vv have mean 1."""
    length = rows.shape[1] // WIDTH
    block = lanes_in(rows)
    for k in range(2):
        total = spread(0.0)
        for i in range(length):
            score, control = block[(_CONTROLS + k) * length + i], block[(_CONTROLS + 2 + 2 * k) * length + i]
            deviation = absolute(score * score - control - block[_ONE * length + i])
            lanes_in(deviations)[k * length + i] = deviation
            total += deviation * deviation
        lanes_in(squares)[k] = total


@entry
def _sum_residuals(rows: np.ndarray, products: np.ndarray, slopes: np.ndarray, totals: np.ndarray) -> None:
    """Regress each loss on 1 and the controls, and sum the squares and cubes of what is left."""
    _solve_normal_equations(products, slopes)
    length = rows.shape[1] // WIDTH
    block = lanes_in(rows)
    for k in range(len(totals)):
        squares = cubes = spread(0.0)
        for i in range(length):
            residual = block[(_LOSSES + k) * length + i]
            for factor in range(FIRST_LOSS):
                residual -= slopes[factor, FIRST_LOSS + k] * block[(_ONE + factor) * length + i]
            squares += residual * residual
            cubes += residual * residual * residual
        sums = advanced(lanes_in(totals), k * _TOTALS)
        sums[RESIDUAL_SQUARED], sums[RESIDUAL_CUBED] = squares, cubes


@inline
def _solve_normal_equations(products: np.ndarray, slopes: np.ndarray) -> None:
    """Gauss-Jordan elimination, in which a control that adds nothing to the others gets slope 0."""
    for row in range(FIRST_LOSS):
        for column in range(slopes.shape[1]):
            slopes[row, column] = 0.0
            for index in range(WIDTH):
                slopes[row, column] += products[row, column, index]
    negligible = 1e-10 * slopes[0, 0]
    for pivot in range(FIRST_LOSS):
        reciprocal = 1 / slopes[pivot, pivot] if slopes[pivot, pivot] > negligible else 0.0
        for column in range(slopes.shape[1]):
            slopes[pivot, column] *= reciprocal
        for row in range(FIRST_LOSS):
            multiple = slopes[row, pivot] if row != pivot else 0.0
            for column in range(slopes.shape[1]):
                slopes[row, column] -= multiple * slopes[pivot, column]
