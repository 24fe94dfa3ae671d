"""Examples C and F and Section 5I: linear and logistic regression with some doubtful covariates."""

from typing import Any

from ...estimators.functions import expit, log_normal
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import column, normal, parameter, uniform
from ..scenario import Scenario
from .line import MAX_COVARIATES as MAX_COVARIATES
from .line import Line
from .shapes import least_squares, logistic_model


def linear_regression(covariates: Any = 2, doubtful: Any = None) -> Scenario:
    """`covariates` is their number or their names. By default the last one is doubtful."""
    line, y, sigma = (
        Line(covariates, doubtful, 1, taken=["sigma"]),
        column("y"),
        parameter("sigma", 1, above=0),
    )
    search = least_squares(y, line.predictor, sigma)
    return Scenario(
        Model(
            log_normal(y, line.predictor, sigma**2),
            [*line.theta, sigma],
            line.gamma,
            search,
            search,
            one_maximum=True,
        ),
        sampler=line.predictor + sigma * normal(),
        estimands={"mean": lambda x=None: line.at(x), "coefficient": line.coefficient},
        description="C, 5I: linear regression with doubtful covariates",
        design=line.design,
    )


def logistic_regression(covariates: Any = 2, doubtful: Any = None) -> Scenario:
    """As `linear_regression`, for a binary y."""
    line = Line(covariates, doubtful, 0.5, taken=["sigma"])
    return Scenario(
        logistic_model(column("y", "binary"), line.predictor, line.theta, line.gamma),
        sampler=uniform() < expit(line.predictor),
        estimands={
            "mean": on_scale("logit", lambda x=None: expit(line.at(x))),
            "coefficient": line.coefficient,
        },
        description="F, 5I: logistic regression with doubtful covariates",
        design=line.design,
    )


SCENARIOS = {"linear_regression": linear_regression, "logistic_regression": logistic_regression}
