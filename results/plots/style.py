"""One look for every figure: colour-blind-safe colours, with markers and dashes that survive greyscale."""

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

from ...estimators.errors import unknown
from ..storage.files import write_atomically
from ..tables.page import one_line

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


def panels(
    title: str, names: Sequence[str], x_label: str, y_label: str, subject: str = ""
) -> tuple[Figure, list[Axes]]:
    """A figure with a titled panel for each name. The `subject` has a line of its own, under the title."""
    count = len(names)
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    rows = math.ceil(count / columns)
    size = (6.4, 4.4) if count == 1 else (max(2.5 * columns + 0.5, 7.5), 2.4 * rows + 1.2)
    figure = Picture(figsize=size, layout="constrained")
    lines = (line for text in (title, subject) for line in _even_lines(one_line(text), int(11.5 * size[0])))
    figure.suptitle("\n".join(lines), fontsize=11)
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for index, (axes, name) in enumerate(zip(made, names, strict=True)):
        axes.set_title(textwrap.fill(one_line(name), 28))
        axes.set_xlabel(x_label if index + columns >= count else "")
        axes.set_ylabel(y_label if index % columns == 0 else "")
    return figure, made


def _even_lines(text: str, width: int) -> list[str]:
    """Lines of much the same length, so that no word is left alone."""
    count = math.ceil(len(text) / width) or 1
    return textwrap.wrap(text, min(width, len(text) // count + 12))


def add_legend(figure: Figure) -> None:
    """One legend for all panels, under them. Series with error bars come first."""
    handles = {}
    for axes in figure.axes:
        drawn, labels = axes.get_legend_handles_labels()
        handles |= dict(zip(labels, drawn, strict=True))
    if handles:
        labels = sorted(handles, key=lambda label: not isinstance(handles[label], ErrorbarContainer))
        room = 12 * figure.get_figwidth()
        fitting = len(labels) if _length(labels) < room else int(room / _length([max(labels, key=len)]))
        columns = math.ceil(len(labels) / math.ceil(len(labels) / max(fitting, 1)))
        figure.legend([handles[label] for label in labels], labels, loc="outside lower center", ncols=columns)


def _length(labels: list[str]) -> int:
    """In characters, with their symbols."""
    return sum(len(label) + 8 for label in labels)


def sample_size_axis(axes: Axes, sizes: Sequence[int]) -> None:
    """A logarithmic axis with a tick at each size, and a label wherever there is room for one."""
    ticks, low, high = sorted(set(sizes)), min(sizes) / 1.3, max(sizes) * 1.3
    characters = 22 if len(axes.figure.axes) > 1 else 55
    labelled = [ticks[-1]]
    for size in ticks[-2::-1]:
        room = characters * math.log(labelled[-1] / size) / math.log(high / low)
        if room > len(f"{size}{labelled[-1]}") / 2 + 0.7:
            labelled.append(size)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [str(size) * (size in labelled) for size in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(low, high)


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
