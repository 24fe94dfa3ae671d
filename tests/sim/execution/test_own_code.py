"""Users' functions: where they run, what they are given, and when they make a new cell."""

import subprocess
import sys
import types

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from support.own_models import EXAMPLES, assert_mean, cell, replicates

from misspec import sim
from misspec.estimators import MisspecError, normal
from misspec.scenarios import Experiment, Setting, Truth

NOTEBOOK = (
    (EXAMPLES / "weibull.py").read_text(encoding="utf-8")
    + """
import numpy as np
from misspec import sim

POWER, TRIM = 1.0, 2

def unit(rng, n):
    return rng.standard_exponential(n) ** POWER

def draw(rng, n, rate, shape):
    return unit(rng, n) ** (1 / shape) / rate

def scale(rate):
    return 1 / rate

def half(z):
    return z / 2

def trimmed(y, rng):
    return np.sort(y)[:-TRIM].mean() + 0.01 * rng.normal()

mine = Scenario(model, draw, [quantile], name="mine")
study = sim.Study(
    scenario=mine, n=30, a=[0, 1], replicates=600, rules=["wide", half],
    estimands=[scale], estimators=[trimmed],
)
"""
)
FITS = ["narrow", "wide", "z"]


@pytest.fixture(scope="module")
def in_processes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    sim.run(cell(NOTEBOOK)["study"], folder, jobs=2, progress=False)
    return folder


def test_threads_give_a_notebooks_scenario_the_same_samples(in_processes, tmp_path):
    sim.run(cell(NOTEBOOK)["study"].replace(estimators=[]), tmp_path, jobs=2, progress=False)
    one, other = (
        replicates(folder)[FITS].sort_values("narrow").values for folder in (in_processes, tmp_path)
    )
    assert len(one) >= 1200
    assert np.array_equal(one, other)


def test_dask_gives_the_same_results(in_processes, tmp_path):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path / "dask"),
    }
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        sim.run(
            cell(NOTEBOOK)["study"], tmp_path / "out", scheduler=cluster.scheduler_address, progress=False
        )
    pd.testing.assert_frame_equal(replicates(tmp_path / "out"), replicates(in_processes), check_exact=True)


def test_a_script_gives_the_same_results_and_can_verify_the_notebooks(in_processes, tmp_path):
    ending = f"sim.run(study, 'out', jobs=1)\nprint(*set(sim.verify({str(in_processes)!r}).result))"
    (tmp_path / "script.py").write_text(NOTEBOOK + ending, encoding="utf-8")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "identical\n", done.stderr
    # The script has source and the stand-in for a notebook has none, so their cells go by different ids.
    script, notebook = (
        replicates(folder).drop(columns="cell").sort_values("z", ignore_index=True)
        for folder in (tmp_path / "out", in_processes)
    )
    pd.testing.assert_frame_equal(script, notebook, check_exact=True)


def experiment_in(notebook):
    setting = Setting(notebook["mine"], 30)
    return Experiment(setting, {"gamma": 1}, estimands=[notebook["scale"]], estimators=[notebook["trimmed"]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- (rate * y) ** shape", "- 2 * (rate * y) ** shape"),
        ('"shape", 1, above=0', '"shape", 1, above=0.1'),
        ("(1 / shape) / rate\n\ndef scale", "(1 / shape) * rate\n\ndef scale"),
        ("standard_exponential(n)", "random(n)"),
        ("1.0, 2", "1.5, 2"),
        ("1.0, 2", "1.0, 3"),
        ("return 1 / rate", "return 2 / rate"),
        ("0.01", "0.02"),
    ],
)
def test_a_changed_formula_function_helper_or_constant_makes_a_new_cell(old, new):
    assert NOTEBOOK.count(old) == 1
    assert experiment_in(cell(NOTEBOOK.replace(old, new))).id != experiment_in(cell(NOTEBOOK)).id


def test_comments_and_the_order_of_terms_do_not():
    edited = NOTEBOOK.replace("def draw", "# A comment\n\ndef draw").replace("shape * rate", "rate * shape")
    assert experiment_in(cell(edited)).id == experiment_in(cell(NOTEBOOK)).id


def test_a_constant_changed_in_a_later_notebook_cell_takes_effect():
    notebook = cell(NOTEBOOK)
    before = experiment_in(notebook)
    old_id, old_sample = before.id, before.sample(0).y
    after = experiment_in(cell("POWER = 2.0", notebook))
    assert after.id != old_id
    np.testing.assert_allclose(after.sample(0).y, old_sample**2)


def test_a_scenario_function_is_built_again_when_its_constant_changes():
    notebook = cell(NOTEBOOK + "def made(): return Scenario(model, draw, {'part': rate / TRIM})")
    assert Setting(notebook["made"], 30).estimand()[1].value([1, 1]) == 1 / 2
    assert Setting(cell("TRIM = 4", notebook)["made"], 30).estimand()[1].value([1, 1]) == 1 / 4


def test_a_changed_helper_in_a_module_of_the_users_makes_a_new_cell(tmp_path):
    def cell_id(body):
        tools = types.ModuleType("tools")
        tools.__file__ = str(tmp_path / "tools.py")
        cell(f"def centre(y): return {body}", vars(tools))
        estimator = cell("def mine(y): return tools.centre(y)", {"tools": tools})["mine"]
        return Experiment(Setting("weibull", 20), {"a": 0}, estimators=[estimator]).id

    assert cell_id("y.mean()") == cell_id("y.mean()") != cell_id("y.max()")


def simulated(*estimators, count=64, **keys):
    """The stored columns, and each extra one by name."""
    experiment = Experiment(Setting("weibull", 20), {"a": 1}, estimators=estimators, **keys)
    rows = experiment.simulate(0, count)
    return rows | dict(zip(experiment.extras, rows["extras"].swapaxes(0, 1), strict=True))


def scaled_mean(y):
    return np.log(2) * y.mean()


def test_an_estimator_that_reseeds_or_overwrites_its_sample_changes_nothing_else():
    def careless(y):
        np.random.seed(0)  # noqa: NPY002
        y[:] = 0
        return np.random.random()  # noqa: NPY002

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    rows, alone = simulated(careless, scaled_mean), simulated()
    assert all(np.array_equal(rows[name], alone[name]) for name in FITS)
    np.testing.assert_allclose(rows["estimator[scaled_mean]"], alone["narrow"])
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_each_estimator_has_its_own_reproducible_draws():
    def first(y, rng):
        return rng.random()

    def second(y, rng):
        return rng.random()

    def legacy(y):
        return np.random.random()  # noqa: NPY002

    rows, again = simulated(first, second, legacy, count=500), simulated(legacy, first, count=500)
    draws = np.concatenate([rows[f"estimator[{name}]"] for name in ("first", "second", "legacy")], axis=None)
    assert len(set(draws)) == 1500
    assert_mean(draws, 0.5)
    assert all(np.array_equal(rows[name], again[name]) for name in ("estimator[first]", "estimator[legacy]"))


def test_exceptions_are_counted_in_the_table(tmp_path):
    def fussy(y):
        if y.mean() > 1.2:
            raise ValueError("too long")
        return y.mean()

    study = sim.Study(scenario="weibull", n=20, a=0, replicates=400, rules=["narrow"], estimators=[fussy])
    run = sim.run(study, tmp_path, jobs=2, progress=False)
    count = (replicates(tmp_path).query("replicate < 400").narrow / np.log(2) > 1.2).sum()
    summary = run.summary().set_index("rule")
    assert summary.raised["fussy"] == count > 0
    assert f"raised an exception in {count} of 400 replicates" in summary.note["fussy"]
    assert np.isnan(summary.n_mse["fussy"])
    assert np.isfinite(summary.n_mse["narrow"])


def test_the_first_exception_is_logged(caplog):
    def broken(y):
        raise KeyError("weeks")

    assert simulated(broken)["raised[broken]"].all()
    assert caplog.messages == ["The estimator broken raised KeyError('weeks') in replicate 0."]


def test_an_estimator_serves_several_estimands_by_dict_or_by_name():
    def by_dict(sample):
        return {"quantile(p=0.50)": np.log(2) * sample.y.mean(), "mean": sample.y.mean()}

    def by_name(y, estimand):
        return y.mean() * (1 if estimand == "mean" else np.log(2))

    rows = simulated(by_dict, by_name, estimands=["quantile(p=0.5)", "mean"])
    np.testing.assert_allclose(rows["estimator[by_dict]"], rows["narrow"])
    np.testing.assert_allclose(rows["estimator[by_name]"], rows["narrow"])


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (lambda data: 1, "must take an argument named y or sample"),
        (lambda y, trim: 1, "needs a value for trim"),
        (lambda y: y, "must return a number"),
        (lambda y: None, "must return a number"),
        (lambda y: {"medain": 1}, "did you mean 'median'"),
    ],
)
def test_a_misshapen_estimator_is_refused(estimator, words):
    with pytest.raises(MisspecError, match=words):
        simulated(estimator)


@pytest.mark.parametrize(
    ("values", "words"), [({"mean": 1}, "no value for the estimand median"), ({"median": "one"}, "no number")]
)
def test_a_truth_must_give_each_estimands_value(values, words):
    with pytest.raises(MisspecError, match=words):
        Experiment(Setting("weibull", 20), {"truth": Truth(normal() ** 2, values)})


def test_an_estimands_argument_may_share_its_name_with_a_parameter():
    setting = Setting("linear_regression", 50, options={"covariates": ["x", "name"]})
    focuses = setting.estimands(["mean", "mean(x=[2, 0])", "coefficient(name=x)"])
    assert [focus.gradient([0, 1, 1, 0]).tolist() for focus in focuses] == [
        [1, 1, 0, 1],
        [1, 2, 0, 0],
        [0, 1, 0, 0],
    ]
