"""Estimates in a binary regression whose likelihood has no maximum."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..compiled.solver import cones
from ..models.estimand import Focus
from ..models.evaluation import evaluate
from ..models.model import Model
from ..models.symbols import Expr
from ..status import NO_MAXIMUM, OK
from .fitter import SEPARATED, Fit

# A fit to separated data cannot seem to converge until some predictor is past this.
_SUSPECT = 11.0
_FAR = 1e100


def settle_separation(
    model: Model,
    fits: Sequence[Fit],
    estimands: Sequence[Focus],
    estimates: np.ndarray,
    columns_of: Callable[[np.ndarray], Mapping[Expr, np.ndarray]],
) -> None:
    """Correct statuses, log-likelihoods and `estimates` (by fit, estimand, sample) in place.

    `columns_of` gives the data, covariates and design constants of some of the samples. An estimand
    that depends on the coefficients through one linear form gets its limit, and any other gets NaN.
    """
    doubts = [(fit.status >= NO_MAXIMUM) | (fit.extreme > _SUSPECT) for fit in fits]
    coefficients = [_coefficients(model, fit.freed) for fit in fits]
    # A fit with the narrow model's coefficients shares its verdict.
    tested = [k for k in range(len(fits)) if k == 0 or coefficients[k] != coefficients[0]]
    doubted = np.flatnonzero(np.any([doubts[k] for k in tested], axis=0))
    columns = columns_of(doubted) if len(doubted) else {}
    verdicts = {}
    for k, fit in enumerate(fits):
        if k in tested and doubts[k].any():
            verdicts[k] = _verdict(
                model, fit, estimands, columns, doubted, doubts[k][doubted] | doubts[0][doubted]
            )
        fit.status[fit.status == NO_MAXIMUM] = OK
        if verdict := verdicts.get(k if k in tested else 0):
            where, forms, limits = verdict
            fit.status[where] = NO_MAXIMUM
            fit.loglik[where] = np.where(fit.loglik[where] >= SEPARATED, 0, fit.loglik[where])
            for e, focus in enumerate(estimands):
                estimates[k, e, where] = _limit(focus, fit.parameters[:, where], forms[e], limits[e])


@lru_cache(maxsize=256)
def _coefficients(model: Model, freed: int) -> dict[int, Expr]:
    """What each free parameter of the predictor multiplies, by the parameter's place."""
    p = len(model.theta)
    free = [k for k in range(len(model.parameters)) if k < p or freed >> (k - p) & 1]
    return {k: term for k in free if (term := model.predictor.diff(model.parameters[k])) != 0}


def _verdict(
    model: Model,
    fit: Fit,
    estimands: Sequence[Focus],
    columns: Mapping[Expr, np.ndarray],
    doubted: np.ndarray,
    chosen: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The separated samples, each estimand's linear form, and that form's limit in each such sample."""
    where, terms = doubted[chosen], _coefficients(model, fit.freed)
    values = {name: value[chosen] if np.ndim(value) == 2 else value for name, value in columns.items()}
    y = values[model.columns[0]]
    designs = np.stack(
        np.broadcast_arrays(np.empty((1, y.shape[1])), *(evaluate(t, values) for t in terms.values()))[1:], -1
    )
    forms = np.array([_linear_form(focus, tuple(terms)) for focus in estimands])
    # Orthonormal columns make the test's tolerance mean the same in any units.
    orthonormal, triangle = np.linalg.qr(designs)
    targets = np.nan_to_num(forms[:, list(terms)]) @ np.linalg.pinv(triangle, rcond=0)
    separated = fit.loglik[where] >= SEPARATED
    with np.errstate(invalid="ignore"):
        limits = np.where(np.nan_to_num(forms) @ fit.parameters[:, where] < 0, -1.0, 1.0)
    arrays = map(np.ascontiguousarray, (orthonormal, y, targets))
    cones.separation(*arrays, separated, limits, cones.workspace(*designs.shape[1:]))
    return where[separated], forms, limits[:, separated]


@lru_cache(maxsize=256)
def _linear_form(focus: Focus, free: tuple[int, ...]) -> np.ndarray:
    """The direction in which the estimand grows with the coefficients, or NaN if that direction varies."""
    size, places = len(focus.model.parameters), list(free)
    points = np.array([p.value for p in focus.model.parameters])[:, None] + np.zeros(2)
    # Coefficients this small keep a probability from saturating, in any units of the covariates.
    points[places] = 1e-12 * np.random.default_rng(0).uniform(1, 2, (len(places), 2))
    slopes = np.zeros((size, 2))
    slopes[places] = focus.gradient(points)[places]
    first, second = (slopes / np.maximum(np.linalg.norm(slopes, axis=0), 1e-300)).T
    return first if np.allclose(first, second, rtol=1e-6, atol=0) else np.full(size, np.nan)


def _limit(focus: Focus, parameters: np.ndarray, form: np.ndarray, limit: np.ndarray) -> np.ndarray:
    value = focus.value(parameters + _FAR * form[:, None] * (limit if form.any() else 0))
    return np.where(abs(value) > _FAR**0.5, np.copysign(np.inf, value), value)
