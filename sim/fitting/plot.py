"""The picture of a fit: where the data lie against the radius, and each rule's estimate."""

import math
import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...estimators.comparison.evidence import departure_size
from ...results.plots.style import COLOURS, Picture, styled
from ...results.tables.page import one_line

_RULE_COLOURS = {"narrow": COLOURS[0], "wide": COLOURS[1]}


def plot_fit(table: pd.DataFrame) -> Figure:
    """Draw where the data lie against the tolerance radius, and each rule's estimate and interval.

    Parameters
    ----------
    table : DataFrame
        What `fit` returns, or the `estimates` of `compare`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    estimands = list(table.groupby("estimand", sort=False))
    heights = [0.7, *(0.27 * len(rows) + 0.2 for _, rows in estimands)]
    with styled():
        figure = Picture(figsize=(7, sum(heights) + 0.9 * len(heights)), layout="constrained")
        top, *others = figure.subplots(len(heights), height_ratios=heights, gridspec_kw={"hspace": 0.08})
        _draw_radius(top, table.iloc[0], table.attrs.get("boundary", False))
        for axes, (name, rows) in zip(others, estimands, strict=True):
            _draw_rules(axes, str(name), rows)
    return figure


def _draw_radius(axes: Axes, row: Any, boundary: bool) -> None:
    z, radius = row["z"], row["radius"] / row["kappa"]
    q = max(sum(name.startswith("gamma_hat[") for name in row.index), 1)
    one_sided, z = boundary or q > 1, math.copysign(departure_size(z, q), z)
    axes.set_title("The departure from the narrow model, against the tolerance radius")
    axes.set_xlabel("a = √n (γ − γ₀)/κ")
    axes.set_yticks([0], ["z ± 1" if q == 1 else f"√(z² − {q - 1}) ± 1"])
    axes.set_ylim(-1, 1.4)
    axes.grid(visible=False)
    if not (math.isfinite(z) and math.isfinite(radius)):
        axes.set_xticks([])
        axes.text(0.5, 0.5, "undefined: a fit has no maximum", ha="center", transform=axes.transAxes)
        return
    start = 0 if one_sided else -radius
    axes.axvspan(start, radius, color=COLOURS[0], alpha=0.18, linewidth=0)
    axes.text(start, 1.3, " shaded: narrow beats wide", va="top", color=COLOURS[0])
    axes.errorbar(z, 0, xerr=[[min(z, 1) if one_sided else 1], [1]], fmt="o", color="black", capsize=3)
    axes.set_xlim(-0.1 if one_sided else min(z - 1.5, -3), max(z + 1.5, 3))


def _draw_rules(axes: Axes, estimand: str, rows: pd.DataFrame) -> None:
    labels = []
    for place, row in enumerate(rows.to_dict("records")):
        colour = _RULE_COLOURS.get(row["rule"], COLOURS[-1])
        if math.isfinite(row["estimate"]):
            axes.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=1.8)
            axes.plot(row["estimate"], place, "o", color=colour, markersize=6)
            if row["rule"] in _RULE_COLOURS:
                axes.axvline(row["estimate"], color=colour, linestyle=":", linewidth=0.9)
        labels.append(one_line(row["rule"]) + ("" if math.isfinite(row["estimate"]) else " (undefined)"))
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_title(textwrap.fill(one_line(estimand), 65))
    axes.set_xlabel(f"estimate, with its nominal {100 * rows['level'].iloc[0]:g}% interval")
