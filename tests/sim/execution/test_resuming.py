"""Running again makes what is missing, and nothing else."""

import io

import numpy as np
import pandas as pd
import pytest
from support.runs import MINE, assert_same_results, chunk_files, contents, saved, stamps, study, summary

from misspec import results, sim
from misspec.estimators import MisspecError
from misspec.sim.execution import supervision


def test_a_scenario_with_a_grid_needs_no_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli(
        "run", "weibull", "--n", "20,50", "--a", "-1,1", "--replicates", "1e3", "--format", "csv"
    )
    assert code == 0
    assert "4,000 new replicates" in err
    printed = pd.read_csv(io.StringIO(out), converters={"n_mse": float})
    assert len(printed) == 4 * 7
    assert sim.Study.read("runs/weibull/study.toml").keys["n"] == [20, 50]
    assert list(printed["n_mse"]) == list(summary(tmp_path / "runs" / "weibull")["n_mse"])


def test_options_take_calls_and_lists_of_them(cli, tmp_path):
    arguments = ["--n", 20, "--a", 1, "--replicates", 100, "--rule", "narrow,eps_bayes(eps=0.1, sigma=2)"]
    assert cli("run", "weibull()", *arguments, "--rule", "eb", "--out", tmp_path).code == 0
    assert list(summary(tmp_path)["rule"]) == ["narrow", "eps_bayes(eps=0.1, sigma=2)", "eb"]


def test_the_summary_made_on_the_way_is_that_of_the_stored_replicates(tmp_path):
    fresh = sim.run(study(replicates=7500, estimands=["median", "survival(t=1)"]), tmp_path, jobs=2).summary()
    pd.testing.assert_frame_equal(fresh, results.load(tmp_path).summary(), check_exact=True)
    rows = pd.read_parquet(tmp_path / "replicates").query("replicate < 7500 and estimand != 'median'")
    row = fresh.query("a == 0 and estimand != 'median' and rule == 'wide'").iloc[0]
    errors = rows.loc[rows["cell"] == row["cell"], "wide"] - np.exp(-1)
    assert row["n_mse_plain"] == pytest.approx(20 * (errors**2).mean(), rel=1e-10)


def test_any_number_of_jobs_gives_the_same_bits(tmp_path):
    for jobs in (1, 5):
        sim.run(study(n=[20, 50], replicates=20_000), tmp_path / str(jobs), jobs=jobs)
    assert_same_results(tmp_path / "5", tmp_path / "1")


def test_a_run_with_nothing_to_do_writes_no_replicates(cli, tmp_path):
    arguments = "run", saved(tmp_path), "--out", tmp_path / "out"
    first = cli(*arguments)
    before = stamps(chunk_files(tmp_path / "out"))
    second = cli(*arguments)
    assert stamps(chunk_files(tmp_path / "out")) == before
    assert second.out == first.out
    assert "Made 0 new replicates" in second.err


@pytest.mark.parametrize(("first", "total"), [(600, 1000), (1500, 12_000)])
def test_topping_up_equals_one_run(tmp_path, first, total):
    assert set(sim.run(study(), tmp_path / "twice", replicates=first).summary()["replicates"]) == {first}
    sim.run(study(), tmp_path / "twice", replicates=total)
    sim.run(study(), tmp_path / "once", replicates=total)
    twice, once = (pd.read_parquet(tmp_path / name / "replicates") for name in ("twice", "once"))
    pd.testing.assert_frame_equal(twice, once, check_exact=True)
    pd.testing.assert_frame_equal(summary(tmp_path / "twice"), summary(tmp_path / "once"), check_exact=True)


def test_asking_for_fewer_replicates_deletes_none(tmp_path):
    sim.run(study(replicates=5000), tmp_path / "out")
    before = stamps(chunk_files(tmp_path / "out"))
    fewer = sim.run(study(replicates=1200), tmp_path / "out").summary()
    assert stamps(chunk_files(tmp_path / "out")) == before
    pd.testing.assert_frame_equal(fewer, sim.run(study(replicates=1200), tmp_path / "fresh").summary())


def test_inserting_and_reordering_leave_old_cells_untouched(tmp_path):
    sim.run(study(n=[20, 30], a=[0, 1]), tmp_path / "out")
    before = stamps(chunk_files(tmp_path / "out"))
    for name in ("out", "fresh"):
        sim.run(study(n=[30, 20], a=[1, 0.5, 0]), tmp_path / name)
    assert stamps(before) == before
    assert_same_results(tmp_path / "out", tmp_path / "fresh")


def assert_change_equals_a_fresh_folder(tmp_path, first, change):
    old = sim.run(first, tmp_path / "out").summary()
    kept = contents(tmp_path / "out")
    old_sample = sim.sample(tmp_path / "out", old["cell"][0], 3)
    second = change()
    for name in ("out", "fresh"):
        sim.run(second, tmp_path / name)
    new = summary(tmp_path / "out")
    pd.testing.assert_frame_equal(new, summary(tmp_path / "fresh"), check_exact=True)
    assert set(new["cell"]).isdisjoint(old["cell"])
    assert contents(tmp_path / "out") == kept | contents(tmp_path / "fresh")
    pd.testing.assert_frame_equal(sim.sample(tmp_path / "out", old["cell"][0], 3), old_sample)


@pytest.mark.parametrize("keys", [{"theta": {"rate": 2}}, {"seed": 2}, {"z": "score"}, {"estimands": "mean"}])
def test_a_changed_key_gives_what_a_fresh_folder_would(tmp_path, keys):
    assert_change_equals_a_fresh_folder(tmp_path, study(), lambda: study(**keys))


def test_a_changed_design_file_gives_what_a_fresh_folder_would(tmp_path):
    def with_design(power):
        pd.DataFrame({"x": [(i / 20) ** power for i in range(20)]}).to_csv(tmp_path / "x.csv", index=False)
        return study(scenario="quadratic", x={"file": "x.csv"}, base=tmp_path)

    assert_change_equals_a_fresh_folder(tmp_path, with_design(1), lambda: with_design(2))


def test_a_changed_formula_gives_what_a_fresh_folder_would(tmp_path):
    def with_estimand(formula):
        (tmp_path / "mine.py").write_text(f"def mine(rate, gamma):\n    return {formula}\n")
        return study(estimands="mine.py:mine", base=tmp_path)

    assert_change_equals_a_fresh_folder(tmp_path, with_estimand("rate"), lambda: with_estimand("1 / rate"))


def test_a_changed_scenario_file_gives_what_a_fresh_folder_would(tmp_path):
    def with_draw(draw):
        (tmp_path / "mine.py").write_text(MINE.replace("mean + rng", draw))
        return study(scenario="mine.py:location", base=tmp_path)

    assert_change_equals_a_fresh_folder(tmp_path, with_draw("mean + rng"), lambda: with_draw("mean - rng"))


def test_a_run_stopped_while_it_computes_its_cells_keeps_them(tmp_path, monkeypatch):
    def three_are_stored(_self, _reserve=0):
        return len(list(tmp_path.glob("records/*.json"))) >= 3

    with monkeypatch.context() as patch:
        patch.setattr(supervision.Supervisor, "must_stop", three_are_stored)
        with pytest.raises(MisspecError, match="before any replicate"):
            sim.run(study(a=range(6)), tmp_path)
    before = stamps(tmp_path.glob("records/*.json"))
    assert len(sim.run(study(a=range(6)), tmp_path).cells()) == 6
    assert stamps(before) == before != {}


@pytest.mark.parametrize("scenario", ["weibull", "quadratic"])
def test_a_sample_fed_to_fit_gives_the_stored_row(cli, tmp_path, scenario):
    sim.run(study(scenario=scenario, a=1), tmp_path / "out")
    stored = pd.read_parquet(tmp_path / "out" / "replicates").query("replicate == 1234").iloc[0]
    data = tmp_path / "sample.csv"
    data.write_text(cli("sample", tmp_path / "out", "--cell", stored["cell"][:6], "--replicate", 1234).out)
    fitted = pd.read_csv(io.StringIO(cli("fit", scenario, data, "--format", "csv").out)).set_index("rule")
    found = [*fitted["estimate"][["narrow", "wide"]], *fitted.loc["wide", ["z", "gamma_hat"]]]
    assert found == pytest.approx(list(stored[["narrow", "wide", "z", "gamma_hat"]]), rel=1e-6, abs=1e-6)


def test_cells_out_of_range_are_skipped_and_the_others_run(tmp_path):
    run = sim.run(study(a=[-20, 0]), tmp_path)
    assert list(sim.status(tmp_path)["state"]) == ["skipped", "done"]
    assert run.summary().query("a == 0")["n_mse"].notna().all()


def test_a_dry_run_writes_nothing_and_foresees_the_disk(cli, tmp_path):
    path, out = saved(tmp_path, a=[-20, 0, 1], replicates=20_000), tmp_path / "out"
    code, text, _ = cli("run", path, "--out", out, "--dry-run")
    assert (code, out.exists()) == (0, False)
    for words in ("3 cells, 1 skipped", "Time: about", "Disk: about", "a = -20"):
        assert words in text
    foreseen = sim.dry_run(path, out).table["megabytes"].sum()
    sim.run(path, out)
    assert foreseen == pytest.approx(sum(map(len, contents(out).values())) / 1e6, rel=0.05)
    assert sim.dry_run(path, out, replicates=50_000).table["replicates"].sum() == 2 * 30_000


def test_list_names_every_kind(cli):
    listed = pd.read_csv(io.StringIO(cli("list", "--format", "csv").out))
    pairs = set(zip(listed["kind"], listed["name"], strict=True))
    assert pairs >= {
        ("scenario", "weibull"),
        ("estimand", "weibull"),
        ("rule", "eb"),
        ("study", "quickstart"),
    }
    assert set(sim.catalogue("studies")["kind"]) == {"study"}
