"""Other example (vi): AR(1) that may be ARMA(1, 1), yₜ = φyₜ₋₁ + εₜ + γεₜ₋₁, from zeros before the sample."""

from dataclasses import replace

from sympy import cos, pi

from ...estimators.errors import MisspecError
from ...estimators.functions import log_normal
from ...estimators.models.dependence import lag, recursion
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, mean, normal, parameter
from ..scenario import Scenario
from .shapes import least_squares, whole_number

_MOST_STEPS = 100

y = column("y")
phi = parameter("phi", 0.5)
sigma = parameter("sigma", 1, above=0)
gamma = parameter("gamma", 0, at_least=-1, at_most=1)  # beyond, the residuals explode

residual = recursion(lambda last: y - phi * lag(y) - gamma * last)

# With its moving average undone, the series is AR(1), so φ is a regression coefficient.
undone = recursion(lambda last: y - gamma * last)
search = least_squares(y, y - residual, sigma)
search = replace(
    search, closed_form={phi: mean(undone * lag(undone)) / mean(lag(undone) ** 2), **search.closed_form}
)

model = Model(
    log_normal(residual, 0, sigma**2),
    theta=[phi, sigma],
    gamma=[gamma],
    narrow=search,
    # The two factors cancel along γ = −φ, and there can be maxima all along that ridge.
    wide=replace(search, extra_starts=[-1, -0.9, -0.6, 0.6, 0.9, 1]),
    constraint=abs(phi) < 1,
)


def impulse_response(steps: int = 1) -> Expr:
    return (phi + gamma) * phi ** (whole_number("steps", steps, 1, _MOST_STEPS) - 1)


def spectrum(frequency: float = 0.25) -> Expr:
    """The spectral density, at so many cycles a row."""
    if not 0 < frequency < 1 / 2:
        raise MisspecError(f"frequency must be between 0 and 0.5, not {frequency}")
    twice_cosine = 2 * cos(2 * pi * frequency)
    return sigma**2 * (1 + gamma * twice_cosine + gamma**2) / (1 - phi * twice_cosine + phi**2)


shock = sigma * normal()

SCENARIOS = {
    "arma": Scenario(
        model,
        sampler=phi * lag(y) + shock + gamma * lag(shock),
        estimands=[impulse_response, on_scale("log", spectrum)],
        description="(vi): AR(1) against ARMA(1, 1)",
        smallest_n=5,
    )
}
