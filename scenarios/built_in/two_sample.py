"""Example G: two normal samples whose variances may differ. x is 0 in the first and 1 in the second."""

import numpy as np
from sympy import Min, log, sqrt

from ...estimators.errors import MisspecError
from ...estimators.functions import log_normal
from ...estimators.models.estimand import on_scale, probability_level
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, covariate, mean, normal, parameter
from ..scenario import Scenario
from .shapes import group_mean, negligible

y, x = column("y"), covariate("x", "binary")
xi1, xi2 = parameter("xi1", 0), parameter("xi2", 1)
sigma = parameter("sigma", 1, above=0)
gamma = parameter("gamma", 0, above=-1)

centre = xi1 * (1 - x) + xi2 * x

mean1, mean2 = (group_mean(group, y) for group in (1 - x, x))
squares = (y - mean1 * (1 - x) - mean2 * x) ** 2
variance1, variance2 = (group_mean(group, squares) for group in (1 - x, x))

model = Model(
    log_density=(1 - x) * log_normal(y, xi1, sigma**2) + x * log_normal(y, xi2, sigma**2 * (1 + gamma)),
    theta=[xi1, xi2, sigma],
    gamma=[gamma],
    narrow=Search(
        closed_form={xi1: mean1, xi2: mean2, sigma: sqrt(mean(squares))}, unbounded=negligible(sigma, y)
    ),
    wide=Search(
        closed_form={xi1: mean1, xi2: mean2, sigma: sqrt(variance1), gamma: variance2 / variance1 - 1},
        unbounded=negligible(sqrt(Min(variance1, variance2, evaluate=False)), y),
    ),
)


def distance() -> Expr:
    """The generalised Mahalanobis distance Δ = √(ν² + ω²)."""
    pooled = 1 + gamma / 2
    return sqrt((xi2 - xi1) ** 2 / (sigma**2 * pooled) + 4 * log(pooled / sqrt(1 + gamma)))


def two_sample(share: float = 0.3) -> Scenario:
    probability_level("share", share)

    def groups(n: int) -> np.ndarray:
        first = int(share * n + 0.5)
        if min(first, n - first) < 2:
            raise MisspecError(
                f"n = {n} is too small for two_sample: with share = {share} a group has under 2"
            )
        return np.arange(n) >= first

    return Scenario(
        model,
        sampler=centre + sigma * sqrt(1 + gamma * x) * normal(),
        estimands=[on_scale("log", distance)],
        description="G: two samples with equal against unequal variances",
        design=groups,
    )


SCENARIOS = {"two_sample": two_sample}
