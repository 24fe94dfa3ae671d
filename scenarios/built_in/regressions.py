"""Examples C and F and Section 5I: linear and logistic regression with some doubtful covariates."""

from typing import Any

from ...estimators.errors import MisspecError, unknown
from ...estimators.functions import expit, log_normal
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, covariate, normal, parameter, uniform
from ..scenario import Scenario
from .shapes import least_squares, logistic_model

MAX_COVARIATES = 20
_DESIGN = {"distribution": "normal"}


class _Line:
    """An intercept and a coefficient for each covariate, which is 0 in the narrow model if it is doubtful."""

    def __init__(self, covariates: Any, doubtful: Any, size: float) -> None:
        self.names = _names(covariates)
        doubtful = (
            self.names[-1:] if doubtful is None else [doubtful] if isinstance(doubtful, str) else doubtful
        )
        if not doubtful or not isinstance(doubtful, list):
            raise MisspecError("doubtful must name at least one covariate")
        for name in doubtful:
            if name not in self.names:
                raise unknown("covariate in doubtful", name, self.names)
        self.coefficients = {"intercept": parameter("intercept", 0)}
        self.coefficients |= {name: parameter(name, 0 if name in doubtful else size) for name in self.names}
        self.theta = [symbol for name, symbol in self.coefficients.items() if name not in doubtful]
        self.gamma = [self.coefficients[name] for name in dict.fromkeys(doubtful)]
        self.predictor = self.at([covariate(name) for name in self.names])

    def at(self, x: Any) -> Expr:
        """The linear predictor at one value for each covariate; by default all are 1."""
        x = [1] * len(self.names) if x is None else x if isinstance(x, list) else [x]
        if len(x) != len(self.names):
            raise MisspecError(f"x needs a value for each of {', '.join(self.names)}")
        return sum(c * value for c, value in zip(self.coefficients.values(), [1, *x], strict=True))

    def coefficient(self, name: str) -> Expr:
        if name not in self.coefficients:
            raise unknown("coefficient", name, self.coefficients)
        return self.coefficients[name]


def _names(covariates: Any) -> list[str]:
    if type(covariates) not in (int, list):
        raise MisspecError(f"covariates must be a whole number or a list of names, not {covariates!r}")
    count = covariates if isinstance(covariates, int) else len(covariates)
    if not 1 <= count <= MAX_COVARIATES:
        raise MisspecError(f"a regression has 1 to {MAX_COVARIATES} covariates, not {count}")
    names = [f"x{k + 1}" for k in range(count)] if isinstance(covariates, int) else list(covariates)
    for name in names:
        if not isinstance(name, str) or name in ("y", "intercept", "sigma") or names.count(name) > 1:
            raise MisspecError(
                f"covariates need distinct names other than y, intercept and sigma, not {name!r}"
            )
    return names


def linear_regression(covariates: Any = 2, doubtful: Any = None) -> Scenario:
    """`covariates` is their number or their names. By default the last one is doubtful."""
    line, y, sigma = _Line(covariates, doubtful, 1), column("y"), parameter("sigma", 1, above=0)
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
        design=_DESIGN,
    )


def logistic_regression(covariates: Any = 2, doubtful: Any = None) -> Scenario:
    """As `linear_regression`, for a binary y."""
    line = _Line(covariates, doubtful, 0.5)
    return Scenario(
        logistic_model(column("y", "binary"), line.predictor, line.theta, line.gamma),
        sampler=uniform() < expit(line.predictor),
        estimands={
            "mean": on_scale("logit", lambda x=None: expit(line.at(x))),
            "coefficient": line.coefficient,
        },
        description="F, 5I: logistic regression with doubtful covariates",
        design=_DESIGN,
    )


SCENARIOS = {"linear_regression": linear_regression, "logistic_regression": logistic_regression}
