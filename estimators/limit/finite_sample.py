"""What any rule does at finite n, when its fits are taken as normal with the cell's own means and variances.

The limit takes every constant at γ₀, and that is most of its error. Here they are at the true distribution.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from ..numerics.panels import gauss
from ..numerics.roots import first_reaching_zero
from ..numerics.typing import Array
from ..rules.combination import Combination
from ..rules.quadrature import REACH, normal_density, smooth_edges
from ..rules.rule import Rule
from .experiment import LimitExperiment, on_linear_scale, quasi_normal
from .law import mean_absolute_normal
from .problem import Limit, Width
from .tolerance import Tolerance

_POWER_FOR_Z, _POWER_FOR_FITS = 13, 15  # of 2: how many quasi-random points
_NEGLIGIBLE_CHANCE = 1e-14
_FINE_PANELS = 128  # to a standard deviation of z, where the errors have no other noise to blur the nodes


@dataclass(frozen=True, eq=False)
class NormalMixture:
    """The law of an error: normal given each outcome, or a point where its standard deviation is 0."""

    centres: Array
    deviations: Array
    chances: Array
    wide_weights: Array

    def cdf(self, x: float) -> float:
        return float(self._below(x - self.centres) @ self.chances)

    def within(self, bound: Array | float) -> float:
        return float(
            (self._below(bound - self.centres) + self._below(bound + self.centres) - 1) @ self.chances
        )

    def _below(self, gaps: Array) -> Array:
        with np.errstate(over="ignore"):
            return ndtr(gaps / np.maximum(self.deviations, 1e-300))


@dataclass(frozen=True, eq=False)
class FiniteSample:
    """The finite-n theory of one estimand in one cell, with the methods of a `Limit`.

    `mean` and `covariance` are those of √n(μ̂_narrow − μ), √n(μ̂_wide − μ) and the q components of z.
    `standard_errors` are what √n times the two fits' own tend to. `tolerance` is at the true distribution.
    """

    mean: Array
    covariance: Array
    standard_errors: tuple[float, float]
    tolerance: Tolerance
    n: int
    gamma0: Array | float = 0.0
    _laws: dict[Combination, NormalMixture] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def regression(self) -> tuple[Array, Array, Array]:
        """A root of z's covariance, the errors' slopes on its noise, and their covariance given z."""
        root = np.linalg.cholesky(self.covariance[2:, 2:])
        slopes = np.linalg.solve(root, self.covariance[2:, :2]).T
        rest = self.covariance[:2, :2] - slopes @ slopes.T
        values, vectors = np.linalg.eigh(rest)
        is_noise = values > 1e-12 * self.covariance.diagonal()[:2].max()
        return root, slopes, (vectors * np.where(is_noise, values, 0)) @ vectors.T

    @cached_property
    def experiment(self) -> "FiniteExperiment":
        root, slopes, _ = self.regression
        b = np.linalg.solve(root.T, slopes[0] - slopes[1])
        return FiniteExperiment(
            self.tolerance, self.mean[2:], b, self.standard_errors[0], self.n, self.gamma0, False, self
        )

    def covers(self, rule: Combination) -> bool:
        return self.experiment.covers(rule)

    def law(self, rule: Combination) -> NormalMixture:
        if rule not in self._laws:
            self._laws[rule] = self._given_z(rule) if isinstance(rule, Rule) else self._by_simulation(rule)
        return self._laws[rule]

    def n_mse(self, rule: Combination) -> float:
        law = self.law(rule)
        return float((law.centres**2 + law.deviations**2) @ law.chances)

    def bias(self, rule: Combination) -> float:
        law = self.law(rule)
        return float(law.centres @ law.chances)

    def standard_deviation(self, rule: Combination) -> float:
        return math.sqrt(max(self.n_mse(rule) - self.bias(rule) ** 2, 0))

    def mean_absolute_error(self, rule: Combination) -> float:
        law = self.law(rule)
        deviations = np.maximum(law.deviations, 1e-9 * abs(law.centres) + 1e-100)
        return float(deviations * mean_absolute_normal(law.centres / deviations) @ law.chances)

    def median_absolute_error(self, rule: Combination) -> float:
        law = self.law(rule)
        return first_reaching_zero(lambda x: law.within(x) - 0.5, 0.0, 2 * math.sqrt(self.n_mse(rule)))

    def wide_share(self, rule: Combination) -> float:
        law = self.law(rule)
        return float(law.wide_weights @ law.chances)

    def coverage(self, rule: Combination, level: float, width: Width = "own") -> float:
        return self.law(rule).within(self._half_lengths(rule, level, width))

    def interval_length(self, rule: Combination, level: float, width: Width = "own") -> float:
        return 2 * float(self._half_lengths(rule, level, width) @ self.law(rule).chances)

    def _half_lengths(self, rule: Combination, level: float, width: Width) -> Array:
        weights = self.law(rule).wide_weights
        c = weights if width == "own" else np.ones(len(weights))
        return ndtri((1 + level) / 2) * ((1 - c) * self.standard_errors[0] + c * self.standard_errors[1])

    def _given_z(self, rule: Rule) -> NormalMixture:
        """Given z the weight is fixed, so the error is normal: one integral over z remains."""
        root, slopes, rest = self.regression
        if self.tolerance.q == 1:
            noise, chances = self._nodes(rule)
        else:
            noise = np.hstack(quasi_normal(self.tolerance.q, _POWER_FOR_Z))
            chances = np.full(noise.shape[1], 1 / noise.shape[1])
        z = self.mean[2:, None] + root @ noise
        statistic = z[0] if self.tolerance.q == 1 else np.linalg.norm(z, axis=0)
        weights = rule.weight(np.maximum(statistic, 0) if self.tolerance.boundary else statistic)
        # Beyond a boundary the wide fit is the narrow one.
        c = np.where(statistic > 0, weights, 0) if self.tolerance.boundary else weights
        shares = np.array([1 - c, c])
        centres = (shares * (self.mean[:2, None] + slopes @ noise)).sum(axis=0)
        variances = (shares * (rest @ shares)).sum(axis=0)
        return NormalMixture(centres, np.sqrt(np.maximum(variances, 0)), chances, weights)

    def _nodes(self, rule: Rule) -> tuple[Array, Array]:
        """Standardised values of z with their chances, on panels that end at the rule's jumps and at 0."""
        root, slopes, rest = self.regression
        centre, deviation = self.mean[2], root[0, 0]
        low, high = math.floor(centre - REACH * deviation), math.ceil(centre + REACH * deviation)
        is_blurred = rest.diagonal().min() > 0.01 * (slopes**2).max()
        steps = np.linspace(-REACH, REACH, 2 * REACH * (1 if is_blurred else _FINE_PANELS) + 1)
        z, widths = gauss(np.union1d(smooth_edges(rule.curve, low, high), centre + deviation * steps))
        noise = (z - centre) / deviation
        chances = normal_density(noise) * widths / deviation
        kept = chances > _NEGLIGIBLE_CHANCE
        return noise[None, kept], chances[kept]

    def _by_simulation(self, rule: Combination) -> NormalMixture:
        rule = on_linear_scale(rule)
        applied = [(rule.apply(fits), rule.wide_weights(fits)) for fits in self.experiment.batches(rule)]
        estimates, weights = np.hstack(applied)
        chances = np.full(len(weights), 1 / len(weights))
        return NormalMixture(math.sqrt(self.n) * estimates, np.zeros(len(weights)), chances, weights)


@dataclass(frozen=True, eq=False)
class FiniteExperiment(LimitExperiment):
    """The Gaussian fits of a finite sample. All their noise is drawn, since no part is common to all."""

    theory: FiniteSample

    @property
    def unseen_noise(self) -> float:
        return 0.0

    def _noise(self, halvings: int = 0) -> list[Array]:
        return quasi_normal(self.tolerance.q + 2, _POWER_FOR_FITS - halvings)

    def _draw(self, noise: Array) -> tuple[Array, Array, Array]:
        root, slopes, rest = self.theory.regression
        values, vectors = np.linalg.eigh(rest)
        own_noise = (vectors * np.sqrt(np.maximum(values, 0))) @ noise[-2:]
        z = self.a[:, None] + root @ noise[:-2]
        narrow, wide = self.theory.mean[:2, None] + slopes @ noise[:-2] + own_noise
        if self.tolerance.boundary:
            return np.maximum(z, 0), narrow, np.where(z[0] > 0, wide, narrow)
        return z, narrow, wide

    def _standard_errors(self) -> tuple[float, float]:
        return self.theory.standard_errors


Theory = Limit | FiniteSample
