"""Models whose assumptions fail, or nearly do, written as users write them."""

import numpy as np
from sympy import Eq, Piecewise, cos, exp, log, loggamma, sqrt

from misspec.estimators import Model, Search, column, covariate, exponential, normal, parameter, uniform
from misspec.estimators.functions import expm1, log1p_over, log_normal
from misspec.scenarios import Scenario


def weibull(sampler):
    y = column("y", above=0)
    rate, shape = parameter("rate", 1.2, above=0), parameter("shape", 1, above=0)
    density = log(shape * rate) + (shape - 1) * log(rate * y) - (rate * y) ** shape
    median = log(2) ** (1 / shape) / rate
    return Scenario(Model(density, [rate], [shape]), sampler(rate, shape), {"median": median})


def rate_for_scale():
    return weibull(lambda rate, shape: exponential() ** (1 / shape) * rate)


def shape_upside_down():
    """Right at γ₀, and only there."""
    return weibull(lambda rate, shape: exponential() ** shape / rate)


def flat_errors():
    """The errors have the mean and variance of the model's, but not its shape."""
    y, x, level, slope = column("y"), covariate("x"), parameter("level", 1), parameter("slope", 0)
    model = Model(log_normal(y, level + slope * x, 1), [level], [slope])
    return Scenario(model, level + slope * x + sqrt(12) * (uniform() - 0.5), {"level": level})


def overdispersed_pairs():
    """Two columns, so only the information shows that the counts are not Poisson."""

    def draw(rng, n, level, effect):
        first, second = np.empty(n), np.empty(n)
        for i in range(n):
            first[i] = rng.poisson(np.exp(level) * rng.gamma(2.0, 0.5))
            second[i] = rng.poisson(np.exp(level + effect))
        return first, second

    y, w = column("y", "count"), column("w", "count")
    level, effect = parameter("level", 1), parameter("effect", 0)
    density = y * level - exp(level) + w * (level + effect) - exp(level + effect) - loggamma(y + 1)
    return Scenario(Model(density, [level], [effect]), {(y, w): draw}, {"level": level})


def generalised_pareto():
    y, scale = column("y", above=0), parameter("scale", 1, above=0)
    tail, energy = parameter("tail", 0, at_least=-0.99, at_most=5), exponential()
    model = Model(-log(scale) - (1 + tail) * log1p_over(y / scale, tail), [scale], [tail])
    sampler = scale * Piecewise((energy, Eq(tail, 0)), (expm1(tail * energy) / tail, True))
    return Scenario(model, sampler, {"scale": scale})


def wave(skip_far_starts=False, one_maximum=False, size=0.6, shape=cos):
    """The likelihood has a peak at many frequencies, far apart."""
    y, x = column("y"), covariate("x")
    height, frequency = parameter("height", size), parameter("frequency", 12, at_least=1, at_most=48)
    search = Search(extra_starts=list(range(2, 48, 3)), skip_far_starts=skip_far_starts)
    curve = height * shape(frequency * x)
    model = Model(log_normal(y, curve, 1), [height], [frequency], wide=search, one_maximum=one_maximum)
    return Scenario(model, curve + normal(), {"frequency": frequency})
