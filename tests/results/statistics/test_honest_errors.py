"""Standard errors on real cells whose exact risk is known, where control variates could mislead."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import awkward_models as models

from misspec import estimators, sim
from misspec.estimators import PAPER_RULES, Model, column, normal, parameter
from misspec.results.storage.manifest import CellPlan
from misspec.results.summary.measures import MEASURES
from misspec.results.summary.problem import own_problems
from misspec.results.summary.tally import tally_chunk
from misspec.scenarios import Experiment, Scenario, Setting

RUNS, SIZE = 1000, 2000


def independent_runs(cell, rules, runs=RUNS):
    record, plan = cell.record(), CellPlan(cell.id, tuple(rules), SIZE)
    batches = (cell.simulate(run * SIZE, (run + 1) * SIZE) for run in range(runs))
    return [
        tally_chunk(own_problems(record, plan, Path()), MEASURES, plan, 0, batch)
        .estimands[0]
        .squared_errors(True)
        for batch in batches
    ]


def coverage(runs, exact):
    """Of the runs that give a standard error."""
    means, errors = (np.array([getattr(run, name) for run in runs]) for name in ("means", "errors"))
    return (abs(means - exact) <= 1.96 * errors).sum(axis=0) / np.isfinite(errors).sum(axis=0)


@pytest.mark.parametrize("a", [0, 1, 2, 3, 3.5, 4, 4.5, 5])
def test_every_default_rule_covers_its_exact_risk_for_a_normal_mean(a):
    runs = independent_runs(Experiment(Setting("normal_mean", 4), {"a": a}), PAPER_RULES)
    covered = coverage(runs, np.ravel([estimators.risk(rule, a) for rule in PAPER_RULES]))
    assert list(covered[:2]) == [1, 1]  # narrow and wide are exact
    assert ((covered[2:] >= 0.92) & (covered[2:] <= 0.98)).all(), covered
    assert not any(run.exact[2:].any() for run in runs)


@pytest.mark.parametrize("a", [-2, -2.5, -3])
def test_scores_without_a_variance_leave_the_plain_average(a):
    cell = Experiment(Setting(models.generalised_pareto, 30), {"a": a})
    g = cell.source.parameters[1]
    exact = 1 / ((1 - g) ** 2 * (1 - 2 * g)) + 30 * g**2 / (1 - g) ** 2
    assert 0.92 <= coverage(independent_runs(cell, ["narrow"], 400), exact)[0] <= 0.98


@pytest.mark.parametrize(
    "scenario", [models.rate_for_scale, models.shape_upside_down, models.overdispersed_pairs]
)
def test_replicates_that_contradict_the_controls_get_the_plain_average(scenario):
    """As in a folder that was made before runs checked their samplers."""
    cell = Experiment(Setting(scenario, 100), {"a": 1})
    (run,) = independent_runs(cell, ["narrow", "wide"], 1)
    assert not run.controlled.any()
    assert list(run.means) == list(run.plain)


def test_no_branch_that_was_never_drawn_is_called_exact(tmp_path):
    def dented(z):
        return np.where(abs(z - 1) < 1e-4, 0, z)

    def thresholded_mean(y):
        return y.mean() * (abs(y.mean()) > 0.01)

    study = sim.Study(
        scenario="normal_mean", n=4, a=5, replicates=SIZE, rules=["wide", dented], estimators=thresholded_mean
    )
    run = sim.run(study, tmp_path)
    assert list(run.summary().exact) == [True, False, False]
    assert run.table(measure="difference").count("(exact)") == 2  # wide from itself, and the legend


def test_nor_is_a_fit_that_could_have_stopped_at_an_edge(tmp_path):
    y, mean = column("y"), parameter("mean", 0, at_least=0)
    positive = Scenario(Model(-((y - mean) ** 2) / 2, [], [mean]), mean + normal(), {"mean": mean})
    row = sim.run(sim.Study(scenario=positive, n=4, a=4.2, rules="wide"), tmp_path).summary().iloc[0]
    exact = stats.norm.cdf(4.2) - 4.2 * stats.norm.pdf(4.2) + 4.2**2 * stats.norm.sf(4.2)
    assert not row.exact
    assert abs(row.n_mse - exact) < 4 * row.n_mse_se
