"""Exponential lifetimes that may be Weibull, under random censoring. The information is simulated."""

from sympy import Min, exp, log

from misspec.estimators import Model, column, exponential, parameter
from misspec.scenarios import Scenario

y = column("y", above=0)
event = column("event", "binary")  # 0 where y is censored
rate = parameter("rate", 1, above=0)
shape = parameter("shape", 1, above=0)

log_hazard = log(shape * rate) + (shape - 1) * log(rate * y)
model = Model(event * log_hazard - (rate * y) ** shape, theta=[rate], gamma=[shape])


def survival(t=1):
    return exp(-((rate * t) ** shape))


def censored_weibull(censoring_rate=0.5):
    lifetime, follow_up = exponential() ** (1 / shape) / rate, exponential() / censoring_rate
    return Scenario(
        model,
        sampler={y: Min(lifetime, follow_up), event: lifetime < follow_up},
        estimands={"median": log(2) ** (1 / shape) / rate, "survival": survival},
    )
