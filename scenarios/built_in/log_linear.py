"""Other example (ii): a 2 × 2 × 2 table that may have a three-factor interaction. y is 4A + 2B + C."""

import itertools

from sympy import exp, log

from ...estimators.models.discrete import by_level, categorical
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, column, parameter
from ..scenario import Scenario
from .shapes import whole_number

y = column("y", "categorical", levels=8)
alpha_a, alpha_b, alpha_c = (parameter(f"alpha_{factor}", -0.4) for factor in "abc")
beta_ab, beta_ac, beta_bc = (parameter(f"beta_{pair}", 0.4) for pair in ("ab", "ac", "bc"))
gamma = parameter("gamma", 0)  # the log of the ratio of two conditional odds ratios


def log_weight(a: int, b: int, c: int) -> Expr:
    pairs = beta_ab * a * b + beta_ac * a * c + beta_bc * b * c
    return alpha_a * a + alpha_b * b + alpha_c * c + pairs + gamma * a * b * c


log_weights = [log_weight(*cell) for cell in itertools.product((0, 1), repeat=3)]
weights = [exp(each) for each in log_weights]

model = Model(
    by_level(y, log_weights) - log(sum(weights)),
    theta=[alpha_a, alpha_b, alpha_c, beta_ab, beta_ac, beta_bc],
    gamma=[gamma],
    one_maximum=True,
)


def probability(cell: int = 7) -> Expr:
    return weights[whole_number("cell", cell, 0, 7)] / sum(weights)


def log_odds_ratio(c: int = 1) -> Expr:
    """Of A and B, given C."""
    return beta_ab + gamma * whole_number("c", c, 0, 1)


SCENARIOS = {
    "log_linear": Scenario(
        model,
        sampler=categorical(weights),
        estimands=[on_scale("logit", probability), log_odds_ratio],
        description="(ii): a 2 × 2 × 2 table without against with a three-factor interaction",
    )
}
