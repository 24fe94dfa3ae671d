"""A scenario's narrow and wide models, fitted to a user's data."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.comparison.evidence import Evidence, Fitted, with_errors_times
from ...estimators.comparison.terms import Terms
from ...estimators.errors import MisspecError
from ...estimators.intervals import Interval
from ...estimators.rules.catalogue import PAPER_RULES, check_study_rule
from ...estimators.rules.combination import Fits
from ...estimators.status import STATUSES
from ...estimators.z import MEANINGS
from ...results.storage.files import write_atomically
from ...scenarios.catalogue import find_scenario
from ...scenarios.cells.analysis import Analysis, Estimates
from ...scenarios.cells.identity import key_of
from ...scenarios.cells.quantities import GAMMA_HAT, FittedBatch, providing
from ...scenarios.cells.setting import Setting
from ...scenarios.data.files import DataSource
from ...scenarios.record import Quantities
from ..studies.values import listed, plain
from .observations import Layout, Observations, observations
from .page import FitFrame
from .radius import fitted_tolerance, formula_fitter
from .regressions import (
    MAY_HAVE_COVARIATES,
    REGRESSIONS,
    at_levels,
    covariate_names,
    with_covariates,
    with_factors,
)
from .standard_errors import residual_degrees, sandwich_error

_FAR_ORIGIN = 0.1  # the gap between 0 and a covariate's values, as a share of their range
_ADVICE = {
    "edge": "is at an end of a parameter's declared range, so its standard error and interval are rough",
    "no_maximum": "has no maximum (the data are separated, or fitted exactly): estimates are limits or empty",
    "failed": "failed: the solver found no maximum, so the estimates that need it are empty",
}


def fit(
    scenario: Any,
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    factors: str | Sequence[str] = (),
    one: Mapping[str, object] | None = None,
    trials: str | None = None,
    weights: str | None = None,
    estimands: Any = (),
    rules: Any = PAPER_RULES,
    z: str = "lr",
    level: float = 0.95,
    interval: str | Interval | None = None,
    decimal: str | None = None,
    theta: Mapping[str, float] | None = None,
    plot: str | os.PathLike[str] | None = None,
    write_study: str | os.PathLike[str] | None = None,
    **options: Any,
) -> FitFrame:
    """Fit a scenario's narrow and wide model to data, and combine them by each rule.

    Parameters
    ----------
    scenario : str or Scenario
        A built-in name, ``"file.py:name"``, or the object.
    data : path, DataFrame, dict or array
        A text, Excel, Stata or Parquet file, columns by name, or a lone column.
    columns : dict, optional
        The data's name for each of the model's columns, as in ``{"y": "weeks"}``.
    factors : list of str, optional
        Covariates whose numbers are labels. Columns of words are factors anyway.
    one : dict, optional
        The level that counts as 1 in a column with two, as in ``{"status": "failed"}``.
    trials, weights : str, optional
        The column of trials, if y counts successes, and that of frequency weights.
    estimands, rules, z : optional
        As the keys of a `Study`.
    level : float
        The intervals' nominal level.
    interval : str or Interval, optional
        The kind of interval, for the rules that it applies to.
    decimal : {".", ","}, optional
        The decimal mark, where a file leaves it in doubt.
    theta : dict, optional
        Where ``z="known"`` takes κ.
    plot, write_study : path, optional
        Where to write a figure, and a study for data like these.
    **options
        The scenario's own arguments, such as ``doubtful``.

    Returns
    -------
    DataFrame
        A row for each estimand and rule. ``attrs`` has the `notes` and both fits' `parameters`. It shows
        as `misspec fit` prints it, and its ``table(format, caption=...)`` gives that as a string.

    Examples
    --------
    >>> lifetimes = {"y": [420, 135, 610, 275, 860, 190]}
    >>> float(fit("weibull", lifetimes, estimands="mean", rules="narrow").estimate[0].round())
    415.0
    """
    source, columns = DataSource(data), dict(columns or {})
    if not isinstance(theta or {}, Mapping):
        raise MisspecError(f"theta gives parameters by name, as in theta.rate=2, not {theta!r}")
    rules = listed(plain(rules)) or list(PAPER_RULES)
    for spec in rules:
        check_study_rule(spec)
    if not isinstance(one or {}, Mapping):
        raise MisspecError(f"one gives a level by column, as in {{'status': 'failed'}}, not {one!r}")
    is_regression, options, specs = scenario in REGRESSIONS, plain(options), listed(plain(estimands))
    if is_regression or (scenario in MAY_HAVE_COVARIATES):
        options = with_covariates(options, source, columns, required=is_regression)
    layout = Layout(columns, listed(plain(factors)), one or {}, trials, weights, decimal)
    seen = observations(source, find_scenario(scenario, options)[1].model, layout, is_regression)
    if is_regression:
        specs = [at_levels(spec, covariate_names(options), seen) for spec in specs or ["mean"]]
        options = with_factors(options, seen)
    model = find_scenario(scenario, options)[1].model
    design = {"values": {x.name: seen.values[x.name] for x in model.covariates}} if model.covariates else None
    setting = Setting(scenario, seen.n, plain(theta), design, options)
    foci = setting.estimands(specs)
    sample = np.array([[seen.values[column.name] for column in model.columns]])
    needs = Terms(setting.gamma_names, seen.factors).needs(rules, seen.n, z)
    analysis = Analysis.for_needs(setting, foci, z, needs)
    prepared, formula = analysis.prepared(setting.source), formula_fitter(setting.source)
    estimates = analysis.of(prepared, formula or prepared.fitter(), sample)
    narrow, wide = estimates.fits[0], estimates.fits[-1]
    tolerance, remarks = fitted_tolerance(setting.source, formula, sample, narrow, wide)
    evidence = Evidence(
        n=seen.n,
        gamma_names=setting.gamma_names,
        gamma_null=np.array([g.value for g in model.gamma]),
        gamma_hat=wide.parameters[len(model.theta) :, 0],
        z=float(estimates.z[0]),
        z_meaning=MEANINGS[z],
        logliks=np.array([each.loglik[0] for each in estimates.fits]),
        statuses=(STATUSES[narrow.status[0]], STATUSES[wide.status[0]]),
        tolerance=tolerance,
        level=level,
        degrees=residual_degrees(model, seen.n),
        terms=seen.factors,
        z_kind=z,
    )
    if evidence.statuses[1] == "edge":
        _refuse_far_origin(setting, seen, evidence)
    rows, at_narrow = [], narrow.parameters[:, 0]
    for focus, fits in zip(foci, _fits(analysis, estimates, needs, seen, evidence.degrees), strict=True):
        gradient, spread = focus.gradient(at_narrow), math.nan
        if tolerance and np.isfinite(gradient).all():
            spread = sandwich_error(setting.source, seen.values, tolerance, at_narrow, gradient)
        rows += evidence.rows(Fitted(focus.name, fits, gradient, narrow_sd=spread), rules, interval)

    table = pd.DataFrame(rows)
    names = [symbol.name for symbol in model.parameters]
    table.attrs["parameters"] = {
        name: dict(zip(names, each.parameters[:, 0].tolist(), strict=True))
        for name, each in (("narrow", narrow), ("wide", wide))
    }
    verdict, *reading = evidence.notes()
    warnings = [*_troubles(evidence), *_extrapolations(setting, specs, seen)]
    table.attrs["boundary"] = model.boundary
    table = FitFrame.of(table, [*seen.notes, *warnings, " ".join([verdict, *remarks]), *reading])

    files: dict[Path, bytes] = {}
    if write_study:
        from .study_file import study_of_fit

        in_columns = [Terms(setting.gamma_names, seen.factors).in_columns(spec) for spec in rules]
        named = {"estimands": specs or [foci[0].name], "rules": in_columns, "z": z}
        theta_hat = at_narrow[: len(model.theta)]
        text = study_of_fit(Path(write_study), scenario, options, setting, seen, theta_hat, evidence, named)
        files[Path(write_study)] = text.encode()
    if plot:
        from ...results.plots.style import figure_bytes
        from .plot import plot_fit

        files[Path(plot)] = figure_bytes(plot_fit(table), Path(plot).suffix.removeprefix(".").lower())
    for path, content in files.items():
        write_atomically(path, content)
    return table


def _fits(
    analysis: Analysis, estimates: Estimates, needs: set[str], seen: Observations, degrees: Sequence[float]
) -> list[Fits]:
    """For each estimand, with the quantities that a study would store of this sample."""
    columns = {name: values[None] for name, values in seen.values.items()}
    batch = FittedBatch(
        analysis, estimates, lambda: columns, np.arange(1), lambda purpose: key_of([purpose]), 0, 0
    )
    quantities = [*providing(needs), GAMMA_HAT]
    names = [name for quantity in quantities for name in quantity.columns(analysis)]
    extras = np.concatenate([quantity.of(batch) for quantity in quantities], axis=1)
    q, values = len(analysis.setting.gamma_names), estimates.values
    # Least squares divides the residuals' squares by their degrees of freedom, and the likelihood by n.
    factors = [math.sqrt(seen.n / each) if math.isfinite(each) else 1.0 for each in degrees]
    extras[:, [name.startswith("Q_hat") for name in names]] *= factors[1] ** 2
    extras[:, [name == "hausman" for name in names]] /= factors[1]
    listed = []
    for k, focus in enumerate(analysis.estimands):
        own = Quantities(names, extras[k])
        fits = Fits(values[0, k], values[-1, k], estimates.z, seen.n, q, own, focus.estimand.scale)
        listed.append(with_errors_times(fits, *factors))
    return listed


def _refuse_far_origin(setting: Setting, seen: Observations, evidence: Evidence) -> None:
    """Where γ's range depends on a covariate, as in 1 + γx, a far origin of it keeps γ from the data."""
    for gamma, estimate in zip(setting.model.gamma, evidence.gamma_hat, strict=True):
        ends = [end for end in setting.range_of(gamma).ends if end is not None]
        if not any(math.isclose(estimate, end, rel_tol=1e-6) and end != gamma.value for end in ends):
            continue
        for x in setting.model.covariates:
            values = seen.values[x.name]
            nearest = float(np.clip(0, values.min(), values.max()))
            sets_range = any(end.has(x) for end in gamma.range.ends if hasattr(end, "has"))
            if sets_range and abs(nearest) > _FAR_ORIGIN * np.ptp(values):
                heading = seen.headings[x.name]
                raise MisspecError(
                    f"the origin of {heading} is so far from its values that {gamma} stops at the end of its "
                    f"range: subtract {nearest:g} from {heading}, in the data and in the estimand"
                )


def _troubles(evidence: Evidence) -> list[str]:
    narrow, wide = evidence.statuses
    if wide == "edge" and (evidence.gamma_hat == evidence.gamma_null).all():
        return ["γ̂ is at γ₀, the end of its range, so the two fits are the same."]
    return [
        f"The {name} fit {_ADVICE[status]}."
        for name, status in (("narrow", narrow), ("wide", wide))
        if status in _ADVICE
    ]


def _extrapolations(setting: Setting, specs: Sequence[Any], seen: Observations) -> list[str]:
    """A default such as x = 0.9 suits the paper's design, and may be far from the user's."""
    notes = []
    for call, focus in (setting.estimand(spec) for spec in specs or [None]):
        if setting.name in REGRESSIONS and focus.name == "mean":
            notes.append("mean is taken where every covariate is 1. Choose with --estimand 'mean(x=[...])'.")
        for x in setting.model.covariates:
            value, observed = call.arguments.get(x.name), seen.values[x.name]
            if isinstance(value, int | float) and not observed.min() <= value <= observed.max():
                notes.append(
                    f"{focus.name} extrapolates: {seen.headings[x.name]} runs from {observed.min():.4g} to "
                    f"{observed.max():.4g} in the data. Choose {x} with --estimand."
                )
    return notes
