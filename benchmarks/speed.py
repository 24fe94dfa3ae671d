"""How fast misspec is beside hand-written rivals, as Markdown tables of ratios from one run. For Linux.

    python benchmarks/speed.py                                  # every part; wants a quiet machine
    python benchmarks/speed.py scenarios --scenario gamma --n 200
    python benchmarks/speed.py shared precision --peers peers.py

The script given to --peers must end its output with a line of JSON that has `us_per_rep`. It is run as

    python PATH {library,numpy,jax,numba} {weibull,logistic} --n N --reps R

One that crashes is listed as failed. One whose estimates are NaN still counts.
"""

import argparse
import json
import math
import os
import platform
import re
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import entry_points
from stopwatch import (
    CORES,
    IMPORT,
    MISSPEC,
    best_of,
    cores,
    execute,
    print_table,
    seconds_in_new_folder,
    seconds_of,
)
from workloads import SCENARIOS, SHARED

from misspec import sim

USUAL_N = 200
OWN_WEIBULL = f"{Path(__file__).resolve().parents[1] / 'examples' / 'weibull.py'}:weibull"

# A child's peak memory includes its parent's at the fork, so a small process stands between.
PEAK_KILOBYTES = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run_microseconds(study, replicates):
    """For each replicate of `sim.run`, with its draws, fits, z, Parquet and summary."""
    sized = study.replace(replicates=replicates)
    return 1e6 * seconds_in_new_folder(lambda out: sim.run(sized, out, progress=False)) / replicates


def command_microseconds(study, replicates):
    def run(folder):
        (folder / "study.toml").write_text(study.replace(replicates=replicates).to_toml())
        execute(MISSPEC, "run", "study.toml", cwd=folder)

    return 1e6 * seconds_in_new_folder(run) / replicates


def enough(microseconds, seconds):
    """The replicates that take about `seconds`, given the time for each of any number of them."""
    replicates = 2
    microseconds(replicates)  # compiles
    while (spent := 1e-6 * microseconds(replicates) * replicates) < seconds / 2:
        replicates = math.ceil(replicates * min(0.8 * seconds / spent, 30))
    return math.ceil(replicates * seconds / spent)


def enough_for_run(study, seconds):
    return enough(partial(run_microseconds, study), seconds)


def rival_timers(rival, fits, n, seconds):
    def microseconds(fit, replicates):
        return 1e6 * seconds_of(rival.simulate, fit, n, replicates) / replicates

    timers = {name: partial(microseconds, fit) for name, fit in fits.items()}
    return {name: partial(timer, enough(timer, seconds)) for name, timer in timers.items()}


@dataclass(frozen=True)
class Race:
    """Microseconds for each replicate."""

    replicates: int
    misspec: float
    command: float | None
    rivals: dict[str, float]

    @property
    def fastest(self):
        return min((name for name, spent in self.rivals.items() if math.isfinite(spent)), key=self.rivals.get)

    @property
    def columns(self):
        rival = self.rivals[self.fastest]
        times = {"misspec µs": self.misspec, "fastest rival": self.fastest, "its µs": rival}
        return {"replicates": self.replicates, **times, "ratio": rival / self.misspec}


class Benchmark:
    """Each part is a method that yields the rows of a table. Its docstring is the table's title and note."""

    def __init__(self, options):
        self.options, self._races = options, {}

    def shared(self):
        """The two shared workloads

        One core, default settings. The ratio is the rival's time over that of `sim.run`. The command's
        ratio is that for `misspec run` of the same replicates, with its start-up.
        """
        for name, workload, n in self._cells(SHARED):
            race = self._race(workload, n, name)
            every = (f"{rival} {spent:.3g}" for rival, spent in race.rivals.items())
            yield {
                "workload": name,
                "n": n,
                **race.columns,
                "command µs": race.command,
                "command ratio": race.rivals[race.fastest] / race.command,
                "all rivals": ", ".join(every).replace("nan", "failed"),
            }

    def precision(self):
        """Time to a standard error on eb's risk

        The standard error is the one that the run above reaches with control variates. The fastest rival's
        plain average needs more replicates for it, by the ratio of the variances.
        """
        for name, workload, n in self._cells(SHARED):
            race = self._race(workload, n, name)
            with tempfile.TemporaryDirectory() as out:
                summary = sim.run(workload.study(n, race.replicates), out, progress=False).summary()
            eb = summary[summary["rule"] == "eb"].iloc[0]
            gain = (eb["n_mse_plain_se"] / eb["n_mse_se"]) ** 2
            ours, theirs = (
                1e-6 * race.replicates * us for us in (race.misspec, gain * race.rivals[race.fastest])
            )
            times = {"misspec s": ours, "rival s": theirs, "ratio": theirs / ours}
            yield {"workload": name, "n": n, "s.e.": eb["risk_se"], "variance ratio": gain, **times}

    def scenarios(self):
        """Every scenario

        One core, at the settings in workloads.py. The ratio is the rival's time over that of `sim.run`.
        """
        for name, workload, n in self._cells(SCENARIOS):
            yield {"scenario": name, "n": n, **self._race(workload, n).columns}

    def libraries(self):
        """SciPy or statsmodels in a loop

        One core, n = 200, for the scenarios with an iterative fit.
        """
        shared = [(f"{name} (shared)", each, name) for name, each, _ in self._cells(SHARED, [USUAL_N])]
        others = [(name, each, None) for name, each, _ in self._cells(SCENARIOS, [USUAL_N])]
        for label, workload, peer_name in shared + others:
            if (rival := workload.rival(USUAL_N)).library is None:
                continue
            ours = self._race(workload, USUAL_N, peer_name).misspec
            with cores(1):
                timers = rival_timers(rival, {"loop": rival.library}, USUAL_N, self.options.seconds / 4)
                loop = best_of(self.options.repeats, timers)["loop"]
                if peer_name and self.options.peers:
                    loop = min(loop, self._peer("library", peer_name, USUAL_N, loop))
            yield {"scenario": label, "misspec µs": ours, "loop µs": loop, "ratio": loop / ours}

    def agreement(self):
        """Do the rivals find the same maxima?

        On misspec's own samples, the percentage in which a rival's maximum is lower or otherwise different,
        and in which it is higher. Samples with no maximum are left out. `draws` is the largest of three rank
        statistics, in standard errors, that compare the estimates and z from each side's own draws.
        """
        for name, workload, n in self._cells(SCENARIOS):
            rival, count = workload.rival(n), max(int(self.options.scale * min(4000, 10**6 / n)), 20)
            shares = {kind: workload.disagreement(n, rival, fit, count) for kind, fit in rival.fits.items()}
            if n == USUAL_N and rival.library:
                shares["library"] = workload.disagreement(n, rival, rival.library, max(count // 50, 20))
            lower, higher = (
                ", ".join(f"{kind} {100 * pair[side]:.2g}" for kind, pair in shares.items())
                for side in (0, 1)
            )
            draws = f"{workload.draws_gap(n, rival, count):.1f}" if n == USUAL_N else ""
            yield {
                "scenario": name,
                "n": n,
                "samples": count,
                "lower %": lower,
                "higher %": higher,
                "draws": draws,
            }

    def cores(self):
        """Two cores against one

        `sim.run` at n = 200.
        """

        def on(count, study, replicates):
            with cores(count):
                return run_microseconds(study, replicates)

        for name, workload, n in self._cells(SHARED, [USUAL_N] * (len(CORES) > 1)):
            study = workload.study(n)
            replicates = enough_for_run(study, 2 * self.options.seconds)
            best = best_of(
                self.options.repeats, {count: partial(on, count, study, replicates) for count in (1, 2)}
            )
            times = {"one core µs": best[1], "two cores µs": best[2], "ratio": best[1] / best[2]}
            yield {"workload": name, "replicates": replicates, **times}

    def own(self):
        """A user's Weibull against the built-in

        One core. examples/weibull.py has no closed form, start or coordinates. The ratio is its time over
        the built-in's.
        """
        for n in self.options.n:
            built_in = SHARED["weibull"].study(n)
            studies = {"built-in µs": built_in, "user's µs": built_in.replace(scenario=OWN_WEIBULL)}
            with cores(1):
                replicates = enough_for_run(studies["user's µs"], self.options.seconds)
                timers = {
                    name: partial(run_microseconds, study, replicates) for name, study in studies.items()
                }
                best = best_of(self.options.repeats, timers)
            yield {"n": n, "replicates": replicates, **best, "ratio": best["user's µs"] / best["built-in µs"]}

    def startup(self):
        """Start-up

        Warm kernels. The ratio is to the import.
        """
        tiny = ["run", "weibull", "--n", "20", "--a", "1", "--replicates", "1000"]
        commands = {f'python -c "{IMPORT[-1]}"': IMPORT}
        commands |= {" ".join(["misspec", *words]): [MISSPEC, *words] for words in (tiny, ["--help"])}
        timers = {
            name: partial(seconds_in_new_folder, lambda folder, words=words: execute(*words, cwd=folder))
            for name, words in commands.items()
        }
        best = best_of(self.options.repeats + 1, timers)
        for name, spent in best.items():
            yield {"command": f"`{name}`", "seconds": spent, "ratio": spent / next(iter(best.values()))}

    def cold(self):
        """Quickstart

        `misspec run quickstart` with an empty kernel cache, and then again into a new folder.
        """
        with tempfile.TemporaryDirectory() as cache:
            variables = os.environ | {"MISSPEC_CACHE": cache, "NUMBA_CACHE_DIR": f"{cache}/numba"}
            for state in ("cold", "warm"):
                spent = seconds_in_new_folder(
                    lambda at: execute(MISSPEC, "run", "quickstart", cwd=at, env=variables)
                )
                yield {"cache": state, "seconds": spent}

    def memory(self):
        """Peak memory

        `misspec run weibull --n 20 --a 1` on all cores. A replicate takes 80 bytes of temporary disk.
        """
        for replicates in (int(self.options.scale * count) for count in (500_000, 50_000_000)):
            with tempfile.TemporaryDirectory() as folder:
                run = [MISSPEC, "run", "weibull", "--n", 20, "--a", 1, "--replicates", replicates]
                peak = int(execute(sys.executable, "-c", PEAK_KILOBYTES, *run, cwd=folder))
            yield {"replicates": replicates, "MB": round(peak / 1024)}

    def commands(self):
        """Every command and Python entry point

        Seconds, once each, on all cores with warm kernels. The ratio is the command's time over that of
        importing numba, pandas and pyarrow. Python calls share one process, where each small one has
        already been made once.
        """
        yield from entry_points.rows(self.options.scale)

    def _cells(self, workloads, sizes=None):
        wanted = self.options.scenario
        chosen = {name: each for name, each in workloads.items() if not wanted or each.scenario in wanted}
        return [
            (name, each, n)
            for name, each in chosen.items()
            for n in (self.options.n if sizes is None else sizes)
        ]

    def _race(self, workload, n, peer_name=None):
        key = workload.scenario, n, peer_name
        if key not in self._races:
            with cores(1):
                self._races[key] = self._new_race(workload, n, peer_name)
        return self._races[key]

    def _new_race(self, workload, n, peer_name):
        study, rival, seconds = workload.study(n), workload.rival(n), self.options.seconds
        replicates = enough_for_run(study, seconds * (2 if peer_name else 1))
        timers = {"misspec": partial(run_microseconds, study, replicates)}
        timers |= rival_timers(rival, rival.fits, n, seconds / 8)
        if peer_name:
            timers["command"] = partial(command_microseconds, study, replicates)
        best = best_of(self.options.repeats, timers)
        ours, command = best.pop("misspec"), best.pop("command", None)
        for peer in ("numba", "jax", "numpy") if peer_name and self.options.peers else ():
            best[f"peer {peer}"] = self._peer(peer, peer_name, n, best["Numba"])
        return Race(replicates, ours, command, best)

    def _peer(self, peer, name, n, expected_microseconds):
        replicates = math.ceil(2e5 * self.options.seconds / expected_microseconds)
        try:
            printed = execute(sys.executable, self.options.peers, peer, name, "--n", n, "--reps", replicates)
        except RuntimeError as error:
            print(str(error).splitlines()[-1], file=sys.stderr)
            return math.nan
        return json.loads(printed.splitlines()[-1])["us_per_rep"]


PARTS = [name for name in vars(Benchmark) if not name.startswith("_")]


def hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("misspec", "numba", "numpy", "scipy", "statsmodels")
    )
    cpu = named[1] if named else platform.machine()
    return (
        f"{cpu}, {len(CORES)} cores, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, {packages}."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument(
        "--scenario", nargs="+", choices=SCENARIOS, metavar="NAME", help="only these scenarios"
    )
    parser.add_argument("--n", nargs="+", type=int, default=[20, USUAL_N, 5000])
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="the length of one timed run; twice that if shared"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the best of so many counts")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="shrinks the inputs of agreement, memory and commands"
    )
    parser.add_argument(
        "--peers", type=Path, metavar="PATH", help="a script with more rivals for the shared workloads"
    )
    options = parser.parse_args()
    for part in set(options.parts) - set(PARTS):
        parser.error(f"unknown part {part}; choose from {', '.join(PARTS)}")
    if options.peers and not options.peers.is_file():
        parser.error(f"{options.peers} is not a file")
    print(f"# Speed\n\n{hardware()} Wall-clock times, the best of {options.repeats}; µs are per replicate.")
    benchmark = Benchmark(options)
    for part in (getattr(benchmark, name) for name in options.parts or PARTS):
        title, _, note = part.__doc__.partition("\n")
        print_table(title, " ".join(note.split()), part())


if __name__ == "__main__":
    main()
