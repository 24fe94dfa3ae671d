"""How speed.py and entry_points.py take times and print them. All times are wall-clock seconds."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

MISSPEC = Path(sys.executable).with_name("misspec")
IMPORT = [sys.executable, "-c", "import numba, pandas, pyarrow"]
CORES = sorted(os.sched_getaffinity(0))


@contextlib.contextmanager
def cores(count):
    """Confine this thread, and the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-count:])
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, before)


def seconds_of(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def seconds_in_new_folder(function):
    with tempfile.TemporaryDirectory() as folder:
        return seconds_of(function, Path(folder))


def execute(*command, **options):
    """What a command prints."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} ended with {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def best_of(repeats, timers):
    """The least that each timer gives. They take turns, so that a busy spell hurts them alike."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(repeats)]
    return {name: min(each[name] for each in rounds) for name in timers}


def print_table(title, note, rows):
    """Markdown, a row at a time. Each row is a dictionary with the same keys."""

    def text(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
        return f"{value:,}" if isinstance(value, int) else value

    print(f"\n## {title}\n\n{note}\n")
    for count, row in enumerate(rows):
        if count == 0:
            print("|", " | ".join(row), "|")
            print("|" + "".join("---|" if isinstance(value, str) else "--:|" for value in row.values()))
        print("|", " | ".join(map(text, row.values())), "|", flush=True)
