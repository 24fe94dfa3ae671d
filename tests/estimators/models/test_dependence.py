"""Lags and recursions in models as a user would write them, against plain loops in NumPy."""

from dataclasses import replace

import numpy as np
import pytest
import sympy
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess3
from support.own_models import assert_mean
from sympy import Abs, Piecewise, exp, log, sqrt

from misspec import estimators, sim
from misspec.estimators import (
    MisspecError,
    Model,
    column,
    covariate,
    lag,
    normal,
    parameter,
    poisson,
    recursion,
)
from misspec.estimators.functions import log_normal
from misspec.estimators.likelihood.fitter import unpacked
from misspec.estimators.models.dependence import as_number
from misspec.estimators.models.evaluation import evaluate
from misspec.scenarios import Experiment, Scenario, Setting, Truth
from misspec.scenarios.cells.score_covariance import score_covariance
from misspec.scenarios.conformance.screening import screen

y, x, count = column("y"), covariate("x"), column("y", "count")
a, b, g = parameter("a", 0.3), parameter("b", 0.4), parameter("g", 0)
omega = parameter("omega", 1, above=0)


def normal_series(centre, variance, theta):
    model = Model(log_normal(y, centre, variance), theta, [g])
    return Scenario(model, centre + sqrt(variance) * normal(), {"g": g + a})


def second_order_average():
    residual = recursion(lambda last: y - a - lag(x) - b * last - g * lag(last))

    def loop(ys, xs, a, b, omega, g):
        e = [0, 0]
        for value, earlier_x in zip(ys, [0, *xs], strict=False):
            e.append(value - a - earlier_x - b * e[-1] - g * e[-2])
        return stats.norm.logpdf(e[2:], 0, omega**0.5)

    return normal_series(a + lag(x) + b * lag(residual) + g * lag(residual, 2), omega, [a, b, omega]), loop


def threshold_garch_in_mean():
    def step(last):
        shock = lag(y) - g * last
        return omega + a * Piecewise((shock**2, lag(y) < 0), (shock**2 / 2, True)) / (1 + last) + b * last

    def loop(ys, a, b, omega, g):
        h = [omega / (1 - b)]
        for value in [0, *ys[:-1]]:
            h.append(omega + a * (value - g * h[-1]) ** 2 / (1 + (value >= 0)) / (1 + h[-1]) + b * h[-1])
        return stats.norm.logpdf(ys, g * np.array(h[1:]), np.sqrt(h[1:]))

    variance = recursion(step, before=omega / (1 - b))
    return normal_series(g * variance, variance, [a, b, omega]), loop


def mutual_recursions():
    def log_variance(last):
        level = recursion(lambda earlier: b * earlier + last / 4)
        return a * Abs(lag(y)) * exp(-last / 2) - g * level

    def loop(ys, a, b, g):
        logs, level = [0], 0
        for value in [0, *ys[:-1]]:
            level = b * level + logs[-1] / 4
            logs.append(a * abs(value) * np.exp(-logs[-1] / 2) - g * level)
        return stats.norm.logpdf(ys, 0, np.exp(np.array(logs[1:]) / 2))

    return normal_series(0, exp(recursion(log_variance)), [a, b]), loop


def counts_with_a_power_of_the_last():
    rate = exp(recursion(lambda last: a + b * last / 2 + ((1 + lag(count)) ** g - 1) / g / 4))

    def loop(ys, a, b, g):
        logs = [0]
        for value in [0, *ys[:-1]]:
            logs.append(a + b * logs[-1] / 2 + special.boxcox1p(value, g) / 4)
        return stats.poisson.logpmf(ys, np.exp(logs[1:]))

    model = Model(count * log(rate) - rate - log(sympy.factorial(count)), [a, b], [g])
    return Scenario(model, poisson(rate), {"g": g}), loop


SERIES = [second_order_average, threshold_garch_in_mean, mutual_recursions, counts_with_a_power_of_the_last]


@pytest.mark.parametrize("make", SERIES)
def test_values_derivatives_and_draws(make):
    scenario, loop = make()
    setting = Setting(scenario, 70)
    point = setting.source.parameters + 0.1
    source, size = setting.source.at(point), len(point)
    samples = source.pilot(4000)
    sums = source.fitter().expansion(samples)

    def loglik(at):
        return loop(samples[0, 0], *setting.design.rows.T, *at).sum()

    assert sums[0, 0] == pytest.approx(loglik(point), rel=1e-12)
    assert sums[1 : 1 + size, 0] == pytest.approx(approx_fprime(point, loglik, centered=True), abs=1e-6)
    assert unpacked(sums[1 + size :, 0]) == pytest.approx(
        -approx_hess3(point, loglik, 1e-4), rel=1e-4, abs=1e-4
    )
    for scores in sums[1 : 1 + size]:
        assert_mean(scores, 0)
    values = source.columns(source.fitter(), samples) | dict(
        zip(setting.model.parameters, point, strict=True)
    )
    assert evaluate(setting.model.log_density, values).sum(axis=1) == pytest.approx(sums[0], rel=1e-10)


@pytest.mark.parametrize("make", [second_order_average, counts_with_a_power_of_the_last])
def test_a_sound_series_passes_check(make):
    assert sim.check(make()[0]).query("result == 'failed'").detail.tolist() == []


AUTOREGRESSION = normal_series(a * lag(y) + g * lag(y, 2), omega, [a, omega])


def test_a_sampler_with_the_wrong_lag_is_named_by_check_and_refused_by_a_run():
    wrong = replace(AUTOREGRESSION, sampler=a * lag(y, 2) + sqrt(omega) * normal())
    assert sim.check(wrong).query("result == 'failed'").check.tolist() in (["sampler"], ["score"])
    with pytest.raises(MisspecError, match="the sampler does not match the density"):
        screen(Setting(wrong, 100).source, 1000)


def test_a_likelihood_may_leave_out_the_first_row():
    model = replace(AUTOREGRESSION.model, log_density=lag(1) * AUTOREGRESSION.model.log_density)
    table = sim.check(replace(AUTOREGRESSION, model=model)).set_index("check")
    assert table.result[["mass", "sampler", "score", "fits"]].tolist() == ["ok"] * 4


def test_a_series_that_never_settles_has_the_information_of_its_own_length():
    time = recursion(lambda last: last + 1)
    assert Setting(normal_series(a + g * time, 1, [a]), 20).tolerance.kappa() == pytest.approx(
        (12 / 399) ** 0.5
    )


def test_least_false_values_are_those_of_separate_series():
    # Over rows 2 to 5 of a moving average from zero, Σ E(yₜyₜ₋₁) = 4γ and Σ E(yₜ₋₁²) = 4 + 3γ².
    setting = Setting("arma", 5, theta={"phi": 0.5})
    narrow = setting.source.at(np.array([0, 1, 0.8])).population().least_false()
    assert narrow[0] == pytest.approx(3.2 / (4 + 3 * 0.64), abs=4 / 2**11)


def test_a_dependent_truth_gives_the_long_run_variance_of_the_score():
    shock = normal()
    cell = Experiment(Setting("normal_mean", 64), {"truth": Truth(shock + lag(shock), {"mean": 0})})
    variance = score_covariance(cell.setting.source, cell.source, [np.zeros(1)])[1, 1]
    assert variance == pytest.approx((4 * 63 + 1) / 64, rel=4 * (2 / 2**16) ** 0.5)


def test_the_score_statistic_uses_the_information_given_the_past():
    cell = Experiment(Setting(AUTOREGRESSION, 50), {"gamma": 0.2}, z="score")
    values = cell.sample(0).y.to_numpy()
    lags = np.column_stack([np.append(np.zeros(k), values[:-k]) for k in (1, 2)])
    narrow, wide = (np.linalg.lstsq(lags[:, :k], values)[1][0] for k in (1, 2))
    assert cell.simulate(0, 1)["z"][0] ** 2 == pytest.approx(50 * (1 - wide / narrow), rel=1e-4)


def test_equal_recursions_are_equal():
    first, second = (recursion(lambda last: y - g * last) for _ in range(2))
    assert first == second
    assert first.diff(g) == second.diff(g)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lag(y, 0), "whole number of rows"),
        (lambda: lag("y"), "must be a formula"),
        (lambda: lag(y, before=y), "no column or draw"),
        (lambda: recursion(y), "takes a function"),
        (lambda: recursion(lambda last, earlier: last), "takes a function"),
        (lambda: recursion(lambda last: np.exp(last)), "SymPy's functions"),
        (lambda: replace(AUTOREGRESSION, sampler=recursion(lambda last: y + last)), "filled only later"),
        (lambda: replace(AUTOREGRESSION, sampler=lag(column("z"))), "not in the model"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(MisspecError, match=message):
        make()


def test_a_condition_may_rest_on_a_choice_between_draws():
    first, second = estimators.uniform(), estimators.uniform()
    number = as_number(second * sympy.Piecewise((2, first < 0.5), (1, True)) < 1, "event")
    assert [number.xreplace({first: u, second: sympy.Float(0.7)}) for u in sympy.sympify([0.2, 0.8])] == [
        0,
        1,
    ]
