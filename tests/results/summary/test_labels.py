"""Cells that differ are told apart, and each study of a folder stays in reach."""

import numpy as np
import pytest
from support.runs import MINE, assert_refused
from sympy import log, loggamma

from misspec import results, sim
from misspec.estimators import MisspecError, Model, column, parameter
from misspec.scenarios import Scenario

KEYS = {"a": [0, 0.5, 1, 1.5, 2], "replicates": 2000, "rules": ["narrow", "wide"]}


def test_two_listed_designs_have_a_radius_each(tmp_path):
    sweeps = [{"x": {"values": {"x": x}}} for x in ([0.4, 0.5, 0.6], [0.2, 0.5, 0.8])]
    run = sim.run(sim.Study(scenario="logistic_quadratic", n=60, sweep=sweeps, **KEYS), tmp_path / "both")
    radii = run.radius().query("side == 'positive'")
    assert list(radii.design) == ["x=[0.4, 0.5, 0.6]", "x=[0.2, 0.5, 0.8]"]
    for sweep, radius in zip(sweeps, radii.radius, strict=True):
        alone = sim.run(sim.Study(scenario="logistic_quadratic", n=60, **sweep, **KEYS), tmp_path / "one")
        assert alone.radius().query("side == 'positive'").radius.item() == radius
    assert all(design in run.table(columns="scenario") for design in radii.design)
    assert sim.status(tmp_path / "both").design.nunique() == 2


def estimand_named_mine(power):
    def mine(rate):
        return log(rate) + rate**power

    return mine


@pytest.mark.parametrize(
    "sweeps",
    [
        [{"scenario": "quadratic", "x": {"file": "x.csv", "columns": {"x": name}}} for name in "uv"],
        [{"scenario": "quadratic", "x": {"values": {"x": np.linspace(0, top, 20)}}} for top in (1, 2)],
        [{"scenario": f"{file}.py:location"} for file in "ab"],
        [{"scenario": "weibull", "estimands": [estimand_named_mine(power)]} for power in (1, 2)],
        [{"scenario": "weibull", "intervals": level, "bootstrap": 0} for level in (0.9, 0.95)],
    ],
    ids=["columns", "long lists", "scenarios", "estimands", "levels"],
)
def test_other_differences_give_two_tables_and_two_series(tmp_path, sweeps):
    (tmp_path / "x.csv").write_text("u,v\n0,0\n1,1\n2,4\n3,9\n")
    (tmp_path / "a.py").write_text(MINE)
    (tmp_path / "b.py").write_text(MINE.replace("return mean +", "return mean -"))
    run = sim.run(sim.Study(base=tmp_path, n=20, sweep=sweeps, **KEYS), tmp_path / "out")
    for view in (run, results.load(tmp_path / "out")):
        assert len({line for line in view.table(width=300).splitlines() if line.startswith("n·MSE:")}) == 2
        assert len(view.radius().query("side == 'positive'")) == 2


def test_two_estimators_of_one_name_get_a_column_each(tmp_path):
    (tmp_path / "a.py").write_text("def est(y): return y.mean()")
    (tmp_path / "b.py").write_text("def est(y): return y[0]")
    sweeps = [{"estimators": f"{file}.py:est"} for file in "ab"]
    study = sim.Study(
        base=tmp_path, scenario="weibull", n=20, a=0, replicates=100, rules="wide", sweep=sweeps
    )
    assert sim.run(study, tmp_path / "out").summary().rule.nunique() == 3


def test_two_rules_of_one_name_are_refused(tmp_path):
    sweeps = [{"a": 0, "rules": [lambda z: z / 2]}, {"a": 1, "rules": [lambda z: z / 3]}]
    with pytest.raises(MisspecError, match="two rules are both named"):
        sim.run(sim.Study(scenario="weibull", n=20, sweep=sweeps), tmp_path)


def test_each_study_of_a_folder_can_be_picked(tmp_path, cli):
    first = sim.run(sim.Study(scenario="weibull", n=20, **KEYS), tmp_path).summary()
    sim.run(sim.Study(scenario="gamma", n=30, **KEYS), tmp_path)
    assert results.load(tmp_path, study="weibull").summary().equals(first)
    assert "weibull" in cli("table", tmp_path, "--study", "weibull").out
    assert "weibull" not in cli("table", tmp_path).out
    assert_refused(cli("radius", tmp_path, "--study", "webull"), "did you mean 'weibull'")

    sim.run(sim.Study(scenario="weibull", n=40, **KEYS), tmp_path)
    sim.run(sim.Study(scenario="weibull", n=40, **KEYS), tmp_path, replicates=5000)
    listed = [line for line in cli("status", tmp_path).out.splitlines() if "cells of" in line]
    assert [line.split()[-1] for line in listed] == ["20", "30", "40"]
    assert_refused(cli("table", tmp_path, "--study", "weibull"), "2 studies are named")
    assert results.load(tmp_path, listed[0].split()[1].strip("():")).summary().equals(first)


def counts(rng, n, mean):
    return rng.poisson(3 + mean, n)


def test_a_cell_that_cannot_be_drawn_is_skipped_and_the_rest_run(tmp_path):
    rows = sim.run(sim.Study(scenario="gamma", n=[25, 100], a=[-4, 0], rules="wide"), tmp_path).summary()
    assert list(rows.replicates) == [0, 10_000, 10_000, 10_000]
    assert "the sampler drew y = 0" in rows.skipped[0]
    assert sim.run(sim.Study(scenario="weibull", n=20, gamma=[0.002, 1]), tmp_path).cells().skipped[0]


def test_so_is_one_where_the_density_is_undefined(tmp_path):
    y, mean = column("y", "count"), parameter("mean", 0)
    poisson = Scenario(
        Model(y * log(3 + mean) - mean - loggamma(y + 1) - 3, [], [mean]), counts, {"mean": mean}
    )
    cells = sim.run(sim.Study(scenario=poisson, n=20, gamma=[-4, 1], replicates=100), tmp_path).cells()
    assert [reason[:18] for reason in cells.skipped] == ["it cannot be drawn", ""]
