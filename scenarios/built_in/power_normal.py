"""Example E: normal errors that may be skewed, with distribution function Φ(z)^λ."""

from sympy import log, sqrt

from ...estimators.functions import LOG_ROOT_2PI, log_ndtr, ndtri_exp, reversed_hazard
from ...estimators.models.estimand import probability_level
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, covariate, exponential, parameter
from ..scenario import Scenario
from .shapes import least_squares, negligible

y, x = column("y"), covariate("x")
alpha, beta = parameter("alpha", 0), parameter("beta", 1)
sigma = parameter("sigma", 1, above=0)
# The errors tend to a reflected Rayleigh law as λ → 0, and very slowly to Gumbel's as λ → ∞.
power = parameter("lambda", 1, at_least=1e-4, at_most=1e100)

z = (y - alpha - beta * x) / sigma
middle = ndtri_exp(-log(2) / power)

model = Model(
    log_density=log(power) + (power - 1) * log_ndtr(z) - z**2 / 2 - LOG_ROOT_2PI - log(sigma),
    theta=[alpha, beta, sigma],
    gamma=[power],
    narrow=least_squares(y, alpha + beta * x, sigma),
    wide=Search(
        # The errors' median and the density there hardly move along the ridge in λ.
        coordinates={
            alpha: alpha + sigma * middle,
            sigma: log(sigma) - log(power * reversed_hazard(middle)),
            power: -1 / (1 + sqrt(log(1 + power))),
        },
        extra_starts=[1e-3],
        skip_far_starts=True,
        unbounded=negligible(sigma, y),
    ),
)


def quantile(p: float = 0.95, x: float = 0.5) -> Expr:
    return alpha + beta * x + sigma * ndtri_exp(log(probability_level("p", p)) / power)


def median(x: float = 0.5) -> Expr:
    return quantile(0.5, x)


SCENARIOS = {
    "power_normal": Scenario(
        model,
        sampler=alpha + beta * x + sigma * ndtri_exp(-exponential() / power),
        estimands=[quantile, median],
        description="E: normal errors against Φ(z)^λ",
    )
}
