"""Other example (xi): two normal classes in the plane, whose covariance matrices may differ. x is the class.

A covariance matrix is given by the variance of y₁, and the slope and residual variance of y₂ on y₁.
"""

import numpy as np
from sympy import sqrt

from ...estimators.functions import expit, log_normal
from ...estimators.models.discrete import by_level
from ...estimators.models.estimand import on_scale
from ...estimators.models.model import Model, Search
from ...estimators.models.symbols import Expr, column, covariate, mean, normal, parameter
from ..scenario import Scenario
from .shapes import group_mean, negligible

_ROUNDING = 1e-13

y1, y2, x = column("y1"), column("y2"), covariate("x", "binary")
xi, eta = ([parameter(f"{name}{k}", k) for k in (0, 1)] for name in ("xi", "eta"))  # the means of y₁ and y₂
sigma, tau, beta = parameter("sigma", 1, above=0), parameter("tau", 1, above=0), parameter("beta", 0.5)
gamma_sigma, gamma_tau = parameter("gamma_sigma", 0, above=-1), parameter("gamma_tau", 0, above=-1)
gamma_beta = parameter("gamma_beta", 0)


def line(k: Expr, y1: Expr) -> Expr:
    return by_level(k, eta) + (beta + gamma_beta * k) * (y1 - by_level(k, xi))


def log_class_density(k: int, y1: Expr, y2: Expr) -> Expr:
    first = log_normal(y1, xi[k], sigma**2 * (1 + gamma_sigma * k))
    return first + log_normal(y2, line(k, y1), tau**2 * (1 + gamma_tau * k))


def log_odds(y1: float = 2, y2: float = 2) -> Expr:
    """Of class 1 at this point, if the classes are equally common."""
    return log_class_density(1, y1, y2) - log_class_density(0, y1, y2)


def probability(y1: float = 2, y2: float = 2) -> Expr:
    return expit(log_odds(y1, y2))


# Each class has its own means, and its own moments about them.
classes = [1 - x, x]
means = {symbols[k]: group_mean(classes[k], y) for symbols, y in ((xi, y1), (eta, y2)) for k in (0, 1)}
u, v = ([y - means[symbol] for symbol in symbols] for symbols, y in ((xi, y1), (eta, y2)))
uu, uv, vv = ([group_mean(classes[k], a[k] * b[k]) for k in (0, 1)] for a, b in ((u, u), (u, v), (v, v)))
slopes, residuals = [uv[k] / uu[k] for k in (0, 1)], [vv[k] - uv[k] ** 2 / uu[k] for k in (0, 1)]


def pooled(first: Expr, second: Expr, excess: Expr) -> Expr:
    return mean(1 - x) * first + mean(x) * second / (1 + excess)


misfits = [residuals[k] + uu[k] * (slopes[k] - beta - gamma_beta * k) ** 2 for k in (0, 1)]
closed_form = means | {
    sigma: sqrt(pooled(uu[0], uu[1], gamma_sigma)),
    beta: pooled(uv[0], uv[1] - gamma_beta * uu[1], gamma_tau) / pooled(uu[0], uu[1], gamma_tau),
    tau: sqrt(pooled(misfits[0], misfits[1], gamma_tau)),
}


def singular(first: Expr, residual: Expr, second: Expr) -> Expr:
    """Whether points with these variances lie on a line, but for rounding."""
    return negligible(sqrt(first), y1) | negligible(sqrt(second), y2) | (residual <= _ROUNDING * second)


model = Model(
    by_level(x, [log_class_density(k, y1, y2) for k in (0, 1)]),
    theta=[*xi, *eta, sigma, beta, tau],
    gamma=[gamma_sigma, gamma_beta, gamma_tau],
    narrow=Search(closed_form=closed_form, unbounded=singular(sigma**2, tau**2, vv[0] + vv[1])),
    wide=Search(
        closed_form=closed_form,
        start={
            gamma_sigma: uu[1] / uu[0] - 1,
            gamma_beta: slopes[1] - slopes[0],
            gamma_tau: residuals[1] / residuals[0] - 1,
        },
        unbounded=singular(uu[0], residuals[0], vv[0]) | singular(uu[1], residuals[1], vv[1]),
    ),
    one_maximum=True,
)

SCENARIOS = {
    "discriminant": Scenario(
        model,
        sampler={
            y1: by_level(x, xi) + sigma * sqrt(1 + gamma_sigma * x) * normal(),
            y2: line(x, y1) + tau * sqrt(1 + gamma_tau * x) * normal(),
        },
        estimands=[log_odds, on_scale("logit", probability)],
        description="(xi): linear against quadratic discriminant analysis",
        design=lambda n: np.arange(n) % 2,
    )
}
