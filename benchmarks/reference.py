"""The tables of docs/reference.md, and the files in docs/reference/, from a run of the reference study.

Usage: misspec run reference && python benchmarks/reference.py runs/reference
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from misspec import results
from misspec.results.plots.style import add_legend, panels, sample_size_axis, series_style, styled

KEPT = ["scenario", "estimand", "n", "a", "rule", "replicates", "n_mse", "n_mse_se", "limit_n_mse"]
KEPT += ["risk", "risk_se", "limit_risk", "ratio", "ratio_se", "edge_share", "no_maximum_share"]
RADII = ["scenario", "n", "side", "radius", "radius_se", "limit_radius", "note"]
COMPARED = ["pretest", "eb", "efron_morris", "arctan"]
# Narrow and wide have their limit risks at every n, so these say nothing about convergence.
EXACT = ["quadratic", "linear_regression", "normal_mean"]


def show(title, frame):
    print(f"\n## {title}\n\n{results.render(frame.reset_index().rename(columns=str), 'markdown')}")


def by_n(frame, values, index="scenario"):
    return frame.pivot_table(values, index, "n", aggfunc="first", sort=False).fillna("")


def precision(summary):
    errors = summary.risk_se
    print(
        f"{summary.cell.nunique()} cells, {summary.drop_duplicates('cell').replicates.sum():,} replicates, "
        f"{len(summary)} risks: {(errors <= 0.01).sum()} to 0.01, {(errors > 0.01).sum()} at the cap, "
        f"{np.isfinite(summary.n_mse[errors.isna()]).sum()} with a heavy tail, "
        f"{(~np.isfinite(summary.n_mse)).sum()} undefined or infinite; "
        f"{summary.drop_duplicates('cell').eval('failed_share * replicates').sum():.0f} failed fits."
    )
    capped = summary[errors > 0.01].groupby(["scenario", "n"], sort=False).risk_se
    show(
        "Standard errors above 0.01", pd.DataFrame({"risks": capped.size(), "largest": capped.max().round(3)})
    )


def radii(radius):
    text = radius.radius.map("{:.2f}".format).replace("nan", "none")
    joined = text.groupby([radius.scenario, radius.n], sort=False).agg(", ".join).rename("both").reset_index()
    show(f"Radius (standard errors up to {radius.radius_se.max():.3f})", by_n(joined, "both"))


def agreement(made):
    frame = made.agreement(where={"a": [-2, -1, 0, 0.5, 1, 2]})
    frame["entry"] = frame.from_n.map("{:.0f}".format).replace("nan", "later")
    frame["entry"] += np.where(frame.close_call, "?", "")
    table = frame.pivot_table("entry", "scenario", "departure", aggfunc="first", sort=False)
    show("The n from which the limit is within 5%", table.fillna(""))


def advantage(summary):
    """In the series whose four rules have a finite n·MSE and a standard error at every a."""
    rows = summary[summary.rule.isin(COMPARED)]
    rows = rows[rows.groupby(["scenario", "n"]).ratio_se.transform(lambda se: se.notna().all())]
    series = ["n", "scenario", "rule"]
    worst = rows.groupby(series)[["ratio", "limit_ratio"]].max().unstack()
    at_null = rows[rows.a == 0].set_index(series)[["ratio", "limit_ratio"]].unstack()
    for title, frame in ("At a = 0", at_null), ("At the worst a", worst):
        table = frame.ratio[COMPARED].groupby("n").median().rename(index=str)
        table.loc["limit"] = frame.limit_ratio.loc[5000].median()
        show(f"{title}: n·MSE over wide's, the median over scenarios", table.map("{:.2f}".format))
    wins = (at_null.ratio[COMPARED] < 1).agg(lambda won: f"{won.sum()} of {len(won)}")
    print("They beat wide at a = 0 in", wins.to_dict(), "series.")
    print("Their largest ratios:", worst.ratio[COMPARED].agg(["max", "idxmax"]).to_dict())


def convergence(summary, radius):
    """Relative errors of the limit, for each scenario, n and side that has a radius."""
    radius = radius[~radius.scenario.isin(EXACT)].dropna(subset="radius")
    radius = radius.assign(
        a=np.sign(radius.limit_radius), crossing=abs(radius.radius / radius.limit_radius - 1)
    )
    both = radius.eval("radius / abs(limit_radius)").groupby([radius.scenario, radius.n])
    radius["width"] = abs((both.transform("max") - both.transform("min")) / 2 - 1).where(
        both.transform("size") == 2
    )
    wide = summary[summary.rule == "wide"]
    wide = wide.assign(
        mse=abs(wide.n_mse / wide.limit_n_mse - 1), scaled=abs(wide.risk / wide.limit_risk - 1)
    )
    joined = radius.merge(wide, on=["scenario", "n", "a"])
    names = {"crossing": "radius", "width": "width between the radii", "mse": "n·MSE", "scaled": "risk"}
    medians = joined.groupby("n")[list(names)].median().rename(columns=names)
    table = medians.map("{:.1%}".format)
    closer = joined.eval("crossing < mse").groupby(joined.n).agg(lambda won: f"{won.sum()} of {len(won)}")
    show("Median relative error of the limit", table.assign(**{"radius closer than n·MSE": closer}))
    return medians


def convergence_figure(medians):
    with styled():
        figure, (axes,) = panels(
            "How far the limit is out: the median over scenarios", [""], "n", "relative error"
        )
        for index, name in enumerate(medians):
            axes.plot(medians.index, medians[name], label=name, **series_style(index))
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        sample_size_axis(axes, list(medians.index))
        add_legend(figure)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "reference")
    given = parser.parse_args()
    made = results.load(given.folder)
    summary, radius = made.summary().query("replicates > 0"), made.radius()
    precision(summary)
    radii(radius)
    agreement(made)
    advantage(summary.assign(rule=summary.rule.str.partition("(")[0]))
    figures = {
        "convergence": convergence_figure(convergence(summary, radius)),
        "weibull": made.plot(
            "risk", ["narrow", "wide", "eb"], where={"scenario": "weibull", "n": [50, 200, 5000]}
        ),
    }
    given.out.mkdir(parents=True, exist_ok=True)
    summary[KEPT].to_csv(given.out / "summary.csv", index=False, float_format="%.5g")
    radius[RADII].to_csv(given.out / "radius.csv", index=False, float_format="%.5g")
    for name, figure in figures.items():
        figure.savefig(given.out / f"{name}.png", dpi=120)


if __name__ == "__main__":
    main()
