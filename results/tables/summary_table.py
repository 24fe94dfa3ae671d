"""The table of a results folder: which measure, in which shape, with which footer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, check_known, unknown
from ...estimators.intervals import Interval
from ...estimators.rules.catalogue import RuleLike
from ...estimators.specs.user_code import named_or_given
from ..summary.frames import shown_once
from ..summary.least_coverage import least_over_a
from ..summary.measure import Measure
from ..summary.measures import BY_NAME, MEASURES
from ..summary.note import OF_SQUARED_ERRORS, Topic, joined
from ..summary.reader import Reader, Rules
from ..summary.selection import Where, select, split_list
from . import refusals, text
from .formats import FORMATS, render_frame, render_page
from .names import Names
from .numbers import EXACT
from .page import Page
from .pivot import LIMIT, PREDICTED, Layout, is_axis, pivot
from .style import Style

_PLAIN = replace(BY_NAME["n_mse"], name="n_mse_plain", title="n·MSE as a plain average", ranks=False)
_LEAST = replace(BY_NAME["coverage"], title="Least coverage over a of {level} intervals")
_LIMITS = {"n_mse": "the limit τ₀² + b²κ²R(a)", "risk": "the limit R(a)"}


def summary_table(
    reader: Reader,
    format: str = "text",
    measure: str | Measure = "n_mse",
    *,
    rules: Rules = None,
    reference: RuleLike | None = None,
    where: Where | None = None,
    columns: str | Sequence[str] | None = None,
    intervals: Sequence[str | Interval] = (),
    predictions: bool = True,
    limits: bool = True,
    style: Style | None = None,
    must_inform: bool = False,
) -> tuple[str, list[str]]:
    """The table, and the notes that a csv has no room for. The arguments are those of `Results.table`.

    With `must_inform`, a table that would say nothing is refused.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    style = style or Style()
    column, shown, own = _column(measure)
    if intervals and not shown.of_intervals:
        raise MisspecError(f"a kind of interval has no bearing on {shown.name}: ask for coverage or length")
    if shown.of_intervals:
        frame = reader.intervals(rules, where=where, measures=own, kinds=intervals, predictions=predictions)
    else:
        frame = reader.summary(rules, reference=reference, where=where, measures=own, predictions=predictions)
        if shown.is_paired and (frame.query("replicates > 0").reference == "").any():
            frame = reader.summary(
                rules, reference="wide", where=where, measures=own, predictions=predictions
            )
    if must_inform:
        refusals.check_rows(frame, reader, rules, where or {})
    frame = shown_once(frame, shown)
    if shown is _LEAST:
        frame = least_over_a(frame, reader, reader.request(rules, kinds=intervals))
    if column not in frame or frame[column].dtype.kind not in "if":
        raise unknown("measure", column, [*BY_NAME, _PLAIN.name, "least_coverage", "n_mse_gap", "edge_share"])
    progress, notes = reader.progress(frame), reader.footer(frame)
    if style.names.given:
        style.names.allow(_nameable(reader))

    names = split_list(columns) if isinstance(columns, str) else list(columns or [])
    is_listing = len(names) > 1 or (len(names) == 1 and not is_axis(frame, names[0]))
    if is_listing:
        frame = _listed(frame, names, with_errors=format != "csv")
    elif not limits:
        frame = frame.drop(columns=[name for name in frame if name != column and name.startswith("limit_")])
    if is_listing or format == "csv":
        return render_frame(frame, format, notes, style), progress if format == "csv" else []

    across = names[0] if names else "rule"
    if must_inform:
        refusals.check_axis(reader.cells(), across)
        refusals.check_values(frame, column, shown)
    style.check_digits_show(frame[column])
    if not predictions:  # narrow's and wide's come with every summary
        frame = frame.drop(columns=[name for name in frame if name != column and name.endswith("_at_truth")])
    frame = frame.assign(exact=shown.ranks and column == shown.name and _is_exact(frame, shown))
    if shown.of_intervals:
        notes = [*refusals.left_out(frame, reader, rules, where or {}), *notes]
        frame = _with_skipped(frame.assign(rule=_labels(frame, style.names)), reader.cells(), where or {})
        frame = style.names.in_columns(frame, "scenario", "estimand")
    else:
        frame = style.names.in_columns(frame, "scenario", "estimand", "rule", "reference")
    layout = replace(_layout(measure_title(shown, frame, reader), column, shown, across), style=style)
    page = _fitted(frame, layout) if format == "text" else pivot(frame, layout)
    return render_page(Page(page.tables, [*_legend(page, layout, shown, format), *notes]), format, style), []


def _nameable(reader: Reader) -> list[str]:
    """What other tables of the study may show."""
    cells, records = reader.cells(), [cell.record for cell in reader.stored.values()]
    rules = [rule for plan in reader.manifest.cells for rule in plan.rules]
    estimators = [name for record in records for name in record.estimators]
    return [*rules, *estimators, *cells.estimand, *cells.scenario, "n", "a", "rule", PREDICTED, LIMIT]


def _labels(intervals: pd.DataFrame, names: Names) -> list[str]:
    """An interval has a name of its own, or else its rule's after its kind."""
    names.allow(intervals.label)
    rules = zip(intervals.label, intervals.rule, names.of_all(intervals.rule), strict=True)
    return [
        names(label) if label in names.given or not label.endswith(old) else label.removesuffix(old) + new
        for label, old, new in rules
    ]


def _column(measure: str | Measure) -> tuple[str, Measure, list[Measure]]:
    """The column to show, the measure in whose manner it is shown, and that measure if it is a user's."""
    if isinstance(measure, Measure) or ".py:" in measure:
        own = named_or_given(measure, Measure, MEASURES)
        return own.name, own, [own]
    if measure == "least_coverage":
        return "coverage", _LEAST, []
    measure = measure.removesuffix("_at_truth")
    name = measure.removesuffix("_gap")
    left_out = OF_SQUARED_ERRORS if name.endswith("_share") else ()
    plain = replace(BY_NAME["n_mse"], name=name, title=name, ranks=False, unaffected_by=left_out)
    return (
        measure,
        (BY_NAME | {_PLAIN.name: _PLAIN}).get(name, plain),
        [BY_NAME[name]] if name in BY_NAME else [],
    )


def _with_skipped(frame: pd.DataFrame, cells: pd.DataFrame, where: Where) -> pd.DataFrame:
    """Skipped cells have no intervals, but a table lists them, in their places."""
    skipped = select(cells, {key: value for key, value in where.items() if key in cells})
    skipped = skipped.query("skipped != '' and level > 0")
    if frame.empty or skipped.empty:
        return frame
    notes = [joined([f"skipped: {reason}"]) for reason in skipped.skipped]
    rows = pd.concat(
        [frame, skipped.assign(rule=frame.rule.iloc[0], note=notes, note_topics=str(Topic.SKIPPED))]
    )
    places = {cell: place for place, cell in enumerate(cells.cell)}
    return rows.sort_values("cell", key=lambda column: column.map(places), kind="stable")


def _is_exact(frame: pd.DataFrame, measure: Measure) -> Any:
    """Where no Monte Carlo error is left, only rounding."""
    if not measure.is_paired:
        return frame.exact
    is_reference = (frame.rule == frame.reference) & np.isfinite(frame[measure.name])
    of_reference = (frame.exact & is_reference).groupby([frame.cell, frame.estimand]).transform("any")
    return is_reference | (frame.exact & of_reference)


def _listed(frame: pd.DataFrame, names: list[str], *, with_errors: bool) -> pd.DataFrame:
    check_known("column", names, list(map(str, frame.columns)))
    errors = [f"{name}_se" for name in names if with_errors and f"{name}_se" in frame]
    return frame.reindex(columns=list(dict.fromkeys([*names, *errors])))


def _layout(title: str, column: str, measure: Measure, across: str) -> Layout:
    is_gap = column != measure.name
    if is_gap:
        title += ", in standard errors above its limit"
    base = column.removesuffix("_plain")
    theory = f"{base}_at_truth", f"limit_{base}"
    return Layout(
        column, title, across, column, *theory, measure.ranks and not is_gap, measure.left_out_notes
    )


def measure_title(measure: Measure, frame: pd.DataFrame, reader: Reader) -> str:
    levels = ", ".join(f"{100 * level:g}%" for level in frame.level.dropna().unique())
    references = ", ".join(filter(None, frame.reference.unique())) if "reference" in frame else ""
    plans = [reader.stored[cell].plan for cell in frame.cell.unique()]
    tests = ", ".join(dict.fromkeys(f"{100 * plan.level:g}%" for plan in plans))
    nulls = ", ".join(dict.fromkeys(f"{plan.null:g}" for plan in plans))
    title = measure.title.replace("{level}", levels).replace("{reference}", references)
    return title.replace("{test}", tests).replace("{null}", nulls)


def _fitted(frame: pd.DataFrame, layout: Layout) -> Page:
    """The least crowded page, with as many digits as that allows."""
    pages, width = [], layout.style.width or text.available_width()
    for squeeze in range(3 if layout.style.digits is None else 1):
        page = pivot(frame, replace(layout, squeeze=squeeze))
        pages.append((text.crowding(page, width), page))
        if not pages[-1][0]:
            break
    return min(pages, key=lambda pair: pair[0])[1]


def _legend(page: Page, layout: Layout, measure: Measure, format: str) -> list[str]:
    entries = [entry for table in page.tables for row in table.rows for entry in row]
    sentences = []
    texts = {entry.text for entry in entries}
    meanings = {PREDICTED: "the prediction for this n", LIMIT: _LIMITS.get(layout.measure, "the limit")}
    under = " and ".join(meaning for label, meaning in meanings.items() if layout.style.names(label) in texts)
    bracket = " (Monte Carlo s.e.)" if any(entry.error for entry in entries) else ""
    if bracket or under:
        sentences.append(f"Simulated value{bracket}" + (f", and under it {under}." if under else "."))
    if any(entry.error == EXACT for entry in entries):
        sentences.append(f"{EXACT} marks a value with no Monte Carlo error left, only rounding.")
    if measure.of_intervals:
        sentences.append(
            "A compromise has the wide interval's width, and a naive interval the chosen model's."
        )
    if measure is _LEAST:
        of_limit = ", and the limit's is over every a" if layout.style.names(LIMIT) in texts else ""
        sentences.append(f"The least is over the study's cells{of_limit}.")
    if any(entry.is_best for entry in entries):
        mark = text.BEST if format == "text" else "Bold"
        sentences.append(
            f"{mark} marks a rule that beats every other finite one by 1.96 paired standard errors."
        )
    return sentences
