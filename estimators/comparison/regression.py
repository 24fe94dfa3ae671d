"""Two fitted statsmodels models as one likelihood, with the narrow model's parameters first."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma
from statsmodels.discrete.discrete_model import Logit, Poisson, Probit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS, WLS

from ..errors import MisspecError

_SCALED = (families.Gaussian, families.Gamma, families.InverseGaussian)
_KINDS = {
    OLS: families.Gaussian,
    WLS: families.Gaussian,
    Logit: families.Binomial,
    Probit: lambda: families.Binomial(families.links.Probit()),
    Poisson: families.Poisson,
}
_EPSILON = float(np.finfo(float).eps)
_SETTLED = 0.02  # the most that a Newton step from a maximum moves a linear predictor
_LEVEL = 1e-2  # a Newton decrement at which the likelihood has all but stopped rising
CONVERGED = 1e-4  # the Newton decrement, which is twice the log-likelihood still to be gained


class Regression:
    """A fitted model, seen as a generalised linear one. Its `coefficients` are checked to be the maximum.

    Attributes
    ----------
    covariance, degrees
        statsmodels' own for the coefficients, and the degrees of freedom of its intervals.
    known_scale : float or None
        The scale, unless it is a parameter of the likelihood.
    errors : str
        The kind of covariance and of scale, in words. It is empty for statsmodels' defaults.
    """

    def __init__(self, results: Any, role: str) -> None:
        model = _checked_model(results, role)
        self.role, self.names, self.has_sigma = role, list(model.exog_names), type(model) in (OLS, WLS)
        self.factors = _factors(model)
        self.coefficients = np.asarray(results.params, float)
        self._read_rows(model)
        # A binomial family keeps the trials of the last model that was made with it.
        self.family: Any = copy.copy(model.family) if type(model) is GLM else _KINDS[type(model)]()
        self.family.n = self.trials
        if _rank(self.x) < self.x.shape[1]:
            raise MisspecError(
                f"the {role} model's columns are collinear: drop one of {', '.join(self.names)}"
            )
        self._check_means()
        self._read_errors(results)
        self._check_maximum()

    def point(self, coefficients: np.ndarray) -> "Point":
        """The likelihood at these coefficients, with any free scale at its own maximum."""
        mean = self._mean(coefficients)
        if not self._admits(mean).all():
            return Point(self, coefficients, mean, math.nan, -math.inf)
        if not isinstance(self.family, _SCALED):
            # A far point's mean may round to the end of its range, where the link has no derivatives.
            mean = np.clip(mean, _EPSILON, 1 - _EPSILON if self._is_binomial else math.inf)
        scale = self.known_scale or self._scale(mean)
        if self.is_quasi:
            loglik = -self._deviance(mean) / (2 * scale)
        else:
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

    @property
    def _is_binomial(self) -> bool:
        return isinstance(self.family, families.Binomial)

    def _read_rows(self, model: Any) -> None:
        """Those that have any weight."""

        def each(name: str, default: float) -> np.ndarray:
            given = getattr(model, name, None)
            return np.zeros(len(model.endog)) + (default if given is None else np.asarray(given, float))

        precisions = each("weights" if type(model) is WLS else "var_weights", 1)
        weights = np.array([each("freq_weights", 1), precisions, each("n_trials", 1)])
        if (weights < 0).any():
            raise MisspecError(f"the {self.role} fit has negative weights")
        kept = weights.all(axis=0)
        self.repeats, self.precisions, self.trials = weights[:, kept]
        self.weightless = int((weights[1] == 0).sum())
        self.y, self.x = np.asarray(model.endog, float)[kept], np.asarray(model.exog, float)[kept]
        self.offset = (each("offset", 0) + each("exposure", 0))[kept]
        labels: Any = model.data.row_labels
        self.labels: Any = None if labels is None else labels[kept]

    def _read_errors(self, results: Any) -> None:
        try:
            self.covariance = np.asarray(results.cov_params(), float)
        except ValueError:
            self.covariance = np.full((1, 1), math.nan)
        if not (np.isfinite(self.covariance).all() and (self.covariance.diagonal() >= 0).all()):
            raise MisspecError(f"the {self.role} fit has no standard errors: see its cov_params()")
        degrees = getattr(results, "df_resid_inference", results.df_resid)
        self.degrees = float(degrees) if results.use_t else math.inf
        scale, is_scaled = float(results.scale), isinstance(self.family, _SCALED)
        self.is_quasi = isinstance(self.family, families.Tweedie) or not (is_scaled or scale == 1)
        self.is_robust = results.cov_type != "nonrobust"
        is_fixed = is_scaled and not self.has_sigma and not self._is_estimate(scale, results.df_resid)
        self.known_scale = scale if is_fixed or not is_scaled else None
        kinds = {
            f"cov_type {results.cov_type}": self.is_robust,
            "a quasi-likelihood": self.is_quasi,
            f"the scale fixed at {scale:g}": is_fixed,
        }
        self.errors = " and ".join(kind for kind, holds in kinds.items() if holds)

    def _is_estimate(self, scale: float, degrees: float) -> bool:
        """Whether it is Pearson's or the deviance's. The model's `scaletype` is only that of its last fit."""
        mean = self._mean(self.coefficients)
        pearson = self.repeats @ (self.precisions * (self.y - mean) ** 2 / self.family.variance(mean))
        return bool(np.isclose([pearson, self._deviance(mean)], scale * degrees, rtol=1e-6, atol=0).any())

    def _mean(self, coefficients: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.family.fitted(self.x @ coefficients + self.offset)

    def _admits(self, mean: np.ndarray) -> np.ndarray:
        if isinstance(self.family, families.Gaussian):
            return np.isfinite(mean)
        return (mean >= 0) & (mean <= 1 if self._is_binomial else np.isfinite(mean))

    def _check_means(self) -> None:
        mean = self._mean(self.coefficients)
        if len(outside := mean[~self._admits(mean)]):
            raise MisspecError(
                f"the {self.role} fit has means outside the range of the {type(self.family).__name__} "
                f"family, such as {outside[0]:.4g}: use a link that keeps them inside"
            )
        is_exact = np.allclose(mean, self.y, rtol=0, atol=1e-13 * abs(self.y).max())
        if is_exact and isinstance(self.family, _SCALED):
            raise MisspecError(f"the {self.role} model fits the data exactly, so it has no maximum")
        if isinstance(self.family, families.Gamma | families.InverseGaussian) and self.y.min() <= 0:
            raise MisspecError(f"the {self.role} model's family needs y above 0, not {self.y.min():g}")

    def _deviance(self, mean: np.ndarray) -> float:
        return float(self.family.deviance(self.y, mean, self.precisions * self.trials, self.repeats))

    def _scale(self, mean: np.ndarray) -> float:
        deviance = self._deviance(mean)
        moment = deviance / self.repeats.sum()
        if not isinstance(self.family, families.Gamma) or not math.isfinite(moment):
            return moment

        def slope(scale: float) -> float:
            shapes = self.precisions / scale
            return self.repeats @ (self.precisions * (np.log(shapes) - digamma(shapes))) - deviance / 2

        # log ν − ψ(ν) lies between 1/(2ν) and 1/ν.
        root: Any = brentq(slope, moment / 2.1, moment * 1.1, xtol=1e-14 * moment)
        return root

    def _is_separated(self, at: "Point") -> bool:
        """Then the score vanishes, but each Newton step still moves the predictor far."""
        step = solved(at.information(), at.score())
        return bool(not abs(self.x @ step).max() < _SETTLED and step @ at.score() < _LEVEL)

    def _check_maximum(self) -> None:
        at, free = self.point(self.coefficients), np.eye(len(self.names))
        try:
            decrement = solved(at.information(), at.score()) @ at.score()
            # A far point moves as much if the fit stopped a little early, but only until it is finished.
            suspect = not isinstance(self.family, _SCALED) and self._is_separated(at)
            separated = suspect and self._is_separated(self.refitted(free, self.coefficients))
        except np.linalg.LinAlgError:
            decrement, separated = math.nan, True
        if separated:
            raise MisspecError(f"the {self.role} model has no maximum: its columns separate the outcomes")
        if not decrement < CONVERGED:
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
    if narrow.errors and not wide.errors:
        raise MisspecError(f"the narrow fit has {narrow.errors}, but the wide one has not: fit both alike")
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


def inverse(information: np.ndarray) -> np.ndarray:
    return np.array([solved(information, unit) for unit in np.eye(len(information))])


def _checked_model(results: Any, role: str) -> Any:
    model: Any = getattr(results, "model", None)
    if type(model) not in (*_KINDS, GLM) or not hasattr(results, "params"):
        raise MisspecError(
            f"{role} must be the result of fit() of a statsmodels OLS, WLS, GLM, Logit, Probit or Poisson, "
            f"not {type(results if model is None else model).__name__}; combine takes any two estimates"
        )
    if type(results).__name__.startswith(("Regularized", "L1")) or getattr(results, "regularized", False):
        raise MisspecError(f"the {role} fit is penalised: use fit(), not fit_regularized()")
    if model.endog is None or model.exog is None:
        raise MisspecError(f"the {role} fit has no data, as after remove_data(): fit it again")
    if np.ndim(model.endog) != 1:
        raise MisspecError(f"the {role} model has several responses: give it one column of numbers")
    if not np.isfinite(np.asarray(results.params, float)).all():
        raise MisspecError(f"the {role} fit has no finite estimates: look for missing values in its data")
    return model


def _factors(model: Any) -> dict[str, list[str]]:
    """The columns of each term of a formula that has several."""
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    slices = getattr(spec, "term_name_slices", None) or getattr(spec, "term_slices", {})
    terms = {str(term): list(model.exog_names[columns]) for term, columns in slices.items()}
    return {term: columns for term, columns in terms.items() if len(columns) > 1}


def _rank(matrix: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)))


def _check_same_data(narrow: Regression, wide: Regression) -> None:
    def kind(fit: Regression) -> tuple[Any, ...]:
        link = fit.family.link
        shapes = [getattr(fit.family, name, None) for name in ("alpha", "var_power")]
        return type(fit.family), type(link), vars(link), shapes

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
