"""Simulated measures against a or n, drawn over what the limit predicts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics.order import Z95
from ..summary.axes import AXIS, along_axis
from ..summary.least_coverage import least_over_a
from ..summary.measure import Measure, Predictions
from ..summary.measures import BY_NAME
from ..summary.series import along_a, limit_at
from ..tables.summary_table import measure_title
from .style import add_legend, panels, sample_size_axis, series_style
from .subject import Subject

_MOST_DEPARTURES = 5
_SMOOTH_FROM = 13  # points on a curve
_BARS = "with 95% Monte Carlo intervals"

Curve = tuple[np.ndarray, np.ndarray]


def risk(subject: Subject) -> Figure | None:
    """On the R scale where there is one; else n·MSE, or the median absolute error if most are infinite."""
    rows = subject.rows
    half = len(set(rows.rule)) / 2
    usable = (m for m in ("risk", "n_mse") if len(set(rows.rule[np.isfinite(rows[m])])) >= half)
    return of_measure(subject, BY_NAME[next(usable, "median_absolute_error")])


def coverage(subject: Subject) -> Figure | None:
    figure = of_measure(subject, BY_NAME["coverage"])
    for axes in figure.axes if figure else ():
        axes.axhline(subject.rows.level.iloc[0], color="0.5", linewidth=0.8, zorder=1)
    return figure


def least_coverage(subject: Subject) -> Figure | None:
    rows = subject.rows_for(BY_NAME["coverage"])
    if rows.empty or not rows.a.count():
        return None
    rows = least_over_a(rows, subject.reader, subject.reader.request(subject.rules))
    title = f"Least coverage over the study's a, {_BARS}"
    names = list(rows.rule.unique())
    figure, all_axes = panels(title, names, "n", "least coverage", subject.label)
    for axes, name in zip(all_axes, names, strict=True):
        line = rows.loc[rows.rule == name].sort_values("n")
        _points(axes, line, "n", "coverage", "simulated", series_style(0))
        axes.plot(
            line.n, line.limit_coverage, color="black", marker="_", markersize=20, label="limit over all a"
        )
        axes.axhline(rows.level.iloc[0], color="0.5", linewidth=0.8, zorder=1)
        sample_size_axis(axes, rows.n.tolist())
    _share_scale([axes for axes, name in zip(all_axes, names, strict=True) if name != "narrow"])
    add_legend(figure)
    return figure


def gap(subject: Subject) -> Figure | None:
    rows = subject.rows.query("limit_n_mse > 0 and abs(n_mse) < inf")
    if rows.empty:
        return None
    rows = rows.assign(
        gap=100 * (rows.n_mse / rows.limit_n_mse - 1), gap_se=100 * rows.n_mse_se / rows.limit_n_mse
    )
    # Cells are followed across n by the departure as given, since a fixed γ has another a at each n.
    departures = list(rows.sort_values("a").departure.unique())
    labels = {
        departure: f"{kind} = {value.replace('-', '−', 1) if value.startswith('-') else value}"
        for departure, kind, value in zip(
            rows.departure, rows.departure_kind, rows.departure_value, strict=True
        )
    }
    picks = np.linspace(0, len(departures) - 1, _MOST_DEPARTURES).round().astype(int)
    names = [name for name in subject.rows.rule.unique() if name in set(rows.rule)]
    title = f"How far n·MSE is from its limit, {_BARS}"
    figure, all_axes = panels(title, names, "n", "% above the limit", subject.label)
    for axes, name in zip(all_axes, names, strict=True):
        axes.axhspan(-5, 5, color="0.88", linewidth=0, label="within 5%")
        for index, pick in enumerate(dict.fromkeys(picks)):
            line = rows.loc[(rows.rule == name) & (rows.departure == departures[pick])].sort_values("n")
            line = line.assign(n=line.n * 1.03 ** (index - 2))  # so that the bars do not hide each other
            _points(axes, line, "n", "gap", labels[departures[pick]], series_style(index))
        sample_size_axis(axes, rows.n.tolist())
        _gap_axis(axes, rows.loc[rows.departure.isin([departures[pick] for pick in picks])])
    add_legend(figure)
    return figure


def radius(subject: Subject) -> Figure | None:
    rows = subject.radius()
    if rows.empty or not rows.radius.count():
        return None
    pair = f"{rows.rule.iloc[0]} and {rows.reference.iloc[0]}"
    figure, (axes,) = panels(f"Where {pair} cross, {_BARS}", [""], "n", "|a| at the crossing", subject.label)
    rows = rows.assign(radius=rows.radius.abs())
    for index, (side, line) in enumerate(rows.dropna(subset=["radius"]).groupby("side")):
        curve = line.n.to_numpy(), line.radius_at_truth.abs().to_numpy()
        _with_prediction(axes, line, "n", "radius", f"{side} a", series_style(index), curve)
    limits = rows.limit_radius.abs().groupby(rows.n).mean()
    if limits.count():
        reach = [limits.index[0] / 1.3, *limits.index, limits.index[-1] * 1.3]
        axes.plot(reach, np.pad(limits.to_numpy(), 1, "edge"), color="black", label="limit", zorder=1)
    sample_size_axis(axes, rows.n.tolist())
    axes.set_ylim(0, 1.15 * max(rows.radius.max(), limits.fillna(0).max()))
    add_legend(figure)
    return figure


def _limit_curves(subject: Subject, lines: list[pd.DataFrame], measure: Measure) -> list[Curve]:
    """One curve if the limit is much the same at every n, or else one for each n."""
    limits = pd.concat(lines).groupby("a")[f"limit_{measure.name}"].agg(["min", "max", "size"])
    lowest, highest, cells = np.asarray(limits, float).T
    same = np.allclose(lowest, highest, rtol=0.02, atol=0.005, equal_nan=True)
    # Only cells at one a can show that, and a fixed γ has another a at each n.
    shown = lines[-1:] if same and cells.max() == len(lines) else lines
    return [_limit_curve(subject, line, measure) for line in shown]


def _is_of_cells_alone(measure: Measure) -> bool:
    """Whether its theory needs more than one rule and estimand, and so is not drawn between the cells."""
    return measure.is_paired or measure.same_for is not None


def _limit_curve(subject: Subject, line: pd.DataFrame, measure: Measure) -> Curve:
    problem = subject.problem(line.cell.iloc[-1])
    if problem.limit is None or _is_of_cells_alone(measure):
        return line.a.to_numpy(), line[f"limit_{measure.name}"].to_numpy()
    start = max(subject.rows.a.min() - 0.25, 0 if problem.record.boundary else -np.inf)
    grid = np.linspace(start, subject.rows.a.max() + 0.25, 49 if len(problem.record.gamma_names) == 1 else 17)
    return grid, _along(subject, line, measure, grid, is_finite=False)


def _predicted_curve(subject: Subject, line: pd.DataFrame, measure: Measure) -> Curve:
    """Through the cells' own predictions, with more between them where they are few."""
    places, values = line.a.to_numpy(), line[f"{measure.name}_at_truth"].to_numpy()
    if _is_of_cells_alone(measure) or not 1 < len(places) < _SMOOTH_FROM or np.isnan(values).all():
        return places, values
    grid = np.linspace(places[0], places[-1], _SMOOTH_FROM)
    return grid, _along(subject, line, measure, grid, is_finite=True)


def _along(
    subject: Subject, line: pd.DataFrame, measure: Measure, grid: np.ndarray, *, is_finite: bool
) -> np.ndarray:
    """The limit, or the finite-n prediction, of one rule's measure at each a."""
    cell, heading = subject.reader.stored[line.cell.iloc[-1]], line.rule.iloc[0]
    problem = subject.problem(cell.record.cell)
    if measure.of_intervals:
        methods = [each.method for each in problem.intervals if each.label == heading][:1]
        place = [each.label for each in replace(problem, methods=methods).intervals].index(heading)
    else:
        methods, place = [each for each in problem.methods if each.name == heading], 0

    def predicted(a: float) -> float:
        finite = cell.predictor.at(a)[problem.place] if is_finite else None
        if problem.limit is None or (is_finite and finite is None):
            return np.nan
        there = replace(problem, methods=methods, limit=limit_at(cell.record, problem.limit, a))
        return np.ravel(measure.limit(Predictions(there, cell.plan, None, finite)))[place]

    return np.array([predicted(float(a)) for a in grid])


def of_measure(subject: Subject, measure: Measure) -> Figure | None:
    """A panel for each rule, with a series for each n; or, where cells have no a, against n."""
    rows, column = subject.rows_for(measure), measure.name
    if rows.empty:
        return None
    names, sizes, has_a = list(rows.rule.unique()), sorted(rows.n.unique()), rows.a.count() > 0
    title = measure_title(measure, rows, subject.reader)
    label = column if column in ("risk", "coverage") else title
    figure, all_axes = panels(
        f"{title}, {_BARS}", names, subject.across or ("a" if has_a else "n"), label, subject.label
    )
    for axes, name in zip(all_axes, names, strict=True):
        own = rows.loc[rows.rule == name]
        if not np.isfinite(own[column]).any():
            axes.text(0.5, 0.7, "infinite or undefined", transform=axes.transAxes, ha="center", color="0.3")
        if subject.across:
            _against_axis(axes, own, column, subject.across)
            continue
        if not has_a:
            line = own.sort_values("n")
            curve = line.n.to_numpy(), line[f"{column}_at_truth"].to_numpy()
            _with_prediction(axes, line, "n", column, "simulated", series_style(0), curve)
            sample_size_axis(axes, sizes)
            continue
        lines = {n: along_a(own.loc[own.n == n]) for n in sorted(own.n.unique())}
        limits = _draw_limits(axes, _limit_curves(subject, list(lines.values()), measure))
        for n, line in lines.items():
            style = series_style(sizes.index(n))
            _with_prediction(
                axes, line, "a", column, f"n = {n}", style, _predicted_curve(subject, line, measure)
            )
        if column != "coverage":
            _cap_scale(axes, own[column].to_numpy(), limits)
    # Narrow's risk has no bound in a; the others are comparable, so they share a scale.
    _share_scale([axes for axes, name in zip(all_axes, names, strict=True) if name != "narrow" or not has_a])
    for axes, name in zip(all_axes, names, strict=True):
        if not subject.across:
            _mark_missing(axes, rows.loc[rows.rule == name].dropna(subset=["a"]), column)
    add_legend(figure)
    return figure


def _against_axis(axes: Axes, rows: pd.DataFrame, column: str, axis: str) -> None:
    """A series for each n and departure. Values that are not all numbers are evenly spaced."""
    if axis == "n":
        rows, keys = rows.assign(place=rows.n), ["departure"]
        sample_size_axis(axes, rows.n.tolist())
    else:
        rows, keys = rows if AXIS in rows else along_axis(rows, axis), ["n", "departure"]
        rows = rows.assign(place=pd.to_numeric(rows[AXIS], errors="coerce"))
        if rows.place.count() < len(rows):
            places, names = pd.factorize(rows[AXIS])
            rows = rows.assign(place=places)
            axes.set_xticks(range(len(names)), list(names), rotation=20)
    for index, (_, line) in enumerate(rows.groupby(keys, sort=False)):
        line, style = line.sort_values("place"), series_style(index)
        label = ("" if axis == "n" else f"n={line.n.iloc[0]}, ") + line.departure.iloc[0]
        _points(axes, line, "place", column, label, style | {"linestyle": ""})
        axes.plot(line.place, line[f"limit_{column}"], color=style["color"], linewidth=1.1)
    axes.plot([], [], color="0.45", linewidth=1.1, label="limit")


def _draw_limits(axes: Axes, curves: list[Curve]) -> np.ndarray:
    style: dict[str, Any] = {"color": "black", "linewidth": 1.8 if len(curves) == 1 else 1, "zorder": 1.5}
    for x, y in curves:
        if np.isfinite(y).any():
            axes.plot(x, y, marker="_" if len(x) == 1 else "", markersize=20, label="limit", **style)
    return np.concatenate([y for _, y in curves])


def _with_prediction(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: dict[str, Any], predicted: Curve
) -> None:
    """The line through a series is its prediction where it has one, and else only joins its points."""
    if np.isfinite(predicted[1]).sum() > 1:
        axes.plot(*predicted, color=style["color"], linestyle=style["linestyle"], linewidth=1.1, scaley=False)
        axes.plot([], [], color="0.45", linestyle="--", linewidth=1.1, label="predicted for each n")
        style = style | {"linestyle": ""}
    _points(axes, rows, x, y, label, style)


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
