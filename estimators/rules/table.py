"""Even weights c(z) as piecewise polynomials, so that a dear formula costs no more than a cheap one."""

from collections.abc import Callable

import numpy as np

from ..compiled.runtime.jit import entry
from ..numerics.typing import Array
from .rule import Curve

_TERMS = 6
_TOLERANCE = 1e-12
_PIECE_COUNTS = (256, 1024, 4096)
_USUAL_REACH = 40.0  # beyond this |z|, a piece that fails is left to the formula
_AS_INFINITE = 1e100
_BLOCK = 1024

_NODES = (1 - np.cos(np.linspace(0, np.pi, _TERMS))) / 2
_CHECKS = np.array([0.2, 0.5, 0.8])
_VALUES_TO_TERMS = np.linalg.inv(np.vander(_NODES, increasing=True)).T


class Table(Curve):
    """c(z) = `inner` for |z| ≤ `cut`, the smooth `formula(|z|)` beyond it, and `outer` at infinity.

    The pieces are even in scale/(scale + |z| − cut), which runs from 0 at infinity to 1 at the cut.
    Each is checked against the formula. One that misses holds NaN, and the formula serves there.
    """

    def __init__(
        self,
        formula: Callable[[Array], Array],
        *,
        inner: float,
        outer: float,
        cut: float = 0.0,
        scale: float = 3.0,
    ) -> None:
        self._formula, self._inner, self._outer = formula, float(inner), float(outer)
        self._cut, self._scale = float(cut), float(scale)
        self.breaks = (-self._cut, self._cut)
        for count in _PIECE_COUNTS:
            self._terms = self._fit(count)
            missed = np.flatnonzero(np.isnan(self._terms[:count, 0]))
            if not np.any(self._size_at((missed + 1) / count) < self._cut + _USUAL_REACH):
                break

    def fill_weights(self, z: Array, out: Array) -> None:
        read_only = z.view()
        read_only.flags.writeable = False  # so that one compiled signature serves every caller
        if _look_up(read_only, self._cut, self._scale, self._terms, out):
            missed = np.isnan(out) & ~np.isnan(z)
            out[missed] = self._exact(np.abs(z[missed]))

    def _size_at(self, position: Array) -> Array:
        with np.errstate(divide="ignore"):
            return self._cut + self._scale * (1 - position) / position

    def _exact(self, size: Array) -> Array:
        values = np.where(size == 0, self._inner, self._outer)
        ordinary = (size > 0) & (size < _AS_INFINITE)
        with np.errstate(under="ignore"):
            values[ordinary] = self._formula(size[ordinary])
        return values

    def _fit(self, count: int) -> Array:
        offsets = np.concatenate([_NODES, _CHECKS])
        values = self._exact(self._size_at((np.arange(count)[:, None] + offsets) / count))
        # Fitting the rise from each piece's start keeps constants, and c(∞), exact.
        terms = (values[:, :_TERMS] - values[:, :1]) @ _VALUES_TO_TERMS
        terms[:, 0] = values[:, 0]
        errors = terms @ np.vander(_CHECKS, _TERMS, increasing=True).T - values[:, _TERMS:]
        terms[np.abs(errors).max(axis=1) > _TOLERANCE * np.maximum(1, np.abs(terms[:, 0]))] = np.nan
        # Three constant pieces follow: just beyond the cut, within it, and undefined z.
        constants = np.zeros((3, _TERMS))
        constants[:, 0] = values[-1, _TERMS - 1], self._inner, np.nan
        return np.vstack([terms, constants])


@entry
def _look_up(z: Array, cut: float, scale: float, terms: Array, out: Array) -> bool:
    """Fill `out`, and say whether any of it is NaN. Positions have their own loop, which vectorises."""
    count = float(len(terms) - 3)
    flat = terms.reshape(terms.size)
    missed = False
    for start in range(0, len(z), _BLOCK):
        block, filled = z[start : start + _BLOCK], out[start : start + _BLOCK]
        for i in range(len(block)):
            beyond = abs(block[i]) - cut
            otherwise = count + 1 if beyond <= 0 else count + 2
            position = count * scale / (scale + beyond)
            filled[i] = position if beyond > 0 else otherwise
        for i in range(len(block)):
            piece = np.int32(filled[i])
            t = filled[i] - piece
            first = np.uint32(piece) * np.uint64(_TERMS)
            value = flat[first + np.uint64(_TERMS - 1)]
            for power in range(_TERMS - 2, -1, -1):
                value = value * t + flat[first + np.uint64(power)]
            filled[i] = value
        for i in range(len(block)):
            missed |= filled[i] != filled[i]
    return missed
