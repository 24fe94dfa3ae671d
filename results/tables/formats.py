"""Any DataFrame as text, CSV, Markdown, LaTeX or HTML."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...estimators.display import for_notebook
from ...estimators.errors import unknown
from . import latex, markup, text
from .flat import flat_page
from .page import Page
from .style import Style

FORMATS = ("text", "csv", "markdown", "latex", "html")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def render(
    frame: pd.DataFrame,
    format: str = "text",
    notes: Sequence[str] = (),
    *,
    caption: str | None = None,
    label: str | None = None,
    digits: int | None = None,
    names: Mapping[str, str] | None = None,
    math: bool = False,
    standard_errors: bool = True,
    width: int | None = None,
) -> str:
    """Any DataFrame as a table. But for csv, x and x_se show as "x (s.e.)", and `note` as footnotes.

    Parameters
    ----------
    frame : DataFrame
    format : {"text", "csv", "markdown", "latex", "html"}
    notes : list of str, optional
        Lines to put under it.
    caption, label, digits, names, math, standard_errors, width : optional
        As for `Results.table`. Any heading, and any entry that is text, can be given a name.

    Returns
    -------
    str
    """
    style = Style(
        caption=caption,
        label=label,
        digits=digits,
        names=names,
        math=math,
        standard_errors=standard_errors,
        width=width,
    )
    return render_frame(frame, format, notes, style)


def render_frame(frame: pd.DataFrame, format: str, notes: Sequence[str], style: Style) -> str:
    style.check_format(format)
    if format == "csv":
        return TableText(_as_csv(frame))
    return render_page(flat_page(frame, notes, style), format, style)


def render_page(page: Page, format: str, style: Style | None = None) -> str:
    style = style or Style()
    page = style.applied(page)
    match format:
        case "text":
            return TableText(text.as_text(page, style.width or text.available_width()), page)
        case "markdown":
            return TableText(markup.as_markdown(page), page)
        case "html":
            return TableText(markup.as_html(page), page)
        case "latex":
            return TableText(latex.as_latex(page, style.width))
    raise unknown("format", format, FORMATS)


class TableText(str):
    """A table as a string. A notebook shows it as HTML or, if it is LaTeX or csv, line by line."""

    _page: Page | None

    def __new__(cls, text: str, page: Page | None = None) -> "TableText":
        table = super().__new__(cls, text)
        table._page = page
        return table

    def _repr_html_(self) -> str | None:
        return for_notebook(markup.as_html(self._page)) if self._page else None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.rstrip())


def _as_csv(frame: pd.DataFrame) -> str:
    guarded = frame.rename(columns=_not_a_formula)
    for name in guarded.columns[[dtype.kind == "O" for dtype in guarded.dtypes]]:
        guarded[name] = guarded[name].astype(object).map(_not_a_formula)
    return guarded.to_csv(index=False, lineterminator="\n")


def _not_a_formula(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
