"""Are the standard errors honest, and what do control variates gain? Exits with 1 if a target is missed.

python benchmarks/honest_errors.py [SEEDS]
"""

import math
import sys
import tempfile

import pandas as pd

from misspec import results, sim

REPLICATES = 2000
GRID = [0, 0.5, 1, 1.5, 2]


def run(read, **settings):
    with tempfile.TemporaryDirectory() as folder:
        return read(sim.run(sim.Study(**settings), out=folder, jobs=1, progress=False))


def weibull_narrow_n_mse(n, shape):
    """Exact: the narrow estimate of the median is log 2 times the sample mean."""
    mean, second = math.gamma(1 + 1 / shape), math.gamma(1 + 2 / shape)
    return math.log(2) ** 2 * (second - mean**2) + n * (math.log(2) * mean - math.log(2) ** (1 / shape)) ** 2


def misses_of_one_seed(seed):
    """Each target's distance from its exact value, in its own standard errors."""
    found = {}
    for controls in (True, False):
        shared = {"seed": seed, "replicates": REPLICATES, "controls": controls, "n": 50}
        state = "on" if controls else "off"
        row = run(lambda made: made.summary().iloc[0], scenario="weibull", a=1, rules="narrow", **shared)
        found["weibull narrow n·MSE", state] = (
            row.n_mse - weibull_narrow_n_mse(50, row.gamma)
        ) / row.n_mse_se
        # With the true κ, the quadratic regression is its own limit experiment at every n.
        quadratic = {"scenario": "quadratic", "z": "known", **shared}
        row = run(lambda made: made.summary().iloc[0], a=1, rules=["eb", "wide"], **quadratic)
        found["quadratic eb minus wide", state] = row.difference_gap
    row = run(lambda made: made.radius().iloc[-1], a=GRID, rules=["narrow", "wide"], **quadratic)
    return found | {("quadratic radius", "off"): (row.radius - 1) / row.radius_se}


def coverage(seeds):
    misses = pd.DataFrame([misses_of_one_seed(seed) for seed in range(1, seeds + 1)])
    for (target, controls), share in (misses.abs() < 1.96).mean().items():
        yield f"95% intervals cover: {target}, controls {controls}", share, 0.92, 0.98


def radii():
    exact = run(lambda made: made.radius(), scenario="quadratic", n=[20, 200], a=[-2, -0.7, 0, 0.7, 2])
    yield "quadratic radius with controls, distance from 1", (exact.radius.abs() - 1).abs().max(), 0, 1e-9
    grid = {"from": -2, "to": 2, "step": 0.5}
    found = run(lambda made: made.radius(), scenario="weibull", n=50, a=grid, replicates=200_000)
    for radius, expected in zip(found.radius, (-0.76, 1.36), strict=True):
        yield "weibull crossing at n = 50", radius, expected - 0.02, expected + 0.02


def variance_reductions():
    for scenario in ("weibull", "logistic_quadratic"):
        settings = {"scenario": scenario, "n": 200, "a": 1, "replicates": 100_000}
        on, off = (
            run(lambda made: made.summary().set_index("rule"), controls=controls, **settings)
            for controls in (True, False)
        )
        yield f"{scenario}: controls on eb's n·MSE", (off.n_mse_se.eb / on.n_mse_se.eb) ** 2, 10, math.inf
        gain = (off.difference_se.narrow / on.difference_se.narrow) ** 2
        yield f"{scenario}: controls on narrow minus wide", gain, 30, math.inf


if __name__ == "__main__":
    checks = [*radii(), *variance_reductions(), *coverage(int(sys.argv[1]) if sys.argv[1:] else 400)]
    table = pd.DataFrame(checks, columns=["check", "measured", "lowest", "highest"])
    table["met"] = table.measured.between(table.lowest, table.highest)
    print(results.render(table), end="")
    sys.exit(not table.met.all())
