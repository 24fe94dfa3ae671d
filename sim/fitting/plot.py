"""The picture of a fit: where the data lie against the radius, and each rule's estimate."""

import math
from typing import Any, Unpack

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...estimators.comparison.evidence import departure_size
from ...results.plots.look import COLUMN, Look, LookOptions
from ...results.plots.style import COLOURS, SMALL, blank_figure, check_height, styled
from ...results.plots.text import LINE, text_width, wrapped

_RULE_COLOURS = {"narrow": COLOURS[0], "wide": COLOURS[1]}


def plot_fit(table: pd.DataFrame, **look: Unpack[LookOptions]) -> Figure:
    """Draw where the data lie against the tolerance radius, and each rule's estimate and interval.

    Parameters
    ----------
    table : DataFrame
        What `fit` returns, or the `estimates` of `compare`.
    **look
        `width`, `height`, `title`, `xlabel`, `ylabel`, `names` and `math`, as for `Results.plot`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = Look.of(**look)
    chosen.check_names(table.rule, table.estimand)
    width = chosen.width or COLUMN
    names = [
        chosen.name(rule) + ("" if math.isfinite(estimate) else " (undefined)")
        for rule, estimate in zip(table.rule, table.estimate, strict=True)
    ]
    labels = [wrapped(name, 0.42 * width, chosen.math, SMALL) for name in names]
    lines = "\n".join(labels).split("\n")
    room = width - 0.25 - max(0.8, *(text_width(line, chosen.math, SMALL) for line in lines))
    pitch = 0.03 + LINE * max(label.count("\n") + 1 for label in labels)
    estimands = list(table.assign(label=labels).groupby("estimand", sort=False))
    heights = [0.5, *(pitch * len(rows) + 0.1 for _, rows in estimands)]
    with styled(chosen):
        figure = blank_figure("", width, sum(heights) + 0.7 * len(heights), chosen)
        top, *others = figure.subplots(len(heights), height_ratios=heights, gridspec_kw={"hspace": 0.08})
        _draw_radius(top, table.iloc[0], table.attrs.get("boundary", False))
        for axes, (name, rows) in zip(others, estimands, strict=True):
            _draw_rules(axes, str(name), rows, chosen)
        for axes in figure.axes:
            axes.set_title(wrapped(axes.get_title(), room, chosen.math))
            axes.set_xlabel(wrapped(axes.get_xlabel(), room, chosen.math))
        check_height(figure)
    return figure


def _draw_radius(axes: Axes, row: Any, boundary: bool) -> None:
    z, radius = row["z"], row["radius"] / row["kappa"]
    q = max(sum(name.startswith("gamma_hat[") for name in row.index), 1)
    one_sided, z = boundary or q > 1, math.copysign(departure_size(z, q), z)
    axes.set_title("The departure, against the tolerance radius")
    axes.set_xlabel("a = √n (γ − γ₀)/κ")
    axes.set_yticks([0], ["z ± 1" if q == 1 else f"√(z² − {q - 1}) ± 1"])
    axes.set_ylim(-1, 1.4)
    axes.grid(visible=False)
    if not (math.isfinite(z) and math.isfinite(radius)):
        axes.set_xticks([])
        axes.text(
            0.5, 0.4, "undefined: a fit has no maximum", ha="center", size=SMALL, transform=axes.transAxes
        )
        return
    start = 0 if one_sided else -radius
    axes.axvspan(start, radius, color="#D1E6F1", zorder=0, linewidth=0)
    axes.text(0.02, 0.95, "shaded: narrow beats wide", va="top", size=SMALL, transform=axes.transAxes)
    axes.errorbar(z, 0, xerr=[[min(z, 1) if one_sided else 1], [1]], fmt="o", color="black", capsize=2)
    axes.set_xlim(-0.1 if one_sided else min(z - 1.5, -3), max(z + 1.5, 3))


def _draw_rules(axes: Axes, estimand: str, rows: pd.DataFrame, look: Look) -> None:
    for place, row in enumerate(rows.to_dict("records")):
        colour = _RULE_COLOURS.get(row["rule"], COLOURS[-1])
        if math.isfinite(row["estimate"]):
            axes.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=1.3)
            axes.plot(row["estimate"], place, "o", color=colour, markersize=4)
            if row["rule"] in _RULE_COLOURS:
                axes.axvline(row["estimate"], color=colour, linestyle=":", linewidth=0.7)
    axes.set_yticks(range(len(rows)), list(rows.label))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_title(look.name(estimand))
    usual = f"estimate, with its nominal {100 * rows['level'].iloc[0]:g}% interval"
    axes.set_xlabel(usual if look.xlabel is None else look.xlabel)
    axes.set_ylabel(look.ylabel or "")
