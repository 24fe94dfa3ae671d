"""Other example (v): a regression on two covariates that may have the cross-term γ(x₁ − x̄₁)(x₂ − x̄₂)."""

from ...estimators.functions import log_normal
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, covariate, mean, normal, parameter
from ..scenario import Scenario
from .shapes import least_squares

y, x1, x2 = column("y"), covariate("x1"), covariate("x2")
centre1, centre2 = mean(x1), mean(x2)
alpha, beta1, beta2 = parameter("alpha", 0), parameter("beta1", 1), parameter("beta2", 1)
sigma = parameter("sigma", 1, above=0)
gamma = parameter("gamma", 0)


def regression(x1: Expr = 1, x2: Expr = 1) -> Expr:
    return alpha + beta1 * x1 + beta2 * x2 + gamma * ((x1 - centre1) * (x2 - centre2))


def slope(x2: float = 1) -> Expr:
    """In x₁."""
    return beta1 + gamma * (x2 - centre2)


search = least_squares(y, regression(x1, x2), sigma)

model = Model(
    log_normal(y, regression(x1, x2), sigma**2),
    theta=[alpha, beta1, beta2, sigma],
    gamma=[gamma],
    narrow=search,
    wide=search,
    one_maximum=True,
)

SCENARIOS = {
    "cross_term": Scenario(
        model,
        sampler=regression(x1, x2) + sigma * normal(),
        estimands={"mean": regression, "slope": slope},
        description="(v): an additive regression against a cross-term",
        design={"distribution": "normal"},
    )
}
