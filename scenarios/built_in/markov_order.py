"""Other example (viii): a binary Markov chain that may be of second order. It starts from two zeros."""

from collections.abc import Callable

from ...estimators.functions import expit
from ...estimators.models.dependence import lag
from ...estimators.models.discrete import by_level
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, parameter, uniform
from ..scenario import Scenario
from .shapes import log_chance, whole_number

y = column("y", "binary")
alpha, beta = parameter("alpha", -0.5), parameter("beta", 1)
gamma0, gamma1 = parameter("gamma0", 0), parameter("gamma1", 0)  # where the last value is 0, and 1


def logit(last: Expr, earlier: Expr) -> Expr:
    return alpha + beta * last + (gamma0 * (1 - last) + gamma1 * last) * earlier


def by_state(value: Callable[[int, int], Expr]) -> Expr:
    return by_level(2 * lag(y) + lag(y, 2), [value(last, earlier) for last in (0, 1) for earlier in (0, 1)])


def transition(last: int = 1, earlier: int = 1) -> Expr:
    """The chance of a 1."""
    return expit(logit(whole_number("last", last, 0, 1), whole_number("earlier", earlier, 0, 1)))


model = Model(
    by_state(lambda *state: log_chance(y, logit(*state))),
    theta=[alpha, beta],
    gamma=[gamma0, gamma1],
    predictor=logit(lag(y), lag(y, 2)),
    one_maximum=True,
)

SCENARIOS = {
    "markov_order": Scenario(
        model,
        sampler=uniform() < by_state(transition),
        estimands=[on_scale("logit", transition)],
        description="(viii): a Markov chain of first against second order",
    )
}
