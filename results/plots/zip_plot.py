"""Morris, White and Crowther's (2019) zip plot: a cell's intervals, ranked by how nearly they miss."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics.order import Z95
from ..summary.measures import BY_NAME
from .distributions import cell_label, replicates_shown, telling_cells
from .marks import rows_with_values
from .style import PALE_BLUE, add_legend, panels
from .subject import Subject

_MOST_INTERVALS = 2000  # more than a printed panel can resolve
_MISSING = "#A63F00"


def zip_plot(subject: Subject) -> Figure:
    """At the smallest n and the a nearest 1."""
    rows = rows_with_values(subject, BY_NAME["coverage"])
    cell = telling_cells(subject).iloc[0]
    problem, rows = subject.problem(cell.cell), rows.loc[rows.cell == cell.cell]
    names = dict(zip(rows.heading, rows.name, strict=True))
    fits = [problem.fits(batch) for batch in subject.batches(cell.cell, _MOST_INTERVALS)]
    with np.errstate(invalid="ignore", over="ignore"):
        ends = {
            each.label: np.hstack([each.kind.ends(each.method.rule, part, cell.level) for part in fits])
            for each in problem.intervals
            if each.label in names
        }
    count = sum(len(part.z) for part in fits)
    title = f"{100 * cell.level:g}% intervals at {cell_label(cell)}: {replicates_shown(count, cell)}"
    y_label = "centile of |error|/length"
    figure, all_axes = panels(title, list(names.values()), "interval", y_label, subject.label, subject.look)
    for axes, heading in zip(all_axes, names, strict=True):
        low, high = ends[heading]
        _draw_zip(axes, low, high, cell.true_value, cell.level)
    every = np.hstack(list(ends.values()))
    left, right = np.quantile(np.append(every[np.isfinite(every)], cell.true_value), [0.002, 0.998])
    left, right = min(left, cell.true_value), max(right, cell.true_value)
    margin = 0.05 * (right - left) or 1
    for axes in all_axes:
        axes.set(xlim=(left - margin, right + margin), ylim=(0, 100), yticks=[0, 50, 100 * cell.level])
    add_legend(figure)
    return figure


def _draw_zip(axes: Axes, low: np.ndarray, high: np.ndarray, true_value: float, level: float) -> None:
    """An interval covers if its middle is within one half-length. An undefined one leaves a gap on top."""
    covers, count = (low <= true_value) & (true_value <= high), len(low)
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = np.abs(low + high - 2 * true_value) / (high - low)
    order = np.lexsort((distance, ~covers))
    # An end at infinity is drawn far outside the frame.
    far = 1e3 * np.max(np.abs([low, high]), where=np.isfinite([low, high]), initial=1)
    low, high, covers = np.clip(low[order], -far, far), np.clip(high[order], -far, far), covers[order]
    centiles = 100 * (np.arange(count) + 0.5) / count
    for chosen, colour, label in ((covers, PALE_BLUE, "covers"), (~covers, _MISSING, "misses")):
        axes.hlines(centiles[chosen], low[chosen], high[chosen], color=colour, linewidth=0.3)
        axes.plot([], [], color=colour, linewidth=3, label=label)
    axes.axvline(true_value, color="black", linewidth=0.7, label="true value")
    axes.axhline(100 * level, color="0.3", linewidth=0.6, label="nominal level")
    share = covers.mean()
    reach = Z95 * math.sqrt(share * (1 - share) / count)
    for end in (share - reach, share + reach):
        axes.axhline(100 * end, color="black", linewidth=0.5, linestyle=":", label="coverage ± 1.96 s.e.")
    axes.grid(visible=False)
