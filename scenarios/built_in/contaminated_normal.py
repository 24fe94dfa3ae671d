"""Other example (ix): normal data, of which a share ε may be gross errors, `shift` times σ too high."""

from sympy import Piecewise, exp, log, sqrt

from ...estimators.errors import MisspecError
from ...estimators.functions import log_ndtr, log_normal
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, mean, normal, parameter, uniform
from ..scenario import Scenario
from .shapes import negligible

_LARGEST_SHIFT = 4  # the information grows as exp(shift²), and beyond this no n comes near the limit

y = column("y")
xi = parameter("xi", 0)
sigma = parameter("sigma", 1, above=0)
epsilon = parameter("epsilon", 0, at_least=0, at_most=0.25)  # near ½ the mixture is almost normal again

z = (y - xi) / sigma


def contaminated_normal(shift: float = 2) -> Scenario:
    if not isinstance(shift, int | float) or not 0 < abs(shift) <= _LARGEST_SHIFT:
        raise MisspecError(f"shift must be a number within ±{_LARGEST_SHIFT} other than 0, not {shift!r}")

    def exceedance(level: float = 2) -> Expr:
        """The chance of a value above `level`, gross errors included."""
        margin = (xi - level) / sigma
        return (1 - epsilon) * exp(log_ndtr(margin)) + epsilon * exp(log_ndtr(margin + shift))

    # The solver moves in the mixture's own mean and standard deviation, which ε hardly changes.
    spread = sigma * sqrt(1 + shift**2 * epsilon * (1 - epsilon))
    model = Model(
        log_normal(y, xi, sigma**2) + log(1 - epsilon + epsilon * exp(shift * z - shift**2 / 2)),
        theta=[xi, sigma],
        gamma=[epsilon],
        narrow=Search(
            closed_form={xi: mean(y), sigma: sqrt(mean((y - mean(y)) ** 2))}, unbounded=negligible(sigma, y)
        ),
        wide=Search(
            coordinates={xi: xi + shift * sigma * epsilon, sigma: log(spread)},
            extra_starts=[0.08, 0.25],
            unbounded=negligible(sigma, y),
        ),
    )
    return Scenario(
        model,
        sampler=xi + sigma * (normal() + Piecewise((shift, uniform() < epsilon), (0, True))),
        estimands={
            "centre": xi,
            "sd": on_scale("log", lambda: sigma),
            "exceedance": on_scale("logit", exceedance),
        },
        description="(ix): normal errors against a share of gross errors",
    )


SCENARIOS = {"contaminated_normal": contaminated_normal}
