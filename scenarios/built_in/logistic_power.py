"""Example F: logistic regression whose probability may be raised to a power η."""

from sympy import exp, log

from ...estimators.functions import expm1, log_bernoulli, log_expit
from ...estimators.models.estimand import RATIO, Estimand, on_scale, probability_level
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, covariate, parameter, uniform
from ..scenario import Scenario

y, x = column("y", "binary"), covariate("x")
alpha, beta = parameter("alpha", -2), parameter("beta", 4)
# The curve tends to min(1, exp(u)) as η → 0, and to exp(−exp(−u)) as η → ∞.
HIGHEST = 1e3
eta = parameter("eta", 1, at_least=1e-3, at_most=HIGHEST)


def probability(x: Expr = 0.1) -> Expr:
    return exp(eta * log_expit(alpha + beta * x))


def logit_at(level: Expr) -> Expr:
    """The α + βx at which the probability is `level`."""
    return log(level) / eta - log(-expm1(log(level) / eta))


def crossing(level: float = 0.5) -> Estimand:
    return Estimand((logit_at(probability_level("level", level)) - alpha) / beta, infinite_mse=RATIO)


width = logit_at(0.97) - logit_at(0.25)

model = Model(
    log_density=log_bernoulli(y, eta * log_expit(alpha + beta * x)),
    theta=[alpha, beta],
    gamma=[eta],
    narrow=Search(start={alpha: 0, beta: 0}),
    wide=Search(
        # The curve's quantiles hardly move along the ridge in η. Holding a high one keeps a start at
        # small η from giving probability 1 where y is 0.
        coordinates={alpha: (alpha - logit_at(0.25)) / width, beta: beta / width, eta: -1 / (1 + eta)},
        extra_starts=[0.03, HIGHEST],
        skip_far_starts=True,
    ),
    predictor=alpha + beta * x,
)

SCENARIOS = {
    "logistic_power": Scenario(
        model,
        sampler=uniform() < probability(x),
        estimands=[on_scale("logit", probability), crossing],
        description="F: a logistic curve against its power η",
    )
}
