"""Formulas that several examples share."""

from collections.abc import Callable

from sympy import Abs, sqrt

from ...estimators.errors import MisspecError
from ...estimators.functions import softplus
from ...estimators.models.estimand import RATIO, Estimand, sample_mean
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, largest, mean, smallest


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
    if t <= 0:
        raise MisspecError(f"t must be above 0, not {t}")
    return sample_mean(survival(t), survival(t) * (1 - survival(t)), of=lambda y: y > t)


def parabola_crossing(alpha: Expr, beta: Expr, gamma: Expr, centre: Expr, level: Expr) -> Estimand:
    """Where α + βx + γ(x − centre)² equals `level` and its slope has β's sign."""
    linear = (level - alpha - beta * centre) / beta
    return Estimand(centre + 2 * linear / (1 + sqrt(1 + 4 * gamma * linear / beta)), infinite_mse=RATIO)


def logistic_model(y: Expr, logit: Expr, theta: list[Expr], gamma: list[Expr]) -> Model:
    # A logit of 0 is a safe start in any units.
    narrow = Search(start=dict.fromkeys(theta, 0))
    return Model(y * logit - softplus(logit), theta, gamma, narrow=narrow, predictor=logit, one_maximum=True)
