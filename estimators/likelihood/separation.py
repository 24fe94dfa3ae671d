"""Which fits of a binary regression have no maximum, and the limits of their estimates."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compiled.solver import cones
from ..models.estimand import Focus
from ..models.evaluation import evaluate
from ..models.model import Model
from ..models.symbols import Expr
from ..status import NO_MAXIMUM, OK
from .fitter import SEPARATED, Fit
from .linear_forms import LinearForms, linear_forms

# A fit to separated data cannot seem to converge until some predictor is past this.
_SUSPECT = 11.0
_NO_RANK, _NO_SHARE = 1e-12, 1e-8  # a singular value of columns of length 1, and a part of a slope


class _Separation(NamedTuple):
    """The separated samples, and what becomes of each estimand's linear forms in them."""

    samples: np.ndarray
    forms: list[LinearForms]
    limits: list[np.ndarray]  # by form and sample: ±1 for ±∞, 0 for a finite limit and NaN for none
    signed_rows: np.ndarray  # each sample's design, signed by y


def settle_separation(
    model: Model,
    fits: Sequence[Fit],
    estimands: Sequence[Focus],
    estimates: np.ndarray,
    columns_of: Callable[[np.ndarray], Mapping[Expr, np.ndarray]],
) -> np.ndarray:
    """Correct statuses, log-likelihoods and `estimates` (by fit, estimand, sample) in place.

    `columns_of` gives the data, covariates and design constants of some of the samples. An estimate that
    the data leave open becomes the midpoint of what they allow, or NaN if that has no bound.
    Returns where a midpoint was taken.
    """
    doubts = [(fit.status >= NO_MAXIMUM) | (fit.extreme > _SUSPECT) for fit in fits]
    coefficients = [_coefficients(model, fit.freed) for fit in fits]
    # A fit with the narrow model's coefficients shares its verdict.
    tested = [k for k in range(len(fits)) if k == 0 or coefficients[k] != coefficients[0]]
    doubted = np.flatnonzero(np.any([doubts[k] for k in tested], axis=0))
    columns = columns_of(doubted) if len(doubted) else {}
    separations: dict[int, _Separation] = {}
    midpoints = np.zeros(estimates.shape, bool)
    for k, fit in enumerate(fits):
        if k in tested and doubts[k].any():
            chosen = doubts[k][doubted] | doubts[0][doubted]
            separations[k] = _separation(model, fit, estimands, columns, doubted, chosen)
        fit.status[fit.status == NO_MAXIMUM] = OK
        if separation := separations.get(k if k in tested else 0):
            samples = separation.samples
            fit.status[samples] = NO_MAXIMUM
            fit.loglik[samples] = np.where(fit.loglik[samples] >= SEPARATED, 0, fit.loglik[samples])
            for e, (forms, limits) in enumerate(zip(separation.forms, separation.limits, strict=True)):
                low, high = forms.allowed_range(fit.parameters[:, samples], limits, separation.signed_rows)
                is_open = (low != high) & np.isfinite(low) & np.isfinite(high)
                with np.errstate(invalid="ignore"):
                    midpoint = np.where(is_open, (low + high) / 2, np.nan)
                estimates[k, e, samples] = np.where(low == high, low, midpoint)
                midpoints[k, e, samples] = is_open
    return midpoints


def can_take_midpoints(focus: Focus) -> bool:
    """Whether separation can leave this estimand anywhere in a bounded range."""
    model = focus.model
    if model.predictor is None:
        return False
    return linear_forms(focus, tuple(_coefficients(model, 2 ** len(model.gamma) - 1))).has_bounds


@lru_cache(maxsize=256)
def _coefficients(model: Model, freed: int) -> dict[int, Expr]:
    """What each free parameter of the predictor multiplies, by the parameter's place."""
    p = len(model.theta)
    free = [k for k in range(len(model.parameters)) if k < p or freed >> (k - p) & 1]
    return {k: term for k in free if (term := model.predictor.diff(model.parameters[k])) != 0}


def _separation(
    model: Model,
    fit: Fit,
    estimands: Sequence[Focus],
    columns: Mapping[Expr, np.ndarray],
    doubted: np.ndarray,
    chosen: np.ndarray,
) -> _Separation:
    samples, terms = doubted[chosen], _coefficients(model, fit.freed)
    values = {name: value[chosen] if np.ndim(value) == 2 else value for name, value in columns.items()}
    y = values[model.columns[0]]
    designs = np.stack(
        np.broadcast_arrays(np.empty((1, y.shape[1])), *(evaluate(t, values) for t in terms.values()))[1:], -1
    )
    forms = [linear_forms(focus, tuple(terms)) for focus in estimands]
    slopes = np.concatenate([each.slopes for each in forms])

    whitened = _whitened_at_any_rank if model.is_dependent else _whitened
    orthonormal, targets, deficient, unidentified = whitened(designs, slopes)
    separated = fit.loglik[samples] >= SEPARATED
    with np.errstate(invalid="ignore"):
        limits = np.where(slopes @ fit.parameters[list(terms)][:, samples] < 0, -1.0, 1.0)
    arrays = map(np.ascontiguousarray, (orthonormal, y, targets))
    cones.separation(*arrays, separated, limits, cones.workspace(*designs.shape[1:]))
    # Where a series never reaches some state, the maximum is not unique, even without separation.
    limits = np.where(unidentified.T, np.nan, np.where(separated, limits, 0))
    separated |= deficient

    by_estimand = np.split(limits[:, separated], np.cumsum([len(each.slopes) for each in forms])[:-1])
    signed_rows = ((2 * y[..., None] - 1) * designs)[separated]
    return _Separation(samples[separated], forms, by_estimand, signed_rows)


class _Whitened(NamedTuple):
    """Designs with orthonormal columns, which make the test's tolerance mean the same in any units."""

    designs: np.ndarray
    slopes: np.ndarray  # in the same basis: by design, form and column
    deficient: np.ndarray  # whether each design's columns are linearly dependent
    unidentified: np.ndarray  # by design and form, whether that leaves the form open


def _whitened(designs: np.ndarray, slopes: np.ndarray) -> _Whitened:
    orthonormal, triangle = np.linalg.qr(designs)
    targets = slopes @ np.linalg.pinv(triangle, rcond=0)
    return _Whitened(orthonormal, targets, np.zeros(1, bool), np.zeros((1, 1), bool))


def _whitened_at_any_rank(designs: np.ndarray, slopes: np.ndarray) -> _Whitened:
    lengths = np.linalg.norm(designs, axis=1, keepdims=True)
    lengths[lengths == 0] = 1
    basis, values, rotation = np.linalg.svd(designs / lengths, full_matrices=False)
    kept, rotated = values[:, None] > _NO_RANK, slopes / lengths @ rotation.mT
    lost, whole = (np.linalg.norm(part, axis=2) for part in (rotated * ~kept, rotated))
    targets = rotated / np.where(kept, values[:, None], np.inf)
    return _Whitened(basis * kept, targets, values[:, -1] <= _NO_RANK, lost > _NO_SHARE * whole)
