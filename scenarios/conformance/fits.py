"""The conformance checks on fits: the solver succeeds, and each shortcut agrees with the general path."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import AT_TRUTH, Fit, Probe
from ...estimators.models.evaluation import evaluate
from ...estimators.models.model import Model, Search
from ...estimators.status import FAILED, NO_MAXIMUM, STATUSES
from ..cells.setting import Setting
from ..cells.source import PILOT_KEY, Source
from ..sampler import Sampler
from .evidence import Evidence

SAMPLES = 64
_LOGLIK_ERROR = 1e-5
_ANOTHER_MAXIMUM = 1e-3  # in log-likelihood
_FITS = ("narrow", "wide")

Shortcut = tuple[str, str]  # a fit and a field of its Search, or "model" and a field of the Model


def shortcuts_of(model: Model) -> list[Shortcut]:
    plain = Search()
    found = [
        (fit, field.name)
        for fit in _FITS
        for field in fields(Search)
        if getattr(getattr(model, fit), field.name) != getattr(plain, field.name)
    ]
    claims = {"predictor": model.predictor is not None, "one_maximum": model.one_maximum}
    return found + [("model", name) for name, made in claims.items() if made]


def check_fits(setting: Setting, points: list[Evidence]) -> str:
    count = 0
    for point in _ends(points):
        count += len(samples := point.samples[:SAMPLES])
        fits, _ = point.source.fitter().fit(samples, _freed(setting.model))
        for name, fit in zip(_FITS, fits, strict=True):
            failed, lost = np.sum(fit.status == FAILED), np.sum(fit.status == NO_MAXIMUM)
            # Away from the defaults, a sound model may well have empty cells or separation.
            if failed or (lost > len(samples) / 2 and not point.moved):
                outcome = f"failed for {failed}" if failed else f"had no maximum for {lost}"
                raise MisspecError(
                    f"the {name} fit {outcome} of {len(samples)} samples {point.place}: declare each "
                    f"parameter's range, or give {name}=Search(start=...)"
                )
    return f"none failed in {count} samples"


def check_shortcuts(setting: Setting, points: list[Evidence]) -> str:
    shortcuts = shortcuts_of(setting.model)
    if setting.model.predictor is not None:
        _check_predictor(points[-1])
    for point in _ends(points):
        if fault := lost_to_shortcuts(point.source, len(point.samples), only_far_starts=True):
            raise MisspecError(f"{fault} {point.place}")
    if fault := next(_faults(setting.model, points), None):
        # Each shortcut alone takes a compilation, so that waits until something is wrong.
        for shortcut in shortcuts if len(shortcuts) > 1 else ():
            if alone := next(_faults(_keeping(setting.model, [shortcut]), points), None):
                shortcuts, fault = [shortcut], alone
                break
        raise MisspecError(f"with {_named(shortcuts)}, {fault}")
    return f"{', '.join(dict.fromkeys(name for _, name in shortcuts))}: as good as the general path"


def lost_to_shortcuts(source: Source, count: int, *, only_far_starts: bool = False) -> str | None:
    """How a simulation's fits fall short of those that `fit` makes of the same samples, if they do."""
    model = source.model
    claims = [f"{fit}.skip_far_starts" for fit in _FITS if getattr(model, fit).skip_far_starts]
    if model.one_maximum and not only_far_starts:
        claims.append("model.one_maximum")
    if not claims:
        return None
    fitter = source.fitter()
    samples = source.to_fit(fitter, PILOT_KEY, np.arange(count))
    simulated, _ = fitter.fit(samples, _freed(model), [AT_TRUTH])
    fitted, _ = fitter.fit(samples, _freed(model))
    for name, quick, thorough in zip(_FITS, simulated, fitted, strict=True):
        lost = (thorough.status < NO_MAXIMUM) & ~(quick.loglik > thorough.loglik - _ANOTHER_MAXIMUM)
        if lost.any():
            return (
                f"with {' and '.join(claims)}, a simulation's {name} fit misses the maximum that `fit` finds "
                f"for {lost.sum()} of {count} samples"
            )
    return None


def _check_predictor(point: Evidence) -> None:
    model = point.source.model
    predictors, log_chances = _given_past(point) if model.is_dependent else _row_by_row(point)
    if (np.diff(log_chances[np.argsort(predictors)]) < -1e-9).any():
        raise MisspecError(
            f"the chance that {model.columns[0]} = 1 does not increase with model.predictor {point.place}"
        )


def _row_by_row(point: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The predictor and the log-chance of a 1, at some rows of the design."""
    source, rows = point.source, point.source.design.rows[point.rows]
    observations = point.samples[np.arange(len(rows)), :, point.rows]
    observations[:, 0] = 1
    log_chances = [
        source.on(row[None]).fitter().expansion(observation[None, :, None])[0, 0]
        for row, observation in zip(rows, observations, strict=True)
    ]
    return _predictors(source, rows, observations.T), np.array(log_chances)


def _given_past(point: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The same at one row of a series, after each sample's own past."""
    beginnings = point.beginnings
    rows = point.source.design.rows[: beginnings.shape[2]]
    predictors = _predictors(point.source, rows, beginnings.swapaxes(0, 1))
    return predictors[:, -1], point.log_density_given_past(beginnings, np.ones(1))[:, 0]


def _predictors(source: Source, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    model = source.model
    values = dict(zip(model.parameters, source.parameters, strict=True)) | source.design_values
    values |= dict(zip((*model.covariates, *model.columns), (*rows.T, *columns), strict=True))
    return np.broadcast_to(evaluate(model.predictor, values), columns[0].shape)


def _faults(model: Model, points: list[Evidence]) -> Iterator[str]:
    freed, observed = _freed(model), [Probe("observed", 0), Probe("observed", 1)]
    for point in _ends(points):
        samples = point.samples[:SAMPLES]
        own = replace(point.source, sampler=replace(point.source.sampler, model=model))
        general, _ = replace(own, sampler=Sampler(_keeping(model, []), {})).fitter().fit(samples, freed)
        ways = [(own, observed)]
        if model.one_maximum:
            # Simulations then start at the truth. If the claim holds, a false truth serves as well.
            ways += [(own.at(end.source.parameters), [*observed, AT_TRUTH]) for end in _ends(points)]
        for source, probes in ways:
            fits, probed = source.fitter().fit(samples, freed, probes)
            for name, fit, probe, rival in zip(_FITS, fits, observed, general, strict=True):
                if fault := _fault(fit, probed[probe][0, : len(samples)], rival):
                    yield f"the {name} fit {fault} {point.place}"


def _fault(fit: Fit, height: np.ndarray, general: Fit) -> str | None:
    """`height` is the log-likelihood at the fit's estimates, computed with no shortcut."""
    found, possible, count = fit.status < NO_MAXIMUM, general.status < NO_MAXIMUM, len(height)
    if (lost := possible & ~found).any():
        status = STATUSES[fit.status[lost][0]]
        return f"ends as {status} where the general path finds a maximum, for {lost.sum()} of {count} samples"
    best = np.where(possible, np.maximum(general.loglik, fit.loglik), fit.loglik)[found]
    shortfall = best - height[found]
    if (short := ~(shortfall < _LOGLIK_ERROR)).any():
        return (
            f"falls short of the highest log-likelihood, by up to {shortfall.max():.2g}, "
            f"for {short.sum()} of {count} samples"
        )
    return None


def _keeping(model: Model, kept: Sequence[Shortcut]) -> Model:
    searches = {
        fit: Search(**{name: getattr(getattr(model, fit), name) for owner, name in kept if owner == fit})
        for fit in _FITS
    }
    predictor = model.predictor if ("model", "predictor") in kept else None
    return replace(model, **searches, predictor=predictor, one_maximum=("model", "one_maximum") in kept)


def _named(shortcuts: Sequence[Shortcut]) -> str:
    return " and ".join(f"{owner}.{name}" for owner, name in shortcuts)


def _ends(points: list[Evidence]) -> list[Evidence]:
    """The narrow model, and the point at which every parameter has moved."""
    return [points[0], points[-1]]


def _freed(model: Model) -> list[int]:
    return [0, 2 ** len(model.gamma) - 1]
