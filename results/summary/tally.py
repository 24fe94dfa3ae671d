"""What a summary keeps of replicates. Chunks are tallied apart, in any thread, and merge in any order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.rules.rule import Rule
from ...estimators.status import STATUSES
from ...scenarios.record import Batch
from ..statistics.block import Block
from ..statistics.controls import Foresight
from ..statistics.estimates import SquaredErrors, squared_errors
from ..statistics.exact import added, exactly
from ..statistics.sums import WEIGHT, WEIGHT_SQUARED, ErrorSums
from ..storage.manifest import CellPlan
from .measure import Measure, Replicates
from .problem import Expectations, Problem

_RARE = 10  # replicates


@dataclass(frozen=True)
class EstimandTally:
    errors: ErrorSums
    terms: dict[str, np.ndarray]  # for each measure that has terms of its own: exact sums by row and term
    undefined_intervals: np.ndarray
    raised: np.ndarray  # for each method
    midpoints: np.ndarray  # for the wide and the narrow fit
    expected: Expectations

    def merged(self, other: "EstimandTally") -> "EstimandTally":
        return replace(
            self,
            errors=self.errors.merged(other.errors),
            terms={
                name: added(sums, other.terms[name])
                for name, sums in self.terms.items()
                if name in other.terms
            },
            undefined_intervals=self.undefined_intervals + other.undefined_intervals,
            raised=self.raised + other.raised,
            midpoints=self.midpoints + other.midpoints,
        )

    def squared_errors(self, controls: bool) -> SquaredErrors:
        expected = self.expected
        foresight = Foresight(expected.can_be_exact, self._effect_of_one_switch(), expected.residual_cubes)
        return squared_errors(self.errors, controls=controls, infinite=expected.infinite, foresight=foresight)

    def _effect_of_one_switch(self) -> np.ndarray:
        """On the n·MSE of each rule that almost never switched, whose error is that of switches not drawn."""
        sums, count = self.errors, self.errors.count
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


def tally_chunk(
    problems: list[Problem], measures: Sequence[Measure], plan: CellPlan, start: int, batch: Batch
) -> Tally:
    """Of one chunk, or a part of one."""
    grid = [_replicates(problem, plan, batch) for problem in problems]
    shared: dict[str, np.ndarray] = {}
    estimands = [_tally_estimand(problem, measures, grid, shared, batch, start) for problem in problems]
    statuses = np.array([_count_statuses(batch[fit]) for fit in ("status", "status_narrow")])
    return Tally(len(batch["z"]), statuses, estimands)


def _count_statuses(codes: np.ndarray) -> list[int]:
    if not codes.any():
        return [len(codes), *[0] * (len(STATUSES) - 1)]
    return [int(np.count_nonzero(codes == code)) for code in range(len(STATUSES))]


def _replicates(problem: Problem, plan: CellPlan, batch: Batch) -> list[Replicates]:
    fits, true_value = problem.fits(batch), problem.estimand.true_value
    return [Replicates(fits, method.rule, true_value, plan, problem.record) for method in problem.methods]


def _tally_estimand(
    problem: Problem,
    measures: Sequence[Measure],
    grid: list[list[Replicates]],
    shared: dict[str, np.ndarray],
    batch: Batch,
    start: int,
) -> EstimandTally:
    """`grid` has these replicates by estimand and method. `shared` has terms that all estimands share."""
    record, of_methods = problem.record, grid[problem.place]
    fits = of_methods[0].fits
    errors = _error_sums(of_methods, batch["controls"][problem.place], start)

    with np.errstate(invalid="ignore", over="ignore"):
        of_intervals = [
            replace(
                of_methods[0],
                rule=method.rule,
                low=low,
                high=high,
                mean=problem.means.get(method.name, math.nan),
            )
            for method, kind in problem.intervals
            for low, high in [kind.ends(method.rule, fits, record.intervals or 0)]
        ]
        undefined = np.array([np.isnan(each.length).sum() for each in of_intervals])
        terms = dict(shared)
        for measure in measures:
            if measure.terms and measure.name not in shared:
                rows = of_intervals if measure.of_intervals else _read(measure, grid, problem.place)
                terms[measure.name] = _term_sums(measure, rows)
                if measure.same_for == "estimand":
                    shared[measure.name] = terms[measure.name]
    raised = [fits[f"raised[{m.name}]"].sum() if m.name in record.estimators else 0 for m in problem.methods]
    midpoints = np.zeros(2, int)
    if record.stores(["midpoints"]) and (codes := fits["midpoints"]).any():
        midpoints = np.array([np.count_nonzero(codes >= 2), np.count_nonzero(codes % 2)])
    return EstimandTally(errors, terms, undefined, np.array(raised), midpoints, problem.expectations)


def _error_sums(methods: list[Replicates], controls: np.ndarray, start: int) -> ErrorSums:
    """A rule in z hands over only its weights, and the compiled pass combines the fits."""
    fits = methods[0].fits
    block = Block(len(methods), len(fits.z))
    block.narrow[:], block.wide[:], block.controls[:] = fits.narrow, fits.wide, controls
    is_weight = np.zeros(len(methods), bool)
    for index, (method, row) in enumerate(zip(methods, block.methods, strict=True)):
        if isinstance(method.rule, Rule) and not method.rule.log_scale:
            is_weight[index] = True
            method.rule.weight(fits.z, out=row)
        else:
            row[:] = method.estimates
    sums = block.sums(
        is_weight, methods[0].true_value, math.sqrt(fits.n), start, with_median=methods[0].plan.keeps(start)
    )
    for index in np.flatnonzero(~is_weight):
        weights = methods[index].rule.wide_weights(fits)
        total = np.sum if np.isnan(weights).all() else np.nansum
        sums.totals[index, [WEIGHT, WEIGHT_SQUARED]] = total(weights), total(weights**2)
    return sums


def _read(measure: Measure, grid: list[list[Replicates]], place: int) -> list[Replicates]:
    """One estimand's replicates, with the others that the measure reads."""
    if measure.reads == "estimands" and len(grid) > 1:
        return [replace(each, others=[row[k] for row in grid]) for k, each in enumerate(grid[place])]
    return grid[place]


def _term_sums(measure: Measure, rows: list[Replicates]) -> np.ndarray:
    assert measure.terms
    distinct = rows[:1] if measure.same_for == "rule" else rows
    try:
        sums = [[term.sum() for term in measure.terms(each)] for each in distinct]
        return exactly(np.array(sums * len(rows) if len(distinct) == 1 else sums, float))
    except MisspecError:
        raise
    except Exception as error:
        raise MisspecError(f"the measure {measure.name} raised {type(error).__name__}: {error}") from error
