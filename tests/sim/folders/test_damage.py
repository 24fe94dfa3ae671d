"""Damaged files, and folders and disks that cannot be used."""

import io
import os
import shutil
import sys

import pytest
from support.runs import (
    assert_refused,
    assert_same_results,
    chunk_files,
    finish,
    posix_only,
    saved,
    stamps,
    started,
    started_without_privilege,
    study,
)

from misspec import results, sim
from misspec.estimators.compiled.runtime import disk
from misspec.sim.execution import progress, supervision


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.fixture
def twins(tmp_path):
    sim.run(study(replicates=5000), tmp_path / "reference")
    return shutil.copytree(tmp_path / "reference", tmp_path / "out"), tmp_path / "reference"


@pytest.mark.parametrize("harm", [truncate, flip_a_bit, os.remove])
def test_a_harmed_chunk_is_named_never_summarised_and_remade(cli, twins, harm):
    out, reference = twins
    others = chunk_files(out)
    victim = others.pop(1)
    harm(victim)
    before = stamps(others)

    assert ("2000 to 4999" if harm is os.remove else victim.name) in cli("status", out).out
    status = sim.status(out).set_index("cell").loc[victim.parent.name]
    assert (status["state"], status["replicates"]) == ("partial" if harm is os.remove else "damaged", 2000)
    assert cli("verify", out).code == (0 if harm is os.remove else 1)
    partial = results.load(out).summary()
    assert partial.loc[partial["cell"] == victim.parent.name, "replicates"].max() <= 2000

    sim.run(study(replicates=5000), out)
    assert stamps(others) == before
    assert_same_results(out, reference)
    assert set(sim.status(out)["state"]) == {"done"}


def test_a_damaged_record_is_named_and_remade(twins):
    out, reference = twins
    flip_a_bit(next(out.glob("records/*.json")))
    assert sorted(sim.status(out)["state"]) == ["damaged", "done"]
    sim.run(study(replicates=5000), out)
    assert_same_results(out, reference)
    assert set(sim.verify(out)["result"]) == {"identical"}


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_keeps_what_was_finished(twins, tmp_path):
    resource = pytest.importorskip("resource")

    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    path, out = saved(tmp_path, replicates=5000), tmp_path / "full"
    with started("run", path, "--out", out, "--jobs", 1, preexec_fn=allow_only_small_files) as process:
        assert_refused(finish(process), "cannot write", "kept")
    assert list(sim.status(out)["replicates"]) == [2000, 2000]
    assert not list(out.rglob(".*"))
    sim.run(path, out)
    assert_same_results(out, twins[1])


@posix_only
def test_a_read_only_folder_gives_a_clear_error_and_is_kept(twins, tmp_path):
    out, reference = twins
    for folder in (out, *out.glob("**/")):
        folder.chmod(0o555)
    with started_without_privilege("run", saved(tmp_path, replicates=10_000), "--out", out) as process:
        assert_refused(finish(process), "cannot write", "Permission denied")
    assert_same_results(out, reference)


def test_a_folder_of_someone_elses_files_is_refused_untouched(cli, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert_refused(cli("run", "quickstart", "--out", tmp_path), "thesis.tex")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_folder_of_a_newer_format_is_refused_untouched(cli, twins):
    out, _ = twins
    (out / "misspec-format").write_text("99\n")
    before = stamps(out.rglob("*"))
    for command in (["run", "quickstart", "--out"], ["status"], ["verify"]):
        assert_refused(cli(*command, out), "format version 99")
    assert stamps(out.rglob("*")) == before


@posix_only
def test_a_damaged_and_unwritable_kernel_cache_costs_only_time(twins, tmp_path):
    cache = tmp_path / "cache" / disk.folder().name
    shutil.copytree(disk.folder(), cache, ignore=shutil.ignore_patterns(".*"))
    for path in cache.iterdir():
        flip_a_bit(path)
    damaged = stamps(cache.iterdir())
    cache.chmod(0o555)
    environment = os.environ | {"MISSPEC_CACHE": str(cache.parent)}
    path, out = saved(tmp_path, replicates=5000), tmp_path / "again"
    with started_without_privilege("run", path, "--out", out, env=environment) as process:
        assert finish(process)[0] == 0
    assert stamps(cache.iterdir()) == damaged != {}
    assert_same_results(out, twins[1])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_log_that_cannot_be_written_does_not_end_the_run(twins, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LINE_PAUSE", 0)
    monkeypatch.setattr(supervision, "_POLL", 0.001)
    with io.TextIOWrapper(open("/dev/full", "wb", buffering=0), write_through=True) as log:
        monkeypatch.setattr(sys, "stderr", log)
        sim.run(study(replicates=5000), tmp_path / "logged")
        monkeypatch.undo()
    assert_same_results(tmp_path / "logged", twins[1])
