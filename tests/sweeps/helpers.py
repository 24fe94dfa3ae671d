"""Starting real processes, and looking at results folders without misspec."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pandas as pd
from misspec import sim

COMMAND = [sys.executable, "-c", "from misspec.sim.cli.main import main; main()"]
PATIENCE = 180


def study(**keys):
    defaults = {
        "scenario": "weibull",
        "n": 20,
        "a": [0, 1],
        "replicates": 2000,
        "rules": ["narrow", "wide", "eb"],
    }
    return sim.Study(**defaults | keys)


def saved(folder, **keys):
    path = folder / "study.toml"
    path.write_text(study(**keys).to_toml())
    return path


@contextlib.contextmanager
def running(command, **options):
    """A process in a group of its own, of which nothing outlives the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(list(map(str, command)), text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def started(*arguments, **options):
    return running([*COMMAND, *arguments], **options)


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in err, err
    return process.returncode, out, err


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def chunk_files(folder):
    return sorted(folder.glob("replicates/*/*.parquet"))


def contents(folder):
    """Every chunk's bytes, so that equality is bit for bit."""
    found = {str(path.relative_to(folder)): path.read_bytes() for path in chunk_files(folder)}
    assert found
    return found


def stamps(paths):
    """What changes if a file is written again, even with the same bytes."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def summary(folder):
    return pd.read_parquet(folder / "summary.parquet")


def assert_same_results(folder, reference):
    assert contents(folder) == contents(reference)
    pd.testing.assert_frame_equal(summary(folder), summary(reference), check_exact=True)


def assert_refused(finished, *words):
    code, out, err = finished
    assert (code, out) == (2, "")
    assert len(err.splitlines()) == 1, err
    for word in words:
        assert word in err
