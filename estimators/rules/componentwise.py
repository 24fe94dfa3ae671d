"""Weighted-average least squares: a rule in z, applied to each of the uncorrelated parts of a departure."""

import math
from dataclasses import dataclass

import numpy as np

from ..numerics.typing import Array
from . import averaging
from .combination import Combination, Fits
from .rule import Rule

ROOTS = ("symmetric", "eigen")


@dataclass(frozen=True, repr=False)
class Componentwise(Combination):
    """δ is estimated by P·â(P⁻¹D), where PP′ = Q. `root` says which P."""

    name: str
    rule: Rule
    root: str

    needs = averaging.NEEDS

    def apply(self, fits: Fits) -> Array:
        if self not in fits.worked_out:
            fits.worked_out[self] = self._estimates(fits)
        return fits.worked_out[self]

    def _estimates(self, fits: Fits) -> Array:
        variances = averaging.variances(fits)
        is_defined = np.isfinite(variances).all(axis=(1, 2))
        variances[~is_defined] = np.eye(fits.q)
        # Inverting the correlations keeps departures of very different sizes from spoiling each other.
        deviations = np.sqrt(np.einsum("rii->ri", variances))
        precisions = np.linalg.inv(variances / _outer(deviations))
        diagonal = np.sqrt(np.einsum("rii->ri", precisions))
        values, vectors = np.linalg.eigh(precisions / _outer(diagonal))
        units, roots = deviations / diagonal, np.sqrt(values)
        parts = roots * _times(vectors.mT, fits["delta_hat"].T / units)
        loadings = _times(vectors.mT, fits["b_hat"].T * units) / roots
        if self.root == "symmetric":
            parts, loadings = _times(vectors, parts), _times(vectors, loadings)
        shift = np.vecdot(loadings, parts - self.rule.estimate(parts)) / math.sqrt(fits.n)
        with np.errstate(all="ignore"):
            estimates = fits.wide * np.exp(shift / fits.wide) if self.rule.log_scale else fits.wide + shift
        return np.where(is_defined, estimates, math.nan)


def _outer(rows: Array) -> Array:
    return rows[:, :, None] * rows[:, None, :]


def _times(matrices: Array, rows: Array) -> Array:
    return np.vecdot(matrices, rows[:, None, :])
