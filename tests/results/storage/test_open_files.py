"""Files that another program has open, which Windows lets nobody replace."""

import contextlib
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.runs import study, summary

from misspec import results, sim
from misspec.estimators import MisspecError
from misspec.results.storage import files


@pytest.fixture
def held_open(monkeypatch):
    """Opens files. Other systems are made to refuse as Windows does. Closing the stack lets go."""
    stack, held, replace = contextlib.ExitStack(), {}, Path.replace

    def refusing(source, target):
        if target in held and not held[target].closed:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    def hold(*paths):
        held.update({path: stack.enter_context(path.open("rb")) for path in paths})
        return stack

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: None))
    with stack:
        yield hold


@pytest.fixture
def path(tmp_path):
    (tmp_path / "figure.pdf").write_bytes(b"old")
    return tmp_path / "figure.pdf"


def test_open_derived_files_do_not_fail_a_run_nor_mislead_a_reader(tmp_path, held_open, caplog):
    sim.run(study(replicates=1000), tmp_path)
    with held_open(*(tmp_path / name for name in ("summary.parquet", "cells.parquet", "study.toml"))):
        assert set(sim.run(study(replicates=2000), tmp_path).summary()["replicates"]) == {2000}
        assert set(results.load(tmp_path).summary()["replicates"]) == {2000}
    assert "summary.parquet is open in another program" in caplog.text
    sim.run(study(replicates=2000), tmp_path)
    assert set(summary(tmp_path)["replicates"]) == {2000}
    assert not list(tmp_path.glob(".*"))


def test_a_file_that_was_asked_for_is_refused_with_the_cause_and_kept(path, held_open):
    with held_open(path), pytest.raises(MisspecError, match=r"figure\.pdf is open in another program"):
        files.write_atomically(path, b"new")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_file_that_would_not_change_may_stay_open(path, held_open):
    with held_open(path):
        files.write_atomically(path, b"o", b"ld")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_brief_reader_is_waited_for(path, held_open):
    reader = held_open(path)
    files.time.sleep = lambda _: reader.close()
    files.write_atomically(path, b"new")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"new"]


@pytest.mark.skipif(os.name == "nt", reason="named pipes")
def test_what_is_not_a_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(MisspecError, match="folder or a device"):
        files.write_atomically(tmp_path / "pipe", b"new")
    assert (tmp_path / "pipe").is_fifo()
