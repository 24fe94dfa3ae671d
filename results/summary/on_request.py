"""Built-in measures that the summary has only when they are asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from ...estimators.limit.detection import critical_value
from ...estimators.limit.finite_sample import Theory
from ...estimators.numerics.scales import SCALES
from ...estimators.rules.combination import Combination, OnHausman
from ...estimators.rules.formulas import pretest
from ...estimators.rules.rule import Rule
from ..statistics.sums import ERROR
from .measure import Estimate, Measure, Predictions, Replicates, Totals
from .note import OF_SQUARED_ERRORS, Topic


@cache
def _critical_z(level: float, q: int, is_at_boundary: bool) -> float:
    """The test is one-sided at a boundary."""
    return max(float(-ndtri(level)), 0) if is_at_boundary else float(critical_value(level, q))


def _rejects(each: Replicates) -> np.ndarray:
    """An undefined z rejects nothing."""
    fits, record = each.fits, each.record
    z, q = (fits["hausman"], 1) if record.z == "hausman" else (fits.z, fits.q)
    return abs(z) > _critical_z(each.plan.level, q, record.boundary)


def _limit_rejections(theory: Predictions) -> float:
    record, limit = theory.problem.record, theory.finite or theory.problem.limit
    is_hausman = record.z == "hausman"
    critical = _critical_z(theory.plan.level, 1 if is_hausman else len(record.gamma_names), record.boundary)
    test = Rule("test", pretest(critical))
    return limit.wide_share(OnHausman(test) if is_hausman else test) if limit else math.nan


def _under_narrow(theory: Predictions) -> float:
    """1 in a cell whose narrow model holds, and else NaN."""
    return 1.0 if theory.problem.record.a == 0 else math.nan


def _size(totals: Totals) -> Estimate:
    value, error = _REJECTIONS.estimate(totals)
    return value * _under_narrow(totals.theory), error * _under_narrow(totals.theory)


def _relative_precision(totals: Totals) -> Estimate:
    """With the standard error of Morris, White and Crowther (2019), which takes the estimates as normal."""
    sums, k = totals.errors, totals.theory.reference or 0
    biases = sums.totals[:, ERROR] / totals.count
    covariances = sums.error_products / totals.count - np.outer(biases, biases)
    variances = np.where(np.isfinite(totals.squared.means), covariances.diagonal(), math.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios, shared = variances[k] / variances, covariances[k] ** 2 / (variances[k] * variances)
        return 100 * (ratios - 1), 200 * ratios * np.sqrt(np.maximum(1 - shared, 0) / (totals.count - 1))


def _limit_relative_precision(theory: Predictions) -> np.ndarray:
    deviations = theory["standard_deviation"]
    with np.errstate(invalid="ignore", divide="ignore"):
        return 100 * ((deviations[theory.reference or 0] / deviations) ** 2 - 1)


def _covering(theory: Predictions, target: Callable[[Theory, Combination], float]) -> np.ndarray:
    """How often each interval covers the true value plus `target`/√n."""
    limit, level = theory.finite or theory.problem.limit, theory.problem.record.intervals or 0
    return np.array(
        [
            kind.by_simulation(limit, method.rule, level, target(limit, method.rule))[0]
            if limit and limit.covers(method.rule)
            else math.nan
            for method, kind in theory.problem.intervals
        ]
    )


def _limit_power(theory: Predictions) -> np.ndarray:
    estimand = theory.problem.estimand
    scale = SCALES[estimand.scale]
    with np.errstate(all="ignore"):
        null, true = np.array([theory.plan.null, estimand.true_value])
        gap = math.sqrt(theory.problem.record.n) * float(
            (scale.forward(null) - scale.forward(true)) / scale.slope(true)
        )
    return 1 - _covering(theory, lambda limit, rule: gap)


def _average_loss(each: Replicates) -> np.ndarray:
    return np.mean([other.errors**2 for other in each.others], axis=0)


def _average_terms(each: Replicates) -> Sequence[np.ndarray]:
    assert _AVERAGE.terms
    return _AVERAGE.terms(each) if each.others else []


def _average(totals: Totals) -> Estimate:
    if len(totals.theory.of_cell) == 1:
        return totals.squared.plain, totals.squared.plain_errors
    value, error = _AVERAGE.estimate(totals)
    is_infinite = np.any([each.problem.expectations.infinite for each in totals.theory.of_cell], axis=0)
    return np.where(is_infinite, math.inf, value), np.where(is_infinite, math.nan, error)


def _limit_average(theory: Predictions) -> np.ndarray | float:
    is_whole = theory.of_cell and all(bool(each.finite) == bool(theory.finite) for each in theory.of_cell)
    return np.mean([each["n_mse"] for each in theory.of_cell], axis=0) if is_whole else math.nan


_REJECTIONS = Measure.mean_of("test_size", "Size of the {test} test of the narrow model", _rejects)
_AVERAGE = Measure.mean_of("average_n_mse", "n·MSE averaged over the estimands", _average_loss)

ON_REQUEST = (
    replace(
        _AVERAGE,
        estimate=_average,
        terms=_average_terms,
        limit=_limit_average,
        unaffected_by=[Topic.B_IS_ZERO],
        reads="estimands",
        same_for="estimand",
    ),
    Measure(
        "relative_precision",
        "% gain in precision over {reference}",
        _relative_precision,
        _limit_relative_precision,
        is_paired=True,
    ),
    replace(
        Measure.mean_of("test_power", "Power of the {test} test of the narrow model", _rejects),
        limit=_limit_rejections,
        unaffected_by=OF_SQUARED_ERRORS,
        same_for="rule",
    ),
    replace(
        _REJECTIONS,
        estimate=_size,
        limit=lambda theory: _limit_rejections(theory) * _under_narrow(theory),
        unaffected_by=OF_SQUARED_ERRORS,
        same_for="rule",
    ),
    replace(
        Measure.mean_of(
            "bias_eliminated_coverage",
            "Bias-eliminated coverage of {level} intervals",
            lambda each: np.where(
                np.isfinite(each.mean), (each.low <= each.mean) & (each.mean <= each.high), math.nan
            ),
            of_intervals=True,
        ),
        limit=lambda theory: _covering(theory, lambda limit, rule: limit.bias(rule)),
        reads="mean",
    ),
    replace(
        Measure.mean_of(
            "power",
            "Power of {level} intervals against {null}",
            lambda each: (each.low > each.plan.null) | (each.high < each.plan.null),
            of_intervals=True,
        ),
        limit=_limit_power,
    ),
)
