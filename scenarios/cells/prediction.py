"""A cell's finite-n theory, from the influence of one observation on its two estimates and on z.

Let φ be the wide model's least-false parameter (the true one, inside the model), and φ° the narrow one's.
Each influence is linear in the log-density and its derivatives at φ and at φ°. The means are taken one order
further, to their terms in 1/n.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import unpacked
from ...estimators.likelihood.population import Moments, Quadrature
from ...estimators.likelihood.simulation import Simulation
from ...estimators.limit.finite_sample import FiniteSample
from ...estimators.limit.tolerance import Tolerance
from ...estimators.models.estimand import Focus
from ...estimators.numerics.threads import one_thread
from .experiment import Experiment
from .score_covariance import is_integrated, score_covariance

# Below this squared distance from γ₀, for one observation, the likelihood ratio is lost in noise.
_NEAR_BY_QUADRATURE, _NEAR_BY_SIMULATION = 1e-8, 1e-4
_NEAR_FOR_DRIFT = 0.01  # the same for the mean of z², below which its drift is lost too
_LARGEST_DRIFT = 0.5  # in standard deviations
_STEP = 1e-4  # for derivatives, in standard errors of one observation
_STATIONARY = 1e-3  # a squared Newton decrement


@one_thread()
def predict(cell: Experiment) -> list[FiniteSample | None]:
    """For each estimand, or None where the cell has no regular fit to expand around. No sample is fitted."""
    if not cell.skipped:
        try:
            with np.errstate(all="ignore"):
                influences = _Influences.of(cell)
                return [influences.theory(k, focus) for k, focus in enumerate(cell.estimands)]
        except (MisspecError, np.linalg.LinAlgError):
            pass
    return [None for _ in cell.estimands]


class _Drift(NamedTuple):
    """Of one fit, at the parameter `point` that it tends to."""

    point: np.ndarray
    bias: np.ndarray  # times n
    spreads: np.ndarray  # rows whose outer products sum to n times its covariance
    optimism: float  # twice what it gains in log-likelihood over `point`


@dataclass(frozen=True)
class _Influences:
    """An influence is a row of weights on the log-density, score and information at φ, and then at φ°."""

    cell: Experiment
    population: Quadrature | Simulation
    wide: np.ndarray
    narrow: np.ndarray
    at_wide: Moments
    at_narrow: Moments
    is_beyond_boundary: bool

    @classmethod
    def of(cls, cell: Experiment) -> "_Influences":
        source, null = replace(cell.source, with_information=False), cell.setting.source.parameters
        population = source.simulation() if cell.truth else source.quick_population()
        narrow = population.least_false() if cell.truth or (source.parameters != null).any() else null
        wide = source.parameters
        if cell.truth and isinstance(population, Simulation):
            wide = population.least_false(wide=True)
        if not np.isfinite([*narrow, *wide]).all():
            raise MisspecError("there is no least-false parameter")
        at_narrow, p = population.moments(narrow), len(cell.setting.theta)
        # Where the truth pushes γ against its boundary, both fits are expanded there.
        is_beyond = bool(cell.truth and cell.setting.model.boundary and at_narrow.score[p] <= 0)
        if is_beyond:
            return cls(cell, population, narrow, narrow, at_narrow, at_narrow, is_beyond)
        at_wide = population.moments(wide)
        if cell.truth and at_wide.score @ np.linalg.solve(at_wide.information, at_wide.score) > _STATIONARY:
            raise MisspecError("the wide least-false parameter is at an end of its range")
        return cls(cell, population, wide, narrow, at_wide, at_narrow, is_beyond)

    def theory(self, k: int, focus: Focus) -> FiniteSample | None:
        p, n = self._p, self.cell.setting.n
        true = self.cell.true_values[k] if self.cell.true_values else focus.value(self.wide)
        narrow_gradient, wide_gradient = focus.gradient(self.narrow)[:p], focus.gradient(self.wide)
        biases = [focus.value(self.narrow) - true, focus.value(self.wide) + wide_gradient @ self._step - true]
        z_mean, z_influence = self._z
        rows = np.vstack([narrow_gradient @ self._of_narrow, wide_gradient @ self._of_wide, z_influence])
        mean, covariance = math.sqrt(n) * np.append(biases, z_mean), rows @ self._covariance @ rows.T
        of_estimates = [self._estimand_drift(focus, fit) for fit in (self._narrow_fit, self._wide_fit)]
        drifts = np.append(of_estimates, self._z_drift) / math.sqrt(n)
        # A term that is not small shows that the expansion fails, as where γ is barely identified.
        if (drifts**2 <= _LARGEST_DRIFT**2 * covariance.diagonal() + 1e-20).all():
            mean += drifts
        variances = (
            narrow_gradient @ np.linalg.solve(self.at_narrow.information[:p, :p], narrow_gradient),
            wide_gradient @ np.linalg.solve(self._information, wide_gradient),
        )
        errors = np.sqrt(variances)
        if not np.isfinite([*mean, *covariance.flat, *errors]).all():
            return None
        np.linalg.cholesky(covariance[2:, 2:])
        return FiniteSample(mean, covariance, (float(errors[0]), float(errors[1])), self._tolerance, n)

    @property
    def _p(self) -> int:
        return len(self.cell.setting.theta)

    @property
    def _half(self) -> int:
        return len(self._covariance) // 2

    @cached_property
    def _narrow_fit(self) -> _Drift:
        return self._drift(self.narrow, self.at_narrow, self._of_narrow, self._half)

    @cached_property
    def _wide_fit(self) -> _Drift:
        if self.is_beyond_boundary:
            return self._narrow_fit
        return self._drift(self.wide, self.at_wide, self._of_wide, 0)

    def _drift(self, point: np.ndarray, moments: Moments, influence: np.ndarray, first_row: int) -> _Drift:
        """The bias of a maximum likelihood fit of the first few parameters, under any truth."""
        free, size = len(influence), len(point)
        information, with_fit = moments.information[:free, :free], self._covariance @ influence.T
        packed = with_fit[first_row + 1 + size : first_row + self._half]
        # How the information moves with the fit's error, and how it changes over the fit's own spread.
        pull = sum((unpacked(packed[:, j])[:free, j] for j in range(free)), np.zeros(free))
        values, vectors = np.linalg.eigh(influence @ with_fit)
        spreads = np.pad((vectors * np.sqrt(np.maximum(values, 0))).T, ((0, 0), (0, size - free)))
        spreads *= np.where(spreads[:, -1:] < 0, -1, 1)  # away from any boundary
        for spread in spreads:
            change = self.population.moments(point + _STEP * spread).information - moments.information
            pull += (change @ spread)[:free] / (2 * _STEP)
        bias = np.pad(-np.linalg.solve(information, pull), (0, size - free))
        return _Drift(point, bias, spreads, float(np.trace(information @ influence @ with_fit)))

    def _estimand_drift(self, focus: Focus, fit: _Drift) -> float:
        gradient = focus.gradient(fit.point)
        changes = [(focus.gradient(fit.point + _STEP * spread) - gradient) @ spread for spread in fit.spreads]
        return float(gradient @ fit.bias + sum(changes) / (2 * _STEP))

    @cached_property
    def _z_drift(self) -> np.ndarray:
        mean, influence = self._z
        if self.cell.z in ("known", "wald_narrow"):
            whitener = (
                self.cell.setting.tolerance.whitener
                if self.cell.z == "known"
                else self._whitener_at(self.narrow)
            )
            return whitener @ self._wide_fit.bias[self._p :]
        square = mean @ mean
        if (
            self.cell.z == "score"
            or self.cell.setting.n * square < _NEAR_FOR_DRIFT
            or self.is_beyond_boundary
        ):
            return np.zeros_like(mean)
        # What makes the mean of |z|² that of the likelihood ratio statistic.
        excess = (
            self._wide_fit.optimism
            - self._narrow_fit.optimism
            - np.trace(influence @ self._covariance @ influence.T)
        )
        return mean * excess / (2 * square)

    @cached_property
    def _information(self) -> np.ndarray:
        """At φ. Beyond a boundary the likelihood need not curve downwards, so the model's own serves."""
        return self._expected_at_null(self.narrow) if self.is_beyond_boundary else self.at_wide.information

    @cached_property
    def _tolerance(self) -> Tolerance:
        return Tolerance(self._information, len(self.wide) - self._p, self.cell.setting.model.boundary)

    @cached_property
    def _step(self) -> np.ndarray:
        """From φ to where the wide fit would go if no boundary held it."""
        if self.is_beyond_boundary:
            return np.linalg.solve(self._information, self.at_wide.score)
        return np.zeros_like(self.wide)

    @cached_property
    def _basis(self) -> np.ndarray:
        return np.eye(len(self._covariance))

    @cached_property
    def _narrow_score(self) -> np.ndarray:
        return self._basis[self._half + 1 :][: len(self.wide)]

    @cached_property
    def _of_wide(self) -> np.ndarray:
        return np.linalg.solve(self._information, self._basis[1 : 1 + len(self.wide)])

    @cached_property
    def _of_narrow(self) -> np.ndarray:
        p = self._p
        return np.linalg.solve(self.at_narrow.information[:p, :p], self._narrow_score[:p])

    @cached_property
    def _covariance(self) -> np.ndarray:
        cell, size = self.cell, len(self.wide)
        truth = replace(cell.source, with_information=False)
        covariance = score_covariance(cell.setting.source, truth, [self.wide, self.narrow])
        if cell.truth:
            return covariance
        # The score's covariance is known to be the information, and the rest is nearly linear in the score.
        scores, units = slice(1, 1 + size), np.sqrt(self._information.diagonal())
        scales = np.outer(units, units)
        slopes = covariance[:, scores] @ (
            np.linalg.pinv(covariance[scores, scores] / scales, hermitian=True) / scales
        )
        return covariance + slopes @ (self._information - covariance[scores, scores]) @ slopes.T

    @cached_property
    def _z(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of z/√n, and the influences on its q components."""
        p, kind = self._p, self.cell.z
        departure, of_departure = (self.wide + self._step - self.narrow)[p:], self._of_wide[p:]
        if kind == "lr":
            return self._likelihood_ratio(departure, of_departure)
        if kind == "known":
            whitener = self.cell.setting.tolerance.whitener
            return whitener @ departure, whitener @ of_departure
        if kind == "wald_narrow":
            return self._standardised(self._whitener_at, departure, of_departure)
        of_score = self._narrow_score[p:] - self.at_narrow.information[p:, :p] @ self._of_narrow
        return self._standardised(
            lambda at: np.linalg.inv(self._whitener_at(at)).T, self.at_narrow.score[p:], of_score
        )

    def _likelihood_ratio(
        self, departure: np.ndarray, of_departure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Along the whitened departure z is the root of the statistic; across it, the whitened γ̂."""
        whitener = self._tolerance.whitener
        wald, of_wald = whitener @ departure, whitener @ of_departure
        is_exact = is_integrated(self.cell.setting.source, self.cell.source)
        distance = self.at_wide.value - self.at_narrow.value
        if wald @ wald < (_NEAR_BY_QUADRATURE if is_exact else _NEAR_BY_SIMULATION) or not distance > 0:
            return wald, of_wald
        along, root = wald / np.linalg.norm(wald), math.sqrt(2 * distance)
        of_root = (self._basis[0] - self._basis[self._half]) / root
        return root * along, of_wald + np.outer(along, of_root - along @ of_wald)

    def _standardised(
        self, scaling: Callable[[np.ndarray], np.ndarray], vector: np.ndarray, influence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`vector` times a matrix that is estimated at the narrow fit, and so moves with it."""
        matrix = scaling(self.narrow)
        influence = matrix @ influence
        for j, of_theta in enumerate(self._of_narrow):
            step = _STEP / math.sqrt(self.at_narrow.information[j, j])
            slope = (scaling(self.narrow + step * np.eye(len(self.narrow))[j]) - matrix) / step
            influence += np.outer(slope @ vector, of_theta)
        return matrix @ vector, influence

    def _whitener_at(self, point: np.ndarray) -> np.ndarray:
        return Tolerance(self._expected_at_null(point), len(point) - self._p).whitener

    def _expected_at_null(self, point: np.ndarray) -> np.ndarray:
        return self.cell.setting.source.at(point).population().moments(point).information
