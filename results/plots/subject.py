"""What one figure is about: the summary's rows for one setting and estimand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, unknown
from ...scenarios.record import Batch
from ..analysis.radius import radii
from ..summary.axes import AXIS, along_axis, axis_column, varying_axes
from ..summary.cell_summary import DEFAULT_REFERENCE
from ..summary.frames import setting_label, shown_once, telling_settings, varying_settings
from ..summary.measure import Measure
from ..summary.problem import Problem
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from ..summary.series import series_of
from ..tables.summary_table import measure_title
from .look import PLAIN, Look

NUMERIC_AXES = ("a", "n", "delta", "gamma")
_HISTOGRAM_REPLICATES = 200_000


@dataclass(eq=False)
class Subject:
    """The rows have no predictions: a figure works out those of its own measure."""

    reader: Reader
    rows: pd.DataFrame
    rules: Rules
    label: str
    setting: str  # the label without the estimand
    across: str | None = None  # the axis that was asked for; the rows have AXIS unless it is in NUMERIC_AXES
    look: Look = PLAIN
    _problems: dict[tuple[str, bool], list[Problem]] = field(default_factory=dict)

    @cached_property
    def where(self) -> Where:
        return {"cell": list(self.rows.cell.unique()), "estimand": list(self.rows.estimand.unique())}

    def problems(self, cell: str, *, with_reference: bool = False) -> list[Problem]:
        if (cell, with_reference) not in self._problems:
            request = self.reader.request(self.rules, DEFAULT_REFERENCE if with_reference else None)
            self._problems[cell, with_reference] = self.reader.stored[cell].problems(request)
        return self._problems[cell, with_reference]

    def problem(self, cell: str) -> Problem:
        return next(each for each in self.problems(cell) if each.estimand.name == self.where["estimand"][0])

    def batches(self, cell: str, most: int) -> Iterator[Batch]:
        """The stored rows among a cell's first `most` replicates, a chunk at a time."""
        stop = min(most, int(self.rows.replicates_wanted[self.rows.cell == cell].iloc[0]))
        return (batch for _, batch in self.reader.stored[cell].chunks(stop))

    def has_rows(self, cell: str) -> bool:
        return any(len(batch["z"]) for batch in self.batches(cell, _HISTOGRAM_REPLICATES))

    def estimates(self, cell: str) -> pd.DataFrame:
        estimates = self.reader.estimates(cell, self.rules, limit=_HISTOGRAM_REPLICATES)
        return estimates.loc[estimates.estimand == self.where["estimand"][0]]

    def rows_for(self, measure: Measure) -> pd.DataFrame:
        """Rows that have this measure, with each one's `heading` and its `name` for the reader."""
        options = {"where": self.where, "measures": [measure], "predictions": False}
        lacks_reference = measure.is_paired and (self.rows.reference == "").any()
        if measure.of_intervals:
            if not self.rows.level.count():
                return pd.DataFrame()
            rows = self._own(self.reader.intervals(self.rules, **options))
            names = list(map(self.interval_name, rows.label, rows.rule))
            return rows.assign(heading=rows.label, name=names)
        rows = self.rows
        if measure.name not in rows or lacks_reference:
            reference = DEFAULT_REFERENCE if lacks_reference else None
            rows = self._own(self.reader.summary(self.rules, reference=reference, **options))
        rows = rows.assign(heading=rows.rule, name=rows.rule.map(self.look.name))
        if measure.same_for == "rule":
            return shown_once(rows, measure).assign(name="z")
        return rows

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of rows that were read anew, those of this subject, with their place on its axis."""
        keys, moved = ["cell", "estimand"], [name for name in (AXIS, "departure") if name in self.rows]
        own = self.rows.reindex(columns=[*keys, *moved]).drop_duplicates(keys)
        return rows.drop(columns="departure").merge(own, on=keys)

    def interval_name(self, label: str, rule: str) -> str:
        before, found, after = label.rpartition(rule)
        return self.look.plain(before) + (self.look.name(rule) if found else "") + self.look.plain(after)

    def title(self, measure: Measure, rows: pd.DataFrame) -> str:
        named = self.look.plain(measure.title).replace("{reference}", self.look.name(DEFAULT_REFERENCE))
        return measure_title(replace(measure, title=named), rows, self.reader)

    def radius(self) -> pd.DataFrame:
        is_pair = self.rules and self.rows.rule.nunique() == 2
        return radii(self.reader, self.rules if is_pair else None, self.where)


def subjects(
    reader: Reader, rules: Rules, where: Where | None, across: str | None = None, look: Look = PLAIN
) -> list[Subject]:
    rules = reader.request(rules).rules
    summary = reader.summary(rules, where=where, predictions=False)
    if look.names:
        listed = (rule for plan in reader.manifest.cells for rule in plan.rules if isinstance(rule, str))
        cells = reader.cells()
        others = ([name] for name in {*listed, DEFAULT_REFERENCE})
        look.check_names(summary.rule, cells.estimand, cells.scenario, *others)
    partial = " (partial results)" if reader.progress(summary) else ""
    summary = summary.query("replicates > 0")
    if summary.empty:
        return []
    grouped = _for_grouping(summary, across)
    series = list(series_of(grouped))
    varying = varying_settings(pd.concat(series))
    about = []
    for rows in series:
        label, setting = (_label(rows, varying, out, look) + partial for out in ("", "estimand"))
        rows = rows.assign(estimand=summary.estimand, scenario=summary.scenario)
        about.append(Subject(reader, rows, rules, label, setting, across, look))
    return _varying_along(about, across) if across else about


def by_scenario(about: Sequence[Subject]) -> list[Subject]:
    """One subject for each scenario and estimand, with all its settings."""
    first = about[0]
    summary = first.reader.summary(first.rules, predictions=False, where={"cell": _cells(about)})
    partial = " (partial results)" if first.reader.progress(summary) else ""
    chosen = pd.concat([each.rows[["cell", "estimand", "rule"]] for each in about])
    merged = []
    for _, rows in summary.merge(chosen).groupby(["scenario", "estimand"], sort=False):
        fixed = rows.assign(**dict.fromkeys([*varying_settings(rows), "truth"], ""))
        label = _label(fixed, [], "", first.look) + partial
        merged.append(Subject(first.reader, rows, first.rules, label, label, None, first.look))
    return merged


def _cells(about: Sequence[Subject]) -> list[str]:
    return list(dict.fromkeys(cell for each in about for cell in each.where["cell"]))


def _label(rows: pd.DataFrame, varying: list[str], leave_out: str, look: Look) -> str:
    head = {key: look.plain(each) if isinstance(each, str) else each for key, each in rows.iloc[0].items()}
    head |= {key: look.name(rows[key].iloc[0]) for key in ("scenario", "estimand")}
    truth = f", truth {head['truth']}" if head["truth"] else ""
    return setting_label(head, varying, leave_out).replace(",  (", " (").strip(", ") + truth


def _for_grouping(summary: pd.DataFrame, across: str | None) -> pd.DataFrame:
    """With the axis taken out of what tells series apart."""
    of_truths = across == "a" and not summary.a.count()  # a truth may take a of its own
    if across is None or (across in NUMERIC_AXES and not (of_truths and axis_column(summary, "a"))):
        return summary
    if across == "estimand":
        return summary.assign(**{AXIS: summary.estimand, "estimand": ""})
    if across == "scenario":
        own = {"theta", "design", "options", "direction"} - set(telling_settings(summary))
        return summary.assign(**{AXIS: summary.scenario}, **dict.fromkeys(["scenario", *own], ""))
    if across == "rule":
        raise MisspecError("rules are not an axis of the study: the kind `rules` draws them side by side")
    column = axis_column(summary, across)
    if column is None:
        axes = [*NUMERIC_AXES, "estimand", "scenario", "truth", *varying_axes(summary)]
        raise unknown("axis", across, axes)
    moved = along_axis(summary, across)
    if column != "truth":
        return moved
    # A truth is its cell's departure too. Beside whole truths, a cell inside the model is one more.
    if across == "truth":
        return moved.assign(
            **{AXIS: np.where(summary.truth == "", summary.departure, summary.truth)}, departure=""
        )
    return moved.assign(departure="").loc[summary.truth != ""]


def _varying_along(about: list[Subject], across: str) -> list[Subject]:
    counts = [len(set(each.rows[AXIS if AXIS in each.rows else across].dropna())) for each in about]
    if not any(counts):
        cause = "with several departures it is a vector" if about[0].rows.a.count() else "a truth has none"
        raise MisspecError(f"these cells have no {across} to draw against: {cause}")
    if max(counts) == 1:
        raise MisspecError(
            f"there is nothing to draw against {across}: each setting has only one value of it"
        )
    return [each for each, count in zip(about, counts, strict=True) if count > 1]
