"""Categorical columns and discrete draws, against SciPy's laws."""

import numpy as np
import pytest
from scipy import stats

from misspec.estimators import (
    MisspecError,
    Model,
    binomial,
    by_level,
    categorical,
    column,
    covariate,
    parameter,
    poisson,
)
from misspec.scenarios import Scenario, Setting

y, g = column("y", "count"), parameter("g", 0)
size, chance = covariate("m"), covariate("p")


def drawn(sampler, sizes, chances, count=40_000):
    scenario = Scenario(Model(g * y * size * chance, [], [g]), sampler, {"g": g})
    setting = Setting(scenario, len(sizes), x={"values": {"m": sizes, "p": chances}})
    return setting.source.pilot(count)[:, 0]


def assert_follow(draws, law):
    levels = law.cdf(draws) - law.pmf(draws) * np.random.default_rng(1).random(draws.shape)
    assert (law.pmf(draws) > 0).all()
    for row in levels.T:
        assert stats.kstest(row, "uniform").pvalue > 1e-4
        assert abs(np.mean(stats.norm.ppf(row) ** 2) - 1) < 4.5 * (2 / len(row)) ** 0.5


def test_poisson_draws_with_a_mean_for_each_row():
    means = [0, 1e-3, 0.7, 5, 29.9, 30.5, 800, 9e4, 2e5, 1e12]
    assert_follow(drawn(poisson(size), means, [0] * len(means)), stats.poisson(means))


def test_binomial_draws_with_trials_and_a_chance_for_each_row():
    cases = [
        (0, 0.3),
        (1, 0.2),
        (7, 0),
        (7, 1),
        (10, 0.9),
        (60, 0.5),
        (62, 0.5),
        (5000, 0.97),
        (1e9, 1e-8),
        (1e7, 0.2),
    ]
    trials, chances = np.transpose(cases).tolist()
    assert_follow(drawn(binomial(size, chance), trials, chances), stats.binom(np.array(trials, int), chances))


def test_categorical_draws_with_chances_for_each_row():
    chances = [0, 0.3, 0.8]
    law = [(1 - chance) ** 2, 2 * chance * (1 - chance), chance**2]
    assert_follow(drawn(categorical(law), [0] * 3, chances), stats.binom(2, chances))


def test_a_draw_may_be_the_parameter_of_another():
    assert_follow(drawn(binomial(poisson(size), chance), [3, 90], [0.4, 0.4]), stats.poisson([1.2, 36]))


def test_a_draw_with_impossible_parameters_is_undefined():
    assert np.isnan(drawn(binomial(size, chance), [2.5, 3, -1], [0.5, 1.5, 0.5], 8)).all()
    assert np.isnan(drawn(poisson(size), [-1], [0], 8)).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: column("y", "categorical"), "number of levels"),
        (lambda: column("y", "count", levels=3), "has no levels"),
        (lambda: covariate("t", above=0, default=0), "default of t must be above 0"),
        (lambda: by_level(column("y", "categorical", levels=3), [0, g]), "3 levels, but by_level got 2"),
        (lambda: categorical(0.5), "takes a list"),
        (lambda: categorical([-0.5, 1.5]), "not be negative"),
        (lambda: Model(g * binomial(5, y), [], [g]), "sympy.binomial"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(MisspecError, match=message):
        make()
