"""The number of jobs."""

import joblib
import numpy as np
import pytest
from support.runs import assert_refused, study

from misspec import sim
from misspec.sim.execution.cores import job_count


@pytest.mark.parametrize(("granted", "jobs"), [("3", 3), ("64", 16), ("", 16), ("0", 16), ("many", 16)])
def test_the_default_is_what_slurm_granted_and_no_more_than_there_are(monkeypatch, granted, jobs):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert (job_count(None), job_count(np.int64(5))) == (jobs, 5)


@pytest.mark.parametrize("jobs", [0, -2, 100_000, 10**30])
@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_an_absurd_number_is_refused_before_anything_is_written(cli, tmp_path, jobs, options):
    assert_refused(cli("run", "quickstart", "--jobs", jobs, "--out", tmp_path / "out", *options), "jobs")
    assert not list(tmp_path.iterdir())


def test_a_forecast_may_be_for_a_larger_machine(tmp_path):
    assert list(sim.dry_run(study(), tmp_path, jobs=4096).table["n"]) == [20]
