"""Two fitted statsmodels models as one likelihood, with the narrow model's parameters first."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma
from statsmodels.discrete.discrete_model import Logit, Poisson, Probit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from ..errors import MisspecError

_SCALED = (families.Gaussian, families.Gamma, families.InverseGaussian)
_KINDS = {
    OLS: families.Gaussian,
    Logit: families.Binomial,
    Probit: lambda: families.Binomial(families.links.Probit()),
    Poisson: families.Poisson,
}


class Regression:
    """A fitted model, seen as a generalised linear one. Its `coefficients` are checked to be the maximum."""

    def __init__(self, results: Any, role: str) -> None:
        model: Any = getattr(results, "model", None)
        if type(model) not in (*_KINDS, GLM) or not hasattr(results, "params"):
            raise MisspecError(
                f"{role} must be the result of fit() of a statsmodels OLS, GLM, Logit, Probit or Poisson, "
                f"not {type(results if model is None else model).__name__}"
            )
        self.role, self.names, self.has_sigma = role, list(model.exog_names), type(model) is OLS
        self.labels: Any = model.data.row_labels
        self.y, self.x = np.asarray(model.endog, float), np.asarray(model.exog, float)
        self.coefficients = np.asarray(results.params, float)
        self.family: Any = model.family if type(model) is GLM else _KINDS[type(model)]()
        self.offset = self._each(model, "offset", 0) + self._each(model, "exposure", 0)
        self.repeats, self.precisions = (
            self._each(model, "freq_weights", 1),
            self._each(model, "var_weights", 1),
        )
        self.trials = self._each(model, "n_trials", 1)
        self.is_scaled = isinstance(self.family, _SCALED)
        if isinstance(self.family, families.Tweedie) or not (self.is_scaled or results.scale == 1):
            raise MisspecError(
                f"the {role} model has only a quasi-likelihood, and compare needs a likelihood"
            )
        self.is_robust = getattr(results, "cov_type", "nonrobust") != "nonrobust"
        if _rank(self.x) < self.x.shape[1]:
            raise MisspecError(
                f"the {role} model's columns are collinear: drop one of {', '.join(self.names)}"
            )
        self._check_maximum()

    def point(self, coefficients: np.ndarray) -> "Point":
        """The likelihood at these coefficients, with any scale at its own maximum."""
        predictor = self.x @ coefficients + self.offset
        mean = self.family.fitted(predictor)
        scale = self._scale(mean)
        loglik = float(self.family.loglike(self.y, mean, self.precisions, self.repeats, scale))
        return Point(self, coefficients, mean, scale, loglik)

    def refitted(self, basis: np.ndarray, start: np.ndarray) -> "Point":
        """The maximum over the coefficients that combine the columns of `basis`, by Fisher scoring."""
        here = self.point(start)
        for _ in range(500):
            score = basis.T @ here.score()
            step = solved(basis.T @ here.information() @ basis, score)
            if step @ score < 1e-16:
                break
            with np.errstate(all="ignore"):
                tries = (self.point(here.coefficients + basis @ step / 2**k) for k in range(30))
                better = next((there for there in tries if there.loglik > here.loglik), None)
            if better is None:
                break
            here = better
        return here

    def _each(self, model: Any, name: str, default: float) -> np.ndarray:
        given = getattr(model, name, None)
        return np.zeros(len(self.y)) + (default if given is None else np.asarray(given, float))

    def _scale(self, mean: np.ndarray) -> float:
        if not self.is_scaled:
            return 1.0
        if np.allclose(mean, self.y, rtol=0, atol=1e-13 * abs(self.y).max()):
            raise MisspecError(f"the {self.role} model fits the data exactly, so it has no maximum")
        deviance = float(self.family.deviance(self.y, mean, self.precisions, self.repeats))
        moment = deviance / self.repeats.sum()
        if not isinstance(self.family, families.Gamma) or not math.isfinite(moment):
            return moment

        def slope(scale: float) -> float:
            shapes = self.precisions / scale
            return self.repeats @ (self.precisions * (np.log(shapes) - digamma(shapes))) - deviance / 2

        # log ν − ψ(ν) lies between 1/(2ν) and 1/ν.
        root: Any = brentq(slope, moment / 2.1, moment * 1.1, xtol=1e-14 * moment)
        return root

    def _check_maximum(self) -> None:
        at = self.point(self.coefficients)
        step = solved(at.information(), at.score())
        # Under separation the score vanishes, but each Newton step still moves the predictor far.
        if not self.is_scaled and not abs(self.x @ step).max() < 0.02 and step @ at.score() < 1e-2:
            raise MisspecError(f"the {self.role} model has no maximum: its columns separate the outcomes")
        if not step @ at.score() < 1e-4:
            raise MisspecError(
                f"the {self.role} fit is not at the maximum of its likelihood: fit it to convergence, "
                "with no penalty or constraint"
            )


@dataclass(frozen=True, eq=False)
class Point:
    """The score and information are the sample's totals, for the coefficients."""

    regression: Regression
    coefficients: np.ndarray
    mean: np.ndarray
    scale: float
    loglik: float

    @property
    def parameters(self) -> np.ndarray:
        """What a focus is given."""
        if self.regression.has_sigma:
            return np.append(self.coefficients, math.sqrt(self.scale))
        return self.coefficients.copy()

    def score(self) -> np.ndarray:
        fit = self.regression
        return fit.x.T @ (self._weights() * (fit.y - self.mean) * fit.family.link.deriv(self.mean))

    def information(self, observed: bool = False) -> np.ndarray:
        fit, weights = self.regression, self._weights()
        if observed:
            link, variance = fit.family.link, fit.family.variance
            bend = variance.deriv(self.mean) / variance(self.mean)
            weights = weights * (
                1 + (fit.y - self.mean) * (bend + link.deriv2(self.mean) / link.deriv(self.mean))
            )
        return (fit.x.T * weights) @ fit.x

    def _weights(self) -> np.ndarray:
        fit = self.regression
        return fit.repeats * fit.precisions * fit.trials * fit.family.weights(self.mean) / self.scale


def nesting(narrow: Regression, wide: Regression) -> tuple[np.ndarray, list[int]]:
    """The matrix that turns narrow coefficients into wide ones, and the wide columns that are extra."""
    _check_same_data(narrow, wide)
    units = np.linalg.norm(wide.x, axis=0)
    embedding = np.linalg.lstsq(wide.x / units, narrow.x)[0]
    sizes = np.linalg.norm(narrow.x, axis=0)
    misses = np.linalg.norm(wide.x / units @ embedding - narrow.x, axis=0) / sizes
    if (misses > 1e-8).any():
        k = np.argmax(misses > 1e-8)
        swapped = "; the narrow model comes first" if len(narrow.names) > len(wide.names) else ""
        raise MisspecError(f"the models are not nested: the wide one lacks {narrow.names[k]}{swapped}")
    embedding[abs(embedding) < 1e-8 * sizes] = 0
    basis, extra = embedding, []
    for j in reversed(range(len(units))):
        wider = np.column_stack([basis, np.eye(len(units))[j]])
        if _rank(wider) == wider.shape[1]:
            basis, extra = wider, [j, *extra]
    if not extra:
        raise MisspecError("the two models are the same: the wide one needs at least one more parameter")
    return embedding / units[:, None], extra


def solved(information: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """J⁻¹`vector`, in whatever units."""
    units = np.sqrt(information.diagonal())
    return np.linalg.solve(information / np.outer(units, units), vector / units) / units


def _rank(matrix: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)))


def _check_same_data(narrow: Regression, wide: Regression) -> None:
    def kind(fit: Regression) -> tuple[Any, ...]:
        link = fit.family.link
        return type(fit.family), type(link), vars(link), getattr(fit.family, "alpha", None)

    if kind(narrow) != kind(wide):
        raise MisspecError("the models are not nested: their families or links differ")
    if len(narrow.y) != len(wide.y):
        raise MisspecError(
            f"the models are fitted to different rows: {len(narrow.y):,} and {len(wide.y):,}; "
            "drop the rows with missing values before fitting either"
        )
    relabelled = not (narrow.labels is None or wide.labels is None or narrow.labels.equals(wide.labels))
    if relabelled or not np.array_equal(narrow.y, wide.y):
        raise MisspecError("the models are fitted to different rows, or to different responses")
    for part in ("offset", "repeats", "precisions", "trials"):
        if not np.allclose(getattr(narrow, part), getattr(wide, part), rtol=1e-12, atol=1e-12):
            raise MisspecError("the models are not nested: their offsets, exposures or weights differ")
