"""Models written as a textbook prints them."""

import math

import numpy as np
import statsmodels.api as sm
import sympy
from pytest import approx  # noqa: PT013
from scipy import stats
from support.own_models import ROOT
from sympy import Abs, Eq, Piecewise, erf, exp, log, loggamma, pi, sqrt

from misspec import sim
from misspec.estimators import (
    Model,
    column,
    covariate,
    normal,
    parameter,
    standard_gamma,
    uniform,
)
from misspec.scenarios import Experiment, Scenario, Setting

y, x = column("y"), covariate("x")
xi, sigma, gamma = parameter("xi", 0), parameter("sigma", 1, above=0), parameter("gamma", 0)
z = (y - xi) / sigma


def test_every_function_that_the_manual_lists_has_its_value_and_slope():
    page = (ROOT / "docs" / "own_model.md").read_text(encoding="utf-8")
    names = page.partition("may use powers and SymPy's")[2].partition(".")[0].split("`")[1::2]
    of_data = {"Min": [y, 0.5], "Max": [y, 0.5], "Piecewise": [(y, y < 0.5), (y**2, True)]}
    of_data |= {name: [4 * y - 1] for name in ("floor", "ceiling", "sign", "Abs")}
    arguments = of_data | {"binomial": [3 + y, y + gamma], "beta": [y + gamma, 2 + y]}
    terms = (getattr(sympy, name)(*arguments.get(name, [y + gamma])) for name in names)
    formula = sum(term / k for k, term in enumerate(terms, 1))
    assert len(names) > 20

    source = Setting(Scenario(Model(formula, [], [gamma]), uniform(), {"gamma": gamma}), 1).source
    points = np.random.default_rng(1).uniform(0.05, 0.95, 8)
    derivatives = formula, formula.diff(gamma), -formula.diff(gamma, 2)
    expected = [[float(each.subs({y: point, gamma: 0})) for point in points] for each in derivatives]
    np.testing.assert_allclose(source.fitter().expansion(points[:, None, None]), expected, rtol=1e-9)


def test_a_probit_in_erf_survives_probabilities_that_round_to_1():
    y = column("y", "binary")
    chance = (1 + erf((xi + gamma * x) / sqrt(2))) / 2
    model = Model(y * log(chance) + (1 - y) * log(1 - chance), [xi], [gamma])
    setting = Setting(Scenario(model, normal() < xi + gamma * x, {"slope": gamma}), 200, x={"low": -1})
    experiment = Experiment(setting, {"gamma": 9})
    rows, sample = experiment.simulate(0, 100), experiment.sample(0)
    assert np.isfinite(rows["wide"]).all()
    assert rows["wide"][0, 0] == approx(
        sm.Probit(sample.y, sm.add_constant(sample.x)).fit(disp=0).params.x, 1e-5
    )


def test_a_zero_inflated_poisson_in_pieces():
    y, mu = column("y", "count"), parameter("mu", 2, above=0)
    gamma = parameter("gamma", 0, at_least=0, below=1)
    poisson = exp(-mu) * mu**y / sympy.factorial(y)
    density = Piecewise((log(gamma + (1 - gamma) * exp(-mu)), Eq(y, 0)), (log((1 - gamma) * poisson), True))

    def counts(rng, n, mu, gamma):
        return rng.poisson(mu, n) * (rng.random(n) > gamma)

    scenario = Scenario(Model(density, [mu], [gamma]), counts, {"mu": mu})
    assert sim.theory(scenario).kappa[0] == approx((math.exp(2) - 1 - 2) ** -0.5)


def kappa_from_scores(law, *scores):
    information = [
        [law.expect(lambda y, a=a, b=b: a(y) * b(y), lb=-20, ub=20) for a in scores] for b in scores
    ]
    return math.sqrt(np.linalg.inv(information)[-1, -1])


def test_a_power_of_an_absolute_value():
    power = parameter("power", 2, above=0)
    model = Model(log(power / (2 * sigma)) - loggamma(1 / power) - Abs(z) ** power, [xi, sigma], [power])
    sampler = xi + sigma * sympy.sign(normal()) * standard_gamma(1 / power) ** (1 / power)

    def power_score(y):
        return (stats.gennorm.logpdf(y, 2 + 1e-5) - stats.gennorm.logpdf(y, 2 - 1e-5)) / 2e-5

    expected = kappa_from_scores(stats.gennorm(2), lambda y: 2 * y**2 - 1, power_score)
    assert sim.theory(Scenario(model, sampler, {"sigma": sigma})).kappa[0] == approx(expected, rel=1e-3)


def test_a_contaminated_normal_whose_density_underflows_in_the_tails():
    share = parameter("share", 0, at_least=0, at_most=0.5)
    mixture = (1 - share) * exp(-(z**2) / 2) + share * exp(-((z / 1.2) ** 2) / 2) / 1.2
    model = Model(log(mixture / (sigma * sqrt(2 * pi))), [xi, sigma], [share])
    sampler = xi + sigma * normal() * Piecewise((1.2, uniform() < share), (1, True))
    expected = kappa_from_scores(
        stats.norm(), lambda y: y**2 - 1, lambda y: stats.norm.pdf(y, scale=1.2) / stats.norm.pdf(y) - 1
    )
    assert sim.theory(Scenario(model, sampler, {"sigma": sigma})).kappa[0] == approx(expected)
