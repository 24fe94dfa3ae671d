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
from .style import COLOURS, add_legend, panels
from .subject import Subject

_BINS = 50
_MOST_PANELS = 8
_STATUS_STYLES = (("0.9", ""), (COLOURS[5], "///"), (COLOURS[1], "xxx"), ("black", ""))

Cdf = Callable[[np.ndarray], np.ndarray]


def errors(subject: Subject) -> Figure:
    """At the smallest n and the a nearest 1, where rules differ most from their limits and each other."""
    cell = _nearest_one(subject.rows).iloc[0]
    problem = subject.problem(cell.cell)
    record, limit = problem.record, problem.limit
    estimates = subject.estimates(cell.cell)
    title = f"Errors{' over their limit law Λ' if limit else ''} at n = {cell.n}, {_departure(cell)}"
    names = [each.name for each in problem.methods]
    figure, all_axes = panels(title, names, "√n(μ* − μ)", "density", subject.label)
    for axes, method in zip(all_axes, problem.methods, strict=True):
        scaled = math.sqrt(record.n) * (estimates[method.name].to_numpy() - cell.true_value)
        law = limit.law(method.rule) if limit and method.theory(limit, problem.estimand) is limit else None
        _histogram(axes, scaled, law.cdf if law else None, has_atoms=bool(law and law.atoms))
    add_legend(figure)
    return figure


def z(subject: Subject) -> Figure:
    cells = _nearest_one(subject.rows).head(_MOST_PANELS)
    names = [f"n = {cell.n}, {_departure(cell)}" for _, cell in cells.iterrows()]
    title = f"z ({cells.z.iloc[0]})" + (" over its limit law" if cells.a.count() else "")
    figure, all_axes = panels(title, names, "z", "density", subject.setting)
    for axes, cell in zip(all_axes, cells.cell, strict=True):
        record = subject.problem(cell).record
        values, law = subject.estimates(cell).z.to_numpy(), _z_law(record)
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
    names = [f"n = {n}" for n in sizes]
    figure, all_axes = panels("How the wide fits ended", names, "a", "% of replicates", subject.setting)
    most = 100 * float(np.nansum([subject.rows[f"{name}_share"] for name in STATUSES[1:]], axis=0).max())
    for axes, n in zip(all_axes, sizes, strict=True):
        cells = along_a(subject.rows.loc[subject.rows.n == n])
        places = cells.a.fillna(0).to_numpy()
        width = 0.8 * (np.diff(places).min() if len(places) > 1 else 1)
        shares = 100 * np.array([cells[f"{name}_share"] for name in STATUSES[1:]])
        tops = shares.cumsum(axis=0)
        layers = [(100 - tops[-1], tops[-1]), *zip(shares, tops - shares, strict=True)]
        for name, (height, bottom), (colour, hatch) in zip(STATUSES, layers, _STATUS_STYLES, strict=True):
            axes.bar(places, height, width, bottom, color=colour, hatch=hatch, label=name, linewidth=0)
        worst = tops[-1].max() / 100
        axes.set_title(f"n = {n}: " + (f"up to {percent(worst)} not ok" if worst else "all ok"))
        axes.set_ylim(0, min(1.4 * most, 100) or 100)
        if not cells.a.count():
            axes.set(xticks=[], xlabel="")
    add_legend(figure)
    return figure


def _nearest_one(rows: pd.DataFrame) -> pd.DataFrame:
    """For each n in order, the cell whose a is nearest 1."""
    return rows.assign(distance=(rows.a - 1).abs()).sort_values(["n", "distance"]).drop_duplicates("n")


def _departure(cell: pd.Series) -> str:
    return "outside the model" if math.isnan(cell.a) else f"a = {cell.a:.3g}"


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
    axes.stairs(
        counts / len(values) / width, edges, fill=True, color=COLOURS[5], alpha=0.7, label="simulated"
    )
    if cdf and has_atoms:
        axes.stairs(np.diff(cdf(edges)) / width, edges, color="black", linewidth=1.2, label="limit")
    elif cdf:
        fine = np.linspace(edges[0], edges[-1], 3 * _BINS)
        axes.plot(
            (fine[1:] + fine[:-1]) / 2, np.diff(cdf(fine)) / np.diff(fine), color="black", label="limit"
        )
    missing = 1 - counts.sum() / len(values)
    if remark or missing > 0.005:
        remark = remark or f"{percent(missing)} not shown"
        axes.text(1, 1, remark, transform=axes.transAxes, ha="right", va="top", size=8)
        axes.margins(y=0.12)
