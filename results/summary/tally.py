"""What a summary keeps of replicates. Chunks are tallied apart, in any thread, and then merged."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...estimators.rules.rule import Rule
from ...estimators.status import STATUSES
from ..statistics.estimates import SquaredErrors, squared_errors
from ..statistics.sums import WEIGHT, WEIGHT_SQUARED, Block, ErrorSums
from ..storage.chunk_format import Arrays, Record
from ..storage.manifest import CellPlan
from .contenders import Contest, Replicates, contests, with_estimators
from .intervals import interval_sums

_RARE = 10  # replicates
_BLOCK = 20_000  # replicates worked on at once: enough to hide Python's cost, few enough to stay in cache


@dataclass(frozen=True)
class EstimandTally:
    errors: ErrorSums
    intervals: np.ndarray
    raised: np.ndarray  # for each of the user's estimators
    declared_infinite: np.ndarray  # for each contender, as is the next
    can_switch: np.ndarray

    def merged(self, other: "EstimandTally") -> "EstimandTally":
        errors, intervals = self.errors.merged(other.errors), self.intervals + other.intervals
        return replace(self, errors=errors, intervals=intervals, raised=self.raised + other.raised)

    def squared_errors(self, controls: bool) -> SquaredErrors:
        # A rule that almost never switched may have a loss that the controls explain exactly. Its error
        # is then that of the switches not drawn, so it is given the effect of one.
        weights, count = self.errors.totals[:, WEIGHT], self.errors.order.count
        rarely = self.can_switch & (np.minimum(abs(weights), abs(count - weights)) < min(_RARE, count / 100))
        unseen = rarely * self.errors.widest_gap**2 / count
        return squared_errors(self.errors, controls=controls, infinite=self.declared_infinite, unseen=unseen)


@dataclass(frozen=True)
class Tally:
    replicates: int
    statuses: np.ndarray  # counts by (wide or narrow fit, status)
    estimands: list[EstimandTally]

    def merged(self, other: "Tally") -> "Tally":
        estimands = [a.merged(b) for a, b in zip(self.estimands, other.estimands, strict=True)]
        return Tally(self.replicates + other.replicates, self.statuses + other.statuses, estimands)


def tally_chunk(record: Record, plan: CellPlan, start: int, arrays: Arrays, base: Path) -> Tally:
    """The tally of the study's rules and estimators, leaving out rows beyond the plan's replicates."""
    entered = contests(record, with_estimators(record, plan.rules), base)
    return tally_contests(record, entered, start, arrays, plan.replicates)


def tally_contests(record: Record, entered: list[Contest], start: int, arrays: Arrays, stop: int) -> Tally:
    size = min(len(arrays["z"]), stop - start)
    blocks = list(itertools.pairwise([*range(0, size, _BLOCK), size]))
    estimands = []
    for index, contest in enumerate(entered):
        parts = (
            _tally_block(record, contest, Replicates(record, arrays, index, slice(low, high)), start + low)
            for low, high in blocks
        )
        estimands.append(functools.reduce(EstimandTally.merged, parts))
    statuses = np.array([_count_statuses(arrays[fit][:size]) for fit in ("status", "status_narrow")])
    return Tally(size, statuses, estimands)


def _count_statuses(codes: np.ndarray) -> list[int]:
    if not codes.any():
        return [len(codes), *[0] * (len(STATUSES) - 1)]
    return [int(np.count_nonzero(codes == code)) for code in range(len(STATUSES))]


def _tally_block(record: Record, contest: Contest, replicates: Replicates, start: int) -> EstimandTally:
    contenders = contest.contenders
    block = Block(len(contenders), len(replicates.z))
    block.narrow[:], block.wide[:], block.controls[:] = (
        replicates.narrow,
        replicates.wide,
        replicates.controls,
    )
    is_weight = np.zeros(len(contenders), bool)
    for index, (contender, row) in enumerate(zip(contenders, block.contenders, strict=True)):
        if isinstance(contender.rule, Rule) and not contender.rule.log_scale:
            is_weight[index] = True
            contender.rule.weight(replicates.z, out=row)
        else:
            row[:] = contender.estimates(replicates)
    errors = block.sums(is_weight, contest.estimand["true_value"], math.sqrt(record["n"]), start)
    for index in np.flatnonzero(~is_weight):
        weights = contenders[index].wide_weights(replicates)
        errors.totals[index, [WEIGHT, WEIGHT_SQUARED]] = np.nansum(weights), np.nansum(weights**2)
    raised = np.array([replicates.extra(f"raised[{name}]").sum() for name in record["estimators"]])
    infinite = np.array([contest.infinite_reason(each) is not None for each in contenders])
    can_switch = np.array([each.can_switch for each in contenders])
    return EstimandTally(errors, interval_sums(record, contest, replicates), raised, infinite, can_switch)
