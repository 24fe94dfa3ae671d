"""The tables of docs/reference.md, from the files that are kept in docs/reference/.

python benchmarks/reference.py                   # prints the tables
python benchmarks/reference.py runs/reference    # first remakes the files from `misspec run reference`
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

KEPT = Path(__file__).parents[1] / "docs" / "reference"
SUMMARY = ["scenario", "estimand", "n", "a", "rule", "replicates", "n_mse", "n_mse_se", "limit_n_mse"]
SUMMARY += ["risk", "risk_se", "limit_risk", "ratio", "ratio_se", "limit_ratio"]
SUMMARY += ["edge_share", "no_maximum_share", "failed_share"]
RADIUS = ["scenario", "n", "side", "radius", "radius_se", "limit_radius", "note"]
AGREEMENT = ["scenario", "a", "from_n", "close_call"]
COMPARED = ["pretest", "eb", "efron_morris", "arctan"]
PRECISION = 0.01


def kept(name):
    return pd.read_csv(KEPT / f"{name}.csv")


def exact_scenarios(summary):
    """Where narrow and wide have their limit n·MSE in every cell, to a thousandth."""
    fits = summary[summary.rule.isin(["narrow", "wide"])]
    is_exact = np.isclose(fits.n_mse, fits.limit_n_mse, rtol=1e-3, atol=1e-9)
    by_scenario = pd.Series(is_exact, fits.index).groupby(fits.scenario, sort=False).all()
    return list(by_scenario.index[by_scenario])


def markdown(frame):
    """Scenarios with equal rows share one."""
    if frame.index.name == "Scenario":
        names = frame.index.to_series().map("`{}`".format)
        shared = names.groupby([frame[name] for name in frame], sort=False).agg(", ".join)
        frame = shared.index.to_frame().set_index(pd.Index(shared, name="Scenario"))
    lines = [[frame.index.name, *frame.columns], ["---"] * (1 + frame.shape[1]), *frame.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def signed(value):
    return "–" if np.isnan(value) else f"{value:.2f}".replace("-", "−")


def precision(summary):
    errors, is_finite = summary.risk_se, np.isfinite(summary.n_mse)
    outcomes = {
        "Standard error at most 0.01": errors <= PRECISION,
        "At the cap, with a larger one": errors > PRECISION,
        "A heavy tail, and so no standard error": is_finite & summary.n_mse_se.isna(),
        "b = 0, and so no risk": summary.n_mse_se.notna() & errors.isna(),
        "An undefined or infinite n·MSE": ~is_finite,
    }
    rows = {}
    for outcome, chosen in outcomes.items():
        most = summary.scenario[chosen].value_counts().head(3)
        if chosen.any():
            leaders = ", ".join(f"`{name}` ({count:,})" for name, count in most.items())
            rows[outcome] = f"{chosen.sum():,}", leaders if rows else ""
    return pd.DataFrame(rows.values(), pd.Index(rows, name="Outcome"), ["Risks", "Most often in"])


def radii(radius):
    def pairs(rows, column):
        return rows[column].map(signed).groupby([rows.scenario, rows.n], sort=False).agg(", ".join)

    table = pairs(radius, "radius").unstack(sort=False).rename(columns="{:,}".format)
    table["Limit"] = pairs(radius[radius.n == radius.n.max()], "limit_radius").droplevel("n")
    return table.fillna("").rename_axis("Scenario")


def agreement(frame):
    entries = frame.from_n.map("{:,.0f}".format).replace("nan", "later") + np.where(frame.close_call, "?", "")
    table = (
        entries.groupby([frame.scenario, frame.a], sort=False).first().unstack(sort=False).sort_index(axis=1)
    )
    return table.rename(columns=lambda a: f"{a:g}".replace("-", "−")).fillna("").rename_axis("Scenario")


def whole_series(summary):
    """The compared rules, in each scenario and n where all of them have a standard error at every a."""
    rows = summary.assign(rule=summary.rule.str.partition("(")[0]).query("rule in @COMPARED")
    return rows[rows.groupby(["scenario", "n"]).ratio_se.transform(lambda se: se.notna().all())]


def advantage(summary):
    rows, series = whole_series(summary), ["n", "scenario", "rule"]
    worst = rows.groupby(series)[["ratio", "limit_ratio"]].max().unstack()
    at_null = rows[rows.a == 0].set_index(series)[["ratio", "limit_ratio"]].unstack()
    halves = []
    for frame in at_null, worst:
        medians = frame.ratio[COMPARED].groupby("n").median().rename(index="{:,}".format)
        medians.loc["Limit"] = frame.limit_ratio.loc[rows.n.max()].median()
        halves.append(medians.map("{:.2f}".format))
    return (halves[0] + ", " + halves[1]).rename(columns="`{}`".format)


def extremes(summary):
    """Over the series of `advantage`, and then over every finite ratio."""

    def worst(rows):
        row = rows.loc[rows.ratio.idxmax()]
        return f"{row.ratio:.3g} (`{row.scenario}`, n = {row.n:,})"

    rows = whole_series(summary)
    every = summary.assign(rule=summary.rule.str.partition("(")[0])[np.isfinite(summary.ratio)]
    columns = {
        "Beats wide at a = 0": lambda rule: "{} of {}".format(
            *rows[(rows.rule == rule) & (rows.a == 0)].ratio.lt(1).agg(["sum", "size"])
        ),
        "Worst in those series": lambda rule: worst(rows[rows.rule == rule]),
        "Worst in any cell": lambda rule: worst(every[every.rule == rule]),
    }
    table = pd.DataFrame({name: list(map(entry, COMPARED)) for name, entry in columns.items()})
    return table.set_index(pd.Index([f"`{rule}`" for rule in COMPARED], name="Rule"))


def convergence(summary, radius):
    """Median relative errors of the limit, over the scenarios, n and sides that have a crossing."""
    radius = radius[~radius.scenario.isin(exact_scenarios(summary))].dropna(subset=["radius", "limit_radius"])
    radius = radius.assign(
        a=np.sign(radius.limit_radius), crossing=abs(radius.radius / radius.limit_radius - 1)
    )
    both = radius.eval("radius / abs(limit_radius)").groupby([radius.scenario, radius.n])
    width = (both.transform("max") - both.transform("min")) / 2
    radius["width"] = abs(width - 1).where(both.transform("size") == 2)
    wide = summary[summary.rule == "wide"]
    wide = wide.assign(
        mse=abs(wide.n_mse / wide.limit_n_mse - 1), scaled=abs(wide.risk / wide.limit_risk - 1)
    )
    names = {
        "crossing": "Radius",
        "width": "Width between the radii",
        "mse": "Wide's n·MSE at a = ±1",
        "scaled": "Wide's risk at a = ±1",
    }
    joined = radius.merge(wide, on=["scenario", "n", "a"])
    return joined.groupby("n")[list(names)].median().rename(columns=names)


def tables():
    """Each as it stands on the page."""
    summary, radius = kept("summary"), kept("radius")
    errors = convergence(summary, radius).map("{:.1%}".format).rename(index="{:,}".format)
    frames = precision(summary), radii(radius), agreement(kept("agreement")), advantage(summary)
    return [markdown(frame) for frame in (*frames, extremes(summary), errors)]


def figures_in_the_text():
    summary, radius = kept("summary"), kept("radius")
    cells = summary.drop_duplicates(["scenario", "n", "a"])
    sides = radius.pivot_table("radius", ["scenario", "n"], "side").dropna()
    lopsided = (sides.positive + sides.negative).xs(200, level="n")
    return [
        f"{len(cells):,} cells",
        f"{cells.replicates.sum() / 1e6:.0f} million replicates",
        f"{cells.eval('failed_share * replicates').sum():,.0f} wide fits failed",
        f"are at most {radius.radius_se.max():.2f}",
        f"above γ₀ than below it in {(lopsided > 0.1).sum()} of the {len(lopsided)}",
        f"further below in {(lopsided < -0.1).sum()}",
        f"{len(whole_series(summary).groupby(['scenario', 'n']))} series",
        ", ".join(f"`{name}`" for name in exact_scenarios(summary)),
    ]


def keep(folder):
    from misspec import results
    from misspec.results.plots.style import add_legend, panels, sample_size_axis, series_style, styled

    made = results.load(folder)
    near = made.agreement(where={"a": [-2, -1, 0, 0.5, 1, 2]})
    frames = {
        "summary": made.summary(predictions=False).query("replicates > 0")[SUMMARY],
        "radius": made.radius()[RADIUS],
        "agreement": near.assign(a=near.departure.str.partition("=")[2].astype(float))[AGREEMENT],
    }
    for name, frame in frames.items():
        frame.to_csv(KEPT / f"{name}.csv", index=False, float_format="%.5g")

    medians = convergence(kept("summary"), kept("radius"))
    with styled():
        title = "How far the limit is out: the median over scenarios"
        figure, (axes,) = panels(title, [""], "n", "relative error")
        for index, name in enumerate(medians):
            axes.plot(medians.index, medians[name], label=name, **series_style(index))
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        sample_size_axis(axes, list(medians.index))
        add_legend(figure)
        figure.savefig(KEPT / "convergence.png", dpi=170)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    if folder := parser.parse_args().folder:
        keep(folder)
    print(*tables(), "\n".join(figures_in_the_text()), sep="\n\n")
