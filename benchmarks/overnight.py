"""What a night's run depends on, as ratios from one run. For Linux; it wants a quiet machine.

python benchmarks/overnight.py                  # all but `night`, in about 6 minutes
python benchmarks/overnight.py night            # ten minutes of a long study, extrapolated
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np
from gil import share_with_gil
from stopwatch import (
    CORES,
    MISSPEC,
    best_of,
    cores,
    execute,
    print_table,
    seconds_in_new_folder,
    seconds_of,
)

from misspec import scenarios, sim
from misspec.results.storage.pieces import Piece
from misspec.sim.execution.disk_space import files_of
from misspec.sim.execution.schedule import MOST_SECONDS
from misspec.sim.studies.plan import Plan

NIGHT_CORE_SECONDS = 8 * 3600 * 16
_fresh = itertools.count()


def first(y):
    return y[0]


@scenarios.batched
def firsts(y):
    return y[:, 0]


def departures(count):
    """New ones each time, so that nothing is remembered from the last run."""
    return (np.linspace(0, 2, count) + 1e-4 * next(_fresh)).round(6)


def weibull(**keys):
    return sim.Study(**{"scenario": "weibull", "n": 50, "a": 1, "replicates": 2_000_000} | keys)


def regression(n, rules):
    keys = {"covariates": 7, "doubtful": [f"x{j}" for j in range(2, 8)], "replicates": 300_000}
    return weibull(scenario="linear_regression", n=n, rules=["narrow", "wide", *rules], **keys)


def censored(**keys):
    return weibull(scenario="censored_weibull", **keys)


# By name: what makes the study, and what makes the one that it is set against.
PAIRS = {
    "Python estimator": (lambda: weibull(estimators=[first]), weibull),
    "batched estimator": (lambda: weibull(estimators=[firsts]), weibull),
    "Numba estimator": (partial(weibull, estimators=[numba.njit(first)]), weibull),
    **{
        f"all submodels, q = 6, n = {n}": (
            partial(regression, n, ["smoothed_aic"]),
            partial(regression, n, []),
        )
        for n in (50, 200)
    },
    "300 cells of 2,000": (
        lambda: weibull(a=departures(300), replicates=2000),
        lambda: weibull(replicates=600_000),
    ),
    "40 censored cells of 10,000": (
        lambda: censored(a=departures(40), replicates=10_000),
        lambda: censored(replicates=400_000),
    ),
}
BOOTSTRAP = partial(weibull, intervals=0.9, replicates=50_000)


def run_seconds(make, count=1):
    with cores(count):
        return seconds_in_new_folder(lambda out: sim.run(make(), out, progress=False))


def command_seconds(make):
    def run(folder):
        (folder / "study.toml").write_text(make().to_toml())
        execute(MISSPEC, "run", "study.toml", cwd=folder)

    return seconds_in_new_folder(run)


def costs(options):
    """Studies against plain ones

    The Weibull at n = 50 unless it says otherwise. `sim.run` on one core, and the command on all.
    """
    for name, (make, plain) in PAIRS.items():
        timers = {"own": partial(run_seconds, make), "plain": partial(run_seconds, plain)}
        if not make().sweeps[0].estimators:
            timers |= {
                "command": partial(command_seconds, make),
                "plain command": partial(command_seconds, plain),
            }
        best = best_of(options.repeats, timers)
        command = best["command"] / best["plain command"] if "command" in best else ""
        yield {
            "study": name,
            "seconds": best["own"],
            "ratio": best["own"] / best["plain"],
            "command's": command,
        }

    best = best_of(options.repeats, {count: partial(run_seconds, BOOTSTRAP, count) for count in (1, 2)})
    yield {
        "study": "bootstrap: one core over two",
        "seconds": best[2],
        "ratio": best[1] / best[2],
        "command's": "",
    }

    with tempfile.TemporaryDirectory() as folder:
        many = weibull(n=list(range(20, 120, 10)), a=departures(100), replicates=2000)
        Path(folder, "many.toml").write_text(many.to_toml())
        again = partial(seconds_of, partial(execute, MISSPEC, "run", "many.toml", cwd=folder))
        again()
        best = best_of(
            options.repeats,
            {"again": again, "start": partial(command_seconds, partial(weibull, replicates=2))},
        )
    ratio = best["again"] / best["start"]
    yield {
        "study": "1,000 finished cells again, over start-up",
        "seconds": best["again"],
        "ratio": "",
        "command's": ratio,
    }


def gil(options):
    """The share of time that holds the GIL

    One core, for about ten seconds, with `keep = "100MB"`.
    """
    studies = {f"weibull, n = {n}": weibull(n=n) for n in (20, 50, 200, 1000)}
    studies |= {
        "normal_mean, n = 50": weibull(scenario="normal_mean"),
        "logistic_quadratic, n = 50": weibull(scenario="logistic_quadratic"),
        "logistic_power, n = 50": weibull(scenario="logistic_power"),
        "censored_weibull, n = 50": censored(),
        "all submodels, q = 6, n = 200": regression(200, ["smoothed_aic"]),
        "Numba estimator, n = 50": PAIRS["Numba estimator"][0](),
        "bootstrap, n = 50": BOOTSTRAP(),
    }
    for name, study in studies.items():
        with tempfile.TemporaryDirectory() as out, cores(1):
            sim.run(study, out, replicates=2, progress=False)
            long = study.replace(replicates=10**10, keep="100MB")
            share = share_with_gil(partial(sim.run, long, out, max_time=10, progress=False))
        yield {"study": name, "%": 100 * share}


def processes(options):
    """The share of time that falls to the main process, where workers are processes

    The Weibull at n = 50, with 9 jobs for a minute and `keep = "100MB"`. The rest is shared out.
    """
    with tempfile.TemporaryDirectory() as out:
        study = weibull(a=departures(4), replicates=10**10, keep="100MB")
        sim.run(study, out, replicates=2, progress=False)
        own, began = time.process_time(), time.monotonic()
        sim.run(study, out, jobs=9, max_time=60, progress=False)
        yield {"%": 100 * (time.process_time() - own) / (len(CORES) * (time.monotonic() - began))}


def forecasts(options):
    """The dry run against the run

    On all cores. Each ratio is the forecast over what it took.
    """
    studies = {name: make for name, (make, _) in PAIRS.items()} | {"bootstrap": BOOTSTRAP}
    studies |= {
        "plain": partial(weibull, replicates=10**7),
        "sums": partial(weibull, replicates=10**8 // 3, keep="50MB"),
    }
    for name, make in studies.items():
        with tempfile.TemporaryDirectory() as out:
            forecast = sim.dry_run(make(), out).table.sum(numeric_only=True)
            seconds = seconds_of(partial(sim.run, make(), out, progress=False))
            disk = forecast.megabytes * 1e6 / sum(size for _, size in files_in(out))
        yield {"study": name, "seconds": seconds, "time": forecast.seconds / seconds, "disk": disk}


def files_in(folder):
    return [(path, path.stat().st_size) for path in Path(folder).rglob("*") if path.is_file()]


def night(options):
    """A night at n = 20

    195 cells with default settings, on all cores. The last row is for 8 hours on 16 cores at the last
    quarter's replicates a second. It has one more file for each stretch still to come, and for each task
    of the longest that is allowed, each of the size of the last quarter's files.
    """
    study = weibull(n=20, a=departures(13), theta={"rate": list(range(1, 16))}, replicates=10**10)
    with tempfile.TemporaryDirectory() as folder:
        out, seconds, rows = Path(folder, "out"), 60 * options.minutes, []
        Path(folder, "study.toml").write_text(study.to_toml())
        words = [MISSPEC, "run", "study.toml", "--out", out, "--max-time", f"{seconds}s"]
        began = time.monotonic()
        with subprocess.Popen(
            words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            for share in (0.25, 0.5, 0.75, 0.98):
                time.sleep(max(began + share * seconds - time.monotonic(), 0))
                rows.append(_state(out, process.pid, share * seconds * len(CORES)))
                yield rows[-1]
    before, last = rows[-2:]
    added = {name: last[name] - before[name] for name in last}
    to_come = NIGHT_CORE_SECONDS - last["core seconds"]
    replicates = last["replicates"] + to_come * added["replicates"] / added["core seconds"]
    cells = Plan.of(study).cells
    rest = Piece(*(round(count / len(cells)) for count in (last["replicates"], replicates)))
    files = len(cells) * sum(count for _, count in files_of(cells[0], [rest])) + round(to_come / MOST_SECONDS)
    yield {
        "core seconds": NIGHT_CORE_SECONDS,
        "replicates": replicates,
        "files": last["files"] + files,
        "GB": last["GB"] + files * added["GB"] / added["files"],
        "resident MB": "",
    }


def _state(out, process, core_seconds):
    files = [(path, size) for path, size in files_in(out) if not path.name.startswith(".")]
    bounds = [
        path.stem.split("-") for path, _ in files if path.parts[len(out.parts)] in ("sums", "replicates")
    ]
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return {
        "core seconds": core_seconds,
        "replicates": float(sum(int(stop) - int(start) for start, stop in bounds)),
        "files": len(files),
        "GB": sum(size for _, size in files) / 1e9,
        "resident MB": pages * os.sysconf("SC_PAGE_SIZE") / 1e6,
    }


def main():
    parts = {part.__name__: part for part in (costs, gil, processes, forecasts, night)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--repeats", type=int, default=3, help="the best of so many counts")
    parser.add_argument("--minutes", type=float, default=10, help="of the night's study")
    options = parser.parse_args()
    for part in (parts[name] for name in options.parts or list(parts)[:-1]):
        title, _, note = part.__doc__.partition("\n")
        print_table(title, " ".join(note.split()), part(options))


if __name__ == "__main__":
    main()
