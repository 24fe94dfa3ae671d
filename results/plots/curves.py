"""Simulated measures with a panel for each rule, drawn over what the theory predicts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics.order import Z95
from ..summary.least_coverage import least_over_a
from ..summary.measure import Measure
from ..summary.measures import BY_NAME
from . import marks, theory
from .marks import BARS, NoFigure
from .style import SMALL, add_legend, panels, sample_size_axis, series_style
from .subject import Subject

_MOST_DEPARTURES = 5
_MOST_SERIES = 7


def risk(subject: Subject) -> Figure:
    """On the R scale where there is one; else n·MSE, or the median absolute error if most are infinite."""
    return of_measure(subject, marks.usual_measure(subject, "risk"))


def coverage(subject: Subject) -> Figure:
    return of_measure(subject, BY_NAME["coverage"])


def least_coverage(subject: Subject) -> Figure:
    rows = subject.rows_for(BY_NAME["coverage"])
    if rows.empty or not rows.a.count():
        raise NoFigure("it needs a grid of a, and `intervals = 0.9`")
    rows = least_over_a(rows, subject.reader, subject.reader.request(subject.rules))
    title = f"Least coverage over the study's a, {BARS}"
    names = dict(zip(rows.heading, rows.name, strict=True))
    figure, all_axes = panels(title, list(names.values()), "n", "least coverage", subject.label, subject.look)
    for axes, heading in zip(all_axes, names, strict=True):
        line = rows.loc[rows.heading == heading].sort_values("n")
        marks.points(axes, line, "n", "coverage", "simulated", series_style(0))
        axes.plot(
            line.n, line.limit_coverage, color="black", marker="_", markersize=10, label="limit over all a"
        )
        marks.mark_nominal(axes, rows, BY_NAME["coverage"])
        sample_size_axis(axes, rows.n.tolist())
    marks.share_scale([axes for axes, heading in zip(all_axes, names, strict=True) if heading != "narrow"])
    add_legend(figure)
    return figure


def gap(subject: Subject) -> Figure:
    rows = subject.rows.query("limit_n_mse > 0 and abs(n_mse) < inf")
    if rows.empty:
        raise NoFigure("it needs a finite n·MSE with a limit")
    rows = rows.assign(
        gap=100 * (rows.n_mse / rows.limit_n_mse - 1), gap_se=100 * rows.n_mse_se / rows.limit_n_mse
    )
    # Cells are followed across n by the departure as given, since a fixed γ has another a at each n.
    departures = marks.spaced(list(rows.sort_values("a").departure.unique()), _MOST_DEPARTURES)
    rows = rows.loc[rows.departure.isin(departures)]
    labels = {row.departure: marks.departure_label(row) for row in rows.itertuples()}
    rules = [name for name in subject.rows.rule.unique() if name in set(rows.rule)]
    title, names = f"How far n·MSE is from its limit, {BARS}", list(map(subject.look.name, rules))
    figure, all_axes = panels(title, names, "n", "% above the limit", subject.label, subject.look)
    for axes, rule in zip(all_axes, rules, strict=True):
        axes.axhspan(-5, 5, color="0.88", linewidth=0, label="within 5%")
        for index, departure in enumerate(departures):
            line = rows.loc[(rows.rule == rule) & (rows.departure == departure)].sort_values("n")
            line = line.assign(n=line.n * 1.03 ** (index - 2))  # so that the bars do not hide each other
            marks.points(axes, line, "n", "gap", labels[departure], series_style(index))
        sample_size_axis(axes, rows.n.tolist())
        _gap_axis(axes, rows)
    add_legend(figure)
    return figure


def radius(subject: Subject) -> Figure:
    rows = subject.radius()
    if rows.empty or not rows.radius.count():
        raise NoFigure("it needs a grid of a that brackets a crossing")
    look = subject.look
    title = f"Where {look.name(rows.rule.iloc[0])} and {look.name(rows.reference.iloc[0])} cross, {BARS}"
    figure, (axes,) = panels(title, [""], "n", "|a| at the crossing", subject.label, look)
    rows = rows.assign(radius=rows.radius.abs())
    for index, (side, line) in enumerate(rows.dropna(subset=["radius"]).groupby("side")):
        curve = line.n.to_numpy(), line.radius_at_truth.abs().to_numpy()
        marks.with_prediction(axes, line, "n", "radius", f"{side} a", series_style(index), curve)
    limits = rows.limit_radius.abs().groupby(rows.n).mean()
    if limits.count():
        reach = [limits.index[0] / 1.3, *limits.index, limits.index[-1] * 1.3]
        axes.plot(reach, np.pad(limits.to_numpy(), 1, "edge"), color="black", label="limit", zorder=1)
    sample_size_axis(axes, rows.n.tolist())
    axes.set_ylim(0, 1.15 * max(rows.radius.max(), limits.fillna(0).max()))
    add_legend(figure)
    return figure


def of_measure(subject: Subject, measure: Measure) -> Figure:
    """A panel for each rule, with a series for each n, or for whatever else is not along the axis."""
    measure = marks.readable(subject, measure)
    rows, abscissa = marks.placed(subject, marks.rows_with_values(subject, measure))
    column, is_along_a = measure.name, marks.is_along_a(rows, abscissa)
    every = marks.groups(subject, rows, abscissa)
    shown = list(every) if is_along_a else marks.spaced(list(every), _MOST_SERIES)
    series = {label: theory.with_predictions(subject, every[label], measure) for label in shown}
    rows = pd.concat(series.values())
    names = dict(subject.rows_for(measure)[["heading", "name"]].to_numpy().tolist())
    title = subject.title(measure, rows)
    label = column if column in ("risk", "coverage") else title
    title += f", {BARS}" + (f" ({len(shown)} of {len(every)} series)" if len(shown) < len(every) else "")
    about = subject.setting if measure.same_for else subject.label
    figure, all_axes = panels(
        title,
        list(names.values()),
        abscissa.label,
        label,
        about,
        subject.look,
        roomy=bool(abscissa.categories),
    )
    by_heading = dict(zip(names, all_axes, strict=True))
    if is_along_a:
        _draw_along_a(subject, by_heading, series, measure)
    else:
        for index, (name, shift) in enumerate(zip(series, marks.shifts(len(series)), strict=True)):
            for heading, line in series[name].groupby("heading", sort=False):
                marks.series_in_cells(
                    by_heading[heading], line, column, abscissa, name, series_style(index), shift
                )
    marks.finish_axis(figure, all_axes, rows, abscissa)
    for axes in all_axes:
        marks.mark_nominal(axes, rows, measure)
    # Narrow's risk has no bound in a; the others are comparable, so they share a scale.
    marks.share_scale([axes for key, axes in by_heading.items() if key != "narrow" or not rows.a.count()])
    for heading, axes in by_heading.items():
        own = rows.loc[rows.heading == heading]
        if not np.isfinite(own[column]).any():
            axes.text(0.5, 0.5, "infinite or\nundefined", transform=axes.transAxes, ha="center", size=SMALL)
        elif column != "test_size":
            marks.mark_missing(axes, own, column)
    add_legend(figure)
    return figure


def _draw_along_a(
    subject: Subject, by_heading: dict[str, Axes], series: dict[str, pd.DataFrame], measure: Measure
) -> None:
    """One limit for a rule if it is much the same at every n, or else one for each n."""
    rows, column = pd.concat(series.values()), measure.name
    moving = {key for key, own in rows.groupby("heading") if theory.limit_depends_on_n(own, measure)}
    limits: dict[str, list[float]] = {heading: [] for heading in by_heading}
    for index, (name, at_n) in enumerate(series.items()):
        predicted, is_last = theory.predicted_curves(subject, at_n, measure), index == len(series) - 1
        for heading, curve in predicted.items():
            line = at_n.loc[at_n.heading == heading]
            marks.with_prediction(by_heading[heading], line, "a", column, name, series_style(index), curve)
        curves = theory.limit_curves(subject, at_n, measure, margin=0.25) if moving or is_last else {}
        for heading, (x, y) in curves.items():
            if (is_last or heading in moving) and np.isfinite(y).any():
                style = {"linewidth": 0.7 if heading in moving else 1.3, "marker": "_" if len(x) == 1 else ""}
                by_heading[heading].plot(
                    x, y, color="black", markersize=12, zorder=1.5, label="limit", **style
                )
                limits[heading] += y.tolist()
    if measure.ranks or column.endswith(("error", "length")):
        for heading, axes in by_heading.items():
            _cap_scale(axes, rows.loc[rows.heading == heading, column].to_numpy(), limits[heading])


def _cap_scale(axes: Axes, values: np.ndarray, limits: list[float]) -> None:
    """A few huge values would flatten the rest."""
    finite = values[np.isfinite(values)]
    typical = max(np.nanmax([*np.abs(limits), 0]), np.median(abs(finite)) if len(finite) else 0)
    if 0 < typical < np.inf and (finite > 4 * typical).any():
        axes.set_ylim(min(finite.min(), 0) - 0.1 * typical, 4 * typical)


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
