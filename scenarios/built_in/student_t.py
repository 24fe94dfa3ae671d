"""Example B: normal data that may be Student's t with 1/γ degrees of freedom. γ₀ = 0 is a boundary."""

from dataclasses import replace

from sympy import Max, Piecewise, log, oo, sqrt

from ...estimators.functions import HALF, LOG_ROOT_2PI, expm1, log1p_over, log_rising, sin_pi, t_quantile
from ...estimators.models.estimand import (
    Estimand,
    Nonparametric,
    on_scale,
    probability_level,
    sample_quantile,
)
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import column, exponential, mean, parameter, uniform
from ..scenario import Scenario
from .shapes import negligible

y = column("y")
xi = parameter("xi", 0)
sigma = parameter("sigma", 1, above=0)
gamma = parameter("gamma", 0, at_least=0, at_most=4)  # the likelihood is unbounded for γ > n − 1

z = (y - xi) / sigma

# The γ whose kurtosis is the sample's.
excess = Max(mean((y - mean(y)) ** 4) / mean((y - mean(y)) ** 2) ** 2 - 3, 0, evaluate=False)
moment_gamma = excess / (6 + 4 * excess)

model = Model(
    log_density=log_rising(HALF, 2 * gamma)
    - LOG_ROOT_2PI
    - log(sigma)
    - (1 + gamma) / 2 * log1p_over(z**2, gamma),
    theta=[xi, sigma],
    gamma=[gamma],
    narrow=Search(
        closed_form={xi: mean(y), sigma: sqrt(mean((y - mean(y)) ** 2))}, unbounded=negligible(sigma, y)
    ),
    wide=Search(
        start={gamma: moment_gamma, sigma: sigma * sqrt(1 - 2 * moment_gamma)},
        coordinates={sigma: log(sigma) + log(1 + gamma), gamma: log(1 + gamma)},
        extra_starts=[1.5],
        skip_far_starts=True,
        unbounded=negligible(sigma, y),
    ),
)

# Bailey's polar method, which at γ = 0 is Box and Muller's.
energy = 2 * exponential()
radius = sqrt(Piecewise((expm1(gamma * energy) / gamma, gamma > 0), (energy, True)))


def quantile(p: float = 0.99) -> Estimand:
    estimand = sample_quantile(model, p, xi + sigma * t_quantile(probability_level("p", p), gamma))
    no_variance = {gamma >= HALF: "the t has no variance with 2 degrees of freedom or fewer"}
    return replace(estimand, infinite_narrow_mse=no_variance)


def sd() -> Estimand:
    return Estimand(
        Piecewise((sigma / sqrt(1 - 2 * gamma), gamma < HALF), (oo, True)),
        infinite_wide_mse="the fitted t has no finite variance when γ̂ ≥ 1/2",
        nonparametric=Nonparametric(lambda y: y.std(axis=1, ddof=1), sigma**2 / 2),
    )


SCENARIOS = {
    "student_t": Scenario(
        model,
        sampler=xi + sigma * radius * sin_pi(2 * uniform()),
        estimands=[quantile, on_scale("log", sd)],
        description="B: normal against Student's t",
        smallest_n=6,
    )
}
