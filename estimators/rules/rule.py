"""A rule: the estimate â(z) of a, or equally the weight c(z) = â(z)/z of the wide fit (5.4, 5.8)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.typing import Array
from .combination import Combination, Fits

_FAR_Z = 100.0
_PROBED_Z = np.linspace(-12, 12, 481)
# Stands in for an infinite z where c(z)·z would be 0·∞.
_HUGE = 1e12
_BLOCK = 4096  # replicates whose temporary arrays stay in the processor's cache


class Curve:
    """The function behind a rule. Its methods take flat, contiguous arrays."""

    breaks: tuple[float, ...] = ()  # known jumps and kinks; quadrature finds any others
    constant: float | None = None

    def fill_weights(self, z: Array, out: Array) -> None:
        raise NotImplementedError

    def weights(self, z: Array) -> Array:
        out = np.empty(z.shape)
        self.fill_weights(z, out)
        return out

    def estimates(self, z: Array) -> Array:
        weights = self.weights(z)
        if np.isinf(z).any():
            z = np.where(np.isinf(z) & (weights == 0), np.copysign(_HUGE, z), z)
            weights = self.weights(z)
        return weights * z


class Constant(Curve):
    """A weight that ignores z, even where z is undefined."""

    def __init__(self, c: float) -> None:
        self.constant = float(c)

    def fill_weights(self, z: Array, out: Array) -> None:
        out.fill(self.constant)


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Combination):
    """A rule in z: the weight c(z) on the wide estimate, and the rest on the narrow. `rule` makes one.

    Attributes
    ----------
    name : str
        Its call, such as ``"pretest(m=1)"``.
    curve : Curve
        The function behind it.
    log_scale : bool
        Whether it combines the logarithms of the estimates.
    """

    name: str
    curve: Curve
    log_scale: bool = False

    @property
    def constant(self) -> float | None:
        return self.curve.constant

    @property
    def selects(self) -> bool:
        return self._selects

    @cached_property
    def _selects(self) -> bool:
        return set(self.weight(_PROBED_Z).tolist()) == {0, 1}

    @property
    def always_keeps_narrow(self) -> bool:
        return bool((self.weight([-_FAR_Z, _FAR_Z]) != 1).any())

    def apply(self, fits: Fits) -> Array:
        return self.combine(fits.narrow, fits.wide, fits.z)

    def wide_weights(self, fits: Fits) -> Array:
        return self.weight(fits.z)

    def estimate(self, z: ArrayLike) -> Array:
        """â(z), the rule's estimate of a, with the shape of `z`."""
        return self.curve.estimates(_flat(z)).reshape(np.shape(z))[()]

    def weight(self, z: ArrayLike, out: Array | None = None) -> Array:
        """c(z), with its limits at 0 and ±∞. `out` is a contiguous row to fill."""
        if out is None:
            return self.curve.weights(_flat(z)).reshape(np.shape(z))[()]
        if out.shape != (np.size(z),):
            raise ValueError(f"out has shape {out.shape}, but z has {np.size(z)} values")
        self.curve.fill_weights(_flat(z), out)
        return out

    def combine(self, narrow: ArrayLike, wide: ArrayLike, z: ArrayLike) -> Array:
        """(1 − c)·narrow + c·wide, or the same of their logarithms."""
        arrays = np.broadcast_arrays(narrow, wide, z)
        first, second, flat_z = map(_flat, arrays)
        combined = np.empty(len(flat_z))
        for start in range(0, len(flat_z), _BLOCK):
            block = slice(start, start + _BLOCK)
            c = self.curve.weights(flat_z[block])
            combined[block] = average(
                np.array([first[block], second[block]]), np.array([1 - c, c]), self.log_scale
            )
        return combined.reshape(arrays[0].shape)[()]


def average(estimates: Array, weights: Array, log_scale: bool) -> Array:
    """The weighted mean down the rows. An estimate of no weight is ignored, even if it is NaN."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        if not log_scale:
            mean = (weights * estimates).sum(axis=0)
            return (
                mean
                if np.isfinite(mean).all()
                else np.where(weights == 0, 0, weights * estimates).sum(axis=0)
            )
        mean = np.exp(np.where(weights == 0, 0, weights * np.log(estimates)).sum(axis=0))
    # An estimate with all the weight stays as it is, even if it has no logarithm.
    for estimate, weight in zip(estimates, weights, strict=True):
        mean = np.where(weight == 1, estimate, mean)
    return mean[()]


def _flat(z: ArrayLike) -> Array:
    return np.asarray(z, dtype=float).ravel()
