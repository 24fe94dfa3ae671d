"""The limit constants of the paper's examples, recomputed in high precision, and the estimands."""

import numpy as np
import pytest
from scipy import optimize, stats
from support import laws

from misspec.estimators import Limit, MisspecError
from misspec.scenarios import Experiment, Setting

UNIFORM = {"distribution": "uniform", "redraw": True}


@pytest.mark.parametrize(
    ("name", "n", "given", "expected"),
    [
        ("weibull", 50, {}, {"kappa": 0.7796968012, "d": 1.108664899, "rho2": 0.09801419615}),
        ("gamma", 50, {}, {"kappa": 1.245209258, "d": 2.550546097, "rho2": 0.6079271019}),
        ("student_t", 50, {}, {"kappa": 0.8164965809, "d": 7 / 3, "radius": 0.6857948094}),
        ("quadratic", 20, {}, {"kappa": 14.88472451621}),
        ("quadratic", 50, {"x": UNIFORM}, {"kappa": 180**0.5}),
        ("quadratic", 50, {"x": UNIFORM | {"high": 2}}, {"kappa": 180**0.5 / 4}),
        (
            "linear_regression",
            50,
            {"theta": {"sigma": 2}, "x": {"distribution": "normal", "sd": 3, "redraw": True}},
            {"kappa": 2 / 3},
        ),
        ("heteroscedastic", 10, {"theta": {"sigma": 2}}, {"kappa": 5.416025603}),
        ("heteroscedastic", 50, {"x": UNIFORM}, {"kappa": 4.898979486}),
        ("power_normal", 10, {}, {"kappa": 12.08793013, "rho2": 0.9931562188}),
        ("logistic_quadratic", 10, {"theta": {"alpha": -1, "beta": 3}}, {"kappa": 38.11795426}),
        ("logistic_power", 10, {"theta": {"alpha": -1, "beta": 3}}, {"kappa": 53.02208625}),
        ("two_sample", 100, {}, {"kappa": 9.523809524**0.5, "d": 10 / 3}),
        ("two_sample", 100, {"options": {"share": 0.5}}, {"kappa": 2.828427125}),
        ("normal_mean", 10, {}, {"kappa": 1, "d": 1}),
    ],
)
def test_constants_of_the_examples(name, n, given, expected):
    found = Setting(name, n, **given).tolerance
    constants = {"kappa": found.kappa(), "d": found.d, "rho2": found.rho2, "radius": found.radius}
    assert {key: constants[key] for key in expected} == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "estimand", "options", "b"),
    [
        ("weibull", "median", {}, -0.5470991674),
        ("gamma", "median", {}, -0.2748976499),
        ("student_t", "quantile", {}, -1.402726371),
        ("student_t", "sd", {}, 0),
        ("heteroscedastic", "slope", {}, 0),
        ("power_normal", "median", {}, 0.03446612493),
        ("two_sample", "distance", {"share": 0.3}, -0.1),
        ("two_sample", "distance", {"share": 0.5}, 0),
        ("two_sample", "distance", {"share": 0.7}, 0.1),
    ],
)
def test_bias_coefficients(name, estimand, options, b):
    setting = Setting(name, 100, options=options)
    gradient = setting.estimand(estimand)[1].gradient(setting.source.parameters)
    assert Limit(setting.tolerance, gradient, 0).b[0] == pytest.approx(b, abs=1e-8)


@pytest.mark.parametrize("name", laws.LAWS)
def test_the_information_agrees_with_scipy_at_a_random_theta(name):
    rng = np.random.default_rng(4)
    setting = Setting(name, 30, theta={key: rng.uniform(0.5, 2) for key in Setting(name, 30).theta})
    expected = laws.information(setting, setting.source.parameters)
    np.testing.assert_allclose(setting.tolerance.information, expected, rtol=1e-4, atol=1e-5)


def crossing(level):
    return lambda law: optimize.brentq(lambda x: law(x).mean() - level, 0.2, 1, xtol=1e-14)


def distance(law):
    """√8 times the root of the Bhattacharyya distance between the groups."""
    y = np.linspace(-20, 20, 401)
    return np.sqrt(-8 * np.log(np.trapezoid(np.sqrt(law(0).pdf(y) * law(1).pdf(y)), y)))


LIFETIMES = {
    "median": lambda law: law().median(),
    "mean": lambda law: law().mean(),
    "quantile(p=0.9)": lambda law: law().ppf(0.9),
    "survival(t=0.7)": lambda law: law().sf(0.7),
}
BINARY = {"probability": lambda law: law(0.1).mean(), "crossing(level=0.6)": crossing(0.6)}
ESTIMANDS = {
    "weibull": LIFETIMES,
    "gamma": LIFETIMES,
    "student_t": {"quantile": lambda law: law().ppf(0.99), "sd": lambda law: law().std()},
    "quadratic": {"mean": lambda law: law(0.9).mean(), "crossing(level=0.5)": crossing(0.5)},
    "linear_regression": {
        "mean(x=[2, -1])": lambda law: law(2, -1).mean(),
        "coefficient(name='x2')": lambda law: law(0, 1).mean() - law(0, 0).mean(),
    },
    "logistic_regression": {
        "mean": lambda law: law(1, 1).mean(),
        "coefficient(name='intercept')": lambda law: stats.logistic.ppf(law(0, 0).mean()),
    },
    "heteroscedastic": {
        "quantile": lambda law: law(0.9).ppf(0.9),
        "sd(x=0.4)": lambda law: law(0.4).std(),
        "slope": lambda law: law(1).mean() - law(0).mean(),
    },
    "power_normal": {"quantile": lambda law: law(0.5).ppf(0.95), "median(x=2)": lambda law: law(2).ppf(0.5)},
    "logistic_quadratic": BINARY,
    "logistic_power": BINARY,
    "two_sample": {"distance": distance},
    "normal_mean": {"mean": lambda law: law().mean()},
    "quadratic_heteroscedastic": {"quantile(p=0.2, x=0.7)": lambda law: law(0.7).ppf(0.2)},
}


@pytest.mark.parametrize("name", laws.LAWS)
def test_estimands_and_their_gradients_agree_with_scipy(name):
    setting = Setting(name, 30)
    null = setting.source.parameters
    parameters = null + np.random.default_rng(2).uniform(0.1, 0.3, len(null))
    assert {spec.partition("(")[0] for spec in ESTIMANDS[name]} == setting.scenario.menu.keys()
    for spec, of_law in ESTIMANDS[name].items():

        def expected(at, of_law=of_law):
            return of_law(lambda *x: laws.LAWS[name](*x, *at))

        focus = setting.estimand(spec)[1]
        slopes = [
            (expected(parameters + h) - expected(parameters - h)) / 2e-5 for h in 1e-5 * np.eye(len(null))
        ]
        assert focus.value(parameters) == pytest.approx(expected(parameters), rel=1e-8), spec
        assert focus.gradient(parameters) == pytest.approx(slopes, rel=1e-5, abs=1e-7), spec


@pytest.mark.parametrize("name", laws.LAWS)
def test_ratios_the_t_deviation_and_the_weibull_mean_declare_their_infinite_mse(name):
    record = Experiment(Setting(name, 100), {"a": 0}, estimands=list(ESTIMANDS[name])).record()
    for each in record.estimands:
        ratio, declared = each.name.startswith("crossing"), each.infinite_mse
        assert bool(declared.narrow) == ratio
        assert bool(declared.wide) == (
            ratio or (name, each.name) in [("student_t", "sd"), ("weibull", "mean")]
        )


@pytest.mark.parametrize(
    ("name", "estimand", "message"),
    [
        ("weibull", "quantile(p=1)", "between 0 and 1"),
        ("gamma", "survival(t=0)", "above 0"),
        ("logistic_power", "crossing(level=1.6)", "between 0 and 1"),
        ("logistic_quadratic", "crossing(level=1)", "between 0 and 1"),
        ("linear_regression", "mean(x=[1])", "each of x1, x2"),
        ("linear_regression", "coefficient(name='x3')", "x3"),
        ("quadratic", "mean(x='high')", "number"),
        ("linear_regression", "mean(x=[1, 'high'])", "number"),
    ],
)
def test_a_bad_argument_of_an_estimand_is_refused(name, estimand, message):
    with pytest.raises(MisspecError, match=message):
        Setting(name, 30).estimand(estimand)


@pytest.mark.parametrize(
    ("name", "n", "a", "estimand", "reason"),
    [
        ("student_t", 200, -1, "quantile", "out of range"),
        ("student_t", 20, 3, "sd", "infinite"),
        ("heteroscedastic", 200, -3, "quantile", "out of range"),
        ("power_normal", 50, -1, "quantile", "out of range"),
        ("logistic_power", 200, -1, "probability", "out of range"),
        ("two_sample", 50, -3, "distance", "out of range"),
        ("quadratic", 20, -1, "crossing", "undefined"),
    ],
)
def test_infeasible_cells_are_skipped(name, n, a, estimand, reason):
    assert reason in Experiment(Setting(name, n), {"a": a}, estimands=[estimand]).skipped
