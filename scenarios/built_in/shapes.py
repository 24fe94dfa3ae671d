"""Formulas that several examples share."""

import math
from collections.abc import Callable

from sympy import Abs, sqrt

from ...estimators.errors import MisspecError
from ...estimators.functions import log_expit, softplus
from ...estimators.models.discrete import by_level
from ...estimators.models.estimand import RATIO, Estimand, sample_mean
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, largest, mean, smallest


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise MisspecError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return value


def positive_number(name: str, value: object) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise MisspecError(f"{name} must be above 0, not {value!r}")
    return value


def group_mean(member: Expr, of: Expr) -> Expr:
    """The mean over the rows in which `member` is 1."""
    return mean(member * of) / mean(member)


def tied(y: Expr) -> Expr:
    return largest(y) <= smallest(y)


def negligible(scale: Expr, y: Expr) -> Expr:
    """Whether a fitted scale is no more than rounding error in y, so that the fit is exact."""
    return scale <= 1e-13 * largest(Abs(y))


def least_squares(y: Expr, regression: Expr, sigma: Expr, weight: Expr = 1) -> Search:
    """σ given the rest. Where `regression` is linear, one Newton step is then the exact fit."""
    return Search(
        closed_form={sigma: sqrt(mean(weight * (y - regression) ** 2))}, unbounded=negligible(sigma, y)
    )


def survival_time(t: float, survival: Callable[[float], Expr]) -> Estimand:
    """P(y > t), with the share of the sample above t as its nonparametric contender."""
    positive_number("t", t)
    return sample_mean(survival(t), survival(t) * (1 - survival(t)), of=lambda y: y > t)


def parabola_crossing(alpha: Expr, beta: Expr, gamma: Expr, centre: Expr, level: Expr) -> Estimand:
    """Where α + βx + γ(x − centre)² equals `level` and its slope has β's sign."""
    linear = (level - alpha - beta * centre) / beta
    return Estimand(centre + 2 * linear / (1 + sqrt(1 + 4 * gamma * linear / beta)), infinite_mse=RATIO)


def log_chance(y: Expr, logit: Expr) -> Expr:
    """The log-probability of a binary y, in two parts that cannot cancel however large the logit is."""
    return by_level(y, [log_expit(-logit), log_expit(logit)])


def logistic_model(y: Expr, logit: Expr, theta: list[Expr], gamma: list[Expr]) -> Model:
    # A logit of 0 is a safe start in any units.
    narrow = Search(start=dict.fromkeys(theta, 0))
    return Model(y * logit - softplus(logit), theta, gamma, narrow=narrow, predictor=logit, one_maximum=True)
