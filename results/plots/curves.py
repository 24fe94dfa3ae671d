"""Simulated measures against a or n, drawn over what the limit predicts."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..series import along_a, limit_at
from ..statistics.order import Z95
from ..summary_table import TITLES, interval_names
from .style import add_legend, panels, sample_size_axis, series_style

if TYPE_CHECKING:
    from .catalogue import Subject

_MOST_DEPARTURES = 5
_BARS = "bars are 95% Monte Carlo intervals"


def risk(subject: "Subject") -> Figure:
    """On the R scale where there is one; else n·MSE, or the median absolute error if that is infinite."""
    rows = subject.rows
    measure = next((m for m in ("risk", "n_mse") if np.isfinite(rows[m]).any()), "median_absolute_error")
    label = "risk" if measure == "risk" else TITLES[measure]
    return _by_rule(subject, rows, measure, TITLES[measure], label, _limit_curve(subject))


def coverage(subject: "Subject") -> Figure | None:
    rows = subject.intervals()
    if rows.empty:
        return None
    level = rows.level.iloc[0]
    rows = rows.query("level == @level")
    title = TITLES["coverage"].format(level=f"{100 * level:g}%")
    figure = _by_rule(
        subject, rows.assign(rule=interval_names(rows)), "coverage", title, "coverage", _at_cells
    )
    for axes in figure.axes:
        axes.axhline(level, color="0.5", linewidth=0.8, zorder=1)
    return figure


def gap(subject: "Subject") -> Figure | None:
    rows = subject.rows.query("limit_n_mse > 0 and abs(n_mse) < inf")
    if rows.empty:
        return None
    rows = rows.assign(
        gap=100 * (rows.n_mse / rows.limit_n_mse - 1), gap_se=100 * rows.n_mse_se / rows.limit_n_mse
    )
    # Cells are followed across n by the departure as given, since a fixed γ has another a at each n.
    departures = list(rows.sort_values("a").departure.unique())
    picks = np.linspace(0, len(departures) - 1, _MOST_DEPARTURES).round().astype(int)
    title = f"How far n·MSE is from its limit: {subject.label}"
    names = list(rows.rule.unique())
    figure, made = panels(title, names, "n", "% above the limit")
    for axes, name in zip(made, names, strict=True):
        axes.axhspan(-5, 5, color="0.88", linewidth=0, label="within 5%")
        for index, pick in enumerate(dict.fromkeys(picks)):
            line = rows.loc[(rows.rule == name) & (rows.departure == departures[pick])].sort_values("n")
            line = line.assign(n=line.n * 1.03 ** (index - 2))  # so that the bars do not hide each other
            _points(axes, line, "n", "gap", departures[pick].replace("=", " = "), series_style(index))
        sample_size_axis(axes, rows.n.tolist())
        _gap_axis(axes, rows.loc[rows.departure.isin([departures[pick] for pick in picks])])
    add_legend(figure)
    return figure


def radius(subject: "Subject") -> Figure | None:
    rows = subject.radius()
    if rows.empty or not rows.radius.count():
        return None
    pair = f"{rows.rule.iloc[0]} and {rows.reference.iloc[0]}"
    figure, (axes,) = panels(f"Where {pair} cross: {subject.label}", [""], "n", "|a| at the crossing")
    rows = rows.assign(radius=rows.radius.abs())
    for index, (side, line) in enumerate(rows.dropna(subset=["radius"]).groupby("side")):
        _points(axes, line, "n", "radius", f"{side} a", series_style(index))
    limits = rows.limit_radius.abs().groupby(rows.n).mean()
    if limits.count():
        reach = [limits.index[0] / 1.3, *limits.index, limits.index[-1] * 1.3]
        axes.plot(reach, np.pad(limits.to_numpy(), 1, "edge"), color="black", label="limit", zorder=1)
    sample_size_axis(axes, rows.n.tolist())
    axes.set_ylim(0, 1.15 * max(rows.radius.max(), limits.fillna(0).max()))
    add_legend(figure)
    return figure


Curve = Callable[[pd.DataFrame, str], tuple[np.ndarray, np.ndarray]]


def _at_cells(line: pd.DataFrame, measure: str) -> tuple[np.ndarray, np.ndarray]:
    return line.a.to_numpy(), line[f"limit_{measure}"].to_numpy()


def _limit_curve(subject: "Subject") -> Curve:
    low, high = subject.rows.a.min(), subject.rows.a.max()

    def curve(line: pd.DataFrame, measure: str) -> tuple[np.ndarray, np.ndarray]:
        record, contest = subject.contest(line.cell.iloc[-1])
        rule = next((each.rule for each in contest.contenders if each.name == line.rule.iloc[0]), None)
        if contest.limit is None or rule is None:
            return _at_cells(line, measure)
        start = max(low - 0.25, 0 if record["boundary"] else -np.inf)
        grid = np.linspace(start, high + 0.25, 49 if len(record["gamma_names"]) == 1 else 17)
        return grid, np.array([getattr(limit_at(record, contest.limit, a), measure)(rule) for a in grid])

    return curve


def _by_rule(
    subject: "Subject", rows: pd.DataFrame, measure: str, title: str, label: str, curve: Curve
) -> Figure:
    """A panel for each rule, with a series for each n; or, where cells have no a, against n."""
    names, sizes, has_a = list(rows.rule.unique()), sorted(rows.n.unique()), rows.a.count() > 0
    figure, made = panels(f"{title}: {subject.label}; {_BARS}", names, "a" if has_a else "n", label)
    for axes, name in zip(made, names, strict=True):
        own = rows.loc[rows.rule == name]
        if not has_a:
            _points(axes, own.sort_values("n"), "n", measure, "simulated", series_style(0))
            sample_size_axis(axes, sizes)
            continue
        lines = {n: along_a(own.loc[own.n == n]) for n in sorted(own.n.unique())}
        limits = _draw_limits(axes, {n: curve(line, measure) for n, line in lines.items()})
        for n, line in lines.items():
            _points(axes, line, "a", measure, f"n = {n}", series_style(sizes.index(n)))
        if measure != "coverage":
            _cap_scale(axes, own[measure].to_numpy(), limits)
    # Narrow's risk has no bound; the others are comparable, so they share a scale.
    _share_scale([axes for axes, name in zip(made, names, strict=True) if name != "narrow"])
    for axes, name in zip(made, names, strict=True):
        _mark_missing(axes, rows.loc[rows.rule == name].dropna(subset=["a"]), measure)
    add_legend(figure)
    return figure


def _draw_limits(axes: Axes, curves: dict[int, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """One curve if the limit is much the same at every n, or else one for each n."""
    x, y = curves[max(curves)]
    same = all(np.allclose(np.interp(x_n, x, y), y_n, rtol=0.02, atol=0.005) for x_n, y_n in curves.values())
    for x_n, y_n in [(x, y)] if same else curves.values():
        if np.isfinite(y_n).any():
            marker = "_" if len(x_n) == 1 else ""
            axes.plot(
                x_n,
                y_n,
                color="black",
                linewidth=1.8,
                marker=marker,
                markersize=20,
                label="limit",
                zorder=1.5,
            )
    return np.concatenate([y_n for _, y_n in curves.values()])


def _points(axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: dict[str, Any]) -> None:
    values = rows[y].where(np.isfinite(rows[y]))
    bars = Z95 * rows[f"{y}_se"].fillna(0)
    thin = {"linewidth": 0.8, "elinewidth": 1, "markersize": 4.5 if len(rows) < 20 else 2.5}
    axes.errorbar(rows[x], values, bars, label=label, **thin, **style)
    withheld = values.notna() & rows[f"{y}_se"].isna()
    if any(withheld):
        ring = {"marker": "o", "markersize": 9, "fillstyle": "none", "color": "0.3", "linestyle": ""}
        axes.plot(rows[x][withheld], values[withheld], label="heavy tail: no s.e.", **ring)


def _cap_scale(axes: Axes, values: np.ndarray, limits: np.ndarray) -> None:
    """A few huge values would flatten the rest."""
    finite = values[np.isfinite(values)]
    typical = max(np.nanmax([*limits, 0]), np.median(finite) if len(finite) else 0)
    if typical > 0 and (finite > 4 * typical).any():
        axes.set_ylim(min(finite.min(), 0) - 0.1 * typical, 4 * typical)


def _share_scale(sharing: list[Axes]) -> None:
    ranges = [axes.get_ylim() for axes in sharing if np.isfinite(axes.dataLim.intervaly).all()]
    for axes in sharing if ranges else ():
        axes.set_ylim(np.min(ranges), np.max(ranges))


def _mark_missing(axes: Axes, rows: pd.DataFrame, measure: str) -> None:
    beyond = rows.a[~(rows[measure] <= axes.get_ylim()[1])]
    if len(beyond):
        mark: dict[str, Any] = {"marker": "2", "markersize": 9, "color": "black", "linestyle": ""}
        at_top = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(beyond, [0.98] * len(beyond), label="off the scale, or undefined", **mark | at_top)


def _gap_axis(axes: Axes, rows: pd.DataFrame) -> None:
    """Linear near the limit and logarithmic far from it."""
    bars = Z95 * rows.gap_se.fillna(0)
    low, high = min(1.15 * (rows.gap - bars).min(), -7), max(1.15 * (rows.gap + bars).max(), 7)
    if high > 60:
        axes.set_yscale("symlog", linthresh=10)
        ticks = [-100, -30, -10, 0, 10, 30, *(10**power for power in range(2, 7))]
        axes.set_yticks(ticks, [f"{tick:,}".replace("-", "−") for tick in ticks])
        axes.set_yticks([], minor=True)
        low, high = 1.2 * low, min(1.3 * high, 1e6)
    axes.set_ylim(low, high)
