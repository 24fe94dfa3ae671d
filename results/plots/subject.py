"""What one figure is about: the summary's rows for one setting and estimand."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ...estimators.errors import MisspecError
from ..analysis.radius import radii
from ..summary.axes import along_axis, axis_column
from ..summary.frames import setting_label, shown_once, varying_settings
from ..summary.measure import Measure
from ..summary.problem import Problem
from ..summary.reader import Reader, Rules
from ..summary.selection import Where
from ..summary.series import series_of

_HISTOGRAM_REPLICATES = 200_000


@dataclass(eq=False)
class Subject:
    reader: Reader
    rows: pd.DataFrame
    rules: Rules
    label: str
    setting: str  # the label without the estimand
    across: str | None = None  # an axis other than a, whose values are in the rows' AXIS
    _problems: dict[str, Problem] = field(default_factory=dict)

    @cached_property
    def where(self) -> Where:
        return {"cell": list(self.rows.cell.unique()), "estimand": self.rows.estimand.iloc[0]}

    def problem(self, cell: str) -> Problem:
        if cell not in self._problems:
            request = self.reader.request(self.rules)
            self._problems[cell] = self.reader.stored[cell].problem(request, self.where["estimand"])
        return self._problems[cell]

    def estimates(self, cell: str) -> pd.DataFrame:
        estimates = self.reader.estimates(cell, self.rules, limit=_HISTOGRAM_REPLICATES)
        return estimates.loc[estimates.estimand == self.where["estimand"]]

    def rows_for(self, measure: Measure) -> pd.DataFrame:
        """Rows that have this measure, with each one's heading as its `rule`."""
        if not measure.of_intervals:
            if measure.name in self.rows:
                return self.rows
            return shown_once(self.reader.summary(self.rules, where=self.where, measures=[measure]), measure)
        if not self.rows.level.count():
            return pd.DataFrame()
        rows = self.reader.intervals(self.rules, where=self.where, measures=[measure])
        return rows.assign(rule=rows.label)

    def radius(self) -> pd.DataFrame:
        is_pair = self.rules and self.rows.rule.nunique() == 2
        return radii(self.reader, self.rules if is_pair else None, self.where)


def subjects(reader: Reader, rules: Rules, where: Where | None, across: str | None = None) -> list[Subject]:
    rules = reader.request(rules).rules
    summary = reader.summary(rules, where=where)
    partial = " (partial results)" if reader.progress(summary) else ""
    if across in ("a", None):
        across = None
    elif across != "n":
        if not axis_column(summary, across):
            raise MisspecError(f"the study has no axis named {across!r}")
        summary = along_axis(summary, across)
    series = list(series_of(summary.query("replicates > 0")))
    varying = varying_settings(pd.concat(series)) if series else []
    listed = []
    for rows in series:
        head = rows.iloc[0].to_dict()
        truth = f", truth {head['truth']}" if head["truth"] else ""
        label, setting = (setting_label(head, varying, out) + truth + partial for out in ("", "estimand"))
        listed.append(Subject(reader, rows, rules, label, setting, across))
    return listed
