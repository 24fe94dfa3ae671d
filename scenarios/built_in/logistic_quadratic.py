"""Example F: logistic regression whose logit may be a parabola."""

from sympy import log

from ...estimators.functions import expit
from ...estimators.models.estimand import Estimand, on_scale, probability_level
from ...estimators.models.symbols import Expr, column, covariate, mean, parameter, uniform
from ..scenario import Scenario
from .shapes import logistic_model, parabola_crossing

y, x = column("y", "binary"), covariate("x")
x_bar = mean(x)
alpha, beta = parameter("alpha", -2), parameter("beta", 4)
gamma = parameter("gamma", 0)


def logit(x: Expr) -> Expr:
    return alpha + beta * x + gamma * (x - x_bar) ** 2


def probability(x: float = 0.1) -> Expr:
    return expit(logit(x))


def crossing(level: float = 0.5) -> Estimand:
    return parabola_crossing(alpha, beta, gamma, x_bar, log(probability_level("level", level) / (1 - level)))


SCENARIOS = {
    "logistic_quadratic": Scenario(
        logistic_model(y, logit(x), theta=[alpha, beta], gamma=[gamma]),
        sampler=uniform() < probability(x),
        estimands=[on_scale("logit", probability), crossing],
        description="F: a linear logit against a quadratic one",
    )
}
