"""One cell's rows of the summary: each measure with its standard error, beside its limit."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...estimators.status import OK, STATUSES
from ...scenarios.record import CellRecord
from ..statistics.estimates import Columns, SquaredErrors, location_measures, mean_and_error, percent
from ..statistics.sums import WEIGHT, WEIGHT_SQUARED
from ..storage.manifest import CellPlan
from . import intervals, notes, predictions
from .contenders import Contest, contests, limits_of, with_estimators
from .tally import EstimandTally, Tally

FEWEST_FOR_PRECISION = 2000
DEFAULT_REFERENCE = "wide"
MEASURES = ("n_mse", "risk", *predictions.LIMITED[1:], "difference", "ratio")
LABELS = ("estimand", "rule", "reference", "note")
COLUMNS = (
    *(column for m in MEASURES for column in (m, f"{m}_se", f"limit_{m}")),
    *("n_mse_plain", "n_mse_plain_se", "n_mse_at_truth", "best", "controlled", "exact"),
    *("undefined_share", "infinite_share", "midpoint_share", "raised"),
    *(f"{status}_share" for status in STATUSES[1:]),
    "narrow_not_ok_share",
)


@dataclass(frozen=True)
class Rows:
    """Rows of a table, far smaller and quicker to make than a DataFrame."""

    labels: list[tuple[str, ...]]
    numbers: np.ndarray


@dataclass(frozen=True)
class CellSummary:
    replicates: int
    wanted: int  # what the study asks for, or as many as reached its precision
    rows: Rows  # LABELS and COLUMNS
    intervals: Rows  # (estimand, rule, kind, note) and intervals.COLUMNS


def summarise(record: CellRecord, plan: CellPlan, tally: Tally, base: Path) -> CellSummary:
    """The summary of a tally that `tally_chunk` made."""
    entered = contests(record, with_estimators(record, plan.rules), base)
    wanted = tally.replicates if is_precise(record, plan, tally) else plan.replicates
    return summarise_contests(record, plan, entered, tally, wanted)


def largest_error(record: CellRecord, plan: CellPlan, tally: Tally) -> float:
    """The largest standard error of risk (of relative n·MSE, where b = 0), among finite risks.

    One that is withheld counts as infinite.
    """
    errors = []
    for limit, part in zip(limits_of(record), tally.estimands, strict=True):
        squared = part.squared_errors(plan.controls)
        _, spread = predictions.on_risk_scale(limit)
        unit = np.where(squared.means > 0, squared.means, 1) if math.isnan(spread) else spread
        errors.extend(np.nan_to_num(squared.errors / unit, nan=math.inf)[np.isfinite(squared.means)])
    return float(max(errors, default=0.0))


def is_precise(record: CellRecord, plan: CellPlan, tally: Tally) -> bool:
    """Whether a cell may stop at this tally of its first replicates."""
    if plan.precision is None or tally.replicates < FEWEST_FOR_PRECISION:
        return False
    return largest_error(record, plan, tally) <= plan.precision


def summarise_contests(
    record: CellRecord,
    plan: CellPlan,
    entered: list[Contest],
    tally: Tally,
    wanted: int,
    reference: object = DEFAULT_REFERENCE,
    remarks: tuple[str, ...] = (),
) -> CellSummary:
    count = tally.replicates
    shared = [*remarks, *notes.fit_notes(tally)]
    if count < wanted:
        shared.insert(0, f"partial: {count} of {wanted} replicates")
    elif plan.precision and count >= plan.replicates and largest_error(record, plan, tally) > plan.precision:
        shared.insert(0, f"stopped at its most replicates, short of precision {plan.precision:g}")
    shares = {f"{name}_share": n / count for name, n in zip(STATUSES, tally.statuses[0], strict=True)}
    shares["narrow_not_ok_share"] = 1 - tally.statuses[1, OK] / count
    labels, numbers = [], []
    for contest, part in zip(entered, tally.estimands, strict=True):
        names = [contender.name for contender in contest.contenders]
        against = contest.place_of(reference)
        squared = part.squared_errors(plan.controls)
        columns = _measures(record, contest, part, squared, against) | shares
        table = np.empty((len(names), len(COLUMNS)))
        for index, name in enumerate(COLUMNS):
            table[:, index] = columns[name]
        common = [*shared, *notes.estimand_notes(record, contest), *notes.sampling_notes(plan, part)]
        for index, name in enumerate(names):
            if notes.absence(contest, part, index):
                table[index] = np.nan
            note = notes.joined([*notes.contender_notes(record, contest, part, squared, index), *common])
            labels.append((contest.estimand.name, name, "" if against is None else names[against], note))
        numbers.append(table)
    return CellSummary(
        count, wanted, Rows(labels, np.vstack(numbers)), _intervals(record, plan, entered, tally, shared)
    )


def empty_summary(entered: list[Contest], wanted: int, note: str) -> CellSummary:
    """The rows of a cell that has no replicates."""
    labels = [
        (c.estimand.name, each.name, "", notes.joined([note])) for c in entered for each in c.contenders
    ]
    return CellSummary(
        0, wanted, Rows(list(labels), np.full((len(labels), len(COLUMNS)), np.nan)), _NO_INTERVALS
    )


_NO_INTERVALS = Rows([], np.empty((0, len(intervals.COLUMNS))))


def _measures(
    record: CellRecord, contest: Contest, tally: EstimandTally, squared: SquaredErrors, reference: int | None
) -> Columns:
    sums, n = tally.errors, record.n
    columns = location_measures(sums, squared) | squared.against(reference)
    columns |= {f"limit_{name}": values for name, values in predictions.limit_measures(contest).items()}
    for name in ("bias", "empirical_se"):
        for column in (name, f"{name}_se", f"limit_{name}"):
            columns[column] = columns[column] / math.sqrt(n)
    limit = columns["limit_n_mse"]
    limit_reference = math.nan if reference is None else limit[reference]
    floor, spread = predictions.on_risk_scale(contest.limit)
    has_no_weight = np.array([math.nan if each.rule is None else 0 for each in contest.contenders])
    share, share_error = mean_and_error(
        sums.totals[:, WEIGHT], sums.totals[:, WEIGHT_SQUARED], sums.order.count
    )
    raised = dict(zip(record.estimators, tally.raised, strict=True))
    return columns | {
        "n_mse": squared.means,
        "n_mse_se": squared.errors,
        "n_mse_plain": squared.plain,
        "n_mse_plain_se": squared.plain_errors,
        "n_mse_at_truth": predictions.n_mse_at_truth(contest, n),
        "risk": (squared.means - floor) / spread,
        "risk_se": squared.errors / spread,
        "limit_risk": (limit - floor) / spread,
        "wide_share": share + has_no_weight,
        "wide_share_se": share_error + has_no_weight,
        "limit_difference": limit - limit_reference,
        "limit_ratio": limit / (limit_reference or math.nan),
        "best": squared.best(),
        "controlled": squared.controlled,
        "exact": squared.exact,
        "midpoint_share": np.full(len(limit), tally.midpoints[0] / sums.order.count),
        "raised": np.array([raised.get(each.name, 0) for each in contest.contenders]),
    }


def _intervals(
    record: CellRecord, plan: CellPlan, entered: list[Contest], tally: Tally, shared: list[str]
) -> Rows:
    labels, numbers = [], [_NO_INTERVALS.numbers]
    for contest, part in zip(entered, tally.estimands, strict=True):
        if found := intervals.intervals_of(record, contest):
            columns = intervals.interval_measures(
                record, contest, part.intervals, tally.replicates, plan.interval_weight
            )
            for each, share in zip(found, columns["undefined_share"], strict=True):
                own = [f"undefined in {percent(share)} of replicates, which count as misses"] * bool(share)
                note = notes.joined([*own, *shared])
                labels.append((contest.estimand.name, each.centre.name, each.kind, note))
            numbers.append(np.column_stack([columns[name] for name in intervals.COLUMNS]))
    return Rows(labels, np.vstack(numbers))
