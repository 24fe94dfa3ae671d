"""Formulas that are 0/0 at one value of a parameter, against mpmath at 150 digits."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Abs, Eq, Ne, Piecewise, exp, log, loggamma, sinh

from misspec.estimators import MisspecError, Model, column, covariate, exponential, parameter, uniform
from misspec.estimators.functions import log1p_over
from misspec.estimators.models.estimand import Estimand, Focus
from misspec.scenarios import Scenario, Setting

y, g = column("y", above=0), parameter("g", 0)
POINTS = np.array([0.3, 1.7, 4.0])

# Each formula, the value at which it is singular, and the formula without its pieces if it has any.
FORMS = {
    "box_cox": ((y**g - 1) / g, 0, None),
    "extreme_value": ((1 + g * y) ** (-1 / g), 0, None),
    "pareto": (-(1 + 1 / g) * log(1 + g * y), 0, None),
    "gompertz": (exp(g * y) / g - 1 / g, 0, None),
    "double_pole": ((exp(g * y) - 1 - g * y) / g**2 + (log(1 + g * y) - g * y) / g**2, 0, None),
    "truncated_exponential": (log(g / (1 - exp(-g))) - g * y, 0, None),
    "other_functions": (sinh(g * y) / g + y * (sympy.gamma(1 - g) - 1) / g, 0, None),
    "negative_binomial": (loggamma(y + 1 / g) - loggamma(1 / g) + y * log(g), 0, None),
    "generalised_gamma": (log(Abs(g)) - loggamma(g**-2) + (log(g**-2) + g * y - exp(g * y)) / g**2, 0, None),
    "at_one": ((y ** (1 - g) - 1) / (1 - g), 1, None),
    "at_a_fraction": ((y ** (2 * g - 1) - 1) / (g - 0.5), 0.5, None),
    "equal": (Piecewise((log(y), Eq(g, 0)), ((y**g - 1) / g, True)), 0, (y**g - 1) / g),
    "unequal": (Piecewise(((y**g - 1) / g, Ne(g, 0)), (log(y), True)), 0, (y**g - 1) / g),
    "nearly_equal": (Piecewise((y, Abs(g) < 1e-6), (log(1 + g * y) / g, True)), 0, log(1 + g * y) / g),
}


def exact(formula, at, points=POINTS):
    """The value and two derivatives in g, by differences that are far finer than a double."""
    function = sympy.lambdify([g, y], sympy.nsimplify(formula, rational=True), "mpmath")
    with mpmath.workdps(150):
        centre, h = mpmath.mpf(at) + mpmath.mpf("1e-25"), mpmath.mpf("1e-27")
        low, mid, high = (
            np.array([function(centre + k * h, mpmath.mpf(p)) for p in points]) for k in (-1, 0, 1)
        )
        return np.array([mid, (high - low) / (2 * h), (high - 2 * mid + low) / h**2], float)


def compiled(formula, at, points=POINTS):
    source = Setting(Scenario(Model(formula, [], [g]), uniform(), {"g": g}), 1).source
    return source.at([at]).fitter().expansion(points[:, None, None]) * [[1], [1], [-1]]


@pytest.mark.parametrize("name", FORMS)
def test_a_density_has_its_value_and_derivatives_at_and_near_the_singularity(name):
    formula, point, plain = FORMS[name]
    for offset in (0, 1e-13, 1e-7, 1e-3, 0.011, 0.06, 0.4):
        wanted = exact(plain or formula, point + offset)
        np.testing.assert_allclose(compiled(formula, point + offset), wanted, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("name", FORMS)
def test_an_estimand_has_its_value_and_slope_at_and_near_the_singularity(name):
    formula, point, plain = FORMS[name]
    focus = Focus(name, Estimand(formula.xreplace({y: sympy.Float(1.7)})), Model(g * y, [], [g]), {})
    for at in (point, point + 1e-9, point + 0.1):
        found = [focus.value([at]), *focus.gradient([at])]
        np.testing.assert_allclose(found, exact(plain or formula, at)[:2, 1], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("at", [0, 1e-15, 0.3])
def test_a_sampler_is_continuous_through_the_singularity(at):
    scenario = Scenario(Model(g * y, [], [g]), (exp(g * exponential()) - 1) / g, {"g": g})
    source = Setting(scenario, 50).source
    standard = source.pilot(8)
    assert standard.mean() == pytest.approx(1, abs=4 / np.sqrt(standard.size))
    wanted = np.expm1(at * standard) / at if at else standard
    np.testing.assert_allclose(source.at([at]).pilot(8), wanted, rtol=1e-13)


def test_log1p_over_is_right_for_huge_arguments_and_near_the_end_of_its_domain():
    for at, points in ((0.4, np.array([1e30, 1e110, 1e300])), (-0.5, np.array([1.999, 2 - 2.0**-30]))):
        found = compiled(log1p_over(y, g), at, points)
        np.testing.assert_allclose(found[0], np.log1p(at * points) / at, rtol=1e-13)


@pytest.mark.parametrize(
    "form", [lambda x, k, h: x**h / (k**h + x**h), lambda x, k, h: 1 / (1 + (k / x) ** h)]
)
def test_zero_to_a_parameters_power_is_zero_with_its_derivatives(form):
    x, k, h = covariate("x"), parameter("k", 2, above=0), parameter("h", 1.5, above=0)
    scenario = Scenario(Model(y * form(x, k, h), [k], [h]), uniform(), {"k": k})
    fitter = Setting(scenario, 2, x={"values": {"x": [0, 0]}}).source.fitter()
    np.testing.assert_array_equal(fitter.expansion(np.ones((1, 1, 2))), 0)


def test_a_pole_is_refused():
    with pytest.raises(MisspecError, match="log-density is undefined at g = 0"):
        Model(exp(g * y) / g, [], [g])


def test_a_piece_that_is_not_the_limit_is_refused():
    with pytest.raises(MisspecError, match="piece for g = 0 is not the limit"):
        Model(Piecewise((y, Eq(g, 0)), ((y**g - 1) / g, True)), [], [g])
