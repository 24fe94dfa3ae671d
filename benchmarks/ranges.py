"""How far does widening a declared range of γ move n·MSE? Both ranges are fitted by the independent profiles.

Usage: python benchmarks/ranges.py [--scale 0.1]
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from misspec.estimators.status import NO_MAXIMUM
from misspec.scenarios import Experiment, Setting

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import profiles

SAMPLES = {20: 2000, 50: 2000, 200: 500}
WIDENED = {
    "heteroscedastic": ({"reach": 1e8}, ["quantile", "sd", "slope"]),
    "power_normal": ({"ends": (1e-6, 1e250)}, ["quantile", "median"]),
    "logistic_power": ({"ends": (1e-5, 1e6)}, ["probability"]),
}
WEIGHTS = {"wide": np.ones_like, "eb": lambda square: square / (1 + square), "aic": lambda square: square > 2}


def changes(name, n, a, scale):
    """The relative change in n·MSE by estimand and rule, with a description of each."""
    wider, estimands = WIDENED[name]
    experiment = Experiment(Setting(name, n), {"a": a}, estimands=estimands)
    if experiment.skipped:
        return []
    samples = experiment.source.fitter().draw(experiment.key, np.arange(int(SAMPLES[n] * scale)))
    fitted = experiment.analysis.of_data(samples)
    separated = fitted.fits[-1].status == NO_MAXIMUM  # whatever the range
    fits = [
        getattr(profiles, name)(samples[:, 0], experiment.setting.design.rows, **ends) for ends in ({}, wider)
    ]
    found = []
    for (k, focus), (rule, weight) in itertools.product(enumerate(experiment.estimands), WEIGHTS.items()):
        narrow, true, risks = fitted.values[0, k], focus.value(experiment.source.parameters), []
        for height, parameters in fits:
            step = weight(2 * (height - fitted.fits[0].loglik)) * (focus.value(parameters) - narrow)
            risks.append(np.mean((narrow + step - true)[~separated] ** 2))
        found.append((abs(risks[1] / risks[0] - 1), f"{focus.name}, {rule}, n = {n}, a = {a}"))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of samples")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    for name, (wider, _) in WIDENED.items():
        cells = itertools.product(SAMPLES, (-1, 0, 1, 3))
        found = Parallel(given.jobs)(delayed(changes)(name, n, a, given.scale) for n, a in cells)
        print(f"{name} with {wider}, the largest changes:")
        for change, where in sorted(itertools.chain(*found), reverse=True)[:4]:
            print(f"  {change:.3%}  {where}", flush=True)


if __name__ == "__main__":
    main()
