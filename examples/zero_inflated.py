"""Poisson counts that may have a share of extra zeros. The sampler is a Python function."""

from sympy import Eq, Piecewise, exp, factorial, log

from misspec.estimators import Model, column, parameter
from misspec.scenarios import Scenario

y = column("y", "count")
mu = parameter("mu", 2, above=0)
extra = parameter("extra", 0, at_least=0, below=1)

zero = extra + (1 - extra) * exp(-mu)
log_density = Piecewise((log(zero), Eq(y, 0)), (log((1 - extra) * exp(-mu) * mu**y / factorial(y)), True))


def counts(rng, n, mu, extra):
    return rng.poisson(mu, n) * (rng.random(n) >= extra)


zero_inflated = Scenario(
    Model(log_density, theta=[mu], gamma=[extra]),
    sampler=counts,
    estimands={"zero_probability": zero, "mean": (1 - extra) * mu},
)
