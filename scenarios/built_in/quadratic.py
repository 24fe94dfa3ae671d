"""Example C: a straight line that may be a parabola."""

from ...estimators.functions import log_normal
from ...estimators.models.estimand import Estimand
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, covariate, mean, normal, parameter
from ..scenario import Scenario
from .shapes import least_squares, parabola_crossing

y, x = column("y"), covariate("x")
x_bar = mean(x)
alpha, beta = parameter("alpha", -2), parameter("beta", 4)
sigma = parameter("sigma", 1, above=0)
gamma = parameter("gamma", 0)


def curve(x: Expr = 0.9) -> Expr:
    return alpha + beta * x + gamma * (x - x_bar) ** 2


def crossing(level: float = 1.6) -> Estimand:
    return parabola_crossing(alpha, beta, gamma, x_bar, level)


search = least_squares(y, curve(x), sigma)
model = Model(
    log_normal(y, curve(x), sigma**2),
    theta=[alpha, beta, sigma],
    gamma=[gamma],
    narrow=search,
    wide=search,
    one_maximum=True,
)

SCENARIOS = {
    "quadratic": Scenario(
        model,
        sampler=curve(x) + sigma * normal(),
        estimands={"mean": curve, "crossing": crossing},
        description="C: a line against a parabola",
    )
}
