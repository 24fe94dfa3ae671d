"""One look for every figure: colour-blind-safe colours, with markers and dashes that survive greyscale."""

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...estimators.errors import unknown
from ..display.page import one_line
from ..files import write_atomically

FORMATS = ("png", "pdf", "svg")
# Okabe and Ito's palette, without the yellow that white paper hides.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 3)))
_SETTINGS: Any = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    # A dollar sign in a user's name is not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "misspec",
}


class Picture(Figure):
    """A figure that a notebook shows, though pyplot knows nothing of it."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def styled() -> Any:
    """The context in which figures are built."""
    return matplotlib.rc_context(_SETTINGS)


def series_style(index: int) -> dict[str, Any]:
    """The colour, marker and dashes of the index-th series."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def panels(title: str, names: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """A figure with a titled panel for each name."""
    count = len(names)
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    rows = math.ceil(count / columns)
    size = (6.4, 4.4) if count == 1 else (max(2.5 * columns + 0.5, 7.5), 2.4 * rows + 1.2)
    figure = Picture(figsize=size, layout="constrained")
    figure.suptitle(textwrap.fill(one_line(title), int(10.5 * size[0])), fontsize=11)
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for index, (axes, name) in enumerate(zip(made, names, strict=True)):
        axes.set_title(textwrap.fill(one_line(name), 28))
        axes.set_xlabel(x_label if index + columns >= count else "")
        axes.set_ylabel(y_label if index % columns == 0 else "")
    return figure, made


def add_legend(figure: Figure) -> None:
    """One legend for all panels, under them."""
    handles = {}
    for axes in figure.axes:
        drawn, labels = axes.get_legend_handles_labels()
        handles |= dict(zip(labels, drawn, strict=True))
    if handles:
        fitting = int(11 * figure.get_figwidth() / (max(map(len, handles)) + 8))
        columns = math.ceil(len(handles) / math.ceil(len(handles) / max(fitting, 1)))
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns)


def sample_size_axis(axes: Axes, sizes: Sequence[int]) -> None:
    ticks = sorted(set(sizes))
    ticks = ticks[:: math.ceil(len(ticks) / 5)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [str(size) for size in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(min(sizes) / 1.3, max(sizes) * 1.3)


def figure_bytes(figure: Figure, format: str) -> bytes:
    if format not in FORMATS:
        raise unknown("figure format", format, FORMATS)
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format=format, dpi=150)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PNG, PDF or SVG file, as its suffix says."""
    write_atomically(path, figure_bytes(figure, path.suffix.removeprefix(".").lower()))
