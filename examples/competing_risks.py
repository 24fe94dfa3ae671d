"""Two causes of failure with constant hazards, of which one may be Weibull. The information is simulated."""

from sympy import Min, exp, log

from misspec.estimators import Model, column, exponential, parameter
from misspec.scenarios import Scenario

y = column("y", above=0)
wear = column("wear", "binary")  # 0 where the cause is an accident
rate, accident_rate = parameter("rate", 1, above=0), parameter("accident_rate", 0.5, above=0)
shape = parameter("shape", 1, above=0)


def cumulative_hazard(t):
    return (rate * t) ** shape + accident_rate * t


def survival(t=2):
    return exp(-cumulative_hazard(t))


log_hazard = wear * (log(shape / y) + shape * log(rate * y)) + (1 - wear) * log(accident_rate)
worn_out, accident = exponential() ** (1 / shape) / rate, exponential() / accident_rate

competing_risks = Scenario(
    Model(log_hazard - cumulative_hazard(y), theta=[rate, accident_rate], gamma=[shape]),
    sampler={y: Min(worn_out, accident), wear: worn_out < accident},
    estimands=[survival],
)
