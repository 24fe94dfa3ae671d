"""Work is cut by the clock. These estimators sleep, so the counts hold on any machine."""

import time

import pandas as pd
from support.runs import study, summary

from misspec import scenarios, sim
from misspec.sim.execution import schedule, tasks


def sleeping(seconds, calls):
    """Batched, so that it runs in this process."""

    @scenarios.batched
    def slow(y):
        calls.append(len(y))
        time.sleep(seconds * len(y))
        return y[:, 0]

    return slow


def test_a_pilot_makes_the_replicates_that_it_asks_for(tmp_path):
    log = tmp_path / "calls"

    def slow(y):
        with log.open("a") as file:
            file.write(".")
        time.sleep(0.02)
        return y[0]

    sim.run(study(a=1, replicates=50, estimators=[slow]), tmp_path / "out", progress=False)
    assert 50 <= len(log.read_text()) <= 55
    assert sorted(pd.read_parquet(tmp_path / "out" / "replicates").replicate) == list(range(50))


def test_a_time_limit_keeps_what_was_finished(tmp_path):
    calls = []
    slow = study(a=1, replicates=10_000, estimators=[sleeping(0.4, calls)])
    sim.dry_run(slow.replace(replicates=2), tmp_path)  # compiles
    calls.clear()
    made = sim.run(slow, tmp_path, jobs=1, max_time=4, progress=False).summary().replicates[0]
    assert made > 0
    assert made >= sum(calls) - 1


def test_chunks_that_the_clock_cuts_give_the_bits_of_whole_ones(tmp_path, monkeypatch):
    keys = {
        "a": 1,
        "replicates": 7000,
        "estimators": [scenarios.batched(lambda y: time.sleep(1e-4 * len(y)) or y[:, 0])],
        "keep": 0,
    }
    sim.run(study(**keys), tmp_path / "whole", progress=False)
    monkeypatch.setattr(schedule, "LEAST_SECONDS", 0.02)
    monkeypatch.setattr(tasks, "_LONGEST_CHUNK_SECONDS", 0.05)
    monkeypatch.setattr(tasks, "_WORTH_KEEPING_SECONDS", 0)
    sim.run(study(**keys), tmp_path / "cut", progress=False)
    assert len(list(tmp_path.glob("cut/replicates/*/*"))) > 5
    pd.testing.assert_frame_equal(summary(tmp_path / "cut"), summary(tmp_path / "whole"), check_exact=True)
