"""What release 0.1.0 (commit 404428e, format 1) made. Never remake these fixtures with later code.

The folder came from `misspec run study/earlier.toml --out folder`, and then the same for study/study.toml.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import chunk_files, stamps

from misspec import results, scenarios, sim
from misspec.estimators import MisspecError
from misspec.sim.folders.comparing import share_agreeing

RELEASE = Path(__file__).parents[2] / "fixtures" / "release_1"
PINNED = json.loads((RELEASE / "cells.json").read_text())

# Under separation these now store a midpoint where the release stored NaN.
NEW_IDS = {
    "logistic_regression": "92d5b8e92436",
    "logistic_quadratic": "b6d34c24d09e",
    "logistic_power": "de9b6e1e9882",
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASE / "folder", tmp_path / "old")


@pytest.mark.parametrize("name", PINNED)
def test_a_built_in_cell_keeps_its_id_key_and_draws(name):
    cell, pinned = scenarios.Experiment(scenarios.Setting(name, n=50), {"a": 1}), PINNED[name]
    assert cell.id == NEW_IDS.get(name, pinned["id"])
    assert list(cell.key) == pinned["key"]
    for replicate, draws in zip((0, 1000), pinned["draws"], strict=True):
        np.testing.assert_allclose(cell.sample(replicate)["y"][: len(draws)], draws, rtol=1e-10)


def test_it_is_whole(folder):
    assert (folder / "misspec-format").read_text() == "1\n"
    assert list(sim.status(folder)["state"]) == ["skipped", "done", "done", "done"]


def test_its_summary_is_that_of_its_replicates(folder):
    then = pd.read_parquet(folder / "summary.parquet")
    now = results.load(folder).summary()
    assert list(now["rule"]) == list(then["rule"])
    for column in ("replicates", "n_mse_plain", "limit_n_mse", "coverage", "bias"):
        assert list(now[column]) == pytest.approx(list(then[column]), rel=1e-6, nan_ok=True)

    weibull = now.query("scenario == 'weibull' and a == 1").set_index("rule")
    rows = pd.read_parquet(folder / "replicates" / weibull["cell"].iloc[0])
    for rule, estimates in {
        "wide": rows["wide"],
        "mine.py:half": (rows["narrow"] + rows["wide"]) / 2,
    }.items():
        errors = estimates - weibull.loc[rule, "true_value"]
        assert weibull.loc[rule, "n_mse_plain"] == pytest.approx(20 * (errors**2).mean(), rel=1e-9)


def test_it_gives_tables_for_its_own_rules_and_for_new_ones(cli, folder):
    for options, word in [
        ([], "middle"),
        (["--rule", "aic"], "aic"),
        (["--rule", "smoothed_aic"], "smoothed"),
        (["--measure", "coverage"], "coverage"),
    ]:
        code, table, _ = cli("table", folder, *options)
        assert code == 0
        assert word in table.lower()
        assert "partial" not in table


def test_verify_tells_what_this_release_cannot_remake_from_what_is_damaged(cli, folder):
    outcomes = sim.verify(folder)["result"].tolist()
    assert outcomes[1] in ("identical", "agrees")
    assert outcomes[0] == outcomes[2] == "not remade"  # another bootstrap, and midpoints
    code, out, _ = cli("verify", folder)
    assert (code, "cannot remake" in out, "differs" in out, "damaged" in out) == (0, True, False, False)
    next(folder.glob("replicates/8d4*/*")).write_bytes(b"nothing")
    next(folder.glob("replicates/9ce*/*")).write_bytes(b"nothing")
    assert cli("verify", folder).code == 1


def test_its_samples_can_be_drawn_even_where_its_fits_have_changed(folder):
    cell = results.load(folder).cells({"scenario": "logistic_quadratic"}).iloc[0]
    assert cell["design"] == "x=[0.2, 0.4, 0.6, 0.8]"
    stored = pd.read_parquet(folder / "replicates" / cell["cell"]).iloc[3]
    refitted = sim.fit("logistic_quadratic", sim.sample(folder, cell["cell"], 3))
    assert refitted["z"][0] == pytest.approx(stored["z"], abs=1e-5)


def test_the_cells_of_its_earlier_study_open_and_take_new_rules(folder):
    earlier = results.load(folder, "earlier").summary(["narrow", "aic"])
    assert list(earlier["scenario"]) == ["normal_mean"] * 2
    assert earlier["n_mse"][0] == pytest.approx(4)


def test_a_new_run_keeps_its_study_and_reuses_what_is_unchanged(folder):
    before = results.load(folder).summary()
    chunks = stamps(chunk_files(folder))
    run = sim.run(sim.Study(scenario="normal_mean", n=10, a=2, replicates=1000), folder)
    assert run.summary()["replicates"].min() == 1000
    assert stamps(chunk_files(folder)) == chunks
    assert (folder / "misspec-format").read_text() == "2\n"
    pd.testing.assert_frame_equal(results.load(folder, "study").summary(), before)


def test_a_shard_does_not_join_the_run_of_another_release(folder):
    with pytest.raises(MisspecError, match=r"this shard has misspec .* has 0\.1\.0"):
        sim.run(RELEASE / "study" / "study.toml", folder, shard="1/2")
    assert (folder / "misspec-format").read_text() == "1\n"


def test_another_release_agrees_where_only_a_distant_gamma_or_a_rare_maximum_moves():
    rng = np.random.default_rng(1)
    stored = {
        "wide": rng.normal(size=(1, 1000)),
        "z": rng.normal(size=1000),
        "gamma_hat": rng.lognormal(size=1000),
    }
    assert share_agreeing(stored, stored | {"gamma_hat": 1.01 * stored["gamma_hat"]}) == 1
    assert share_agreeing(stored, stored | {"z": stored["z"] + (np.arange(1000) == 7)}) == 0.999
    assert share_agreeing(stored, stored | {"wide": 1.01 * stored["wide"]}) < 0.02
