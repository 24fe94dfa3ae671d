"""Example D: a straight line whose variance may be σ²(1 + γx)."""

from dataclasses import replace

from sympy import Abs, Max, log, sqrt

from ...estimators.functions import log_normal, normal_quantile
from ...estimators.models.estimand import on_scale, probability_level
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, covariate, largest, normal, parameter, smallest
from ..scenario import Scenario
from .shapes import least_squares

y, x = column("y"), covariate("x")
alpha, beta = parameter("alpha", 0), parameter("beta", 1)
sigma = parameter("sigma", 1, above=0)

# The likelihood is unbounded as any one variance goes to 0, so 1 + γx ≥ 0.01 at every x.
# Where that sets no end, |γx| ≤ 10⁵ does.
reach = 1e-5 * largest(Abs(x))
LOWEST, HIGHEST = -1 / Max(largest(x) / 0.99, reach), 1 / Max(largest(-x) / 0.99, reach)
gamma = parameter("gamma", 0, at_least=LOWEST, at_most=HIGHEST)


def variance_search(regression: Expr, gamma: Expr) -> Search:
    """Weighted least squares, in the log of the ratio of the variances at the two ends of the design."""
    return replace(
        least_squares(y, regression, sigma, weight=1 / (1 + gamma * x)),
        coordinates={gamma: log((1 + gamma * largest(x)) / (1 + gamma * smallest(x)))},
        extra_starts=[LOWEST, HIGHEST],
        skip_far_starts=True,
    )


def sd(x: Expr = 0.9) -> Expr:
    return sigma * sqrt(1 + gamma * x)


def quantile(p: float = 0.9, x: float = 0.9) -> Expr:
    return alpha + beta * x + sd(x) * normal_quantile(probability_level("p", p))


def slope() -> Expr:
    return beta


model = Model(
    log_normal(y, alpha + beta * x, sigma**2 * (1 + gamma * x)),
    theta=[alpha, beta, sigma],
    gamma=[gamma],
    narrow=least_squares(y, alpha + beta * x, sigma),
    wide=variance_search(alpha + beta * x, gamma),
)

SCENARIOS = {
    "heteroscedastic": Scenario(
        model,
        sampler=alpha + beta * x + sd(x) * normal(),
        estimands=[quantile, on_scale("log", sd), slope],
        description="D: constant variance against σ²(1 + γx)",
    )
}
