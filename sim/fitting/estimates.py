"""A scenario's narrow and wide models, fitted to a user's data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.comparison.evidence import Evidence, Fitted
from ...estimators.errors import MisspecError
from ...estimators.intervals import INTERVALS, Interval
from ...estimators.rules.catalogue import PAPER_RULES, check_study_rule, needs_of
from ...estimators.rules.combination import Fits
from ...estimators.specs.user_code import named_or_given
from ...estimators.status import STATUSES
from ...results.storage.files import write_atomically
from ...scenarios.catalogue import find_scenario
from ...scenarios.cells.analysis import Analysis, Estimates
from ...scenarios.cells.identity import key_of
from ...scenarios.cells.quantities import GAMMA_HAT, FittedBatch, providing
from ...scenarios.cells.setting import Setting
from ...scenarios.data.files import DataSource
from ...scenarios.record import Quantities
from ..studies.values import listed, plain
from .observations import Observations, numbered_covariates, observations
from .radius import fitted_tolerance, formula_fitter
from .study_file import study_text

_REGRESSIONS = ("linear_regression", "logistic_regression")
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
) -> pd.DataFrame:
    """Fit a scenario's narrow and wide model to data, and combine them by each rule.

    Parameters
    ----------
    scenario : str or Scenario
        A built-in name, ``"file.py:name"``, or the object.
    data : path, DataFrame or dict
        A CSV or Parquet file, or columns by name.
    columns : dict, optional
        The data's name for each of the model's columns, as in ``{"y": "weeks"}``.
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
        A row for each estimand and rule. ``attrs`` has the `notes` and both fits' `parameters`.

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
    options = _with_covariates(scenario, plain(options), source, columns)
    model = find_scenario(scenario, options)[1].model
    seen = observations(source, model, columns, decimal)
    design = {"values": {x.name: seen.values[x.name] for x in model.covariates}} if model.covariates else None
    setting = Setting(scenario, seen.n, plain(theta), design, options)
    specs = listed(plain(estimands))
    foci = setting.estimands(specs)
    sample = np.array([[seen.values[column.name] for column in model.columns]])
    needs = {"se_wide", *(name for spec in rules for name in needs_of(spec))}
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
        z_kind=z,
        logliks=np.array([each.loglik[0] for each in estimates.fits]),
        statuses=(STATUSES[narrow.status[0]], STATUSES[wide.status[0]]),
        tolerance=tolerance,
        level=level,
    )
    kind = None if interval is None else named_or_given(interval, Interval, INTERVALS)
    rows = []
    for focus, fits in zip(foci, _fits(analysis, estimates, needs, seen), strict=True):
        rows += evidence.rows(Fitted(focus.name, fits, focus.gradient(narrow.parameters[:, 0])), rules, kind)

    table = pd.DataFrame(rows)
    names = [symbol.name for symbol in model.parameters]
    table.attrs["parameters"] = {
        name: dict(zip(names, each.parameters[:, 0].tolist(), strict=True))
        for name, each in (("narrow", narrow), ("wide", wide))
    }
    verdict, *reading = evidence.notes()
    warnings = [*_troubles(evidence), *_extrapolations(setting, specs, seen)]
    table.attrs["notes"] = [*seen.notes, *warnings, " ".join([verdict, *remarks]), *reading]
    table.attrs["boundary"] = model.boundary

    files: dict[Path, bytes] = {}
    if write_study:
        named = {"estimands": specs or [foci[0].name], "rules": rules}
        theta_hat = narrow.parameters[: len(model.theta), 0]
        text = study_text(Path(write_study), scenario, setting, seen, theta_hat, evidence, named)
        files[Path(write_study)] = text.encode()
    if plot:
        from ...results.plots.style import figure_bytes
        from .plot import plot_fit

        files[Path(plot)] = figure_bytes(plot_fit(table), Path(plot).suffix.removeprefix(".").lower())
    for path, content in files.items():
        write_atomically(path, content)
    return table


def _fits(analysis: Analysis, estimates: Estimates, needs: set[str], seen: Observations) -> list[Fits]:
    """For each estimand, with the quantities that a study would store of this sample."""
    columns = {name: values[None] for name, values in seen.values.items()}
    batch = FittedBatch(
        analysis, estimates, lambda: columns, np.arange(1), lambda purpose: key_of([purpose]), 0, 0
    )
    quantities = [*providing(needs), GAMMA_HAT]
    names = [name for quantity in quantities for name in quantity.columns(analysis)]
    extras = np.concatenate([quantity.of(batch) for quantity in quantities], axis=1)
    q, values = len(analysis.setting.gamma_names), estimates.values
    return [
        Fits(values[0, k], values[-1, k], estimates.z, seen.n, q, Quantities(names, extras[k]))
        for k in range(len(analysis.estimands))
    ]


def _with_covariates(
    scenario: Any, options: dict[str, Any], source: DataSource, columns: Mapping[str, str]
) -> dict[str, Any]:
    """A built-in regression whose covariates are not named takes all of x1, x2, ... in the data."""
    if scenario not in _REGRESSIONS or "covariates" in options:
        return options
    mapped = [name for name in columns if name != "y"]
    count = len(mapped) or numbered_covariates(source, columns.get("y", "y"))
    if not count:
        raise MisspecError(
            f"{source.name} has no column x1: name the covariates, as in --covariates age,dose"
        )
    return options | {"covariates": count}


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
        if setting.name in _REGRESSIONS and focus.name == "mean":
            notes.append("mean is taken where every covariate is 1. Choose with --estimand 'mean(x=[...])'.")
        for x in setting.model.covariates:
            value, observed = call.arguments.get(x.name), seen.values[x.name]
            if isinstance(value, int | float) and not observed.min() <= value <= observed.max():
                notes.append(
                    f"{focus.name} extrapolates: {seen.headings[x.name]} runs from {observed.min():.4g} to "
                    f"{observed.max():.4g} in the data. Choose {x} with --estimand."
                )
    return notes
