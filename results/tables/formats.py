"""Any DataFrame as text, CSV, Markdown, LaTeX or HTML."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.errors import unknown
from . import latex, markup, text
from .numbers import plain, with_error
from .page import Entry, Footnotes, Page, Table

FORMATS = ("text", "csv", "markdown", "latex", "html")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def render(frame: pd.DataFrame, format: str = "text", notes: Sequence[str] = ()) -> str:
    """Any DataFrame as a table. But for csv, x and x_se show as "x (s.e.)", and `note` as footnotes.

    Parameters
    ----------
    frame : DataFrame
    format : {"text", "csv", "markdown", "latex", "html"}
    notes : list of str, optional
        Lines to put under it.

    Returns
    -------
    str
    """
    if format == "csv":
        return _as_csv(frame)
    return render_page(_flat_page(frame, notes), format)


def render_page(page: Page, format: str, width: int | None = None) -> str:
    match format:
        case "text":
            return text.as_text(page, width or text.available_width())
        case "markdown":
            return markup.as_markdown(page)
        case "html":
            return markup.as_html(page)
        case "latex":
            return latex.as_latex(page)
    raise unknown("format", format, FORMATS)


def as_entry(value: Any) -> Entry:
    """A value that has no standard error."""
    if isinstance(value, bool | np.bool_):
        return Entry("yes" if value else "no")
    if isinstance(value, numbers.Integral):
        return Entry(str(value), is_number=True)
    if isinstance(value, numbers.Real):
        return Entry(plain(float(value)), is_number=not math.isnan(value))
    if isinstance(value, list | tuple | np.ndarray):
        return Entry(f"[{', '.join(as_entry(item).text for item in value)}]")
    return Entry("" if pd.isna(value) else str(value))


def _flat_page(frame: pd.DataFrame, notes: Sequence[str]) -> Page:
    names = [str(name) for name in frame.columns]
    paired = {name for name in names if f"{name}_se" in names and frame[name].dtype.kind == "f"}
    shown = [n for n in names if n != "note" and not (n.endswith("_se") and n[:-3] in paired)]
    footnotes = Footnotes()
    groups = []
    for values in frame.itertuples(index=False, name=None):
        row = dict(zip(names, values, strict=True))
        entries = [
            Entry(*with_error(row[n], row[f"{n}_se"]), is_number=True) if n in paired else as_entry(row[n])
            for n in shown
        ]
        note = as_entry(row.get("note")).text
        groups.append([[*entries, Entry(marks=footnotes.mark(note) if note else "")]])
    header = [f"{name} (s.e.)" if name in paired else name for name in shown]
    table = Table("", [*header, "note"], groups).panel(range(len(shown) + bool(footnotes.marks)))
    return Page([table], [*footnotes.lines(), *notes])


def _as_csv(frame: pd.DataFrame) -> str:
    guarded = frame.rename(columns=_not_a_formula)
    for name in guarded.columns[[dtype.kind == "O" for dtype in guarded.dtypes]]:
        guarded[name] = guarded[name].astype(object).map(_not_a_formula)
    return guarded.to_csv(index=False, lineterminator="\n")


def _not_a_formula(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
