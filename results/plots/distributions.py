"""Histograms of errors and of z over their limit laws, and the share of each fit status."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import chndtr, ndtr

from ...estimators.status import STATUSES
from ...scenarios.record import CellRecord
from ..statistics.estimates import percent
from ..summary.series import along_a
from .marks import NoFigure
from .style import COLOURS, PALE_BLUE, SMALL, add_legend, panels
from .subject import Subject

_BINS = 50
_MOST_PANELS = 8
_SHARES = [f"{name}_share" for name in STATUSES[1:]]
_STATUS_STYLES = (("0.9", ""), (COLOURS[5], "///"), (COLOURS[1], "xxx"), ("black", ""))

Cdf = Callable[[np.ndarray], np.ndarray]


def errors(subject: Subject) -> Figure:
    """At the smallest n and the a nearest 1, where rules differ most from their limits and each other."""
    cell = telling_cells(subject).iloc[0]
    problem = subject.problem(cell.cell)
    record, limit = problem.record, problem.limit
    estimates = subject.estimates(cell.cell)
    title = f"Errors{' over their limit law Λ' if limit else ''} at {cell_label(cell)}"
    title += f": {replicates_shown(len(estimates), cell)}"
    names = [subject.look.name(each.name) for each in problem.methods]
    figure, all_axes = panels(title, names, "√n(μ* − μ)", "density", subject.label, subject.look)
    for axes, method in zip(all_axes, problem.methods, strict=True):
        scaled = math.sqrt(record.n) * (estimates[method.name].to_numpy() - cell.true_value)
        law = limit.law(method.rule) if limit and method.theory(limit, problem.estimand) is limit else None
        _histogram(axes, scaled, law.cdf if law else None, has_atoms=bool(law and law.atoms))
    add_legend(figure)
    return figure


def z(subject: Subject) -> Figure:
    cells = telling_cells(subject).head(_MOST_PANELS)
    drawn = {cell: subject.estimates(cell).z.to_numpy() for cell in cells.cell}
    names = [
        f"{cell_label(cell)}\n{replicates_shown(len(drawn[cell.cell]), cell)}" for _, cell in cells.iterrows()
    ]
    title = f"z ({cells.z.iloc[0]})" + (" over its limit law" if cells.a.count() else "")
    figure, all_axes = panels(title, names, "z", "density", subject.setting, subject.look)
    for axes, cell in zip(all_axes, cells.cell, strict=True):
        record = subject.problem(cell).record
        values, law = drawn[cell], _z_law(record)
        if not record.boundary:
            _histogram(axes, values, law)
            continue
        # The atom at 0 would dwarf the density, so it is given in words.
        in_the_limit = f"\nlimit {percent(float(law(np.zeros(1))[0]))}" if law else ""
        remark = f"z = 0 in {percent(np.mean(values == 0))}{in_the_limit}"
        _histogram(axes, np.where(values == 0, np.nan, values), law, lowest=0, remark=remark)
    add_legend(figure)
    return figure


def status(subject: Subject) -> Figure:
    sizes = sorted(subject.rows.n.unique())[:_MOST_PANELS]
    lines = [along_a(subject.rows.loc[subject.rows.n == n]) for n in sizes]
    worst = [cells[_SHARES].sum(axis=1).max() for cells in lines]
    names = [
        f"n = {n}: " + (f"up to {percent(share)} not ok" if share else "all ok")
        for n, share in zip(sizes, worst, strict=True)
    ]
    figure, all_axes = panels(
        "How the wide fits ended", names, "a", "% of replicates", subject.setting, subject.look
    )
    for axes, cells in zip(all_axes, lines, strict=True):
        places = cells.a.fillna(0).to_numpy()
        width = 0.8 * (np.diff(places).min() if len(places) > 1 else 1)
        shares = 100 * cells[_SHARES].to_numpy().T
        tops = shares.cumsum(axis=0)
        layers = [(100 - tops[-1], tops[-1]), *zip(shares, tops - shares, strict=True)]
        for name, (height, bottom), (colour, hatch) in zip(STATUSES, layers, _STATUS_STYLES, strict=True):
            # Empty bars would take most of the time; one is kept for the legend.
            drawn = np.union1d([0], np.flatnonzero(height))
            style = {"color": colour, "hatch": hatch, "label": name, "linewidth": 0}
            axes.bar(places[drawn], height[drawn], width, bottom[drawn], **style)
        axes.set_ylim(0, min(140 * max(worst), 100) or 100)
        if not cells.a.count():
            axes.set(xticks=[], xlabel="")
    add_legend(figure)
    return figure


def telling_cells(subject: Subject) -> pd.DataFrame:
    """For each n in order, the cell whose a is nearest 1, if its replicates have rows."""
    rows = subject.rows
    cells = rows.assign(distance=(rows.a - 1).abs()).sort_values(["n", "distance"]).drop_duplicates("n")
    cells = cells.loc[cells.cell.map(subject.has_rows)]
    if cells.empty:
        raise NoFigure("it needs replicates that are stored row by row")
    return cells


def cell_label(cell: pd.Series) -> str:
    departure = "outside the model" if math.isnan(cell.a) else f"a = {cell.a:.3g}".replace("-", "−")
    return f"n = {cell.n}, {departure}"


def replicates_shown(count: int, cell: pd.Series) -> str:
    return f"{count:,} " + (f"of {cell.replicates:,} " if count < cell.replicates else "") + "replicates"


def _z_law(record: CellRecord) -> Cdf | None:
    a, q = record.a, len(record.gamma_names)
    if a is None:
        return None
    if q > 1:
        return lambda x: chndtr(np.maximum(x, 0) ** 2, q, a**2)
    return lambda x: ndtr(x - a)


def _histogram(
    axes: Axes,
    values: np.ndarray,
    cdf: Cdf | None,
    *,
    has_atoms: bool = False,
    lowest: float = -math.inf,
    remark: str = "",
) -> None:
    """Heights are shares of all replicates, so values off the axis or undefined leave area missing."""
    finite = values[np.isfinite(values)]
    low, lower, upper, high = np.quantile(finite if len(finite) else [0], [0.0005, 0.05, 0.95, 0.9995])
    if upper > lower:
        low, high = max(low, 2 * lower - upper), min(high, 2 * upper - lower)
    margin = 0.0437 * (high - low) if high - low > 1e-9 * abs(high) else 0.51 * (abs(high) or 1)
    edges = np.linspace(
        max(low - margin, lowest), high + 1.1 * margin, min(_BINS, 10 + math.isqrt(len(finite)) // 2) + 1
    )
    width, counts = edges[1] - edges[0], np.histogram(finite, edges)[0]
    axes.stairs(counts / len(values) / width, edges, fill=True, color=PALE_BLUE, label="simulated")
    if cdf and has_atoms:
        axes.stairs(np.diff(cdf(edges)) / width, edges, color="black", linewidth=0.9, label="limit")
    elif cdf:
        fine = np.linspace(edges[0], edges[-1], 3 * _BINS)
        axes.plot(
            (fine[1:] + fine[:-1]) / 2, np.diff(cdf(fine)) / np.diff(fine), color="black", label="limit"
        )
    missing = 1 - counts.sum() / len(values)
    if remark or missing > 0.005:
        remark = remark or f"{percent(missing)} not shown"
        axes.text(1, 1, remark, transform=axes.transAxes, ha="right", va="top", size=SMALL)
        axes.margins(y=0.25)
