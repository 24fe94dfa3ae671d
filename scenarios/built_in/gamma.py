"""Example A: exponential lifetimes that may be gamma."""

from sympy import log, loggamma, sqrt

from ...estimators.functions import gamma_quantile, gamma_survival
from ...estimators.models.estimand import Estimand, on_scale, probability_level, sample_mean, sample_quantile
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import column, mean, parameter, standard_gamma
from ..scenario import Scenario
from .shapes import survival_time, tied

y = column("y", above=0)
rate = parameter("rate", 1, above=0)
gamma = parameter("gamma", 1, above=0)

gap = log(mean(y)) - mean(log(y))

model = Model(
    log_density=gamma * log(rate) + (gamma - 1) * log(y) - rate * y - loggamma(gamma),
    theta=[rate],
    gamma=[gamma],
    narrow=Search(closed_form={rate: 1 / mean(y)}),
    wide=Search(
        start={gamma: (1 + sqrt(1 + 4 * gap / 3)) / (4 * gap)},  # Thom's approximation
        closed_form={rate: gamma / mean(y)},
        unbounded=tied(y),
    ),
)


def quantile(p: float) -> Estimand:
    return sample_quantile(model, p, gamma_quantile(probability_level("p", p), gamma) / rate)


def median() -> Estimand:
    return quantile(0.5)


def expectation() -> Estimand:
    return sample_mean(gamma / rate, gamma / rate**2)


def survival(t: float) -> Estimand:
    return survival_time(t, lambda t: gamma_survival(rate * t, gamma))


SCENARIOS = {
    "gamma": Scenario(
        model,
        sampler=standard_gamma(gamma) / rate,
        estimands={
            "median": on_scale("log", median),
            "mean": on_scale("log", expectation),
            "quantile": on_scale("log", quantile),
            "survival": on_scale("logit", survival),
        },
        description="A: exponential against gamma",
    )
}
