"""Example A: exponential lifetimes that may be Weibull."""

from dataclasses import replace

import sympy
from sympy import Max, exp, log, pi, sqrt

from ...estimators.models.estimand import Estimand, on_scale, probability_level, sample_mean, sample_quantile
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import column, exponential, mean, parameter
from ..scenario import Scenario
from .shapes import survival_time, tied

y = column("y", above=0)
rate = parameter("rate", 1, above=0)
gamma = parameter("gamma", 1, above=0)

# log y is Gumbel, so its mean and spread give a start that is close.
centre = mean(log(y))
spread = sqrt(Max(mean(log(y) ** 2) - centre**2, 1e-9, evaluate=False))
moment_gamma = pi / sqrt(6) / spread

model = Model(
    log_density=log(gamma * rate) + (gamma - 1) * log(rate * y) - (rate * y) ** gamma,
    theta=[rate],
    gamma=[gamma],
    narrow=Search(closed_form={rate: 1 / mean(y)}),
    wide=Search(
        start={gamma: moment_gamma, rate: exp(-centre - sympy.EulerGamma / moment_gamma)},
        coordinates={rate: gamma * (log(rate) + centre)},
        unbounded=tied(y),
    ),
    one_maximum=True,
)


def quantile(p: float) -> Estimand:
    return sample_quantile(model, p, (-log(1 - probability_level("p", p))) ** (1 / gamma) / rate)


def median() -> Estimand:
    return quantile(0.5)


def expectation() -> Estimand:
    # One y near exp(−L), which has chance exp(−γL), gives 1/γ̂ near L/n, and Γ(1 + L/n) outgrows exp(γL).
    return replace(
        sample_mean(sympy.gamma(1 + 1 / gamma) / rate, 1 / rate**2),
        infinite_wide_mse="one lifetime near 0 makes Γ(1 + 1/γ̂) grow faster than its chance falls",
    )


def survival(t: float) -> Estimand:
    return survival_time(t, lambda t: exp(-((rate * t) ** gamma)))


SCENARIOS = {
    "weibull": Scenario(
        model,
        sampler=exponential() ** (1 / gamma) / rate,
        estimands={
            "median": on_scale("log", median),
            "mean": on_scale("log", expectation),
            "quantile": on_scale("log", quantile),
            "survival": on_scale("logit", survival),
        },
        description="A: exponential against Weibull",
    )
}
