"""The files in examples/, against exact values and SciPy."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import optimize, signal, stats
from support.own_models import EXAMPLE_NAMES, EXAMPLES, example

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
def test_accidents_raise_kappa_as_the_share_of_wear_falls(rate):
    kappa = sim.theory(example("competing_risks"), theta={"rate": rate}).kappa[0]
    # Over a million events give κ a relative standard error below 0.001.
    assert kappa == approx(math.sqrt(6 * (1 + 0.5 / rate)) / math.pi, rel=0.004)


def test_competing_risks_are_fitted_as_scipy_fits_censored_data():
    for sample, narrow, wide, shape, _ in fitted("competing_risks", 60, {"a": 1}, "survival(t=1)"):
        expected = stats.weibull_min.fit(
            stats.CensoredData.right_censored(sample.y, sample.wear == 0), floc=0
        )
        no_accident = math.exp(-(sample.wear == 0).sum() / sample.y.sum())
        assert 0 < sample.wear.mean() < 1
        assert narrow == approx(math.exp(-1 / sample.y.mean()), rel=1e-5)
        assert (shape, wide) == approx(
            (expected[0], stats.weibull_min.sf(1, *expected) * no_accident), rel=5e-4
        )


def test_extra_zeros_are_a_boundary_case():
    row = sim.theory(example("zero_inflated"), theta={"mu": 3}).iloc[0]
    kappa = (math.exp(3) - 1 - 3) ** -0.5
    assert (row.kappa, row.radius) == approx((kappa, 0.83992 * kappa), rel=1e-5)


def test_the_zero_inflated_fit_matches_the_zeros_or_stops_at_0():
    at_edge = []
    for sample, narrow, wide, _, _ in fitted("zero_inflated", 50, {"a": 0.5}, "zero_probability", 24):
        poisson, observed = math.exp(-sample.y.mean()), (sample.y == 0).mean()
        at_edge.append(observed < poisson)
        assert (narrow, wide) == approx((poisson, max(poisson, observed)), rel=1e-5)
    assert 0 < sum(at_edge) < len(at_edge)


def test_garch_fits_are_scipys():
    for sample, _, wide, beta, _ in fitted("garch", 1000, {"gamma": 0.4}, "persistence", 3):

        def loss(point, sample=sample):
            (omega, alpha, beta), y = point, sample.y.to_numpy()
            shocks = omega + alpha * np.append(0, y[:-1] ** 2)
            variances = signal.lfilter([1], [1, -beta], shocks, zi=[beta * omega])[0]
            return -stats.norm.logpdf(y, 0, np.sqrt(variances)).sum()

        best = optimize.minimize(loss, [1, 0.3, 0.4], method="Nelder-Mead", options={"xatol": 1e-6}).x
        assert (wide, beta) == approx((best[1] + best[2], best[2]), abs=1e-5)
