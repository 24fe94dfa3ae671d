"""Does a run survive being killed, and does it stop on time? Only `stops` needs a quiet machine.

Usage: python benchmarks/kills.py [kills] [stops]
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

COMMAND = [sys.executable, "-c", "from misspec.sim.cli.main import main; main()", "run"]
STUDY = ["weibull", "--n", "50,200", "--a", "0,1,2", "--replicates", "500000", "--keep", "20MB"]
ENDLESS = ["weibull", "--n", "2000", "--a", "0,1,2,3", "--replicates", "5000000"]


def start(arguments, out, cache):
    environment = os.environ | {"MISSPEC_CACHE": str(cache)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*COMMAND, *arguments, "--out", out], env=environment, **quiet)


def seconds(arguments, out, cache):
    began = time.monotonic()
    if start(arguments, out, cache).wait():
        sys.exit(f"the run in {out} failed")
    return time.monotonic() - began


def chunk_files(folder):
    return [*folder.glob("replicates/*/*.parquet"), *folder.glob("sums/*/*/*.parquet")]


def chunks(folder):
    return {path.relative_to(folder): path.read_bytes() for path in chunk_files(folder)}


def summary(folder):
    return (folder / "summary.parquet").read_bytes()


def replicates(folder):
    """The least and the most replicates of a cell, in the saved summary."""
    if not (folder / "summary.parquet").exists():
        return "no summary"
    counts = pd.read_parquet(folder / "summary.parquet")["replicates"]
    return f"{counts.min():,} to {counts.max():,} replicates"


def kill_at(out, cache, stored, delay):
    """SIGKILL a run `delay` seconds after it has begun to use the cache and has stored so many chunks."""
    process = start(STUDY, out, cache)
    while process.poll() is None and not (cache.exists() and len(chunk_files(out)) >= stored):
        time.sleep(0.005)
    time.sleep(delay)
    process.kill()
    return process.wait() == -signal.SIGKILL


def survives_kills(root, cold, warm, kills=20):
    """Of every ten, one hits a cold compile and leaves its cache to the run that resumes; one, start-up."""
    expected, moments, passed = chunks(root / "reference"), random.Random(1), []
    for kill in range(kills):
        stored, delay = moments.randrange(1, len(expected)), moments.uniform(0, warm / 50)
        if kill % 10 < 2:
            stored, delay = 0, moments.uniform(0, 0.7 * (warm if kill % 10 else cold - warm))
        with tempfile.TemporaryDirectory(dir=root) as folder:
            out, cache = Path(folder, "out"), root / "cache" if kill % 10 else Path(folder, "cache")
            was_killed, stored = kill_at(out, cache, stored, delay), len(chunks(out))
            seconds(STUDY, out, cache)
            passed.append(
                was_killed and chunks(out) == expected and summary(out) == summary(root / "reference")
            )
        verdict = "identical" if passed[-1] else "DIFFERENT" if was_killed else "NOT KILLED"
        when = f"{stored} of {len(expected)} chunks stored{'' if kill % 10 else ', in a cold compile'}"
        print(f"SIGKILL with {when}: {verdict}", flush=True)
    return all(passed)


def stops_on_signals(root, compiling):
    delays = []
    cases = [(True, share * compiling) for share in (0.02, 0.3, 0.6, 0.9)] + [(False, 4.0)]
    for sent in (signal.SIGINT, signal.SIGTERM):
        for is_cold, moment in cases:
            with tempfile.TemporaryDirectory(dir=root) as folder:
                out = Path(folder, "out")
                process = start(ENDLESS, out, Path(folder, "cache") if is_cold else root / "cache")
                time.sleep(moment)
                began = time.monotonic()
                process.send_signal(sent)
                process.wait()
                delays.append(time.monotonic() - began)
                when = f"{moment:5.2f} s{', cold' if is_cold else ''}"
                print(f"{sent.name} at {when}: gone in {delays[-1]:.2f} s, {replicates(out)}", flush=True)
    return max(delays) < 2


def stops_in_time(root, limit=5):
    taken = []
    for jobs in (1, 2, 16):
        out = root / f"limited-{jobs}"
        taken.append(seconds([*ENDLESS, "--max-time", f"{limit}s", "--jobs", str(jobs)], out, root / "cache"))
        print(f"--max-time {limit}s --jobs {jobs}: {taken[-1]:.2f} s, {replicates(out)}", flush=True)
    return max(taken) < limit


def main(parts):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        cold, warm = (seconds(STUDY, root / name, root / "cache") for name in ("first", "reference"))
        print(f"undisturbed: {cold:.1f} s with a cold cache, {warm:.1f} s with a warm one")
        passed = [survives_kills(root, cold, warm)] if "kills" in parts else []
        if "stops" in parts:
            passed += [stops_on_signals(root, cold - warm), stops_in_time(root)]
    sys.exit(0 if passed and all(passed) else "FAILED")


if __name__ == "__main__":
    main(sys.argv[1:] or ["kills", "stops"])
