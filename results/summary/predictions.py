"""What theory predicts for each contender: in the limit, and with constants taken at the true parameter."""

import math
from statistics import NormalDist

import numpy as np

from ...estimators.limit.problem import Limit
from ...estimators.rules.catalogue import NONPARAMETRIC
from ...scenarios.record import EstimandRecord
from .contenders import Contender, Contest

LIMITED = ("n_mse", "bias", "empirical_se", "mean_absolute_error", "median_absolute_error", "wide_share")


def limit_measures(contest: Contest) -> dict[str, np.ndarray]:
    """The limit of each of LIMITED, on the √n scale; NaN where the theory has none."""
    rows = [_limit_row(contest.limit, contender, contest.estimand) for contender in contest.contenders]
    return dict(zip(LIMITED, np.array(rows).T, strict=True))


def on_risk_scale(limit: Limit | None) -> tuple[float, float]:
    """τ₀² and b²κ², which turn n·MSE into risk; NaN where that has no meaning."""
    return (math.nan, math.nan) if limit is None or limit.b_is_zero else (limit.tau0**2, limit.spread)


def n_mse_at_truth(contest: Contest, n: int) -> np.ndarray:
    """Section 2's predictions, which do not drift as γ leaves γ₀. Only narrow and wide have one."""
    estimand = contest.estimand
    predictions = {
        "narrow": n * (estimand.least_false_narrow - estimand.true_value) ** 2 + estimand.sandwich_variance,
        "wide": n * (estimand.least_false_wide - estimand.true_value) ** 2 + estimand.wide_variance,
    }
    return np.array([predictions.get(contender.name, math.nan) for contender in contest.contenders])


def _limit_row(limit: Limit | None, contender: Contender, estimand: EstimandRecord) -> list[float]:
    rule = contender.rule
    if limit is not None and rule is not None:
        return [
            limit.n_mse(rule),
            limit.bias(rule),
            limit.standard_deviation(rule),
            limit.mean_absolute_error(rule),
            limit.median_absolute_error(rule),
            limit.wide_share(rule),
        ]
    if limit is not None and contender.stored_as == NONPARAMETRIC:
        sd = math.sqrt(estimand.nonparametric_variance)
        return [sd**2, 0 * sd, sd, sd * math.sqrt(2 / math.pi), sd * NormalDist().inv_cdf(0.75), math.nan]
    return [math.nan] * len(LIMITED)
