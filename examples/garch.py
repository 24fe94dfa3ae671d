"""ARCH(1) returns that may be GARCH(1, 1). γ₀ = 0 is a boundary."""

from sympy import sqrt

from misspec.estimators import Model, column, lag, normal, parameter, recursion
from misspec.estimators.functions import log_normal
from misspec.scenarios import Scenario

y = column("y")
omega = parameter("omega", 1, above=0)
alpha = parameter("alpha", 0.3, at_least=0, at_most=2)
beta = parameter("beta", 0, at_least=0, at_most=1)

variance = recursion(lambda last: omega + alpha * lag(y) ** 2 + beta * last, before=omega)

garch = Scenario(
    Model(log_normal(y, 0, variance), theta=[omega, alpha], gamma=[beta], constraint=alpha + beta < 1),
    sampler=sqrt(variance) * normal(),
    estimands={"persistence": alpha + beta},
)
