"""One look for every figure: a journal's sizes, colour-blind-safe colours, and marks for greyscale."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

from ...estimators.errors import MisspecError, unknown
from ..storage.files import write_atomically
from .look import COLUMN, PAGE, PLAIN, Look
from .text import LINE, SIZE, text_width, wrapped

FORMATS = ("png", "pdf", "svg")
# Okabe and Ito's palette, without the yellow that white paper hides.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_PALE_IN_GREY = COLOURS[3:6]
PALE_BLUE = "#A3D3F1"
SMALL = 7  # points: ticks and remarks
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 3)), (0, (2.5, 1)))
_Y_AXIS = 0.45  # inches taken by the label and ticks at the left
_X_AXIS = 0.25  # and by the ticks under each row
_LEGEND_KEY = 3.9 * SIZE / 72  # a legend's symbol, with the space around it
_SETTINGS: Any = {
    "font.size": SIZE,
    "figure.titlesize": SIZE,
    "figure.labelsize": SIZE,
    "axes.titlesize": SIZE,
    "axes.titlepad": 3,
    "axes.titley": 1.0,  # finding a place for each title would lay out every axis twice more
    "axes.labelsize": SIZE,
    "axes.labelpad": 2,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"labelsize": SMALL, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}.items()
    },
    "legend.fontsize": SIZE,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0.1,
    "legend.borderaxespad": 0.2,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0.6,
    "hatch.linewidth": 0.5,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "savefig.dpi": 300,
    "svg.hashsalt": "misspec",
}
# Journals refuse Type 3 fonts, which are Matplotlib's default.
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}


class Picture(Figure):
    """A figure that is saved as it was styled, and that a notebook shows without pyplot."""

    look: Look = PLAIN

    def savefig(self, fname: Any, **options: Any) -> None:
        """As `Figure.savefig`, with TrueType fonts in PDF and PostScript."""
        # PdfPages embeds its fonts when it is closed, and its pages must agree with the settings then.
        fonts = {} if hasattr(fname, "savefig") else _TRUETYPE
        with styled(self.look), matplotlib.rc_context(fonts):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=160)


def styled(look: Look = PLAIN) -> Any:
    """The context in which figures are built. A dollar sign is not mathematics unless the user says so."""
    return matplotlib.rc_context(_SETTINGS | {"text.parse_math": look.math})


def series_style(index: int) -> dict[str, Any]:
    """The colour, marker and dashes of the index-th series."""
    colour = COLOURS[index % len(COLOURS)]
    return {
        "color": colour,
        "markeredgecolor": "0.2" if colour in _PALE_IN_GREY else colour,
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def blank_figure(title: str, width: float, height: float, look: Look) -> Picture:
    """`height` is that of the panels: the title and the legend add their own."""
    title = wrapped(title if look.title is None else look.title, width - 0.1, look.math)
    figure = Picture(figsize=(width, look.height or height), layout="constrained")
    figure.look = look
    if title:
        figure.suptitle(title)
        _make_room(figure, _height_of(title) + 0.08)
    return figure


def panels(
    title: str,
    names: Sequence[str],
    x_label: str,
    y_label: str,
    subject: str = "",
    look: Look = PLAIN,
    *,
    roomy: bool = False,
) -> tuple[Picture, list[Axes]]:
    """A figure with a titled panel for each name. The `subject` has a line of its own, under the title.

    It is a column wide if the panels then fit on a page. `roomy` panels are for many curves each.
    """
    count, narrowest = len(names), 2.0 if roomy else 1.35
    fits_a_column = count <= (3 if roomy else 8) and not (look.is_for_screen and (roomy or count > 1))
    width = look.width or (COLUMN if fits_a_column else PAGE)
    rows = math.ceil(count / max(int((width - _Y_AXIS) / narrowest), 1))
    columns = math.ceil(count / rows)
    across = (width - _Y_AXIS) / columns
    down = min(0.68 * across, 3.0 if rows == 1 else 1.5 if roomy else 1.2)
    down = max(down, 1.6 if roomy else 1.25 if rows == 1 else 0.95)
    headings = [wrapped(name, across - 0.25, look.math) for name in names]
    x_label = wrapped(x_label if look.xlabel is None else look.xlabel, across - 0.25, look.math)
    height = rows * (down + _X_AXIS + max(map(_height_of, headings))) + _height_of(x_label) + 0.1
    figure = blank_figure("\n".join(filter(None, [title, subject])), width, height, look)
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for index, (axes, heading) in enumerate(zip(made, headings, strict=True)):
        axes.set_title(heading)
        axes.set_xlabel(x_label if index + columns >= count else "")
    if look.height:
        down += (look.height - height - _height_of(figure.get_suptitle())) / rows
    _label_rows(figure, made[::columns], y_label if look.ylabel is None else look.ylabel, max(down, 0.5))
    return figure, made


def _label_rows(figure: Picture, firsts: list[Axes], label: str, height: float) -> None:
    """Each row has the label if it fits there, and else they share it."""
    is_math = figure.look.math
    if len(firsts) > 1 and text_width(label.replace("\n", " "), is_math) > height:
        figure.supylabel(wrapped(label, len(firsts) * height, is_math))
        return
    for axes in firsts:
        axes.set_ylabel(wrapped(label, height, is_math))


def _height_of(text: str) -> float:
    return LINE * len(text.splitlines())


def _make_room(figure: Picture, inches: float) -> None:
    if not figure.look.height:
        figure.set_figheight(figure.get_figheight() + inches)


def add_legend(figure: Picture, first: Sequence[tuple[Any, str]] = ()) -> None:
    """One legend for all panels, under them: the entries `first`, series with error bars, and the rest."""
    handles = {}
    for axes in figure.axes:
        drawn, labels = axes.get_legend_handles_labels()
        handles |= dict(zip(labels, drawn, strict=True))
    labels = [label for label, handle in handles.items() if not any(handle is each for each, _ in first)]
    labels.sort(key=lambda label: not isinstance(handles[label], ErrorbarContainer))
    entries = [*first, *((handles[label], label) for label in labels)]
    if entries:
        room, is_math = figure.get_figwidth() - 0.05, figure.look.math
        texts = [wrapped(label, room - _LEGEND_KEY, is_math) for _, label in entries]
        columns = _legend_columns(texts, room, is_math)
        # Matplotlib would leave out a label that starts with an underscore, so the texts are set afterwards.
        keys = [handle for handle, _ in entries]
        legend = figure.legend(keys, ["-"] * len(keys), loc="outside lower center", ncols=len(columns))
        for shown, text in zip(legend.get_texts(), texts, strict=True):
            shown.set_text(text)
        _make_room(figure, max(_height_of("\n".join(column)) for column in columns) + 0.1)
    check_height(figure)


def _legend_columns(texts: list[str], room: float, is_math: bool) -> list[list[str]]:
    """In as few rows as fit. The first columns are the longer ones, as Matplotlib has them."""
    for rows in range(1, len(texts)):
        count = math.ceil(len(texts) / rows)
        size, longer = divmod(len(texts), count)
        starts = [k * size + min(k, longer) for k in range(count + 1)]
        columns = [texts[starts[k] : starts[k + 1]] for k in range(count)]
        widths = (max(text_width(line, is_math) for line in "\n".join(each).split("\n")) for each in columns)
        if sum(width + _LEGEND_KEY for width in widths) - SIZE / 72 <= room:
            return columns
    return [texts]


def check_height(figure: Picture) -> None:
    """Refuse a height that the text alone would fill."""
    if not figure.look.height:
        return
    first = figure.axes[0]
    grid = first.get_gridspec()
    heading = max(_height_of(axes.get_title()) for axes in figure.axes)
    needed = (grid.nrows if grid else 1) * (0.4 + _X_AXIS + heading) + _height_of(figure.get_suptitle()) + 0.3
    needed += sum(legend.get_window_extent().height for legend in figure.legends) / figure.dpi
    if figure.look.height < needed:
        raise MisspecError(
            f"a height of {25.4 * figure.look.height:.0f}mm leaves no room for this figure's panels: "
            f"it needs {math.ceil(25.4 * needed)}mm, or more width, or fewer panels"
        )


def panel_width(axes: Axes) -> float:
    """In inches, roughly, before the layout is made."""
    grid = axes.get_gridspec()
    return (axes.figure.bbox.width / axes.figure.dpi - _Y_AXIS) / (grid.ncols if grid else 1) - 0.25


def sample_size_axis(axes: Axes, sizes: Sequence[int]) -> None:
    """A logarithmic axis with a tick at each size, and a label wherever there is room for one."""
    ticks, low, high = sorted(set(sizes)), min(sizes) / 1.3, max(sizes) * 1.3
    labelled = [ticks[-1]]
    for size in ticks[-2::-1]:
        room = panel_width(axes) * math.log(labelled[-1] / size) / math.log(high / low)
        if room > text_width(f"{size}{labelled[-1]}", size=SMALL) / 2 + 0.05:
            labelled.append(size)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [str(size) * (size in labelled) for size in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(low, high)


def category_axis(figure: Picture, all_axes: Sequence[Axes], names: Sequence[str]) -> None:
    """Names at 0, 1, 2, …, upright under the lowest panels where they do not fit side by side."""
    is_math, room = figure.look.math, panel_width(all_axes[0]) / len(names)
    words = (word for name in names for word in name.replace("(", "\n(").split("\n"))
    is_level = all(text_width(word, is_math, SMALL) < room - 0.05 for word in words)
    labels = [wrapped(name, room - 0.05 if is_level else 1.3, is_math, SMALL) for name in names]
    if not is_level and max(map(_height_of, labels)) > room:
        labels = list(names)
    grid = all_axes[0].get_gridspec()
    columns = grid.ncols if grid else 1
    for index, axes in enumerate(all_axes):
        axes.set_xticks(range(len(names)), labels, rotation=0 if is_level else 90)
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.tick_params(labelbottom=is_level or index + columns >= len(all_axes))
    if not is_level:
        longest = max(text_width(line, is_math, SMALL) for line in "\n".join(labels).split("\n"))
        _make_room(figure, longest * (2 if len(all_axes) % columns else 1))


def figure_bytes(figure: Figure, format: str, dpi: int = 300) -> bytes:
    if format not in FORMATS:
        raise unknown("figure format", format, FORMATS)
    buffer = io.BytesIO()
    # Without a date, the same figure is the same file.
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
    with matplotlib.rc_context({"savefig.bbox": "standard"}):
        figure.savefig(buffer, format=format, dpi=dpi, metadata=undated)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PNG, PDF or SVG file, as its suffix says."""
    write_atomically(path, figure_bytes(figure, path.suffix.removeprefix(".").lower()))
