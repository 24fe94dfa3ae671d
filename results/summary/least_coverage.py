"""Each interval's least coverage over a study's departures, beside its least limit coverage over all."""

import math
from dataclasses import replace

import pandas as pd

from ...estimators.limit.least_coverage import least_coverage
from .frames import SETTING
from .problem import Problem
from .reader import Reader
from .stored_cell import Request


def least_over_a(intervals: pd.DataFrame, reader: Reader, request: Request) -> pd.DataFrame:
    """For each setting, n and interval, the row that covers least, with the other columns' least too."""
    rows = intervals.dropna(subset=["a", "coverage"])
    groups = rows.groupby([*SETTING, "estimand", "n", "label"], sort=False)
    least = rows.loc[groups.coverage.idxmin()].reset_index(drop=True)
    if "coverage_at_truth" in rows:
        least["coverage_at_truth"] = groups.coverage_at_truth.min().to_numpy()
    places = zip(least.cell, least.estimand, least.label, strict=True)
    limits = [
        _limit(reader.stored[cell].problem(request, estimand), label) for cell, estimand, label in places
    ]
    return least.assign(limit_coverage=limits, departure_kind="")


def _limit(problem: Problem, label: str) -> float:
    method, kind = next(each for each in problem.intervals if each.label == label)
    if problem.limit is None or not (level := problem.record.intervals):
        return math.nan
    return least_coverage(
        replace(problem.limit, rough=True),
        method.rule,
        lambda there: kind.in_the_limit(there, method.rule, level)[0],
    )
