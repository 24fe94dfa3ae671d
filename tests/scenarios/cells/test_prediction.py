"""The finite-n theory against exact values, and against simulations in which the limit is far off."""

import io
from math import lgamma

import numpy as np
import pandas as pd
import pytest
from support.own_models import EXAMPLES

from misspec import estimators, results, sim
from misspec.results.summary.predictor import Predictor
from misspec.scenarios import Truth

RULES = ["narrow", "wide", "aic", "eb"]


def simulated(folder, **keys):
    return sim.run(sim.Study(**{"replicates": 100_000, "rules": RULES} | keys), folder, progress=False)


def errors(rows, measure="n_mse"):
    """Relative, of the prediction and of the limit."""
    return abs(rows[f"{measure}_at_truth"] / rows[measure] - 1), abs(
        rows[f"limit_{measure}"] / rows[measure] - 1
    )


def test_the_narrow_weibull_fit_is_a_sample_mean_whose_mse_is_known():
    for row in sim.risk_curves("weibull", [20, 500], [-2, 0.5, 3], rules="narrow").itertuples():
        shape = 1 + row.a * np.sqrt(6 / row.n) / np.pi
        mean, square = np.exp([lgamma(1 + 1 / shape), lgamma(1 + 2 / shape)])
        bias = np.log(2) * mean - np.log(2) ** (1 / shape)
        assert row.n_mse_at_truth == pytest.approx(
            row.n * bias**2 + np.log(2) ** 2 * (square - mean**2), rel=1e-5
        )


@pytest.mark.parametrize("scenario", ["normal_mean", "quadratic"])
def test_where_the_limit_is_exact_every_prediction_is_the_limit(tmp_path, scenario):
    run = simulated(
        tmp_path, scenario=scenario, n=30, a=[0, 1.5], z="known", replicates=2, intervals=0.9, bootstrap=0
    )
    rows = run.summary()
    for measure in ("n_mse", "risk", "bias", "wide_share", "mean_absolute_error", "median_absolute_error"):
        np.testing.assert_allclose(
            rows[f"{measure}_at_truth"], rows[f"limit_{measure}"], rtol=2e-3, atol=1e-7
        )
    wide = run.intervals(where={"rule": "wide"})
    np.testing.assert_allclose(wide.coverage_at_truth, 0.9, atol=1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        *({"scenario": "weibull", "z": z} for z in ("lr", "wald_narrow", "known", "score")),
        {"scenario": "heteroscedastic", "z": "score"},
        {
            "scenario": "logistic_quadratic",
            "z": "wald_narrow",
            "x": {"distribution": "uniform", "redraw": True},
        },
        {"scenario": "student_t", "n": 2000, "a": [1, 2], "replicates": 30_000},
        {"scenario": "negative_binomial", "covariates": 0, "theta": {"intercept": np.log(2)}, "a": [1, 2]},
        {"scenario": "censored_weibull"},
        {"scenario": "autoregression"},
        {"scenario": "quadratic_heteroscedastic", "rules": [*RULES, "aic_select", "smoothed_aic"]},
    ],
    ids=lambda keys: f"{keys['scenario'].rpartition(':')[2]}-{keys.get('z', 'lr')}",
)
def test_the_prediction_is_several_times_nearer_than_the_limit(tmp_path, keys):
    rows = simulated(tmp_path, **{"n": 400, "a": [-1.5, 1.5], "replicates": 50_000} | keys).summary()
    predicted, limit = errors(rows)
    assert predicted.notna().all()
    assert predicted.median() < limit.median() / 3
    assert (predicted < 0.05 + 4 * rows.n_mse_se / rows.n_mse).all()


def test_nearer_too_are_those_of_bias_shares_coverage_and_a_users_rule(tmp_path):
    def cautious(narrow, wide, se_wide):
        return np.clip(narrow, wide - se_wide / 2, wide + se_wide / 2)

    rules = [*RULES, lambda z: z * (z > 0.5), cautious]
    run = simulated(tmp_path, scenario="weibull", n=400, a=[-2, 2], rules=rules, intervals=0.9, bootstrap=0)
    rows, intervals = run.summary(), run.intervals()
    for frame, measure in [
        (rows, "n_mse"),
        (rows, "bias"),
        (rows, "wide_share"),
        (intervals, "coverage"),
        (intervals, "length"),
    ]:
        predicted, limit = (
            abs(frame[measure] - frame[column]).sum()
            for column in (f"{measure}_at_truth", f"limit_{measure}")
        )
        # Coverage also turns on the noise in standard errors, which the prediction leaves out.
        assert predicted < (limit if measure == "coverage" else limit / 1.5), measure
    assert errors(rows)[0].max() < 0.03


def test_the_tutorials_lognormal_truth_is_predicted_within_five_per_cent(tmp_path):
    truth = f"{EXAMPLES / 'extras.py'}:lognormal(sigma=0.8)"
    rules = [*estimators.PAPER_RULES, f"{EXAMPLES / 'extras.py'}:soft(m=0.5)"]
    simulated(tmp_path, scenario="weibull", n=200, truth=truth, rules=rules)
    run = results.load(tmp_path)
    assert (errors(run.summary())[0] < 0.05).all()
    assert "predicted" in run.table()


def test_a_truth_that_pushes_gamma_against_its_boundary_gives_the_narrow_fit(tmp_path):
    flat = Truth(12**0.5 * (estimators.uniform() - 0.5), {"quantile": 3**0.5 * 0.98})
    rows = simulated(tmp_path, scenario="student_t", n=200, truth=flat, replicates=10_000).summary()
    assert (errors(rows)[0] < 0.03).all()


def test_theory_and_radius_give_the_crossings_that_a_simulation_finds(tmp_path, cli):
    printed = cli("theory", "weibull", "--n", "200", "--estimand", "median", "--format", "csv").out
    predicted = pd.read_csv(io.StringIO(printed))[["a_negative", "a_positive"]].iloc[0].tolist()
    radii = simulated(tmp_path, scenario="weibull", n=200, a=np.arange(-1.5, 2, 0.5)).radius()
    assert list(radii.radius_at_truth) == pytest.approx(predicted, abs=1e-3)
    assert (abs(radii.radius - radii.radius_at_truth) < abs(radii.radius - radii.limit_radius) / 8).all()
    assert sim.theory("student_t", 1000, estimands="quantile").a_negative.isna().all()


def test_risk_draws_whole_curves_for_a_scenario(tmp_path, cli):
    code, out, _ = cli(
        "risk", "--scenario", "gamma", "--n", "20,200", "--rule", "eb", "--plot", tmp_path / "r.png"
    )
    assert (code, out.count("limit  ")) == (0, 26)
    assert (tmp_path / "r.png").stat().st_size > 10_000
    assert cli("risk", "--scenario", "gamma").code == 2


def test_a_run_makes_no_prediction_until_one_is_read(tmp_path, monkeypatch):
    monkeypatch.delattr(Predictor, "at")
    run = simulated(tmp_path, scenario="weibull", n=20, a=1, replicates=100)
    assert run.summary(predictions=False).n_mse_at_truth.count() == 2
