"""Samplers against SciPy, and simulated risks against exact values and limits."""

import numpy as np
import pytest
from scipy import special, stats
from support import laws

from misspec import results, sim
from misspec.estimators import Limit, rule
from misspec.scenarios import BUILT_IN, Experiment, Setting

BOUND = 4  # standard errors


def assert_follows_its_law(setting, gamma):
    experiment = Experiment(setting, {"gamma": gamma})
    y = experiment.source.fitter().draw(experiment.key, np.arange(4000))[:, 0]
    law = laws.law(setting, [*setting.theta.values(), *gamma])
    uniform = law.cdf(y)
    if laws.is_binary(setting):
        uniform -= law.pmf(y) * np.random.default_rng(1).uniform(size=y.shape)
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-4
    normal = special.ndtri(uniform)
    assert laws.standard_errors_off(normal**2, 1) < BOUND
    for first, second in [(normal[1:], normal[:-1]), (normal[:, 1:], normal[:, :-1])]:
        assert laws.standard_errors_off(first * second, 0) < BOUND
    assert laws.standard_errors_off(normal * np.linspace(-1, 1, setting.n), 0) < BOUND


@pytest.mark.parametrize("name", laws.LAWS)
@pytest.mark.parametrize("shift", [0, 1.5])
def test_samplers_follow_their_laws(name, shift):
    setting = Setting(name, 25, theta={key: value + 0.3 for key, value in Setting(name, 25).theta.items()})
    assert_follows_its_law(setting, [symbol.value + shift for symbol in setting.model.gamma])


@pytest.mark.parametrize(
    ("name", "gamma"),
    [("weibull", 0.2), ("gamma", 0.2), ("gamma", 300), ("student_t", 1e-12), ("power_normal", 0.05)],
)
def test_samplers_at_extreme_shapes(name, gamma):
    assert_follows_its_law(Setting(name, 25), [gamma])


def errors(experiment, replicates, rules):
    """√n times each rule's errors, by estimand and replicate."""
    rows, n = experiment.simulate(0, replicates), experiment.setting.n
    true = np.array([[focus.value(experiment.source.parameters)] for focus in experiment.estimands])
    z = np.broadcast_to(rows["z"], rows["wide"].shape)
    return [n**0.5 * (rule(spec, n=n).combine(rows["narrow"], rows["wide"], z) - true) for spec in rules]


@pytest.mark.parametrize(
    ("name", "n", "exact"),
    [
        ("weibull", 20, {-1: 1.198534662, 0: 0.480453014, 1: 0.429869611, 2: 0.546117534, 3: 0.696550990}),
        ("weibull", 200, {-1: 0.781658808, 0: 0.480453014, 1: 0.570137801, 2: 0.903289554, 3: 1.385496273}),
        ("gamma", 20, {-1: 0.452171266, 0: 0.480453014, 1: 0.738039711, 2: 1.260132123, 3: 2.060173213}),
        ("gamma", 200, {-1: 0.552377386, 0: 0.480453014, 1: 0.642399821, 2: 1.052024768, 3: 1.719244690}),
    ],
)
def test_exact_risk_of_the_narrow_median(name, n, exact):
    for a, n_mse in exact.items():
        (narrow,) = errors(Experiment(Setting(name, n), {"a": a}), 50_000, ["narrow"])
        assert laws.standard_errors_off(narrow**2, n_mse) < BOUND


# n·MSE of narrow, wide, pretest(m=1) and eb, for the mean at x = 0.9 and then at 0.5.
QUADRATIC = {
    (20, -1, "known"): [4.70793, 4.70793, 4.87917, 4.36578, 2.25947, 2.25947, 2.39547, 1.98773],
    (20, -1, "wald_narrow"): [4.70793, 4.70793, 4.85725, 4.32917, 2.25947, 2.25947, 2.37806, 1.95865],
    (20, 0, "known"): [3.12211, 4.70793, 4.39275, 3.86275, 1.0, 2.25947, 2.00915, 1.58822],
    (20, 0, "wald_narrow"): [3.12211, 4.70793, 4.43227, 3.88288, 1.0, 2.25947, 2.04054, 1.60421],
    (20, 2, "known"): [9.4654, 4.70793, 5.09367, 4.99661, 6.03788, 2.25947, 2.56582, 2.48874],
    (20, 2, "wald_narrow"): [9.4654, 4.70793, 5.04708, 4.88668, 6.03788, 2.25947, 2.52882, 2.40143],
    (20, 3, "known"): [17.39452, 4.70793, 4.82576, 5.09629, 12.33523, 2.25947, 2.35305, 2.56791],
    (20, 3, "wald_narrow"): [17.39452, 4.70793, 4.81347, 4.99315, 12.33523, 2.25947, 2.34329, 2.48599],
    (200, 0, "known"): [2.9393, 4.04223, 3.82302, 3.45441, 1.0, 2.25009, 2.00164, 1.58384],
    (200, 0, "wald_narrow"): [2.9393, 4.04223, 3.8257, 3.45577, 1.0, 2.25009, 2.00467, 1.58539],
    (200, 1, "known"): [4.04223, 4.04223, 4.16132, 3.80426, 2.25009, 2.25009, 2.38508, 1.98038],
    (200, 1, "wald_narrow"): [4.04223, 4.04223, 4.15983, 3.80173, 2.25009, 2.25009, 2.38339, 1.97751],
    (200, 3, "known"): [12.86567, 4.04223, 4.12418, 4.31233, 12.25084, 2.25009, 2.34298, 2.55624],
    (200, 3, "wald_narrow"): [12.86567, 4.04223, 4.12336, 4.30402, 12.25084, 2.25009, 2.34206, 2.54682],
}


@pytest.mark.parametrize(("n", "a", "z"), QUADRATIC)
def test_exact_risks_in_the_quadratic_model(n, a, z):
    experiment = Experiment(Setting("quadratic", n), {"a": a}, estimands=["mean(x=0.9)", "mean(x=0.5)"], z=z)
    found = errors(experiment, 8_000_000 // n, ["narrow", "wide", "pretest(m=1)", "eb"])
    for each, exact in zip(np.swapaxes(found, 0, 1).reshape(8, -1), QUADRATIC[n, a, z], strict=True):
        assert laws.standard_errors_off(each**2, exact) < BOUND


@pytest.mark.parametrize(
    ("n", "mean", "exact"),
    [
        (5, -0.8, 1.738728163),
        (5, -0.2, 0.697531967),
        (5, 0.4, 1.111450658),
        (5, 1.6, 1.125098185),
        (500, -0.05, 1.252087881),
        (500, 0.1870999499, 12.85736365),
        (500, 0.55, 1),
    ],
)
def test_exact_risk_of_hodges_estimator(n, mean, exact):
    (found,) = errors(Experiment(Setting("normal_mean", n), {"gamma": mean}, z="known"), 50_000, ["hodges"])
    assert laws.standard_errors_off(found**2, exact) < BOUND


def test_the_hodges_study_shows_the_peak_growing_with_n(cli, tmp_path):
    assert cli("run", "hodges", "--out", tmp_path, "--replicates", 4000, "--jobs", 1).code == 0
    found = results.load(tmp_path).summary(rules=["hodges"])
    cut = found.n**0.25
    low, high = -cut - found.a, cut - found.a
    kept = stats.norm.cdf(high) - stats.norm.cdf(low)
    exact = 1 + (found.a**2 - 1) * kept + high * stats.norm.pdf(high) - low * stats.norm.pdf(low)
    mixed = (kept > 0.02) & (kept < 0.98)  # elsewhere a rare branch leaves the standard error unreliable
    assert (abs(found.n_mse - exact) < BOUND * found.n_mse_se)[mixed].all()
    assert found.groupby("n").n_mse.max().is_monotonic_increasing


@pytest.mark.parametrize("name", BUILT_IN)
def test_risks_reach_their_limits_at_large_n(name):
    experiment, rules = Experiment(Setting(name, 20_000), {"a": 0}), ["narrow", "wide", "eb"]
    setting = experiment.setting
    limit = Limit(
        setting.tolerance, experiment.estimands[0].gradient(setting.source.parameters), experiment.delta
    )
    for spec, found in zip(rules, errors(experiment, 400, rules), strict=True):
        losses, expected = found**2, limit.n_mse(spec)
        assert abs(losses.mean() - expected) <= 0.05 * expected + 3 * losses.std() / losses.size**0.5


@pytest.mark.parametrize(
    ("name", "estimand", "statistic", "variance"),
    [
        ("weibull", "median", np.median, 1),
        ("weibull", "mean", np.mean, 1),
        ("gamma", "quantile(p=0.8)", lambda y: np.quantile(y, 0.8), 4),
        ("gamma", "survival(t=1)", lambda y: np.mean(y > 1), (np.e - 1) / np.e**2),
        ("student_t", "quantile(p=0.5)", np.median, np.pi / 2),
        ("student_t", "sd", lambda y: np.std(y, ddof=1), 0.5),
    ],
)
def test_the_nonparametric_contender_and_its_limit(name, estimand, statistic, variance, tmp_path):
    experiment = Experiment(Setting(name, 500), {"a": 0}, estimands=[estimand], needs=["nonparametric"])
    assert experiment.simulate(3, 4)["extras"][0, 0, 0] == pytest.approx(statistic(experiment.sample(3).y))
    study = sim.Study(
        scenario=name, n=500, a=0, estimands=[estimand], rules=["nonparametric"], replicates=3000
    )
    sim.run(study, out=tmp_path, jobs=1)
    (row,) = results.load(tmp_path).summary().itertuples()
    assert row.limit_n_mse == pytest.approx(variance)
    assert abs(row.n_mse - variance) < BOUND * row.n_mse_se
