"""Runs that are killed, stopped, or share a folder."""

import contextlib
import os
import re
import signal
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from support.runs import (
    assert_same_results,
    chunk_files,
    finish,
    posix_only,
    saved,
    started,
    summary,
    wait_until,
)

from misspec import results, sim
from misspec.sim.execution import progress, supervision
from misspec.sim.execution.cores import job_count

GRID = {"n": [100, 300], "a": [0, 1, 2], "replicates": 100_000}
ENDLESS = {"n": 2000, "a": [0, 1, 2, 3], "replicates": 10**6}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    path = saved(folder, **GRID)
    sim.run(path, folder / "out")
    return path, folder / "out"


def at_once(*commands):
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(started(*command)) for command in commands]
        assert [finish(process)[0] for process in processes] == [0] * len(commands)


def assert_even(folder):
    replicates = summary(folder).groupby("cell")["replicates"].first()
    assert len(replicates) == len(ENDLESS["a"])
    assert 0 < replicates.min() <= replicates.max() < ENDLESS["replicates"]
    assert replicates.max() - replicates.min() <= 20_000  # two chunks at this n


def test_resuming_after_a_kill_equals_an_undisturbed_run(tmp_path, undisturbed):
    path, reference = undisturbed
    with started("run", path, "--out", tmp_path, "--jobs", 1) as process:
        wait_until(lambda: len(chunk_files(tmp_path)) >= 8, process)
        process.kill()
    assert "partial" in set(sim.status(tmp_path)["state"])
    sim.run(path, tmp_path)
    assert_same_results(tmp_path, reference)


def test_three_shards_at_once_equal_one_process(tmp_path, undisturbed):
    path, reference = undisturbed
    at_once(*(["run", path, "--out", tmp_path, "--shard", f"{i}/3"] for i in (1, 2, 3)))
    assert_same_results(tmp_path, reference)


def test_two_runs_on_one_folder_leave_each_replicate_once(tmp_path, undisturbed):
    path, reference = undisturbed
    at_once(*[["run", path, "--out", tmp_path]] * 2)
    rows = pd.read_parquet(tmp_path / "replicates", columns=["cell", "estimand", "replicate"])
    assert len(rows) == len(rows.drop_duplicates()) == 6 * GRID["replicates"]
    assert_same_results(tmp_path, reference)


@posix_only
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_even_cells_and_a_table(cli, tmp_path, sent):
    out = tmp_path / "out"
    with started("run", saved(tmp_path, **ENDLESS), "--out", out, "--jobs", 2) as process:
        wait_until(lambda: len(chunk_files(out)) >= 12, process)
        during = cli("table", out)
        os.killpg(process.pid, sent)
        code, table, message = finish(process)
    assert during.code == 0
    assert "partial" in during.out.lower()
    assert code == 128 + sent
    assert "partial" in table.lower()
    assert "Interrupted" in message
    assert_even(out)


@posix_only
def test_sigterm_to_every_process_stops_python_estimators_cleanly(tmp_path):
    (tmp_path / "mine.py").write_text("def first(y):\n    return y[0]\n")
    path, out = saved(tmp_path, replicates=10**6, estimators="mine.py:first"), tmp_path / "out"
    with started("run", path, "--out", out, "--jobs", 2) as process:
        wait_until(lambda: len(chunk_files(out)) >= 4, process)
        os.killpg(process.pid, signal.SIGTERM)
        code, _, message = finish(process)  # which also waits for every worker to close its pipes
    assert code == 143
    assert "Interrupted" in message
    assert set(sim.status(out)["state"]) == {"partial"}


@posix_only
def test_ctrl_c_during_a_cold_compile_writes_nothing(tmp_path):
    cache = tmp_path / "cache"
    environment = os.environ | {"MISSPEC_CACHE": str(cache)}
    with started("run", "quickstart", "--out", tmp_path / "out", env=environment) as process:
        wait_until(cache.exists, process)
        process.send_signal(signal.SIGINT)
        code, _, message = finish(process)
    assert (code, (tmp_path / "out").exists()) == (130, False)
    assert "Interrupted" in message


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_time_limit_leaves_even_cells_and_a_table(tmp_path, monkeypatch, jobs):
    out = tmp_path / "out"
    an_hour_a_chunk = SimpleNamespace(monotonic=lambda: 3600 * min(len(chunk_files(out)), 12))
    monkeypatch.setattr(supervision, "time", an_hour_a_chunk)
    stopped = sim.run(saved(tmp_path, **ENDLESS), out, jobs=jobs, max_time="12h")
    assert_even(out)
    pd.testing.assert_frame_equal(stopped.summary(), results.load(out).summary())


def test_editing_a_rule_file_during_a_run_changes_nothing(tmp_path):
    rule = tmp_path / "mine.py"
    rule.write_text("def half(z):\n    return z / 2\n")
    path, out = saved(tmp_path, **GRID, rules=["mine.py:half", "linear(c=0.5)"]), tmp_path / "out"
    with started("run", path, "--out", out, "--jobs", 1) as process:
        wait_until(lambda: chunk_files(out), process)
        rule.write_text("def half(z):\n    return (")
        assert finish(process)[0] == 0
    n_mse = summary(out)["n_mse"].to_numpy()
    assert n_mse[::2] == pytest.approx(n_mse[1::2], rel=1e-9)


PROGRESS = r"\d+%, [\d,]+ replicates/s, .+ left"


@posix_only
def test_a_terminal_shows_the_rate_and_the_time_left(tmp_path):
    ours, theirs = os.openpty()
    path, environment = saved(tmp_path, **ENDLESS), os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with started("run", path, "--out", tmp_path / "out", stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        while not re.search(PROGRESS.encode(), shown):
            shown += (more := os.read(ours, 4096))
            assert more
    os.close(ours)
    assert b"\x1b[" in shown


def test_a_log_gets_a_few_plain_lines_in_a_night(capsys, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: second, strftime=lambda _: "then")
    monkeypatch.setattr(progress, "time", clock)
    second = 0
    reporter = progress.Reporter()
    for second in range(8 * 3600):
        reporter.show(str(second))
    shown = [int(line.removeprefix("then ")) for line in capsys.readouterr().err.splitlines()]
    assert (shown[0], shown[-1] - shown[-2]) == (5, 600)
    assert len(shown) < 60


@pytest.mark.skipif(sys.platform != "linux", reason="CPU affinity")
def test_the_default_jobs_respect_cpu_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert job_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)
