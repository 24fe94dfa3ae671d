"""How often does a built-in scenario's fit fail, or miss the maximum that an independent profile finds?

Usage: python benchmarks/missed_maxima.py [--scale 0.1] [SCENARIO ...]
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from misspec.estimators.status import FAILED
from misspec.scenarios import Experiment, Setting
from misspec.scenarios.catalogue import BUILT_IN

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import profiles

PROFILED = 4000
FITTED = 120_000
MISS = 1e-3
ALLOWED = 0.002


def measure(name, n, a, scale):
    """Counts of fitted and failed samples, then of profiled ones and those below and above the profile."""
    experiment = Experiment(Setting(name, n), {"a": a})
    if experiment.skipped:
        return None
    fitter, fitted, profiled = experiment.source.fitter(), int(FITTED * scale), int(PROFILED * scale)
    rows = experiment.simulate(0, fitted)
    failed = (np.maximum(rows["status"], rows["status_narrow"]) == FAILED).sum()
    samples = fitter.draw(experiment.key, np.arange(profiled))
    height, _ = getattr(profiles, name)(*samples.swapaxes(0, 1), experiment.setting.design.rows)
    # As a simulation fits them, which tries no start that a fit to given data does not.
    simulated = experiment.analysis.of(experiment.source, fitter, samples, at_truth=True)
    gap = height - simulated.fits[-1].loglik
    return np.array([fitted, failed, profiled, (~(gap <= MISS)).sum(), (gap < -MISS).sum()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=BUILT_IN)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of samples")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    cells, passed = list(itertools.product((20, 50, 200), (-1, 0, 1, 3))), True
    print(
        "| Scenario | Cells | Failed | Missed | Worst cell | Above the profile |\n|---|---|---|---|---|---|"
    )
    for name in given.scenarios:
        found = Parallel(given.jobs)(delayed(measure)(name, n, a, given.scale) for n, a in cells)
        counts = {cell: each for cell, each in zip(cells, found, strict=True) if each is not None}
        fitted, failed, profiled, missed, above = sum(counts.values())
        share, (n, a) = max((each[3] / each[2], cell) for cell, each in counts.items())
        worst = f"{share:.2%} (n = {n}, a = {a})" if missed else ""
        row = [f"`{name}`", len(counts), f"{failed} of {fitted:,}", f"{missed} of {profiled:,}", worst, above]
        print(f"| {' | '.join(map(str, row))} |", flush=True)
        passed &= all(each[1] < 1e-5 * each[0] and each[3] < ALLOWED * each[2] for each in counts.values())
    sys.exit(0 if passed else "FAILED")


if __name__ == "__main__":
    main()
