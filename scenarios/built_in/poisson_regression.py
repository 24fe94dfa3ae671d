"""Section 5I for counts: a log-linear Poisson regression with some doubtful covariates."""

from typing import Any

from sympy import Max, exp, log, loggamma

from ...estimators.models.discrete import poisson
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import column, covariate, mean
from ..scenario import Scenario
from .line import Line

_FEW_COUNTS = 1e-9  # as a mean, so that a sample of zeros still has a start

y = column("y", "count")
exposure = covariate("exposure", above=0, default=1)
log_crude_rate = log(Max(mean(y), _FEW_COUNTS, evaluate=False) / mean(exposure))


def poisson_regression(covariates: Any = 2, doubtful: Any = None) -> Scenario:
    """As `linear_regression`. The estimand `mean` is for an exposure of 1."""
    line = Line(covariates, doubtful, 0.5, taken=["exposure"])
    expected = exposure * exp(line.predictor)
    return Scenario(
        Model(
            y * log(expected) - expected - loggamma(y + 1),
            line.theta,
            line.gamma,
            narrow=Search(start=line.level(log_crude_rate)),
            one_maximum=True,
        ),
        sampler=poisson(expected),
        estimands={"mean": on_scale("log", lambda x=None: exp(line.at(x))), "coefficient": line.coefficient},
        description="5I: Poisson regression with doubtful covariates",
        design=line.design,
    )


SCENARIOS = {"poisson_regression": poisson_regression}
