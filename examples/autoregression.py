"""Independent normal data that may be a stationary AR(1) series. κ = 1."""

import numpy as np

from misspec.estimators import Model, column, parameter
from misspec.estimators.functions import log_normal
from misspec.scenarios import Scenario

y, lag = column("y"), column("lag")  # the likelihood is conditional on the first lag
xi = parameter("xi", 0)
sigma = parameter("sigma", 1, above=0)
rho = parameter("rho", 0, at_least=-0.99, at_most=0.99)  # at 1 the series has no mean


def forecast(last=1):
    return xi + rho * (last - xi)


def series(rng, n, xi, sigma, rho):
    values = sigma * rng.standard_normal(n + 1)
    values[0] /= np.sqrt(1 - rho**2)
    for t in range(n):
        values[t + 1] += rho * values[t]
    return xi + values[1:], xi + values[:-1]


autoregression = Scenario(
    Model(log_normal(y, forecast(lag), sigma**2), theta=[xi, sigma], gamma=[rho]),
    sampler={(y, lag): series},
    estimands={"forecast": forecast, "mean": xi},
)
