"""Rücker and Schwarzer's (2014) nested-loop plot: every cell of a scenario in a row, one step each."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics.order import Z95
from ..summary.axes import varying_axes
from ..summary.measure import Measure
from . import marks
from .look import COLUMN, PAGE
from .marks import BARS, NoFigure
from .rules import compared_measure, frame_the_bounded, rule_keys, rule_styles
from .style import SMALL, add_legend, blank_figure
from .subject import Subject
from .text import LINE, wrapped

_MOST_IN_A_COLUMN = 24  # cells
_MOST_MARKERS = 64  # on each rule's line
_MOST_LISTED = 8  # of a loop's values
_STAIR = 0.16  # inches


def nested_loop(subject: Subject, measure: Measure | None = None) -> Figure:
    measure = compared_measure(subject, measure)
    rows, look, column = marks.rows_with_values(subject, measure), subject.look, measure.name
    cells = rows.drop_duplicates("cell").set_index("cell")
    loops = _loops(cells)
    if not loops:
        raise NoFigure("it needs several cells of one scenario")
    ranks = pd.DataFrame({name: values.cat.codes for name, values in loops.items()}).sort_values(list(loops))
    rows = rows.assign(place=rows.cell.map({cell: k + 0.5 for k, cell in enumerate(ranks.index)}))

    width = look.width or (COLUMN if len(cells) <= _MOST_IN_A_COLUMN else PAGE)
    captions = [
        wrapped(look.plain(_caption(name, values)), width - 0.8, look.math, SMALL)
        for name, values in loops.items()
    ]
    heights = [min(0.6 * width, 2.8), sum(LINE * len(each.splitlines()) + _STAIR + 0.06 for each in captions)]
    label = subject.title(measure, rows)
    figure = blank_figure(f"{label}, {BARS}\n{subject.label}", width, sum(heights) + 0.35, look)
    axes, below = figure.subplots(2, sharex=True, height_ratios=heights)
    axes.set_ylabel(wrapped(label if look.ylabel is None else look.ylabel, heights[0], look.math))
    x_label = f"the {len(cells)} cells, in nested loops" if look.xlabel is None else look.xlabel
    below.set_xlabel(wrapped(x_label, width - 0.8, look.math))

    styles, edges = rule_styles(rows), np.arange(len(cells) + 1)
    step = -(-len(cells) // _MOST_MARKERS)
    for index, ((heading, style), shift) in enumerate(
        zip(styles.items(), marks.shifts(len(styles)), strict=True)
    ):
        line = rows.loc[rows.heading == heading].set_index("cell").reindex(ranks.index)
        values, errors = (
            line[column].where(np.isfinite(line[column])).to_numpy(),
            line[f"{column}_se"].to_numpy(),
        )
        axes.stairs(
            values, edges, baseline=None, color=style["color"], linestyle=style["linestyle"], linewidth=0.7
        )
        places, every = edges[:-1] + 0.5 + shift, (index % step, step)
        axes.errorbar(
            places,
            values,
            Z95 * errors,
            elinewidth=0.5,
            markersize=2.4,
            markevery=every,
            **style | {"linestyle": ""},
        )
    marks.mark_nominal(axes, rows, measure)
    frame_the_bounded([axes], rows, column)
    for heading, line in rows.groupby("heading") if column != "test_size" else ():
        marks.mark_missing(axes, line, column, styles[str(heading)]["color"])
    for edge in np.flatnonzero(np.diff(ranks.iloc[:, 0])) + 1 if len(loops) > 1 else ():
        axes.axvline(edge, color="0.75", linewidth=0.5, zorder=0)
    axes.set(xlim=(0, len(cells)), xticks=[])
    _draw_loops(below, ranks, captions)
    add_legend(figure, rule_keys(rows, styles))
    return figure


def _loops(cells: pd.DataFrame) -> dict[str, pd.Series]:
    """What varies, from the outermost loop inwards, as ordered categories."""
    kinds = cells.departure_kind.unique()
    departure = {kinds[0]: cells.departure_value} if len(kinds) == 1 else {"departure": cells.departure}
    loops = {}
    for name, values in [*varying_axes(cells).items(), ("n", cells.n.astype(str)), *departure.items()]:
        levels = values.drop_duplicates()
        numbers = pd.Series(pd.to_numeric(levels, errors="coerce"))
        if len(levels) > 1:
            levels = levels.loc[numbers.sort_values(kind="stable", na_position="first").index]
            loops[name] = values.astype(pd.CategoricalDtype(list(levels), ordered=True))
    return loops


def _caption(name: str, values: pd.Series) -> str:
    levels = [f"−{each[1:]}" if each.startswith("-") else each for each in values.cat.categories]
    if len(levels) > _MOST_LISTED:
        levels = [*levels[:2], "…", f"{levels[-1]} ({len(levels)} values)"]
    return f"{name}: " + ("; " if any("," in each for each in levels) else ", ").join(levels)


def _draw_loops(axes: Axes, ranks: pd.DataFrame, captions: list[str]) -> None:
    """Under each loop's values, a stair that rises through them. Heights are in inches, downwards."""
    top = 0.0
    for (_, rank), caption in zip(ranks.items(), captions, strict=True):
        axes.text(0, top, caption, va="top", size=SMALL)
        top -= LINE * len(caption.splitlines()) + _STAIR
        stair = top + _STAIR * rank.to_numpy() / rank.max()
        axes.stairs(stair, np.arange(len(rank) + 1), baseline=None, color="0.3", linewidth=0.6)
        top -= 0.06
    axes.set(ylim=(top, 0), yticks=[])
    axes.spines[:].set_visible(False)
