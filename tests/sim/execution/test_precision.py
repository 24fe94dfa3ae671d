import numpy as np
import pandas as pd
from support.runs import chunk_files, stamps, study, summary

from misspec import results, sim
from misspec.results.storage.chunks import Grid, chunk_size

TARGET = 0.006


def precise(**keys):
    return study(**{"n": 50, "a": [0, 1, 3], "precision": TARGET, "replicates": 10**9} | keys)


def test_each_cell_stops_at_the_first_bound_that_is_precise_enough(tmp_path):
    cells = sim.run(precise(), tmp_path / "out", jobs=1).summary().groupby("a")
    assert cells["replicates"].first().nunique() > 1
    assert len(pd.read_parquet(tmp_path / "out" / "replicates")) == cells["replicates"].first().sum()
    for a, rows in cells:
        assert rows["risk_se"].max() <= TARGET
        earlier = Grid(chunk_size(50)).floor(int(rows["replicates"].iloc[0]) - 1)
        shorter = sim.run(study(n=50, a=a, replicates=earlier), tmp_path / "shorter").summary()
        assert shorter["risk_se"].max() > TARGET


def test_the_stopping_point_depends_on_neither_jobs_nor_shards_nor_history(tmp_path):
    expected = sim.run(precise(), tmp_path / "one", jobs=1).summary()
    sim.run(precise(), tmp_path / "many", jobs=7)
    sim.run(precise(), tmp_path / "shards", shard="1/2")
    assert list(sim.status(tmp_path / "shards")["state"]) == ["done", "missing", "done"]
    sim.run(precise(), tmp_path / "shards", shard="2/2")
    sim.run(precise(precision=None, replicates=200_000), tmp_path / "longer")
    sim.run(precise(), tmp_path / "longer")
    for name in ("many", "shards", "longer"):
        pd.testing.assert_frame_equal(summary(tmp_path / name), summary(tmp_path / "one"), check_exact=True)
        pd.testing.assert_frame_equal(results.load(tmp_path / name).summary(), expected, check_exact=True)

    before = stamps(chunk_files(tmp_path / "many"))
    sim.run(precise(), tmp_path / "many", jobs=7)
    assert stamps(chunk_files(tmp_path / "many")) == before


def test_where_b_is_zero_the_relative_error_of_n_mse_counts(tmp_path):
    def orthogonal(rate, gamma):
        return rate + (1 - np.euler_gamma) * gamma  # 1 − γₑ is J₁₂/J₁₁

    rows = sim.run(precise(a=1, estimands=[orthogonal], precision=0.004), tmp_path).summary()
    assert rows["risk"].isna().all()
    assert (rows["n_mse_se"] / rows["n_mse"]).max() <= 0.004
    earlier = Grid(chunk_size(50)).floor(int(rows["replicates"][0]) - 1)
    rows = sim.run(study(n=50, a=1, estimands=[orthogonal], replicates=earlier), tmp_path).summary()
    assert (rows["n_mse_se"] / rows["n_mse"]).max() > 0.004


def test_precision_is_tested_from_2000_replicates_and_capped_by_replicates(tmp_path):
    assert set(sim.run(precise(precision=100), tmp_path).summary()["replicates"]) == {2000}
    assert set(sim.run(precise(precision=1e-6, replicates=7000), tmp_path).summary()["replicates"]) == {7000}
