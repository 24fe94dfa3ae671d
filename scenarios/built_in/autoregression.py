"""Other example (i): independent normal data that may be an AR(1) series, which starts from its mean."""

from dataclasses import replace

from ...estimators.functions import log_normal
from ...estimators.models.dependence import lag
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, mean, normal, parameter
from ..scenario import Scenario
from .shapes import least_squares

y = column("y")
xi = parameter("xi", 0)
sigma = parameter("sigma", 1, above=0)
rho = parameter("rho", 0, at_least=-1, at_most=1)


def forecast(last: Expr = 1) -> Expr:
    return xi + rho * (last - xi)


expected = forecast(lag(y, before=xi))
search = least_squares(y, expected, sigma)

# Given ρ, ξ is a regression coefficient. The profile of ρ can have a second maximum near 1.
weight = 1 - rho * lag(1)
given_rho = {xi: mean(weight * (y - rho * lag(y))) / mean(weight**2)}

model = Model(
    log_normal(y, expected, sigma**2),
    theta=[xi, sigma],
    gamma=[rho],
    narrow=replace(search, closed_form={**search.closed_form, xi: mean(y)}),
    wide=replace(search, closed_form={**search.closed_form, **given_rho}, extra_starts=[1]),
)

SCENARIOS = {
    "autoregression": Scenario(
        model,
        sampler=expected + sigma * normal(),
        estimands={"forecast": forecast, "mean": xi},
        description="(i): independence against first-order autoregression",
        smallest_n=4,
    )
}
