"""Example A with censoring and covariates: P(Y > y) = exp{−(rate·y)^γ}, where log rate is linear."""

from typing import Any

from sympy import Max, Min, exp, log

from ...estimators.errors import check_known
from ...estimators.models.estimand import on_scale, probability_level
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, exponential, mean, parameter
from ..scenario import Scenario
from .line import Line
from .shapes import positive_number

_FEW_EVENTS = 1e-9  # as a share, so that a sample with none still has a start

y = column("y", above=0)
event = column("event", "binary")  # 0 where y is censored
gamma = parameter("gamma", 1, above=0)


def censored_weibull(covariates: Any = 1, censoring: str = "random", follow_up: float = 2) -> Scenario:
    """Each follow-up is exponential with the mean `follow_up` or, with "fixed" censoring, that long."""
    check_known("kind of censoring", [censoring], ["random", "fixed"])
    line = Line(covariates, None, 0.5, taken=["event", "gamma"], elsewhere=True)

    def quantile(p: float, x: Any = None) -> Expr:
        return (-log(1 - probability_level("p", p))) ** (1 / gamma) * exp(-line.at(x))

    def median(x: Any = None) -> Expr:
        return quantile(0.5, x)

    def survival(t: float = 1, x: Any = None) -> Expr:
        return exp(-exp(gamma * (line.at(x) + log(positive_number("t", t)))))

    log_cumulative_hazard = gamma * (line.predictor + log(y))
    # The likelihood is concave in γ and the log hazard ratios.
    hazard_ratios = {slope: gamma * slope for slope in line.slopes}
    model = Model(
        event * (log(gamma / y) + log_cumulative_hazard) - exp(log_cumulative_hazard),
        theta=line.theta,
        gamma=[gamma],
        narrow=Search(start=line.level(log(Max(mean(event), _FEW_EVENTS, evaluate=False) / mean(y)))),
        wide=Search(coordinates={line.intercept: gamma * (line.intercept + mean(log(y))), **hazard_ratios}),
        one_maximum=True,
    )
    lifetime = exponential() ** (1 / gamma) * exp(-line.predictor)
    end = positive_number("follow_up", follow_up) * (exponential() if censoring == "random" else 1)
    return Scenario(
        model,
        sampler={y: Min(lifetime, end), event: lifetime < end},
        estimands={
            "median": on_scale("log", median),
            "quantile": on_scale("log", quantile),
            "survival": on_scale("logit", survival),
            "coefficient": line.coefficient,
        },
        description="A: exponential against Weibull regression, with censoring",
        design=line.design,
    )


SCENARIOS = {"censored_weibull": censored_weibull}
