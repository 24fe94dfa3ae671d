"""Other example (iv): a one-way layout in which each group but the first may have variance σ²(1 + γⱼ)."""

import numpy as np
from sympy import Min, sqrt

from ...estimators.functions import is_level, log_normal, normal_quantile
from ...estimators.models.discrete import by_level
from ...estimators.models.estimand import on_scale, probability_level
from ...estimators.models.model import MAX_PARAMETERS, Model, Search
from ...estimators.models.symbols import Expr, column, covariate, mean, normal, parameter
from ..scenario import Scenario
from .shapes import group_mean, negligible, whole_number

y = column("y")
sigma = parameter("sigma", 1, above=0)


def anova_variances(groups: int = 3) -> Scenario:
    """The design goes through the groups in turn."""
    levels = range(whole_number("groups", groups, 2, MAX_PARAMETERS // 2))
    group = covariate("group", "categorical", levels=groups)
    xi = [parameter(f"xi{j}", j) for j in levels]
    gamma = [parameter(f"gamma{j}", 0, above=-1) for j in levels[1:]]
    ratios = [1, *(1 + each for each in gamma)]

    def sd(group: int = 1) -> Expr:
        return sigma * sqrt(ratios[whole_number("group", group, 0, groups - 1)])

    def quantile(p: float = 0.9, group: int = 1) -> Expr:
        return sd(group) * normal_quantile(probability_level("p", p)) + xi[group]

    members = [is_level(group, j) for j in levels]
    means = {xi[j]: group_mean(members[j], y) for j in levels}
    variances = [group_mean(members[j], (y - means[xi[j]]) ** 2) for j in levels]
    closed_form = means | {sigma: sqrt(sum(mean(members[j]) * variances[j] / ratios[j] for j in levels))}
    model = Model(
        by_level(group, [log_normal(y, xi[j], sd(j) ** 2) for j in levels]),
        theta=[*xi, sigma],
        gamma=gamma,
        narrow=Search(closed_form=closed_form, unbounded=negligible(sigma, y)),
        wide=Search(
            closed_form=closed_form,
            start={g: variance / variances[0] - 1 for g, variance in zip(gamma, variances[1:], strict=True)},
            unbounded=negligible(sqrt(Min(*variances, evaluate=False)), y),
        ),
        one_maximum=True,
    )
    return Scenario(
        model,
        sampler=by_level(group, xi) + by_level(group, [sd(j) for j in levels]) * normal(),
        estimands=[quantile, on_scale("log", sd)],
        description="(iv): a one-way layout with equal against unequal variances",
        design=lambda n: np.arange(n) % groups,
    )


SCENARIOS = {"anova_variances": anova_variances}
