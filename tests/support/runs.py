"""Starting real processes, and looking at results folders without misspec."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from misspec import sim

COMMAND = [sys.executable, "-c", "from misspec.sim.cli.main import main; main()"]
PATIENCE = 180
posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX signals, terminals or permissions")


# A scenario, a rule and an estimator of a user's own.
MINE = """
import numpy as np
from misspec.estimators import Model, column, parameter
from misspec.scenarios import Scenario

y, mean = column("y"), parameter("mean", 0)
model = Model(-((y - mean) ** 2) / 2, theta=[], gamma=[mean])


def draw(rng, n, mean):
    return mean + rng.standard_normal(n)


location = Scenario(model, sampler=draw, estimands={"mean": mean})


def half(z):
    return 0.5 * z


def middle(y):
    return np.median(y)
"""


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
    path.write_text(study(**keys).to_toml(), encoding="utf-8")
    return path


@contextlib.contextmanager
def running(command, **options):
    """A process in a group of its own, of which nothing outlives the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
            if os.name == "posix":
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def started(*arguments, **options):
    return running([*COMMAND, *arguments], **options)


def started_without_privilege(*arguments, **options):
    """Permissions bind root only once it gives up the right to override them."""
    if os.geteuid() != 0:
        return started(*arguments, **options)
    if not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    return running(["setpriv", "--bounding-set=-dac_override", *COMMAND, *arguments], **options)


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
    # On a slow machine, a dated line of progress may come first.
    assert len([line for line in err.splitlines() if not re.match(r"\d{4}-\d\d-\d\d ", line)]) == 1, err
    for word in words:
        assert word in err
