"""Other example (vii): independent binary data that may be a Markov chain, which starts from a 0."""

from ...estimators.functions import expit
from ...estimators.models.dependence import lag
from ...estimators.models.discrete import by_level
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, parameter, uniform
from ..scenario import Scenario
from .shapes import log_chance, whole_number

y = column("y", "binary")
alpha = parameter("alpha", -0.5)
gamma = parameter("gamma", 0)  # the log odds ratio of neighbours

logits = [alpha, alpha + gamma]  # after a 0, and after a 1

model = Model(
    by_level(lag(y), [log_chance(y, logit) for logit in logits]),
    theta=[alpha],
    gamma=[gamma],
    predictor=alpha + gamma * lag(y),
    one_maximum=True,
)


def transition(last: int = 1) -> Expr:
    """The chance of a 1."""
    return expit(logits[whole_number("last", last, 0, 1)])


def share() -> Expr:
    """Of ones, in the long run."""
    return transition(0) / (transition(0) + expit(-logits[1]))


SCENARIOS = {
    "markov": Scenario(
        model,
        sampler=uniform() < by_level(lag(y), [transition(0), transition(1)]),
        estimands=[on_scale("logit", transition), on_scale("logit", share)],
        description="(vii): independent binary data against a Markov chain",
    )
}
