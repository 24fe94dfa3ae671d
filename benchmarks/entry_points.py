"""Each command beside its Python call, on small and large inputs: the `commands` part of speed.py."""

import contextlib
import io
import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from stopwatch import IMPORT, MISSPEC, best_of, execute, seconds_of

from misspec import estimators, results, sim

LARGE_THEORY = "heteroscedastic"
_RANDOM = np.random.default_rng()
NEW_RULE = "arctan(m=0.3)"


def rows(scale):
    """`scale` shrinks the large inputs."""
    baseline = best_of(3, {"import": lambda: seconds_of(execute, *IMPORT)})["import"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for *_, call in _small("warm"):
            call()  # imports and compiles
        sim.theory(LARGE_THEORY)
        for name, given, words, call in itertools.chain(_small("timed"), _large(scale)):
            command = seconds_of(execute, MISSPEC, *words) if words else ""
            python = seconds_of(call)
            times = {"command s": command, "ratio": command and command / baseline, "Python s": python}
            yield {"entry point": name, "input": given, **times}


# Each entry is a name, its input in words, the command's arguments if it has one, and the Python call.


def _small(folder):
    yield from _on_study(folder, n=[50, 200], a=[0, 1, 2], replicates=2000)
    yield from _on_theory("weibull", [200], 3)
    yield from _on_features(folder, departures=2, replicates=1000, doubtful=3)
    yield from _on_data(100)
    yield "check", "weibull", ["check", "weibull"], lambda: sim.check("weibull")
    yield "paper", "", ["paper", "--out", "paper"], lambda: sim.paper("paper")
    yield "list", "", ["list"], sim.catalogue


def _large(scale):
    def scaled(count, least):
        return max(int(scale * count), least)

    departures = np.linspace(-2, 2, scaled(100, 4)).round(6).tolist()
    yield from _on_study("many", n=list(range(50, 550, 50)), a=departures, replicates=2000)
    yield from _on_study("few", n=[20], a=[1, 2], replicates=scaled(2_000_000, 5000))
    yield from _on_theory(LARGE_THEORY, [1000 * k for k in range(1, scaled(20, 2) + 1)], scaled(2000, 5))
    yield from _on_features("large", scaled(10, 2), scaled(20_000, 1000), doubtful=8)
    yield from _on_data(scaled(1_000_000, 200))
    n = scaled(5000, 300)
    yield "check", f"weibull, n = {n:,}", ["check", "weibull", "--n", n], lambda: sim.check("weibull", n)


def _on_study(folder, **grid):
    """The command and the call each have a folder, so that neither reads what the other worked out."""
    study, file, own = sim.Study(scenario="weibull", **grid), f"{folder}.toml", f"{folder}-python"
    Path(file).write_text(study.to_toml())
    given = f"{len(grid['n']) * len(grid['a']):,} cells of {grid['replicates']:,}"

    def plot():
        for figure in results.load(own).figures().values():
            figure.savefig(io.BytesIO())

    run = ["run", file, "--out", folder]
    yield "run --dry-run", given, [*run, "--dry-run"], lambda: sim.dry_run(study, own)
    for name in ("run", "run, already done"):
        yield name, given, run, lambda: sim.run(study, own, progress=False)
    yield "table", given, ["table", folder], lambda: results.load(own).table()
    yield (
        "table, new rule",
        given,
        ["table", folder, "--rule", NEW_RULE],
        lambda: results.load(own).table(rules=[NEW_RULE]),
    )
    yield "status", given, ["status", folder], lambda: sim.status(own)
    yield "verify", given, ["verify", folder], lambda: sim.verify(own)
    cell, last = results.load(own).cells()["cell"].iloc[-1], grid["replicates"] - 1
    yield (
        "sample",
        given,
        ["sample", folder, "--cell", cell, "--replicate", last],
        lambda: sim.sample(own, cell, last),
    )
    yield "radius", given, ["radius", folder], lambda: results.load(own).radius()
    yield "agreement", given, ["agreement", folder], lambda: results.load(own).agreement()
    if len(grid["n"]) > 2:
        yield "convergence", given, ["convergence", folder], lambda: results.load(own).convergence()
    yield "plot", given, ["plot", folder], plot
    yield "report", given, ["report", folder], lambda: results.load(own).report()
    yield "estimates", given, None, lambda: results.load(own).estimates(cell)


def _on_features(folder, departures, replicates, doubtful):
    """Studies of other kinds, each with a table of one of its measures, which has the predictions."""
    names = [f"x{j}" for j in range(1, doubtful + 1)]
    regression = {"scenario": "linear_regression", "covariates": doubtful, "doubtful": names}
    kinds = {
        "intervals": ({"scenario": "gamma", "intervals": 0.9, "bootstrap": 19}, "coverage"),
        "averaging": (regression | {"rules": ["wide", "mallows", "smoothed_fic", "wals"]}, "ratio"),
        "averaged loss": (regression | {"estimands": "mean(x=design)"}, "average_n_mse"),
        "censoring": ({"scenario": "censored_weibull"}, "test_power"),
        "a series": ({"scenario": "arma"}, "relative_precision"),
        "counts": ({"scenario": "negative_binomial"}, "bias"),
    }
    given = f"{departures} cells of {replicates:,}"
    for place, (kind, (keys, measure)) in enumerate(kinds.items()):
        file, out, own = (f"{folder}-{place}{ending}" for ending in (".toml", "", "-python"))
        # Predictions are cached, so each call has departures that no other has had.
        study, other = (
            sim.Study(
                n=100, a=np.sort(_RANDOM.uniform(0, 2, departures)).round(6), replicates=replicates, **keys
            )
            for _ in range(2)
        )
        Path(file).write_text(study.to_toml())
        yield f"run, {kind}", given, ["run", file, "--out", out], partial(sim.run, other, own, progress=False)
        table = ["table", out, "--measure", measure]
        yield (
            f"table of {measure}",
            given,
            table,
            lambda own=own, measure=measure: results.load(own).table(measure=measure),
        )


def _on_theory(scenario, sizes, count):
    def listed(values):
        return ",".join(map(str, values))

    words = ["theory", scenario, "--n", listed(sizes)]
    yield "theory", f"{scenario}, {len(sizes)} n", words, lambda: sim.theory(scenario, sizes)
    a = np.linspace(0, 5, count).round(6).tolist()
    few = a[:: max(count // 25, 1)]
    words = ["risk", "--scenario", scenario, "--n", sizes[0], "--a", listed(few)]
    yield "risk at a finite n", f"{len(few)} a", words, lambda: sim.risk_curves(scenario, sizes[0] + 1, few)
    yield (
        "risk",
        f"{count:,} a",
        ["risk", "--a", listed(a)],
        lambda: estimators.risk_table(estimators.PAPER_RULES, a),
    )


def _on_data(n):
    rng, given = np.random.default_rng(1), f"{n:,} rows"
    pd.DataFrame({"y": rng.weibull(1.1, n)}).to_csv("data.csv", index=False)
    yield "fit", given, ["fit", "weibull", "data.csv"], lambda: sim.fit("weibull", "data.csv")

    words = ["fit", "weibull", "data.csv", "--interval", "calibrated"]
    yield "fit, calibrated", given, words, lambda: sim.fit("weibull", "data.csv", interval="calibrated")

    design = sm.add_constant(rng.standard_normal((n, 3)))
    y = design @ [1, 1, 0.1, 0] + rng.standard_normal(n)
    narrow, wide = sm.OLS(y, design[:, :2]).fit(), sm.OLS(y, design).fit()
    yield "compare", given, None, lambda: estimators.compare(narrow, wide, lambda b: b[1] + b[2]).submodels

    pd.DataFrame(design[:, 1:], columns=["x1", "x2", "x3"]).assign(y=y).to_csv("line.csv", index=False)
    words = ["fit", "linear_regression", "line.csv", "--doubtful", "x2,x3", "--rule", "mallows"]
    yield (
        "fit, averaging",
        given,
        words,
        lambda: sim.fit("linear_regression", "line.csv", doubtful=["x2", "x3"], rules=["mallows"]),
    )
    covariance = [[0.01, 0.01], [0.01, 0.02 + 1 / n]]
    yield (
        "combine",
        "two estimates",
        None,
        lambda: estimators.combine(narrow=0.3, wide=0.4, covariance=covariance, rules=["adaptive"]),
    )

    table = pd.DataFrame(
        {"estimate": y, "se": 1.0, "method": np.arange(n) % 2, "replicate": np.arange(n) // 2}
    )
    options = {"method": "method", "se": "se", "replicate": "replicate", "reference": 0}
    yield "measures", given, None, lambda: results.measures(table, 1.0, **options)
