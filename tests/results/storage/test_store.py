import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.limit_experiment import fill, make_record, simulate

from misspec import results
from misspec.estimators.errors import MisspecError
from misspec.results.storage.manifest import CellPlan, Manifest
from misspec.results.storage.pieces import ChunkFile
from misspec.results.storage.store import Store


def files_in(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_chunk_reads_back_bit_for_bit(tmp_path):
    record = make_record(estimands=("first", "second"), extras=["x", "y", "w"])
    arrays = simulate(record, 1000, 1013)
    arrays["extras"] = np.random.default_rng(1).normal(size=(2, 3, 13))
    arrays["wide"][1, :3] = np.nan, np.inf, -0.0
    arrays["status"][4:7] = 3, 1, 2
    arrays["status_narrow"][:] = 2
    store = Store.create(tmp_path)
    store.write_rows(record, 1000, arrays)
    read = store.read_rows(record, ChunkFile(1000, 1013))
    assert {k: v.tobytes() for k, v in read.items()} == {k: v.tobytes() for k, v in arrays.items()}
    assert {"cpu", "numpy", "numba", "misspec"} <= store.made_with(record.cell, ChunkFile(1000, 1013)).keys()


def test_pandas_alone_reads_cells_that_differ_in_their_extras(tmp_path):
    records = [make_record(), make_record(a=2.0, estimands=("first", "second"), extras=["x", "y"])]
    fill(tmp_path, records).save()
    (tmp_path / "replicates" / records[0].cell / ".partial-killed").write_text("half a file")
    rows = pd.read_parquet(tmp_path / "replicates")
    assert len(rows) == 3 * 2000
    assert not rows.duplicated(["cell", "estimand", "replicate"]).any()
    assert set(rows.status) == set(rows.status_narrow) == {"ok"}
    second = rows[rows.estimand == "second"].sort_values("replicate")
    np.testing.assert_array_equal(second.wide, simulate(records[1], 0, 2000)["wide"][1])
    assert set(second.extras.map(len)) == {2}
    assert len(pd.read_parquet(tmp_path / "summary.parquet")) == 3 * 7
    assert pd.read_parquet(tmp_path / "cells.parquet").tau0.tolist() == [0.8, 0.8, 1.6]


def test_any_flipped_bit_or_truncation_is_seen(tmp_path):
    record, store = make_record(), Store.create(tmp_path)
    store.write_record(record)
    store.write_rows(record, 0, simulate(record, 0, 3))
    checks = {
        store.chunk_path(record.cell, ChunkFile(0, 3)): lambda: store.is_sound(record.cell, ChunkFile(0, 3)),
        tmp_path / "records" / f"{record.cell}.json": lambda: store.read_record(record.cell),
    }
    for path, is_sound in checks.items():
        assert is_sound()
        content = path.read_bytes()
        for place in range(0, len(content), 3):
            flipped = bytes([content[place] ^ 1 << place % 8])
            for damaged in (content[:place] + flipped + content[place + 1 :], content[:place]):
                path.unlink()
                path.write_bytes(damaged)
                assert not is_sound()


def test_a_chunk_in_another_ones_place_is_not_sound(tmp_path):
    record = make_record()
    store = fill(tmp_path, [record], 4000).store
    first, second = store.row_files(record.cell)
    shutil.copy(store.chunk_path(record.cell, first), store.chunk_path(record.cell, second))
    assert store.read_rows(record, second) is None


@pytest.mark.parametrize("fault", ["flip", "delete"])
def test_a_lost_chunk_is_left_out_even_of_a_saved_summary(tmp_path, fault):
    record = make_record()
    made = fill(tmp_path, [record], 10_000, controls=False)
    made.save()
    path = made.store.chunk_path(record.cell, ChunkFile(2000, 5000))
    content = bytearray(path.read_bytes())
    content[20_000] ^= 64
    path.write_bytes(content) if fault == "flip" else path.unlink()
    row = results.load(tmp_path).summary(where={"rule": "wide"}).iloc[0]
    kept = np.delete(simulate(record, 0, 10_000)["wide"][0], slice(2000, 5000))
    assert row.replicates == 7000
    assert row.n_mse == pytest.approx(100 * np.mean((kept - 2) ** 2), rel=1e-12)
    assert ("damaged" in row.note) == (fault == "flip")
    assert "partial" in results.load(tmp_path).table()


def test_a_saved_summary_is_the_computed_one_and_goes_with_its_study(tmp_path):
    made = fill(tmp_path, [make_record(), make_record(a=9.0, skipped="out of range")])
    made.save()
    pd.testing.assert_frame_equal(results.load(tmp_path).summary(), made.summary())
    made.store.write_manifest(made.manifest)
    assert (tmp_path / "summary.parquet").exists()
    fill(tmp_path, [make_record()], 600)
    assert not (tmp_path / "summary.parquet").exists()
    assert set(results.load(tmp_path).summary().replicates) == {600}
    assert set(pd.read_parquet(tmp_path / "replicates").replicate) == set(range(2000))


def test_cells_that_have_not_started_make_a_table_partial(tmp_path):
    store, record = Store.create(tmp_path), make_record()
    store.write_manifest(Manifest("early", "", (CellPlan(record.cell, ("eb",), 2000),)))
    assert results.load(tmp_path).summary().empty
    for format in ("text", "markdown", "latex"):
        assert "partial: of 1 cells, 1 not started" in results.load(tmp_path).table(format)
    store.write_record(record)
    assert "partial: 0 of 2000" in results.load(tmp_path).table()
    assert "partial" in results.load(tmp_path).report().read_text(encoding="utf-8")


def test_writers_at_once_leave_each_replicate_once_and_readers_see_whole_chunks(tmp_path):
    record = make_record()

    def write_and_read(_):
        return set(fill(tmp_path / "shared", [record], 5000).summary().replicates)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(8))) == [{5000}] * 8
    assert sorted(pd.read_parquet(tmp_path / "shared" / "replicates").replicate) == list(range(5000))
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("thesis.tex", "mine", "holds other files, such as 'thesis.tex'"),
        (".bashrc", "mine", "holds other files"),
        ("misspec-format", "3\n", "format version 3, newer"),
        ("misspec-format", "", "is damaged"),
    ],
)
def test_foreign_and_newer_folders_are_refused_untouched(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    before = files_in(tmp_path)
    for use in (Store.create, results.load):
        with pytest.raises(MisspecError, match=message):
            use(tmp_path)
    assert files_in(tmp_path) == before


def test_a_missing_folder_or_a_file_is_named(tmp_path):
    with pytest.raises(MisspecError, match="no results in"):
        results.load(tmp_path / "absent")
    (tmp_path / "study.toml").touch()
    with pytest.raises(MisspecError, match=r"cannot use .*study\.toml as a results folder"):
        Store.create(tmp_path / "study.toml")


def test_a_failed_write_says_why_and_keeps_what_was_there(tmp_path, monkeypatch):
    record = make_record()
    store = fill(tmp_path, [record]).store
    before = files_in(tmp_path)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(MisspecError, match="No space left on device"):
        store.write_rows(record, 2000, simulate(record, 2000, 5000))
    assert files_in(tmp_path) == before


def test_copies_of_user_files_stay_inside_and_survive_edits(tmp_path):
    base = tmp_path / "project" / "studies"
    base.mkdir(parents=True)
    (base.parent / "mine.py").write_text("first")
    store, names = Store.create(tmp_path / "out"), ["../mine.py", str(base.parent / "mine.py")]
    first = store.copy_inputs(base, names)
    (base.parent / "mine.py").write_text("second")
    second = store.copy_inputs(base, names)
    assert [(store.input_path(key) / "../mine.py").read_text() for key in (first, second)] == [
        "first",
        "second",
    ]
    assert store.input_path(first, names[1]).read_text() == "first"
    assert len(list((tmp_path / "out" / "inputs").iterdir())) == 2
