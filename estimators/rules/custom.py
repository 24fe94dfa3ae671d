"""A rule given as any function â(z)."""

import contextlib
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..errors import MisspecError
from ..numerics.typing import Array
from .rule import Curve

_STEP = 1e-6


class Function(Curve):
    """The weight is â(z)/z, with its limits taken numerically."""

    def __init__(self, estimate: Callable[[Array], Array]) -> None:
        self._estimate = estimate

    def renewed(self) -> "Function":
        """The same function, of which nothing is cached yet."""
        return Function(self._estimate)

    def estimates(self, z: Array) -> Array:
        estimates = np.full(z.shape, np.nan)
        ordinary = np.isfinite(z) & (z != 0)
        estimates[ordinary] = self._estimate(z[ordinary])
        estimates[z == 0] = self._at_zero
        for end in (-np.inf, np.inf):
            if (z == end).any():
                far, estimate = self._far(np.sign(end))
                estimates[z == end] = end * estimate / far if round(estimate / far, 9) else estimate
        return estimates

    def fill_weights(self, z: Array, out: Array) -> None:
        ordinary = np.isfinite(z) & (np.abs(z) >= _STEP**2)
        out.fill(np.nan)
        out[ordinary] = self._estimate(z[ordinary]) / z[ordinary]
        out[np.abs(z) < _STEP**2] = (self._beside_zero[1] - self._beside_zero[0]) / (2 * _STEP)
        for end in (-np.inf, np.inf):
            if (z == end).any():
                far, estimate = self._far(np.sign(end))
                out[z == end] = round(estimate / far, 9)

    @cached_property
    def _beside_zero(self) -> Array:
        return self._estimate(np.array([-_STEP, _STEP]))

    @cached_property
    def _at_zero(self) -> float:
        """â(0), or its limit where a formula such as (z² − 1)₊/z is 0/0."""
        value = self._try(0.0)
        return value if np.isfinite(value) else round(float(self._beside_zero.mean()), 5)

    def _far(self, sign: float) -> tuple[float, float]:
        """The farthest z at which the formula does not overflow, and â there."""
        trials = ((z, self._try(z)) for z in sign * np.array([1e12, 1e6, 1e2, 20]))
        return next((trial for trial in trials if np.isfinite(trial[1])), (sign, np.nan))

    def _try(self, z: float) -> float:
        with contextlib.suppress(MisspecError):
            return float(self._estimate(np.array([z]))[0])
        return np.nan
