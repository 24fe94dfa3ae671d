"""Every later version must open a folder of format version 1. Do not remake it once a release has.

It was made in tests/sweeps by `misspec run format_1_study/study.toml --out format_1`.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from misspec import results, sim


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "old")


def test_it_is_whole(folder):
    assert (folder / "misspec-format").read_text() == "1\n"
    assert list(sim.status(folder)["state"]) == ["skipped", "done"]


def test_its_summary_is_that_of_its_replicates(folder):
    then = pd.read_parquet(folder / "summary.parquet").query("a == 1").set_index("rule")
    for derived in folder.glob("*.parquet"):
        derived.unlink()
    now = results.load(folder).summary().query("a == 1").set_index("rule")
    assert list(now.index) == ["narrow", "wide", "eb", "mine.py:half", "middle"]
    assert set(now["replicates"]) == {1000}
    for column in ("n_mse_plain", "limit_n_mse"):
        assert list(now[column]) == pytest.approx(list(then[column]), rel=1e-6, nan_ok=True)

    rows = pd.read_parquet(folder / "replicates")
    truth = results.load(folder).cells().query("a == 1")["true_value"].item()
    for rule, estimates in {
        "wide": rows["wide"],
        "mine.py:half": (rows["narrow"] + rows["wide"]) / 2,
    }.items():
        assert now.loc[rule, "n_mse_plain"] == pytest.approx(20 * ((estimates - truth) ** 2).mean(), rel=1e-9)


def test_it_gives_tables_for_its_own_rules_and_for_new_ones(cli, folder):
    for options, word in [
        ([], "middle"),
        (["--rule", "aic"], "aic"),
        (["--measure", "coverage"], "coverage"),
    ]:
        code, table, _ = cli("table", folder, *options)
        assert code == 0
        assert word in table.lower()
        assert "partial" not in table
