"""Section 5I: the departures of Examples C and D at once."""

from sympy import sqrt

from ...estimators.functions import log_normal, normal_quantile
from ...estimators.models.estimand import probability_level
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, mean, normal, parameter
from ..scenario import Scenario
from .heteroscedastic import HIGHEST, LOWEST, alpha, beta, sigma, variance_search, x, y
from .shapes import least_squares

x_bar = mean(x)
curvature = parameter("curvature", 0)
spread = parameter("spread", 0, at_least=LOWEST, at_most=HIGHEST)


def curve(x: Expr) -> Expr:
    return alpha + beta * x + curvature * (x - x_bar) ** 2


def quantile(p: float = 0.9, x: float = 0.9) -> Expr:
    return curve(x) + sigma * sqrt(1 + spread * x) * normal_quantile(probability_level("p", p))


model = Model(
    log_normal(y, curve(x), sigma**2 * (1 + spread * x)),
    theta=[alpha, beta, sigma],
    gamma=[curvature, spread],
    narrow=least_squares(y, curve(x), sigma),
    wide=variance_search(curve(x), spread),
)

SCENARIOS = {
    "quadratic_heteroscedastic": Scenario(
        model,
        sampler=curve(x) + sigma * sqrt(1 + spread * x) * normal(),
        estimands=[quantile],
        description="5I: a line against a parabola with variance σ²(1 + γx)",
    )
}
