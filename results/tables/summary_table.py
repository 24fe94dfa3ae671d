"""The table of a results folder: which measure, in which shape, with which footer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...estimators.errors import unknown
from ..summary import intervals
from ..summary.footnotes import method_note, progress_notes
from ..summary.selection import Where, select, split_list
from . import text
from .formats import FORMATS, render, render_page
from .numbers import EXACT
from .page import Page
from .pivot import ACROSS, Layout, pivot

if TYPE_CHECKING:
    from ..results import Results, Rules

TITLES = {
    "n_mse": "n·MSE",
    "risk": "Risk (n·MSE − τ₀²)/b²κ²",
    "bias": "Bias",
    "empirical_se": "Empirical s.e.",
    "mean_absolute_error": "√n·mean absolute error",
    "median_absolute_error": "√n·median absolute error",
    "wide_share": "Mean weight of the wide fit",
    "difference": "n·MSE minus that of {reference}",
    "ratio": "n·MSE over that of {reference}",
    "coverage": "Coverage of {level} intervals",
    "length": "√n·length of {level} intervals",
    "interval_risk": "Risk of {level} intervals",
    "n_mse_plain": "n·MSE as a plain average",
    "n_mse_at_truth": "n·MSE",
}
_LIMITS = {"n_mse": "the limit τ₀² + b²κ²R(a)", "risk": "the limit R(a)"}
_AT_TRUTH = "∇μ′J⁻¹∇μ at the true parameter (wide), or n·(least-false bias)² + the sandwich variance (narrow)"
_RANKED = ("n_mse", "risk", "difference", "ratio")


def summary_table(
    results: "Results",
    format: str = "text",
    measure: str = "n_mse",
    *,
    rules: "Rules" = None,
    reference: Any = None,
    where: Where | None = None,
    columns: str | Sequence[str] | None = None,
    width: int | None = None,
) -> tuple[str, list[str]]:
    """The table, and the notes that a csv has no room for.

    `columns` is either what goes across, such as "n", or a list of the summary's columns to print.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    frame = _rows(results, measure, rules, reference, where)
    progress = progress_notes(results.manifest, len(results.stored), frame)
    notes = [*method_note(results.manifest, frame), *progress]
    names = split_list(columns) if isinstance(columns, str) else list(columns or [])
    is_listing = len(names) > 1 or (len(names) == 1 and names[0] not in ACROSS)
    if is_listing:
        frame = _listed(frame, names, with_errors=format != "csv")
    if format == "csv":
        return render(frame, format), progress
    if is_listing:
        return render(frame, format, notes), []
    if "interval" in frame:
        frame = _with_skipped(frame.assign(rule=interval_names(frame)), results.cells(), where or {})
    frame = frame.assign(exact=_is_exact(frame, measure))
    layout = _layout(frame, measure, names[0] if names else "rule")
    width = width or text.available_width()
    page = _fitted(frame, layout, width) if format == "text" else pivot(frame, layout)
    notes = [*_legend(page, layout, format), *notes]
    return render_page(Page(page.tables, notes), format, width), []


def interval_names(frame: pd.DataFrame) -> list[str]:
    return list(map(intervals.interval_name, frame.rule, frame.interval))


def _rows(
    results: "Results", measure: str, rules: "Rules", reference: Any, where: Where | None
) -> pd.DataFrame:
    base = measure.removesuffix("_gap")
    if base in intervals.MEASURES:
        return results.intervals(rules, where=where)
    frame = results.summary(rules, reference=reference, where=where)
    if measure not in frame or frame[measure].dtype.kind not in "if":
        raise unknown("measure", measure, [*TITLES, "n_mse_gap", "edge_share"])
    if base in ("difference", "ratio") and (frame.query("replicates > 0").reference == "").any():
        return results.summary(rules, reference="wide", where=where)
    return frame


def _with_skipped(frame: pd.DataFrame, cells: pd.DataFrame, where: Where) -> pd.DataFrame:
    """Skipped cells have no intervals, but a table lists them, in their places."""
    skipped = select(cells, {key: value for key, value in where.items() if key in cells})
    skipped = skipped.query("skipped != '' and level > 0")
    if frame.empty or skipped.empty:
        return frame
    rows = pd.concat([frame, skipped.assign(rule=frame.rule.iloc[0], note="skipped: " + skipped.skipped)])
    places = {cell: place for place, cell in enumerate(cells.cell)}
    return rows.sort_values("cell", key=lambda column: column.map(places), kind="stable")


def _is_exact(frame: pd.DataFrame, measure: str) -> Any:
    """Where no Monte Carlo error is left, only rounding."""
    if measure not in _RANKED:
        return False
    if measure in ("n_mse", "risk"):
        return frame.exact
    is_reference = (frame.rule == frame.reference) & np.isfinite(frame[measure])
    of_reference = (frame.exact & is_reference).groupby([frame.cell, frame.estimand]).transform("any")
    return is_reference | (frame.exact & of_reference)


def _listed(frame: pd.DataFrame, names: list[str], *, with_errors: bool) -> pd.DataFrame:
    for name in names:
        if name not in frame:
            raise unknown("column", name, map(str, frame.columns))
    errors = [f"{name}_se" for name in names if with_errors and f"{name}_se" in frame]
    return frame.reindex(columns=list(dict.fromkeys([*names, *errors])))


def _layout(frame: pd.DataFrame, measure: str, across: str) -> Layout:
    levels = ", ".join(f"{100 * level:g}%" for level in frame.level.dropna().unique())
    references = ", ".join(filter(None, frame.reference.unique())) if "reference" in frame else ""
    base = measure.removesuffix("_gap")
    title = TITLES.get(base, base).format(level=levels, reference=references)
    if base != measure:
        title += ", in standard errors above its limit"
    if measure == "n_mse_at_truth":
        return Layout(measure, title, across, "n_mse", measure, "theory")
    return Layout(
        measure,
        title,
        across,
        measure,
        f"limit_{measure.removesuffix('_plain')}",
        marks_best=measure in _RANKED,
    )


def _fitted(frame: pd.DataFrame, layout: Layout, width: int) -> Page:
    """The least crowded page, with as many digits as that allows."""
    pages = []
    for squeeze in range(3):
        page = pivot(frame, replace(layout, squeeze=squeeze))
        pages.append((text.crowding(page, width), page))
        if not pages[-1][0]:
            break
    return min(pages, key=lambda pair: pair[0])[1]


def _legend(page: Page, layout: Layout, format: str) -> list[str]:
    entries = [entry for table in page.tables for row in table.rows for entry in row]
    sentences = []
    if any(entry.error for entry in entries):
        under = _AT_TRUTH if layout.measure == "n_mse_at_truth" else _LIMITS.get(layout.measure, "the limit")
        has_prediction = any(entry.text == layout.prediction_label for entry in entries)
        sentences.append(
            "Simulated value (Monte Carlo s.e.)" + (f", and under it {under}." if has_prediction else ".")
        )
    if any(entry.error == EXACT for entry in entries):
        sentences.append(f"{EXACT} marks a value with no Monte Carlo error left, only rounding.")
    if layout.measure in intervals.MEASURES:
        sentences.append(
            "A compromise has the wide interval's width, and a naive interval the chosen model's."
        )
    if any(entry.is_best for entry in entries):
        mark = text.BEST if format == "text" else "Bold"
        sentences.append(
            f"{mark} marks a rule that beats every other finite one by 1.96 paired standard errors."
        )
    return sentences
