"""A Poisson regression whose counts may be negative binomial, with variance μ + γμ²."""

from typing import Any

from sympy import Max, Piecewise, exp, log, loggamma

from ...estimators.functions import log1p_over, log_rising
from ...estimators.models.discrete import poisson
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, mean, parameter, standard_gamma
from ..scenario import Scenario
from .line import Line
from .poisson_regression import exposure, log_crude_rate, y

gamma = parameter("gamma", 0, at_least=0)


def negative_binomial(covariates: Any = 1) -> Scenario:
    """The estimands are for an exposure of 1."""
    line = Line(covariates, None, 0.5, taken=["exposure", "gamma"], intercept=1, elsewhere=True)

    def expected(x: Any = None) -> Expr:
        return exp(line.at(x))

    def zero_probability(x: Any = None) -> Expr:
        return exp(-log1p_over(expected(x), gamma))

    def variance(x: Any = None) -> Expr:
        return expected(x) + gamma * expected(x) ** 2

    mu = exposure * exp(line.predictor)
    moment_gamma = Max(mean((y - mu) ** 2 - y) / mean(mu**2), 0, evaluate=False)
    model = Model(
        log_rising(y, gamma) + y * log(mu) - (1 + gamma * y) * log1p_over(mu, gamma) - loggamma(y + 1),
        theta=line.theta,
        gamma=[gamma],
        narrow=Search(start=line.level(log_crude_rate)),
        # One large count that the line passes through can make γ = 0 a second maximum.
        wide=Search(start={gamma: moment_gamma}, extra_starts=[0.5], skip_far_starts=True),
    )
    frailty = Piecewise((gamma * standard_gamma(1 / gamma), gamma > 0), (1, True))
    return Scenario(
        model,
        sampler=poisson(mu * frailty),
        estimands={
            "zero_probability": on_scale("logit", zero_probability),
            "variance": on_scale("log", variance),
            "mean": on_scale("log", expected),
            "coefficient": line.coefficient,
        },
        description="Poisson against negative binomial regression",
        design=line.design,
    )


SCENARIOS = {"negative_binomial": negative_binomial}
