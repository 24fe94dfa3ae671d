"""Coverage, length and risk of the confidence intervals of the paper's 4H."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ...estimators.limit.problem import Limit
from ...estimators.rules.rule import Rule
from ...scenarios.record import CellRecord
from ..statistics.estimates import Columns, mean_and_error
from .contenders import Contender, Contest, Replicates

MEASURES = ("coverage", "length", "interval_risk")
COLUMNS = (*(c for m in MEASURES for c in (m, f"{m}_se", f"limit_{m}")), "undefined_share")
_COVERED, _LENGTH, _LENGTH_SQUARED, _MISSED_LENGTH, _UNDEFINED = range(5)
_PROBE = np.linspace(-12, 12, 481)


@dataclass(frozen=True)
class Interval:
    """`kind` is "standard" (narrow or wide), "wide width", "naive" (after a pre-test) or "bootstrap"."""

    centre: Contender
    kind: str

    @property
    def name(self) -> str:
        return interval_name(self.centre.name, self.kind)


def interval_name(rule: str, kind: str) -> str:
    return kind if kind == "bootstrap" else f"naive {rule}" if kind == "naive" else rule


def intervals_of(record: CellRecord, contest: Contest) -> list[Interval]:
    if not record.intervals:
        return []
    found = []
    for contender in contest.contenders:
        if contender.rule is not None:
            is_one_fit = contender.name in ("narrow", "wide")
            found.append(Interval(contender, "standard" if is_one_fit else "wide width"))
            if not is_one_fit and _selects(contender):
                found.append(Interval(contender, "naive"))
    if "bootstrap_low" in record.extras:
        found.append(Interval(Contender("narrow"), "bootstrap"))
    return found


def interval_sums(record: CellRecord, contest: Contest, replicates: Replicates) -> np.ndarray:
    """A row of sums for each interval. One that is undefined does not cover."""
    truth, rows = contest.estimand.true_value, []
    for interval in intervals_of(record, contest):
        with np.errstate(invalid="ignore", over="ignore"):
            low, high = _ends(interval, record.intervals or 0, replicates)
            covers = (low <= truth) & (truth <= high)
            length = math.sqrt(record.n) * (high - low)
            sums = covers, length, length**2, np.where(covers, 0, length), np.isnan(length)
            rows.append([values.sum() for values in sums])
    return np.array(rows, float).reshape(-1, 5)


def interval_measures(
    record: CellRecord, contest: Contest, sums: np.ndarray, count: int, weight: float
) -> Columns:
    """Length is √n times the mean; risk is the chance of missing plus `weight` times that."""
    covered, length, squares = sums[:, _COVERED], sums[:, _LENGTH], sums[:, _LENGTH_SQUARED]
    missed = count - covered
    with np.errstate(invalid="ignore"):
        loss_squares = missed + 2 * weight * sums[:, _MISSED_LENGTH] + weight**2 * squares
        totals = (covered, covered), (length, squares), (missed + weight * length, loss_squares)
    found = [
        interval_limits(each, contest.limit, record.intervals or 0) for each in intervals_of(record, contest)
    ]
    limit_coverage, limit_length = np.array(found).T
    limits = limit_coverage, limit_length, 1 - limit_coverage + weight * limit_length
    columns = {"undefined_share": sums[:, _UNDEFINED] / count}
    for name, pair, limit in zip(MEASURES, totals, limits, strict=True):
        columns[name], columns[f"{name}_se"] = mean_and_error(*pair, count)
        columns[f"limit_{name}"] = limit
    return columns


def interval_limits(interval: Interval, limit: Limit | None, level: float) -> tuple[float, float]:
    """The limits of coverage and length."""
    rule = interval.centre.rule
    if limit is not None and interval.kind == "bootstrap":
        # Resampling removes the narrow fit's bias, which makes it the wide one (4G), but keeps its spread.
        length = limit.interval_length("narrow", level)
        return limit.law("wide").within(length / 2), length
    if limit is None or rule is None:
        return math.nan, math.nan
    width = "wide" if interval.kind == "wide width" else "own"
    return limit.coverage(rule, level, width), limit.interval_length(rule, level, width)


def _selects(contender: Contender) -> bool:
    rule = contender.rule
    return isinstance(rule, Rule) and set(rule.weight(_PROBE).tolist()) == {0, 1}


def _ends(interval: Interval, level: float, replicates: Replicates) -> tuple[np.ndarray, np.ndarray]:
    if interval.kind == "bootstrap":
        return replicates.extra("bootstrap_low"), replicates.extra("bootstrap_high")
    error = replicates.extra("se_wide")
    if interval.kind != "wide width":
        error = np.where(interval.centre.wide_weights(replicates) == 0, replicates.extra("se_narrow"), error)
    centre, reach = interval.centre.estimates(replicates), NormalDist().inv_cdf((1 + level) / 2) * error
    return centre - reach, centre + reach
