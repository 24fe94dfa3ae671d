"""What the solver's savings must not change."""

import numpy as np
import pytest

from misspec.estimators.compiled.codegen.program import in_lanes
from misspec.estimators.compiled.simd.lanes import WIDTH, aligned
from misspec.estimators.compiled.solver import driver
from misspec.estimators.likelihood import fitter
from misspec.estimators.likelihood.fitter import Draws
from misspec.estimators.status import FAILED, OK
from misspec.scenarios import Experiment, Setting

SEVERAL_STARTS = ["student_t", "heteroscedastic", "power_normal", "logistic_power"]
CASES = [("weibull", 20), ("weibull", 1000), ("logistic_quadratic", 30), ("logistic_quadratic", 300)]


def analysed(experiment, samples):
    return experiment.analysis.of(experiment.source, experiment.source.fitter(), samples)


def assert_same_fits(found, narrow, wide, z):
    """To 1e-4 of the spread of the estimates, which is about their standard error."""
    for estimates, wanted in [(found.values[0], narrow), (found.values[-1], wide)]:
        np.testing.assert_allclose(estimates, wanted, rtol=0, atol=1e-4 * np.nanstd(wanted))
    np.testing.assert_allclose(found.z**2, z**2, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("scenario", "n"), CASES)
def test_simulated_fits_are_those_of_the_samples_alone_in_double_precision(scenario, n, monkeypatch):
    experiment = Experiment(Setting(scenario, n), {"a": 2})
    rows = experiment.simulate(0, 3000)
    monkeypatch.setattr(fitter, "FLOAT32_BELOW_N", 0)
    source = experiment.source
    found = analysed(experiment, source.draw(source.fitter(), experiment.key, np.arange(3000)))
    np.testing.assert_array_equal(found.fits[-1].status, rows["status"])
    assert_same_fits(found, rows["narrow"], rows["wide"], rows["z"])


@pytest.mark.parametrize("scenario", SEVERAL_STARTS)
@pytest.mark.parametrize("n", [20, 200])
def test_passing_over_distant_starts_loses_almost_no_maximum(scenario, n):
    experiment = Experiment(Setting(scenario, n), {"a": 0.5})
    samples = Draws(experiment.key, np.arange(4000))
    source = experiment.source
    spared = experiment.analysis.of(source, source.fitter(), samples, at_truth=True)
    lost = analysed(experiment, samples).fits[-1].loglik - spared.fits[-1].loglik > 1e-3
    assert lost.mean() < 0.001


@pytest.mark.parametrize(
    ("scenario", "n", "theta", "x", "a"),
    [
        ("logistic_quadratic", 15, {"alpha": -20, "beta": 40}, None, -1),
        ("quadratic", 100, {"alpha": 1e8, "sigma": 0.01}, {"low": 1990, "high": 2020}, 30),
    ],
)
def test_an_extreme_truth_is_no_worse_a_start_than_the_datas_own(scenario, n, theta, x, a):
    experiment = Experiment(Setting(scenario, n, theta, x), {"a": a})
    rows, alone = experiment.simulate(0, 3000), analysed(experiment, Draws(experiment.key, np.arange(3000)))
    assert not (rows["status"] == FAILED).any()
    np.testing.assert_array_equal(rows["status"], alone.fits[-1].status)
    np.testing.assert_allclose(rows["z"], alone.z, rtol=0, atol=2e-3)


@pytest.mark.parametrize("scale", [1e-150, 1e-40, 1e40, 1e150])
def test_data_beyond_single_precision_are_fitted(scale):
    experiment = Experiment(Setting("weibull", 50), {"a": 1})
    samples = np.random.default_rng(1).weibull(1.3, (64, 1, 50))
    plain, scaled = analysed(experiment, samples), analysed(experiment, samples * scale)
    assert (scaled.fits[-1].status == OK).all()
    assert_same_fits(plain, scaled.values[0] / scale, scaled.values[-1] / scale, scaled.z)


def test_data_that_single_precision_cannot_tell_apart_are_fitted():
    experiment = Experiment(Setting("student_t", 40), {"a": 1})
    samples = np.random.default_rng(2).standard_t(3, (200, 1, 40))
    plain, shifted = analysed(experiment, samples), analysed(experiment, samples + 2.0**23)
    np.testing.assert_allclose(shifted.fits[-1].loglik, plain.fits[-1].loglik, rtol=0, atol=1e-6)


@pytest.mark.parametrize("scenario", ["weibull", "gamma", "logistic_quadratic", "student_t"])
def test_a_replicate_is_the_same_in_any_batch(scenario):
    experiment = Experiment(Setting(scenario, 20), {"a": 1})
    whole, part = experiment.simulate(0, 1000), experiment.simulate(3, 998)
    for name, values in whole.items():
        np.testing.assert_array_equal(part[name], values[..., 3:998], err_msg=name)


@pytest.mark.parametrize("scenario", SEVERAL_STARTS)
@pytest.mark.parametrize("n", [11, 50])
def test_a_climb_ends_the_same_in_whichever_lanes_it_is_made(scenario, n, monkeypatch):
    experiment, order = (
        Experiment(Setting(scenario, n), {"a": 0.5}),
        np.random.default_rng(3).permutation(777),
    )
    shuffled = experiment.replicates(order)
    monkeypatch.setattr(fitter, "_GROUP_BLOCKS", 1)
    for name, values in experiment.simulate(0, 777).items():
        np.testing.assert_array_equal(shuffled[name], values[..., order], err_msg=name)


@pytest.mark.parametrize("scenario", ["weibull", "logistic_quadratic", *SEVERAL_STARTS])
@pytest.mark.parametrize("n", [11, 12, 63, 64, 65, 129])
def test_a_pass_in_single_precision_counts_each_row_once(scenario, n):
    experiment = Experiment(Setting(scenario, n), {"a": 0})
    source, own = experiment.source, experiment.source.fitter()
    own.draw(experiment.key, np.arange(WIDTH))
    program = source.program()
    k, extra_starts = program.searches["wide"]

    def run(kernel, given, rows):
        out = aligned(rows, WIDTH)
        driver.run_kernel(program.address(kernel), own._arrays, in_lanes(given), out)
        return out

    theta = np.repeat(source.parameters[: len(source.model.theta), None], WIDTH, axis=1)
    start = run("wide_start", theta, 7 * k + extra_starts)[:k]
    single, double = (run(f"wide_evaluate{end}", start, 1 + k * (k + 3) // 2) for end in ("_float32", ""))
    # A row more or less would change the log-likelihood by about 1.
    np.testing.assert_allclose(single[0], double[0], rtol=0, atol=1e-3)
    np.testing.assert_allclose(single, double, rtol=1e-3, atol=1e-3 * n)
