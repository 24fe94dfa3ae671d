"""An additive 2 × 3 layout that may have interactions: two departures."""

from sympy import Eq, Piecewise, sqrt

from misspec.estimators import Model, Search, column, covariate, mean, normal, parameter
from misspec.estimators.functions import log_normal
from misspec.scenarios import Scenario

y = column("y")
row, col = covariate("row", "count", at_least=1, at_most=2), covariate("col", "count", at_least=1, at_most=3)
mu, alpha = parameter("mu", 0), parameter("alpha", 1)
beta1, beta2 = parameter("beta1", 1), parameter("beta2", 0)
sigma = parameter("sigma", 1, above=0)
gamma1, gamma2 = parameter("gamma1", 0), parameter("gamma2", 0)


def effect(level, *effects):
    """The effect of a factor's level. The last level's makes them sum to 0."""
    return Piecewise(*((each, Eq(level, k)) for k, each in enumerate([*effects, -sum(effects)], 1)))


def cell_mean(row=1, col=1):
    return mu + effect(row, alpha) + effect(col, beta1, beta2) + effect(row, 1) * effect(col, gamma1, gamma2)


regression = cell_mean(row, col)
least_squares = Search(closed_form={sigma: sqrt(mean((y - regression) ** 2))})

two_way = Scenario(
    Model(
        log_normal(y, regression, sigma**2),
        theta=[mu, alpha, beta1, beta2, sigma],
        gamma=[gamma1, gamma2],
        narrow=least_squares,
        wide=least_squares,
    ),
    sampler=regression + sigma * normal(),
    estimands={"cell_mean": cell_mean, "row_difference": 2 * alpha},
    design={"values": {"row": [1, 1, 1, 2, 2, 2], "col": [1, 2, 3, 1, 2, 3]}},  # repeated to fill n
)
