"""What a summary keeps of replicates. Chunks are tallied apart, in any thread, and then merged."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...estimators.rules.rule import Rule
from ...estimators.status import STATUSES
from ...scenarios.record import Batch, CellRecord
from ..statistics.controls import Foresight
from ..statistics.estimates import SquaredErrors, squared_errors
from ..statistics.sums import WEIGHT, WEIGHT_SQUARED, Block, ErrorSums
from ..storage.manifest import CellPlan
from .contenders import Contest, Expectations, Replicates, contests, with_estimators
from .intervals import interval_sums

_RARE = 10  # replicates
_BLOCK = 20_000  # replicates worked on at once: enough to hide Python's cost, few enough to stay in cache


@dataclass(frozen=True)
class EstimandTally:
    errors: ErrorSums
    intervals: np.ndarray
    raised: np.ndarray  # for each of the user's estimators
    midpoints: np.ndarray  # for the wide and the narrow fit
    expected: Expectations

    def merged(self, other: "EstimandTally") -> "EstimandTally":
        return replace(
            self,
            errors=self.errors.merged(other.errors),
            intervals=self.intervals + other.intervals,
            raised=self.raised + other.raised,
            midpoints=self.midpoints + other.midpoints,
        )

    def squared_errors(self, controls: bool) -> SquaredErrors:
        expected = self.expected
        foresight = Foresight(expected.can_be_exact, self._effect_of_one_switch(), expected.residual_cubes)
        return squared_errors(self.errors, controls=controls, infinite=expected.infinite, foresight=foresight)

    def _effect_of_one_switch(self) -> np.ndarray:
        """On the n·MSE of each rule that almost never switched, whose error is that of switches not drawn."""
        sums, count = self.errors, self.errors.order.count
        weights, rare = sums.totals[:, WEIGHT], min(_RARE, count / 100)
        # A switch to wide needs a z beyond those seen, and one to narrow costs about that fit's usual gap.
        to_wide = np.where(abs(weights) < rare, 2 * sums.widest_gap**2, 0)
        to_narrow = np.where(abs(count - weights) < rare, sums.squared_gaps / count, 0)
        return self.expected.can_switch * (to_wide + to_narrow) / count


@dataclass(frozen=True)
class Tally:
    replicates: int
    statuses: np.ndarray  # counts by (wide or narrow fit, status)
    estimands: list[EstimandTally]

    def merged(self, other: "Tally") -> "Tally":
        estimands = [a.merged(b) for a, b in zip(self.estimands, other.estimands, strict=True)]
        return Tally(self.replicates + other.replicates, self.statuses + other.statuses, estimands)


def tally_chunk(record: CellRecord, plan: CellPlan, start: int, batch: Batch, base: Path) -> Tally:
    """The tally of the study's rules and estimators, leaving out rows beyond the plan's replicates."""
    entered = contests(record, with_estimators(record, plan.rules), base)
    return tally_contests(record, entered, start, batch, plan.replicates)


def tally_contests(record: CellRecord, entered: list[Contest], start: int, batch: Batch, stop: int) -> Tally:
    size = min(len(batch["z"]), stop - start)
    blocks = list(itertools.pairwise([*range(0, size, _BLOCK), size]))
    estimands = []
    for index, contest in enumerate(entered):
        parts = (
            _tally_block(record, contest, Replicates(record, batch, index, slice(low, high)), start + low)
            for low, high in blocks
        )
        estimands.append(functools.reduce(EstimandTally.merged, parts))
    statuses = np.array([_count_statuses(batch[fit][:size]) for fit in ("status", "status_narrow")])
    return Tally(size, statuses, estimands)


def _count_statuses(codes: np.ndarray) -> list[int]:
    if not codes.any():
        return [len(codes), *[0] * (len(STATUSES) - 1)]
    return [int(np.count_nonzero(codes == code)) for code in range(len(STATUSES))]


def _tally_block(record: CellRecord, contest: Contest, replicates: Replicates, start: int) -> EstimandTally:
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
    errors = block.sums(is_weight, contest.estimand.true_value, math.sqrt(record.n), start)
    for index in np.flatnonzero(~is_weight):
        weights = contenders[index].wide_weights(replicates)
        errors.totals[index, [WEIGHT, WEIGHT_SQUARED]] = np.nansum(weights), np.nansum(weights**2)
    raised = np.array([replicates.extra(f"raised[{name}]").sum() for name in record.estimators])
    intervals = interval_sums(record, contest, replicates)
    midpoints = np.zeros(2, int)
    if "midpoints" in record.extras and (codes := replicates.extra("midpoints")).any():
        midpoints = np.array([np.count_nonzero(codes >= 2), np.count_nonzero(codes % 2)])
    return EstimandTally(errors, intervals, raised, midpoints, contest.expectations)
