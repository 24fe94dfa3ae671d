"""A cell's tally so far. Whatever pieces its replicates come in, rows are summed in the same chunks."""

import math
from collections.abc import Sequence

from ...scenarios.record import Batch, joined, rows_of
from ..storage.manifest import CellPlan
from .cell_summary import CellSummary, summarise
from .measure import Measure
from .precision import FEWEST_FOR_PRECISION, FINENESS, is_precise, largest_error
from .problem import Problem
from .tally import Tally, tally_chunk


class RunningTally:
    """Give it replicates in order; there may be gaps. It takes none from `stop` on.

    Without a `stop`, that is where the study's precision is reached, or else at its most replicates.
    """

    def __init__(
        self, problems: list[Problem], measures: Sequence[Measure], plan: CellPlan, stop: int | None = None
    ) -> None:
        self.problems, self.measures, self.plan = problems, measures, plan
        self.stop = stop or plan.replicates
        self.reached = 0
        self.shortfall = math.nan  # the largest standard error over the precision, when last tested
        self._grid, self._precision = plan.grid(problems[0].record.n), None if stop else plan.precision
        self._total: Tally | None = None
        self._unsummed: list[Batch] = []

    @property
    def is_finished(self) -> bool:
        return self.reached >= self.stop

    def add(self, start: int, replicates: Batch | Tally) -> None:
        if start != self.reached or isinstance(replicates, Tally):
            self._sum_rows()
        if isinstance(replicates, Tally):
            self.reached = start + replicates.replicates
            self._merge(replicates)
            return
        for first, end in self._grid.cut(start, min(start + len(replicates["z"]), self.stop)):
            if self.is_finished:
                break
            self._unsummed.append(rows_of(replicates, first - start, end - start))
            self.reached = end
            if self._grid.is_bound(end) or self.is_finished:
                self._sum_rows()

    def total(self) -> Tally | None:
        """Once there is no more to add. Replicates that end between two tests may be precise enough too."""
        self._sum_rows()
        total, record = self._total, self.problems[0].record
        is_unbroken = total is not None and total.replicates == self.reached
        if (
            total
            and is_unbroken
            and self._precision
            and not self.is_finished
            and is_precise(record, self.plan, total)
        ):
            self.stop = self.reached
        return total

    def summary(self) -> CellSummary:
        """Of all that was added, which must be something."""
        total = self.total()
        assert total
        return summarise(self.problems, self.measures, self.plan, total, self.stop)

    def _sum_rows(self) -> None:
        if self._unsummed:
            batch, self._unsummed = joined(self._unsummed), []
            self._merge(
                tally_chunk(self.problems, self.measures, self.plan, self.reached - len(batch["z"]), batch)
            )

    def _merge(self, tally: Tally) -> None:
        self._total = total = self._total.merged(tally) if self._total else tally
        is_unbroken = total.replicates == self.reached >= FEWEST_FOR_PRECISION
        next_test = self._grid.stretch(self.reached - tally.replicates, FINENESS).stop
        if self._precision and is_unbroken and self.reached >= next_test:
            self.shortfall = largest_error(self.problems[0].record, self.plan, total) / self._precision
            if self.shortfall <= 1:
                self.stop = self.reached
