"""The Hodges-Le Cam problem: a normal mean that the narrow model takes to be 0."""

from ...estimators.functions import log_normal
from ...estimators.models.estimand import sample_mean
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import column, mean, normal, parameter
from ..scenario import Scenario

y = column("y")
gamma = parameter("gamma", 0)

SCENARIOS = {
    "normal_mean": Scenario(
        Model(log_normal(y, gamma, 1), theta=[], gamma=[gamma], wide=Search(closed_form={gamma: mean(y)})),
        sampler=gamma + normal(),
        estimands={"mean": sample_mean(gamma, variance=1)},
        description="Hodges: N(0, 1) against N(γ, 1)",
    )
}
