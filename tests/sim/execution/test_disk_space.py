import collections
import shutil
import tracemalloc

import pytest
from support.runs import study

from misspec import sim
from misspec.estimators.errors import MisspecError
from misspec.sim.studies.plan import Plan

Usage = collections.namedtuple("Usage", "free total", defaults=[1e12])
WITH_EXTRAS = {
    "scenario": "linear_regression",
    "covariates": 4,
    "doubtful": ["x2", "x3", "x4"],
    "rules": ["aic_select"],
}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def disk(monkeypatch, tmp_path):
    """A disk of the size in `disk[0]`, which holds `tmp_path`."""
    size = [0]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(size[0] - size_of(tmp_path)))
    return size


@pytest.mark.parametrize(
    "keys",
    [
        {"replicates": 30_000},
        {"replicates": 30_000, **WITH_EXTRAS},
        {"replicates": 1_000_000, "keep": "1MB"},
        {"replicates": 200, "a": {"from": 0, "to": 2, "step": 0.05}},
    ],
)
def test_the_forecast_of_disk_is_within_a_fifth(tmp_path, keys):
    forecast = sim.dry_run(study(**keys), tmp_path).table.megabytes.sum() * 1e6
    sim.run(study(**keys), tmp_path, progress=False)
    assert 1 / 1.2 < forecast / size_of(tmp_path) < 1.2


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        (WITH_EXTRAS, {}),
        ({"precision": 0.001, "replicates": 10**6}, {}),
        ({"replicates": 10**6}, {"max_time": "8h"}),
    ],
)
def test_a_study_that_may_not_fit_is_refused_with_a_budget_that_does(tmp_path, disk, keys, options):
    disk[0] = 20e6
    with pytest.raises(MisspecError, match=r'keep = "1[56]\.\d MB"'):
        sim.run(study(**{"replicates": 100_000} | keys), tmp_path, **options)
    assert size_of(tmp_path) == 0


def test_only_this_studys_chunks_count_as_done(tmp_path, disk):
    disk[0] = 25e6
    for _ in range(2):
        sim.run(study(replicates=100_000), tmp_path, progress=False)
    with pytest.raises(MisspecError, match="of disk"):
        sim.run(study(replicates=100_000, seed=2), tmp_path)


def test_a_run_stops_with_its_summary_before_the_disk_is_full(tmp_path, monkeypatch, caplog):
    # Something else takes most of the disk once the run has begun.
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: Usage(10e6 - used if (used := size_of(tmp_path)) else 1e12)
    )
    monkeypatch.setattr("misspec.sim.execution.workers._OWED_PER_WORKER", 1)
    summary = sim.run(study(replicates=10**6), tmp_path, jobs=1, progress=False).summary()
    assert summary.replicates.between(10_000, 100_000).all()
    assert size_of(tmp_path) < 10e6
    assert "disk is nearly full" in caplog.text


def test_a_plan_does_not_hold_every_cells_design():
    sizes = [400_000 + k for k in range(60)]
    tracemalloc.start()
    try:
        plan = Plan.of(study(scenario="quadratic", n=sizes, a=1))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * sum(sizes) / 2
    assert plan.cells[0].experiment.setting.design.rows[-1, 0] == 400_000 / 400_001
