"""What an analyst can estimate of the limit problem: Q̂, b̂ and r̂, from the wide fit's observed information."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...estimators.likelihood.fitter import Fit, eliminated
from ...estimators.models.estimand import Focus
from ...estimators.rules.combination import hausman
from ...estimators.status import NO_MAXIMUM


class Geometry:
    """With the information as LDL′, the departures' block of L and D factors nQ⁻¹.

    Samples run along the last axis, and estimands along the first.
    """

    def __init__(
        self, wide: Fit, observed: np.ndarray, estimands: Sequence[Focus], values: np.ndarray, p: int, n: int
    ) -> None:
        size, self._p, self._n = len(wide.parameters), p, n
        solved = [eliminated(focus.gradient(wide.parameters), observed[1 + size :]) for focus in estimands]
        self._parts, (_, pivots, self._entry) = np.array([each[0] for each in solved]), solved[0]
        # At an edge the likelihood may curve the wrong way, and then only the curvature's size is of use.
        self._pivots = np.where((wide.status >= NO_MAXIMUM) | (pivots == 0), np.nan, abs(pivots))
        with np.errstate(invalid="ignore"):
            self._difference = values[-1] - values[0]

    @cached_property
    def b(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return -np.einsum("rij,ejr->eir", self._lower, self._parts[:, self._p :])

    @property
    def variance(self) -> np.ndarray:
        """Q̂'s lower triangle, row by row."""
        inverse = np.linalg.inv(np.where(np.isfinite(self._lower), self._lower, 0))
        whole = self._n * inverse.mT @ (inverse / self._pivots[self._p :].T[:, :, None])
        return whole[:, *np.tril_indices(whole.shape[1])].T

    @cached_property
    def r(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            added, total = self._shares[:, self._p :].sum(axis=1), self._shares.sum(axis=1)
            return np.sqrt(np.where(total == 0, 0, added / total))

    @cached_property
    def hausman(self) -> np.ndarray:
        deviations = np.sqrt(self._shares[:, self._p :].sum(axis=1))
        # What is left of a b that is 0 is rounding.
        deviations[self.r < math.sqrt(np.finfo(float).eps)] = 0
        return hausman(self._difference, deviations, self.b.swapaxes(0, 1))

    @cached_property
    def _shares(self) -> np.ndarray:
        """Of the wide estimate's variance, for each parameter in turn."""
        with np.errstate(all="ignore"):
            return self._parts**2 / self._pivots

    @cached_property
    def _lower(self) -> np.ndarray:
        q = len(self._pivots) - self._p
        lower, (rows, columns) = np.tile(np.eye(q), (self._pivots.shape[1], 1, 1)), np.tril_indices(q, -1)
        lower[:, rows, columns] = self._entry(self._p + rows, self._p + columns).T
        return lower
