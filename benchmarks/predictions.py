"""The finite-n predictions and the convergence verdicts, against the reference study's kept summary.

Usage: python benchmarks/predictions.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

from misspec import results, sim
from misspec.results.analysis.convergence import verdicts
from misspec.results.summary.frames import SETTING

SUMMARY = Path(__file__).parents[1] / "docs" / "reference" / "summary.csv"
EXACT = ["quadratic", "linear_regression", "normal_mean", "two_way", "cross_term"]
FOUR = ["weibull", "gamma", "logistic_quadratic", "heteroscedastic"]


def errors(simulated):
    """Relative to each n·MSE with |a| ≤ 2 that has a standard error, in per cent."""
    rows = simulated.query("abs(a) <= 2 and n in (50, 200, 1000)").dropna(subset="n_mse_se")
    predicted = pd.concat(
        sim.risk_curves(scenario, n, group.a.unique())
        for (scenario, n), group in rows.groupby(["scenario", "n"])
    )
    keys = ["scenario", "n", "a", "rule"]
    rows = rows.query("n_mse > 1e-9").merge(predicted[[*keys, "n_mse_at_truth"]], how="left", on=keys)
    assert rows.n_mse_at_truth.notna().all()
    return rows.assign(
        limit=100 * abs(rows.limit_n_mse / rows.n_mse - 1),
        predicted=100 * abs(rows.n_mse_at_truth / rows.n_mse - 1),
    )


def show(title, rows, by):
    table = rows.groupby(by, sort=False)[["limit", "predicted"]].agg(["median", "max"]).round(2)
    table.columns = [" ".join(column) for column in table.columns]
    print(f"\n## {title}\n\n{results.render(table.reset_index(), 'markdown')}")


def main():
    simulated = pd.read_csv(SUMMARY)
    rows = errors(simulated)
    show("Per cent error at n = 200", rows.query("n == 200"), "scenario")
    show(", ".join(FOUR), rows[rows.scenario.isin(FOUR)], "n")
    show("All whose limit is not exact", rows[~rows.scenario.isin(EXACT)], "n")

    labels = dict.fromkeys([*SETTING[1:], "truth", "delta_vector"], "")
    checked = verdicts(simulated.assign(**labels, departure=simulated.a, departure_kind="a"))
    print(pd.crosstab(checked.scenario, checked.verdict, margins=True))
    print(np.round(100 * checked.verdict.value_counts(normalize=True), 2))


if __name__ == "__main__":
    main()
