"""Does a run start quickly, are oversized studies refused quickly, and do time and memory follow the work?

Usage: python benchmarks/limits.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-c", "from misspec.sim.cli.main import main; main()", "run"]


def grid(cells):
    sizes = f"n = {{ from = 20, to = {19 + cells // 100}, step = 1 }}\n"
    return sizes + "a = { from = 0.01, to = 1, step = 0.01 }\n"


def measure(keys, *options):
    """The exit code, seconds, peak megabytes and last message of one run in a fresh folder."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text(f'scenario = "weibull"\n{keys}')
        began = time.monotonic()
        command = [*COMMAND, "study.toml", "--jobs", "1", *options]
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            message = process.stderr.read().decode().strip().rpartition("\n")[2]
            _, status, usage = os.wait4(process.pid, 0)
        return os.waitstatus_to_exitcode(status), time.monotonic() - began, usage.ru_maxrss / 1024, message


def refuses(name, keys):
    code, seconds, _, message = measure(keys)
    print(f"{name}: {seconds:.1f} s, {message}", flush=True)
    return code == 2 and seconds < 5


def plans_quickly():
    code, seconds, *_ = measure(grid(10_000), "--dry-run")
    print(f"10,000 cells planned in {seconds:.1f} s", flush=True)
    return code == 0 and seconds < 10


def starts_quickly():
    def imports():
        began = time.monotonic()
        subprocess.run([sys.executable, "-c", "import numba, pandas, pyarrow"], check=True)
        return time.monotonic() - began

    floor = min(imports() for _ in range(5))
    seconds = min(measure("n = 20\na = 0\nreplicates = 100")[1] for _ in range(5))
    print(f"one tiny cell: {seconds:.2f} s, x{seconds / floor:.1f} importing numba, pandas and pyarrow")
    return seconds <= 3 * floor


def scales(name, small, large):
    """`large` is ten times the work of `small`."""
    (code, seconds, memory, _), (large_code, large_seconds, large_memory, _) = measure(small), measure(large)
    print(
        f"{name}: {seconds:.1f} to {large_seconds:.1f} s (x{large_seconds / seconds:.1f}), "
        f"{memory:.0f} to {large_memory:.0f} MB (x{large_memory / memory:.1f})",
        flush=True,
    )
    return code == large_code == 0 and max(large_seconds / seconds, large_memory / memory) <= 10


def stays_small():
    code, seconds, memory, _ = measure("n = 20\na = 1\nreplicates = 5e7")
    print(f"50 million replicates: {seconds:.1f} s, {memory:.0f} MB", flush=True)
    return code == 0 and memory < 1000


def main():
    measure("n = 20\na = 0")  # fills the kernel cache
    passed = [
        starts_quickly(),
        refuses("too many cells", grid(1_000_000)),
        refuses("too large an n", "n = 1e9\na = 0"),
        refuses("too much disk", grid(100_000) + 'replicates = 1e9\nkeep = "all"'),
        plans_quickly(),
        stays_small(),
        scales("1,000 to 10,000 cells", *(grid(cells) + "replicates = 2000" for cells in (1000, 10_000))),
        scales("n = 1e5 to 1e6", *(f"n = {n}\na = 1\nreplicates = 1000" for n in (10**5, 10**6))),
    ]
    sys.exit(0 if all(passed) else "FAILED")


if __name__ == "__main__":
    main()
