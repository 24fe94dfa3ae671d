"""The summary of what the engine simulates, in the cases that are hard to report honestly."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from misspec import sim

OWN_CODE = """
import numpy as np
from misspec.estimators import exponential
from misspec.scenarios import Truth

doubled = Truth(2 * exponential(), {"median": 2 * np.log(2)})

def half(z):
    return z / 2

def sample_median(y):
    return np.median(y)
"""


@pytest.fixture
def run(tmp_path_factory):
    def run(**settings):
        return sim.run(sim.Study(**settings), out=tmp_path_factory.mktemp("run"), jobs=1, progress=False)

    return run


def weibull_narrow_n_mse(n, shape):
    """Exact: the narrow estimate of the median is log 2 times the sample mean."""
    mean, second = math.gamma(1 + 1 / shape), math.gamma(1 + 2 / shape)
    return math.log(2) ** 2 * (second - mean**2) + n * (math.log(2) * mean - math.log(2) ** (1 / shape)) ** 2


def test_standard_errors_are_honest_over_many_seeds(run):
    misses = []
    for seed in range(1, 61):
        rows = run(scenario="weibull", n=50, a=[-1, 1], rules="narrow", replicates=1000, seed=seed).summary()
        misses += list((rows.n_mse - [weibull_narrow_n_mse(50, g) for g in rows.gamma]) / rows.n_mse_se)
    assert abs(np.mean(misses)) < 3.5 / math.sqrt(120)
    assert abs(np.std(misses) - 1) < 3.5 / math.sqrt(240)


def test_the_weibull_crossings_and_the_theory_at_the_true_parameter(run):
    made = run(scenario="weibull", n=50, a={"from": -1.5, "to": 2, "step": 0.5}, replicates=50_000)
    np.testing.assert_allclose(made.radius().radius, [-0.76, 1.36], atol=0.02)
    narrow = made.summary(where={"rule": "narrow"})
    np.testing.assert_allclose(
        narrow.n_mse_at_truth, [weibull_narrow_n_mse(50, g) for g in narrow.gamma], 1e-6
    )
    assert "0.4805 (exact)" in made.table(where={"a": 0}, width=200)
    assert "exact" not in made.table(where={"a": 1})


@pytest.mark.parametrize("scenario", ["weibull", "logistic_quadratic"])
def test_controls_cut_the_variance(run, scenario):
    on, off = (
        run(scenario=scenario, n=200, a=1, controls=controls).summary().set_index("rule")
        for controls in (True, False)
    )
    assert (off.n_mse_se.eb / on.n_mse_se.eb) ** 2 > 10
    assert (off.difference_se.narrow / on.difference_se.narrow) ** 2 > 30
    np.testing.assert_allclose(on.n_mse_plain, off.n_mse)
    assert ((on.n_mse - off.n_mse).abs() < 3.5 * off.n_mse_se).all()


def test_a_quadratic_regression_is_its_own_limit(run):
    made = run(scenario="quadratic", n=[20, 200], a=[-2, -0.7, 0, 0.7, 2], z="known", replicates=5000)
    np.testing.assert_allclose(made.radius().radius, [-1, 1, -1, 1], atol=1e-9)
    assert made.summary().filter(like="_gap").abs().max().max() < 4.5
    assert made.agreement(within=0.1).from_n.tolist() == [20] * 5


def test_intervals_of_a_quadratic_regression_have_their_exact_coverage(run):
    n, resamples = 100, 99
    settings = {"intervals": 0.9, "bootstrap": resamples, "rules": ["narrow", "wide", "aic"], "z": "known"}
    made = run(scenario="quadratic", n=n, a=1, replicates=2000, **settings)
    rows = made.intervals().set_index(["rule", "interval"])
    # The wide interval's σ̂ is the maximum likelihood one, so its pivot is a scaled t.
    exact = 2 * stats.t.cdf(stats.norm.ppf(0.95) * math.sqrt((n - 3) / n), n - 3) - 1
    wide, bootstrap = rows.loc["wide", "standard"], rows.loc["narrow", "bootstrap"]
    assert abs(wide.coverage - exact) < 3.5 * wide.coverage_se
    assert bootstrap.limit_coverage > 0.9
    assert rows.coverage_gap.abs().max() < 4.5


def test_a_boundary_with_heavy_tails_an_infinite_mse_and_b_zero(run):
    estimands, rules = ["quantile(p=0.99)", "sd"], ["narrow", "wide"]
    made = run(scenario="student_t", n=20, a=[-1, 1], estimands=estimands, rules=rules, replicates=5000)
    rows = made.summary(where={"a": 1}).set_index(["estimand", "rule"])
    assert rows.n_mse_se[:, "wide"].isna().all()
    assert "heavy tail" in rows.note["quantile(p=0.99)", "wide"]
    assert rows.n_mse["sd", "wide"] == math.inf
    assert rows.risk["sd"].isna().all()
    assert np.isfinite(rows[["median_absolute_error", "median_absolute_error_se"]]).all().all()
    stored = pd.read_parquet(made.store.path / "replicates")
    assert rows.edge_share.iloc[0] == (stored.status == "edge").mean() > 0.3
    for words in ("skipped: gamma = -0.1826", "ended at an edge", "b = 0", "the MSE is infinite"):
        assert words in made.table(width=200)
    remark = made.plot("z").axes[0].texts[0].get_text()
    assert remark == f"z = 0 in {100 * (stored.z == 0).mean():.0f}%\nlimit 16%"


def test_separation_is_counted_and_a_crossing_has_only_a_median_error(run):
    estimands = ["probability(x=0.1)", "crossing"]
    intervals = {"intervals": 0.9, "bootstrap": 9, "replicates": 1000}
    made = run(scenario="logistic_quadratic", n=20, a=3, estimands=estimands, **intervals)
    stored = pd.read_parquet(made.store.path / "replicates").query("estimand == 'probability(x=0.1)'")
    rows = made.summary(where={"estimand": "probability"}).set_index("rule")
    assert rows.no_maximum_share.wide == (stored.status == "no_maximum").mean() > 0.02
    assert rows.undefined_share.wide == stored.wide.isna().mean()
    crossing = made.summary(where={"estimand": "crossing"})
    assert not np.isfinite(crossing.n_mse).any()
    assert np.isfinite(crossing.median_absolute_error).all()
    assert "which count as misses" in made.table(measure="coverage", width=200)
    assert "median absolute error" in made.plot("risk", where={"estimand": "crossing"}).get_suptitle()


def test_submodel_rules_near_their_limits_with_two_departures(run):
    rules = ["narrow", "wide", "aic", "smoothed_aic"]
    made = run(
        scenario="quadratic_heteroscedastic", n=2000, a=0, direction=[1, 1], rules=rules, replicates=2000
    )
    rows = made.summary().set_index("rule")
    assert rows[["n_mse_gap", "bias_gap"]].abs().max().max() < 4.5
    chosen = rows.loc["aic"]
    assert abs(chosen.wide_share - stats.chi2.sf(4, 2)) < 3.5 * chosen.wide_share_se
    assert made.radius().side.tolist() == ["positive"]


def test_own_rules_estimators_and_truths(tmp_path, cli):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    (tmp_path / "study.toml").write_text(
        'scenario = "weibull"\nn = 21\nreplicates = 1000\ntruth = "mine.py:doubled"\n'
        'rules = ["narrow", "mine.py:half", "linear(c=0.5)", "nonparametric"]\n'
        'estimators = ["mine.py:sample_median"]\n'
    )
    made = sim.run(tmp_path / "study.toml", out=tmp_path / "out", jobs=1, progress=False)
    (tmp_path / "mine.py").unlink()
    narrow, half, linear, nonparametric, own = made.summary().n_mse
    assert (half, own) == pytest.approx((linear, nonparametric))
    assert abs(narrow - 4 * math.log(2) ** 2) < 3.5 * made.summary().n_mse_se[0]
    assert made.summary().limit_n_mse.isna().all()
    assert "outside the wide model" in cli("table", tmp_path / "out", "--rule", "mine.py:half").out
    assert cli("report", tmp_path / "out").code == 0


def test_a_run_imports_nothing_that_only_figures_and_fits_need(tmp_path):
    arguments = ["run", "weibull", "--n", "20", "--a", "1", "--replicates", "1000", "--out", tmp_path]
    command = [sys.executable, "-X", "importtime", "-c", "from misspec.sim.cli.main import main; main()"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"scipy.stats", "scipy.optimize", "matplotlib", "statsmodels"}
