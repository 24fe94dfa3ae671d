"""Two nested regressions and a focus, in the theory's order: the narrow coefficients, any σ, and γ."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import MisspecError
from ..limit.tolerance import Tolerance
from ..rules.submodels import freed
from ..z import statistic
from .fic import loadings
from .focus import Focus
from .regression import CONVERGED, Point, Regression, nesting, solved
from .terms import Terms
from .two_estimates import ROUNDING, Pair

MOST_TERMS = 12
_STEP = 1e-3  # of a parameter's standard error, were the others known


class NestedFits:
    """`at_narrow` and `at_wide` are the two fits, as points of the wide likelihood."""

    def __init__(self, narrow: Regression, wide: Regression, function: Callable[[Any], Any]) -> None:
        self.narrow, self.wide = narrow, wide
        self.focus = Focus(function, [*wide.names, "sigma"] if wide.has_sigma else wide.names)
        self.embedding, extra = nesting(narrow, wide)
        self.extra = np.eye(len(wide.names))[:, extra]
        self.n, self.gamma_names = round(wide.repeats.sum()), [wide.names[j] for j in extra]
        self.q, self.p = len(extra), len(self.focus.parameters) - len(extra)
        factors = {name: [c for c in each if c in self.gamma_names] for name, each in wide.factors.items()}
        self.terms = Terms(self.gamma_names, {name: each for name, each in factors.items() if each})
        self.at_narrow = wide.point(self.embedding @ narrow.coefficients)
        self.at_wide = wide.point(wide.coefficients)
        if self.at_wide.loglik < self.at_narrow.loglik - CONVERGED:
            raise MisspecError(
                "the wide fit's likelihood is below the narrow one's, so it is not the maximum: "
                "start it from the narrow fit"
            )
        self.gamma_hat = np.linalg.solve(self.order, self.at_wide.parameters)[self.p :]

    @cached_property
    def order(self) -> np.ndarray:
        """The matrix that turns parameters in the theory's order into what the focus is given."""
        size, count = self.embedding.shape
        order = np.zeros((self.p + self.q, self.p + self.q))
        order[:size, :count], order[:size, self.p :] = self.embedding, self.extra
        order[size:, count : self.p] = 1
        return order

    @cached_property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.information(self.at_narrow) / self.n, self.q)

    @property
    def logliks(self) -> np.ndarray:
        """The two maxima, which a quasi-likelihood lacks."""
        return (
            np.full(2, np.nan)
            if self.wide.is_quasi
            else np.array([self.at_narrow.loglik, self.at_wide.loglik])
        )

    @property
    def has_likelihood_errors(self) -> bool:
        """Whether the fits' covariances come from one likelihood, which makes the narrow fit efficient."""
        return not (self.wide.is_robust or self.wide.is_quasi) and self.narrow.errors == self.wide.errors

    @cached_property
    def submodels(self) -> dict[int, Point]:
        """The fit of each submodel that splits no term, by its number."""
        if len(self.terms.bits) > MOST_TERMS:
            raise MisspecError(f"submodels serve up to {MOST_TERMS} extra terms, not {len(self.terms.bits)}")
        return {member: self.submodel(member) for member in self.terms.submodels}

    def submodel(self, member: int) -> Point:
        if member in (0, 2**self.q - 1):
            return self.at_wide if member else self.at_narrow
        basis = np.column_stack([self.embedding, self.extra[:, freed(member, self.q)]])
        return self.wide.refitted(basis, self.at_narrow.coefficients)

    def summary_of(self, member: int) -> tuple[float, float, float]:
        """A submodel's estimate, log-likelihood and standard error, as its own fit would report them."""
        point, kept = self.submodel(member), [*range(self.p), *(self.p + j for j in freed(member, self.q))]
        gradient, information = self.gradient(point)[kept], self.information(point, observed=True)
        variance = float(gradient @ solved(information[np.ix_(kept, kept)], gradient))
        if self.wide.has_sigma:
            variance *= self.n / (self.n - len(kept) + 1)
        return self.value(point), point.loglik, math.sqrt(max(variance, 0))

    def value(self, at: Point) -> float:
        return self.focus.value(at.parameters)

    def gradient(self, at: Point) -> np.ndarray:
        return self.order.T @ self._given_gradient(at)

    def information(self, at: Point, observed: bool = False) -> np.ndarray:
        return self.order.T @ self._given_information(at, observed) @ self.order

    @cached_property
    def covariance(self) -> np.ndarray:
        """The wide fit's own."""
        undo = np.linalg.inv(self.order)
        return undo @ self._with_sigma(self.wide, self.at_wide) @ undo.T

    @cached_property
    def variances(self) -> tuple[float, float]:
        """Of the narrow and the wide estimate, each from its own fit's covariance."""
        narrow, wide = self.gradient(self.at_narrow)[: self.p], self._given_gradient(self.at_wide)
        if not wide.any():
            raise MisspecError("the focus does not depend on the parameters")
        if self.wide.has_sigma and wide[-1] and not self.has_likelihood_errors:
            raise MisspecError(f"the focus depends on sigma, which has no variance under {self.wide.errors}")
        return (
            max(float(narrow @ self._with_sigma(self.narrow, self.at_narrow) @ narrow), 0),
            max(float(wide @ self._with_sigma(self.wide, self.at_wide) @ wide), 0),
        )

    def statistic(self, kind: str) -> float:
        information = self.information(self.at_narrow)
        score = np.append(np.zeros(self.p), self.extra.T @ self.at_narrow.score())
        at_null = score[:, None], information[np.tril_indices(len(score))][:, None]
        rise = np.array([self.at_wide.loglik - self.at_narrow.loglik])
        return float(statistic(kind, self.gamma_hat[:, None], rise, at_null, None)[0])

    def pair(self) -> Pair:
        """The two estimates, with their joint covariance from the wide fit's, whatever its kind.

        With several departures, the one that counts is their effect on the estimate.
        """
        gradient, covariance, p = self.gradient(self.at_wide), self.covariance, self.p
        narrow = loadings(self.information(self.at_wide), gradient, range(p))
        var_narrow, var_wide = self.variances
        if self.narrow.errors != self.wide.errors:
            var_narrow = float(narrow @ covariance @ narrow)
        effects = (gradient - narrow)[p:]
        direction, slope = (np.ones(1), effects[0]) if self.q == 1 else (effects, 1.0)
        gamma_hat, with_gamma = float(direction @ self.gamma_hat), covariance[:, p:] @ direction
        var_gamma, cross = float(direction @ with_gamma[p:]), float(gradient @ with_gamma)
        if not var_wide or (self.q == 1 and not var_gamma):
            raise MisspecError(f"the wide fit has a standard error of 0 under {self.wide.errors}")
        if slope**2 * var_gamma <= ROUNDING * var_wide:
            # The departures leave this estimate alone, as in a balanced design, so all rules agree.
            cross = slope = 0.0
            if self.q > 1:
                gamma_hat, var_gamma = 0.0, var_wide
        estimates = self.value(self.at_narrow), self.value(self.at_wide)
        return Pair(*estimates, var_narrow, var_wide, gamma_hat, var_gamma, cross, slope, self.n)

    def _with_sigma(self, fit: Regression, at: Point) -> np.ndarray:
        """A fit's covariance, with a row for σ if the focus gets one."""
        if not self.wide.has_sigma:
            return fit.covariance
        covariance = np.pad(fit.covariance, (0, 1))
        covariance[-1, -1] = at.scale / (2 * (self.n - len(fit.names)))
        return covariance

    def _given_information(self, at: Point, observed: bool = False) -> np.ndarray:
        information = np.pad(at.information(observed), (0, int(self.wide.has_sigma)))
        if self.wide.has_sigma:
            information[-1, -1] = 2 * self.n / at.scale
        return information

    def _given_gradient(self, at: Point) -> np.ndarray:
        return self.focus.gradient(at.parameters, _STEP / np.sqrt(self._given_information(at).diagonal()))
