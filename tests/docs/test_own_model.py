"""docs/own_model.md, run as it is printed."""

import re
import shlex
import shutil

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from support.own_models import EXAMPLES, ROOT, cell, example

from misspec import results, sim
from misspec.scenarios import Experiment, Setting

PAGE = (ROOT / "docs" / "own_model.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("name", ["weibull.py", "weibull.toml", "extras.py", "extras.toml"])
def test_the_page_prints_the_examples_files(name):
    assert (EXAMPLES / name).read_text(encoding="utf-8") in blocks(
        name.replace(".py", ".python").split(".")[1]
    )


def test_the_scenario_takes_at_most_25_lines():
    assert len(blocks("python")[0].splitlines()) <= 25


@pytest.mark.parametrize(("n", "a"), [(10, 2), (200, -1)])
def test_it_gives_the_built_ins_estimates(n, a):
    own, built_in = (
        Experiment(Setting(spec, n), {"a": a}, estimands=["median", "quantile(p=0.9)"]).simulate(0, 2000)
        for spec in (example("weibull"), "weibull")
    )
    assert not own["status"].any()
    for name in ("narrow", "wide", "gamma_hat", "z"):
        np.testing.assert_allclose(own[name], built_in[name], rtol=1e-5, atol=1e-5)


def test_the_python_runs_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = cell("".join(blocks("python")))
    summary = names["run"].summary()
    narrow = summary.query("a == 0 and rule == 'narrow'").iloc[0]
    assert abs(narrow.n_mse - np.log(2) ** 2) < 4.5 * narrow.n_mse_se

    medians = [names["median_at_once"], names["median_compiled"]]
    study = sim.Study(scenario="weibull", n=50, a=0, rules=["nonparametric"], estimators=medians)
    n_mse = sim.run(study, "medians", replicates=500).summary().set_index("rule").n_mse_plain
    assert [n_mse["median_at_once"], n_mse["median_compiled"]] == approx([n_mse["nonparametric"]] * 2)


def test_the_commands_run_and_a_lognormal_truth_favours_the_narrow_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    for line in "".join(blocks("sh")).splitlines():
        code, out, err = cli(*shlex.split(line)[1:])
        assert code == 0, err
    assert "least-false" in out
    outside = results.load("runs/extras").summary().query("truth != ''").set_index("rule")
    assert outside.limit_n_mse.isna().all()
    assert outside.note.str.contains("outside the wide model").all()

    def near(rule, expected, rounding=0.0):
        return abs(outside.n_mse[rule] - expected) < 4.5 * outside.n_mse_se[rule] + rounding

    n, sigma = 200, 0.8
    law, log2 = stats.lognorm(sigma), np.log(2)
    assert near("narrow", log2**2 * law.var() + n * (log2 * law.mean() - 1) ** 2)
    assert near("wide", 3.5, rounding=0.05)
    medians = np.median(law.rvs((20_000, n), random_state=1), axis=1)
    squares = n * (medians - 1) ** 2
    assert near("sample_median", squares.mean(), rounding=4.5 * stats.sem(squares))

    # The nearest Weibull has shape 1/σ and scale exp(σ/2). Four million draws give each to 0.001.
    least_false = outside[["least_false_narrow", "least_false_wide"]].iloc[0].tolist()
    assert least_false == approx([log2 * law.mean(), np.exp(sigma / 2) * log2**sigma], abs=0.004)
