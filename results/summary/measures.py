"""The built-in measures. One entry gives a measure its columns, tables, figure and place in the report."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...estimators.limit.problem import Limit
from ..statistics.estimates import mean_and_error
from ..statistics.sums import WEIGHT, WEIGHT_SQUARED
from .measure import Estimate, Measure, Predictions, Replicates, Totals
from .note import OF_SQUARED_ERRORS, Topic
from .on_request import ON_REQUEST

_OF_RISK_ALONE = (Topic.B_IS_ZERO,)


def risk_scale(limit: Limit | None) -> tuple[float, float]:
    """τ₀² and b²κ², which turn n·MSE into risk; NaN where that has no meaning."""
    return (math.nan, math.nan) if limit is None or limit.b_is_zero else (limit.tau0**2, limit.spread)


def _kept(name: str) -> Callable[[Totals], Estimate]:
    return lambda totals: (totals.columns[name], totals.columns[f"{name}_se"])


def _in_units(name: str, title: str, limit_name: str) -> Measure:
    """A measure that is kept on the √n scale, and shown in the estimand's units."""

    def estimate(totals: Totals) -> Estimate:
        value, error = _kept(name)(totals)
        root_n = math.sqrt(totals.theory.problem.record.n)
        return value / root_n, error / root_n

    def limit(theory: Predictions) -> np.ndarray:
        return theory[limit_name] / math.sqrt(theory.problem.record.n)

    return Measure(name, title, estimate, limit, unaffected_by=_OF_RISK_ALONE)


def _risk(totals: Totals) -> Estimate:
    floor, spread = risk_scale(totals.theory.problem.limit)
    return (totals.squared.means - floor) / spread, totals.squared.errors / spread


def _limit_risk(theory: Predictions) -> np.ndarray:
    floor, spread = risk_scale(theory.problem.limit)
    return (theory["n_mse"] - floor) / spread


def _wide_share(totals: Totals) -> Estimate:
    sums = totals.errors.totals
    return mean_and_error(sums[:, WEIGHT], sums[:, WEIGHT_SQUARED], totals.count)


def _interval_risk_terms(intervals: Replicates) -> list[np.ndarray]:
    return [
        intervals.covers,
        intervals.length,
        intervals.length**2,
        np.where(intervals.covers, 0, intervals.length),
    ]


def _interval_risk(totals: Totals) -> Estimate:
    """The chance of missing, plus a weight times the length."""
    covered, length, squares, missed_length = totals.terms["interval_risk"].T
    missed, weight = totals.count - covered, totals.theory.plan.interval_weight
    with np.errstate(invalid="ignore"):
        loss_squares = missed + 2 * weight * missed_length + weight**2 * squares
        return mean_and_error(missed + weight * length, loss_squares, totals.count)


def _mse(totals: Totals) -> Estimate:
    n = totals.theory.problem.record.n
    return totals.squared.means / n, totals.squared.errors / n


def _model_se_terms(each: Replicates) -> list[np.ndarray]:
    if "se_wide" not in each.fits.quantities:
        return []
    if not all(name in each.fits.quantities for name in each.rule.error_needs):
        return [np.array(math.nan)] * 2
    variances = each.rule.standard_errors(each.fits) ** 2
    return [variances, variances**2]


def _model_se(totals: Totals) -> Estimate:
    """The root of the mean reported variance."""
    if not (sums := totals.terms["model_se"]).size:
        return np.full(len(sums), math.nan), np.full(len(sums), math.nan)
    variance, error = mean_and_error(sums[:, 0], sums[:, 1], totals.count)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(variance), error / (2 * np.sqrt(variance))


def _limit_model_se(theory: Predictions) -> np.ndarray:
    record = theory.problem.record
    if not record.intervals:
        return np.full(len(theory.problem.methods), math.nan)
    return theory.of_methods(lambda limit, rule: limit.experiment.reported_error(rule)) / math.sqrt(record.n)


def _model_se_error(totals: Totals) -> Estimate:
    (model, model_error), (empirical, empirical_error) = _model_se(totals), _EMPIRICAL.estimate(totals)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = model / empirical
        return 100 * (ratio - 1), 100 * ratio * np.hypot(model_error / model, empirical_error / empirical)


def _limit_model_se_error(theory: Predictions) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return 100 * (_limit_model_se(theory) / _EMPIRICAL.limit(theory) - 1)


_EMPIRICAL = _in_units("empirical_se", "Empirical s.e.", "standard_deviation")

MEASURES = (
    Measure(
        "n_mse",
        "n·MSE",
        lambda totals: (totals.squared.means, totals.squared.errors),
        lambda theory: theory["n_mse"],
        ranks=True,
    ),
    Measure("risk", "Risk (n·MSE − τ₀²)/b²κ²", _risk, _limit_risk, ranks=True),
    _in_units("bias", "Bias", "bias"),
    _EMPIRICAL,
    Measure(
        "mean_absolute_error",
        "√n·mean absolute error",
        _kept("mean_absolute_error"),
        lambda theory: theory["mean_absolute_error"],
        unaffected_by=_OF_RISK_ALONE,
    ),
    Measure(
        "median_absolute_error",
        "√n·median absolute error",
        _kept("median_absolute_error"),
        lambda theory: theory["median_absolute_error"],
        unaffected_by=OF_SQUARED_ERRORS,
        is_median=True,
    ),
    Measure(
        "wide_share",
        "Mean weight of the wide fit",
        _wide_share,
        lambda theory: theory["wide_share"],
        unaffected_by=OF_SQUARED_ERRORS,
    ),
    Measure(
        "difference",
        "n·MSE minus that of {reference}",
        _kept("difference"),
        lambda theory: theory["n_mse"] - theory.reference_n_mse,
        is_paired=True,
        ranks=True,
    ),
    Measure(
        "ratio",
        "n·MSE over that of {reference}",
        _kept("ratio"),
        lambda theory: theory["n_mse"] / (theory.reference_n_mse or math.nan),
        is_paired=True,
        ranks=True,
    ),
    Measure("mse", "MSE", _mse, lambda theory: theory["n_mse"] / theory.problem.record.n, ranks=True),
    Measure(
        "model_se", "Model s.e.", _model_se, _limit_model_se, _model_se_terms, unaffected_by=OF_SQUARED_ERRORS
    ),
    Measure(
        "model_se_error",
        "% error of the model s.e.",
        _model_se_error,
        _limit_model_se_error,
        unaffected_by=_OF_RISK_ALONE,
    ),
    replace(
        Measure.mean_of(
            "coverage", "Coverage of {level} intervals", lambda each: each.covers, of_intervals=True
        ),
        limit=lambda theory: theory.of_intervals[0],
    ),
    replace(
        Measure.mean_of(
            "length", "√n·length of {level} intervals", lambda each: each.length, of_intervals=True
        ),
        limit=lambda theory: theory.of_intervals[1],
    ),
    Measure(
        "interval_risk",
        "Risk of {level} intervals",
        _interval_risk,
        lambda theory: 1 - theory.of_intervals[0] + theory.plan.interval_weight * theory.of_intervals[1],
        _interval_risk_terms,
        of_intervals=True,
    ),
)
BY_NAME = {measure.name: measure for measure in (*MEASURES, *ON_REQUEST)}
# What a file of sums serves: all but a measure that needs two passes over the replicates.
SUMMED = tuple(measure for measure in BY_NAME.values() if measure.reads != "mean")
