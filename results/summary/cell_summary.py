"""One cell's rows of the summary: each measure with its standard error, beside its limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...estimators.rules.catalogue import RuleLike
from ...estimators.status import OK, STATUSES
from ...scenarios.record import CellRecord
from ..statistics.estimates import percent
from ..storage.manifest import CellPlan
from . import notes
from .measure import Measure, Predictions, Totals
from .methods import OWN
from .note import Note, Topic, to_columns
from .precision import largest_error
from .problem import Problem
from .tally import EstimandTally, Tally

DEFAULT_REFERENCE = "wide"
FLAGS = ("best", "controlled", "exact")
_DIAGNOSTICS = (
    *("n_mse_plain", "n_mse_plain_se", "n_mse_at_truth", *FLAGS),
    *("undefined_share", "infinite_share", "midpoint_share", "raised"),
    *(f"{status}_share" for status in STATUSES[1:]),
    "narrow_not_ok_share",
)


class MethodLabels(NamedTuple):
    estimand: str
    rule: str
    reference: str
    note: str
    note_topics: str


class IntervalLabels(NamedTuple):
    estimand: str
    rule: str
    interval: str
    label: str
    note: str
    note_topics: str


# A row's labels and numbers: far smaller and quicker to make than a DataFrame.
Row = tuple[MethodLabels | IntervalLabels, np.ndarray]


@dataclass(frozen=True)
class CellSummary:
    replicates: int
    wanted: int  # what the study asks for, or as many as reached its precision
    methods: list[Row]
    intervals: list[Row]


def column_names(measures: Sequence[Measure], *, of_intervals: bool) -> list[str]:
    """What the numbers of a row are."""
    names = [measure.name for measure in measures if measure.of_intervals == of_intervals]
    columns = [column for name in names for column in (name, f"{name}_se", f"limit_{name}")]
    return [*columns, "undefined_share"] if of_intervals else [*columns, *_DIAGNOSTICS]


def summarise(
    problems: list[Problem],
    measures: Sequence[Measure],
    plan: CellPlan,
    tally: Tally,
    wanted: int,
    reference: RuleLike = DEFAULT_REFERENCE,
    remarks: Sequence[Note] = (),
) -> CellSummary:
    count = tally.replicates
    shared = [*_progress(problems[0].record, plan, tally, wanted), *remarks, *notes.fit_notes(tally)]
    of_median = notes.median_notes(tally)
    shares = {f"{name}_share": n / count for name, n in zip(STATUSES, tally.statuses[0], strict=True)}
    shares["narrow_not_ok_share"] = 1 - tally.statuses[1, OK] / count

    summary = CellSummary(count, wanted, [], [])
    for theory, part in zip(Predictions.for_cell(problems, plan, reference), tally.estimands, strict=True):
        problem = theory.problem
        terms = {name: sums[0] for name, sums in part.terms.items()}
        totals = Totals(theory, part.errors, part.squared_errors(plan.controls), terms)
        common = [
            *shared,
            *notes.theory_notes(problem),
            *notes.sampling_notes(part, plan.controls),
            *of_median,
        ]
        summary.methods.extend(_method_rows(totals, measures, part, shares, common))
        if problem.intervals:
            summary.intervals.extend(_interval_rows(totals, measures, part, shared))
    return summary


def empty_summary(
    problems: list[Problem], measures: Sequence[Measure], wanted: int, note: Note
) -> CellSummary:
    """The rows of a cell that has no replicates."""
    blank = np.full(len(column_names(measures, of_intervals=False)), np.nan)
    rows: list[Row] = [
        (MethodLabels(problem.estimand.name, method.name, "", *to_columns([note])), blank)
        for problem in problems
        for method in problem.methods
    ]
    return CellSummary(0, wanted, rows, [])


def _progress(record: CellRecord, plan: CellPlan, tally: Tally, wanted: int) -> list[Note]:
    if tally.replicates < wanted:
        return [Note(Topic.PROGRESS, f"partial: {tally.replicates} of {wanted} replicates")]
    is_at_cap = tally.replicates >= plan.replicates
    if plan.precision and is_at_cap and largest_error(record, plan, tally) > plan.precision:
        return [
            Note(Topic.PROGRESS, f"stopped at its most replicates, short of precision {plan.precision:g}")
        ]
    return []


def _numbers(
    totals: Totals, measures: Sequence[Measure], others: dict[str, np.ndarray | float], *, of_intervals: bool
) -> np.ndarray:
    problem, columns = totals.theory.problem, dict(others)
    for measure in measures:
        if measure.of_intervals == of_intervals:
            columns[measure.name], columns[f"{measure.name}_se"] = measure.estimate(totals)
            columns[f"limit_{measure.name}"] = measure.limit(totals.theory)
    names = column_names(measures, of_intervals=of_intervals)
    table = np.empty((len(problem.intervals if of_intervals else problem.methods), len(names)))
    for index, name in enumerate(names):
        table[:, index] = columns[name]
    return table


def _method_rows(
    totals: Totals,
    measures: Sequence[Measure],
    tally: EstimandTally,
    shares: dict[str, float],
    common: list[Note],
) -> list[Row]:
    problem, squared, reference = totals.theory.problem, totals.squared, totals.theory.reference
    diagnostics = {
        **totals.columns,
        **shares,
        "n_mse_plain": squared.plain,
        "n_mse_plain_se": squared.plain_errors,
        "n_mse_at_truth": _n_mse_at_truth(problem),
        "best": squared.best(),
        "controlled": squared.controlled,
        "exact": squared.exact,
        "midpoint_share": tally.midpoints[0] / totals.count,
        "raised": tally.raised,
    }
    against = "" if reference is None else problem.methods[reference].name
    rows: list[Row] = []
    for index, numbers in enumerate(_numbers(totals, measures, diagnostics, of_intervals=False)):
        if absence := notes.absence(problem, tally, index):
            numbers[:] = np.nan
        own = [absence] if absence else notes.method_notes(problem, tally, squared, index)
        name = problem.methods[index].name
        rows.append(
            (MethodLabels(problem.estimand.name, name, against, *to_columns([*own, *common])), numbers)
        )
    return rows


def _interval_rows(
    totals: Totals, measures: Sequence[Measure], tally: EstimandTally, shared: list[Note]
) -> list[Row]:
    problem, shares = totals.theory.problem, tally.undefined_intervals / totals.count
    table = _numbers(totals, measures, {"undefined_share": shares}, of_intervals=True)
    rows: list[Row] = []
    for interval, share, numbers in zip(problem.intervals, shares, table, strict=True):
        if interval.kind is OWN and share == 1:
            continue  # an estimator that returns only its estimate
        text = f"undefined in {percent(share)} of replicates, which count as misses"
        note = to_columns([Note(Topic.UNDEFINED, text), *shared] if share else shared)
        names = problem.estimand.name, interval.method.name, interval.kind.name, interval.label
        rows.append((IntervalLabels(*names, *note), numbers))
    return rows


def _n_mse_at_truth(problem: Problem) -> np.ndarray:
    """Section 2's predictions, which do not drift as γ leaves γ₀. Only narrow and wide have one."""
    estimand, n = problem.estimand, problem.record.n
    by_weight: dict[float | None, float] = {
        0: n * (estimand.least_false_narrow - estimand.true_value) ** 2 + estimand.sandwich_variance,
        1: n * (estimand.least_false_wide - estimand.true_value) ** 2 + estimand.wide_variance,
    }
    return np.array([by_weight.get(method.rule.constant, math.nan) for method in problem.methods])
