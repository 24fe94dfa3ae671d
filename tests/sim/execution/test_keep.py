"""A study that keeps few rows, against the same study with all of them."""

import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from support.runs import chunk_files, finish, saved, stamps, started, study, summary, wait_until

from misspec import results, sim
from misspec.estimators.errors import MisspecError
from misspec.results.summary.on_request import ON_REQUEST
from misspec.sim.execution import workers
from misspec.sim.studies.budget import largest_share
from misspec.sim.studies.plan import Plan
from misspec.sim.units import parse_size

KEYS = {"replicates": 123_456, "estimands": ["median", "mean"], "intervals": 0.9, "bootstrap": 0}
SMALL = KEYS | {"keep": "5MB"}
KEPT = 10_000  # a replicate takes 2 × 104 bytes, and a cell has 2.5 MB


def run(folder, **keys):
    return sim.run(study(**keys), folder, progress=False)


def sums_files(folder):
    return sorted(folder.glob("sums/*/*/*.parquet"))


def assert_same_but_for_medians(frame, reference):
    columns = [name for name in reference if not name.startswith(("median_absolute_error", "note"))]
    pd.testing.assert_frame_equal(frame[columns], reference[columns], check_exact=True)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(tmp_path_factory.mktemp("whole"), **KEYS, keep="all")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return run(tmp_path_factory.mktemp("small"), **SMALL)


@pytest.fixture
def folder(small, tmp_path):
    return shutil.copytree(small.store.path, tmp_path / "copy")


def test_only_the_first_rows_are_kept_and_the_sums_open_in_pandas(small, whole):
    rows, every = (pd.read_parquet(each.store.path / "replicates") for each in (small, whole))
    assert sum(path.stat().st_size for path in chunk_files(small.store.path)) < 5e6
    assert rows.wide.tolist() == every.wide[every.replicate < KEPT].tolist()
    assert set(pd.read_parquet(small.store.path / "sums").estimand) == {"", "median", "mean"}
    assert not sums_files(whole.store.path)


def test_the_summary_has_the_bits_of_a_run_that_keeps_all(small, whole, folder):
    (folder / "summary.parquet").unlink()
    for each in (small, results.load(folder)):
        assert_same_but_for_medians(each.summary(predictions=False), whole.summary(predictions=False))
        assert_same_but_for_medians(each.intervals(predictions=False), whole.intervals(predictions=False))


def test_some_of_the_rules_another_reference_and_further_measures_use_every_replicate(small, whole):
    measures = [each.name for each in ON_REQUEST if each.reads != "mean"]
    asked = {"rules": ["eb", "narrow"], "reference": "narrow", "measures": measures, "predictions": False}
    assert_same_but_for_medians(small.summary(**asked), whole.summary(**asked))
    pd.testing.assert_frame_equal(small.radius(), whole.radius())


def test_the_median_is_of_the_kept_rows_and_says_so_in_its_own_table_alone(small):
    row = small.summary(where={"a": 1, "estimand": "mean", "rule": "wide"}).iloc[0]
    rows = pd.read_parquet(small.store.path / "replicates" / row.cell).query("estimand == 'mean'")
    assert row.median_absolute_error == pytest.approx(np.median(abs(rows.wide - row.true_value)) * 20**0.5)
    assert f"of the {KEPT} replicates whose rows" in small.table(measure="median_absolute_error")
    assert "whose rows" not in small.table()


def test_a_new_rule_is_read_from_the_kept_rows_until_a_run_remakes_the_rest(whole, folder):
    early = results.load(folder).summary("arctan", predictions=False)
    assert set(early.replicates) == {KEPT}
    assert early.note.str.contains(f"from the {KEPT} of 123456 replicates whose rows are kept").all()
    before = stamps(chunk_files(folder))
    again = run(folder, **SMALL, rules=["arctan"])
    assert_same_but_for_medians(again.summary(predictions=False), whole.summary("arctan", predictions=False))
    assert stamps(chunk_files(folder)) == before


def test_a_study_with_fewer_rules_simulates_nothing(folder):
    before = stamps(sums_files(folder))
    assert set(run(folder, **SMALL, rules=["eb"]).summary().replicates) == {123_456}
    assert stamps(sums_files(folder)) == before


@pytest.mark.parametrize("takes_fits", [False, True])
def test_the_sums_of_an_edited_rule_are_not_reused(tmp_path, takes_fits):
    def made(weight):
        mine = (
            (lambda narrow, wide: narrow + weight * (wide - narrow)) if takes_fits else lambda z: weight * z
        )
        found = run(tmp_path, a=1, keep=0, replicates=20_000, rules=[mine, f"linear(c={weight})"])
        return found.summary().n_mse.tolist()

    for weight in (0.3, 0.31):
        mine, built_in = made(weight)
        assert mine == pytest.approx(built_in, rel=1e-9)


@pytest.mark.parametrize("replicates", [77_777, 250_000])
def test_other_numbers_of_replicates_give_the_bits_of_a_fresh_run(folder, tmp_path, replicates):
    keys = SMALL | {"replicates": replicates}
    run(folder, **keys), run(tmp_path / "fresh", **keys)
    pd.testing.assert_frame_equal(summary(folder), summary(tmp_path / "fresh"), check_exact=True)
    assert set(sim.status(folder).state) == {"done"}


def test_keeping_more_remakes_the_rows_and_keeping_less_deletes_none(whole, folder):
    run(folder, **KEYS, keep="all")
    pd.testing.assert_frame_equal(summary(folder), summary(whole.store.path), check_exact=True)
    before = stamps(chunk_files(folder))
    run(folder, **KEYS, keep=0)
    assert stamps(chunk_files(folder)) == before


def test_damaged_sums_are_named_left_out_and_remade(small, folder):
    path = sums_files(folder)[1]
    path.write_bytes(path.read_bytes().replace(b"errors", b"errorz", 1))
    assert path.name in "".join(sim.status(folder).note)
    assert "damaged" in set(sim.verify(folder, 1).result)
    assert "damaged chunks left out: 1" in results.load(folder).table()
    run(folder, **SMALL)
    pd.testing.assert_frame_equal(summary(folder), summary(small.store.path), check_exact=True)
    checked = sim.verify(folder, 100)
    assert set(checked.result) == {"identical"}
    assert checked.stop.max() > KEPT


def test_shards_give_the_bits_of_one_run(small, tmp_path):
    for shard in ("2/3", "1/3", "3/3"):
        sim.run(study(**SMALL), tmp_path, shard=shard, progress=False)
    pd.testing.assert_frame_equal(summary(tmp_path), summary(small.store.path), check_exact=True)


def test_precision_stops_at_the_same_replicate(tmp_path):
    keys = {"precision": 0.002, "replicates": 10**7}
    few, every = (run(tmp_path / str(keep), **keys, keep=keep).summary() for keep in (0, "all"))
    assert few.replicates.between(50_000, 10**6).all()
    assert_same_but_for_medians(few, every)
    (tmp_path / "0" / "summary.parquet").unlink()
    assert_same_but_for_medians(results.load(tmp_path / "0").summary(), every)


def test_a_heavy_tail_is_judged_from_every_replicate(tmp_path):
    keys = {"n": 4, "a": 0, "estimands": "quantile(p=0.9999999)", "replicates": 300_000}
    few, every = (run(tmp_path / str(keep), **keys, keep=keep).summary() for keep in (0, "all"))
    assert every.note.str.contains("Pareto shape").any()
    assert few.note.str.replace("(; )?the median is.*", "", regex=True).tolist() == every.note.tolist()
    assert_same_but_for_medians(few, every)


def test_a_killed_run_resumes_to_the_same_bits(tmp_path):
    keys = {"replicates": 3_000_000, "keep": "1MB"}
    with started("run", saved(tmp_path, **keys), "--out", tmp_path / "killed") as process:
        wait_until(lambda: len(sums_files(tmp_path / "killed")) > 5, process)
        process.kill()
        assert finish(process)[0] != 0
    run(tmp_path / "killed", **keys), run(tmp_path / "calm", **keys)
    pd.testing.assert_frame_equal(summary(tmp_path / "killed"), summary(tmp_path / "calm"), check_exact=True)


def test_small_cells_leave_their_share_to_the_large():
    assert largest_share([10, 500, 1000], 310) == 150
    assert largest_share([10, 500, 1000], 1510) == np.inf


@pytest.mark.parametrize(
    ("given", "size"),
    [("10GB", 1e10), ("2.5 mb", 2.5e6), ("1GiB", 2**30), ("5G", 5e9), (0, 0), (1e6, 1e6), ("ALL", np.inf)],
)
def test_sizes_are_read_as_people_write_them(given, size):
    assert parse_size(given) == size


@pytest.mark.parametrize("keep", [10, "-1GB", "lots", True, float("nan"), ["1GB"], "1,5GB"])
def test_a_size_that_is_unclear_is_refused(keep):
    with pytest.raises(MisspecError, match="keep: "):
        study(keep=keep)


def test_a_sweep_cannot_have_its_own_budget():
    with pytest.raises(MisspecError, match="whole study"):
        study(sweep=[{"keep": "1GB"}])


def test_processes_give_the_bits_of_threads(small, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_MOST_THREADS", 1)
    monkeypatch.setattr(workers, "_CORE_SECONDS_FOR_PROCESSES", 0)
    sim.run(study(**SMALL), tmp_path, replicates=50_000, jobs=2, progress=False)
    sim.run(study(**SMALL), tmp_path, jobs=2, progress=False)
    pd.testing.assert_frame_equal(summary(tmp_path), summary(small.store.path), check_exact=True)


def test_processes_serve_only_a_long_run_on_many_cores_that_can_be_sent_to_them():
    lock = threading.Lock()
    night, locked = (
        Plan.of(study(replicates=10**10, rules=[rule])) for rule in ("eb", lambda z: z * bool(lock))
    )
    assert workers.suits_processes(night, 16, 3600)
    assert not workers.suits_processes(night, 4, 3600)
    assert not workers.suits_processes(night, 16, 5)
    assert not workers.suits_processes(Plan.of(study()), 16, 3600)
    assert not workers.suits_processes(locked, 16, 3600)
