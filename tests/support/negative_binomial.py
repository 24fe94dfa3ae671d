"""Poisson counts that may be negative binomial, with variance μ + γμ². γ₀ = 0 is a boundary."""

import numpy as np
from sympy import exp, log, loggamma

from misspec.estimators import Model, column, parameter
from misspec.estimators.functions import log1p_over, log_rising
from misspec.scenarios import Scenario

y = column("y", "count")
mu = parameter("mu", 2, above=0)
gamma = parameter("gamma", 0, at_least=0)

# The usual formula, in Γ(y + 1/γ), is undefined at γ = 0. These two functions are smooth there.
log_density = log_rising(y, gamma) + y * log(mu) - (1 + gamma * y) * log1p_over(mu, gamma) - loggamma(y + 1)


def counts(rng, n, mu, gamma):
    frailties = rng.gamma(1 / gamma, gamma, n) if gamma > 0 else np.ones(n)
    return np.array([rng.poisson(mu * frailty) for frailty in frailties])


negative_binomial = Scenario(
    Model(log_density, theta=[mu], gamma=[gamma]),
    sampler=counts,
    estimands={"zero_probability": exp(-log1p_over(mu, gamma)), "variance": mu + gamma * mu**2, "mean": mu},
)
