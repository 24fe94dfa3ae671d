"""Figures of the limit theory: risk curves, and the Hodges-Le Cam estimator."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...estimators.limit.curves import departures, hodges_risk, risk
from ...estimators.rules.catalogue import PAPER_RULES, RuleLike, several
from ..tables.risk_curves import shown_measure
from .look import Look, LookOptions
from .style import add_legend, panels, series_style, styled

_POINTS = 1001
_MARKER_SPACING = 200


def plot_risk(
    rules: Sequence[RuleLike] | RuleLike = PAPER_RULES,
    low: float = 0,
    high: float = 5,
    *,
    boundary: bool = False,
    n: float | None = None,
    r: float | None = None,
    **look: Unpack[LookOptions],
) -> Figure:
    """Draw the limit risk R(a) of some rules. The defaults give the paper's figure.

    Parameters
    ----------
    rules : list, optional
    low, high : float
        The range of a.
    boundary : bool
        Whether only γ ≥ γ₀ is possible.
    n, r : float, optional
        For the rules that depend on them.
    **look
        `width`, `height`, `title`, `xlabel`, `ylabel`, `names` and `math`, as for `Results.plot`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    first, last = departures([low, high], boundary)
    a, made = np.linspace(first, last, _POINTS), several(rules, n=n, r=r)
    curves = [risk(one, a, boundary=boundary) for one in made]
    title = "Limit risk" + (", when only γ ≥ γ₀ is possible" if boundary else "")
    chosen = Look.of(**look)
    chosen.check_names(one.name for one in made)
    with styled(chosen):
        figure, (axes,) = panels(title, [""], "a = δ/κ", "R(a)", look=chosen)
        keys = []
        for index, (one, curve) in enumerate(zip(made, curves, strict=True)):
            # Staggered, so that curves which coincide still show their own markers.
            markers = ((7 + 27 * index) % _MARKER_SPACING, _MARKER_SPACING)
            (line,) = axes.plot(a, curve, label=one.name, markevery=markers, **series_style(index))
            keys.append((line, chosen.name(one.name)))
        # A risk that grows as a² would flatten the others, so it may leave the frame.
        bounded = [curve.max() for one, curve in zip(made, curves, strict=True) if one.weight(np.inf) == 1]
        top = max(*bounded, *(curve.min() for curve in curves), 1) * 1.15 if bounded else None
        axes.set(xlim=(a[0], a[-1]), ylim=(0, top))
        add_legend(figure, keys)
    return figure


def plot_risk_curves(table: pd.DataFrame, **look: Unpack[LookOptions]) -> Figure:
    """Draw predicted risk curves over their limits, with a panel for each estimand and rule.

    Parameters
    ----------
    table : DataFrame
        What `sim.risk_curves` returns.
    **look
        `width`, `height`, `title`, `xlabel`, `ylabel`, `names` and `math`, as for `Results.plot`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    measure, several_estimands = shown_measure(table), table.estimand.nunique() > 1
    label = "risk" if measure == "risk" else "n·MSE"
    curves = [rows for _, rows in table.groupby(["estimand", "rule"], sort=False)]
    chosen, keys = Look.of(**look), ["rule", "estimand"] if several_estimands else ["rule"]
    chosen.check_names(table.rule, table.estimand, table.scenario)
    names = [", ".join(chosen.name(rows[key].iloc[0]) for key in keys) for rows in curves]
    subject = ", ".join(map(chosen.name, [table.scenario.iloc[0], *table.estimand.unique()]))
    with styled(chosen):
        figure, all_axes = panels(f"Predicted {label}", names, "a", label, subject, chosen)
        for axes, rows in zip(all_axes, curves, strict=True):
            for index, (n, line) in enumerate(rows.groupby("n")):
                style = series_style(index)
                del style["marker"]
                axes.plot(line.a, line[f"{measure}_at_truth"], label=f"n = {n}", **style)
            largest = rows.loc[rows.n == rows.n.max()]
            axes.plot(
                largest.a,
                largest[f"limit_{measure}"],
                color="black",
                linewidth=1.3,
                label="limit",
                zorder=1.5,
            )
        add_legend(figure)
    return figure


def plot_hodges(sizes: Sequence[int] = (5, 50, 500), **look: Unpack[LookOptions]) -> Figure:
    """Draw the exact n·MSE of the Hodges-Le Cam estimator of a normal mean θ.

    Parameters
    ----------
    sizes : list of int
        A curve is drawn for each n.
    **look
        `width`, `height`, `title`, `xlabel`, `ylabel`, `names` and `math`, as for `Results.plot`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    theta = np.linspace(-2, 2, 4001)
    chosen = Look.of(**look)
    with styled(chosen):
        figure, (axes,) = panels("Risk of the Hodges-Le Cam estimator", [""], "θ", "n·MSE", look=chosen)
        for index, n in enumerate(sizes):
            style = series_style(index)
            del style["marker"]
            axes.plot(theta, hodges_risk(theta, n), label=f"n = {n}", **style)
        axes.axhline(1, color="0.4", linewidth=0.8, zorder=1, label="the sample mean")
        axes.set(xlim=(-2, 2), ylim=(0, None))
        add_legend(figure)
    return figure
