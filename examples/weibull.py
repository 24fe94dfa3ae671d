from sympy import log

from misspec.estimators import Model, column, exponential, parameter
from misspec.scenarios import Scenario

y = column("y", above=0)
rate = parameter("rate", 1, above=0)
shape = parameter("shape", 1, above=0)  # a departure's value is γ₀

log_density = log(shape * rate) + (shape - 1) * log(rate * y) - (rate * y) ** shape
model = Model(log_density, theta=[rate], gamma=[shape])


def quantile(p):
    return (-log(1 - p)) ** (1 / shape) / rate


weibull = Scenario(
    model,
    sampler=exponential() ** (1 / shape) / rate,
    estimands={"median": quantile(0.5), "quantile": quantile},
)
