"""The files in examples/, against exact values, SciPy and statsmodels."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx  # noqa: PT013
from scipy import optimize, stats
from support.own_models import EXAMPLE_NAMES, EXAMPLES, assert_mean, example

from misspec import sim
from misspec.scenarios import Experiment, Setting


def fitted(name, n, departure, estimand, count=6):
    """Some samples, each with its narrow and wide estimates, γ̂ and z."""
    experiment = Experiment(Setting(example(name), n), departure, estimands=[estimand])
    rows = experiment.simulate(0, count)
    for i in range(count):
        yield (
            experiment.sample(i),
            rows["narrow"][0, i],
            rows["wide"][0, i],
            rows["gamma_hat"][i],
            rows["z"][i],
        )


@pytest.mark.parametrize("name", EXAMPLE_NAMES)
def test_each_study_runs_and_nears_its_limit(name, tmp_path):
    study = sim.Study.read(EXAMPLES / f"{name}.toml")
    assert np.isfinite(sim.run(study, tmp_path, replicates=200, progress=False).summary().n_mse).all()

    large = study.replace(n=3000, a=[0, 1], replicates=1000, controls=False)
    summary = sim.run(large, tmp_path, progress=False).summary()
    assert len(summary) == 8
    assert (abs(summary.n_mse - summary.limit_n_mse) < 4.5 * summary.n_mse_se).all()


@pytest.mark.parametrize("rate", [1, 0.25])
def test_censoring_raises_kappa_as_the_share_of_events_falls(rate):
    kappa = sim.theory(example("censored_weibull"), theta={"rate": rate}).kappa[0]
    # Over a million events give κ a relative standard error below 0.001.
    assert kappa == approx(math.sqrt(6 * (1 + 0.5 / rate)) / math.pi, rel=0.004)


def test_censored_fits_are_scipys():
    for sample, narrow, wide, shape, _ in fitted("censored_weibull", 60, {"a": 1}, "median"):
        data = stats.CensoredData.right_censored(sample.y, sample.event == 0)
        expected = stats.weibull_min.fit(data, floc=0)
        assert 0 < sample.event.mean() < 1
        assert narrow == approx(math.log(2) * sample.y.sum() / sample.event.sum())
        assert (shape, wide) == approx((expected[0], stats.weibull_min.median(*expected)), rel=5e-4)


def test_autoregression_has_kappa_1():
    table = sim.theory(example("autoregression"), estimands=["forecast(last=2)"], theta={"sigma": 3})
    # From four million observations, each has a relative standard error below 0.001.
    assert table.loc[0, ["kappa", "b", "tau0"]].tolist() == approx([1, -2, 3], rel=0.004)


def test_autoregression_fits_are_least_squares():
    for sample, narrow, wide, rho, _ in fitted("autoregression", 50, {"a": 2}, "forecast"):
        assert np.array_equal(sample.y[:-1], sample.lag[1:])
        intercept, slope = sm.tsa.AutoReg(np.append(sample.lag[0], sample.y), 1).fit().params
        assert (narrow, wide, rho) == approx((sample.y.mean(), intercept + slope, slope), abs=1e-5)


def test_the_series_is_stationary_from_its_start():
    source = Experiment(Setting(example("autoregression"), 5), {"gamma": 0.8}).source
    y, lag = source.pilot(20_000)[:, :, 0].T
    assert_mean(lag**2, 1 / 0.36)
    assert_mean(y * lag, 0.8 / 0.36)


def test_the_negative_binomial_is_a_boundary_case():
    table = sim.theory(example("negative_binomial"), theta={"mu": 3}).set_index("estimand")
    assert table.kappa.tolist() == approx([math.sqrt(2) / 3] * 3)
    assert table.radius.tolist() == approx([0.83992 * math.sqrt(2) / 3] * 3, rel=1e-5)
    assert table.b.to_dict() == approx({"zero_probability": -4.5 * math.exp(-3), "variance": -9, "mean": 0})


def test_negative_binomial_fits_are_scipys_and_stop_at_0_without_overdispersion():
    at_edge = []
    for sample, narrow, wide, gamma, z in fitted("negative_binomial", 50, {"a": 0.5}, "zero_probability", 24):
        y, mu = sample.y.to_numpy(), sample.y.mean()
        at_edge.append(y.var() <= mu)
        assert narrow == approx(math.exp(-mu), rel=1e-5)
        if at_edge[-1]:
            assert (gamma, z, wide) == approx((0, 0, narrow), rel=1e-5, abs=1e-6)
            continue
        best = optimize.minimize_scalar(
            lambda g, y=y, mu=mu: -stats.nbinom.logpmf(y, 1 / g, 1 / (1 + g * mu)).sum(),
            bounds=(1e-6, 5),
            options={"xatol": 1e-8},
        )
        assert (gamma, wide) == approx((best.x, (1 + best.x * mu) ** (-1 / best.x)), abs=1e-4)
        assert z**2 == approx(2 * (-best.fun - stats.poisson.logpmf(y, mu).sum()), abs=1e-5)
    assert 0 < sum(at_edge) < len(at_edge)


def test_two_way_fits_are_the_analysis_of_variance():
    for sample, narrow, wide, _, z in fitted("two_way", 24, {"a": 2}, "cell_mean(row=2, col=3)"):
        additive, full = (smf.ols(f"y ~ C(row) {sign} C(col)", sample).fit() for sign in "+*")
        expected = [fit.predict(sample.query("row == 2 and col == 3")).mean() for fit in (additive, full)]
        assert [narrow, wide] == approx(expected, abs=1e-6)
        assert z**2 == approx(2 * (full.llf - additive.llf), abs=1e-6)


def test_the_two_way_constants():
    # A cell's mean has variance 6σ²/n, or 4σ²/n if additive. Along (2, −1), b²κ² is the whole difference.
    row = sim.theory(example("two_way"), 24, direction=[2, -1], theta={"sigma": 3}).iloc[0]
    assert (row.tau0, row.b * row.kappa, row.kappa) == approx((6, -3 * math.sqrt(2), 3 * math.sqrt(5 / 2)))
    assert sim.theory(example("two_way")).kappa[0] == approx(1)
