"""Two recipes of Section 4 that need a model's density: the L₁ distance (4C) and κ by simulation (4E)."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.compiled.codegen.moments import on_support
from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import Fitter
from ...estimators.limit.tolerance import Tolerance
from ...estimators.models.evaluation import evaluate
from ...estimators.models.symbols import Expr
from ...estimators.status import EDGE, NO_MAXIMUM
from ...scenarios.cells.setting import Setting
from ...scenarios.cells.source import SIMULATED_VALUES, Source
from ..studies.inspection import THEORY_N, checked_setting
from ..studies.values import whole

# |V| has kinks, so the nodes are far closer than the information needs.
_NODES = np.arange(-(2**13), 2**13 + 1)
_STEP = 10 / 2**13
_JACKKNIFE_GROUPS = 100
_MOST_REPLICATES = 1_000_000
_VARIANCE_OF_POSITIVE_PART = 1 / 2 - 1 / (2 * math.pi)  # of max(Z, 0), for standard normal Z


def l1_distance(
    scenario: Any,
    n: int = THEORY_N,
    *,
    theta: Mapping[str, float] | None = None,
    x: Mapping[str, Any] | None = None,
    direction: Sequence[float] | None = None,
    **options: Any,
) -> float:
    """√n·∫|f − f₀| at a = 1, in the limit: κE|V|, with V the departure's score (4C).

    Parameters
    ----------
    scenario, n, theta, x, direction, **options
        As the keys of a `Study`.

    Returns
    -------
    float
        A mean over the design. It is simulated for censored or dependent data.
    """
    setting = checked_setting(scenario, n, theta, x, options, direction)
    source, delta = setting.source, setting.tolerance.delta(1, setting.direction)
    column = source.model.columns[0]
    if not source.model.has_quadrature:
        scores = _scores(source, source.pilot(max(1, SIMULATED_VALUES // setting.n)))
        return float(np.abs(scores[..., -len(delta) :] @ delta).mean())
    rows, which = _distinct(source.design.rows)
    pilots = source.pilot_at(rows).T
    means = []
    for row, pilot in zip(rows, pilots, strict=True):
        y, log_widths = _nodes(column, pilot)
        log_densities, scores = _one_by_one(source.on(rows), row, y[:, None])
        with np.errstate(all="ignore"):
            masses = np.exp(log_densities + log_widths)
        counted = np.isfinite(masses) & (masses > 1e-200)
        means.append(np.average(np.abs(scores[counted, -len(delta) :] @ delta), weights=masses[counted]))
    return float(np.average(means, weights=np.bincount(which)))


def simulated_kappa(
    scenario: Any,
    n: int = THEORY_N,
    *,
    replicates: int = 2000,
    seed: int = 1,
    theta: Mapping[str, float] | None = None,
    x: Mapping[str, Any] | None = None,
    direction: Sequence[float] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`kappa` and `d`, with jackknife standard errors, by each `method` of 4E, from samples of size n.

    "scores" is (i), the covariance of the scores. "estimates" is (ii), that of θ̂ and γ̂. "departure" is (iii),
    that of γ̂ alone, which gives no d. The last two measure the spread at this n, which only tends to κ.

    Parameters
    ----------
    scenario, n, replicates, seed, theta, x, direction, **options
        As the keys of a `Study`.

    Returns
    -------
    DataFrame
        A row for each method.
    """
    setting = checked_setting(scenario, n, theta, x, options, direction)
    count = _checked("replicates", replicates, _JACKKNIFE_GROUPS, _MOST_REPLICATES)
    products, errors, statuses = _simulate(setting, count, _checked("seed", seed, 0, 2**63))
    q, boundary = len(setting.gamma_names), setting.model.boundary

    def constants(information: np.ndarray) -> tuple[float, float]:
        tolerance = Tolerance(information, q)
        return tolerance.kappa(setting.direction), tolerance.d

    def from_estimates(kept: np.ndarray) -> tuple[float, float]:
        return constants(np.linalg.inv(np.atleast_2d(np.cov(errors[kept].T))))

    def from_departure(kept: np.ndarray) -> tuple[float, float]:
        variance = np.atleast_2d(np.cov(errors[kept, -q:].T)) / (
            _VARIANCE_OF_POSITIVE_PART if boundary else 1
        )
        return constants(np.linalg.inv(variance))[0], math.nan

    sizes = np.bincount(np.arange(count) % _JACKKNIFE_GROUPS)

    def from_scores(kept: np.ndarray) -> tuple[float, float]:
        groups = kept[:_JACKKNIFE_GROUPS]
        return constants(products[groups].sum(axis=0) / sizes[groups].sum())

    rows = [{"method": "scores", "note": ""} | _jackknife(from_scores, count)]
    lost, at_edge = int((statuses >= NO_MAXIMUM).sum()), int((statuses == EDGE).sum())
    for method, estimator in (("estimates", from_estimates), ("departure", from_departure)):
        numbers, note = {}, f"{at_edge} of {count} fits are at an end of γ's range." if at_edge else ""
        if lost:
            note = f"{lost} of {count} samples have no fit, so the spread is undefined; raise n."
        elif boundary and estimator is from_estimates:
            note = "γ₀ is the end of its range, so the estimates' covariance is not J⁻¹."
        else:
            numbers = _jackknife(estimator, count)
            note = "γ₀ is the end of its range, so γ̂ is taken to spread as κ·max(Z, 0)." if boundary else note
        rows.append({"method": method, "note": note} | numbers)
    return pd.DataFrame(rows, columns=["method", "kappa", "kappa_se", "d", "d_se", "note"])


def _simulate(setting: Setting, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each jackknife group's sum of mean score products; each wide fit's √n·error, and its status."""
    source, size = setting.source, len(setting.model.parameters)
    fitter, batch = source.fitter(), max(1, SIMULATED_VALUES // (setting.n * size))
    first, second, third = np.random.SeedSequence(seed).generate_state(3).tolist()
    products, fits = np.zeros((_JACKKNIFE_GROUPS, size, size)), []
    for start in range(0, count, batch):
        replicates = np.arange(start, min(start + batch, count))
        samples = source.draw(fitter, (first, second, third), replicates)
        scores = _scores(source, samples)
        np.add.at(products, replicates % _JACKKNIFE_GROUPS, scores.mT @ scores / setting.n)
        fits.append(fitter.fit(samples, [0, 2 ** len(setting.gamma_names) - 1])[0][-1])
    errors = np.hstack([fit.parameters for fit in fits]).T - source.parameters
    return products, math.sqrt(setting.n) * errors, np.concatenate([fit.status for fit in fits])


def _jackknife(estimator: Callable[[np.ndarray], tuple[float, float]], count: int) -> dict[str, float]:
    """`estimator` gives κ and d from a mask of the replicates."""
    groups = np.arange(count) % _JACKKNIFE_GROUPS
    without = [estimator(groups != group) for group in range(_JACKKNIFE_GROUPS)]
    kappa_se, d_se = np.sqrt((_JACKKNIFE_GROUPS - 1) * np.var(without, axis=0))
    kappa, d = estimator(np.ones(count, bool))
    return {"kappa": kappa, "kappa_se": kappa_se, "d": d, "d_se": d_se}


def _scores(source: Source, samples: np.ndarray) -> np.ndarray:
    """The score at the true parameter, by sample, observation and parameter."""
    if (model := source.model).is_dependent:
        values = source.design_values | source.columns(source.fitter(), samples)
        values |= dict(zip(model.parameters, source.parameters, strict=True))
        slopes = (evaluate(model.log_density.diff(p), values) for p in model.parameters)
        return np.stack([np.broadcast_to(slope, samples[:, 0].shape) for slope in slopes], axis=-1)
    count, columns, n = samples.shape
    scores = np.empty((count, n, len(source.parameters)))
    rows, which = _distinct(source.fixed_rows)
    for index, row in enumerate(rows):
        places = np.flatnonzero(which == index)
        observations = samples[:, :, places].swapaxes(1, 2).reshape(-1, columns)
        scores[:, places] = _one_by_one(source, row, observations)[1].reshape(count, len(places), -1)
    return scores


def _one_by_one(source: Source, row: np.ndarray, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-density and the score of each observation, all at one row of the design."""
    fitter = Fitter(source.model, source.program(), row[None], source.constants)
    found = fitter.expansion(observations)
    return found[0], found[1 : 1 + len(source.parameters)].T


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    if not rows.shape[1]:
        return rows[:1], np.zeros(len(rows), int)
    return np.unique(rows, axis=0, return_inverse=True)


def _nodes(y: Expr, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that cover the law which `pilot` was drawn from, and the logs of their relative widths."""
    low, centre, high = np.quantile(y.unbounded(pilot), [0.25, 0.5, 0.75], method="nearest")
    if y.kind == "real":
        values, log_slopes = on_support(y, centre + (high - low) * np.sinh(_STEP * _NODES))
        log_widths = log_slopes + np.log(np.cosh(_STEP * _NODES))
    else:
        values, log_widths = centre + (1 + (high - low) // 200) * _NODES, np.zeros(len(_NODES))
    with np.errstate(invalid="ignore"):
        inside = y.admits(values)
    return values[inside], log_widths[inside]


def _checked(name: str, value: Any, least: int, most: int) -> int:
    try:
        return whole(least, most)(value)
    except MisspecError as error:
        raise MisspecError(f"{name}: {error}") from None
