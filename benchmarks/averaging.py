"""Each averaging rule at q = 6, against a statsmodels loop over the 64 submodels. One core, n = 200."""

import itertools

import numpy as np
import statsmodels.api as sm
from stopwatch import cores, seconds_in_new_folder, seconds_of

from misspec import sim

N, Q, REPLICATES, LOOPED = 200, 6, 40_000, 20
RULES = ["aic_select", "fic_select", "smoothed_aic", "smoothed_bic", "smoothed_fic", "mallows", "plug_in"]
RULES += ["james_stein", "laplace", "wals"]
DOUBTFUL = [f"x{j}" for j in range(2, Q + 2)]
FITS = {
    "linear_regression": lambda y, x: sm.OLS(y, x).fit(),
    "logistic_regression": lambda y, x: sm.Logit(y, x).fit(disp=0),
}


def loop(fit):
    """Only the fits, which every rule among submodels needs."""
    rng = np.random.default_rng(1)
    x = sm.add_constant(rng.normal(size=(N, Q + 1)))
    subsets = [
        [0, 1, *each] for size in range(Q + 1) for each in itertools.combinations(range(2, Q + 2), size)
    ]
    for _ in range(LOOPED):
        y = (rng.logistic(size=N) < 0.5 * x[:, 1]).astype(float)
        [fit(y, x[:, columns]).llf for columns in subsets]


def study_seconds(scenario, rule, replicates):
    """With Parquet, the summary and the limit included."""
    study = sim.Study(
        scenario=scenario, covariates=Q + 1, doubtful=DOUBTFUL, n=N, a=1, rules=[rule], replicates=replicates
    )
    return seconds_in_new_folder(lambda folder: sim.run(study, folder, jobs=1, progress=False))


if __name__ == "__main__":
    with cores(1):
        for scenario, fit in FITS.items():
            rival = min(seconds_of(loop, fit) for _ in range(2)) / LOOPED
            print(f"{scenario}: the loop takes {1e3 * rival:.1f} ms a replicate")
            count = REPLICATES if scenario == "linear_regression" else REPLICATES // 10
            for rule in RULES:
                study_seconds(scenario, rule, 2)
                ours = study_seconds(scenario, rule, count) / count
                print(f"  {rule:14} {1e6 * ours:7.1f} µs  1/{rival / ours:.0f}")
