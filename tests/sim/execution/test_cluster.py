"""A real Dask scheduler and worker processes, on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from support.runs import (
    MINE,
    assert_refused,
    assert_same_results,
    chunk_files,
    finish,
    posix_only,
    running,
    saved,
    started,
    summary,
    wait_until,
)

from misspec import sim

GRID = {"n": [100, 300], "a": [0, 1, 2], "replicates": 100_000}


def dask(part, *arguments, folder, **variables):
    command = [sys.executable, "-m", f"distributed.cli.dask_{part}", *arguments, "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | variables
    return running(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.fixture
def scheduler(tmp_path):
    file = tmp_path / "scheduler.json"
    with dask("scheduler", "--port", 0, "--scheduler-file", file, folder=tmp_path) as process:
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"), process)
        yield process, json.loads(file.read_text())["address"]


@posix_only
def test_a_run_whose_only_worker_is_killed_equals_a_local_one_and_can_be_interrupted(tmp_path, scheduler):
    _, address = scheduler
    path, out = saved(tmp_path, **GRID), tmp_path / "out"
    sim.run(path, tmp_path / "local")
    with contextlib.ExitStack() as stack:

        def worker():
            return stack.enter_context(
                dask("worker", address, "--nthreads", 1, "--no-nanny", folder=tmp_path)
            )

        first = worker()
        run = stack.enter_context(started("run", path, "--out", out, "--scheduler", address))
        wait_until(lambda: len(chunk_files(out)) >= 8, run)
        first.kill()
        first.wait()
        assert len(chunk_files(out)) < len(chunk_files(tmp_path / "local"))
        worker()
        assert finish(run)[0] == 0
        assert_same_results(out, tmp_path / "local")

        stored = len(chunk_files(out))
        run = stack.enter_context(
            started("run", path, "--out", out, "--scheduler", address, "--replicates", 2e6)
        )
        wait_until(lambda: len(chunk_files(out)) > stored, run)
        run.send_signal(signal.SIGINT)
        code, _, message = finish(run)
    assert code == 130
    assert "Interrupted" in message


def test_a_users_own_files_run_on_dask_as_they_do_here(tmp_path, scheduler):
    _, address = scheduler
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "mine.py").write_text(MINE)
    sweeps = [{"estimators": "mine.py:middle"}, {"n": 30, "precision": 0.01, "replicates": 10**6}]
    path = saved(folder, scenario="mine.py:location", rules=["eb", "mine.py:half"], sweep=sweeps)
    sim.run(path, tmp_path / "local", jobs=1)
    with (
        dask("worker", address, "--nthreads", 1, "--no-nanny", folder=tmp_path),
        started("run", path, "--out", tmp_path / "out", "--scheduler", address) as run,
    ):
        assert finish(run)[0] == 0
    pd.testing.assert_frame_equal(summary(tmp_path / "out"), summary(tmp_path / "local"), check_exact=True)


def test_losing_the_scheduler_ends_the_run_with_one_line(tmp_path, scheduler):
    process, address = scheduler
    out = tmp_path / "out"
    with started("run", saved(tmp_path), "--out", out, "--scheduler", address) as run:
        wait_until((out / "manifest.json").exists, run)
        process.kill()
        code, table, message = finish(run)
    assert_refused((code, table, message.splitlines()[-1]), "lost the Dask scheduler", address)


def test_a_worker_of_another_version_is_refused(tmp_path, scheduler, cli):
    _, address = scheduler
    (other := tmp_path / "other" / "misspec-9.0.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: misspec\nVersion: 9.0\n")
    with dask("worker", address, "--no-nanny", folder=tmp_path, PYTHONPATH=str(other.parent)):
        finished = cli("run", saved(tmp_path), "--out", tmp_path / "out", "--scheduler", address)
    assert_refused(finished, "has misspec 9.0", "install one version")
    assert not chunk_files(tmp_path / "out")
