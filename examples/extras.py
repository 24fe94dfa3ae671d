import numpy as np
from sympy import exp

from misspec.estimators import normal
from misspec.scenarios import Truth


def hazard(rate, gamma, t=1):  # an estimand
    return gamma * rate * (rate * t) ** (gamma - 1)


def soft(z, m=0.5):  # a rule
    return np.sign(z) * np.maximum(np.abs(z) - m, 0)


def sample_median(y):  # an estimator
    return np.median(y)


def lognormal(sigma=0.8):  # a truth
    return Truth(exp(sigma * normal()), {"median": 1, "mean": np.exp(sigma**2 / 2)})
