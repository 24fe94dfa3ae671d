"""What release 0.1.0 (commit 404428e, format 1) made. Never remake these fixtures with later code.

The folder came from `misspec run study/earlier.toml --out folder`, and then the same for study/study.toml.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from misspec import results, scenarios, sim

RELEASE = Path(__file__).parents[2] / "fixtures" / "release_1"
PINNED = json.loads((RELEASE / "cells.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASE / "folder", tmp_path / "old")


@pytest.mark.parametrize("name", PINNED)
def test_a_built_in_cell_keeps_its_id_key_and_draws(name):
    cell, pinned = scenarios.Experiment(scenarios.Setting(name, n=50), {"a": 1}), PINNED[name]
    assert cell.id == pinned["id"]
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


def test_it_verifies(cli, folder):
    assert cli("verify", folder).code == 0
