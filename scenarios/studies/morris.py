"""A trial with two arms, proportional Weibull hazards, and five years of follow-up."""

import math

import numpy as np
from sympy import Min, exp, log

from misspec.estimators import Model, column, exponential, parameter, uniform
from misspec.scenarios import Scenario

FOLLOW_UP = 5

y, event, treated = column("y", above=0), column("event", "binary"), column("treated", "binary")
rate, effect = parameter("rate", 0.1, above=0), parameter("effect", -0.5)
gamma = parameter("gamma", 1, above=0)

log_hazard = log(rate * gamma) + (gamma - 1) * log(y) + effect * treated
log_density = event * log_hazard - rate * y**gamma * exp(effect * treated) - log(2)
lifetime = (exponential() * exp(-effect * treated) / rate) ** (1 / gamma)

trial = Scenario(
    Model(log_density, theta=[rate, effect], gamma=[gamma]),
    sampler={treated: uniform() < 0.5, y: Min(lifetime, FOLLOW_UP), event: lifetime < FOLLOW_UP},
    estimands={"log_hazard_ratio": lambda: effect},
)


def cox(y: np.ndarray, event: np.ndarray, treated: np.ndarray) -> tuple[float, float]:
    """Cox's estimate and its standard error, for event times without ties."""
    latest_first = np.argsort(-y)
    is_event, arms = event[latest_first] == 1, treated[latest_first]
    at_risk, controls_at_risk = np.cumsum(arms)[is_event], np.cumsum(1 - arms)[is_event]
    estimate = 0.0
    for _ in range(50):
        shares = at_risk / (at_risk + controls_at_risk * math.exp(-estimate))
        information = float(shares @ (1 - shares))
        step = float(arms[is_event].sum() - shares.sum()) / information
        estimate += min(max(step, -1), 1)
        if abs(step) < 1e-10:
            return estimate, information**-0.5
    return math.nan, math.nan
