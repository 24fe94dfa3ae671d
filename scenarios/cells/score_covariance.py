"""The joint covariance, under a cell's true distribution, of the log-density and its derivatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...estimators.compiled.codegen.moments import on_support
from ...estimators.models.symbols import Normal
from ..design import Design
from .source import Source

_MOST_ROWS = 256
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no layout
_GRID = np.linspace(-7, 7, 141)  # its sinh gives the nodes, in interquartile ranges from the median
_MOST_COUNTS = 400
_NEGLIGIBLE_WEIGHT = 1e-40
_INDEPENDENT_VALUES, _DEPENDENT_VALUES = 2**19, 2**22
_SAVING = 8
_MOST_NUMBERS = 2**23
_LONGEST_SERIES = _FEWEST_SERIES = 256


def is_integrated(model: Source, truth: Source) -> bool:
    """Whether expectations under `truth` come from quadrature, and not from draws."""
    return truth.sampler is model.sampler and model.model.has_quadrature


def score_covariance(model: Source, truth: Source, points: Sequence[np.ndarray]) -> np.ndarray:
    """Of one observation's log-density, score and packed information, at each of `points` in turn.

    `truth` makes the data, and may be outside the model. Covariates that are fixed add no variance.
    """
    # Inside the model the caller knows the score's own covariance, which is most of the rest.
    saving = _SAVING if truth.sampler is model.sampler else 1
    if is_integrated(model, truth):
        observations, weights = _nodes(truth)
        unbiasing = 1.0
    elif truth.sampler.may_be_dependent or model.model.is_dependent:
        return _from_whole_samples(truth, points, _DEPENDENT_VALUES // saving)
    else:
        observations = _draws(truth, _INDEPENDENT_VALUES // saving)
        weights = np.full(observations.shape[1:], 1 / observations.shape[2])
        unbiasing = observations.shape[2] / (observations.shape[2] - 1)
    values = np.concatenate([_one_by_one(model, point, observations) for point in points])
    values = np.where(weights > 0, values, 0)
    means = (values * weights).sum(axis=2, keepdims=True)
    centred = values - (means.mean(axis=1, keepdims=True) if truth.design.formulas else means)
    weighted = (centred * np.sqrt(weights)).reshape(len(values), -1)
    return unbiasing * weighted @ weighted.T / len(weights)


def _one_by_one(model: Source, point: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """The expansion of each observation's log-density, taken as a sample of one with its covariates."""
    own_covariates = {c: Normal(-1 - k) for k, c in enumerate(model.model.covariates)}
    single = replace(model.at(point), n=1, design=Design(model.design.rows[:1], formulas=own_covariates))
    samples = observations.reshape(len(observations), -1).T[:, :, None]
    return single.fitter().expansion(samples).reshape(-1, *observations.shape[1:])


def _nodes(truth: Source) -> tuple[np.ndarray, np.ndarray]:
    """Observations by column, row of the design and node, with weights that sum to 1 in each row."""
    (y,), rows = truth.model.columns, truth.design.rows
    if not truth.model.covariates:
        rows = rows[:1]
    elif len(rows) > _MOST_ROWS:
        rows = rows[(len(rows) * (_GOLDEN * np.arange(0.5, _MOST_ROWS) % 1)).astype(int)]
    pilot = y.unbounded(truth.pilot_at(rows))
    low, centre, high = np.quantile(pilot, [0.25, 0.5, 0.75], axis=0, method="nearest")[..., None]
    if y.kind == "real":
        values, log_widths = on_support(y, centre + (high - low) * np.sinh(_GRID))
        log_widths = log_widths + np.log(np.cosh(_GRID))
    elif y.levels:
        values, log_widths = np.tile(np.arange(float(y.levels)), (len(rows), 1)), 0
    else:
        reach = 30 + 12 * (high - low).max()
        values, log_widths = centre + np.arange(-reach, reach, np.ceil(reach / _MOST_COUNTS)), 0
    observations = np.array([values, *(np.broadcast_to(x[:, None], values.shape) for x in rows.T)])
    with np.errstate(all="ignore"):
        log_weights = _one_by_one(truth, truth.parameters, observations)[0] + log_widths
        log_weights = np.where(y.admits(values) & np.isfinite(log_weights), log_weights, -np.inf)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    weights[weights < _NEGLIGIBLE_WEIGHT] = 0
    return observations, weights / weights.sum(axis=1, keepdims=True)


def _draws(truth: Source, values: int) -> np.ndarray:
    """Observations by column, row of the design and draw."""
    count = min(values, _MOST_NUMBERS // len(truth.parameters) ** 2)
    samples = truth.pilot(max(count // truth.n, 2))
    columns = truth.columns(truth.fitter(), samples)
    names = (*truth.model.columns, *truth.model.covariates)
    return np.array([np.broadcast_to(columns[name], samples[:, 0].shape).T for name in names])


def _from_whole_samples(truth: Source, points: Sequence[np.ndarray], values: int) -> np.ndarray:
    """Observations may depend on each other, so it is their sums that vary."""
    if not truth.model.covariates and truth.n > _LONGEST_SERIES and truth.settles:
        # A divisor of n, since a sampler may need whole groups.
        length = max(size for size in range(1, _LONGEST_SERIES + 1) if truth.n % size == 0)
        truth = truth.on(
            truth.design.rows[: length if 2 * length > _LONGEST_SERIES // 4 else _LONGEST_SERIES]
        )
    samples = truth.pilot(max(values // truth.n, _FEWEST_SERIES))
    sums = [truth.at(point).fitter().expansion(samples) for point in points]
    return np.cov(np.concatenate(sums)) / truth.n
