"""All rules on one axis: a panel for each n, or for whatever else is not along that axis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..summary.measure import Measure
from . import marks, theory
from .marks import BARS, Style
from .style import add_legend, panels, series_style
from .subject import Subject

_MOST_PANELS = 11
_MOST_OVERLAID = 3  # with more rules than this, their limits have a panel of their own
_MARKERS_ON_A_LIMIT = 5


def rules(subject: Subject, measure: Measure | None = None) -> Figure:
    measure = compared_measure(subject, measure)
    rows, abscissa = marks.placed(subject, marks.rows_with_values(subject, measure))
    column, is_along_a = measure.name, marks.is_along_a(rows, abscissa)
    styles = rule_styles(rows)
    every = marks.groups(subject, rows, abscissa)
    shown = marks.spaced(list(every), _MOST_PANELS)
    groups = [theory.with_predictions(subject, every[name], measure) for name in shown]
    label = subject.title(measure, rows)
    title = f"{label}, {BARS}" + (
        f" ({len(shown)} of {len(every)} panels)" if len(shown) < len(every) else ""
    )
    is_apart = is_along_a and len(styles) > _MOST_OVERLAID and any(rows[f"limit_{column}"].notna())
    is_apart = is_apart and rows.a.nunique() > 1
    if is_apart:
        shown.append(f"limit, for {shown[-1]}" if theory.limit_depends_on_n(rows, measure) else "limit")
    figure, all_axes = panels(title, shown, abscissa.label, label, subject.label, subject.look, roomy=True)
    has_dashes = is_along_a and len(styles) > _MOST_OVERLAID
    lines = {key: style if has_dashes else style | {"linestyle": "-"} for key, style in styles.items()}
    for axes, group in zip(all_axes, groups, strict=False):
        if is_along_a:
            _draw_along_a(axes, subject, group, measure, lines, with_limits=not is_apart)
            continue
        for (heading, style), shift in zip(styles.items(), marks.shifts(len(styles)), strict=True):
            marks.series_in_cells(
                axes, group.loc[group.heading == heading], column, abscissa, "", style, shift
            )
    if is_apart:
        _draw_limits(all_axes[-1], theory.limit_curves(subject, groups[-1], measure), styles)
    marks.finish_axis(figure, all_axes, rows, abscissa)
    for axes in all_axes:
        marks.mark_nominal(axes, rows, measure)
    marks.share_scale(all_axes)
    if is_along_a:
        frame_the_bounded(all_axes, pd.concat(groups), column)
    for axes, group in zip(all_axes, groups, strict=False):
        for heading, line in group.groupby("heading") if column != "test_size" else ():
            marks.mark_missing(axes, line, column, styles[str(heading)]["color"])
    has_lines = not abscissa.categories and rows.place.nunique() > 1
    add_legend(
        figure, rule_keys(rows, lines if has_lines else {k: v | {"linestyle": ""} for k, v in lines.items()})
    )
    return figure


def compared_measure(subject: Subject, given: Measure | None) -> Measure:
    """By default the ratio to wide, which takes out what all rules share; failing that, n·MSE."""
    if given:
        return marks.readable(subject, given)
    rows = subject.rows
    has_ratio = np.isfinite(rows.ratio[rows.rule != rows.reference]).any() and (rows.reference != "").all()
    return marks.usual_measure(subject, "ratio" if has_ratio else "n_mse")


def rule_styles(rows: pd.DataFrame) -> dict[str, Style]:
    return {heading: series_style(index) for index, heading in enumerate(rows.heading.unique())}


def rule_keys(rows: pd.DataFrame, styles: dict[str, Style]) -> list[tuple[Line2D, str]]:
    names = dict(zip(rows.heading, rows.name, strict=True))
    return [(Line2D([], [], **style), names[heading]) for heading, style in styles.items()]


def frame_the_bounded(all_axes: Sequence[Axes], rows: pd.DataFrame, column: str) -> None:
    """Narrow's error grows without bound, and a heavy tail can be huge: both may leave the frame."""
    bounded = rows.loc[(rows.heading != "narrow") & np.isfinite(rows[f"{column}_se"])]
    values = np.r_[bounded[column], bounded[f"limit_{column}"], rows[column][~(rows.a.abs() > 1)]]
    values = values[np.isfinite(values)]
    if bounded.heading.nunique() < 2 or np.ptp(values) == 0:
        return
    (low, high), reach = all_axes[0].get_ylim(), np.ptp(values)
    if high - low > 1.6 * reach:
        below = 0.06 if rows[column].min() >= values.min() else 0.2
        for axes in all_axes:
            axes.set_ylim(max(low, values.min() - below * reach), min(high, values.max() + 0.2 * reach))


def _draw_along_a(
    axes: Axes,
    subject: Subject,
    rows: pd.DataFrame,
    measure: Measure,
    styles: dict[str, Style],
    *,
    with_limits: bool,
) -> None:
    for heading, curve in theory.predicted_curves(subject, rows, measure).items():
        line = rows.loc[rows.heading == heading]
        marks.with_prediction(axes, line, "a", measure.name, "", styles[heading], curve)
    for heading, curve in theory.limit_curves(subject, rows, measure).items() if with_limits else ():
        marks.dashed_limit(axes, curve, styles[heading], is_joined=len(curve[0]) > 1)


def _draw_limits(axes: Axes, curves: theory.Curves, styles: dict[str, Style]) -> None:
    for index, (heading, (x, y)) in enumerate(curves.items()):
        # Staggered, so that curves which coincide still show their own markers.
        step = max(len(x) // _MARKERS_ON_A_LIMIT, 1)
        every = (index * step // len(curves), step)
        axes.plot(x, y, markevery=every, markerfacecolor="white", **styles[heading])
