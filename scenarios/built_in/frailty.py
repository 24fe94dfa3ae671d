"""Other example (x): exponential lifetimes whose rates may be multiplied by gamma frailties of variance γ."""

from sympy import exp, log

from ...estimators.models.estimand import Estimand, on_scale, probability_level, sample_quantile
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, exponential, mean, parameter
from ..scenario import Scenario
from .shapes import positive_number, survival_time

y = column("y", above=0)
rate = parameter("rate", 1, above=0)
gamma = parameter("gamma", 0, at_least=0)


def cumulative_hazard(t: Expr) -> Expr:
    return log(1 + gamma * rate * t) / gamma


def lifetime(cumulated: Expr) -> Expr:
    """The inverse of the cumulative hazard."""
    return (exp(gamma * cumulated) - 1) / (gamma * rate)


model = Model(
    log(rate) - (1 + gamma) * cumulative_hazard(y),
    theta=[rate],
    gamma=[gamma],
    narrow=Search(closed_form={rate: 1 / mean(y)}),
    # A few very short lifetimes can make a second maximum, with a high rate and a large γ.
    wide=Search(
        coordinates={rate: log(rate) - gamma, gamma: log(1 + gamma)}, extra_starts=[3], skip_far_starts=True
    ),
)


def quantile(p: float) -> Estimand:
    return sample_quantile(model, p, lifetime(-log(1 - probability_level("p", p))))


def median() -> Estimand:
    return quantile(0.5)


def survival(t: float) -> Estimand:
    return survival_time(t, lambda t: exp(-cumulative_hazard(t)))


def hazard(t: float = 1) -> Expr:
    return rate / (1 + gamma * rate * positive_number("t", t))


SCENARIOS = {
    "frailty": Scenario(
        model,
        sampler=lifetime(exponential()),
        estimands={
            "median": on_scale("log", median),
            "quantile": on_scale("log", quantile),
            "survival": on_scale("logit", survival),
            "hazard": on_scale("log", hazard),
        },
        description="(x): exponential lifetimes against gamma frailty",
    )
}
